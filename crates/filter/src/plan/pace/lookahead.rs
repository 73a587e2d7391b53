//! The paces that hold each frame until the next has come: a constant rate, and a window.

use std::collections::VecDeque;

use super::{FrameSet, Pacer, Pull, Queue, SECOND, TIMESTAMP_SLACK, frames_time};
use crate::format::{Fraction, Timing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Rate(RateRule),
    /// Each frame with its neighbours.
    Window(Fields),
}

/// Which input frames give two output frames, one for each field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fields {
    Never,
    Always,
    WhenInterlaced,
}

/// Frames leave at the multiples of 1/`rate`. Each tick shows the last frame whose time, rounded
/// to a tick, is not later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateRule {
    pub rate: Fraction,
    pub rounding: Rounding,
    /// How the end of the last frame is rounded.
    pub final_rounding: Rounding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Down,
    Nearest,
    Up,
}

impl RateRule {
    fn tick(&self, time: i64, rounding: Rounding) -> i64 {
        let (frames, period) =
            (i128::from(*self.rate.numer()), i128::from(*self.rate.denom()) * i128::from(SECOND));
        let (time, slack) = (i128::from(time), i128::from(TIMESTAMP_SLACK));
        let scaled = match rounding {
            Rounding::Down => (time + slack) * frames,
            Rounding::Nearest => (time + slack) * frames + period / 2,
            Rounding::Up => (time - slack) * frames + period - 1,
        };
        scaled.div_euclid(period) as i64
    }

    fn time(&self, tick: i64) -> i64 {
        frames_time(tick, self.rate)
    }
}

/// One run of a section.
#[derive(Clone, Debug)]
struct Due<F> {
    previous: F,
    current: F,
    next: F,
    /// The output's times, with the input's field order.
    timing: Timing,
    second_field: bool,
}

/// Applies a `Rule` to a stream of frames. Call `pop` until it gives `None` after each `push` and
/// `drain`.
#[derive(Clone, Debug)]
pub struct Lookahead<F> {
    rule: Rule,
    previous: Option<F>,
    held: Option<(F, Timing)>,
    /// The time between the last two frames, for a frame that states no duration.
    interval: Option<i64>,
    due: VecDeque<Due<F>>,
    /// Only `Rule::Rate` has ticks, from its first frame on.
    ticks: Option<Ticks>,
}

#[derive(Clone, Debug)]
struct Ticks {
    /// The next tick to fill.
    next: i64,
    /// The first tick that the frame at the front of `due` does not fill.
    end: i64,
}

impl Pacer for Lookahead<FrameSet> {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        loop {
            if let Some(Due { previous, mut current, next, timing, second_field }) = self.pop() {
                if let Rule::Window(_) = self.rule {
                    current.frames = [previous.frames, current.frames, next.frames].concat();
                    current.moment.second_field = second_field;
                }
                current.moment.timing = timing;
                return Ok(Some(current));
            }
            match inputs[0].take()? {
                Some(set) => self.push(set.clone(), set.moment.timing),
                None if self.held.is_some() => self.drain(None),
                None => return Ok(None),
            }
        }
    }

    fn pause(&mut self, next_pts: Option<i64>) {
        self.drain(next_pts);
    }
}

impl<F: Clone> Lookahead<F> {
    pub fn new(rule: Rule) -> Self {
        Self { rule, previous: None, held: None, interval: None, due: VecDeque::new(), ticks: None }
    }

    fn push(&mut self, frame: F, mut timing: Timing) {
        if let Rule::Rate(rule) = self.rule {
            let pts = timing.pts.or(self.end_of_held()).unwrap_or(0);
            timing.pts = Some(pts);
            let first = rule.tick(pts, rule.rounding);
            let ticks = self.ticks.get_or_insert(Ticks { next: first, end: first });
            if self.held.is_none() {
                // After a gap in the stream, no earlier frame is left to fill the ticks between.
                ticks.next = first.max(ticks.next);
            }
        }
        if let Some((_, held)) = &self.held {
            self.interval =
                timing.pts.zip(held.pts).map(|(next, pts)| next - pts).filter(|&gap| gap > 0);
        }
        self.release(Some(&frame), timing.pts, false);
        self.held = Some((frame, timing));
    }

    /// Makes the held frame due. `next_pts` is that of the frame that follows, if the stream goes on.
    fn drain(&mut self, next_pts: Option<i64>) {
        self.release(None, next_pts.or(self.end_of_held()), next_pts.is_none());
        self.previous = None;
    }

    fn pop(&mut self) -> Option<Due<F>> {
        let (Rule::Rate(rule), Some(Ticks { next: tick, end })) = (self.rule, &mut self.ticks)
        else {
            return self.due.pop_front();
        };
        let mut due = self.due.front()?.clone();
        due.timing.pts = Some(rule.time(*tick));
        due.timing.duration = Some(rule.time(*tick + 1) - rule.time(*tick));
        *tick += 1;
        if tick == end {
            self.due.clear();
        }
        Some(due)
    }

    fn end_of_held(&self) -> Option<i64> {
        let (_, timing) = self.held.as_ref()?;
        let one_tick = || if let Rule::Rate(rule) = self.rule { Some(rule.time(1)) } else { None };
        Some(timing.pts? + timing.duration.or(self.interval).or_else(one_tick)?)
    }

    fn release(&mut self, next: Option<&F>, end: Option<i64>, is_last: bool) {
        let Some((current, timing)) = self.held.take() else { return };
        match self.rule {
            Rule::Rate(rule) => {
                let rounding = if is_last { rule.final_rounding } else { rule.rounding };
                if let (Some(ticks), Some(end)) = (&mut self.ticks, end) {
                    ticks.end = rule.tick(end, rounding);
                    if ticks.next < ticks.end {
                        self.due.push_back(Due::alone(current, timing));
                    }
                }
            }
            Rule::Window(fields) => {
                let previous =
                    self.previous.replace(current.clone()).unwrap_or_else(|| current.clone());
                let next = next.unwrap_or(&current).clone();
                let due = Due { previous, current, next, timing, second_field: false };
                let interlaced = timing.first_field.is_some();
                if fields == Fields::Always || fields == Fields::WhenInterlaced && interlaced {
                    self.due.extend(both_fields(due, end));
                } else {
                    self.due.push_back(due);
                }
            }
        }
    }
}

impl<F: Clone> Due<F> {
    /// A run in which `frame` also stands in for the previous and the next frame.
    fn alone(frame: F, timing: Timing) -> Self {
        Self {
            previous: frame.clone(),
            current: frame.clone(),
            next: frame,
            timing,
            second_field: false,
        }
    }
}

fn both_fields<F: Clone>(mut first: Due<F>, end: Option<i64>) -> [Due<F>; 2] {
    let Timing { pts, duration, .. } = first.timing;
    let length = end.zip(pts).map(|(end, pts)| end - pts).filter(|&length| length > 0).or(duration);
    let half = length.map(|length| length / 2);
    first.timing.duration = half;
    let mut second = Due { second_field: true, ..first.clone() };
    second.timing.pts = pts.zip(half).map(|(pts, half)| pts + half);
    second.timing.duration = length.map(|length| length - length / 2);
    [first, second]
}

#[cfg(test)]
mod tests;
