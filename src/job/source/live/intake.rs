//! Where the frames and audio of every connection are put on one timeline.

use std::collections::VecDeque;

use super::timeline::Timeline;
use crate::av::Packet;
use crate::job::time::{Nanos, SECOND, nanos, now};

/// About a minute of audio may wait for a connection's first frame.
const MAX_EARLY_PACKETS: usize = 3000;
/// How far past `--duration` the clock may go while frames are still expected.
const GRACE: Nanos = 2 * SECOND;

/// A width and a height.
type Size = (i32, i32);

#[derive(Default)]
pub struct Intake {
    pub timeline: Timeline,
    /// Audio that is not placed yet, because the connection has had no frame.
    audio: VecDeque<Packet>,
    /// The clock times at which the first and the latest frame came.
    arrivals: Option<(Nanos, Nanos)>,
    was_interrupted: bool,
    /// The sizes of the first and the latest frame.
    sizes: Option<(Size, Size)>,
}

impl Intake {
    pub fn is_connected(&self) -> bool {
        self.timeline.is_anchored()
    }

    pub fn disconnect(&mut self) {
        self.timeline.disconnect();
        self.audio.clear();
        self.was_interrupted = self.arrivals.is_some();
    }

    /// The place of a frame that has just come. `stamp` is its source's time for it.
    pub fn place_frame(&mut self, stamp: Option<Nanos>, frame_time: Nanos) -> Nanos {
        let now = now();
        self.arrivals = Some((self.arrivals.map_or(now, |(first, _)| first), now));
        self.timeline.place_frame(stamp, frame_time, now)
    }

    /// Notes a frame's size. Returns the first frame's, if the picture has just changed to another.
    pub fn note_size(&mut self, size: Size) -> Option<Size> {
        let (first, latest) = self.sizes.get_or_insert((size, size));
        (std::mem::replace(latest, size) != size && size != *first).then_some(*first)
    }

    /// Takes audio whose `pts` is its source's time for it, and returns all that has a place now.
    pub fn place_audio(&mut self, packet: Option<Packet>) -> Vec<Packet> {
        self.audio.extend(packet);
        if !self.is_connected() {
            self.audio.drain(..self.audio.len().saturating_sub(MAX_EARLY_PACKETS));
            return Vec::new();
        }
        let placed = |packet: Packet| {
            Some(Packet { pts: Some(self.timeline.place_audio(packet.pts?)?), ..packet })
        };
        self.audio.drain(..).filter_map(placed).collect()
    }

    pub fn is_overdue(&self, duration: gst::ClockTime) -> bool {
        self.arrivals.is_some_and(|(first, latest)| {
            now() - first > nanos(duration) + GRACE
                && (self.was_interrupted || now() - latest > GRACE)
        })
    }
}
