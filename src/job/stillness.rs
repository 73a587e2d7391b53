//! Noticing that a job, a connection or an output has stalled.

use std::time::Duration;

/// How often whatever runs is looked at.
pub const TICK: Duration = Duration::from_millis(100);

/// How long a count has stood still. It counts ticks rather than time, so that a suspended
/// process has not stalled when it resumes.
#[derive(Default)]
pub struct Stillness {
    count: u64,
    time: Duration,
}

impl Stillness {
    /// Call once a tick. Time counts only while `should_move`.
    pub fn observe(&mut self, count: u64, should_move: bool) -> Duration {
        let is_still = should_move && count == self.count;
        *self = Self { count, time: if is_still { self.time + TICK } else { Duration::ZERO } };
        self.time
    }
}
