//! Frames whose rows follow each other with no padding: `.raw`, and the body of Y4M.

use std::io::{self, BufRead, BufWriter, Read, Write};

use anyhow::Result;
use gst_video::prelude::*;
use gst_video::{VideoFormat, VideoFrameRef, VideoInfo};

use super::{Frame, FrameReader, FrameWriter, buffered};
use crate::device::Device;
use crate::element::FramePool;
use crate::job::Observer;

/// The bytes of a plane's row that hold samples, and the number of its rows.
fn plane_size(stream: &VideoInfo, plane: u32) -> (usize, usize) {
    let components = 0..stream.n_components() as u8;
    let sizes = components.filter(|&it| stream.comp_plane(it) == plane).map(|it| {
        let row = stream.comp_width(it) as usize * stream.comp_pstride(it) as usize;
        (row, stream.comp_height(it) as usize)
    });
    sizes.max().unwrap_or_default()
}

/// Frames of one size and format, whose memory is used again.
pub struct Frames {
    pub caps: gst::Caps,
    pub stream: VideoInfo,
    pool: FramePool,
}

impl Frames {
    pub fn new(caps: gst::Caps, device: &Device) -> Result<Self> {
        Ok(Self {
            stream: VideoInfo::from_caps(&caps)?,
            pool: FramePool::new(device, &caps)?,
            caps,
        })
    }

    /// The bytes of one frame without padding.
    pub fn packed_size(&self) -> u64 {
        let planes = (0..self.stream.n_planes()).map(|plane| plane_size(&self.stream, plane));
        planes.map(|(row, rows)| (row * rows) as u64).sum()
    }

    /// Reads a frame, and lets `adjust` change each run of its samples. `None` means that the
    /// input ended within the frame.
    pub fn read(
        &self,
        input: &mut impl Read,
        adjust: impl Fn(&mut [u8]),
    ) -> Result<Option<gst::Buffer>> {
        let mut buffer = self.pool.acquire()?;
        let mut frame = VideoFrameRef::from_buffer_ref_writable(buffer.make_mut(), &self.stream)?;
        for plane in 0..self.stream.n_planes() {
            let (run, step, count) = runs(&self.stream, plane, frame.plane_stride());
            for row in frame.plane_data_mut(plane)?.chunks_mut(step).take(count) {
                match input.read_exact(&mut row[..run]) {
                    Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
                    result => result?,
                }
                adjust(&mut row[..run]);
            }
        }
        drop(frame);
        Ok(Some(buffer))
    }
}

/// The length, spacing and number of a plane's unbroken runs of samples.
fn runs(stream: &VideoInfo, plane: u32, strides: &[i32]) -> (usize, usize, usize) {
    let ((row, rows), stride) = (plane_size(stream, plane), strides[plane as usize] as usize);
    if row == stride { (row * rows, row * rows, 1) } else { (row, stride, rows) }
}

pub fn write_plane(frame: &Frame, plane: u32, output: &mut impl Write) -> Result<()> {
    let (run, step, count) = runs(frame.info(), plane, frame.plane_stride());
    for row in frame.plane_data(plane)?.chunks(step).take(count) {
        output.write_all(&row[..run])?;
    }
    Ok(())
}

pub fn warn_of_cut_frame(observer: &dyn Observer) {
    observer.warning("the input is truncated: it ends within a frame, which is left out");
}

pub struct RawReader<R> {
    input: R,
    frames: Frames,
}

impl<R> RawReader<R> {
    pub fn new(input: R, caps: gst::Caps, device: &Device) -> Result<Self> {
        Ok(Self { input, frames: Frames::new(caps, device)? })
    }

    pub fn frame_bytes(&self) -> u64 {
        self.frames.packed_size()
    }
}

impl<R: BufRead> FrameReader for RawReader<R> {
    fn read(&mut self, observer: &dyn Observer) -> Result<Option<(gst::Caps, gst::Buffer)>> {
        if self.input.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let frame = self.frames.read(&mut self.input, |_| {})?;
        if frame.is_none() {
            warn_of_cut_frame(observer);
        }
        Ok(frame.map(|frame| (self.frames.caps.clone(), frame)))
    }
}

pub struct RawWriter<W: Write>(BufWriter<W>);

impl<W: Write> RawWriter<W> {
    pub fn new(output: W) -> Self {
        Self(buffered(output))
    }
}

impl<W: Write + Send + 'static> FrameWriter for RawWriter<W> {
    fn format_for(&self, stream: &VideoInfo, _: &dyn Observer) -> VideoFormat {
        stream.format()
    }

    fn write(&mut self, frame: &Frame) -> Result<()> {
        (0..frame.n_planes()).try_for_each(|plane| write_plane(frame, plane, &mut self.0))?;
        Ok(self.0.flush()?)
    }
}
