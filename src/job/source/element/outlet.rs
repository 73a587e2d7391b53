//! What the element's source gives apart from frames: audio, and messages for the bus.

use std::time::Duration;

use gst::glib;
use gst::prelude::*;

use crate::av::Packet;
use crate::job::backlog::{Backlog, Overflow};
use crate::job::{Input, Observer, Progress};

/// How long a frame or audio may wait for the pipeline, beyond the latency.
const MAX_WAIT: Duration = Duration::from_secs(3);

pub struct Outlet {
    pub(super) element: glib::WeakRef<gst::Element>,
    pub(super) audio: Backlog<Packet>,
    /// A sink that waits for the clock keeps a backlog from ever being empty, so only age tells
    /// that the pipeline is behind.
    pub overflow: Overflow,
}

impl Outlet {
    pub(super) fn new(element: &gst::Element, latency: gst::ClockTime) -> Self {
        Self {
            element: element.downgrade(),
            audio: Backlog::default(),
            overflow: Overflow::Expire(MAX_WAIT + latency.into()),
        }
    }

    pub fn offer_audio(&self, samples: &Packet) {
        self.audio.push(samples.clone(), samples.data.len(), self.overflow);
    }

    pub fn note_connection(&self, input: &Input, is_connected: bool) {
        let name = if is_connected { "clsource-connected" } else { "clsource-lost" };
        let fields = gst::Structure::builder(name).field("uri", input.to_string()).build();
        self.post(|element| gst::message::Element::builder(fields).src(element).build());
    }

    fn post(&self, message: impl FnOnce(&gst::Element) -> gst::Message) {
        // An element outside a pipeline has no bus.
        let _ = self.element.upgrade().map(|element| element.post_message(message(&element)));
    }
}

impl Observer for Outlet {
    fn info(&self, text: &str) {
        // gst-launch-1.0 prints only the debug text of such a message.
        let message = gst::message::Info::builder(gst::ResourceError::Read, text).debug(text);
        self.post(|element| message.src(element).build());
    }

    fn notice(&self, text: &str) {
        self.info(text);
    }

    fn warning(&self, text: &str) {
        let message = gst::message::Warning::builder(gst::ResourceError::Read, text);
        self.post(|element| message.src(element).build());
    }

    fn progress(&self, _: &Progress) {}

    fn statistics(&self, _: &str) {}
}
