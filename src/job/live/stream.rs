//! What passes from the input to the outputs. Times are in nanoseconds.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering};

use gst::prelude::*;

use crate::job::time::nanos;

/// The time on the clock that stamps every source's frames.
pub fn now() -> i64 {
    nanos(gst::SystemClock::obtain().time())
}

/// A picture, stamped with its place on the run's timeline.
#[derive(Clone)]
pub struct Frame {
    pub buffer: gst::Buffer,
    pub caps: gst::Caps,
}

impl Frame {
    pub fn pts(&self) -> i64 {
        self.buffer.pts().map_or(0, nanos)
    }

    pub fn end(&self) -> i64 {
        self.pts() + self.buffer.duration().map_or(0, nanos)
    }
}

/// Samples in the soundtrack's format. Their place may be before the timeline's start.
#[derive(Clone)]
pub struct Sound {
    pub buffer: gst::Buffer,
    pub pts: i64,
}

/// What the input has turned out to be.
#[derive(Clone, Copy, Default)]
pub struct Nature {
    pub has_sound: bool,
    /// A file, here or on a server: it has an end, and it can wait.
    pub is_stored: bool,
}

/// What the input finds out, and the outputs need to know.
#[derive(Default)]
pub struct Stream {
    /// Set before the first frame is passed on.
    pub nature: OnceLock<Nature>,
    origin: AtomicI64,
}

impl Stream {
    pub fn nature(&self) -> Nature {
        self.nature.get().copied().unwrap_or_default()
    }

    /// Sets the clock time at which the timeline's start was due.
    pub fn set_origin(&self, origin: i64) {
        self.origin.store(origin, Ordering::Relaxed);
    }

    /// How long ago the frame at `pts` was due.
    pub fn delay_of(&self, pts: i64) -> i64 {
        now() - self.origin.load(Ordering::Relaxed) - pts
    }
}
