//! Conversions between the colour fields of caps and `Colour`.

use gst_video::{
    VideoChromaSite, VideoColorMatrix, VideoColorPrimaries, VideoColorRange, VideoColorimetry,
    VideoContentLightLevel, VideoMasteringDisplayInfo, VideoTransferFunction,
};

use crate::format::{
    Colour, Family, Matrix, PixelFormat, Primaries, Range, Siting, Transfer, VideoInfo,
};

pub const LIGHT_LEVEL: &str = "content-light-level";
pub const MASTERING: &str = "mastering-display-info";

const RANGES: &[(VideoColorRange, Range)] =
    &[(VideoColorRange::Range16_235, Range::Limited), (VideoColorRange::Range0_255, Range::Full)];
const MATRICES: &[(VideoColorMatrix, Matrix)] = &[
    (VideoColorMatrix::Rgb, Matrix::Rgb),
    (VideoColorMatrix::Bt601, Matrix::Bt601),
    (VideoColorMatrix::Bt709, Matrix::Bt709),
    (VideoColorMatrix::Bt2020, Matrix::Bt2020),
    (VideoColorMatrix::Smpte240m, Matrix::Smpte240m),
    (VideoColorMatrix::Fcc, Matrix::Fcc),
];
const PRIMARIES: &[(VideoColorPrimaries, Primaries)] = &[
    (VideoColorPrimaries::Bt709, Primaries::Bt709),
    (VideoColorPrimaries::Bt2020, Primaries::Bt2020),
    (VideoColorPrimaries::Smpteeg432, Primaries::DisplayP3),
];
const TRANSFERS: &[(VideoTransferFunction, Transfer)] = &[
    (VideoTransferFunction::Bt709, Transfer::Bt709),
    (VideoTransferFunction::Srgb, Transfer::Srgb),
    (VideoTransferFunction::Smpte2084, Transfer::Pq),
    (VideoTransferFunction::AribStdB67, Transfer::Hlg),
];

fn from_gst<T: PartialEq, M: Copy>(table: &[(T, M)], tag: T) -> Option<M> {
    table.iter().find(|(known, _)| *known == tag).map(|&(_, value)| value)
}

fn to_gst<T: Copy, M: PartialEq>(table: &[(T, M)], value: M) -> Option<T> {
    table.iter().find(|(_, known)| *known == value).map(|&(tag, _)| tag)
}

/// Reads the colour tags of caps. A missing or unknown tag is guessed from the format and the
/// height.
pub fn read(caps: &gst::Caps, format: PixelFormat, height: usize) -> Colour {
    let guess = Colour::guess(format, height);
    let Some(fields) = caps.structure(0) else { return guess };
    let siting = siting(fields).unwrap_or(guess.siting);
    let guess = Colour { siting, peak_nits: peak_nits(caps), ..guess };
    let Some(tags) = colorimetry(fields) else { return guess };
    let suits_format = |matrix: &Matrix| (*matrix == Matrix::Rgb) == (format.family == Family::Rgb);
    let (primaries, transfer) = (tags.primaries(), tags.transfer());
    let other_primaries =
        (primaries != VideoColorPrimaries::Unknown).then(|| Primaries::Other(primaries.to_iso()));
    let other_transfer =
        (transfer != VideoTransferFunction::Unknown).then(|| Transfer::Other(transfer.to_iso()));
    Colour {
        range: from_gst(RANGES, tags.range()).unwrap_or(guess.range),
        matrix: from_gst(MATRICES, tags.matrix()).filter(suits_format).unwrap_or(guess.matrix),
        primaries: from_gst(PRIMARIES, primaries).or(other_primaries).unwrap_or(guess.primaries),
        transfer: from_gst(TRANSFERS, transfer).or(other_transfer).unwrap_or(guess.transfer),
        ..guess
    }
}

/// Edits the colour fields of the input's caps to describe the output. The output is always tagged,
/// because downstream's guess from the output size could differ from what the filters assumed.
pub fn write(fields: &mut gst::StructureRef, input: &VideoInfo, output: &VideoInfo) {
    let (old, new) = (input.colour, output.colour);
    let given = colorimetry(fields);
    // Tags that still apply are left as they are, even with unknown primaries, because downstream
    // may have asked for exactly these.
    let tags_still_apply = given.is_some_and(|tags| {
        from_gst(RANGES, tags.range()) == Some(new.range)
            && from_gst(MATRICES, tags.matrix()) == Some(new.matrix)
            && (old.primaries, old.transfer) == (new.primaries, new.transfer)
    });
    if !tags_still_apply {
        fields.set("colorimetry", output_colorimetry(given, old, new).to_string());
    }

    let geometry = |info: &VideoInfo| (info.height, info.format.subsampling, info.colour.siting);
    if output.format.subsampling == (1, 1) {
        if input.format != output.format {
            fields.remove_field("chroma-site");
        }
    } else if geometry(input) != geometry(output) && siting(fields) != Some(new.siting) {
        fields.set("chroma-site", chroma_site(new.siting).to_str());
    }

    let is_hdr = |colour: Colour| matches!(colour.transfer, Transfer::Pq | Transfer::Hlg);
    if is_hdr(old) && !is_hdr(new) || old.peak_nits != new.peak_nits {
        fields.remove_fields([LIGHT_LEVEL, MASTERING]);
    }
}

/// Returns the output's colorimetry. Primaries or a transfer function that the chain did not change
/// keep the input's tag.
fn output_colorimetry(
    given: Option<VideoColorimetry>,
    old: Colour,
    new: Colour,
) -> VideoColorimetry {
    // Untagged standard-definition video is tagged `bt601`, as GStreamer itself would assume.
    let is_sd = old.matrix == Matrix::Bt601 && new.matrix == Matrix::Bt601;
    let given = given.or_else(|| is_sd.then(|| "bt601".parse().ok()).flatten());
    let kept_primaries = given.map(|tags| tags.primaries());
    let kept_primaries = kept_primaries
        .filter(|&it| it != VideoColorPrimaries::Unknown && old.primaries == new.primaries);
    let kept_transfer = given.map(|tags| tags.transfer());
    let kept_transfer = kept_transfer
        .filter(|&it| it != VideoTransferFunction::Unknown && old.transfer == new.transfer);
    let primaries = match new.primaries {
        Primaries::Other(code) => Some(VideoColorPrimaries::from_iso(code)),
        known => to_gst(PRIMARIES, known),
    };
    let transfer = match new.transfer {
        Transfer::Other(code) => Some(VideoTransferFunction::from_iso(code)),
        known => to_gst(TRANSFERS, known),
    };
    VideoColorimetry::new(
        to_gst(RANGES, new.range).unwrap_or(VideoColorRange::Unknown),
        to_gst(MATRICES, new.matrix).unwrap_or(VideoColorMatrix::Unknown),
        kept_transfer.or(transfer).unwrap_or(VideoTransferFunction::Unknown),
        kept_primaries.or(primaries).unwrap_or(VideoColorPrimaries::Unknown),
    )
}

fn colorimetry(fields: &gst::StructureRef) -> Option<VideoColorimetry> {
    fields.get::<&str>("colorimetry").ok()?.parse().ok()
}

fn siting(fields: &gst::StructureRef) -> Option<Siting> {
    let site: VideoChromaSite = fields.get::<&str>("chroma-site").ok()?.parse().ok()?;
    Some(Siting {
        left: site.contains(VideoChromaSite::H_COSITED),
        top: site.contains(VideoChromaSite::V_COSITED),
    })
}

fn chroma_site(siting: Siting) -> VideoChromaSite {
    match (siting.left, siting.top) {
        (false, false) => VideoChromaSite::JPEG,
        (true, false) => VideoChromaSite::MPEG2,
        (false, true) => VideoChromaSite::V_COSITED,
        (true, true) => VideoChromaSite::COSITED,
    }
}

/// Returns MaxCLL, or else the mastering display's maximum luminance. In both, zero means unknown.
fn peak_nits(caps: &gst::Caps) -> Option<u32> {
    const STEPS_PER_NIT: u32 = 10_000;
    let content =
        VideoContentLightLevel::from_caps(caps).map(|level| level.max_content_light_level().into());
    let display = VideoMasteringDisplayInfo::from_caps(caps)
        .map(|it| it.max_display_mastering_luminance() / STEPS_PER_NIT);
    [content, display].into_iter().flatten().find(|&nits| nits > 0)
}
