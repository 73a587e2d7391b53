//! Choosing an output's size and format among those that downstream takes.

use anyhow::{Result, anyhow};
use gst::CapsIntersectMode::First;
use gst::prelude::*;

use super::frame::Format;
use super::{caps, colour};
use crate::chain::Fixed;
use crate::error::usage;
use crate::filters::best_format;
use crate::format::{Colour, Fraction, PixelFormat, Primaries, Transfer, VideoInfo};

/// What the element after a source pad has said that it takes.
#[derive(Clone, PartialEq)]
pub struct Offer(gst::Caps);

impl Offer {
    pub fn after(pad: &impl IsA<gst::Pad>) -> Self {
        Self(pad.peer_query_caps(None))
    }

    /// Returns the stream to send in place of `own`, which the chain makes from `model`. That is
    /// `own` itself whenever downstream takes it, whatever downstream would prefer.
    pub fn choose(&self, model: &Format, own: &VideoInfo, fixed: Fixed) -> Option<VideoInfo> {
        let caps_of = |info: &VideoInfo| caps::output_caps(&model.caps, &model.info, info).ok();
        let takes = |info: &VideoInfo| caps_of(info).is_some_and(|it| it.can_intersect(&self.0));
        if takes(own) {
            return Some(*own);
        }
        let supported = self.0.intersect_with_mode(&caps::supported(), First);
        let with_open = |fields: &[&[&str]]| {
            let rest = caps::without(caps_of(own)?, &fields.concat());
            Some(supported.intersect_with_mode(&rest, First)).filter(|it| !it.is_empty())
        };
        let format_fields = if fixed.format { &[] } else { caps::FORMAT_FIELDS };
        let keeping_size = with_open(&[format_fields]);
        let keeps_size = keeping_size.is_some();
        let allowed = keeping_size
            .or_else(|| with_open(&[format_fields, caps::SIZE_FIELDS]).filter(|_| !fixed.size))?;

        let allowing = |format: &PixelFormat| {
            let named = gst::Structure::builder("video/x-raw").field("format", format.name).build();
            allowed.iter().find_map(|fields| fields.intersect(&named))
        };
        let formats = PixelFormat::ALL.into_iter().filter(|format| allowing(format).is_some());
        let formats = Vec::from_iter(formats);
        let format = best_format(&formats, own).format;
        let fields = allowing(&format)?;
        let sized = if keeps_size { *own } else { resized(own, format, &fields)? };
        // The height decides which matrix RGB gets, so the format comes after the size.
        let converted = best_format(&[format], &sized);
        [Some(converted), retagged(&converted, fields)].into_iter().flatten().find(takes)
    }

    /// The error for frames that downstream does not take.
    pub fn refusal(&self, pad: &impl IsA<gst::Pad>, format: &Format) -> anyhow::Error {
        let element = pad.as_ref().parent().map(|element| element.name()).unwrap_or_default();
        let Format { info, caps, .. } = format;
        let problem = format!(
            "the chain makes {info} frames, which the element after {element} does not take"
        );
        match self.choose(format, info, Fixed::default()).filter(|wanted| wanted != info) {
            Some(wanted) => usage(format!(
                "{problem}. It takes {wanted} with the pixel aspect {}, but the chain sets its own size \
                 or format. Make the two agree, or leave one open. The caps are: {caps}",
                wanted.pixel_aspect
            )),
            None => anyhow!(
                "{problem}; end the chain with `fps`, `tonemap` or a deinterlacer, or add \
                 videoconvert. The caps are: {caps}"
            ),
        }
    }
}

pub fn ensure_downstream_takes(src_pad: &gst::Pad, format: &Format) -> Result<()> {
    let mut query = gst::query::AcceptCaps::new(&format.caps);
    // An unlinked pad gives no answer, and may yet be linked.
    if !src_pad.peer_query(&mut query) || query.result() {
        return Ok(());
    }
    Err(Offer::after(src_pad).refusal(src_pad, format))
}

/// Returns the stream at the nearest size that `fields` allow. To keep the picture's shape it
/// changes the other side if it can, and else the pixel aspect.
fn resized(own: &VideoInfo, format: PixelFormat, fields: &gst::Structure) -> Option<VideoInfo> {
    const ASPECT: &str = "pixel-aspect-ratio";
    let as_float = |it: Fraction| *it.numer() as f64 / *it.denom() as f64;
    let nearest_side = |name: &str, wanted: usize| {
        let mut fields = fields.clone();
        fields.fixate_field_nearest_int(name, wanted.min(i32::MAX as usize) as i32);
        fields.get::<i32>(name).ok().map(|side| side as usize)
    };
    let nearest_aspect = |wanted: Fraction| {
        let mut fields = fields.clone();
        if !fields.has_field(ASPECT) {
            return Some(wanted);
        }
        fields.fixate_field_nearest_fraction(ASPECT, caps::to_gst_fraction(wanted).ok()?);
        caps::positive(fields.get(ASPECT).ok()?)
    };
    let on_screen = own.pixel_aspect * Fraction::new(own.width as i64, own.height as i64);
    let mut pixel_aspect = nearest_aspect(own.pixel_aspect)?;
    let shape = as_float(on_screen) / as_float(pixel_aspect);
    // Encoders need whole chroma samples.
    let whole = |side: f64, step: usize| {
        ((side / step as f64).round() as usize).max(1).saturating_mul(step)
    };
    let (hsub, vsub) = format.subsampling;

    let mut height = nearest_side("height", own.height)?;
    let width = nearest_side("width", whole(height as f64 * shape, hsub))?;
    let keeps_shape = |height: usize| {
        let errors = [width as f64 - height as f64 * shape, height as f64 - width as f64 / shape];
        errors.iter().any(|error| error.abs() <= 1.0)
    };
    if !keeps_shape(height) {
        height = nearest_side("height", whole(width as f64 / shape, vsub))?;
    }
    if !keeps_shape(height) {
        pixel_aspect = nearest_aspect(on_screen / Fraction::new(width as i64, height as i64))?;
    }
    Some(VideoInfo { width, height, pixel_aspect, ..*own })
}

/// Returns the stream with the colour tags that `fields` ask for. As with `videoconvert`, only the range
/// and the matrix are converted, so HDR and a wide gamut cannot be given other tags.
fn retagged(own: &VideoInfo, mut fields: gst::Structure) -> Option<VideoInfo> {
    fields.fixate();
    let [has_tags, has_site] = ["colorimetry", "chroma-site"].map(|name| fields.has_field(name));
    let wanted = colour::read(&fields.into(), own.format, own.height);
    let siting = if has_site { wanted } else { own.colour }.siting;
    let tags = if has_tags { wanted } else { own.colour };
    let colour = Colour { siting, peak_nits: own.colour.peak_nits, ..tags };
    let unusual = |Colour { primaries, transfer, .. }| {
        let is_wide = matches!(primaries, Primaries::Bt2020 | Primaries::DisplayP3);
        let is_high = matches!(transfer, Transfer::Pq | Transfer::Hlg | Transfer::LINEAR);
        (is_wide.then_some(primaries), is_high.then_some(transfer))
    };
    (unusual(colour) == unusual(own.colour)).then_some(VideoInfo { colour, ..*own })
}
