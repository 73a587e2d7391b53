//! Parses the pixel formats that a user names, and chooses the one that suits a stream best.

use super::colourimetry::in_format;
use crate::error::did_you_mean;
use crate::format::{Family, PixelFormat, Range, VideoInfo};

/// FFmpeg's names for hardware frames. They ask for nothing here, since our frames are always on
/// the device.
const ON_DEVICE: [&str; 6] = ["opencl", "cuda", "vaapi", "qsv", "vulkan", "drm_prime"];

/// FFmpeg's formats for linear light, which a [`Recipe`](super::Recipe) keeps in floats anyway.
const FLOATS: [&str; 4] = ["gbrpf32le", "gbrpf32", "gbrapf32le", "gbrapf32"];

/// FFmpeg's formats that we lack, and the nearest that we have.
const NEAREST: [(&str, &str); 11] = [
    ("0rgb 0bgr", "rgb0"),
    ("rgb48 rgb48le rgb48be rgba64be gbrp12 gbrp12le gbrp16 gbrp16le", "rgba64le"),
    ("gbrap12 gbrap12le gbrap16 gbrap16le bgra64 bgra64le", "rgba64le"),
    ("yuva420p16 yuva420p16le", "yuva420p10le"),
    ("yuva422p yuva422p12 yuva422p12le yuva422p16 yuva422p16le", "yuva422p10le"),
    ("yuva444p", "yuva444p10le"),
    ("yuva444p12 yuva444p12le yuva444p16 yuva444p16le", "ayuv64le"),
    ("yuv420p12 yuv420p12le yuv420p16 yuv420p16le p016 p016le", "yuv420p10le"),
    ("yuv422p12 yuv422p12le yuv422p16 yuv422p16le", "yuv422p10le"),
    ("yuv444p12 yuv444p12le yuv444p16 yuv444p16le", "yuv444p10le"),
    ("gray10 gray10le gray12 gray12le gray16be", "gray16le"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FormatRequest {
    pub format: PixelFormat,
    /// FFmpeg's `yuvj` names also ask for full range.
    pub is_full_range: bool,
}

impl FormatRequest {
    pub fn parse(name: &str) -> Result<Self, String> {
        let full_range = name.strip_prefix("yuvj").map(|rest| format!("yuv{rest}"));
        let plain = if name == "gray8" { "gray" } else { full_range.as_deref().unwrap_or(name) };
        let format = PixelFormat::from_name(plain).ok_or_else(|| unknown(name))?;
        Ok(Self { format, is_full_range: full_range.is_some() })
    }

    pub fn stream(self, input: &VideoInfo) -> VideoInfo {
        let mut output = in_format(input, self.format);
        if self.is_full_range {
            output.colour.range = Range::Full;
        }
        output
    }
}

fn unknown(name: &str) -> String {
    let names =
        || PixelFormat::ALL.iter().flat_map(|it| it.ffmpeg_name.into_iter().chain([it.name]));
    let hint = match NEAREST.iter().find(|(lacking, _)| lacking.split(' ').any(|it| it == name)) {
        Some((_, nearest)) => format!(" The nearest is `{nearest}`."),
        None => did_you_mean(name, names()),
    };
    format!("clstream has no such pixel format.{hint} `clstream filters format` lists them.")
}

/// Reads names separated by `|`. The list is empty when it only asks for frames on a device, or
/// for floats.
pub fn parse_list(text: &str) -> Result<Vec<FormatRequest>, String> {
    let names = text.split('|').map(str::trim).filter(|name| !ON_DEVICE.contains(name));
    names.filter(|name| !FLOATS.contains(name)).map(FormatRequest::parse).collect()
}

pub fn lists_only_floats(text: &str) -> bool {
    text.split('|').all(|name| FLOATS.contains(&name.trim()))
}

/// Returns `input` in the wanted format that loses the least information. Ties go to the cheapest
/// format, and then to the first.
pub fn best(wanted: &[FormatRequest], input: &VideoInfo) -> VideoInfo {
    let (from, area) = (input.format, |it: PixelFormat| it.subsampling.0 * it.subsampling.1);
    let is_planar_rgb = |it: PixelFormat| it.family == Family::Rgb && it.planes() > 1;
    let cost = |output: &VideoInfo| {
        let to = output.format;
        let losses = [
            to.family == Family::Gray && from.family != Family::Gray,
            from.has_alpha() && !to.has_alpha(),
            to.depth < from.depth,
            area(to) > area(from),
            to.family != from.family,
            output.colour.range != input.colour.range,
        ];
        let excess = (to.depth.abs_diff(from.depth), area(to).abs_diff(area(from)));
        (losses, excess, to.components.len(), to != from, is_planar_rgb(to) != is_planar_rgb(from))
    };
    wanted.iter().map(|it| it.stream(input)).min_by_key(cost).unwrap_or(*input)
}

/// As [`best`], for formats that ask for no range.
pub fn best_format(formats: &[PixelFormat], input: &VideoInfo) -> VideoInfo {
    let request = |&format| FormatRequest { format, is_full_range: false };
    best(&Vec::from_iter(formats.iter().map(request)), input)
}

/// Returns `input` in the format with alpha that loses least.
pub fn with_alpha(input: &VideoInfo) -> VideoInfo {
    let formats = PixelFormat::ALL.into_iter().filter(|format| format.has_alpha());
    best_format(&Vec::from_iter(formats), input)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_gives_the_format_that_loses_least() {
        let cases = [
            (PixelFormat::NV12, "rgba|yuv420p|nv12", PixelFormat::NV12),
            (PixelFormat::NV12, "gray|rgb24|yuv444p|I420", PixelFormat::I420),
            (PixelFormat::P010, "nv12|yuv420p10", PixelFormat::I420_10),
            (PixelFormat::RGBA, "rgb24|yuva420p", PixelFormat::A420),
            (PixelFormat::Y444, "nv12|uyvy422", PixelFormat::UYVY),
            (PixelFormat::I420, "nv12|vaapi", PixelFormat::NV12),
            (PixelFormat::YUY2, "opencl", PixelFormat::YUY2),
        ];
        for (from, list, expected) in cases {
            let chosen = best(&parse_list(list).unwrap(), &VideoInfo::new(from, 8, 8));
            assert_eq!(chosen.format, expected, "{from} to {list}");
        }
    }

    #[test]
    fn alpha_is_added_without_a_loss_of_depth_or_chroma() {
        for from in PixelFormat::ALL {
            let to = with_alpha(&VideoInfo::new(from, 8, 8)).format;
            assert!(to.has_alpha() && to.depth >= from.depth, "{from} to {to}");
            assert_eq!(to.subsampling, from.subsampling, "{from} to {to}");
        }
        assert_eq!(with_alpha(&VideoInfo::new(PixelFormat::GBR, 8, 8)).format, PixelFormat::GBRA);
    }

    #[test]
    fn an_unknown_name_gets_advice() {
        for (name, advice) in [("rgb48", "`rgba64le`"), ("nv12|yuv420", "`yuv420p`"), ("", "lists")]
        {
            let message = parse_list(name).unwrap_err();
            assert!(message.contains(advice), "{message}");
        }
    }
}
