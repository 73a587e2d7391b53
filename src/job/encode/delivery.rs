//! Bringing filtered video to the format that an output takes.
//!
//! `videoconvert` only moves samples about here. Its arithmetic is up to five levels out between
//! YUV and RGB whatever its settings, so that is done by the `format` filter.

use std::sync::Mutex;

use anyhow::Result;
use gst::prelude::*;
use gst_video::{VideoColorMatrix, VideoColorRange, VideoFormat, VideoFormatInfo, VideoInfo};

use super::picture;
use crate::device::Device;
use crate::element::Converter;
use crate::format::PixelFormat;
use crate::job::{faults, fitting, parts};

/// An element that gives every frame the size of the first, and the format that `choose` names
/// for the first.
pub fn element(
    device: Option<&str>,
    mut choose: impl FnMut(&VideoInfo) -> VideoFormat + Send + 'static,
) -> Result<gst::Element> {
    let device = device.map(str::to_owned);
    let (mut format, mut wanted) = (None, None);
    fitting::bin(move |caps| {
        let stream = VideoInfo::from_caps(caps)?;
        let format = *format.get_or_insert_with(|| choose(&stream));
        let (mut caps, mut row) = (caps.clone(), Vec::new());
        if let Some(step) = step_on_device(&stream, format) {
            let converter = Converter::new(
                &Device::open(device.as_deref())?,
                &caps,
                &format!("format={}", step.name),
            )?;
            caps = converter.output_caps().clone();
            row.push(converting(converter)?);
        }
        let wanted = match &mut wanted {
            Some(wanted) => wanted,
            unset => unset.insert(picture::in_format(&caps, format)?),
        };
        row.extend(picture::conversion(&caps, wanted)?);
        Ok(Some(row))
    })
}

/// The element, if one is needed, that brings a stream to limited range, and to a `matrix` that is
/// given by its name in the `scale` filter.
pub fn limiter(
    caps: &gst::Caps,
    matrix: Option<(VideoColorMatrix, &str)>,
    device: Option<&str>,
) -> Result<Option<gst::Element>> {
    let stream = VideoInfo::from_caps(caps)?;
    let is_full = stream.is_yuv() && stream.colorimetry().range() == VideoColorRange::Range0_255;
    let matrix =
        matrix.filter(|(matrix, _)| !stream.is_gray() && *matrix != stream.colorimetry().matrix());
    if !is_full && matrix.is_none() {
        return Ok(None);
    }
    let chain =
        format!("scale=out_range=limited:out_color_matrix={}", matrix.map_or("auto", |it| it.1));
    let device = device.map(str::to_owned);
    let fit = move |caps: &gst::Caps| {
        let converter = Converter::new(&Device::open(device.as_deref())?, caps, &chain)?;
        Ok(Some(vec![converting(converter)?]))
    };
    fitting::bin(fit).map(Some)
}

/// The format that the device must make on the way to `target`, if any.
fn step_on_device(stream: &VideoInfo, target: VideoFormat) -> Option<PixelFormat> {
    let (have, want) = (stream.format_info(), VideoFormatInfo::from_format(target));
    let kind = |it: &VideoFormatInfo| (it.is_yuv(), it.is_rgb(), it.depth()[0]);
    let is_420 = |it: &VideoFormatInfo| it.is_yuv() && it.h_sub()[1] > 0;
    // By field, videoconvert would read a row of chroma that such frames lack.
    let lacks_row = stream.is_interlaced() && !stream.height().is_multiple_of(4) && is_420(&have);
    if kind(&have) == kind(&want) && (is_420(&want) || !lacks_row) {
        return None;
    }
    // The filter subsamples by frame, which would mix the colours of two fields.
    let needs_fields = stream.is_interlaced() && is_420(&want) && !is_420(&have);
    let step = match target {
        _ if needs_fields && want.depth()[0] > 8 => VideoFormat::I42210le,
        _ if needs_fields => VideoFormat::Y42b,
        _ => target,
    };
    PixelFormat::from_name(step.to_str()).filter(|_| step != stream.format())
}

/// An element that passes each frame through `converter`.
pub fn converting(converter: Converter) -> Result<gst::Element> {
    fitting::passage(|pad| {
        let made = converter.output_caps().clone();
        parts::edit_caps(pad, move |caps| *caps = made.clone());
        // A pool from downstream would hold frames of the other format.
        pad.add_probe(gst::PadProbeType::QUERY_DOWNSTREAM, |_, probed| {
            match probed.query().map(|query| query.view()) {
                Some(gst::QueryView::Allocation(_)) => gst::PadProbeReturn::Drop,
                _ => gst::PadProbeReturn::Ok,
            }
        });
        let converter = Mutex::new(converter);
        pad.add_probe(gst::PadProbeType::BUFFER, move |pad, probed| {
            let Some(buffer) = probed.buffer_mut() else { return gst::PadProbeReturn::Ok };
            match parts::lock(&converter).convert(buffer.clone()) {
                Ok(converted) => *buffer = converted,
                Err(error) => {
                    pad.parent_element().inspect(|element| faults::post(element, &error));
                    probed.flow_res = Err(gst::FlowError::Error);
                    return parts::DISCARD;
                }
            }
            gst::PadProbeReturn::Ok
        });
    })
}
