//! Making decoded video fit for the chain: tagged, upright, of one size, in a format that it takes.

use anyhow::Result;
use gst::prelude::*;
use gst_video::{
    VideoColorMatrix as Matrix, VideoColorPrimaries as Primaries, VideoColorRange as Range,
    VideoColorimetry, VideoFormat, VideoInfo, VideoOrientationMethod as Turn,
    VideoTransferFunction as Transfer,
};

use super::media::Media;
use crate::format::{self, PixelFormat};
use crate::job::encode::picture;
use crate::job::{ColourTags, fitting, parts};

/// The fields in which a later part of the stream may differ from its first frame.
const CHANGING: [&str; 5] = ["format", "width", "height", "pixel-aspect-ratio", "colorimetry"];

pub fn element(media: &Media, overrides: ColourTags) -> Result<gst::Element> {
    // A reader that times its own frames puts their rate in its caps.
    let rate =
        Some(media.pacing.rate).filter(|_| media.pacing.is_counted || media.reader.is_none());
    let declared = media.video.field::<String>("colorimetry").and_then(|it| it.parse().ok());
    fitted(media.turn, rate, declared, overrides)
}

/// For a stream of which only the caps are known. It keeps the frame rate that it starts with.
pub fn for_stream(turn: Option<Turn>, overrides: ColourTags) -> Result<gst::Element> {
    fitted(turn, None, None, overrides)
}

fn fitted(
    turn: Option<Turn>,
    rate: Option<gst::Fraction>,
    declared: Option<VideoColorimetry>,
    overrides: ColourTags,
) -> Result<gst::Element> {
    let mut first: Option<gst::Caps> = None;
    let bin = fitting::bin(move |caps| {
        let first = first.get_or_insert_with(|| caps.clone());
        let native = nearest_native(&VideoInfo::from_caps(first)?);
        let Some(turn) = turn else {
            return picture::conversion(caps, &picture::in_format(first, native)?).map(Some);
        };
        let mut row = picture::conversion(caps, &picture::in_format(first, turnable(native))?)?;
        let flip = parts::make("videoflip")?;
        flip.set_property("video-direction", turn);
        let back = move |caps: &gst::Caps| {
            picture::conversion(caps, &picture::in_format(caps, native)?).map(Some)
        };
        row.extend([flip, fitting::bin(back)?]);
        Ok(Some(row))
    })?;
    let mut first: Option<gst::Caps> = None;
    parts::edit_caps(&parts::pad(&bin, "sink")?, move |caps| {
        let Ok(stream) = VideoInfo::from_caps(caps) else { return };
        let Some(own) = caps.make_mut().structure_mut(0) else { return };
        let decoded = own.get::<&str>("colorimetry").ok().and_then(|it| it.parse().ok());
        let tags = colour_of(&stream, [decoded, declared], overrides);
        own.set("colorimetry", tags.to_string());
        own.set("pixel-aspect-ratio", stream.par());
        own.set_if_some("framerate", rate);
        own.remove_fields(["multiview-mode", "multiview-flags"]);
        *caps = changed_from(first.get_or_insert_with(|| caps.clone()), caps);
    });
    Ok(bin)
}

fn changed_from(first: &gst::Caps, latest: &gst::Caps) -> gst::Caps {
    let mut caps = first.clone();
    for (structure, latest) in caps.make_mut().iter_mut().zip(latest.iter()) {
        for (name, value) in latest.iter().filter(|(name, _)| CHANGING.contains(&name.as_str())) {
            structure.set_value(name, value.clone());
        }
    }
    caps
}

/// Each tag from the user, else from the first source that has it, else guessed.
fn colour_of(
    stream: &VideoInfo,
    sources: [Option<VideoColorimetry>; 2],
    overrides: ColourTags,
) -> VideoColorimetry {
    let unknown = VideoColorimetry::new(
        Range::Unknown,
        Matrix::Unknown,
        Transfer::Unknown,
        Primaries::Unknown,
    );
    let sources = [Some(overrides.applied_to(unknown)), sources[0], sources[1]];
    let known = || sources.iter().flatten();
    let is_yuv_matrix = |matrix: &Matrix| !matches!(matrix, Matrix::Unknown | Matrix::Rgb);
    let matrix = match known().map(|it| it.matrix()).find(is_yuv_matrix) {
        _ if stream.is_rgb() => Matrix::Rgb,
        Some(matrix) => matrix,
        None if format::Matrix::guess(stream.height() as usize) == format::Matrix::Bt709 => {
            Matrix::Bt709
        }
        None => Matrix::Bt601,
    };
    let (transfer, primaries) = match matrix {
        Matrix::Rgb => (Transfer::Srgb, Primaries::Bt709),
        Matrix::Bt601 => (Transfer::Bt601, Primaries::Smpte170m),
        Matrix::Bt2020 => (Transfer::Bt202010, Primaries::Bt2020),
        _ => (Transfer::Bt709, Primaries::Bt709),
    };
    let range = if stream.is_yuv() { Range::Range16_235 } else { Range::Range0_255 };
    VideoColorimetry::new(
        known().map(|it| it.range()).find(|it| *it != Range::Unknown).unwrap_or(range),
        matrix,
        known().map(|it| it.transfer()).find(|it| *it != Transfer::Unknown).unwrap_or(transfer),
        known().map(|it| it.primaries()).find(|it| *it != Primaries::Unknown).unwrap_or(primaries),
    )
}

/// The chain's format that loses least of a stream.
fn nearest_native(stream: &VideoInfo) -> VideoFormat {
    use VideoFormat::*;
    if PixelFormat::ALL.iter().any(|format| format.name == stream.name()) {
        return stream.format();
    }
    let (info, is_deep) = (stream.format_info(), picture::is_deep(stream));
    if stream.is_gray() {
        return if is_deep { Gray16Le } else { Gray8 };
    }
    match (is_deep, info.w_sub()[1] > 0, info.h_sub()[1] > 0) {
        (true, _, true) => I42010le,
        (true, true, false) => I42210le,
        (true, false, false) => Y44410le,
        (false, ..) if stream.has_alpha() => Rgba,
        (false, ..) if stream.is_rgb() => Rgb,
        (false, _, true) => I420,
        (false, true, false) => Y42b,
        (false, false, false) => Y444,
    }
}

/// A format that `videoflip` takes, and that holds all of this one.
fn turnable(format: VideoFormat) -> VideoFormat {
    match format {
        VideoFormat::P01010le => VideoFormat::I42010le,
        VideoFormat::Y42b => VideoFormat::Y444,
        VideoFormat::A420 => VideoFormat::Ayuv,
        other => other,
    }
}
