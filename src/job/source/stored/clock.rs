//! Joining the parts of a stream whose clock starts again, as it does between spliced MPEG-TS files.

use std::collections::HashMap;

use crate::av::Packet;
use crate::job::time::{Nanos, SECOND};

/// A track that goes back by more than this, or ahead of every track by more than that, has jumped.
const MAX_STEP_BACK: Nanos = SECOND / 10;
const MAX_STEP_AHEAD: Nanos = 10 * SECOND;

/// How far apart the tracks of one part may be in the stream.
const MAX_SKEW: Nanos = 2 * SECOND;

#[derive(Default)]
pub struct Splicer {
    /// Each track's latest packet, and the one before it.
    tracks: HashMap<usize, [Placed; 2]>,
    /// What is added to the times of the latest part.
    offset: Nanos,
    pub jumps: u64,
}

#[derive(Clone, Copy)]
struct Placed {
    /// What was added to the packet's decoding time, and the sum.
    offset: Nanos,
    time: Nanos,
    duration: Nanos,
}

impl Splicer {
    /// Moves a packet to follow those before it. A track with pauses, such as subtitles, is never
    /// taken to jump by itself.
    pub fn splice(&mut self, packet: &mut Packet, is_continuous: bool) {
        let Some(own) = packet.dts.or(packet.pts).filter(|_| is_continuous) else {
            return packet.shift(self.offset);
        };
        let first = Placed { offset: self.offset, time: own + self.offset, duration: 0 };
        let [mut latest, earlier] = self.tracks.get(&packet.track).copied().unwrap_or([first; 2]);
        let reached = self.tracks.values().fold(latest.time, |time, [it, _]| time.max(it.time));
        let ahead = reached + MAX_STEP_AHEAD.max(2 * latest.duration);
        let mut offset = latest.offset;
        if !(latest.time - MAX_STEP_BACK..=ahead).contains(&(own + offset)) {
            if (earlier.time..earlier.time + MAX_SKEW).contains(&(own + earlier.offset)) {
                // The clock has not jumped: the latest packet's time was damaged.
                self.jumps = self.jumps.saturating_sub((earlier.offset != offset).into());
                (self.offset, latest) = (earlier.offset, earlier);
            } else if offset == self.offset || (own + self.offset - reached).abs() > MAX_SKEW {
                (self.offset, self.jumps) = (latest.time + latest.duration - own, self.jumps + 1);
            }
            offset = self.offset;
        }
        packet.shift(offset);
        let time = own + offset;
        let duration = if packet.duration > 0 { packet.duration } else { time - latest.time };
        self.tracks.insert(packet.track, [Placed { offset, time, duration }, latest]);
    }

    /// A broadcast's subtitle is sent when it is nearly due. So one that is far from the other tracks
    /// has come just ahead of their jump, and must wait for that before it is spliced. `waited` is
    /// how far they have gone on since it came.
    pub fn must_wait(&self, subtitle: &Packet, waited: Nanos) -> bool {
        let lead = subtitle.time().map_or(0, |time| time + self.offset - self.reached());
        waited < MAX_SKEW && !(-MAX_SKEW..MAX_STEP_AHEAD).contains(&lead)
    }

    pub fn reached(&self) -> Nanos {
        self.tracks.values().map(|[latest, _]| latest.time).max().unwrap_or(0)
    }
}
