//! Bringing raw video to the format and size that its consumer takes, and doing no more.

use anyhow::{Result, ensure};
use gst::prelude::*;
use gst_video::{VideoColorMatrix, VideoColorRange, VideoColorimetry, VideoFormat, VideoInfo};

use crate::format::{Matrix, PixelFormat};
use crate::job::time::as_f64;
use crate::job::{Observer, parts};

/// How a notice ends that says that an output holds no alpha.
pub const ALPHA_LOST: &str = "so it is dropped; ProRes, FFV1, .png and .raw keep it";

pub fn is_deep(stream: &VideoInfo) -> bool {
    stream.format_info().depth()[0] > 8
}

pub fn is_hdr(stream: &VideoInfo) -> bool {
    use gst_video::VideoTransferFunction::{AribStdB67, Smpte2084};
    matches!(stream.colorimetry().transfer(), Smpte2084 | AribStdB67)
}

pub fn mark_progressive(caps: &mut gst::Caps) {
    for fields in caps.make_mut().iter_mut() {
        fields.set("interlace-mode", "progressive");
        fields.remove_field("field-order");
    }
}

/// The raw video that an encoder takes from system memory.
pub fn accepted_by(encoder: &gst::Element) -> gst::Caps {
    let caps = encoder.sink_pads().first().map(|pad| pad.pad_template_caps());
    caps.unwrap_or_else(gst::Caps::new_any).intersect(&gst::Caps::new_empty_simple("video/x-raw"))
}

/// The format to feed an encoder: 4:2:0 at the stream's depth if it takes that, else the next best.
pub fn format_for(encoder: &gst::Element, stream: &VideoInfo) -> VideoFormat {
    use VideoFormat::{I420, I42010le, I42210le, Nv12, P01010le, Rgb, Y42b, Y444};
    let deep = [I42010le, P01010le].into_iter().filter(|_| is_deep(stream));
    let own = Some(stream.format()).filter(|&format| format == Nv12);
    let accepted = accepted_by(encoder);
    let mut choices =
        deep.chain(own).chain([I420, Nv12, stream.format(), I42210le, Y42b, Y444, Rgb]);
    let takes = |format: &VideoFormat| {
        accepted.can_intersect(&gst_video::VideoCapsBuilder::new().format(*format).build())
    };
    choices.find(takes).unwrap_or(I420)
}

/// The caps of a stream once it is in `format`. Tags that still hold are kept.
pub fn in_format(caps: &gst::Caps, format: VideoFormat) -> Result<gst::Caps> {
    let stream = VideoInfo::from_caps(caps)?;
    let mut caps = caps.clone();
    if stream.format() == format {
        return Ok(caps);
    }
    let target = gst_video::VideoFormatInfo::from_format(format);
    let tags = stream.colorimetry();
    let (range, matrix) = if target.is_rgb() {
        (VideoColorRange::Range0_255, VideoColorMatrix::Rgb)
    } else if stream.is_yuv() || (stream.is_gray() && target.is_gray()) {
        (tags.range(), tags.matrix())
    } else if Matrix::guess(stream.height() as usize) == Matrix::Bt709 {
        (VideoColorRange::Range16_235, VideoColorMatrix::Bt709)
    } else {
        (VideoColorRange::Range16_235, VideoColorMatrix::Bt601)
    };
    let tags = VideoColorimetry::new(range, matrix, tags.transfer(), tags.primaries());
    for structure in caps.make_mut().iter_mut() {
        structure.set("format", format.to_str());
        structure.set("colorimetry", tags.to_string());
        if stream.format_info().h_sub() != target.h_sub() || !target.is_yuv() {
            structure.remove_field("chroma-site");
        }
    }
    Ok(caps)
}

/// The elements that turn one kind of raw video into another; none if they are the same.
/// A different shape is kept between black bars.
pub fn conversion(from: &gst::Caps, to: &gst::Caps) -> Result<Vec<gst::Element>> {
    let (have, want) = (VideoInfo::from_caps(from)?, VideoInfo::from_caps(to)?);
    let mut row = Vec::new();
    if have.format() != want.format() || have.colorimetry() != want.colorimetry() {
        row.push(converter(&have, &want)?);
    }
    if (have.width(), have.height(), have.par()) != (want.width(), want.height(), want.par()) {
        let scaler = parts::make_with("videoscale", &[("n-threads", "0"), ("method", "catrom")])?;
        scaler.set_property("add-borders", stretch(&have, &want) != 1.0);
        row.push(scaler);
    }
    if !row.is_empty() {
        let mut wanted = gst_video::VideoCapsBuilder::new()
            .format(want.format())
            .width(want.width() as i32)
            .height(want.height() as i32)
            .pixel_aspect_ratio(want.par());
        if !want.is_gray() {
            wanted = wanted.field("colorimetry", want.colorimetry().to_string());
        }
        row.push(parts::caps_filter(&wanted.build())?);
    }
    Ok(row)
}

/// The chain that does the resizing of a [`conversion`], if there is any and the filters take the
/// format. Unlike `videoscale`, it gives the same picture from a hardware decoder's format.
pub fn resizing(have: &VideoInfo, want: &VideoInfo) -> Option<String> {
    let (width, height, par) = (want.width(), want.height(), want.par());
    let is_needed = (have.width(), have.height(), have.par()) != (width, height, par);
    let part = |side: u32, share: f64| match share < 1.0 {
        true => ((f64::from(side) * share / 2.0).round() as u32 * 2).max(2).min(side),
        false => side,
    };
    let stretch = stretch(have, want);
    let (across, down) = (part(width, stretch), part(height, stretch.recip()));
    let bars = format!("pad={width}:{height}:(ow-iw)/2:(oh-ih)/2,");
    let bars = if (across, down) == (width, height) { "" } else { &bars };
    (is_needed && PixelFormat::from_name(have.name()).is_some())
        .then(|| format!("scale={across}:{down}:interl=-1,{bars}setsar={par}:max=65535"))
}

/// How much wider one picture's shape is than the other's. The sizes of one stream, such as
/// 426x240 and 640x360, seldom have quite the same shape, so a small difference counts as none.
fn stretch(have: &VideoInfo, want: &VideoInfo) -> f64 {
    Some(shape(have) / shape(want)).filter(|ratio| (ratio - 1.0).abs() > 0.02).unwrap_or(1.0)
}

fn converter(have: &VideoInfo, want: &VideoInfo) -> Result<gst::Element> {
    let depth = |stream: &VideoInfo| stream.format_info().depth()[0];
    let dither = if depth(want) < depth(have) { "bayer" } else { "none" };
    let converter = parts::make_with("videoconvert", &[("n-threads", "0"), ("dither", dither)])?;
    let tags = have.colorimetry();
    if have.is_gray() && want.is_yuv() && tags.range() != want.colorimetry().range() {
        // videoconvert changes the range only along with the matrix. To gray, all are alike.
        let other = VideoColorimetry::new(
            tags.range(),
            VideoColorMatrix::Fcc,
            tags.transfer(),
            tags.primaries(),
        );
        parts::edit_caps(&parts::pad(&converter, "sink")?, move |caps| {
            caps.make_mut().set("colorimetry", other.to_string());
        });
    }
    Ok(converter)
}

/// The element that crops a stream to an even size on the axes that are named, if it needs one,
/// and that size. Each field of an interlaced stream gets an even height.
pub fn even_cropper(
    stream: &VideoInfo,
    (horizontal, vertical): (bool, bool),
    consumer: &str,
    observer: &dyn Observer,
) -> Result<(Option<gst::Element>, (u32, u32))> {
    let (width, height) = (stream.width(), stream.height());
    let rows = (1 + u32::from(vertical)) * (1 + u32::from(vertical && stream.is_interlaced()));
    let (right, bottom) = (width % (1 + u32::from(horizontal)), height % rows);
    let (even_width, even_height) = (width - right, height - bottom);
    if right + bottom == 0 {
        return Ok((None, (width, height)));
    }
    ensure!(even_width > 0 && even_height > 0, "{width}x{height} is too small for {consumer}");
    let need = if !vertical {
        "an even width"
    } else if stream.is_interlaced() {
        "an even width and, when interlaced, a height that is a multiple of 4"
    } else {
        "an even size"
    };
    observer.notice(&format!(
        "{consumer} needs {need}: {width}x{height} is cropped to {even_width}x{even_height}"
    ));
    let (right, bottom) = (right.to_string(), bottom.to_string());
    let cropper = parts::make_with("videocrop", &[("right", &right), ("bottom", &bottom)])?;
    Ok((Some(cropper), (even_width, even_height)))
}

/// The displayed width over the height.
fn shape(stream: &VideoInfo) -> f64 {
    as_f64(stream.par()) * f64::from(stream.width()) / f64::from(stream.height())
}
