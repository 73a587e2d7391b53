//! The frame rate of a track, whose header may give none or a wrong one.

use super::timeline::Pacing;
use super::track::Track;
use crate::job::frames::DEFAULT_RATE;
use crate::job::time::{Nanos, SECOND, check_rate};
use crate::job::{Job, Observer};

/// Above this, the rate in a header is a time base or a mistake.
const HIGHEST_RATE: i32 = 240;

pub fn pacing_of(video: &Track, has_container: bool, job: &Job, observer: &dyn Observer) -> Pacing {
    let is_likely =
        |rate: &gst::Fraction| check_rate(*rate).is_ok() && *rate <= HIGHEST_RATE.into();
    let declared = video.field("framerate").filter(is_likely);
    let lacks_times = video.shown_at.len() < 2 && video.packets > 2 && declared.is_none();
    if has_container && !lacks_times {
        if job.rate.is_some() {
            observer.warning("--fps is ignored, since the input's frames have their own times");
        }
        let rate = declared.or(video.interval().map(nearest_rate)).unwrap_or(DEFAULT_RATE.into());
        return Pacing { rate, is_counted: false, end: None };
    }
    let rate = job.rate.or(declared).unwrap_or_else(|| {
        observer.notice("the input has no frame rate, so it gets 25; --fps sets another");
        DEFAULT_RATE.into()
    });
    Pacing { rate, is_counted: true, end: None }
}

/// The whole or NTSC rate that an interval stands for, or else the rate to a thousandth.
fn nearest_rate(interval: Nanos) -> gst::Fraction {
    let rate = (SECOND as f64 / interval as f64).clamp(0.001, 100_000.0);
    let whole = rate.round();
    let error = |candidate: f64| (candidate / rate - 1.0).abs();
    match (error(whole), error(whole / 1.001)) {
        (plain, ntsc) if ntsc < plain && ntsc < 0.002 => (whole as i32 * 1000, 1001).into(),
        (plain, _) if plain < 0.02 => (whole as i32).into(),
        _ => ((rate * 1000.0).round() as i32, 1000).into(),
    }
}
