//! The command queues of a stream.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;

use anyhow::Result;

use super::cl::{Context, Event, Queue};

/// Separate queues let a GPU upload one frame and download another while it computes a third.
pub struct Queues {
    pub upload: Queue,
    pub compute: Queue,
    pub download: Queue,
    pub has_profiling: bool,
    /// The number of frames whose work is on these queues.
    pub frames_in_flight: AtomicUsize,
    /// The events of the last frame that ended. Releasing them takes time, so that is put off
    /// until the next frame is on its way.
    pub spent_events: Mutex<Vec<Event>>,
}

impl Queues {
    pub fn new(context: &Context, has_profiling: bool) -> Result<Self> {
        let queue = || Queue::new(context, has_profiling);
        Ok(Self {
            upload: queue()?,
            compute: queue()?,
            download: queue()?,
            has_profiling,
            frames_in_flight: AtomicUsize::new(0),
            spent_events: Mutex::default(),
        })
    }
}
