//! From the source's timeline to the pipeline's running time.
//!
//! The two differ by an offset. It stays the same for as long as it can, so that frames keep their
//! sender's spacing, but it has to follow a sender whose clock drifts, and a long outage or a pause.

use crate::job::time::Nanos;

pub struct Timing {
    /// How far a prompt frame's running time may be from that of its arrival.
    pub slack: Nanos,
    offset: Option<Nanos>,
}

impl Timing {
    /// The other half of the latency is left for frames that are not prompt.
    pub fn new(latency: Nanos) -> Self {
        Self { slack: latency / 2, offset: None }
    }

    /// The offset to use now. The arguments are the running times of the timeline's start, going by
    /// the sender's stamps and by the promptest frames' arrivals.
    pub fn offset(&mut self, by_stamp: Nanos, by_arrival: Nanos) -> Nanos {
        let kept = self.offset.filter(|offset| (offset - by_arrival).abs() <= 2 * self.slack);
        let offset = kept.unwrap_or(by_stamp);
        *self.offset.insert(offset.clamp(by_arrival - self.slack, by_arrival + self.slack))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offset_ignores_jitter_follows_drift_and_starts_again_after_a_jump() {
        let mut timing = Timing::new(500);
        let origins = [(1000, 1200), (1010, 1100), (1100, 1260), (700, 750), (9000, 9100)];
        let offsets = origins.map(|(by_stamp, by_arrival)| timing.offset(by_stamp, by_arrival));
        assert_eq!(offsets, [1000, 1000, 1010, 1000, 9000]);
    }
}
