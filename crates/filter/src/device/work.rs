//! One frame's commands on their way through the queues, and the memory that they need until they end.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::Device;
use super::block::Region;
use super::cl::{Event, EventTimes};
use super::queues::Queues;
use crate::sync::lock;

/// When a transfer or a pass ran.
#[derive(Clone, Debug)]
pub struct Span {
    pub label: String,
    pub times: EventTimes,
}

impl Span {
    pub fn is_transfer(&self) -> bool {
        matches!(&*self.label, "upload" | "download")
    }
}

/// Dropping it waits for its commands, even those of a frame that failed half-way.
pub struct Work {
    device: Device,
    pub queues: Arc<Queues>,
    events: Vec<Event>,
    labelled: Vec<(String, Event)>,
    kept: Vec<Box<dyn Any + Send>>,
    /// Blocks that are unmapped for the kernels, and go back to the host after them.
    borrowed: Vec<Arc<Region>>,
}

impl Work {
    pub fn new(device: &Device, queues: &Arc<Queues>) -> Self {
        queues.frames_in_flight.fetch_add(1, Relaxed);
        Self {
            device: device.clone(),
            queues: queues.clone(),
            events: Vec::new(),
            labelled: Vec::new(),
            kept: Vec::new(),
            borrowed: Vec::new(),
        }
    }

    /// Holds `memory` until the commands have ended. Call it before enqueuing those that use it.
    pub fn keep(&mut self, memory: impl Any + Send) {
        self.kept.push(Box::new(memory));
    }

    /// Takes a zero-copy block from the host until the work has ended. Gives the events that
    /// kernels which use the block must follow, of which a coherent block has none.
    pub fn borrow(&mut self, region: &Arc<Region>) -> Result<Vec<Event>> {
        if region.is_coherent {
            self.keep(region.clone());
            return Ok(Vec::new());
        }
        let ready = region.lend(&self.queues.upload)?;
        self.borrowed.push(region.clone());
        self.events.extend_from_slice(&ready);
        self.queues.upload.flush()?;
        Ok(ready)
    }

    pub fn record(&mut self, event: Event) -> Event {
        self.events.push(event.clone());
        event
    }

    /// As `record`, for a command that is reported as a span when profiling.
    pub fn record_as(&mut self, label: &str, event: Event) -> Event {
        if self.queues.has_profiling {
            self.labelled.push((label.to_owned(), event.clone()));
        }
        self.record(event)
    }

    /// Whether a command needs an event although nothing waits for it. On a discrete GPU it does
    /// not: events are costly there, and a failure shows in the commands that follow.
    pub fn needs_every_event(&self) -> bool {
        self.queues.has_profiling || self.device.is_zero_copy
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// Checks every event, because a driver need not pass one command's failure on to the next.
    pub fn wait(&self) -> Result<()> {
        let spent = std::mem::take(&mut *lock(&self.queues.spent_events));
        drop(spent);
        // With two more frames queued the device stays busy, so we can poll less often.
        let can_be_late = self.queues.frames_in_flight.load(Relaxed) > 2;
        self.events.iter().rev().try_for_each(|event| self.device.wait(event, can_be_late))
    }

    /// Waits until the host may read the results. Gives the spans if the queues have profiling.
    pub fn finish(mut self) -> Result<Vec<Span>> {
        self.wait()?;
        if !self.device.is_zero_copy {
            lock(&self.queues.spent_events).append(&mut self.events);
        }
        self.events.clear();
        if !self.borrowed.is_empty() {
            self.return_blocks()?;
            self.wait()?;
            self.events.clear();
        }
        let span = |(label, event): (String, Event)| Ok(Span { label, times: event.times()? });
        self.labelled.drain(..).map(span).collect()
    }

    /// Maps the borrowed blocks again. The kernels must have ended: on Intel's GPUs a map that had
    /// to wait for them would block its caller, with no time-out.
    fn return_blocks(&mut self) -> Result<()> {
        while let Some(region) = self.borrowed.pop() {
            self.events.extend(region.take_back(&self.queues.download)?);
        }
        self.queues.download.flush()
    }

    /// Whether all the commands have ended, in success or failure.
    fn settle(&self) -> bool {
        for queue in [&self.queues.upload, &self.queues.compute, &self.queues.download] {
            let _ = queue.flush();
        }
        self.events.iter().rev().all(|event| self.device.wait_for_end(event).is_ok())
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.queues.frames_in_flight.fetch_sub(1, Relaxed);
        let mut has_ended = self.is_empty() || self.settle();
        while has_ended && !self.borrowed.is_empty() {
            // A block that cannot be mapped stays unmapped, which its next loan allows for.
            let _ = self.return_blocks();
            has_ended = self.settle();
        }
        if !has_ended {
            // The device may yet touch the memory, and releasing a busy queue may block.
            let memory = (std::mem::take(&mut self.kept), std::mem::take(&mut self.borrowed));
            std::mem::forget((memory, self.queues.clone()));
        }
    }
}
