//! The consumer's side of the stage: it waits for each run, and takes its result.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Delivery, Stage, StageState, Ticket};
use crate::device::{InFlight, OutputFrame, Report, Span, Surface};
use crate::format::{Sighting, Timing, VideoInfo};
use crate::sync::{lock, wait_while};

/// If waiting takes less than this, the run had already ended.
const MIN_REAL_WAIT: Duration = Duration::from_micros(200);

pub enum StageOutput<F, M> {
    Run(CompletedRun<F>),
    Mark(M),
}

pub struct CompletedRun<F> {
    pub frames: Vec<Filtered<F>>,
    /// The reports have already been written to their files.
    pub reports: Vec<Report>,
    pub spans: Vec<Span>,
    /// The time from the run's enqueueing to its end, or zero if it ended before the consumer looked.
    pub took: Duration,
}

pub struct Filtered<F> {
    pub output: usize,
    pub info: VideoInfo,
    pub surface: Surface,
    pub timing: Timing,
    /// The tag of the frame that it was made from, if there is one.
    pub source: Option<Arc<F>>,
    /// Whether an earlier frame was made from the same source.
    pub is_repeat: bool,
    pub sightings: Vec<Sighting>,
}

impl<F: Send + Sync + 'static, M> Stage<F, M> {
    /// Waits for the next result, or for `close`. Calling it also says that the last result has
    /// been passed on, which is what `settle` waits for. After an error the stage is discarding.
    pub fn next_output(&self) -> Result<Option<StageOutput<F, M>>> {
        loop {
            let output = match self.next_delivery()? {
                None => return Ok(None),
                Some(Delivery::Mark(mark)) => Some(StageOutput::Mark(mark)),
                Some(Delivery::Run { run, enqueued }) => self
                    .complete(run, enqueued)
                    .inspect_err(|_| self.discard())?
                    .map(StageOutput::Run),
            };
            if output.is_some() {
                return Ok(output);
            }
        }
    }

    fn next_delivery(&self) -> Result<Option<Delivery<F, M>>> {
        let mut state = lock(&self.state);
        if state.consumer_feeds && state.has_unfed() {
            drop(state);
            self.feed()?;
            self.wake_producer.notify_one();
            state = lock(&self.state);
        }
        state.delivering = false;
        if state.outbox.is_empty() {
            self.wake_producer.notify_one();
        }
        let is_idle = |state: &mut StageState<F, M>| state.open && state.outbox.is_empty();
        let mut state = wait_while(&self.wake_consumer, state, is_idle);
        state.delivering = true;
        Ok(if state.open { state.outbox.pop_front() } else { None })
    }

    /// Gives `None` for a run that is discarded.
    fn complete(
        &self,
        run: InFlight<Ticket<F>>,
        enqueued: Instant,
    ) -> Result<Option<CompletedRun<F>>> {
        let began = Instant::now();
        let slot = DeviceSlot(self);
        let finished = run.wait()?;
        let ended = Instant::now();
        drop(slot);

        let mut state = lock(&self.state);
        state.stats.busy += ended - began;
        if state.is_halted() {
            return Ok(None);
        }
        let frames = finished.frames.into_iter().map(|frame| state.count_out(frame)).collect();
        drop(state);
        if !finished.reports.is_empty() {
            lock(&self.report_files).write(&finished.reports)?;
        }
        let took = if ended - began > MIN_REAL_WAIT { ended - enqueued } else { Duration::ZERO };
        Ok(Some(CompletedRun { frames, reports: finished.reports, spans: finished.spans, took }))
    }
}

/// A run's slot on the device, which is given up however the wait for it ends.
struct DeviceSlot<'a, F, M>(&'a Stage<F, M>);

impl<F, M> Drop for DeviceSlot<'_, F, M> {
    fn drop(&mut self) {
        lock(&self.0.state).on_device -= 1;
        self.0.wake_producer.notify_one();
    }
}

impl<F, M> StageState<F, M> {
    fn count_out(&mut self, frame: OutputFrame<Ticket<F>>) -> Filtered<F> {
        let OutputFrame { output, info, surface, timing, tag: ticket, sightings } = frame;
        self.stats.frames_out += u64::from(output == 0);
        self.latest.resize(self.latest.len().max(output + 1), 0);
        let serial = ticket.as_ref().map_or(0, |ticket| ticket.serial);
        let is_repeat = std::mem::replace(&mut self.latest[output], serial) == serial;
        self.accounted = self.accounted.max(serial);
        ticket.iter().for_each(|ticket| self.stats.latency.record(ticket.entered.elapsed()));
        Filtered {
            output,
            info,
            surface,
            timing,
            source: ticket.map(|ticket| ticket.tag),
            is_repeat,
            sightings,
        }
    }
}
