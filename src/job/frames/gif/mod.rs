//! Writing GIF.
//!
//! A frame whose changed pixels have at most 256 colours is written exactly, as all from
//! `paletteuse` are. Any other gets a palette of its own on the device.

mod canvas;

use std::io::{BufWriter, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use gst_video::prelude::*;
use gst_video::{VideoFormat, VideoFrameRef, VideoInfo};

use self::canvas::{Canvas, Pixel, TRANSPARENT, uncovers};
use super::{DEFAULT_RATE, Frame, FrameWriter, buffered, pictures};
use crate::device::Device;
use crate::element::Converter;
use crate::job::Observer;
use crate::job::time::{Nanos, SECOND, nanos};

/// Gives each frame a palette. Pixels that are still near enough keep their colours, so that new
/// palettes cause no flicker, and noise takes no room.
const QUANTISER: &str = "split[a][b];[a]palettegen=stats_mode=single[p];\
    [b][p]paletteuse=new=1:strength=0.5:hold=3";

/// GIF's unit of time.
const TICK: Nanos = SECOND / 100;
/// Browsers show a frame with a shorter delay for ten ticks.
const MIN_DELAY: i64 = 2;

pub struct GifWriter<W: Write> {
    /// It passes to the animation at the first frame.
    output: Option<W>,
    repeat: gif::Repeat,
    device: Device,
    observer: Arc<dyn Observer>,
    animation: Option<Animation<W>>,
}

struct Animation<W: Write> {
    encoder: gif::Encoder<BufWriter<W>>,
    info: VideoInfo,
    canvas: Canvas,
    quantiser: Option<Converter>,
    /// The latest frame, whose delay and disposal depend on the next.
    held: Picture,
    /// The time of the first frame, and the ticks that have been written since.
    start: Nanos,
    written: i64,
    has_dropped: bool,
}

struct Picture {
    buffer: gst::Buffer,
    pixels: Vec<Pixel>,
}

impl<W: Write> GifWriter<W> {
    /// The animation is played again `repeats` times, or for ever.
    pub fn new(
        output: W,
        repeats: Option<u16>,
        device: Device,
        observer: Arc<dyn Observer>,
    ) -> Self {
        let repeat = repeats.map_or(gif::Repeat::Infinite, gif::Repeat::Finite);
        Self { output: Some(output), repeat, device, observer, animation: None }
    }
}

impl<W: Write + Send + 'static> FrameWriter for GifWriter<W> {
    fn format_for(&self, stream: &VideoInfo, observer: &dyn Observer) -> VideoFormat {
        pictures::name_losses(stream, "a GIF", observer);
        if stream.has_alpha() { VideoFormat::Rgba } else { VideoFormat::Rgbx }
    }

    fn write(&mut self, frame: &Frame) -> Result<()> {
        let picture = Picture { buffer: frame.buffer().copy(), pixels: pixels_of(frame)? };
        let time = picture.buffer.pts().map_or(0, nanos);
        let Some(animation) = &mut self.animation else {
            let (width, height) = (frame.width().try_into()?, frame.height().try_into()?);
            let output = buffered(self.output.take().context("it is closed")?);
            let mut encoder = gif::Encoder::new(output, width, height, &[])?;
            encoder.set_repeat(self.repeat)?;
            self.animation = Some(Animation {
                encoder,
                info: frame.info().clone(),
                canvas: Canvas::new(width.into(), height.into()),
                quantiser: None,
                held: picture,
                start: time,
                written: 0,
                has_dropped: false,
            });
            return Ok(());
        };
        // A frame with no time of its own is still needed if it must clear pixels for this one.
        if animation.delay_until(time) > 0 || uncovers(animation.canvas.pixels(), &picture.pixels) {
            let is_disposed_of = uncovers(&animation.held.pixels, &picture.pixels);
            animation.write_held(time, is_disposed_of, &self.device)?;
        } else if !std::mem::replace(&mut animation.has_dropped, true) {
            self.observer.notice(
                "a GIF plays at most 50 frames a second, so some are left out; \
                 the filter `fps` picks them evenly",
            );
        }
        animation.held = picture;
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let Some(mut animation) = self.animation.take() else { return Ok(()) };
        let last = &animation.held.buffer;
        let duration = last.duration().map_or(SECOND / i64::from(DEFAULT_RATE.0), nanos);
        animation.write_held(last.pts().map_or(0, nanos) + duration, false, &self.device)?;
        Ok(animation.encoder.into_inner()?.flush()?)
    }
}

impl<W: Write> Animation<W> {
    /// Delays follow from the frames' times, so that their rounding does not add up.
    fn delay_until(&self, time: Nanos) -> i64 {
        (time - self.start + TICK / 2) / TICK - self.written
    }

    fn write_held(&mut self, end: Nanos, is_disposed_of: bool, device: &Device) -> Result<()> {
        let mut frame = match self.canvas.draw(&self.held.pixels, is_disposed_of) {
            Some(frame) => frame,
            None => self.draw_quantised(is_disposed_of, device)?,
        };
        let mut delay = self.delay_until(end).max(MIN_DELAY);
        self.written += delay;
        // A frame is written again if its delay does not fit.
        while delay > 0 {
            frame.delay = delay.try_into().unwrap_or(u16::MAX - MIN_DELAY as u16);
            delay -= i64::from(frame.delay);
            self.encoder.write_frame(&frame)?;
        }
        Ok(self.encoder.get_mut().flush()?)
    }

    fn draw_quantised(
        &mut self,
        is_disposed_of: bool,
        device: &Device,
    ) -> Result<gif::Frame<'static>> {
        let quantiser = match &mut self.quantiser {
            Some(quantiser) => quantiser,
            unset => unset.insert(Converter::new(device, &self.info.to_caps()?, QUANTISER)?),
        };
        let mut draw = |quantiser: &mut Converter| {
            let buffer = quantiser.convert(self.held.buffer.clone())?;
            let info = VideoInfo::from_caps(quantiser.output_caps())?;
            let pixels = pixels_of(&VideoFrameRef::from_buffer_ref_readable(&buffer, &info)?)?;
            anyhow::Ok(self.canvas.draw(&pixels, is_disposed_of))
        };
        if let Some(frame) = draw(quantiser)? {
            return Ok(frame);
        }
        // After an exact frame or a disposal, the pixels that the quantiser holds from earlier
        // palettes are not on the canvas, and may be too many colours to draw again.
        quantiser.reset();
        draw(quantiser)?.context("a frame has more colours than its palette")
    }
}

/// Takes RGBA or RGBx. Alpha is cut where `paletteuse` cuts it.
fn pixels_of(frame: &Frame) -> Result<Vec<Pixel>> {
    let (width, height) = (frame.width() as usize, frame.height() as usize);
    let min_alpha = if frame.info().has_alpha() { 128 } else { 0 };
    let mut pixels = Vec::with_capacity(width * height);
    for row in frame.plane_data(0)?.chunks(frame.plane_stride()[0] as usize).take(height) {
        pixels.extend(row.as_chunks().0[..width].iter().map(|&bytes| {
            let pixel = Pixel::from_le_bytes(bytes);
            if pixel >> 24 < min_alpha { TRANSPARENT } else { pixel | 255 << 24 }
        }));
    }
    Ok(pixels)
}
