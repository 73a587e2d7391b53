//! Filters that choose frames, move them in time, or join streams end to end.

mod concat;
mod fps;
mod mpdecimate;
mod repeat;
mod select;
mod setpts;
mod thumbnail;
mod tpad;
mod transitions;
mod trim;
pub(super) mod xfade;

pub use self::fps::frame_rate;
pub use self::repeat::running;
use super::ratio::as_float;
use super::{Filter, Picture};
use crate::format::Fraction;

pub static FILTERS: &[&Filter] = &[
    &concat::CONCAT,
    &fps::FPS,
    &mpdecimate::MPDECIMATE,
    &repeat::LOOP,
    &repeat::REVERSE,
    &select::SELECT,
    &setpts::SETPTS,
    &setpts::SETTB,
    &thumbnail::THUMBNAIL,
    &tpad::TPAD,
    &trim::TRIM,
    &xfade::XFADE,
    &xfade::XFADE_OPENCL,
];

/// The seconds in one unit of an expression's `PTS`: a frame, or else a microsecond.
fn time_base(rate: Option<Fraction>) -> f64 {
    rate.map_or(1e-6, |rate| as_float(rate).recip())
}

fn seconds(time: i64) -> f64 {
    time as f64 / 1e9
}

/// The times of pictures, for the references.
impl Picture {
    fn time(&self) -> i64 {
        self.moment.timing.pts.unwrap_or(0)
    }

    fn end(&self) -> i64 {
        self.time() + self.moment.timing.duration.unwrap_or(0)
    }

    fn at(&self, time: i64) -> Self {
        let mut moved = self.clone();
        moved.moment.timing.pts = Some(time);
        moved
    }
}
