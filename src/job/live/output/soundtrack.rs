//! An unbroken soundtrack in one format. Muxers play samples back to back and wait for them, so a
//! hole would put the sound out of step, or hold up the picture.

use crate::job::time::SECOND;

const RATE: i64 = 48_000;
const CHANNELS: i32 = 2;
const SAMPLE_BYTES: usize = CHANNELS as usize * size_of::<f32>();
/// Smaller errors in a timestamp are jitter, and mending them would click.
const TOLERANCE: i64 = RATE / 25;
const LONGEST_SILENCE: i64 = RATE;

/// The AAC encoder starts with a block of silence that a live stream has no way to hide.
pub const AAC_DELAY: i64 = 1024 * SECOND / RATE;

pub fn caps() -> gst::Caps {
    gst::Caps::builder("audio/x-raw")
        .field("format", if cfg!(target_endian = "little") { "F32LE" } else { "F32BE" })
        .field("layout", "interleaved")
        .field("rate", RATE as i32)
        .field("channels", CHANNELS)
        .field("channel-mask", gst::Bitmask::new(0b11))
        .build()
}

pub struct Soundtrack {
    /// The place, in samples, up to which the track has been given out.
    length: i64,
    /// Whether its last samples came from the source, so that more can join on.
    running: bool,
}

impl Soundtrack {
    pub fn starting_at(pts: i64) -> Self {
        Self { length: samples(pts), running: false }
    }

    pub fn reaches(&self, pts: i64) -> bool {
        self.length >= samples(pts)
    }

    /// The pieces that put `sound` at `pts`: silence before it if it is late, and less of it if it
    /// overlaps.
    pub fn append(&mut self, sound: &gst::Buffer, pts: i64) -> Vec<gst::Buffer> {
        let mut start = samples(pts);
        if self.running && (start - self.length).abs() <= TOLERANCE {
            start = self.length;
        }
        let mut pieces = self.silence_to(start);
        let stop = start + (sound.size() / SAMPLE_BYTES) as i64;
        if stop > self.length {
            let bytes = |sample: i64| (sample - start) as usize * SAMPLE_BYTES;
            let kept = bytes(self.length)..bytes(stop);
            let piece = sound.copy_region(gst::BufferCopyFlags::MEMORY, kept);
            pieces.extend(piece.ok().map(|piece| self.stamped(piece)));
            self.running = true;
        }
        pieces
    }

    /// The silence that makes the track reach `pts`, if it falls short.
    pub fn pad_to(&mut self, pts: i64) -> Vec<gst::Buffer> {
        self.silence_to(samples(pts))
    }

    fn silence_to(&mut self, sample: i64) -> Vec<gst::Buffer> {
        let mut pieces = Vec::new();
        while self.length < sample {
            let bytes = (sample - self.length).min(LONGEST_SILENCE) as usize * SAMPLE_BYTES;
            pieces.push(self.stamped(gst::Buffer::from_mut_slice(vec![0_u8; bytes])));
            self.running = false;
        }
        pieces
    }

    fn stamped(&mut self, mut piece: gst::Buffer) -> gst::Buffer {
        let start = time(self.length);
        self.length += (piece.size() / SAMPLE_BYTES) as i64;
        piece.make_mut().set_pts(start);
        piece.make_mut().set_duration(time(self.length) - start);
        piece
    }
}

fn samples(pts: i64) -> i64 {
    (i128::from(pts) * i128::from(RATE) / i128::from(SECOND)) as i64
}

fn time(samples: i64) -> gst::ClockTime {
    gst::ClockTime::from_nseconds(
        (i128::from(samples) * i128::from(SECOND) / i128::from(RATE)) as u64,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: i64 = SECOND / 1000;

    /// Appends 100 ms of sound. Gives each piece's start, its length and whether it is audible.
    fn append(track: &mut Soundtrack, at_ms: i64) -> Vec<(u64, u64, bool)> {
        gst::init().unwrap();
        let sound = gst::Buffer::from_slice(vec![1_u8; 4800 * SAMPLE_BYTES]);
        let describe = |piece: &gst::Buffer| {
            let audible = piece.map_readable().unwrap()[0] != 0;
            (piece.pts().unwrap().mseconds(), piece.duration().unwrap().mseconds(), audible)
        };
        track.append(&sound, at_ms * MS).iter().map(describe).collect()
    }

    #[test]
    fn holes_are_filled_overlaps_cut_and_jitter_ignored() {
        let mut track = Soundtrack::starting_at(0);
        assert_eq!(append(&mut track, -30), [(0, 70, true)]);
        assert_eq!(append(&mut track, 90), [(70, 100, true)]);
        let after_a_hole = [(170, 1000, false), (1170, 330, false), (1500, 100, true)];
        assert_eq!(append(&mut track, 1500), after_a_hole);
        assert_eq!(append(&mut track, 1540), [(1600, 40, true)]);
        assert_eq!(append(&mut track, 200), []);
    }

    #[test]
    fn sound_after_silence_is_placed_exactly() {
        let mut track = Soundtrack::starting_at(0);
        gst::init().unwrap();
        assert_eq!(track.pad_to(500 * MS).len(), 1);
        assert_eq!(append(&mut track, 520), [(500, 20, false), (520, 100, true)]);
        assert!(track.pad_to(600 * MS).is_empty());
    }
}
