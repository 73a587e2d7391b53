//! How long a peer is waited for, and the back-off between attempts to connect.

use std::time::Duration;

/// How long a peer may be silent when `--timeout` does not say.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(4);

#[derive(Default)]
pub struct Backoff {
    last_pause: Duration,
}

impl Backoff {
    /// The pause after an attempt that worked for `worked`. A peer that accepts and fails at once
    /// does not earn a fresh start.
    pub fn pause_after(&mut self, worked: Duration) -> Duration {
        let doubled = if worked >= MAX_PAUSE { Duration::ZERO } else { self.last_pause * 2 };
        self.last_pause = doubled.clamp(FIRST_PAUSE, MAX_PAUSE);
        self.last_pause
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
