//! Where every connection's frames and sound are put on one timeline, and passed on.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::timeline::Timeline;
use crate::job::live::backlog::{Backlog, Overflow};
use crate::job::live::lock;
use crate::job::live::stream::{Frame, Nature, Sound, Stream, now};
use crate::job::time::{SECOND, clock_time, nanos};

/// About a minute of sound may wait for a connection's first frame.
const MOST_EARLY_SOUNDS: usize = 3000;
const USUAL_FRAME_TIME: i64 = SECOND / 30;
/// Timestamps are rounded, and a frame this close to the end of `--duration` is on it.
const ROUNDING: i64 = SECOND / 2000;
/// How far past `--duration` the clock may go while frames are still expected.
const GRACE: i64 = 2 * SECOND;

/// How the job wants its frames.
pub struct Terms {
    pub duration: Option<i64>,
    /// How long the filter may lag before frames are skipped.
    pub patience: Duration,
    /// Whether an output stores its frames, so that a file is never to lose one.
    pub keeps_files_whole: bool,
}

pub struct Intake {
    /// The filter's queue. Closing it ends the run.
    pub frames: Backlog<Frame>,
    stream: Arc<Stream>,
    terms: Terms,
    pass_sound: Box<dyn Fn(Sound) + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    timeline: Timeline,
    /// Sound, with its stamp, that came before the connection's first frame.
    early_sounds: VecDeque<(gst::Buffer, i64)>,
    /// The clock times at which the first and the latest frame came.
    arrivals: Option<(i64, i64)>,
    was_interrupted: bool,
}

impl Intake {
    pub fn new(
        stream: Arc<Stream>,
        terms: Terms,
        pass_sound: impl Fn(Sound) + Send + Sync + 'static,
    ) -> Self {
        let (frames, state) = Default::default();
        Self { frames, stream, terms, pass_sound: Box::new(pass_sound), state }
    }

    /// What the input is; `None` until its first frame.
    pub fn nature(&self) -> Option<Nature> {
        self.stream.nature.get().copied()
    }

    pub fn is_connected(&self) -> bool {
        lock(&self.state).timeline.is_anchored()
    }

    /// Precedes each connection's first frame.
    pub fn connect(&self, nature: Nature) {
        if self.stream.nature.set(nature).is_ok() {
            lock(&self.state).timeline = Timeline::new(nature.is_stored);
        } else if nature.is_stored {
            // The broadcast is over, and what the server has now is its recording.
            self.frames.close();
        }
    }

    pub fn disconnect(&self) {
        let mut state = lock(&self.state);
        state.timeline.disconnect();
        state.early_sounds.clear();
        state.was_interrupted = state.arrivals.is_some();
    }

    /// Passes a frame on, and gives how late it came. `stamp` is its source's time for it.
    pub fn take_frame(&self, mut frame: Frame, stamp: Option<i64>) -> i64 {
        let frame_time = frame_time(&frame);
        let pts = self.place(stamp, frame_time);
        if self.terms.duration.is_some_and(|duration| pts >= duration - ROUNDING && pts > 0) {
            self.frames.close();
        }
        let buffer = frame.buffer.make_mut();
        buffer.set_pts(clock_time(pts));
        buffer.set_dts(None);
        buffer.set_duration(clock_time(frame_time));
        let (bytes, lateness) = (buffer.size(), self.stream.delay_of(pts));
        let overflow = if self.stream.nature().is_stored && self.terms.keeps_files_whole {
            Overflow::Wait
        } else {
            Overflow::Skip { patience: self.terms.patience }
        };
        self.frames.push(frame, bytes, overflow);
        lateness
    }

    fn place(&self, stamp: Option<i64>, frame_time: i64) -> i64 {
        let (mut state, now) = (lock(&self.state), now());
        let pts = state.timeline.place_frame(stamp, frame_time, now);
        self.stream.set_origin(state.timeline.origin());
        state.arrivals = Some((state.arrivals.map_or(now, |(first, _)| first), now));
        for (buffer, stamp) in std::mem::take(&mut state.early_sounds) {
            self.place_sound(&state.timeline, buffer, stamp);
        }
        pts
    }

    pub fn take_sound(&self, buffer: gst::Buffer, stamp: i64) {
        let mut state = lock(&self.state);
        if state.timeline.is_anchored() {
            return self.place_sound(&state.timeline, buffer, stamp);
        }
        if state.early_sounds.len() == MOST_EARLY_SOUNDS {
            state.early_sounds.pop_front();
        }
        state.early_sounds.push_back((buffer, stamp));
    }

    fn place_sound(&self, timeline: &Timeline, buffer: gst::Buffer, stamp: i64) {
        let is_in_time = |&pts: &i64| self.terms.duration.is_none_or(|duration| pts < duration);
        if let Some(pts) = timeline.place_sound(stamp).filter(is_in_time) {
            (self.pass_sound)(Sound { buffer, pts });
        }
    }

    /// Whether the clock says that `--duration` is over, though an outage hides it from the frames.
    pub fn is_overdue(&self) -> bool {
        let (state, now) = (lock(&self.state), now());
        let Some(((first, latest), duration)) = state.arrivals.zip(self.terms.duration) else {
            return false;
        };
        !self.stream.nature().is_stored
            && now - first > duration + GRACE
            && (state.was_interrupted || now - latest > GRACE)
    }
}

/// How long a frame is shown.
pub fn frame_time(frame: &Frame) -> i64 {
    let rate = frame.caps.structure(0).and_then(|it| it.get::<gst::Fraction>("framerate").ok());
    let by_rate =
        rate.and_then(|it| (SECOND * i64::from(it.denom())).checked_div(it.numer().into()));
    let own = frame.buffer.duration().map(nanos).filter(|&time| time > 0);
    own.or(by_rate.filter(|&time| time > 0)).unwrap_or(USUAL_FRAME_TIME)
}
