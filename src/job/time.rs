//! Times as signed nanoseconds, which may lie before a timeline's start.

use anyhow::{Result, ensure};
use gst::ClockTime;

pub type Nanos = i64;

pub const SECOND: Nanos = 1_000_000_000;

pub fn nanos(time: ClockTime) -> Nanos {
    time.nseconds() as Nanos
}

/// A time before the start becomes 0.
pub fn clock_time(time: Nanos) -> ClockTime {
    ClockTime::from_nseconds(time.max(0) as u64)
}

/// A frame rate, or another fraction, as a number.
pub fn as_f64(fraction: gst::Fraction) -> f64 {
    f64::from(fraction.numer()) / f64::from(fraction.denom())
}

/// Refuses a rate at which frames' times would overflow, or be too close to tell apart.
pub fn check_rate(rate: gst::Fraction) -> Result<gst::Fraction> {
    ensure!(
        (1.0 / 3600.0..=1e6).contains(&as_f64(rate)),
        "the frame rate {rate} is past the limit of one an hour to a million a second"
    );
    Ok(rate)
}
