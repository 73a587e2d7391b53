//! Animated GIFs, whose GStreamer demuxer never ends its stream.

use std::io::Read;

use anyhow::{Context, Result};
use gst::prelude::*;
use gst_video::VideoFormat;

use super::FrameReader;
use super::packed::{Frames, warn_of_cut_frame};
use crate::format::{self, PixelFormat};
use crate::job::Observer;

pub const GIF_MAGIC: &[u8] = b"GIF8";

/// What browsers and FFmpeg make of a delay under 2 hundredths of a second.
const DEFAULT_DELAY: u16 = 10;

pub struct GifReader<R: Read> {
    decoder: gif::Decoder<R>,
    screen: gif_dispose::Screen,
    time: gst::ClockTime,
    /// Made at the first frame, whose delay gives the rate.
    frames: Option<Frames>,
}

impl<R: Read> GifReader<R> {
    pub fn new(input: R) -> Result<Self> {
        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::Indexed);
        let decoder = options.read_info(input)?;
        let (width, height) = (decoder.width().into(), decoder.height().into());
        format::VideoInfo::new(PixelFormat::RGBA, width, height).check_size()?;
        let screen = gif_dispose::Screen::new_decoder(&decoder);
        Ok(Self { decoder, screen, time: gst::ClockTime::ZERO, frames: None })
    }
}

impl<R: Read + Send> FrameReader for GifReader<R> {
    fn read(&mut self, observer: &dyn Observer) -> Result<Option<(gst::Caps, gst::Buffer)>> {
        let patch = match self.decoder.read_next_frame() {
            Err(gif::DecodingError::UnexpectedEof) => {
                warn_of_cut_frame(observer);
                None
            }
            result => result?,
        };
        let Some(patch) = patch else { return Ok(None) };
        self.screen.blit_frame(patch)?;
        let delay = if patch.delay < 2 { DEFAULT_DELAY } else { patch.delay };
        let (pixels, width, height) = self.screen.pixels_rgba().to_contiguous_buf();
        let frames = match &mut self.frames {
            Some(frames) => frames,
            unset => {
                let caps = gst_video::VideoCapsBuilder::new().format(VideoFormat::Rgba);
                let caps = caps.width(width as i32).height(height as i32);
                unset.insert(Frames::new(caps.framerate((100, delay.into()).into()).build())?)
            }
        };
        let frame = frames.read(&mut bytemuck::cast_slice::<_, u8>(&pixels), |_| {})?;
        let mut frame = frame.context("a frame is too short")?;
        let duration = u64::from(delay) * 10.mseconds();
        frame.make_mut().set_pts(self.time);
        frame.make_mut().set_duration(duration);
        self.time += duration;
        Ok(Some((frames.caps.clone(), frame)))
    }
}
