//! `erosion` and `dilation`.

use anyhow::Result;

use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::format::PixelFormat;
use crate::param::{AnyParam, Args, Param};
use crate::plan::{Image, KernelSource, Planner, Stencil};

const SOURCE: KernelSource = KernelSource::File("neighbourhood/morphology.cl");

const COORDINATES: Param<i64> = Param::int(
    "coordinates",
    "The neighbours that count: add 1, 2, 4 for the row above, 8, 16 for left and right, and 32, \
     64, 128 for the row below",
    255,
    0..=255,
);

const fn threshold(name: &'static str, help: &'static str) -> Param<f64> {
    Param::float(name, help, 65535.0, 0.0..=65535.0)
}

const THRESHOLDS: [Param<f64>; 4] = [
    threshold("threshold0", "The largest change to Y or R; 0 leaves it alone"),
    threshold("threshold1", "The same for U or G"),
    threshold("threshold2", "The same for V or B"),
    threshold("threshold3", "The same for alpha"),
];

const PARAMS: &[&dyn AnyParam] =
    &[&COORDINATES, &THRESHOLDS[0], &THRESHOLDS[1], &THRESHOLDS[2], &THRESHOLDS[3]];
const OPENCL_PARAMS: &[&dyn AnyParam] =
    &[&THRESHOLDS[0], &THRESHOLDS[1], &THRESHOLDS[2], &THRESHOLDS[3], &COORDINATES];

const DETAILS: &str = "Every component is filtered on its own, chroma and alpha included. \
    Thresholds are code values at the frame's depth. On RGB, G and B take R's threshold unless \
    they have their own. The border repeats the outermost sample, where FFmpeg mirrors columns.";
const OPENCL_DETAILS: &str = "The thresholds come first, and count steps of an 8-bit picture at \
    any depth. Each component is filtered on its own, where FFmpeg lets the first channel choose \
    for all.";

pub static EROSION: Filter = Filter {
    name: "erosion",
    about: "Replaces each sample by the smallest of its 3x3 neighbourhood.",
    details: DETAILS,
    params: PARAMS,
    examples: &["erosion", "erosion=coordinates=90:threshold0=20:threshold1=0:threshold2=0"],
    trials: &[
        "erosion",
        "erosion=147:20:0:3",
        "erosion=threshold2=0,dilation=44:threshold2=0,erosion=threshold2=0",
    ],
    ..variant::<false, false>()
};

pub static DILATION: Filter = Filter {
    name: "dilation",
    about: "Replaces each sample by the largest of its 3x3 neighbourhood.",
    details: DETAILS,
    params: PARAMS,
    examples: &["dilation", "dilation=108:threshold0=30"],
    ..variant::<true, false>()
};

pub static EROSION_OPENCL: Filter = Filter {
    name: "erosion_opencl",
    about: "`erosion`, with the options of FFmpeg's OpenCL filter.",
    details: OPENCL_DETAILS,
    params: OPENCL_PARAMS,
    examples: &["erosion_opencl=20:20:20"],
    ..variant::<false, true>()
};

pub static DILATION_OPENCL: Filter = Filter {
    name: "dilation_opencl",
    about: "`dilation`, with the options of FFmpeg's OpenCL filter.",
    details: OPENCL_DETAILS,
    params: OPENCL_PARAMS,
    examples: &["dilation_opencl"],
    ..variant::<true, true>()
};

const fn variant<const DILATE: bool, const OPENCL: bool>() -> Filter {
    Filter {
        warm_up: &[&["threshold0=1"], &["threshold0=65535"]],
        plan: plan::<DILATE, OPENCL>,
        reference: Reference::Frame(reference::<DILATE, OPENCL>),
        ..Filter::PLAIN
    }
}

fn largest_change<const OPENCL: bool>(args: &Args, format: PixelFormat, component: usize) -> u32 {
    let unit = if OPENCL { components::eight_bit_step(format) } else { 1.0 };
    let threshold = components::value(args, &THRESHOLDS, format, component);
    (threshold * unit).round_ties_even() as u32
}

fn plan<const DILATE: bool, const OPENCL: bool>(
    args: &Args,
    input: &Image,
    planner: &mut Planner,
) -> Result<Image> {
    let (format, coordinates) = (input.info.format, args.get(&COORDINATES));
    let unlimited = Stencil::new(&SOURCE, (1, 1))
        .define("DILATE", u8::from(DILATE))
        .define("COORDINATES", coordinates);
    Ok(input.map(|component, plane| match largest_change::<OPENCL>(args, format, component) {
        limit if limit == 0 || coordinates == 0 => plane,
        limit if limit >= format.peak() => planner.stencil(unlimited.clone(), plane),
        limit => planner.stencil(unlimited.clone().int("THRESHOLD", limit as i32), plane),
    }))
}

fn reference<const DILATE: bool, const OPENCL: bool>(
    args: &Args,
    input: &Picture,
) -> Result<Picture> {
    const OFFSETS: [(i32, i32); 8] =
        [(-1, -1), (0, -1), (1, -1), (-1, 0), (1, 0), (-1, 1), (0, 1), (1, 1)];
    let coordinates = args.get(&COORDINATES);
    Ok(input.map(|component, plane| {
        let limit = largest_change::<OPENCL>(args, input.info.format, component) as i32;
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let centre = plane.at(x, y);
            let chosen = (0..8).filter(|bit| coordinates >> bit & 1 == 1).map(|bit| OFFSETS[bit]);
            let neighbours = chosen.map(|(dx, dy)| plane.at(x + dx, y + dy));
            let extreme = neighbours.fold(centre, if DILATE { i32::max } else { i32::min });
            extreme.clamp(centre - limit, centre + limit)
        })
    }))
}
