//! How many frames have reached an output, and how late.

use std::collections::VecDeque;

use hdrhistogram::Histogram;
use serde::Serialize;

use crate::job::report::Percentiles;

/// `recent` is the median of this many frames.
const RECENT_FRAMES: usize = 15;

/// In milliseconds.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Delay {
    #[serde(flatten)]
    pub overall: Percentiles,
    pub recent: f64,
}

impl Delay {
    pub fn worst(self, other: Self) -> Self {
        let (a, b) = (self.overall, other.overall);
        let overall =
            Percentiles { p50: a.p50.max(b.p50), p99: a.p99.max(b.p99), max: a.max.max(b.max) };
        Self { overall, recent: self.recent.max(other.recent) }
    }
}

pub struct Meter {
    pub frames: u64,
    microseconds: Histogram<u64>,
    recent: VecDeque<u64>,
}

impl Meter {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self { frames: 0, microseconds: Histogram::new(3)?, recent: VecDeque::new() })
    }

    pub fn record(&mut self, delay_ns: i64) {
        let delay = delay_ns.max(0) as u64 / 1000;
        self.frames += 1;
        // The histogram grows to hold any value.
        let _ = self.microseconds.record(delay);
        self.recent.truncate(RECENT_FRAMES - 1);
        self.recent.push_front(delay);
    }

    /// Leaves an output that has ended out of the present delay.
    pub fn forget_recent(&mut self) {
        self.recent.clear();
    }

    pub fn delay(&self) -> Delay {
        let ms = |microseconds: u64| microseconds as f64 / 1000.0;
        let at = |quantile| ms(self.microseconds.value_at_quantile(quantile));
        let mut recent = Vec::from(self.recent.clone());
        recent.sort_unstable();
        Delay {
            overall: Percentiles { p50: at(0.5), p99: at(0.99), max: at(1.0) },
            recent: recent.get(recent.len() / 2).copied().map_or(0.0, ms),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recent_shows_a_rise_that_the_median_hides() {
        let mut meter = Meter::new().unwrap();
        (0..100).for_each(|frame| meter.record(if frame < 90 { 1_000_000 } else { 2_000_000 }));
        let delay = meter.delay();
        assert_eq!((delay.overall.p50, delay.overall.max, delay.recent), (1.0, 2.0, 2.0));
    }
}
