//! A source that is fast enough to measure the element: it fills a few buffers once, and then
//! sends them again and again from a pool, with new timestamps.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use gst::prelude::*;

use super::frames::{INPUT_FRAMES, InputFrames};
use crate::element;
use crate::job::{self, Filtering};
use crate::sync::lock;

/// How long frames are sent before measuring, so that buffer pools and the device's clock speed
/// reach a steady state.
const WARM_UP: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum InputMemory {
    Pooled,
    Foreign,
}

pub struct BenchSource<'a> {
    pipeline: gst::Pipeline,
    filter: gst::Element,
    pad: gst::Pad,
    caps: gst::Caps,
    frame_duration: Duration,
    frames: &'a InputFrames,
    /// Buffers are sent as a decoder sends them: from a pool, with nobody else holding them.
    pool: gst::BufferPool,
    /// The addresses of the pool's buffers that have been filled. Each keeps its frame.
    filled: Vec<usize>,
    sent: u64,
}

impl<'a> BenchSource<'a> {
    /// Starts a pipeline around `clfilter`. The chain has been compiled when this returns.
    pub fn start(filtering: &Filtering, caps: &gst::Caps, frames: &'a InputFrames) -> Result<Self> {
        let info = element::video_info(caps)?;
        let rate = info.rate.context("a benchmark's frames have a rate")?;
        let feeder = Self {
            pipeline: gst::Pipeline::new(),
            filter: filtering.element()?,
            pad: gst::Pad::new(gst::PadDirection::Src),
            caps: caps.clone(),
            frame_duration: Duration::from_secs_f64(*rate.denom() as f64 / *rate.numer() as f64),
            frames,
            pool: gst::BufferPool::new(),
            filled: Vec::new(),
            sent: 0,
        };
        let sink = gst::ElementFactory::make("fakesink");
        let sink = sink.property("async", false).property("enable-last-sample", false).build()?;
        feeder.pipeline.add_many([&feeder.filter, &sink])?;
        feeder.filter.link(&sink)?;
        feeder.pad.link(&feeder.filter_pad("sink")?)?;
        feeder.pad.set_active(true)?;
        let started = feeder.pipeline.set_state(gst::State::Playing);
        job::check_bus(&feeder.pipeline)?;
        started?;
        let segment = gst::FormattedSegment::<gst::ClockTime>::new();
        feeder.pad.push_event(gst::event::StreamStart::new("bench"));
        feeder.pad.push_event(gst::event::Caps::new(caps));
        feeder.pad.push_event(gst::event::Segment::new(&segment));
        job::check_bus(&feeder.pipeline)?;
        Ok(feeder)
    }

    /// Starts a pool of this kind of memory, and sends each of its buffers at least once.
    pub fn warm_up(&mut self, memory: InputMemory) -> Result<()> {
        self.pool.set_active(false)?;
        self.pool = match memory {
            InputMemory::Pooled => self.offered_pool()?,
            InputMemory::Foreign => gst::BufferPool::new(),
        };
        self.filled.clear();
        let (size, mut config) = (element::layout_of(&self.caps)?.size, self.pool.config());
        config.set_params(Some(&self.caps), size.try_into()?, INPUT_FRAMES as u32, 0);
        self.pool.set_config(config)?;
        self.pool.set_active(true).context("cannot allocate the input frames")?;
        (0..INPUT_FRAMES).try_for_each(|_| self.send(|_| ()))?;
        self.flood(WARM_UP).map(drop)
    }

    /// Sends frames for `time`, as fast as the element accepts them. Waits for the last to leave,
    /// and returns how many were sent.
    pub fn flood(&mut self, time: Duration) -> Result<u64> {
        let (start, before) = (Instant::now(), self.sent);
        while self.sent == before || start.elapsed() < time {
            self.send(|_| ())?;
        }
        self.settle()?;
        Ok(self.sent - before)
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
            due += self.frame_duration;
        }
        self.settle()?;
        Ok(watch.into_times())
    }

    pub fn frames_dropped(&self) -> u64 {
        self.filter.property::<gst::Structure>("stats").get("frames-dropped").unwrap_or(0)
    }

    fn offered_pool(&self) -> Result<gst::BufferPool> {
        let mut query = gst::query::Allocation::new(Some(&self.caps), true);
        ensure!(self.pad.peer_query(&mut query), "clfilter did not answer the allocation query");
        let pool = query.allocation_pools().find_map(|(pool, ..)| pool);
        pool.context("clfilter offered no pool")
    }

    fn next_buffer(&mut self) -> Result<gst::Buffer> {
        let mut buffer =
            self.pool.acquire_buffer(None).context("cannot allocate an input frame")?;
        if !self.filled.contains(&buffer.as_ptr().addr()) {
            let frame = self.frames.get(self.filled.len() % INPUT_FRAMES);
            buffer.make_mut().map_writable()?.copy_from_slice(frame);
            self.filled.push(buffer.as_ptr().addr());
        }
        Ok(buffer)
    }

    fn send(&mut self, mark: impl FnOnce(&mut gst::BufferRef)) -> Result<()> {
        let mut buffer = self.next_buffer()?;
        let duration = gst::ClockTime::try_from(self.frame_duration)?;
        let frame = buffer.make_mut();
        frame.set_pts(duration * self.sent);
        frame.set_duration(duration);
        mark(frame);
        self.sent += 1;
        let Err(error) = self.pad.push(buffer) else { return Ok(()) };
        job::check_bus(&self.pipeline).and(Err(anyhow!("clfilter refused a frame: {error}")))
    }

    /// Waits for the frames that were sent to leave the element, except those that filters hold
    /// back. It works by sending a serialized query, which the element answers only after earlier
    /// frames.
    fn settle(&self) -> Result<()> {
        self.pad.peer_query(&mut gst::query::Allocation::new(None, false));
        job::check_bus(&self.pipeline)
    }

    fn filter_pad(&self, name: &str) -> Result<gst::Pad> {
        self.filter.static_pad(name).context("clfilter has lost a pad")
    }
}

impl Drop for BenchSource<'_> {
    fn drop(&mut self) {
        let _ = self.pipeline.set_state(gst::State::Null);
        let _ = self.pool.set_active(false);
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
