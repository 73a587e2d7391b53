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
mod xfade;

pub use self::concat::CONCAT;
pub use self::fps::{FPS, frame_rate};
pub use self::mpdecimate::MPDECIMATE;
pub use self::repeat::{LOOP, REVERSE};
pub use self::select::SELECT;
pub use self::setpts::{SETPTS, SETTB};
pub use self::thumbnail::THUMBNAIL;
pub use self::tpad::TPAD;
pub use self::trim::TRIM;
pub use self::xfade::{XFADE, XFADE_OPENCL};
use super::Picture;
use super::ratio::as_float;
use crate::format::Fraction;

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
