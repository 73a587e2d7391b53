//! Event handling. Events bypass appsink and appsrc, and serialized ones keep their order among the
//! frames.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst::{EventType, EventView, FlowError, FlowSuccess};

use super::bin::ClFilter;
use super::caps;
use super::downstream::{Offer, ensure_downstream_takes};
use super::frame::{Format, Timeline};
use super::messages::catch_panic;
use super::outlet::Outlet;
use super::planning::Ends;
use crate::filters::Aspect;
use crate::plan::InputStream;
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
                self.segment(Timeline::new(segment.segment()), &event)?;
                if lock(&self.settings).chain.changes(Aspect::Time) {
                    return self.forward(without_end(segment));
                }
            }
            EventView::StreamStart(_) => self.new_timeline(&event)?,
            EventView::Gap(gap) => {
                let next_pts = lock(&self.stream).timeline.stream_time(gap.get().0);
                self.pause(next_pts)?;
            }
            EventView::Eos(_) => self.end_of_stream()?,
            EventView::SegmentDone(_) | EventView::StreamGroupDone(_) => self.drain()?,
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
        match event.view() {
            EventView::Latency(latency) => lock(&self.latency).set_pipeline(latency.latency()),
            EventView::Reconfigure(_) => self.must_renegotiate.store(true, Relaxed),
            _ => {}
        }
        self.can_follow(&event) && self.sink_pad.push_event(event)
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
    fn drain(&self) -> Result<(), FlowError> {
        self.attempt(|| self.stage.end());
        self.unless_flushing()
    }

    /// As `settle`, with the frames too that only wait for the next.
    pub(super) fn pause(&self, next_pts: Option<i64>) -> Result<(), FlowError> {
        self.attempt(|| self.stage.pause(next_pts));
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
        self.drain()?;
        self.resume();
        if let Some(inlet) = self.sink_pad.internal() {
            inlet.push_event(event.clone());
        }
        Ok(())
    }

    fn caps(&self, caps: &gst::Caps, seqnum: gst::Seqnum) -> FlowResult {
        let is_same = lock(&self.stream).format.as_ref().is_some_and(|it| it.caps == *caps);
        if is_same && self.src_pad.has_current_caps() {
            return Ok(FlowSuccess::Ok);
        }
        self.drain()?;
        let configured = catch_panic(|| self.configure_for(caps));
        let formats = configured.as_ref().ok().cloned();
        lock(&self.stream).format = formats.as_ref().map(|[input, _]| input.clone());
        *lock(&self.outlet) = formats.map(|[input, output]| Outlet::new(input, output));
        self.unless_flushing()?;
        let [_, output] = configured.map_err(|error| {
            self.post_error(&error);
            FlowError::NotNegotiated
        })?;
        if self.src_pad.current_caps().as_ref() == Some(&output.caps) {
            return Ok(FlowSuccess::Ok);
        }
        self.forward(gst::event::Caps::builder(&output.caps).seqnum(seqnum).build())
    }

    /// Returns the input's format and the output's.
    fn configure_for(&self, caps: &gst::Caps) -> anyhow::Result<[Arc<Format>; 2]> {
        let input = Arc::new(Format::new(caps)?);
        let stream = InputStream {
            length: caps::length(self.sink_pad.upcast_ref(), &input.info),
            ..input.info.into()
        };
        self.must_renegotiate.store(false, Relaxed);
        let offer = Offer::after(&self.src_pad);
        // If downstream has changed meanwhile, the first frame follows it.
        let check = |_: &_, outputs: &[Arc<Format>]| {
            ensure_downstream_takes(self.src_pad.upcast_ref(), &outputs[0])
                .or_else(|error| (Offer::after(&self.src_pad) != offer).then_some(()).ok_or(error))
        };
        let ends = Ends { models: vec![input.clone()], offers: vec![offer.clone()] };
        Ok([input, self.configure(&[(0, stream)].into(), ends, check)?.remove(0)])
    }

    fn end_of_stream(&self) -> Result<(), FlowError> {
        self.drain()?;
        self.conclude_audit();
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

/// Downstream drops what lies past a segment's end, where a filter may have moved frames to.
fn without_end(event: &gst::event::Segment) -> gst::Event {
    let mut segment = event.segment().clone();
    if let Some(segment) = segment.downcast_mut::<gst::ClockTime>().filter(|it| it.rate() > 0.0) {
        segment.set_stop(gst::ClockTime::NONE);
    }
    gst::event::Segment::builder(&segment).seqnum(event.seqnum()).build()
}
