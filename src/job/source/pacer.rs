//! Holding back frames that come sooner than they are due. Times are in nanoseconds.

use crate::job::time::SECOND;

/// A source that falls further behind than this goes on from there, and does not race.
const MAX_CATCH_UP: i64 = SECOND / 2;
/// A longer step between a stream's stamps is a jump.
const MAX_STEP: i64 = 10 * SECOND;
/// A stream is played one part in this many too fast, so that a sender whose clock is faster than
/// ours cannot build up a delay.
const HASTE: i64 = 1000;

#[derive(Default)]
pub struct Pacer {
    /// The last frame's stamp, and when it was due.
    last: Option<(i64, i64)>,
}

impl Pacer {
    /// The clock time at which to let a frame go.
    pub fn due(&mut self, stamp: i64, is_stored: bool, now: i64) -> i64 {
        let due = self.last.map_or(now, |(last_stamp, last_due)| match stamp - last_stamp {
            ..0 => last_due,
            step if is_stored => last_due + step,
            step @ ..=MAX_STEP => last_due + step - step / HASTE,
            _ => now,
        });
        let due = due.max(now - MAX_CATCH_UP);
        self.last = Some((stamp, due));
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// When frames given as (stamp, arrival) are due, all in milliseconds.
    fn due(is_stored: bool, frames: &[(i64, i64)]) -> Vec<i64> {
        const MS: i64 = SECOND / 1000;
        let mut pacer = Pacer::default();
        frames.iter().map(|(stamp, now)| pacer.due(stamp * MS, is_stored, now * MS) / MS).collect()
    }

    #[test]
    fn a_file_keeps_its_pace_and_does_not_race_after_a_pause() {
        let frames = [(500, 0), (540, 1), (20_500, 41), (20_540, 30_000), (20_580, 30_001)];
        assert_eq!(due(true, &frames), [0, 40, 20_000, 29_500, 29_540]);
    }

    #[test]
    fn a_stream_is_a_little_hurried_and_its_jumps_are_not_waited_for() {
        let frames = [(0, 0), (2000, 1), (90_000, 2000), (0, 2001), (1000, 2002)];
        assert_eq!(due(false, &frames), [0, 1998, 2000, 2000, 2999]);
    }
}
