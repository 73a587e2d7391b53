//! One input of the element under test. It fills a few buffers once, and then sends them again and
//! again from a pool, with new timestamps.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gst::prelude::*;

use super::frames::{INPUT_FRAMES, InputFrames};
use crate::element;

#[derive(Clone, Copy)]
pub enum InputMemory {
    Pooled,
    Foreign,
}

pub struct Inlet<'a> {
    pub pad: gst::Pad,
    pub frame_duration: Duration,
    pub sent: u64,
    caps: gst::Caps,
    frames: &'a InputFrames,
    /// Buffers are sent as a decoder sends them: from a pool, with nobody else holding them.
    pool: gst::BufferPool,
    /// The addresses of the pool's buffers that have been filled. Each keeps its frame.
    filled: Vec<usize>,
}

impl<'a> Inlet<'a> {
    pub fn new(sink_pad: &gst::Pad, caps: &gst::Caps, frames: &'a InputFrames) -> Result<Self> {
        let rate = element::video_info(caps)?.rate.context("a benchmark's frames have a rate")?;
        let pad = gst::Pad::new(gst::PadDirection::Src);
        pad.link(sink_pad)?;
        pad.set_active(true)?;
        let frame_duration = Duration::from_secs_f64(*rate.denom() as f64 / *rate.numer() as f64);
        Ok(Self {
            pad,
            frame_duration,
            sent: 0,
            caps: caps.clone(),
            frames,
            pool: gst::BufferPool::new(),
            filled: Vec::new(),
        })
    }

    pub fn begin(&self) {
        self.pad.push_event(gst::event::StreamStart::new("bench"));
        self.pad.push_event(gst::event::Caps::new(&self.caps));
        self.pad
            .push_event(gst::event::Segment::new(&gst::FormattedSegment::<gst::ClockTime>::new()));
    }

    pub fn start_pool(&mut self, memory: InputMemory) -> Result<()> {
        self.pool.set_active(false)?;
        self.pool = match memory {
            InputMemory::Pooled => self.offered_pool()?,
            InputMemory::Foreign => gst::BufferPool::new(),
        };
        self.filled.clear();
        let (size, mut config) = (element::layout_of(&self.caps)?.size, self.pool.config());
        config.set_params(Some(&self.caps), size.try_into()?, INPUT_FRAMES as u32, 0);
        self.pool.set_config(config)?;
        self.pool.set_active(true).context("cannot allocate the input frames")
    }

    fn offered_pool(&self) -> Result<gst::BufferPool> {
        let mut query = gst::query::Allocation::new(Some(&self.caps), true);
        ensure!(self.pad.peer_query(&mut query), "the element did not answer the allocation query");
        let pool = query.allocation_pools().find_map(|(pool, ..)| pool);
        pool.context("the element offered no pool")
    }

    pub fn send(&mut self, mark: impl FnOnce(&mut gst::BufferRef)) -> Result<()> {
        let mut buffer =
            self.pool.acquire_buffer(None).context("cannot allocate an input frame")?;
        if !self.filled.contains(&buffer.as_ptr().addr()) {
            let frame = self.frames.get(self.filled.len() % INPUT_FRAMES);
            buffer.make_mut().map_writable()?.copy_from_slice(frame);
            self.filled.push(buffer.as_ptr().addr());
        }
        let (frame, duration) = (buffer.make_mut(), gst::ClockTime::try_from(self.frame_duration)?);
        frame.set_pts(duration * self.sent);
        frame.set_duration(duration);
        mark(frame);
        self.sent += 1;
        match self.pad.push(buffer) {
            Err(gst::FlowError::Eos) => {
                Err(crate::error::usage("the chain ends too soon to be measured"))
            }
            outcome => outcome.map(drop).context("the element refused a frame"),
        }
    }
}

impl Drop for Inlet<'_> {
    fn drop(&mut self) {
        let _ = self.pool.set_active(false);
    }
}
