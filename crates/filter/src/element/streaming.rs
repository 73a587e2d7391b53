//! The frame path: appsink's callback and appsrc's.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::Result;
use gst::prelude::*;

use super::bin::ClFilter;
use super::downstream::Offer;
use super::frame::{Format, Timeline, input_frame, is_exclusive};
use super::properties::DropMode;
use crate::stage::{Arrival, StageOutput};
use crate::sync::lock;

/// The caps and the segment that apply to the next frame.
#[derive(Clone, Default)]
pub struct InputStream {
    pub format: Option<Arc<Format>>,
    pub timeline: Timeline,
}

impl ClFilter {
    /// Notes whether we alone hold the buffer that is about to be received. That cannot be told
    /// later, since appsink adds references of its own.
    pub(super) fn note_ownership(&self, buffer: &gst::Buffer) {
        self.is_input_exclusive.store(is_exclusive(buffer), Relaxed);
    }

    /// Runs on upstream's thread, for each frame.
    pub(super) fn receive(&self) -> Result<gst::FlowSuccess, gst::FlowError> {
        let entered = Instant::now();
        let sample = self.app_sink.pull_sample().map_err(|_| gst::FlowError::Flushing)?;
        let buffer = sample.buffer_owned().filter(|buffer| !is_placeholder(buffer));
        drop(sample);
        let is_exclusive = self.is_input_exclusive.swap(false, Relaxed);
        if let Some(buffer) = buffer
            && !lock(&self.flow).is_stopped()
        {
            let InputStream { format, timeline } = lock(&self.stream).clone();
            let format = format.ok_or(gst::FlowError::NotNegotiated)?;
            self.attempt(|| {
                if self.must_renegotiate.swap(false, Relaxed) {
                    self.follow_downstream(Offer::after(&self.src_pad))?;
                }
                let expiry = self.expiry(&timeline, &buffer, entered);
                let (frame, tag) = input_frame(buffer, is_exclusive, format, &timeline)?;
                self.animate(tag.timing.pts);
                self.stage.submit(Arrival {
                    input: 0,
                    frame,
                    timing: tag.timing,
                    tag,
                    entered,
                    expiry,
                })
            });
        }
        lock(&self.flow).upstream_result()?;
        // Once a `trim` has all that it keeps, upstream need read no further.
        if self.stage.demand().is_finished {
            Err(gst::FlowError::Eos)
        } else {
            Ok(gst::FlowSuccess::Ok)
        }
    }

    fn expiry(&self, timeline: &Timeline, buffer: &gst::Buffer, now: Instant) -> Option<Instant> {
        let drop_mode = lock(&self.settings).drop_mode;
        match drop_mode {
            DropMode::Never => None,
            DropMode::Oldest => Some(now),
            DropMode::Auto => Some(now + self.time_until_late(timeline.running_time(buffer))?),
        }
    }

    /// appsink keeps the last buffer that was pulled from it, until it is given another.
    pub(super) fn release_last_input(&self) {
        if let Some(inlet) = self.sink_pad.internal()
            && inlet.sticky_event::<gst::event::Segment>(0).is_some()
        {
            let _ = inlet.push(gst::Buffer::new());
        }
    }

    /// Runs on appsrc's thread whenever it has no frame to push. Waiting for the device here saves
    /// a thread of our own, and the time that waking appsrc's would take.
    pub(super) fn deliver(&self) {
        while self.attempt(|| self.deliver_next()) != Some(NextStep::Return) {}
    }

    fn deliver_next(&self) -> Result<NextStep> {
        match self.stage.next_output()? {
            None => return Ok(NextStep::Return),
            Some(StageOutput::Mark(event)) => drop(self.src_pad.push_event(event)),
            Some(StageOutput::Run(run)) => {
                let shift = lock(&self.stream).timeline.shift();
                if let Some(frame) = self.conclude(run).pop()
                    && let Some(buffer) = self.prepare_output(frame, shift)?
                {
                    // The push fails only when appsrc is stopping.
                    let _ = self.app_src.push_buffer(buffer);
                    return Ok(NextStep::Return);
                }
            }
        }
        Ok(NextStep::Continue)
    }
}

#[derive(PartialEq)]
enum NextStep {
    Continue,
    /// appsrc has a frame, or is stopping.
    Return,
}

/// An empty buffer holds no frame: it is a gap, or comes from `release_last_input`.
fn is_placeholder(buffer: &gst::Buffer) -> bool {
    buffer.n_memory() == 0
}
