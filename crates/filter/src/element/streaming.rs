//! The frame path: appsink's callback, appsrc's callback and the push downstream.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::Result;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::LOG;
use super::bin::ClFilter;
use super::frame::{Format, InputFrame, Timeline, is_exclusive, output_buffer};
use super::messages::catch_panic;
use super::properties::DropMode;
use crate::device::{EventTimes, Span};
use crate::stage::{Arrival, CompletedRun, StageOutput};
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
                let expiry = self.expiry(&timeline, &buffer, entered);
                let frame = InputFrame::map(buffer, is_exclusive, format, &timeline)?;
                self.stage.submit(Arrival { timing: frame.timing(), frame, entered, expiry })
            });
        }
        lock(&self.flow).upstream_result()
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
            Some(StageOutput::Run(CompletedRun { frame, reports, spans, took })) => {
                for Span { label, times: EventTimes { queued_ns, start_ns, end_ns } } in spans {
                    gst::trace!(LOG, imp = self, "{label}: ns {queued_ns} {start_ns} {end_ns}");
                }
                reports.iter().for_each(|report| self.post_report(report));
                if lock(&self.latency).observe(took) {
                    self.post_latency();
                }
                if let Some(frame) = frame {
                    // The push fails only when appsrc is stopping.
                    let _ = self.app_src.push_buffer(output_buffer(frame));
                    return Ok(NextStep::Return);
                }
            }
        }
        Ok(NextStep::Continue)
    }

    pub(super) fn push_downstream(&self, buffer: gst::Buffer) {
        let result = self.src_pad.push(buffer);
        let mut flow = lock(&self.flow);
        flow.record(result);
        if flow.is_stopped() {
            drop(flow);
            self.stage.discard();
        }
    }

    /// An error or a panic in `work` fails the stream: no frame may leave after it.
    pub(super) fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let report = |error: &anyhow::Error| {
            self.stage.discard();
            // Our error must be on the bus before upstream sees the failure and posts a vague one.
            if !lock(&self.flow).has_failed() {
                self.post_error(error);
            }
            lock(&self.flow).fail();
        };
        catch_panic(work).inspect_err(report).ok()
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
