//! An unbroken soundtrack in one format. Muxers play samples back to back and wait for them, so a
//! hole would put the audio out of step, or hold up the picture.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::mux::Mux;
use super::state::Sink;
use crate::av::{AudioTarget, AudioTranscoder, Packet, Track};
use crate::job::backlog::Next;
use crate::job::parts::lock;
use crate::job::stream::Frame;
use crate::job::time::{Nanos, SECOND};

const RATE: i64 = 48_000;
const CHANNELS: i32 = 2;
const SAMPLE_BYTES: usize = CHANNELS as usize * size_of::<f32>();
/// Smaller errors in a timestamp are jitter, and mending them would click.
const TOLERANCE: i64 = RATE / 25;
const MAX_SILENCE: i64 = RATE;

/// Audio may come this much later than its picture. After that, silence takes its place.
const MAX_LAG: Nanos = SECOND;
/// A muxer holds a frame until it has seen later audio, which an encoder gives some time to make.
const LEAD: Nanos = SECOND / 5;
/// When neither picture nor audio has come for this long, the muxer is given what it waits for.
const QUIET: Duration = Duration::from_secs(1);

pub fn track() -> Result<Track> {
    Track::stereo_floats(RATE as i32)
}

/// Decodes a track to the soundtrack's format.
pub fn decoder(track: &Track) -> Result<AudioTranscoder> {
    let formats = format!("f=flt:r={RATE}:cl=stereo");
    AudioTranscoder::open(
        track,
        &AudioTarget { encoder: "pcm_f32le", formats, ..AudioTarget::default() },
        &|_| 0,
    )
}

pub fn silence(start: Nanos, duration: Nanos) -> Packet {
    Packet {
        pts: Some(start),
        duration,
        data: vec![0; samples(duration) as usize * SAMPLE_BYTES],
        ..Packet::default()
    }
}

pub fn caps() -> gst::Caps {
    gst::Caps::builder("audio/x-raw")
        .field("format", "F32LE")
        .field("layout", "interleaved")
        .field("rate", RATE as i32)
        .field("channels", CHANNELS)
        .field("channel-mask", gst::Bitmask::new(0b11))
        .build()
}

/// Keeps a live sink's audio level with its frames.
pub struct Accompaniment {
    sink: Arc<Sink>,
    mux: Arc<Mutex<Mux>>,
    track: Soundtrack,
    /// Samples that have been taken from the queue, and are not due yet.
    next: Option<Packet>,
    /// The time that is 0 in the output, and where the latest frame ends.
    start: Nanos,
    video_end: Nanos,
    last_heard: Instant,
}

impl Accompaniment {
    pub fn new(sink: Arc<Sink>, mux: Arc<Mutex<Mux>>, start: Nanos) -> Self {
        Self {
            sink,
            mux,
            track: Soundtrack::default(),
            next: None,
            start,
            video_end: 0,
            last_heard: Instant::now(),
        }
    }

    /// Goes before the frame.
    pub fn accompany(&mut self, frame: &Frame) -> Result<()> {
        self.video_end = frame.end() - self.start;
        let pts = frame.pts() - self.start;
        self.advance(pts + LEAD, pts - MAX_LAG)
    }

    pub fn idle(&mut self) -> Result<()> {
        let is_quiet = self.last_heard.elapsed() > QUIET && !self.sink.stream.is_stored();
        self.advance(self.video_end + LEAD, if is_quiet { self.video_end + LEAD } else { 0 })
    }

    pub fn finish(&mut self) -> Result<()> {
        self.advance(self.video_end, self.video_end)
    }

    /// Writes the audio that has come, up to `wanted`, and then silence up to `needed`.
    fn advance(&mut self, wanted: Nanos, needed: Nanos) -> Result<()> {
        while !self.track.reaches(wanted) {
            if self.next.is_none()
                && let Next::Frame(samples) = self.sink.audio.pop(Duration::ZERO)
            {
                (self.next, self.last_heard) = (Some(samples), Instant::now());
            }
            let place = |samples: &Packet| samples.pts.unwrap_or(0) - self.start;
            let Some(samples) = self.next.take_if(|it| place(it) < wanted + MAX_LAG) else { break };
            let pts = place(&samples);
            self.pad_to(pts - SECOND)?;
            let pieces = self.track.append(&samples.data, pts);
            self.write(pieces)?;
        }
        // Audio that starts after a pause has come already, so there is none to wait for.
        self.pad_to(if self.next.is_some() { wanted } else { needed })
    }

    /// A long silence is made a second at a time.
    fn pad_to(&mut self, pts: Nanos) -> Result<()> {
        while !self.track.reaches(pts) {
            let pieces = self.track.pad_to(pts.min(time(self.track.length) + SECOND));
            self.write(pieces)?;
        }
        Ok(())
    }

    fn write(&self, pieces: Vec<Packet>) -> Result<()> {
        pieces.iter().try_for_each(|piece| lock(&self.mux).write_audio(piece))
    }
}

#[derive(Default)]
pub struct Soundtrack {
    /// The place, in samples, up to which the track has been given out.
    length: i64,
    /// Whether its last samples came from the source, so that more can join on.
    running: bool,
}

impl Soundtrack {
    fn reaches(&self, pts: i64) -> bool {
        self.length >= samples(pts)
    }

    /// The pieces that put `audio` at `pts`: silence before it if it is late, and less of it if it
    /// overlaps.
    pub fn append(&mut self, audio: &[u8], pts: i64) -> Vec<Packet> {
        let mut start = samples(pts);
        if self.running && (start - self.length).abs() <= TOLERANCE {
            start = self.length;
        }
        let mut pieces = self.silence_to(start);
        let stop = start + (audio.len() / SAMPLE_BYTES) as i64;
        if stop > self.length {
            let bytes = |sample: i64| (sample - start) as usize * SAMPLE_BYTES;
            pieces.push(self.stamped(audio[bytes(self.length)..bytes(stop)].into()));
            self.running = true;
        }
        pieces
    }

    /// The silence that makes the track reach `pts`, if it falls short.
    fn pad_to(&mut self, pts: i64) -> Vec<Packet> {
        self.silence_to(samples(pts))
    }

    fn silence_to(&mut self, sample: i64) -> Vec<Packet> {
        let mut pieces = Vec::new();
        while self.length < sample {
            let bytes = (sample - self.length).min(MAX_SILENCE) as usize * SAMPLE_BYTES;
            pieces.push(self.stamped(vec![0; bytes]));
            self.running = false;
        }
        pieces
    }

    fn stamped(&mut self, data: Vec<u8>) -> Packet {
        let start = time(self.length);
        self.length += (data.len() / SAMPLE_BYTES) as i64;
        Packet { pts: Some(start), duration: time(self.length) - start, data, ..Packet::default() }
    }
}

fn samples(pts: i64) -> i64 {
    (i128::from(pts) * i128::from(RATE) / i128::from(SECOND)) as i64
}

fn time(samples: i64) -> Nanos {
    (i128::from(samples) * i128::from(SECOND) / i128::from(RATE)) as Nanos
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: i64 = SECOND / 1000;

    /// Appends 100 ms of audio. Gives each piece's start, its length and whether it is audible.
    fn append(track: &mut Soundtrack, at_ms: i64) -> Vec<(i64, i64, bool)> {
        let audio = vec![1; 4800 * SAMPLE_BYTES];
        let describe = |it: &Packet| (it.pts.unwrap() / MS, it.duration / MS, it.data[0] != 0);
        track.append(&audio, at_ms * MS).iter().map(describe).collect()
    }

    #[test]
    fn holes_are_filled_overlaps_cut_and_jitter_ignored() {
        let mut track = Soundtrack::default();
        assert_eq!(append(&mut track, -30), [(0, 70, true)]);
        assert_eq!(append(&mut track, 90), [(70, 100, true)]);
        let after_a_hole = [(170, 1000, false), (1170, 330, false), (1500, 100, true)];
        assert_eq!(append(&mut track, 1500), after_a_hole);
        assert_eq!(append(&mut track, 1540), [(1600, 40, true)]);
        assert_eq!(append(&mut track, 200), []);
    }

    #[test]
    fn audio_after_silence_is_placed_exactly() {
        let mut track = Soundtrack::default();
        assert_eq!(track.pad_to(500 * MS).len(), 1);
        assert_eq!(append(&mut track, 520), [(500, 20, false), (520, 100, true)]);
        assert!(track.pad_to(600 * MS).is_empty());
    }
}
