//! Commands on their way through the three queues, and the memory that they need until they end.

use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::device::Device;
use crate::device::cl::{Event, Queue};
use crate::sync::lock;

/// Separate queues let a GPU upload one frame and download another while it computes a third.
pub struct Queues {
    pub upload: Queue,
    pub compute: Queue,
    pub download: Queue,
    is_timed: bool,
    unfinished: AtomicUsize,
    /// The last frame's events. Releasing them takes time, so it waits until the next is on its way.
    spent: Mutex<Vec<Event>>,
}

impl Queues {
    /// The streams on a discrete device share one set: with a set each, eight streams on NVIDIA's
    /// driver reach two thirds of the rate.
    pub fn new(device: &Device, is_timed: bool) -> Result<Arc<Self>> {
        let make = || {
            let queue = || Queue::new(device.context(), is_timed);
            let (upload, compute, download) = (queue()?, queue()?, queue()?);
            let (unfinished, spent) = Default::default();
            Ok(Arc::new(Self { upload, compute, download, is_timed, unfinished, spent }))
        };
        if is_timed || device.info().shares_memory {
            return make();
        }
        let mut shared = lock(&device.shared.queues);
        let queues = shared.upgrade().map_or_else(make, Ok)?;
        *shared = Arc::downgrade(&queues);
        Ok(queues)
    }
}

/// When a transfer or a pass ran, on the device's clock.
#[derive(Clone, Debug)]
pub struct Span {
    pub label: String,
    pub queued_ns: u64,
    pub start_ns: u64,
    pub end_ns: u64,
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
}

impl Work {
    pub fn new(device: &Device, queues: &Arc<Queues>) -> Self {
        queues.unfinished.fetch_add(1, Relaxed);
        let (device, queues) = (device.clone(), queues.clone());
        Self { device, queues, events: Vec::new(), labelled: Vec::new(), kept: Vec::new() }
    }

    /// Holds `memory` until the commands have ended. Call it before enqueuing those that use it.
    pub fn keep(&mut self, memory: impl Any + Send) {
        self.kept.push(Box::new(memory));
    }

    pub fn record(&mut self, event: Event) -> Event {
        self.events.push(event.clone());
        event
    }

    /// As `record`, for a command that has a span.
    pub fn record_as(&mut self, label: &str, event: Event) -> Event {
        if self.queues.is_timed {
            self.labelled.push((label.to_owned(), event.clone()));
        }
        self.record(event)
    }

    /// Whether a command needs an event although nothing waits for it. On a discrete GPU an event
    /// costs the host nearly as much as a launch, and a failure shows in the commands that follow.
    pub fn watches_every_command(&self) -> bool {
        self.queues.is_timed || self.device.works_in_place
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// Every event is checked: a driver need not pass one's failure on to the next.
    pub fn wait(&self) -> Result<()> {
        let spent = std::mem::take(&mut *lock(&self.queues.spent));
        drop(spent);
        // With two more frames to get on with, the device will not notice a late look.
        let can_doze = self.queues.unfinished.load(Relaxed) > 2;
        self.events.iter().rev().try_for_each(|event| self.device.wait(event, can_doze))
    }

    /// Waits, and gives the spans if the queues are timed.
    pub fn finish(mut self) -> Result<Vec<Span>> {
        self.wait()?;
        if !self.device.works_in_place {
            lock(&self.queues.spent).append(&mut self.events);
        }
        self.events.clear();
        let span = |(label, event): (String, Event)| {
            let (queued_ns, start_ns, end_ns) = event.times()?;
            Ok(Span { label, queued_ns, start_ns, end_ns })
        };
        self.labelled.drain(..).map(span).collect()
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.queues.unfinished.fetch_sub(1, Relaxed);
        if self.is_empty() {
            return;
        }
        for queue in [&self.queues.upload, &self.queues.compute, &self.queues.download] {
            let _ = queue.flush();
        }
        if self.events.iter().rev().any(|event| self.device.wait_for_end(event).is_err()) {
            // The device may yet touch the memory, and releasing a busy queue may block.
            std::mem::forget((std::mem::take(&mut self.kept), self.queues.clone()));
        }
    }
}
