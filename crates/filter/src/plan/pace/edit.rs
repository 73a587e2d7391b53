//! What a pace does to time, stated so that a job can do the same to the sound.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};

use super::{DEFAULT_RATE, MAX_TIME, frames_time, frames_within};
use crate::format::Fraction;

#[derive(Clone)]
pub enum Edit {
    /// The frames stay where they are in time.
    None,
    /// Some frames are left out, and the rest stay where they are.
    Thin,
    /// The sources play side by side. With `ends_early`, one may be cut off.
    Mix {
        ends_early: bool,
    },
    Cut(Cut),
    Retime(Retiming),
    /// The sources play one after another.
    Join(Arc<[Segment]>),
    /// The second source takes over from the first, `offset` after that one's first frame.
    Transition {
        offset: i64,
        duration: i64,
        lead_in: Arc<[Segment]>,
    },
    /// The frames move in a way that sound cannot follow.
    Other,
}

impl Edit {
    /// Whether the pace must have seen the stream from its start.
    pub fn is_positional(&self) -> bool {
        !matches!(self, Self::None | Self::Thin | Self::Mix { .. })
    }
}

/// How long a stream lasts, as far as can be told before it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Length {
    #[default]
    Unknown,
    About(i64),
    /// One picture, which stays for as long as any stream that it is combined with.
    Still,
    Endless,
}

impl Length {
    pub fn known(self) -> Option<i64> {
        if let Self::About(time) = self { Some(time) } else { None }
    }

    /// The length after a filter that `change`s a finite one.
    pub fn map(self, change: impl FnOnce(i64) -> Option<i64>) -> Self {
        let changed = match self {
            Self::About(time) => change(time),
            Self::Still => change(frames_time(1, DEFAULT_RATE)),
            Self::Unknown | Self::Endless => return self,
        };
        changed.map_or(Self::Unknown, |time| Self::About(time.clamp(0, MAX_TIME)))
    }
}

/// The part of a stream that is kept. It starts at the earliest start and ends at the latest end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    pub start: Option<i64>,
    pub start_frame: Option<i64>,
    pub end: Option<i64>,
    pub end_frame: Option<i64>,
    pub duration: Option<i64>,
    pub rate: Option<Fraction>,
}

impl Cut {
    /// Where the kept frames start and end, if the stream's frames come steadily from `first` on.
    pub fn span(&self, first: i64) -> (i64, Option<i64>) {
        let rate = self.rate.unwrap_or(DEFAULT_RATE);
        let of_frame = |number| first + frames_time(number, rate);
        let next_frame = |time: i64| match self.rate {
            Some(_) => of_frame(frames_within(time - first, rate)),
            None => time,
        };
        let starts = [self.start.map(next_frame), self.start_frame.map(of_frame)];
        let start = starts.into_iter().flatten().min().unwrap_or(first).max(first);
        let ends = [self.end, self.duration.map(|it| start + it)].map(|it| it.map(next_frame));
        (start, ends.into_iter().flatten().chain(self.end_frame.map(of_frame)).max())
    }
}

/// A frame at `time` moves to `stretch * time + of_first * first + offset`, where `first` is the
/// time of the stream's first frame.
#[derive(Clone, Copy, Debug)]
pub struct Retiming {
    pub stretch: f64,
    pub of_first: f64,
    pub offset: i64,
}

/// How far one part of a joined stream has come, in its own time. Its pacer keeps this up to date.
#[derive(Debug, Default)]
pub struct Segment {
    reached: AtomicI64,
    is_over: AtomicBool,
}

impl Segment {
    pub fn reach(&self, time: i64, is_over: bool) {
        self.reached.store(time, SeqCst);
        self.is_over.store(is_over, SeqCst);
    }

    /// Returns whether the segment is over, and the time that it has reached.
    pub fn progress(&self) -> (bool, i64) {
        (self.is_over.load(SeqCst), self.reached.load(SeqCst))
    }
}
