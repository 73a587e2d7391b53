//! Event handling. Events bypass appsink and appsrc, and serialized ones keep their order among the
//! frames.

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst::{EventType, EventView, FlowError, FlowSuccess};

use super::bin::ClFilter;
use super::frame::Timeline;
use super::messages::catch_panic;
use crate::sync::lock;

type FlowResult = Result<FlowSuccess, FlowError>;

impl ClFilter {
    pub(super) fn sink_event(&self, event: gst::Event) -> FlowResult {
        match event.view() {
            EventView::FlushStart(_) => {
                lock(&self.flow).begin_flush();
                self.stage.discard();
            }
            EventView::FlushStop(_) => return self.flush_stop(event),
            EventView::Caps(caps) => return self.caps(&caps.caps_owned(), event.seqnum()),
            EventView::Segment(segment) => {
                self.segment(Timeline::new(segment.segment()), &event)?
            }
            EventView::StreamStart(_) => self.new_timeline(&event)?,
            EventView::Gap(gap) => {
                let next_pts = lock(&self.stream).timeline.stream_time(gap.get().0);
                self.drain(next_pts)?;
            }
            EventView::Eos(_) => self.end_of_stream()?,
            EventView::SegmentDone(_) | EventView::StreamGroupDone(_) => self.drain(None)?,
            // Other serialized events are queued among the frames. Tags come every few frames, so
            // waiting for the device to finish before each would cost too much.
            _ if event.is_serialized() && !lock(&self.flow).is_stopped() => {
                self.stage.mark(event);
                return Ok(FlowSuccess::Ok);
            }
            _ if event.is_serialized() => self.settle()?,
            _ => {}
        }
        self.forward(event)
    }

    pub(super) fn src_event(&self, event: gst::Event) -> bool {
        if let EventView::Latency(latency) = event.view() {
            lock(&self.latency).set_pipeline(latency.latency());
        }
        self.sink_pad.push_event(event)
    }

    /// Pushes an event downstream. A sticky event other than EOS fails only on a flushing pad, so
    /// its failure is returned as `Flushing`. Any other error would make upstream post an error
    /// message in the middle of a seek or a shutdown.
    fn forward(&self, event: gst::Event) -> FlowResult {
        let is_stored = event.is_sticky() && event.type_() != EventType::Eos;
        if self.src_pad.push_event(event) {
            Ok(FlowSuccess::Ok)
        } else if is_stored || lock(&self.flow).is_flushing() {
            Err(FlowError::Flushing)
        } else {
            Err(FlowError::Error)
        }
    }

    /// Waits until every frame received has been pushed, including those that filters hold back.
    pub(super) fn drain(&self, next_pts: Option<i64>) -> Result<(), FlowError> {
        self.attempt(|| self.stage.drain(next_pts));
        self.unless_flushing()
    }

    /// Waits until the frames in flight have been pushed. Frames that filters hold back stay there.
    pub(super) fn settle(&self) -> Result<(), FlowError> {
        self.attempt(|| self.stage.settle());
        self.unless_flushing()
    }

    fn unless_flushing(&self) -> Result<(), FlowError> {
        if lock(&self.flow).is_flushing() { Err(FlowError::Flushing) } else { Ok(()) }
    }

    fn flush_stop(&self, event: gst::Event) -> FlowResult {
        self.resume();
        self.release_last_input();
        lock(&self.flow).end_flush();
        lock(&self.stream).timeline = Timeline::default();
        let handled = self.forward(event);
        self.restore_sticky_events();
        handled
    }

    fn resume(&self) {
        self.stage.resume();
        lock(&self.flow).clear_downstream_error();
    }

    /// Copies sticky events such as tags to the source pad after a flush. The flush may have
    /// discarded them along with the queued frames, but they still describe the stream.
    fn restore_sticky_events(&self) {
        let mut events = Vec::new();
        self.sink_pad.sticky_events_foreach(|event| {
            events.push(event.clone());
            std::ops::ControlFlow::Continue(gst::EventForeachAction::Keep)
        });
        use EventType::{Caps, Eos, Segment, StreamGroupDone, StreamStart};
        events
            .retain(|it| ![StreamStart, Caps, Segment, StreamGroupDone, Eos].contains(&it.type_()));
        for event in events {
            let _ = self.src_pad.store_sticky_event(&event);
        }
    }

    fn segment(&self, timeline: Timeline, event: &gst::Event) -> Result<(), FlowError> {
        let is_continuous = lock(&self.stream).timeline.goes_on_in(&timeline);
        if is_continuous && !lock(&self.flow).is_stopped() {
            self.settle()?;
        } else {
            self.new_timeline(event)?;
        }
        lock(&self.stream).timeline = timeline;
        Ok(())
    }

    /// Drains and resets the stage for a stream-start or segment event. The event also goes to
    /// appsink, which needs both kinds.
    fn new_timeline(&self, event: &gst::Event) -> Result<(), FlowError> {
        self.drain(None)?;
        self.resume();
        if let Some(inlet) = self.sink_pad.internal() {
            inlet.push_event(event.clone());
        }
        Ok(())
    }

    fn caps(&self, caps: &gst::Caps, seqnum: gst::Seqnum) -> FlowResult {
        let current = lock(&self.stream).format.clone();
        let format = match current.filter(|format| format.input_caps == *caps) {
            Some(format) => format,
            None => {
                self.drain(None)?;
                let configured = catch_panic(|| self.configure(caps));
                lock(&self.stream).format = configured.as_ref().ok().cloned();
                self.unless_flushing()?;
                configured.map_err(|error| {
                    self.post_error(&error);
                    FlowError::NotNegotiated
                })?
            }
        };
        if self.src_pad.current_caps().as_ref() == Some(&format.output_caps) {
            return Ok(FlowSuccess::Ok);
        }
        self.forward(gst::event::Caps::builder(&format.output_caps).seqnum(seqnum).build())
    }

    fn end_of_stream(&self) -> Result<(), FlowError> {
        self.drain(None)?;
        let unreported = lock(&self.flow).unreported_failure();
        if let Some(failure) = unreported {
            gst::element_imp_error!(
                self,
                gst::StreamError::Failed,
                ("the last frames were refused downstream: {failure}")
            );
        }
        Ok(())
    }
}
