//! Moving a stored source's frames onto a timeline that starts at 0, and cutting it.

use std::ops::Range;

use crate::job::Job;
use crate::job::frames::DEFAULT_RATE;
use crate::job::stream::{Cut, Frame};
use crate::job::time::{Nanos, SECOND, clock_time, frames_time, nanos};

/// Containers round times, Matroska to a millisecond.
const ROUNDING: Nanos = SECOND / 1000;

/// Audio that starts no earlier than this before the picture is only an encoder's priming.
const MAX_PRIMING: Nanos = SECOND / 10;

/// The cut that a job asks for, given when the source's picture and audio begin.
pub fn cut_of(job: &Job, video_start: Nanos, audio_start: Option<Nanos>) -> Cut {
    let earliest = audio_start.map_or(video_start, |audio| audio.min(video_start));
    let origin = if video_start - earliest <= MAX_PRIMING { video_start } else { earliest };
    let start = origin + job.start.map_or(0, nanos);
    let zero = if job.start.is_some() { start } else { earliest };
    let end = job.duration.map(|duration| start + nanos(duration) - zero);
    Cut { zero, has_start: job.start.is_some(), end }
}

/// How much the cut takes of a source that ends at `end`.
pub fn length(cut: Cut, end: Option<Nanos>) -> Option<Nanos> {
    end.map(|end| end - cut.zero).into_iter().chain(cut.end).min()
}

pub fn is_past_end(cut: Cut, time: Nanos) -> bool {
    cut.end.is_some_and(|end| time - cut.zero >= end - ROUNDING.min(end / 2))
}

/// Stamps a frame with the part of its time on screen that lies within the cut, if there is any.
pub fn shown(cut: Cut, mut frame: Frame, span: Range<Nanos>, rate: gst::Fraction) -> Option<Frame> {
    let (from, to) = (span.start - cut.zero, span.end - cut.zero);
    let rounding = if cut.has_start { ROUNDING.min((to - from) / 2) } else { 0 };
    if to <= rounding || is_past_end(cut, span.start) {
        return None;
    }
    let from = if from <= rounding { 0 } else { from };
    frame.buffer.make_mut().set_pts(clock_time(from));
    frame.buffer.make_mut().set_dts(None);
    frame.buffer.make_mut().set_duration(clock_time(cut.end.map_or(to, |end| to.min(end)) - from));
    frame.caps.make_mut().set("framerate", rate);
    Some(frame)
}

/// Gives decoded frames rising times. Each is held until the next one shows how long it lasts.
pub struct Timeline {
    pub cut: Cut,
    /// The usual rate. If the container states none, the first frame's length gives it.
    rate: Option<gst::Fraction>,
    held: Option<(Frame, Nanos)>,
    /// The time of the frame before it.
    released: Nanos,
}

impl Timeline {
    pub fn new(cut: Cut, rate: Option<gst::Fraction>) -> Self {
        Self { cut, rate, held: None, released: Nanos::MAX }
    }

    pub fn frame_time(&self) -> Nanos {
        frames_time(1, self.rate.unwrap_or(DEFAULT_RATE.into()))
    }

    /// The time of the latest frame.
    pub fn latest(&self) -> Option<Nanos> {
        self.held.as_ref().map(|&(_, time)| time)
    }

    /// Takes a frame, and returns the one before it if that is shown.
    pub fn push(&mut self, frame: Frame, time: Option<Nanos>) -> Option<Frame> {
        let time = match (time, self.latest()) {
            (Some(time), Some(latest)) if time > latest => time,
            (Some(time), Some(latest))
                if time > self.released && latest - time > 4 * self.frame_time() =>
            {
                // The latest frame's time was damaged, and the rest must not wait for it.
                self.held.iter_mut().for_each(|held| held.1 = self.released.midpoint(time));
                time
            }
            (Some(_), Some(latest)) => latest + self.frame_time().min(2 * ROUNDING),
            (None, Some(latest)) => latest + self.frame_time(),
            (time, None) => time.unwrap_or(self.cut.zero),
        };
        let previous = self.release(Some(time));
        self.held = Some((frame, time));
        previous
    }

    /// Returns the latest frame, which lasts until `end` if that is known.
    pub fn release(&mut self, end: Option<Nanos>) -> Option<Frame> {
        let (frame, time) = self.held.take()?;
        self.released = time;
        let end = end.filter(|&end| end > time).unwrap_or(time + self.frame_time());
        let rate = *self.rate.get_or_insert_with(|| nearest_rate(end - time));
        shown(self.cut, frame, time..end, rate)
    }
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
