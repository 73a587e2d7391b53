//! `deband`.

use std::array::from_fn;
use std::f64::consts::TAU;

use anyhow::Result;
use rayon::prelude::*;

use crate::filters::format::{convert, convert_picture};
use crate::filters::{Filter, Picture, Reference, components};
use crate::format::{PixelFormat, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("denoise/deband.cl");

const fn threshold(name: &'static str) -> Param<f64> {
    let help = "The step below which this component is smoothed, as a fraction of its range";
    Param::float(name, help, 0.02, 0.00003..=0.5)
}

static THRESHOLDS: [Param<f64>; 4] =
    [threshold("1thr"), threshold("2thr"), threshold("3thr"), threshold("4thr")];
const RANGE: Param<i64> = Param::int(
    "range",
    "The largest distance to look at; if negative, the only one",
    16,
    -32767..=32767,
)
.aliases(&["r"]);
const DIRECTION: Param<f64> = Param::float(
    "direction",
    "The largest angle to look at, in radians; if negative, the only one",
    TAU,
    -TAU..=TAU,
)
.aliases(&["d"]);
const BLUR: Param<bool> =
    Param::flag("blur", "Compares a sample with the mean of the four, not with each", true)
        .aliases(&["b"]);
const COUPLING: Param<bool> =
    Param::flag("coupling", "Changes a pixel only if all its components are flat", false)
        .aliases(&["c"]);

pub static DEBAND: Filter = Filter {
    name: "deband",
    about: "Smooths the steps in gradients.",
    details: "A sample becomes the mean of four at a random distance and angle, if it is near that \
        mean. The result is smoother with more bits, so put `format=yuv420p10le` first if the output \
        can hold them. With `coupling`, subsampled chroma is resampled to full size and back.",
    params: &[
        &THRESHOLDS[0],
        &THRESHOLDS[1],
        &THRESHOLDS[2],
        &THRESHOLDS[3],
        &RANGE,
        &DIRECTION,
        &BLUR,
        &COUPLING,
    ],
    examples: &["deband", "deband=1thr=0.04:range=24:blur=0"],
    trials: &["deband=0.1:0.05:r=9", "format=yuva444p10,deband=0.2:0.2:0.2:0.2:r=-3:b=0:c=1"],
    plan,
    reference: Reference::Frame(reference),
    ..Filter::PLAIN
};

/// Returns each pixel's horizontal and vertical offset, row by row. The hash is FFmpeg's, and gives
/// its pattern only with the host's sine.
fn offsets(args: &Args, info: &VideoInfo) -> Vec<[i16; 2]> {
    let (range, direction) = (args.get(&RANGE) as f32, args.get(&DIRECTION) as f32);
    let offset = |index: usize| {
        let (x, y) = ((index % info.width) as f32, (index / info.width) as f32);
        let hash = (x * 12.9898 + y * 78.233).sin() * 43758.547;
        let up_to = |limit: f32| if limit < 0.0 { -limit } else { limit * (hash - hash.floor()) };
        let (sin, cos) = up_to(direction).sin_cos();
        [cos, sin].map(|part| (part * up_to(range).trunc()) as i16)
    };
    (0..info.width * info.height).into_par_iter().map(offset).collect()
}

fn thresholds(args: &Args, format: PixelFormat) -> [i32; 4] {
    from_fn(|i| {
        (format.peak() as f32 * components::value(args, &THRESHOLDS, format, i) as f32) as i32
    })
}

/// Returns the stream in which it works, and how many components are judged together.
fn grouping(args: &Args, info: &VideoInfo) -> (VideoInfo, usize) {
    if !args.get(&COUPLING) {
        return (*info, 1);
    }
    let format =
        if info.format.subsampling == (1, 1) { info.format } else { info.format.as_planar_444() };
    (VideoInfo { format, ..*info }, format.components.len())
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (info, group) = grouping(args, &input.info);
    let offsets = planner.constant(info.width, info.height, Sample::I32, &offsets(args, &info));
    let full = convert(input, info, planner);
    let output = planner.image(info);
    let groups = full.planes.chunks(group).zip(output.planes.chunks(group));
    for ((from, to), thresholds) in groups.zip(thresholds(args, info.format).chunks(group)) {
        (planner.pass(&SOURCE, "deband").input(offsets))
            .inputs(&from_fn::<_, 4, _>(|index| from[index % group]))
            .value(from_fn::<_, 4, _>(|index| thresholds[index % group]))
            .int(args.get(&BLUR))
            .pointwise(from, to);
    }
    Ok(convert(&output, input.info, planner))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (info, group) = grouping(args, &input.info);
    let (full, offsets) = (convert_picture(input, info), offsets(args, &info));
    let (thresholds, blurs) = (thresholds(args, info.format), args.get(&BLUR));
    let output = Picture::from_fn(info, input.moment, |component, x, y| {
        let [dx, dy] = offsets[y as usize * info.width + x as usize].map(i32::from);
        let corners = [(dx, dy), (dx, -dy), (-dx, dy), (-dx, -dy)];
        let around = |index: usize| corners.map(|(dx, dy)| full.planes[index].at(x + dx, y + dy));
        let mean = |index| around(index).iter().sum::<i32>() / 4;
        let is_flat = |index: usize| {
            let compared = if blurs { [mean(index); 4] } else { around(index) };
            compared.iter().all(|it| (it - full.planes[index].at(x, y)).abs() < thresholds[index])
        };
        let changes = (component / group * group..).take(group).all(is_flat);
        if changes { mean(component) } else { full.planes[component].at(x, y) }
    });
    Ok(convert_picture(&output, input.info))
}
