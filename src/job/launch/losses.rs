//! Noticing that a camera is lost. GStreamer's network sources end their stream then, just as they
//! do when they have been asked to.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use gst::prelude::*;

use crate::job::parts::{factory_name, is_of_class, lock};
use crate::job::source::is_played_out;

#[derive(Default)]
pub struct Losses {
    /// Set once the user has asked the pipeline to end.
    pub is_stopping: AtomicBool,
    /// The cameras that have given data.
    working: Mutex<Vec<gst::glib::WeakRef<gst::Element>>>,
    first: Mutex<Option<(gst::glib::WeakRef<gst::Element>, Instant)>>,
}

impl Losses {
    /// Watches the pipeline's sources, also those that a bin makes later.
    pub fn watch(pipeline: &gst::Pipeline) -> Arc<Self> {
        let losses = Arc::new(Self::default());
        pipeline.iterate_recurse().into_iter().flatten().for_each(|it| losses.watch_source(&it));
        let this = losses.clone();
        pipeline.connect_deep_element_added(move |_, _, element| this.watch_source(element));
        losses
    }

    /// The first camera that ended its stream by itself, and when.
    pub fn first(&self) -> Option<(gst::Element, Instant)> {
        lock(&self.first).as_ref().and_then(|(camera, time)| Some((camera.upgrade()?, *time)))
    }

    /// Whether an object is a camera that has worked, or a part of one.
    pub fn has_worked(&self, object: &gst::Object) -> bool {
        let working = lock(&self.working);
        working.iter().filter_map(|it| it.upgrade()).any(|it| object.has_as_ancestor(&it))
    }

    fn watch_source(self: &Arc<Self>, element: &gst::Element) {
        let parent = element.parent().and_downcast::<gst::Element>();
        if may_be_camera(element) && !parent.is_some_and(|it| may_be_camera(&it)) {
            element.src_pads().iter().for_each(|pad| self.watch_pad(pad));
            let this = self.clone();
            element.connect_pad_added(move |_, pad| this.watch_pad(pad));
        }
    }

    fn watch_pad(self: &Arc<Self>, pad: &gst::Pad) {
        let this = self.clone();
        pad.add_probe(gst::PadProbeType::BUFFER, move |pad, _| {
            let camera = pad.parent_element().filter(|_| is_live(pad));
            lock(&this.working).extend(camera.map(|it| it.downgrade()));
            gst::PadProbeReturn::Remove
        });
        let (this, latest) = (self.clone(), AtomicU64::new(0));
        let kinds = gst::PadProbeType::BUFFER | gst::PadProbeType::EVENT_DOWNSTREAM;
        pad.add_probe(kinds, move |pad, probed| {
            if let Some(pts) = probed.buffer().and_then(|buffer| buffer.pts()) {
                latest.store(pts.nseconds(), Relaxed);
            } else if probed.event().is_some_and(|event| event.type_() == gst::EventType::Eos) {
                this.note_end(pad, gst::ClockTime::from_nseconds(latest.load(Relaxed)));
            }
            gst::PadProbeReturn::Ok
        });
    }

    /// `latest` is the timestamp of the pad's last buffer.
    fn note_end(&self, pad: &gst::Pad, latest: gst::ClockTime) {
        let Some((source, peer)) = pad.parent_element().zip(pad.peer()) else { return };
        let is_counted =
            source.has_property("num-buffers") && source.property::<i32>("num-buffers") >= 0;
        let is_asked = self.is_stopping.load(Relaxed)
            || is_counted
            || peer.last_flow_result() == Err(gst::FlowError::Eos);
        let goes_on = |it: &gst::Pad| {
            it != pad && it.is_linked() && !it.pad_flags().contains(gst::PadFlags::EOS)
        };
        let position = pad
            .sticky_event::<gst::event::Segment>(0)
            .and_then(|it| it.segment().downcast_ref::<gst::ClockTime>()?.to_stream_time(latest));
        if !is_asked
            && !source.src_pads().iter().any(goes_on)
            && is_live(pad)
            && !is_played_out(position, pad.query_duration())
        {
            lock(&self.first).get_or_insert((source.downgrade(), Instant::now()));
        }
    }
}

fn may_be_camera(element: &gst::Element) -> bool {
    (is_of_class(element, "Source") && is_of_class(element, "Network"))
        || factory_name(element) == "v4l2src"
}

/// HTTP and TCP may carry a file, so they count only if they say so or carry a camera's MJPEG.
/// RTMP's sources never say so.
fn is_live(pad: &gst::Pad) -> bool {
    let name_at = |pad: &gst::Pad| pad.parent_element().map(|it| factory_name(&it));
    let is_multipart =
        pad.peer().and_then(|it| name_at(&it)).is_some_and(|it| it == "multipartdemux");
    let is_endless = is_multipart || name_at(pad).is_some_and(|it| it.starts_with("rtmp"));
    let mut latency = gst::query::Latency::new();
    (is_endless && pad.query_duration::<gst::format::Bytes>().is_none())
        || (pad.query(&mut latency) && latency.result().0)
}
