//! Reading Y4M.

use std::cmp::Ordering;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, bail, ensure};
use gst_video::{VideoBufferFlags, VideoFormat, VideoFormatInfo, prelude::*};

use super::FRAME_MARK;
use crate::device::Device;
use crate::format::{self, PixelFormat};
use crate::job::Observer;
use crate::job::frames::packed::{Frames, warn_of_cut_frame};
use crate::job::frames::{DEFAULT_RATE, FrameReader};
use crate::job::time::check_rate;

const MAX_LINE: u64 = 4096;

pub struct Y4mReader<R> {
    input: R,
    frames: Frames,
    /// The bits of a sample in the file, and in the frames that we make of it.
    depths: (u32, u32),
    flags: VideoBufferFlags,
}

impl<R: BufRead> Y4mReader<R> {
    pub fn new(mut input: R, device: &Device, observer: &dyn Observer) -> Result<Self> {
        let line = read_line(&mut input)?;
        let header = Header(line.strip_suffix('\n').context("the Y4M header has no end")?);
        let (format, depth) = header.samples()?;
        let depths = (depth, VideoFormatInfo::from_format(format).depth()[0]);
        if depths.0 > depths.1 {
            observer.notice(&format!("{depth}-bit video is filtered at {} bits", depths.1));
        }
        let flags = match header.field("I") {
            Some("t") => VideoBufferFlags::INTERLACED | VideoBufferFlags::TFF,
            Some("b") => VideoBufferFlags::INTERLACED,
            _ => VideoBufferFlags::empty(),
        };
        Ok(Self { input, frames: Frames::new(header.caps(format)?, device)?, depths, flags })
    }

    pub fn frame_bytes(&self) -> u64 {
        self.frames.packed_size() + FRAME_MARK.len() as u64 + 1
    }
}

impl<R: BufRead> FrameReader for Y4mReader<R> {
    fn rate(&self) -> gst::Fraction {
        self.frames.stream.fps()
    }

    fn read(&mut self, observer: &dyn Observer) -> Result<Option<(gst::Caps, gst::Buffer)>> {
        let line = read_line(&mut self.input)?;
        if line.is_empty() {
            return Ok(None);
        }
        ensure!(
            line.starts_with(FRAME_MARK) || FRAME_MARK.starts_with(&line),
            "its Y4M frames are not of the size that its header gives. FFmpeg 5 writes such \
             frames at odd widths above 8 bits; -pix_fmt yuv444p10le avoids that"
        );
        let Some(mut frame) = self.frames.read(&mut self.input, |run| rescale(run, self.depths))?
        else {
            warn_of_cut_frame(observer);
            return Ok(None);
        };
        frame.make_mut().set_video_flags(self.flags);
        Ok(Some((self.frames.caps.clone(), frame)))
    }
}

fn read_line(input: &mut impl BufRead) -> Result<String> {
    let mut line = Vec::new();
    input.take(MAX_LINE).read_until(b'\n', &mut line)?;
    Ok(String::from_utf8_lossy(&line).into_owned())
}

/// Brings 16-bit words to another depth. Only gray, which is full range, is ever deepened.
fn rescale(run: &mut [u8], (from, to): (u32, u32)) {
    let (old_peak, new_peak) = ((1 << from) - 1, (1 << to) - 1);
    let convert = |value: u32| match from.cmp(&to) {
        Ordering::Greater => (value + (1 << (from - to - 1))) >> (from - to),
        _ => (value * new_peak + old_peak / 2) / old_peak,
    };
    if from != to {
        for word in run.as_chunks_mut().0 {
            let value = convert(u16::from_le_bytes(*word).into());
            *word = (value.min(new_peak) as u16).to_le_bytes();
        }
    }
}

struct Header<'a>(&'a str);

impl Header<'_> {
    fn field(&self, key: &str) -> Option<&str> {
        self.0.split_ascii_whitespace().skip(1).find_map(|word| word.strip_prefix(key))
    }

    fn side(&self, key: &str) -> Result<usize> {
        let side = self.field(key).and_then(|side| side.parse().ok());
        side.context("the Y4M header lacks a width or a height")
    }

    /// `None` also stands for 0:0, which means unknown.
    fn ratio(&self, key: &str) -> Option<(i32, i32)> {
        let (above, below) = self.field(key)?.split_once(':')?;
        above.parse().ok().zip(below.parse().ok()).filter(|&(above, below)| above > 0 && below > 0)
    }

    /// The format of our frames, and the depth of the file's samples.
    fn samples(&self) -> Result<(VideoFormat, u32)> {
        use VideoFormat::*;
        let name = self.field("C").unwrap_or("420");
        let layouts = [
            ("420", I420, I42010le),
            ("422", Y42b, I42210le),
            ("444", Y444, Y44410le),
            ("mono", Gray8, Gray16Le),
        ];
        for (start, shallow, deep) in layouts {
            let Some(rest) = name.strip_prefix(start) else { continue };
            match (rest, rest.trim_start_matches('p').parse()) {
                ("" | "jpeg" | "mpeg2" | "paldv", _) => return Ok((shallow, 8)),
                (_, Ok(depth @ 9..=16)) if depth > 9 || deep == Gray16Le => {
                    return Ok((deep, depth));
                }
                _ => {}
            }
        }
        if name == "411" {
            return Ok((Y41b, 8));
        }
        bail!("Y4M of the kind `C{name}` is not supported; use 420, 422, 444 or mono")
    }

    fn caps(&self, format: VideoFormat) -> Result<gst::Caps> {
        let (width, height) = (self.side("W")?, self.side("H")?);
        format::VideoInfo::new(PixelFormat::I420, width, height).check_size()?;
        let range = match self.field("XCOLORRANGE=") {
            Some("FULL") => Some("1:0:0:0"),
            Some("LIMITED") => Some("2:0:0:0"),
            _ => None,
        };
        let site = match self.field("C") {
            Some("420jpeg") => Some("jpeg"),
            Some("420mpeg2") => Some("mpeg2"),
            Some("420paldv") => Some("cosited"),
            _ => None,
        };
        let field_order = match self.field("I") {
            Some("t") => Some("top-field-first"),
            Some("b") => Some("bottom-field-first"),
            _ => None,
        };
        Ok(gst_video::VideoCapsBuilder::new()
            .format(format)
            .width(width as i32)
            .height(height as i32)
            .framerate(check_rate(self.ratio("F").unwrap_or(DEFAULT_RATE).into())?)
            .pixel_aspect_ratio(self.ratio("A").unwrap_or((1, 1)).into())
            .field("interlace-mode", field_order.map_or("progressive", |_| "interleaved"))
            .field_if_some("field-order", field_order)
            .field_if_some("colorimetry", range)
            .field_if_some("chroma-site", site)
            .build())
    }
}
