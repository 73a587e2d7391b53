//! A recording in files of one length, which `--segment` asks for.
//!
//! The encoders run on through a joint, and each of their packets goes into exactly one file.

mod archive;
mod file;
mod retention;

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context, Result};

pub use self::archive::Archive;
use self::file::SegmentFile;
use super::mux::{Header, Writer};
use super::segmenter::Cuts;
use crate::av::Packet;
use crate::job::time::{Nanos, SECOND};

/// How long one track waits for another, which an audio filter may hold up.
const MAX_WAIT: Nanos = 3 * SECOND;

pub struct SegmentWriter {
    archive: Arc<Archive>,
    header: Header,
    cuts: Cuts,
    /// Each track's packets wait until the others have caught up, so that all are cut at one time.
    queues: Vec<VecDeque<Packet>>,
    file: SegmentFile,
}

impl SegmentWriter {
    pub fn open(archive: Arc<Archive>, mut header: Header, cuts: Cuts) -> Result<Self> {
        let date = cuts.first().context("the encoder has given a frame of its own")?;
        let file = SegmentFile::open(&archive, &header, date, 0)?;
        // A decoder is told to skip an encoder's first samples. In a later file those are real sound.
        for track in &mut header.contents.tracks[1..] {
            *track = track.without_priming();
        }
        let queues = vec![VecDeque::new(); header.contents.tracks.len()];
        Ok(Self { archive, header, cuts, queues, file })
    }

    /// The earliest packet, unless a track may still give an earlier one.
    fn next(&mut self, is_over: bool) -> Option<Packet> {
        let time = |packet: &Packet| packet.dts.or(packet.pts).unwrap_or(0);
        let is_whole = is_over || self.queues.iter().all(|queue| !queue.is_empty());
        let waiting = self.queues.iter_mut().filter(|queue| !queue.is_empty());
        let earliest = waiting.min_by_key(|queue| time(&queue[0]))?;
        let has_waited = time(earliest.back()?) - time(&earliest[0]) > MAX_WAIT;
        (is_whole || has_waited).then(|| earliest.pop_front())?
    }

    fn drain(&mut self, is_over: bool) -> Result<()> {
        while let Some(packet) = self.next(is_over) {
            if let Some((date, start)) = self.cuts.starting_with(&packet).zip(packet.pts) {
                let next = SegmentFile::open(&self.archive, &self.header, date, start)?;
                std::mem::replace(&mut self.file, next).finish()?;
            }
            self.file.write(packet)?;
        }
        Ok(())
    }
}

impl Writer for SegmentWriter {
    fn write(&mut self, packet: Packet) -> Result<()> {
        self.queues[packet.track].push_back(packet);
        self.drain(false)
    }

    fn finish(mut self: Box<Self>, _: Nanos) -> Result<()> {
        self.drain(true)?;
        self.file.finish()
    }
}
