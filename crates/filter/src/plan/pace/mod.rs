//! Which frames run through a section, how often, and at what times. The host decides that from
//! timestamps, so a frame that is left out is never uploaded.

mod edit;
mod lookahead;
mod matching;
mod queue;

use std::fmt::Debug;
use std::sync::Arc;

pub use self::edit::{Cut, Edit, Length, Retiming, Segment};
pub use self::lookahead::{Fields, RateRule, Rounding};
pub(super) use self::lookahead::{Lookahead, Rule};
pub use self::matching::{Matching, WhenEnded};
pub use self::queue::{FrameSet, Measures, Pull, Queue, Stall};
use super::Port;
use crate::format::Fraction;

pub const SECOND: i64 = 1_000_000_000;

/// A timestamp in nanoseconds is a little off the frame's exact time. Times this close are equal.
pub const TIMESTAMP_SLACK: i64 = 1_000;

/// The rate that stands in for an unknown one, as in FFmpeg.
pub const DEFAULT_RATE: Fraction = Fraction::new_raw(25, 1);

/// How long a number of frames lasts.
pub fn frames_time(count: i64, rate: Fraction) -> i64 {
    let time = i128::from(count) * i128::from(*rate.denom()) * i128::from(SECOND);
    (time / i128::from(*rate.numer())).clamp((-MAX_TIME).into(), MAX_TIME.into()) as i64
}

/// How many frames start within `time`.
pub fn frames_within(time: i64, rate: Fraction) -> i64 {
    let period = i128::from(*rate.denom()) * i128::from(SECOND);
    let scaled = i128::from(time - TIMESTAMP_SLACK) * i128::from(*rate.numer());
    (scaled + period - 1).div_euclid(period) as i64
}

/// The limit for any time, about a year. Sums of many such times do not overflow.
pub const MAX_TIME: i64 = 1 << 55;

/// Makes one stream of frame sets from any number of streams.
pub trait Pacer: Send + Sync {
    /// Returns the next set, or `None` at the end. A call that stalls is made again later.
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet>;

    /// Takes the time of the first frame to enter the graph.
    fn begin(&mut self, _time: i64) {}

    /// Takes the time of each frame that enters the graph.
    fn tick(&mut self, _time: i64) {}

    /// Lets go of a frame that is only waiting for the next. That comes at `next_pts`, if known.
    fn pause(&mut self, _next_pts: Option<i64>) {}
}

/// A pacer's place in a plan.
#[derive(Clone)]
pub struct Pace {
    pub sources: Vec<Port>,
    /// The filter that planned it, and its index among the plan's filters.
    pub owner: String,
    pub filter: usize,
    pub edit: Edit,
    /// How many frames it is known to store. They are kept in device memory.
    pub stores: usize,
    /// How many frames it waits for before it passes one on.
    pub(super) delay: usize,
    /// Whether it may pass a frame on more than once.
    pub(super) repeats: bool,
    /// How many frames are in each set, if they are not one from each source.
    pub(super) slots: Option<usize>,
    /// `None` keeps the first source's.
    pub(super) length: Option<Length>,
    /// Equal for two paces that decide alike.
    pub(super) rule: String,
    pub(super) start: Arc<dyn Fn() -> Box<dyn Pacer> + Send + Sync>,
}

impl Pace {
    pub fn new(pacer: impl Pacer + Clone + Debug + 'static, edit: Edit) -> Self {
        Self {
            sources: Vec::new(),
            owner: String::new(),
            filter: 0,
            edit,
            stores: 0,
            delay: 0,
            repeats: false,
            slots: None,
            length: None,
            rule: format!("{pacer:?}"),
            start: Arc::new(move || Box::new(pacer.clone())),
        }
    }

    pub fn storing(self, frames: usize) -> Self {
        Self { stores: frames.max(1), ..self }
    }

    pub fn delaying(self, frames: usize) -> Self {
        Self { delay: frames, ..self }
    }

    pub fn repeating(self, repeats: bool) -> Self {
        Self { repeats, ..self }
    }

    /// Each set has this many frames, from any source. The sources must be of one size and format.
    pub fn with_slots(self, count: usize) -> Self {
        Self { slots: Some(count), ..self }
    }

    pub fn lasting(self, length: Length) -> Self {
        Self { length: Some(length), ..self }
    }

    /// Returns a pacer that has seen no frame.
    pub fn start(&self) -> Box<dyn Pacer> {
        (self.start)()
    }
}
