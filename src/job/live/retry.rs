//! Noticing that a connection has stalled, and the back-off between attempts to connect.

use std::time::Duration;

/// How often a connection or an output is looked at.
pub const TICK: Duration = Duration::from_millis(100);

/// How long a peer may be silent when `--timeout` does not say.
pub const USUAL_TIMEOUT: Duration = Duration::from_secs(10);

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Backoff {
    last_pause: Duration,
}

impl Backoff {
    /// The pause after an attempt that worked for `worked`. A peer that accepts and fails at once
    /// does not earn a fresh start.
    pub fn pause_after(&mut self, worked: Duration) -> Duration {
        let doubled = if worked >= LONGEST_PAUSE { Duration::ZERO } else { self.last_pause * 2 };
        self.last_pause = doubled.clamp(FIRST_PAUSE, LONGEST_PAUSE);
        self.last_pause
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_to_a_limit_and_start_again_after_a_good_run() {
        let mut backoff = Backoff::default();
        let pauses = [0, 0, 1, 0, 0, 0, 0, 60, 0]
            .map(|worked| backoff.pause_after(Duration::from_secs(worked)).as_millis());
        assert_eq!(pauses, [250, 500, 1000, 2000, 4000, 4000, 4000, 250, 500]);
    }
}
