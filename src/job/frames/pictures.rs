//! PNG and JPEG pictures, alone or numbered.

use std::path::PathBuf;

use anyhow::{Context, Result};
use gst_video::prelude::*;
use gst_video::{VideoFormat, VideoInfo};
use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{ColorType, DynamicImage, ExtendedColorType, ImageEncoder};

use super::packed::{Frames, write_plane};
use super::{Frame, FrameReader, FrameWriter};
use crate::assets::read_image;
use crate::device::Device;
use crate::job::Observer;
use crate::job::encode::picture::{ALPHA_LOST, is_deep, is_hdr};
use crate::job::endpoint::FileFormat;

const DEFAULT_JPEG_QUALITY: u8 = 92;

pub struct PictureReader {
    paths: std::vec::IntoIter<PathBuf>,
    device: Device,
    keeps_deep_alpha: bool,
    has_told_of_depth: bool,
}

impl PictureReader {
    /// Colour is read at 8 bits, so that it is encoded in a form that plays everywhere. With
    /// `keeps_deep_alpha`, a picture that has 16 bits and alpha keeps them.
    pub fn new(paths: Vec<PathBuf>, device: Device, keeps_deep_alpha: bool) -> Self {
        Self { paths: paths.into_iter(), device, keeps_deep_alpha, has_told_of_depth: false }
    }
}

impl FrameReader for PictureReader {
    fn read(&mut self, observer: &dyn Observer) -> Result<Option<(gst::Caps, gst::Buffer)>> {
        let Some(path) = self.paths.next() else { return Ok(None) };
        let picture = read_image(&path)?;
        let is_deep =
            matches!(picture.color(), ColorType::La16 | ColorType::Rgb16 | ColorType::Rgba16);
        let stays_deep = is_deep && picture.has_alpha() && self.keeps_deep_alpha;
        if is_deep && !stays_deep && !std::mem::replace(&mut self.has_told_of_depth, true) {
            observer.notice("16-bit colour pictures are filtered at 8 bits");
        }
        into_frame(picture, stays_deep, &self.device).map(Some)
    }
}

fn into_frame(
    picture: DynamicImage,
    stays_deep: bool,
    device: &Device,
) -> Result<(gst::Caps, gst::Buffer)> {
    let (format, picture) = match picture.color() {
        ColorType::L8 => (VideoFormat::Gray8, picture),
        ColorType::L16 => (VideoFormat::Gray16Le, picture),
        _ if stays_deep => (VideoFormat::Rgba64Le, picture.into_rgba16().into()),
        colour if colour.has_alpha() => (VideoFormat::Rgba, picture.into_rgba8().into()),
        _ => (VideoFormat::Rgb, picture.into_rgb8().into()),
    };
    let caps = gst_video::VideoCapsBuilder::new()
        .format(format)
        .width(picture.width() as i32)
        .height(picture.height() as i32)
        .framerate(super::DEFAULT_RATE.into());
    let frames = Frames::new(caps.build(), device)?;
    let frame = frames.read(&mut picture.as_bytes(), |_| {})?.context("it is too short")?;
    Ok((frames.caps, frame))
}

/// Says which of a stream's tags are lost in an `output` that has none.
pub fn name_losses(stream: &VideoInfo, output: &str, observer: &dyn Observer) {
    if stream.par() != gst::Fraction::from(1) {
        observer.notice(&format!(
            "the pixels are not square, which {output} cannot say; \
             `scale=iw*sar:ih,setsar=1` gives it the video's shape"
        ));
    }
    if is_hdr(stream) {
        observer.warning(&format!(
            "{output} has no HDR tags, so it will look pale; add the filter `tonemap`"
        ));
    }
}

pub struct PictureWriter<F> {
    format: FileFormat,
    /// From 1 to 100, as libjpeg has it.
    jpeg_quality: u8,
    /// Takes each picture's file, in order.
    store: F,
}

impl<F: FnMut(&[u8]) -> Result<()> + Send + 'static> PictureWriter<F> {
    /// `quality` goes from 0 (best) to 51, as for H.264, whose default of 23 is JPEG's usual 75.
    pub fn new(format: FileFormat, quality: Option<u32>, store: F) -> Self {
        let scaled = |quality: u32| {
            (100 - quality.min(23) * 25 / 23 - quality.saturating_sub(23) * 74 / 28) as u8
        };
        Self { format, jpeg_quality: quality.map_or(DEFAULT_JPEG_QUALITY, scaled), store }
    }
}

impl<F: FnMut(&[u8]) -> Result<()> + Send + 'static> FrameWriter for PictureWriter<F> {
    fn format_for(&self, stream: &VideoInfo, observer: &dyn Observer) -> VideoFormat {
        name_losses(stream, "a picture", observer);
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
        let mut pixels = Vec::new();
        write_plane(frame, 0, &mut pixels)?;
        let colour = match frame.format() {
            VideoFormat::Gray8 => ExtendedColorType::L8,
            VideoFormat::Gray16Le => ExtendedColorType::L16,
            VideoFormat::Rgba64Le => ExtendedColorType::Rgba16,
            VideoFormat::Rgba => ExtendedColorType::Rgba8,
            _ => ExtendedColorType::Rgb8,
        };
        let (mut output, width, height) = (Vec::new(), frame.width(), frame.height());
        match self.format {
            FileFormat::Png => {
                PngEncoder::new(&mut output).write_image(&pixels, width, height, colour)
            }
            _ => JpegEncoder::new_with_quality(&mut output, self.jpeg_quality)
                .write_image(&pixels, width, height, colour),
        }?;
        (self.store)(&output)
    }
}
