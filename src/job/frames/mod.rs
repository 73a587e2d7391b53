//! The formats that we read and write ourselves: Y4M, bare frames, pictures and GIF. GStreamer's own
//! elements lack 10 bits and gray, and write the padding of rows.

mod animation;
mod numbering;
mod packed;
mod pictures;
mod y4m;

use std::io::{BufWriter, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use gst::prelude::*;
use gst_video::{VideoFormat, VideoFrameRef, VideoInfo};

pub use animation::{GIF_MAGIC, GifReader};
pub use numbering::Numbering;
pub use packed::{RawReader, RawWriter};
pub use pictures::{PictureReader, PictureWriter};
pub use y4m::{Y4M_MAGIC, Y4mReader, Y4mWriter};

use super::encode::delivery;
use super::{Observer, faults, parts};

/// The rate of a stream that names none, as in FFmpeg.
pub const DEFAULT_RATE: (i32, i32) = (25, 1);

type Frame<'a> = VideoFrameRef<&'a gst::BufferRef>;

pub trait FrameReader: Send {
    /// The next frame with its caps, without a time unless the format has its own.
    fn read(&mut self, observer: &dyn Observer) -> Result<Option<(gst::Caps, gst::Buffer)>>;
}

pub trait FrameWriter: Send + 'static {
    /// The format that a stream's frames must be converted to.
    fn format_for(&self, stream: &VideoInfo, observer: &dyn Observer) -> VideoFormat;

    fn write(&mut self, frame: &Frame) -> Result<()>;
}

/// Starts a thread that feeds `source`, an `appsrc` in a pipeline, with all of `reader`'s frames.
/// Nothing waits for the thread, since a read from a pipe may never return.
pub fn feed(
    source: gst_app::AppSrc,
    mut reader: Box<dyn FrameReader>,
    name: String,
    observer: Arc<dyn Observer>,
) -> Result<()> {
    source.set_format(gst::Format::Time);
    source.set_block(true);
    source.set_max_bytes(1);
    std::thread::Builder::new().name("reader".into()).spawn(move || {
        loop {
            match reader.read(observer.as_ref()) {
                Ok(Some((caps, frame))) => {
                    let sample = gst::Sample::builder().caps(&caps).buffer(&frame).build();
                    drop(frame);
                    if source.push_sample(&sample).is_err() {
                        return;
                    }
                }
                Ok(None) => break,
                Err(error) => {
                    return faults::post(&source, &error.context(format!("cannot read {name}")));
                }
            }
        }
        let _ = source.end_of_stream();
    })?;
    Ok(())
}

/// The elements, ending in a sink, that hand a stream to `writer` at the size of its first frame.
pub fn sink(
    writer: impl FrameWriter,
    name: String,
    device: Option<&str>,
    observer: &Arc<dyn Observer>,
) -> Result<Vec<gst::Element>> {
    let writer = Arc::new(std::sync::Mutex::new(writer));
    let (chooser, observer) = (Arc::clone(&writer), Arc::clone(observer));
    let conversion = delivery::element(device, move |stream| {
        parts::lock(&chooser).format_for(stream, observer.as_ref())
    })?;
    let callbacks = gst_app::AppSinkCallbacks::builder().new_sample(move |sink| {
        let sample = sink.pull_sample().map_err(|_| gst::FlowError::Flushing)?;
        write_sample(&mut *parts::lock(&writer), &sample).map_err(|error| {
            faults::post(sink, &error.context(format!("cannot write {name}")));
            gst::FlowError::Error
        })
    });
    let sink = parts::unpaced_sink("appsink")?;
    sink.downcast_ref::<gst_app::AppSink>().context("no appsink")?.set_callbacks(callbacks.build());
    Ok(vec![conversion, sink])
}

fn write_sample(writer: &mut impl FrameWriter, sample: &gst::Sample) -> Result<gst::FlowSuccess> {
    let (caps, buffer) = sample.caps().zip(sample.buffer()).context("a frame has no format")?;
    let stream = VideoInfo::from_caps(caps)?;
    writer.write(&VideoFrameRef::from_buffer_ref_readable(buffer, &stream)?)?;
    Ok(gst::FlowSuccess::Ok)
}

/// Gathers short rows into few writes, while whole planes pass straight through.
fn buffered<W: Write>(output: W) -> BufWriter<W> {
    BufWriter::with_capacity(1 << 16, output)
}
