//! HLS: one unbroken run of MPEG-TS, written as the segments of a playlist.

mod playlist;

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use anyhow::Result;

pub use self::playlist::{Playlist, SEGMENT_TIME};
use super::mux::{Header, Writer};
use super::segmenter::Cuts;
use crate::av::{self, Muxer, Packet};
use crate::job::parts::lock;
use crate::job::time::Nanos;

pub struct HlsWriter {
    playlist: Arc<Mutex<Playlist>>,
    cuts: Cuts,
    muxer: Muxer,
    file: Segment,
    /// Where the segment starts that is being written.
    start: Nanos,
    /// Added to every time, so that times rise across a break for players that ignore its mark.
    offset: Nanos,
}

#[derive(Clone)]
struct Segment(Arc<Mutex<File>>);

impl Write for Segment {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl HlsWriter {
    pub fn open(playlist: Arc<Mutex<Playlist>>, mut header: Header, cuts: Cuts) -> Result<Self> {
        let offset = lock(&playlist).start_run();
        if offset > 0 {
            header.options.push(("mpegts_flags", "initial_discontinuity".into()));
        }
        let file = Segment(Arc::new(lock(&playlist).create_segment()?.into()));
        let muxer = header.open(av::Io::from_write(file.clone())?, None)?;
        cuts.first();
        Ok(Self { playlist, cuts, muxer, file, start: 0, offset })
    }
}

impl Writer for HlsWriter {
    fn write(&mut self, mut packet: Packet) -> Result<()> {
        if let Some(time) = self.cuts.starting_with(&packet).and(packet.pts) {
            self.muxer.start_segment()?;
            let mut playlist = lock(&self.playlist);
            playlist.add_segment(time - std::mem::replace(&mut self.start, time))?;
            *lock(&self.file.0) = playlist.create_segment()?;
        }
        packet.shift(self.offset);
        self.muxer.write(&packet)
    }

    fn finish(self: Box<Self>, video_end: Nanos) -> Result<()> {
        self.muxer.finish()?;
        lock(&self.playlist).add_last_segment(video_end - self.start)
    }
}
