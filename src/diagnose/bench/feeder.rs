//! A source that is fast enough to measure the element.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use gst::prelude::*;
use gst_video::gst_base::AggregatorPad;
use gst_video::gst_base::prelude::*;

use super::frames::{INPUT_FRAMES, InputFrames};
use super::inlet::{Inlet, InputMemory};
use crate::job::{self, Filtering};
use crate::plan::Plan;
use crate::sync::lock;

/// How long frames are sent before measuring, so that buffer pools and the device's clock speed
/// reach a steady state.
const WARM_UP: Duration = Duration::from_millis(50);

pub struct BenchSource<'a> {
    pipeline: gst::Pipeline,
    filter: gst::Element,
    inlets: Vec<Inlet<'a>>,
    /// A mixer's sink pads, and word of each frame that it takes from one.
    mixer: Option<(Vec<AggregatorPad>, Receiver<()>)>,
}

impl<'a> BenchSource<'a> {
    /// Starts a pipeline around `clfilter`, or around `clmixer` with the same frames at each input.
    pub fn start(
        filtering: &Filtering,
        plan: &Plan,
        caps: &gst::Caps,
        frames: &'a InputFrames,
    ) -> Result<Self> {
        let (pipeline, filter) = (gst::Pipeline::new(), filtering.element(plan.needs_mixer())?);
        pipeline.add(&filter)?;
        let mut source = Self { pipeline, filter, inlets: Vec::new(), mixer: None };
        for output in 0..plan.outputs.len() {
            let sink = gst::ElementFactory::make("fakesink");
            let sink =
                sink.property("async", false).property("enable-last-sample", false).build()?;
            // A frame that nobody maps would stay on the device.
            sink.sink_pads()[0].add_probe(gst::PadProbeType::BUFFER, |_, probed| {
                probed.buffer().map(|frame| frame.map_readable());
                gst::PadProbeReturn::Ok
            });
            source.pipeline.add(&sink)?;
            let name = if output == 0 { "src".into() } else { format!("src_{output}") };
            source.filter.link_pads(Some(&name), &sink, None)?;
        }
        for number in plan.inputs.keys() {
            let pad = source
                .filter
                .static_pad("sink")
                .or_else(|| source.filter.request_pad_simple(&format!("sink_{number}")));
            source.inlets.push(Inlet::new(
                &pad.context("the element has no such pad")?,
                caps,
                frames,
            )?);
        }
        let (took, taken) = mpsc::channel();
        let pads = Vec::from_iter(
            source
                .filter
                .sink_pads()
                .into_iter()
                .filter_map(|pad| pad.downcast::<AggregatorPad>().ok()),
        );
        for (pad, took) in pads.iter().zip(std::iter::repeat(took)) {
            pad.set_emit_signals(true);
            pad.connect_buffer_consumed(move |_, _| _ = took.send(()));
        }
        source.mixer = plan.needs_mixer().then_some((pads, taken));
        let started = source.pipeline.set_state(gst::State::Playing);
        job::check_bus(&source.pipeline)?;
        started?;
        source.inlets.iter().for_each(Inlet::begin);
        job::check_bus(&source.pipeline).map(|()| source)
    }

    /// Starts pools of this kind of memory, and sends each of their buffers at least once.
    pub fn warm_up(&mut self, memory: InputMemory) -> Result<()> {
        self.inlets.iter_mut().try_for_each(|inlet| inlet.start_pool(memory))?;
        let goal = self.sent() + (INPUT_FRAMES * self.inlets.len()) as u64;
        while self.sent() < goal {
            self.send(|_| ())?;
        }
        self.flood(WARM_UP).map(drop)
    }

    /// Sends frames for `time`, as fast as the element accepts them. Returns how many each input got,
    /// once the last has left `clfilter`. A mixer is as full at the end as at the start.
    pub fn flood(&mut self, time: Duration) -> Result<u64> {
        let (start, before) = (Instant::now(), self.sent());
        while self.sent() == before || start.elapsed() < time {
            self.send(|_| ())?;
        }
        self.settle()?;
        Ok((self.sent() - before).div_ceil(self.inlets.len() as u64))
    }

    /// Measures each frame's latency in an idle element: a frame is sent only after the previous
    /// one has left.
    pub fn idle_latencies(&mut self, time: Duration) -> Result<Vec<Duration>> {
        let watch = Stopwatch::on(self.filter_pad("src")?);
        while watch.is_empty() || watch.epoch.elapsed() < time {
            self.send(|buffer| watch.stamp(buffer))?;
            self.settle()?;
        }
        Ok(watch.into_times())
    }

    /// Measures each frame's latency when frames are sent at the frame rate, as a camera would send
    /// them.
    pub fn paced_latencies(&mut self, time: Duration) -> Result<Vec<Duration>> {
        self.filter.set_property_from_str("drop", "oldest");
        let watch = Stopwatch::on(self.filter_pad("src")?);
        let mut due = Duration::ZERO;
        while watch.is_empty() || due < time {
            std::thread::sleep(due.saturating_sub(watch.epoch.elapsed()));
            self.send(|buffer| watch.stamp(buffer))?;
            due += self.inlets[0].frame_duration;
        }
        self.settle()?;
        Ok(watch.into_times())
    }

    pub fn frames_dropped(&self) -> u64 {
        self.filter.property::<gst::Structure>("stats").get("frames-dropped").unwrap_or(0)
    }

    fn sent(&self) -> u64 {
        self.inlets.iter().map(|inlet| inlet.sent).sum()
    }

    /// A mixer is sent a frame only where it has room, so that one thread can serve all its inputs.
    fn send(&mut self, mark: impl FnOnce(&mut gst::BufferRef)) -> Result<()> {
        let mut index = 0;
        if let Some((pads, taken)) = &self.mixer {
            let Some(empty) = pads.iter().position(|pad| !pad.has_buffer()) else {
                let _ = taken.recv_timeout(WARM_UP);
                return job::check_bus(&self.pipeline);
            };
            index = empty;
        }
        self.inlets[index]
            .send(mark)
            .or_else(|error| job::check_bus(&self.pipeline).and(Err(error)))
    }

    /// Waits for the frames that were sent to leave the element, except those that filters hold
    /// back. It works by sending a serialized query, which the element answers only after earlier
    /// frames.
    fn settle(&self) -> Result<()> {
        self.inlets[0].pad.peer_query(&mut gst::query::Allocation::new(None, false));
        job::check_bus(&self.pipeline)
    }

    fn filter_pad(&self, name: &str) -> Result<gst::Pad> {
        self.filter.static_pad(name).context("clfilter has lost a pad")
    }
}

impl Drop for BenchSource<'_> {
    fn drop(&mut self) {
        let _ = self.pipeline.set_state(gst::State::Null);
    }
}

/// Measures latency from outside the element, with a timestamp meta that the element copies from
/// each input buffer to its output.
struct Stopwatch {
    epoch: Instant,
    reference: gst::Caps,
    times: Arc<Mutex<Vec<Duration>>>,
}

impl Stopwatch {
    fn on(src_pad: gst::Pad) -> Self {
        let (epoch, times) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
        let record = Arc::downgrade(&times);
        src_pad.add_probe(gst::PadProbeType::BUFFER, move |_, probe| {
            let Some(times) = record.upgrade() else { return gst::PadProbeReturn::Remove };
            let stamp = probe.buffer().and_then(|it| it.meta::<gst::ReferenceTimestampMeta>());
            lock(&times).extend(stamp.map(|stamp| epoch.elapsed() - stamp.timestamp().into()));
            gst::PadProbeReturn::Ok
        });
        Self { epoch, reference: gst::Caps::new_empty_simple("timestamp/x-clstream-bench"), times }
    }

    fn stamp(&self, buffer: &mut gst::BufferRef) {
        let now = gst::ClockTime::from_nseconds(self.epoch.elapsed().as_nanos() as u64);
        gst::ReferenceTimestampMeta::add(buffer, &self.reference, now, None);
    }

    fn is_empty(&self) -> bool {
        lock(&self.times).is_empty()
    }

    fn into_times(self) -> Vec<Duration> {
        std::mem::take(&mut lock(&self.times))
    }
}
