//! `colorkey` and `chromakey`.

use std::f64::consts::SQRT_2;

use anyhow::Result;

use crate::filters::colour::{self, Affine, GainOffset};
use crate::filters::format::{as_yuv, convert, convert_picture, in_format, with_alpha};
use crate::filters::{Aspect, Filter, Picture, Reference, Samples};
use crate::format::{Family, PixelFormat, Range, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, PassBuilder, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("adjust/key.cl");

const COLOR: Param<[u8; 4]> = Param::colour("color", "The colour to take out", "black");
const SIMILARITY: Param<f64> = Param::float(
    "similarity",
    "How far from it a pixel is still transparent; 1 takes out everything",
    0.01,
    0.00001..=1.0,
);
const BLEND: Param<f64> =
    Param::float("blend", "The further distance over which pixels turn opaque", 0.0, 0.0..=1.0);
const YUV: Param<bool> = Param::flag("yuv", "Reads `color` as 8-bit Y, U and V", false);

pub static COLORKEY: Filter = Filter {
    name: "colorkey",
    about: "Makes pixels transparent that are near a colour in RGB.",
    details: "The key replaces any alpha that the picture had. The depth is kept. YUV stays \
        YUV, where FFmpeg converts it to RGB. At 8 bits, YUV and gray leave as `yuva420p`; put \
        `format=rgba` first to keep full-size chroma. Follow it with \
        `overlay=file=IMAGE:behind=1` for a new background.",
    examples: &["colorkey=0x00ff00:0.3:0.1"],
    trials: &["colorkey=0x508c64:0.1:0.3", "colorkey=white:0.45"],
    ..colorkey::<false>()
};

pub static COLORKEY_OPENCL: Filter = Filter {
    name: "colorkey_opencl",
    about: "`colorkey`, with the distances of FFmpeg's OpenCL filter.",
    details: "Black and white are 1.73 apart, not 1.",
    examples: &["colorkey_opencl=green:0.3:0.1"],
    ..colorkey::<true>()
};

pub static CHROMAKEY: Filter = Filter {
    name: "chromakey",
    about: "Makes pixels transparent whose chroma is near a colour's, however bright they are.",
    details: "The distance is the mean over 3x3 pixels. As in FFmpeg, `color` becomes chroma by \
        full-range BT.601 whatever the stream's tags, so even an exact match needs a `similarity` \
        of about 0.1. The output's format is as for `colorkey`.",
    params: &[&COLOR, &SIMILARITY, &BLEND, &YUV],
    examples: &["chromakey=0x00ff00:0.15:0.05"],
    changes: &[Aspect::Format],
    plan: plan_chromakey,
    reference: Reference::Frame(chromakey_reference),
    max_error: 1,
    trials: &["chromakey=green:0.1:0.2", "chromakey=0x007090:0.2:yuv=1"],
    ..Filter::PLAIN
};

const fn colorkey<const OPENCL: bool>() -> Filter {
    Filter {
        params: &[&COLOR, &SIMILARITY, &BLEND],
        changes: &[Aspect::Format],
        plan: plan_colorkey::<OPENCL>,
        reference: Reference::Frame(colorkey_reference::<OPENCL>),
        max_error: 1,
        ..Filter::PLAIN
    }
}

/// Maps a distance from the key to alpha, which is 0 up to `start` and then rises by `slope`.
#[derive(Clone, Copy)]
struct Ramp {
    start: f64,
    slope: f64,
}

impl Ramp {
    /// `unit` is the distance that the options count as 1.
    fn new(args: &Args, unit: f64) -> Self {
        const STEP: f64 = 1e30;
        let blend = args.get(&BLEND);
        let slope = if blend > 0.0001 { (blend * unit).recip() } else { STEP };
        Self { start: args.get(&SIMILARITY) * unit, slope }
    }

    fn for_rgb<const OPENCL: bool>(args: &Args) -> Self {
        Self::new(args, if OPENCL { 1.0 } else { 3f64.sqrt() })
    }

    fn for_chroma(args: &Args) -> Self {
        Self::new(args, 255.0 * SQRT_2)
    }
}

fn key_rgb(args: &Args) -> [f64; 3] {
    let [red, green, blue, _] = args.get(&COLOR);
    [red, green, blue].map(|code| f64::from(code) / 255.0)
}

/// Returns the map from code values to the difference from the key's chroma, in 8-bit steps. Its
/// luma result is 0.
fn from_key(args: &Args, info: &VideoInfo) -> Affine {
    let mut full_601 = VideoInfo { format: PixelFormat::Y444, ..as_yuv(info) };
    full_601.colour.range = Range::Full;
    let key = if args.get(&YUV) {
        key_rgb(args).map(|part| part * 255.0)
    } else {
        colour::from_rgb(&full_601).apply(key_rgb(args)).map(|code| (code - 0.001).round())
    };
    let yuv = if info.format.family == Family::Yuv { *info } else { as_yuv(info) };
    let gain = 0.5f64.powi(yuv.format.depth as i32 - 8);
    let [u, v] = [key[1], key[2]].map(|code| GainOffset { gain, offset: -code });
    let less_key = Affine::from([GainOffset { gain: 0.0, offset: 0.0 }, u, v]);
    match info.format.family {
        Family::Yuv => less_key,
        _ => colour::to_rgb(info).then(&colour::from_rgb(&yuv)).then(&less_key),
    }
}

fn keyed_stream(info: &VideoInfo) -> VideoInfo {
    let format = match info.format {
        PixelFormat::BGR | PixelFormat::BGRX => PixelFormat::BGRA,
        PixelFormat { family: Family::Yuv | Family::Gray, depth: 8, .. } => PixelFormat::A420,
        _ => return with_alpha(info),
    };
    in_format(info, format)
}

/// Plans either key filter. `arguments` adds the kernel's arguments that follow `ramp`.
fn keyed(
    input: &Image,
    planner: &mut Planner,
    (entry, ramp): (&str, Ramp),
    arguments: impl FnOnce(PassBuilder<'_>) -> PassBuilder<'_>,
) -> Image {
    let (format, to) = (input.info.format, keyed_stream(&input.info));
    if format.family == Family::Yuv && format.subsampling != to.format.subsampling {
        planner.notice(format!(
            "{entry}: {format} becomes 4:2:0, the only 8-bit YUV format that has alpha"
        ));
    }
    let mut output = convert(input, to, planner);
    output.planes[3] = planner.plane(to.width, to.height, Sample::of(format));
    let colours = [0, 1, 2].map(|index| *input.planes.get(index).unwrap_or(&input.planes[0]));
    let pass =
        colour::pass(planner, (&SOURCE, entry), format.subsampling, (format.depth, format.depth))
            .grid(colour::covering(colours[1]))
            .output(output.planes[3])
            .inputs(&colours)
            .value([ramp.start as f32, ramp.slope as f32]);
    arguments(pass).run();
    output
}

fn plan_colorkey<const OPENCL: bool>(
    args: &Args,
    input: &Image,
    planner: &mut Planner,
) -> Result<Image> {
    let [red, green, blue] = key_rgb(args).map(|part| part as f32);
    Ok(keyed(input, planner, ("colorkey", Ramp::for_rgb::<OPENCL>(args)), |pass| {
        pass.value(colour::to_rgb(&input.info).argument()).value([red, green, blue, 0.0])
    }))
}

fn plan_chromakey(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    Ok(keyed(input, planner, ("chromakey", Ramp::for_chroma(args)), |pass| {
        pass.value(from_key(args, &input.info).argument())
    }))
}

fn keyed_picture(input: &Picture, ramp: Ramp, distance: impl Fn(i32, i32) -> f64) -> Picture {
    let mut output = convert_picture(input, keyed_stream(&input.info));
    let peak = f64::from(output.info.format.peak());
    output.planes[3] = Samples::from_fn(input.info.width, input.info.height, |x, y| {
        (((distance(x, y) - ramp.start) * ramp.slope).clamp(0.0, 1.0) * peak) as i32
    });
    output
}

fn length(parts: [f64; 3]) -> f64 {
    parts.iter().map(|part| part * part).sum::<f64>().sqrt()
}

fn colorkey_reference<const OPENCL: bool>(args: &Args, input: &Picture) -> Result<Picture> {
    let (key, to_rgb) = (key_rgb(args), colour::to_rgb(&input.info));
    Ok(keyed_picture(input, Ramp::for_rgb::<OPENCL>(args), |x, y| {
        let rgb = to_rgb.apply(colour::pixel_at(input, x, y));
        length([0, 1, 2].map(|index| rgb[index].clamp(0.0, 1.0) - key[index]))
    }))
}

fn chromakey_reference(args: &Args, input: &Picture) -> Result<Picture> {
    let from_key = from_key(args, &input.info);
    Ok(keyed_picture(input, Ramp::for_chroma(args), |x, y| {
        let near = (0..9).map(|i| colour::pixel_at(input, x + i % 3 - 1, y + i / 3 - 1));
        near.map(|pixel| length(from_key.apply(pixel))).sum::<f64>() / 9.0
    }))
}
