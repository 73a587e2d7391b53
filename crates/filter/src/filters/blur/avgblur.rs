//! `avgblur`.

use anyhow::Result;

use super::box_mean::BoxMean;
use crate::filters::{Filter, Picture, Reference, components};
use crate::param::{Args, Param};
use crate::plan::{Image, Planner};

const RADIUS: Param<i64> = Param::int("sizeX", "The horizontal radius of the box", 1, 1..=1024);
const PLANES: Param<i64> = components::planes(15);
const VERTICAL_RADIUS: Param<i64> =
    Param::int("sizeY", "The vertical radius; 0 is `sizeX`", 0, 0..=1024);

pub static AVGBLUR: Filter = Filter {
    name: "avgblur",
    about: "Replaces each sample by the mean of a box around it.",
    details: "The mean is rounded down, and the cost stops growing at a size of 5. A box may be \
        larger than the picture, where FFmpeg shrinks it.",
    examples: &["avgblur=10", "avgblur=sizeX=30:sizeY=1:planes=1"],
    trials: &["avgblur=6:11:21", "avgblur=2:1:4", "avgblur=300:1"],
    ..variant::<false>()
};

pub static AVGBLUR_OPENCL: Filter = Filter {
    name: "avgblur_opencl",
    about: "`avgblur`, rounded to the nearest as by FFmpeg's OpenCL filter.",
    details: "The border repeats the outermost sample, where FFmpeg shrinks the box.",
    examples: &["avgblur_opencl=10"],
    ..variant::<true>()
};

const fn variant<const OPENCL: bool>() -> Filter {
    Filter {
        params: &[&RADIUS, &PLANES, &VERTICAL_RADIUS],
        plan: plan::<OPENCL>,
        reference: Reference::Frame(reference::<OPENCL>),
        max_error: 1,
        ..Filter::PLAIN
    }
}

fn mean<const OPENCL: bool>(args: &Args) -> BoxMean {
    let (radius_x, radius_y) = (args.get(&RADIUS) as usize, args.get(&VERTICAL_RADIUS) as usize);
    BoxMean {
        radius: [radius_x, if radius_y == 0 { radius_x } else { radius_y }],
        rounds_down: !OPENCL,
    }
}

fn plan<const OPENCL: bool>(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (format, mean) = (input.info.format, mean::<OPENCL>(args));
    let chosen = components::chosen(args, format);
    Ok(input.map_chosen(chosen, |plane| mean.plan(plane, format.peak(), planner)))
}

fn reference<const OPENCL: bool>(args: &Args, input: &Picture) -> Result<Picture> {
    let chosen = components::chosen(args, input.info.format);
    Ok(input.map_chosen(chosen, |plane| mean::<OPENCL>(args).apply(plane)))
}
