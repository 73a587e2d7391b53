//! Where a stream is cut into files. That is decided before the encoder, which is asked for a key
//! frame there, and carried out after it.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp, ZonedDateTime, tz::TimeZone};

use crate::av::Packet;
use crate::job::parts::lock;
use crate::job::stream::{Frame, Stream};
use crate::job::time::{Nanos, SECOND, clock_time, now};

/// If the clock and the stream part by this much between two frames, one of them has jumped.
const MAX_STEP: Nanos = 2 * SECOND;
/// Encoders may round a frame's time.
const ROUNDING: Nanos = SECOND / 1000;
/// HLS rounds a segment's length to whole seconds, so one may be this much too long.
pub const MAX_OVERRUN: Nanos = 2 * SECOND / 5;

pub struct Segmenter {
    periods: Periods,
    /// The stream, if the cuts follow the time of day at which its frames were taken.
    clocked: Option<Arc<Stream>>,
    /// The timestamp that is 0 in the output, and the time of day that stands for it otherwise.
    start: Nanos,
    began: Timestamp,
    /// The latest frame, if it is to be repeated in a pause that would make a segment too long.
    latest: Option<Frame>,
    fills_pauses: bool,
    pub cuts: Cuts,
}

/// The cuts that the encoder has been asked for, and whose packets are still to come.
#[derive(Clone, Default)]
pub struct Cuts(Arc<Mutex<Pending>>);

#[derive(Default)]
struct Pending {
    /// Each one's time in the output, and its time of day.
    cuts: VecDeque<(Nanos, ZonedDateTime)>,
    repeats: Vec<Nanos>,
}

/// Tells when a clock enters another multiple of `length`.
struct Periods {
    length: Nanos,
    current: Nanos,
    /// The clock's reading less the stream's time, at the latest frame.
    skew: Option<Nanos>,
}

impl Periods {
    /// A clock that jumps starts a period too, so that a file's name and times stay true.
    fn starts_at(&mut self, time: Nanos, reading: Nanos) -> bool {
        let (period, skew) = (reading.div_euclid(self.length), reading - time);
        let has_jumped = self.skew.replace(skew).is_none_or(|old| (skew - old).abs() > MAX_STEP);
        let is_new = has_jumped || period > self.current;
        if is_new {
            self.current = period;
        }
        is_new
    }
}

impl Segmenter {
    /// Cuts at multiples of `length` after `start`.
    pub fn by_stream(length: Nanos, start: Nanos, fills_pauses: bool) -> Self {
        Self {
            periods: Periods { length, current: 0, skew: None },
            clocked: None,
            start,
            began: Timestamp::now(),
            latest: None,
            fills_pauses,
            cuts: Cuts::default(),
        }
    }

    /// Cuts at multiples of `length` in local time.
    pub fn by_clock(length: Nanos, start: Nanos, stream: &Arc<Stream>) -> Self {
        Self { clocked: Some(stream.clone()), ..Self::by_stream(length, start, false) }
    }

    /// A repeat of the latest frame, if one must start a segment before `next` does.
    pub fn filler_before(&mut self, next: &Frame) -> Option<Frame> {
        let due = (self.periods.current + 1) * self.periods.length;
        let mut filler = self.latest.take_if(|_| next.pts() - self.start > due + MAX_OVERRUN)?;
        filler.buffer.make_mut().set_pts(clock_time(self.start + due));
        filler.buffer.make_mut().set_duration(clock_time(MAX_OVERRUN));
        lock(&self.cuts.0).repeats.push(due);
        Some(filler)
    }

    /// Takes each frame before the encoder does, and says whether it must be a key frame.
    pub fn is_cut(&mut self, frame: &Frame) -> Result<bool> {
        self.latest = self.fills_pauses.then(|| frame.clone());
        let time = frame.pts() - self.start;
        let date = match &self.clocked {
            Some(stream) => {
                // A time-lapse's timestamps say nothing of when its frames were taken.
                let (time, delay) = match stream.is_retimed.load(Relaxed) {
                    true => (now(), 0),
                    false => (time, stream.delay_of(frame.pts())),
                };
                let taken = Timestamp::now().as_nanosecond() as Nanos - delay;
                let date = local(Timestamp::from_nanosecond(taken.into())?);
                let reading = taken + Nanos::from(date.offset().seconds()) * SECOND;
                self.periods.starts_at(time, reading).then_some(date)
            }
            None => {
                // The frame that is nearest to the multiple is the one that has a key frame anyway.
                let middle = time + ((frame.end() - frame.pts()) / 2).min(SECOND / 20);
                let is_cut = self.periods.starts_at(time, middle);
                let since = SignedDuration::from_nanos(self.periods.current * self.periods.length);
                is_cut.then(|| self.began.checked_add(since)).transpose()?.map(local)
            }
        };
        Ok(date.map(|date| lock(&self.cuts.0).cuts.push_back((time, date))).is_some())
    }
}

fn local(time: Timestamp) -> ZonedDateTime {
    time.to_zoned_datetime(TimeZone::system())
}

impl Cuts {
    /// The time of day of the file that starts with this packet, if one does. An encoder that makes
    /// no key frame when it is asked puts the cut off until its next.
    pub fn starting_with(&self, packet: &Packet) -> Option<ZonedDateTime> {
        let time = packet.pts.filter(|_| packet.track == 0 && packet.is_key)?;
        let cuts = &mut lock(&self.0).cuts;
        let due = cuts.iter().take_while(|(at, _)| *at <= time + ROUNDING).count();
        let (at, date) = cuts.drain(..due).next_back()?;
        Some(date.saturating_add(SignedDuration::from_nanos((time - at).max(0))))
    }

    /// The time of day of the first file, which starts whatever its first packet is.
    pub fn first(&self) -> Option<ZonedDateTime> {
        lock(&self.0).cuts.pop_front().map(|(_, date)| date)
    }

    /// Whether the frame at this time only fills a pause. It answers once for each frame.
    pub fn is_repeat(&self, time: Nanos) -> bool {
        lock(&self.0).repeats.extract_if(.., |at| *at <= time + ROUNDING).count() > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which frames start a minute's file, of those given as (time, clock) in milliseconds.
    fn starts(frames: &[(Nanos, Nanos)]) -> Vec<usize> {
        const MS: Nanos = SECOND / 1000;
        let mut periods = Periods { length: 60 * SECOND, current: 0, skew: None };
        let starts = |&index: &usize| periods.starts_at(frames[index].0 * MS, frames[index].1 * MS);
        (0..frames.len()).filter(starts).collect()
    }

    #[test]
    fn a_clock_that_wavers_at_the_minute_cuts_once() {
        assert_eq!(starts(&[(0, 59_960), (40, 60_001), (80, 59_990), (120, 60_030)]), [0, 1]);
    }

    #[test]
    fn a_clock_that_steps_back_starts_a_file_and_the_minute_is_cut_again() {
        let frames = [(0, 70_000), (40, 70_040), (80, 59_930), (120, 59_970), (160, 60_010)];
        assert_eq!(starts(&frames), [0, 2, 4]);
    }
}
