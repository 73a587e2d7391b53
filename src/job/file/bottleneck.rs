//! Which stage sets the pace. Frames pile up in front of it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gst::prelude::*;

use super::outlet::WAITING_FRAMES;
use crate::job::parts;

const NOTICEABLE: Duration = Duration::from_millis(500);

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
    first_caps: Option<Instant>,
    /// From the decoder's first caps until every output has taken a frame.
    start_up: Duration,
}

impl Bottleneck {
    /// Looks at the queues whenever a frame passes `pad`, which lies between them.
    pub fn watch(pad: &gst::Pad, decoded: gst::Element, filtered: Vec<gst::Element>) -> Arc<Self> {
        let bottleneck = Arc::new(Self { decoded, filtered, tally: Mutex::default() });
        bottleneck.time_start_up(pad);
        let watcher = Arc::downgrade(&bottleneck);
        pad.add_probe(gst::PadProbeType::BUFFER, move |_, _| {
            watcher.upgrade().inspect(|watcher| watcher.charge(watcher.now()));
            gst::PadProbeReturn::Ok
        });
        bottleneck
    }

    /// Kernels are compiled, for the chain and for the outputs, ahead of the first frame.
    fn time_start_up(self: &Arc<Self>, filtered: &gst::Pad) {
        if let Some(pad) = self.decoded.static_pad("sink") {
            let watcher = Arc::downgrade(self);
            // The first frame is too late: a decoder holds it until the filter has taken its caps.
            parts::edit_caps(&pad, move |_| {
                if let Some(watcher) = watcher.upgrade() {
                    parts::lock(&watcher.tally).first_caps.get_or_insert_with(Instant::now);
                }
            });
        }
        let outputs = self.filtered.iter().filter_map(|queue| queue.static_pad("src"));
        for pad in outputs.chain([filtered.clone()]) {
            let watcher = Arc::downgrade(self);
            pad.add_probe(gst::PadProbeType::BUFFER, move |_, _| {
                watcher.upgrade().inspect(|watcher| watcher.end_start_up());
                gst::PadProbeReturn::Remove
            });
        }
    }

    fn end_start_up(&self) {
        let mut tally = parts::lock(&self.tally);
        tally.start_up = tally.first_caps.map_or(Duration::ZERO, |it| it.elapsed());
        tally.times = Default::default();
        tally.last_frame = Some(Instant::now());
    }

    /// The time that starting up took, if that was long and most of the job.
    pub fn long_start_up(&self) -> Option<Duration> {
        let tally = parts::lock(&self.tally);
        Some(tally.start_up).filter(|&it| it > NOTICEABLE.max(tally.times.iter().sum()))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_that_a_filter_takes_over_its_caps_is_start_up() {
        gst::init().unwrap();
        let source = parts::make_with("videotestsrc", &[("num-buffers", "1")]).unwrap();
        let [decoded, filter, sink] =
            ["queue", "identity", "fakesink"].map(|it| parts::make(it).unwrap());
        parts::edit_caps(&parts::pad(&filter, "sink").unwrap(), |_| std::thread::sleep(NOTICEABLE));
        let bottleneck =
            Bottleneck::watch(&parts::pad(&filter, "src").unwrap(), decoded.clone(), Vec::new());
        let pipeline = gst::Pipeline::new();
        parts::add_row(&pipeline, &[source, decoded, filter, sink]).unwrap();
        pipeline.set_state(gst::State::Paused).unwrap();
        pipeline.state(None).0.unwrap();
        pipeline.set_state(gst::State::Null).unwrap();
        assert!(bottleneck.long_start_up().is_some());
    }
}
