//! Which stage sets the pace. Frames pile up in front of it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gst::prelude::*;

use super::outlet::WAITING_FRAMES;
use crate::job::parts;

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Decoding,
    Filtering,
    Encoding,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Decoding => "decoding",
            Self::Filtering => "filtering",
            Self::Encoding => "encoding",
        }
    }
}

pub struct Bottleneck {
    /// The queue before the filter, and those after it.
    decoded: gst::Element,
    filtered: Vec<gst::Element>,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    /// For how long each stage has been the slowest.
    times: [Duration; 3],
    last_frame: Option<Instant>,
}

impl Bottleneck {
    /// Looks at the queues whenever a frame passes `pad`, which lies between them.
    pub fn watch(pad: &gst::Pad, decoded: gst::Element, filtered: Vec<gst::Element>) -> Arc<Self> {
        let bottleneck = Arc::new(Self { decoded, filtered, tally: Mutex::default() });
        let watcher = Arc::downgrade(&bottleneck);
        pad.add_probe(gst::PadProbeType::BUFFER, move |_, _| {
            watcher.upgrade().inspect(|watcher| watcher.charge(watcher.now()));
            gst::PadProbeReturn::Ok
        });
        bottleneck
    }

    pub fn now(&self) -> Stage {
        if self.filtered.iter().any(|queue| parts::queue_level(queue) >= WAITING_FRAMES) {
            Stage::Encoding
        } else if parts::queue_level(&self.decoded) > 0 {
            Stage::Filtering
        } else {
            Stage::Decoding
        }
    }

    /// Counts the time since the last frame, in which the outputs have emptied themselves.
    pub fn finish(&self) {
        if !self.filtered.is_empty() {
            self.charge(Stage::Encoding);
        }
    }

    pub fn overall(&self) -> Stage {
        let times = parts::lock(&self.tally).times;
        let stages = [Stage::Encoding, Stage::Filtering, Stage::Decoding];
        stages.into_iter().max_by_key(|&stage| times[stage as usize]).unwrap_or(Stage::Decoding)
    }

    fn charge(&self, stage: Stage) {
        let mut tally = parts::lock(&self.tally);
        let since = tally.last_frame.replace(Instant::now());
        tally.times[stage as usize] += since.map_or(Duration::ZERO, |since| since.elapsed());
    }
}
