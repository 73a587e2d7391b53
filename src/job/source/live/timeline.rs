//! One rising timeline from zero for the whole run, whatever each connection's timestamps do.
//! All times are in nanoseconds.

use crate::job::time::SECOND;

/// An outage keeps its length on the timeline up to this, so a night off the air costs a recording
/// ten seconds of still picture and silence.
const MAX_GAP: i64 = 10 * SECOND;
/// Containers count in milliseconds, so frames closer than this would share a timestamp.
pub const MIN_STEP: i64 = SECOND / 1000;
/// Going back by more than this is a restarted sender rather than jitter.
const MAX_JITTER: i64 = SECOND / 2;
/// A sender's clock may lose one part in this many without that counting as delay.
const CLOCK_ERROR: i64 = 5000;
/// Audio is decoded sooner than the picture, by as much as the demuxer has read.
const MAX_AUDIO_LEAD: i64 = 60 * SECOND;

#[derive(Clone, Copy)]
struct Placed {
    stamp: i64,
    pts: i64,
    arrival: i64,
}

#[derive(Default)]
pub struct Timeline {
    /// Added to this connection's stamps to give a place; `None` until its first frame.
    offset: Option<i64>,
    /// The clock time at which place zero was due.
    origin: i64,
    /// The same for the promptest frames' arrivals, which their stamps may be well before.
    arrival_origin: i64,
    last: Option<Placed>,
}

impl Timeline {
    pub fn disconnect(&mut self) {
        self.offset = None;
    }

    /// The place of a frame that arrives at clock time `now`. `stamp` is the clock time that its
    /// source gives it; without one, the frame is placed by its arrival.
    pub fn place_frame(&mut self, stamp: Option<i64>, frame_time: i64, now: i64) -> i64 {
        let stamp = stamp.filter(|&stamp| self.last.is_none_or(|last| last.stamp != stamp));
        let by_arrival = self.last.map_or(0, |last| last.pts + (now - last.arrival).min(MAX_GAP));
        let by_stamp = stamp.zip(self.offset).map(|(stamp, offset)| stamp + offset);
        let pts = match (by_stamp, stamp) {
            (Some(pts), _) if !self.is_jump(pts) => pts,
            (None, None) if self.offset.is_some() => by_arrival,
            _ => {
                // A gap of whole frames keeps a steady rate steady.
                let pts = self.last.map_or(0, |last| {
                    let frames = (by_arrival - last.pts + frame_time / 2) / frame_time;
                    last.pts + frames.max(1) * frame_time
                });
                let stamp = stamp.unwrap_or(now);
                self.offset = Some(pts - stamp);
                (self.origin, self.arrival_origin) = (stamp - pts, now - pts);
                pts
            }
        };
        let pts = pts.max(self.last.map_or(0, |last| last.pts + MIN_STEP));
        // Some sources stamp frames with a time to come. No frame is due later than it arrives.
        let drift = self.last.map_or(0, |last| (now - last.arrival) / CLOCK_ERROR);
        self.origin = (self.origin + drift).min(now - pts);
        self.arrival_origin = (self.arrival_origin + drift).min(now - pts);
        let stamp = stamp.or(self.last.map(|last| last.stamp)).unwrap_or(now);
        self.last = Some(Placed { stamp, pts, arrival: now });
        pts
    }

    fn is_jump(&self, pts: i64) -> bool {
        self.last.is_some_and(|last| !(-MAX_JITTER..=MAX_GAP).contains(&(pts - last.pts)))
    }

    pub fn arrival_origin(&self) -> i64 {
        self.arrival_origin
    }

    /// The place of the latest frame.
    pub fn latest(&self) -> i64 {
        self.last.map_or(0, |last| last.pts)
    }

    pub fn is_anchored(&self) -> bool {
        self.offset.is_some()
    }

    /// The place of audio with this stamp; `None` if it is nowhere near the picture.
    pub fn place_audio(&self, stamp: i64) -> Option<i64> {
        let pts = stamp + self.offset?;
        (pts <= self.last?.pts + MAX_AUDIO_LEAD).then_some(pts)
    }

    /// The clock time at which place zero was due, as far as the latest frames tell.
    pub fn origin(&self) -> i64 {
        self.origin
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: i64 = SECOND / 1000;

    /// Places frames given as (stamp, arrival), all in milliseconds.
    fn place(timeline: &mut Timeline, frames: &[(i64, i64)]) -> Vec<i64> {
        let place = |&(stamp, now): &(i64, i64)| {
            timeline.place_frame(Some(stamp * MS), 40 * MS, now * MS) / MS
        };
        frames.iter().map(place).collect()
    }

    #[test]
    fn stamps_set_the_spacing_and_audio_keeps_its_distance() {
        let mut timeline = Timeline::default();
        assert_eq!(place(&mut timeline, &[(5000, 5030), (5040, 5200), (5080, 5201)]), [0, 40, 80]);
        assert_eq!(timeline.origin() / MS, 5000);
        assert_eq!(timeline.place_audio(5100 * MS), Some(100 * MS));
        assert_eq!(timeline.place_audio(99_000 * MS), None);
    }

    #[test]
    fn an_outage_keeps_its_length_up_to_a_limit() {
        let mut timeline = Timeline::default();
        place(&mut timeline, &[(0, 0), (40, 40)]);
        timeline.disconnect();
        assert_eq!(timeline.place_audio(0), None);
        assert_eq!(place(&mut timeline, &[(7, 3030), (47, 3070)]), [3040, 3080]);
        assert_eq!(timeline.place_audio(27 * MS), Some(3060 * MS));
        timeline.disconnect();
        assert_eq!(place(&mut timeline, &[(9_000_000, 9_000_000)]), [13_080]);
        assert_eq!(timeline.origin() + 13_080 * MS, 9_000_000 * MS);
    }

    #[test]
    fn places_rise_through_jumps_jitter_and_missing_stamps() {
        let mut timeline = Timeline::default();
        let frames =
            [(9000, 0), (9040, 40), (9030, 80), (0, 120), (40, 160), (77_000, 200), (77_000, 240)];
        assert_eq!(place(&mut timeline, &frames), [0, 40, 41, 81, 121, 161, 201]);
        assert_eq!(timeline.place_frame(None, 40 * MS, 300 * MS), 261 * MS);
    }

    #[test]
    fn a_slow_clock_at_the_sender_is_not_delay() {
        let mut timeline = Timeline::default();
        let frames: Vec<_> = (0..1000).map(|frame| (frame * 9999, frame * 10_000)).collect();
        let places = place(&mut timeline, &frames);
        assert_eq!(timeline.origin() / MS + places[999], 999 * 10_000);
    }
}
