//! Writing Y4M. Interleaved YUV is parted into planes here, so that no sample changes.

use std::io::{BufWriter, Write};

use anyhow::{Context, Result};
use gst_video::prelude::*;
use gst_video::{VideoChromaSite, VideoColorRange, VideoFieldOrder, VideoFormat, VideoInfo};

use super::FRAME_MARK;
use crate::format::PixelFormat;
use crate::job::Observer;
use crate::job::encode::picture::{ALPHA_LOST, is_deep};
use crate::job::frames::packed::write_plane;
use crate::job::frames::{DEFAULT_RATE, Frame, FrameWriter, buffered};

pub struct Y4mWriter<W: Write> {
    output: BufWriter<W>,
    has_header: bool,
}

impl<W: Write> Y4mWriter<W> {
    pub fn new(output: W) -> Self {
        Self { output: buffered(output), has_header: false }
    }

    fn write_component(&mut self, frame: &Frame, component: u32) -> Result<()> {
        let format = PixelFormat::from_name(frame.info().name()).context("an unknown format")?;
        let (place, bytes, shift) =
            (format.components[component as usize], format.bytes_per_sample(), format.shift);
        let plane = place.plane as u32;
        if place.step == 1 && shift == 0 {
            return write_plane(frame, plane, &mut self.output);
        }
        let rows = frame.plane_data(plane)?.chunks(frame.plane_stride()[plane as usize] as usize);
        let mut packed = vec![0; frame.comp_width(component) as usize * bytes];
        for row in rows.take(frame.comp_height(component) as usize) {
            let samples = row[place.offset * bytes..].chunks(place.step * bytes);
            for (to, from) in packed.chunks_exact_mut(bytes).zip(samples) {
                match to {
                    [byte] => *byte = from[0],
                    word => word.copy_from_slice(
                        &(u16::from_le_bytes([from[0], from[1]]) >> shift).to_le_bytes(),
                    ),
                }
            }
            self.output.write_all(&packed)?;
        }
        Ok(())
    }
}

impl<W: Write + Send + 'static> FrameWriter for Y4mWriter<W> {
    fn format_for(&self, stream: &VideoInfo, observer: &dyn Observer) -> VideoFormat {
        if stream.has_alpha() {
            observer.notice(&format!("Y4M holds no alpha, {ALPHA_LOST}"));
        }
        if !stream.is_rgb() {
            return stream.format();
        }
        observer.notice("Y4M holds no RGB, so it is converted to 4:4:4 YUV");
        if is_deep(stream) { VideoFormat::Y44410le } else { VideoFormat::Y444 }
    }

    fn write(&mut self, frame: &Frame) -> Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            writeln!(self.output, "{}", header(frame))?;
        }
        writeln!(self.output, "{FRAME_MARK}")?;
        for component in 0..frame.n_components().min(3) {
            self.write_component(frame, component)?;
        }
        Ok(self.output.flush()?)
    }
}

fn header(frame: &Frame) -> String {
    let stream = frame.info();
    let (width, height, aspect) = (stream.width(), stream.height(), stream.par());
    let rate = if stream.fps().numer() > 0 { stream.fps() } else { DEFAULT_RATE.into() };
    let is_top_first = frame.is_tff() || stream.field_order() == VideoFieldOrder::TopFieldFirst;
    let scan = match (stream.is_interlaced(), is_top_first) {
        (false, _) => 'p',
        (true, true) => 't',
        (true, false) => 'b',
    };
    let is_full = stream.colorimetry().range() == VideoColorRange::Range0_255;
    format!(
        "YUV4MPEG2 W{width} H{height} F{}:{} I{scan} A{}:{} C{} XCOLORRANGE={}",
        rate.numer(),
        rate.denom(),
        aspect.numer(),
        aspect.denom(),
        layout_name(stream),
        if is_full { "FULL" } else { "LIMITED" }
    )
}

fn layout_name(stream: &VideoInfo) -> String {
    let (format, site) = (stream.format_info(), stream.chroma_site());
    let depth = format.depth()[0];
    if stream.is_gray() {
        return if depth > 8 { format!("mono{depth}") } else { "mono".into() };
    }
    let subsampling = match (format.w_sub()[1], format.h_sub()[1]) {
        (0, _) => "444",
        (_, 0) => "422",
        _ => "420",
    };
    match subsampling {
        _ if depth > 8 => format!("{subsampling}p{depth}"),
        "420" if site.contains(VideoChromaSite::COSITED) => "420paldv".into(),
        "420" if site.contains(VideoChromaSite::H_COSITED) => "420mpeg2".into(),
        "420" => "420jpeg".into(),
        _ => subsampling.into(),
    }
}
