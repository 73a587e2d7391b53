//! Where packets go once every track is known: into one container, into many, or to a server.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::av::{self, Contents, Muxer, Packet};
use crate::job::encode::{Container, Pace};
use crate::job::serve::{Broadcast, Mount};
use crate::job::sink::hls::{HlsWriter, Playlist};
use crate::job::sink::segmenter::Cuts;
use crate::job::sink::segments::{Archive, SegmentWriter};
use crate::job::sink::target::Target;
use crate::job::stream::{Stream, Watched};
use crate::job::time::Nanos;

pub trait Writer: Send {
    /// Takes the packets of each track in order. The video is track 0.
    fn write(&mut self, packet: Packet) -> Result<()>;

    fn finish(self: Box<Self>, video_end: Nanos) -> Result<()>;
}

pub enum Destination {
    /// The bytes, and their file if it may be read and written again before it is complete.
    Container(av::Io, Option<PathBuf>),
    Playlist(Arc<Mutex<Playlist>>, Cuts),
    Segments(Arc<Archive>, Cuts),
    Rtsp(Mount),
}

/// All that a muxer is told before its first packet.
#[derive(Clone)]
pub struct Header {
    pub contents: Contents,
    /// The muxer's options, beside those that follow from the container.
    pub options: av::Options,
    container: Container,
    pace: Pace,
}

impl Destination {
    pub fn file(target: &Target, stream: &Arc<Stream>) -> Result<Self> {
        const BUFFER_BYTES: usize = 1 << 18;
        let file = Watched(target.file()?, stream.clone());
        let io = match file.0.metadata()?.is_file() {
            true => av::Io::from_write_seek_with_capacity(file, BUFFER_BYTES),
            false => av::Io::from_write(file),
        };
        Ok(Self::Container(io?, target.path.clone()))
    }

    pub fn open(self, header: Header) -> Result<Box<dyn Writer>> {
        Ok(match self {
            Self::Container(io, path) => Box::new(header.open(io, path.as_deref())?),
            Self::Playlist(playlist, cuts) => Box::new(HlsWriter::open(playlist, header, cuts)?),
            Self::Segments(archive, cuts) => Box::new(SegmentWriter::open(archive, header, cuts)?),
            Self::Rtsp(mount) => Box::new(mount.start(&header.contents.tracks)?),
        })
    }
}

impl Header {
    pub fn new(contents: Contents, container: Container, pace: Pace) -> Self {
        // With no buffer in between, a killed process loses nothing that was muxed.
        let options = vec![("flush_packets", u8::from(pace == Pace::Live).to_string())];
        Self { contents, options, container, pace }
    }

    pub fn open(&self, io: av::Io, path: Option<&Path>) -> Result<Muxer> {
        let options = [self.container.options(self.pace, path.is_some()), self.options.clone()];
        Muxer::open(&self.container.muxer(), io, path, &self.contents, &options.concat())
    }
}

impl Writer for Muxer {
    fn write(&mut self, packet: Packet) -> Result<()> {
        Muxer::write(self, &packet)
    }

    fn finish(self: Box<Self>, _: Nanos) -> Result<()> {
        Muxer::finish(*self)
    }
}

impl Writer for Broadcast {
    fn write(&mut self, packet: Packet) -> Result<()> {
        self.send(packet);
        Ok(())
    }

    fn finish(self: Box<Self>, _: Nanos) -> Result<()> {
        Ok(())
    }
}
