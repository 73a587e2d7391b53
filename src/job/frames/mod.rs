//! The formats that we read and write ourselves: Y4M, raw frames, pictures and GIF.

mod gif;
mod numbering;
mod packed;
mod pictures;
mod y4m;

use std::io::{BufWriter, Write};

use anyhow::Result;
use gst_video::{VideoFormat, VideoFrameRef, VideoInfo};

pub use self::gif::GifWriter;
pub use numbering::Numbering;
pub use packed::{RawReader, RawWriter};
pub use pictures::{PictureReader, PictureWriter};
pub use y4m::{Y4M_MAGIC, Y4mReader, Y4mWriter};

use super::Observer;

/// The rate of a stream that names none, as in FFmpeg.
pub const DEFAULT_RATE: (i32, i32) = (25, 1);

type Frame<'a> = VideoFrameRef<&'a gst::BufferRef>;

pub trait FrameReader {
    /// The next frame with its caps.
    fn read(&mut self, observer: &dyn Observer) -> Result<Option<(gst::Caps, gst::Buffer)>>;

    fn rate(&self) -> gst::Fraction {
        DEFAULT_RATE.into()
    }
}

pub trait FrameWriter: Send + 'static {
    /// The format that a stream's frames must be converted to.
    fn format_for(&self, stream: &VideoInfo, observer: &dyn Observer) -> VideoFormat;

    fn write(&mut self, frame: &Frame) -> Result<()>;

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Gathers short rows into few writes, while whole planes pass straight through.
fn buffered<W: Write>(output: W) -> BufWriter<W> {
    BufWriter::with_capacity(1 << 16, output)
}
