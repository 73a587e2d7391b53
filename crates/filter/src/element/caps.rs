//! Conversions between GStreamer caps and `VideoInfo`.

use anyhow::{Context, Result, ensure};
use gst::prelude::*;
use gst_video::{VideoFormat, VideoInterlaceMode};

use super::colour;
use super::frame::nanoseconds;
use crate::chain::Chain;
use crate::filters::Aspect;
use crate::format::{
    Field, FieldMarks, Fraction, Layout, MAX_SIDE, PixelFormat, PlaneLayout, VideoInfo,
};
use crate::plan::Length;

pub const SIZE_FIELDS: &[&str] = &["width", "height", "pixel-aspect-ratio"];
pub const FORMAT_FIELDS: &[&str] =
    &["format", "colorimetry", "chroma-site", colour::LIGHT_LEVEL, colour::MASTERING];

pub fn supported() -> gst::Caps {
    in_formats(&PixelFormat::ALL)
}

/// Answers a caps query: those of the `possible` caps that its `filter` allows, in the filter's order.
pub fn answer(filter: Option<&gst::Caps>, possible: gst::Caps) -> gst::Caps {
    let Some(filter) = filter else { return possible };
    let allowed = filter.intersect_with_mode(&possible, gst::CapsIntersectMode::First);
    let preferred = in_formats(PixelFormat::PREFERRED);
    let preferred = allowed.intersect_with_mode(&preferred, gst::CapsIntersectMode::First);
    if preferred.is_empty() { allowed } else { preferred }
}

fn in_formats(formats: &[PixelFormat]) -> gst::Caps {
    let formats = formats.iter().map(|format| VideoFormat::from_string(format.name));
    let sides = 1..=MAX_SIDE as i32;
    let caps = gst_video::VideoCapsBuilder::new().format_list(formats);
    caps.width_range(sides.clone()).height_range(sides).build()
}

/// Reads fixed caps. Missing colour tags get the usual guesses.
pub fn video_info(caps: &gst::Caps) -> Result<VideoInfo> {
    let parsed = parse(caps)?;
    let name = parsed.format().to_str();
    let format =
        PixelFormat::from_name(name).with_context(|| format!("cannot filter {name} frames"))?;
    let mode = parsed.interlace_mode();
    ensure!(
        !matches!(mode, VideoInterlaceMode::Fields | VideoInterlaceMode::Alternate),
        "cannot filter frames whose fields are stored apart; add `deinterlace` before clfilter"
    );
    let height = parsed.height() as usize;
    let info = VideoInfo {
        format,
        width: parsed.width() as usize,
        height,
        colour: colour::read(caps, format, height),
        pixel_aspect: positive(parsed.par()).unwrap_or(Fraction::ONE),
        rate: positive(parsed.fps()),
        interlaced: mode != VideoInterlaceMode::Progressive,
        field_marks: FieldMarks::Unchanged,
    };
    info.check_size()?;
    Ok(info)
}

/// Returns GStreamer's default plane offsets and strides for these caps.
pub fn layout_of(caps: &gst::Caps) -> Result<Layout> {
    let parsed = parse(caps)?;
    let planes = parsed.offset().iter().zip(parsed.stride());
    let planes = planes.map(|(&offset, &stride)| PlaneLayout { offset, stride: stride as usize });
    Ok(Layout { planes: planes.collect(), size: parsed.size() })
}

/// Makes the output caps by editing the input's, so that fields that we do not know are kept.
pub fn output_caps(caps: &gst::Caps, input: &VideoInfo, output: &VideoInfo) -> Result<gst::Caps> {
    let mut caps = caps.clone();
    let fields = caps.make_mut().structure_mut(0).context("the caps are empty")?;
    fields.set("format", output.format.name);
    fields.set("width", output.width as i32);
    fields.set("height", output.height as i32);
    if output.pixel_aspect != input.pixel_aspect {
        fields.set("pixel-aspect-ratio", to_gst_fraction(output.pixel_aspect)?);
    }
    if output.rate != input.rate {
        fields.set("framerate", to_gst_fraction(output.rate.unwrap_or(Fraction::ZERO))?);
        fields.remove_field("max-framerate");
    }
    if input.interlaced && !output.interlaced {
        fields.set("interlace-mode", "progressive");
        fields.remove_field("field-order");
    }
    if output.interlaced && !input.interlaced {
        fields.set("interlace-mode", "mixed");
    }
    if let FieldMarks::First(field) = output.field_marks {
        let order = if field == Field::Top { "top-field-first" } else { "bottom-field-first" };
        fields.set("field-order", order);
    }
    colour::write(fields, input, output);
    Ok(caps)
}

/// Returns the caps fields that the chain may change. Caps queries leave these unconstrained,
/// because they cannot be worked out backwards: no input size follows from `scale=iw/2:-2` and an
/// output size.
pub fn fields_changed_by(chain: &Chain) -> Vec<&'static str> {
    let aspects: [(_, &[_]); 3] = [
        (Aspect::Size, SIZE_FIELDS),
        (Aspect::Format, FORMAT_FIELDS),
        (Aspect::Rate, &["framerate", "max-framerate", "interlace-mode", "field-order"]),
    ];
    let changed = aspects.into_iter().filter(|&(aspect, _)| chain.changes(aspect));
    changed.flat_map(|(_, fields)| fields).copied().collect()
}

/// Asks upstream how long its stream is. A still picture has neither a rate nor a duration.
pub fn length(sink_pad: &gst::Pad, info: &VideoInfo) -> Length {
    match sink_pad.peer_query_duration().and_then(nanoseconds) {
        Some(0) if info.rate.is_none() => Length::Still,
        Some(0) | None => Length::Unknown,
        Some(time) => Length::About(time),
    }
}

pub fn without(mut caps: gst::Caps, fields: &[&str]) -> gst::Caps {
    caps.make_mut()
        .iter_mut()
        .for_each(|structure| structure.remove_fields(fields.iter().copied()));
    caps
}

fn parse(caps: &gst::Caps) -> Result<gst_video::VideoInfo> {
    let parsed = caps.is_fixed().then(|| gst_video::VideoInfo::from_caps(caps).ok());
    parsed.flatten().with_context(|| format!("these caps do not describe raw video: {caps}"))
}

pub fn positive(fraction: gst::Fraction) -> Option<Fraction> {
    let (numerator, denominator) = (fraction.numer(), fraction.denom());
    (numerator > 0 && denominator > 0).then(|| Fraction::new(numerator.into(), denominator.into()))
}

/// Converts to the 32-bit fraction that caps hold, approximating a ratio that does not fit.
pub fn to_gst_fraction(fraction: Fraction) -> Result<gst::Fraction> {
    let (numerator, denominator) = (*fraction.numer(), *fraction.denom());
    match (i32::try_from(numerator), i32::try_from(denominator)) {
        (Ok(numerator), Ok(denominator)) => Ok(gst::Fraction::new(numerator, denominator)),
        _ => gst::Fraction::approximate_f64(numerator as f64 / denominator as f64)
            .with_context(|| format!("caps cannot hold the ratio {fraction}")),
    }
}
