//! What the stage counts and times.

use std::time::Duration;

use hdrhistogram::Histogram;

#[derive(Clone, Default)]
pub struct Stats {
    pub frames_in: u64,
    /// The frames of the first output.
    pub frames_out: u64,
    /// Frames that were replaced by a newer one, or that a flush or a stop threw away. Those that a
    /// filter leaves out on purpose are not counted.
    pub frames_dropped: u64,
    /// The time from a frame's arrival to the departure of each frame made from it.
    pub latency: Latencies,
    /// The time that the consumer has waited for the device.
    pub busy: Duration,
}

/// A histogram that holds any number of durations, to within 1%, in a fixed amount of memory.
#[derive(Clone)]
pub struct Latencies(Histogram<u64>);

impl Default for Latencies {
    fn default() -> Self {
        const DAY_IN_MICROSECONDS: u64 = 86_400_000_000;
        Self(Histogram::new_with_max(DAY_IN_MICROSECONDS, 2).expect("the bounds are valid"))
    }
}

impl Latencies {
    pub fn record(&mut self, time: Duration) {
        self.0.saturating_record(time.as_micros() as u64);
    }

    /// Returns milliseconds, or 0 if nothing has been recorded.
    pub fn quantile_ms(&self, quantile: f64) -> f64 {
        self.0.value_at_quantile(quantile) as f64 / 1e3
    }
}
