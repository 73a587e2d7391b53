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
    /// For each track: what is added to its times, and its latest packet's decoding time and length.
    tracks: HashMap<usize, (Nanos, Nanos, Nanos)>,
    /// What is added to the times of the latest part.
    offset: Nanos,
    /// The greatest decoding time so far.
    reached: Nanos,
    pub jumps: u64,
}

impl Splicer {
    /// Moves a packet to follow those before it. A track with pauses, such as subtitles, is never
    /// taken to jump by itself.
    pub fn splice(&mut self, packet: &mut Packet, is_continuous: bool) {
        let Some(time) = packet.dts.or(packet.pts).filter(|_| is_continuous) else {
            return packet.shift(self.offset);
        };
        let known = self.tracks.get(&packet.track).copied();
        let (mut offset, latest, duration) = known.unwrap_or((self.offset, time + self.offset, 0));
        let ahead = self.reached.max(latest) + MAX_STEP_AHEAD.max(2 * duration);
        if !(latest - MAX_STEP_BACK..=ahead).contains(&(time + offset)) {
            let in_latest_part = time + self.offset;
            if offset == self.offset || (in_latest_part - self.reached).abs() > MAX_SKEW {
                (self.offset, self.jumps) = (latest + duration - time, self.jumps + 1);
            }
            offset = self.offset;
        }
        packet.shift(offset);
        self.reached = self.reached.max(time + offset);
        let duration = if packet.duration > 0 { packet.duration } else { time + offset - latest };
        self.tracks.insert(packet.track, (offset, time + offset, duration));
    }
}
