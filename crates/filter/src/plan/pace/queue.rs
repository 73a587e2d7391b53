//! Frames as pacers see them: with their times, and without their pixels.

use std::any::Any;
use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use crate::format::Moment;
use crate::plan::ReportFields;

/// The frames of one run of a section, one for each of its slots. A slot may be empty.
#[derive(Clone, Default)]
pub struct FrameSet {
    pub frames: Vec<Option<Arc<dyn Any + Send + Sync>>>,
    pub moment: Moment,
    pub measures: Option<Measures>,
}

/// Waits for what the device has measured of a frame.
pub type Measures = Arc<dyn Fn() -> anyhow::Result<ReportFields> + Send + Sync>;

impl FrameSet {
    /// A set with one slot, which is empty.
    pub fn blank() -> Self {
        Self { frames: vec![None], ..Self::default() }
    }

    pub fn time(&self) -> i64 {
        self.moment.timing.pts.unwrap_or(0)
    }

    pub fn duration(&self) -> i64 {
        self.moment.timing.duration.unwrap_or(0)
    }

    pub fn end(&self) -> i64 {
        self.time() + self.duration()
    }

    pub fn at(mut self, time: i64) -> Self {
        self.moment.timing.pts = Some(time);
        self
    }

    pub fn later_by(self, shift: i64) -> Self {
        let time = self.time() + shift;
        self.at(time)
    }

    pub fn lasting(mut self, duration: i64) -> Self {
        self.moment.timing.duration = Some(duration);
        self
    }

    /// Takes the measures, so that no later pacer waits for them.
    pub fn measures(&mut self) -> anyhow::Result<ReportFields> {
        self.measures.take().map_or(Ok(ReportFields::new()), |wait| wait())
    }
}

impl fmt::Debug for FrameSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} frames at {}", self.frames.len(), self.time())
    }
}

/// The next item of a stream, or `None` at its end.
pub type Pull<T> = Result<Option<T>, Stall>;

/// Why a stream cannot give its next item.
#[derive(Debug)]
pub enum Stall {
    /// It needs another frame from the source with this index.
    Starved(usize),
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for Stall {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

/// The sets that wait for a pacer or a section, from one of its sources.
#[derive(Default)]
pub struct Queue {
    source: usize,
    sets: VecDeque<FrameSet>,
    has_ended: bool,
    is_closed: bool,
    is_paused: bool,
}

impl Queue {
    pub fn new(source: usize) -> Self {
        Self { source, ..Self::default() }
    }

    pub fn peek(&self) -> Pull<&FrameSet> {
        if self.is_starved() { Err(Stall::Starved(self.source)) } else { Ok(self.sets.front()) }
    }

    pub fn take(&mut self) -> Pull<FrameSet> {
        self.peek()?;
        Ok(self.sets.pop_front())
    }

    /// A measured frame waits until another is behind it, so that the device has work while the
    /// host waits for the measures.
    pub fn is_starved(&self) -> bool {
        let is_measured = self.sets.front().is_some_and(|set| set.measures.is_some());
        !self.has_ended && self.sets.len() <= usize::from(is_measured && !self.is_paused)
    }

    pub fn push(&mut self, set: FrameSet) {
        self.is_paused = false;
        if !self.is_closed {
            self.sets.push_back(set);
        }
    }

    /// No set will follow for a while.
    pub fn pause(&mut self) {
        self.is_paused = true;
    }

    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// Discards what is queued, and all that is still to come.
    pub fn close(&mut self) {
        self.sets.clear();
        (self.has_ended, self.is_closed) = (true, true);
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }
}
