//! Moving every track onto one timeline that starts at 0, and cutting it.

use std::sync::Arc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};

use gst::prelude::*;
use gst::{ClockTime, PadProbeData, PadProbeReturn};

use crate::job::parts;
use crate::job::time::{Nanos, SECOND, clock_time, nanos};

/// Where the latest of a track's frames or packets ends.
pub type Reach = Arc<AtomicI64>;

/// Containers round times, Matroska to a millisecond.
const ROUNDING: Nanos = SECOND / 2000;

/// Negative before the start of the segment.
pub fn running_time(
    segment: &gst::FormattedSegment<ClockTime>,
    time: Option<ClockTime>,
) -> Option<Nanos> {
    Some(match segment.to_running_time_full(time?)? {
        gst::Signed::Positive(time) => nanos(time),
        gst::Signed::Negative(time) => -nanos(time),
    })
}

/// The time of a frame's number.
pub fn frame_time(number: u64, rate: gst::Fraction) -> Nanos {
    (i128::from(number) * i128::from(SECOND) * i128::from(rate.denom()) / i128::from(rate.numer()))
        as Nanos
}

pub struct Timeline {
    /// The running time that becomes 0.
    zero: Nanos,
    /// Whether frames before 0 are to be left out.
    has_cut_start: bool,
    end: AtomicI64,
    position: Reach,
    frames_seen: AtomicU64,
    is_video_over: AtomicBool,
}

/// How the frames of the video get their times.
#[derive(Clone, Copy)]
pub struct Pacing {
    /// The usual rate, which fills in for missing times.
    pub rate: gst::Fraction,
    /// Whether frames are timed by their number alone.
    pub is_counted: bool,
    /// Where on the timeline an edit list ends the video.
    pub end: Option<Nanos>,
}

/// How an audio or subtitle track's times are to be moved in one output.
#[derive(Clone, Copy, Default)]
pub struct Placing {
    /// How late an encoder has made the packets' contents.
    pub delay: Nanos,
    /// How much to keep from before 0, for the decoder to warm up on.
    pub lead: Nanos,
    /// Where 0 lies in the output.
    pub shift: Nanos,
    /// Whether a packet that spans the start is shortened, as a subtitle can be.
    pub is_clipped: bool,
}

enum Fate {
    Keep,
    Skip,
    End,
}

impl Timeline {
    pub fn new(zero: Nanos, has_cut_start: bool, length: Option<ClockTime>) -> Arc<Self> {
        Arc::new(Self {
            zero,
            has_cut_start,
            end: length.map_or(Nanos::MAX, nanos).into(),
            position: Reach::default(),
            frames_seen: 0.into(),
            is_video_over: false.into(),
        })
    }

    pub fn position(&self) -> ClockTime {
        clock_time(self.position.load(Relaxed))
    }

    pub fn video_reach(&self) -> Reach {
        Arc::clone(&self.position)
    }

    /// Counts the decoded frames, those that are cut away too.
    pub fn frames_seen(&self) -> u64 {
        self.frames_seen.load(Relaxed)
    }

    pub fn is_video_over(&self) -> bool {
        self.is_video_over.load(Relaxed)
    }

    /// Whether the video got as far as it was asked to go.
    pub fn has_reached_end(&self) -> bool {
        self.is_past_end(self.position.load(Relaxed))
    }

    /// Ends every track where the video has got to.
    pub fn end_here(&self) {
        self.end.fetch_min(self.position.load(Relaxed), Relaxed);
    }

    fn is_past_end(&self, time: Nanos) -> bool {
        time >= self.end.load(Relaxed) - ROUNDING.min(self.end.load(Relaxed) / 2)
    }

    /// Gives each decoded frame that enters `pad` a rising time and a duration.
    pub fn time_video(self: &Arc<Self>, pad: &gst::Pad, pacing: Pacing) {
        let timeline = Arc::clone(self);
        let step = frame_time(1, pacing.rate);
        let mut previous = None;
        retime(pad, None, move |frame, own_time| {
            let number = timeline.frames_seen.fetch_add(1, Relaxed);
            let counted = frame_time(number, pacing.rate);
            let own_time = if pacing.is_counted { Some(counted) } else { own_time };
            let time = match (own_time.map(|time| time - timeline.zero), previous) {
                (Some(time), Some(previous)) if time > previous => time,
                (Some(_), Some(previous)) => previous + step.min(4 * ROUNDING),
                (None, Some(previous)) => previous + step,
                (time, None) => time.unwrap_or(0),
            };
            let time = if timeline.has_cut_start { time } else { time.max(0) };
            previous = Some(time);
            let room = pacing.end.map_or(Nanos::MAX, |end| end - time);
            if time < -ROUNDING || room <= 0 {
                return Fate::Skip;
            }
            if timeline.is_past_end(time) {
                timeline.position.fetch_max(timeline.end.load(Relaxed), Relaxed);
                return Fate::End;
            }
            let duration = match frame.duration().map(nanos) {
                _ if pacing.is_counted => frame_time(number + 1, pacing.rate) - counted,
                Some(duration) if duration > 0 => duration,
                _ => step,
            };
            let duration = duration.min(room);
            frame.set_pts(clock_time(time));
            frame.set_dts(ClockTime::NONE);
            frame.set_duration(clock_time(duration));
            timeline.position.store(time + duration, Relaxed);
            Fate::Keep
        });
        let timeline = Arc::clone(self);
        pad.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, move |_, probed| {
            if probed.event().is_some_and(|event| event.type_() == gst::EventType::Eos) {
                timeline.is_video_over.store(true, Relaxed);
            }
            PadProbeReturn::Ok
        });
    }

    /// Moves and cuts the audio or subtitles that enter a muxer's `pad`. The muxer takes them in
    /// step with the video, so none is written from beyond an end that is set on the way.
    pub fn time_side_track(self: &Arc<Self>, pad: &gst::Pad, placing: Placing) -> Reach {
        let (timeline, reach) = (Arc::clone(self), Reach::default());
        let reached = Arc::clone(&reach);
        let mut previous: Option<(Nanos, Nanos)> = None;
        retime(pad, Some(placing.shift - self.zero), move |packet, own_time| {
            if packet.flags().contains(gst::BufferFlags::HEADER) {
                return Fate::Keep;
            }
            let own_time = own_time.map(|time| time - timeline.zero - placing.delay);
            let mut time = own_time.or(previous.map(|(_, end)| end)).unwrap_or(0);
            if let (None, Some((start, _))) = (packet.duration(), previous) {
                // A muxer would take the last packet for empty.
                packet.set_duration(clock_time(time - start));
            }
            let end = time + packet.duration().map_or(0, nanos);
            if timeline.is_past_end(time) {
                return Fate::End;
            }
            if placing.is_clipped && end > 0 {
                time = time.max(0);
                packet.set_duration(clock_time(end.min(timeline.end.load(Relaxed)) - time));
            }
            if time < -placing.lead - ROUNDING || previous.is_some_and(|(start, _)| time < start) {
                return Fate::Skip;
            }
            previous = Some((time, end));
            packet.set_pts(clock_time(time + placing.shift));
            packet.set_dts(clock_time(time + placing.shift));
            reached.fetch_max(time + packet.duration().map_or(0, nanos), Relaxed);
            Fate::Keep
        });
        reach
    }
}

/// Lets `place` set the times of what enters `pad`, given its running time, under one plain
/// segment. Gaps, which tell a muxer not to wait, are moved by `gap_offset` or else dropped.
fn retime(
    pad: &gst::Pad,
    gap_offset: Option<Nanos>,
    place: impl FnMut(&mut gst::BufferRef, Option<Nanos>) -> Fate + Send + 'static,
) {
    let state = Mutex::new((place, None::<gst::FormattedSegment<ClockTime>>));
    pad.add_probe(gst::PadProbeType::DATA_DOWNSTREAM, move |pad, probed| {
        let mut guard = parts::lock(&state);
        let (place, segment) = &mut *guard;
        let fate = match &mut probed.data {
            Some(PadProbeData::Buffer(buffer)) => {
                let time = segment.as_ref().and_then(|segment| running_time(segment, buffer.pts()));
                place(buffer.make_mut(), time)
            }
            Some(PadProbeData::Event(event)) => match event.view() {
                gst::EventView::Segment(own) => {
                    *segment = Some(own.segment().downcast_ref().cloned().unwrap_or_default());
                    *event = gst::event::Segment::new(&gst::FormattedSegment::<ClockTime>::new());
                    Fate::Keep
                }
                gst::EventView::Gap(gap) => {
                    let (start, duration) = gap.get();
                    let end = Some(start + duration.unwrap_or_default());
                    let end = segment.as_ref().and_then(|segment| running_time(segment, end));
                    match end.zip(gap_offset).map(|(end, offset)| end + offset) {
                        Some(end @ 0..) => {
                            *event = gst::event::Gap::new(clock_time(end), ClockTime::ZERO);
                            Fate::Keep
                        }
                        _ => Fate::Skip,
                    }
                }
                _ => Fate::Keep,
            },
            _ => Fate::Keep,
        };
        drop(guard);
        if matches!(fate, Fate::End) {
            pad.send_event(gst::event::Eos::new());
        }
        if matches!(fate, Fate::Keep) { PadProbeReturn::Ok } else { parts::DISCARD }
    });
}
