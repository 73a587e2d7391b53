//! Times as signed nanoseconds, which may lie before a timeline's start.

use anyhow::{Result, ensure};
use gst::ClockTime;
use gst::prelude::*;

pub use crate::av::{Nanos, SECOND};

pub fn nanos(time: ClockTime) -> Nanos {
    time.nseconds() as Nanos
}

/// A time before the start becomes 0.
pub fn clock_time(time: Nanos) -> ClockTime {
    ClockTime::from_nseconds(time.max(0) as u64)
}

/// The running time of a timestamp, which is negative before the start of the segment.
pub fn running_time(segment: &gst::Segment, time: Option<ClockTime>) -> Option<Nanos> {
    Some(match segment.downcast_ref::<ClockTime>()?.to_running_time_full(time?)? {
        gst::Signed::Positive(time) => nanos(time),
        gst::Signed::Negative(time) => -nanos(time),
    })
}

/// The time on the clock that stamps every live source's frames.
pub fn now() -> Nanos {
    nanos(gst::SystemClock::obtain().time())
}

/// How long a number of frames lasts.
pub fn frames_time(count: u64, rate: gst::Fraction) -> Nanos {
    let seconds = i128::from(count) * i128::from(rate.denom());
    (seconds * i128::from(SECOND) / i128::from(rate.numer().max(1))) as Nanos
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
