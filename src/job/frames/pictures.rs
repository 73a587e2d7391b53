//! PNG and JPEG pictures, alone or numbered.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use gst_video::prelude::*;
use gst_video::{VideoFormat, VideoInfo, VideoTransferFunction as Transfer};
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{ColorType, DynamicImage, ExtendedColorType, ImageEncoder};

use super::packed::{Frames, write_plane};
use super::{Frame, FrameReader, FrameWriter, buffered};
use crate::assets::read_image;
use crate::job::Observer;
use crate::job::encode::picture::{ALPHA_LOST, is_deep};
use crate::job::endpoint::FileFormat;

const JPEG_QUALITY: u8 = 92;

pub struct PictureReader(std::vec::IntoIter<PathBuf>);

impl PictureReader {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self(paths.into_iter())
    }
}

impl FrameReader for PictureReader {
    fn read(&mut self, _: &dyn Observer) -> Result<Option<(gst::Caps, gst::Buffer)>> {
        self.0.next().map(|path| into_frame(read_image(&path)?)).transpose()
    }
}

fn into_frame(picture: DynamicImage) -> Result<(gst::Caps, gst::Buffer)> {
    let (format, picture) = match picture.color() {
        ColorType::L8 => (VideoFormat::Gray8, picture),
        ColorType::L16 => (VideoFormat::Gray16Le, picture),
        colour if colour.has_alpha() => (VideoFormat::Rgba, picture.into_rgba8().into()),
        _ => (VideoFormat::Rgb, picture.into_rgb8().into()),
    };
    let caps = gst_video::VideoCapsBuilder::new()
        .format(format)
        .width(picture.width() as i32)
        .height(picture.height() as i32)
        .framerate(super::DEFAULT_RATE.into());
    let frames = Frames::new(caps.build())?;
    let frame = frames.read(&mut picture.as_bytes(), |_| {})?.context("it is too short")?;
    Ok((frames.caps, frame))
}

pub struct PictureWriter<F> {
    format: FileFormat,
    /// Gives the file for a frame's number, which counts from 1, or `None` to pass it over.
    open: F,
    count: u64,
}

impl<F: FnMut(u64) -> Result<Option<File>> + Send + 'static> PictureWriter<F> {
    pub fn new(format: FileFormat, open: F) -> Self {
        Self { format, open, count: 0 }
    }
}

impl<F: FnMut(u64) -> Result<Option<File>> + Send + 'static> FrameWriter for PictureWriter<F> {
    fn format_for(&self, stream: &VideoInfo, observer: &dyn Observer) -> VideoFormat {
        if stream.par() != gst::Fraction::from(1) {
            observer.notice(
                "the pixels are not square, which a picture cannot say; \
                 `scale=iw*sar:ih,setsar=1` gives it the video's shape",
            );
        }
        if matches!(stream.colorimetry().transfer(), Transfer::Smpte2084 | Transfer::AribStdB67) {
            observer.warning(
                "a picture has no HDR tags, so it will look pale; add the filter `tonemap`",
            );
        }
        let is_png = self.format == FileFormat::Png;
        if stream.has_alpha() && !is_png {
            observer.notice(&format!("JPEG holds no alpha, {ALPHA_LOST}"));
        }
        match (stream.is_gray(), is_png && is_deep(stream), is_png && stream.has_alpha()) {
            (true, true, _) => VideoFormat::Gray16Le,
            (true, false, _) => VideoFormat::Gray8,
            (false, true, _) => VideoFormat::Rgba64Le,
            (false, false, true) => VideoFormat::Rgba,
            (false, false, false) => VideoFormat::Rgb,
        }
    }

    fn write(&mut self, frame: &Frame) -> Result<()> {
        self.count += 1;
        let Some(file) = (self.open)(self.count)? else { return Ok(()) };
        let mut pixels = Vec::new();
        write_plane(frame, 0, &mut pixels)?;
        let colour = match frame.format() {
            VideoFormat::Gray8 => ExtendedColorType::L8,
            VideoFormat::Gray16Le => ExtendedColorType::L16,
            VideoFormat::Rgba64Le => ExtendedColorType::Rgba16,
            VideoFormat::Rgba => ExtendedColorType::Rgba8,
            _ => ExtendedColorType::Rgb8,
        };
        let (mut output, width, height) = (buffered(file), frame.width(), frame.height());
        match self.format {
            FileFormat::Png => {
                PngEncoder::new(&mut output).write_image(&pixels, width, height, colour)
            }
            _ => JpegEncoder::new_with_quality(&mut output, JPEG_QUALITY)
                .write_image(&pixels, width, height, colour),
        }?;
        Ok(output.flush()?)
    }
}
