//! `boxblur`.

use anyhow::Result;

use super::box_mean::{BoxMean, MAX_RADIUS};
use crate::filters::{Filter, Picture, Reference, components};
use crate::format::VideoInfo;
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, Planner};

const VARIABLES: &[&str] = &["w", "h", "cw", "ch", "hsub", "vsub"];

/// The power is limited because each repeat is another pass over the picture.
const MAX_POWER: i64 = 64;

const RADII: [Param<Expr>; 3] = [
    Param::expr("luma_radius", "The radius of the box for luma or RGB", "2", VARIABLES)
        .aliases(&["lr"]),
    Param::expr("chroma_radius", "The same for chroma; by default luma's", "", VARIABLES)
        .aliases(&["cr"]),
    Param::expr("alpha_radius", "The same for alpha; by default luma's", "", VARIABLES)
        .aliases(&["ar"]),
];
const POWERS: [Param<i64>; 3] = [
    Param::int("luma_power", "How many times to blur luma or RGB", 2, 0..=MAX_POWER)
        .aliases(&["lp"]),
    Param::int("chroma_power", "The same for chroma; -1 is luma's", -1, -1..=MAX_POWER)
        .aliases(&["cp"]),
    Param::int("alpha_power", "The same for alpha; -1 is luma's", -1, -1..=MAX_POWER)
        .aliases(&["ap"]),
];

pub static BOXBLUR: Filter = Filter {
    name: "boxblur",
    about: "Blurs with a square box, several times over.",
    details: "`cw` and `ch` are the chroma planes' size, and `hsub` and `vsub` their subsampling. \
        The cost stops growing at a radius of 5. Unlike in FFmpeg, the border repeats the \
        outermost sample, a radius may be more than half the picture (up to 4095), and R, G and B \
        each take the luma options. The power stops at 64: `gblur=sigma=sqrt(P*R*(R+1)/3)` gives \
        the look of any power P and radius R at the cost of one.",
    examples: &["boxblur", "boxblur=10:1", "boxblur=lr='min(h,w)/20':cr='min(cw,ch)/20'"],
    trials: &["boxblur=2:2:cr=w/8:cp=1:ar=0"],
    ..COMMON
};

pub static BOXBLUR_OPENCL: Filter = Filter {
    name: "boxblur_opencl",
    about: "The same as `boxblur`.",
    details: "The border repeats the outermost sample, where FFmpeg shrinks the box.",
    examples: &["boxblur_opencl=10:1"],
    ..COMMON
};

const COMMON: Filter = Filter {
    params: &[&RADII[0], &POWERS[0], &RADII[1], &POWERS[1], &RADII[2], &POWERS[2]],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

/// The box and its number of repeats, for luma, chroma and alpha.
fn blurs(args: &Args, info: &VideoInfo) -> Result<[(BoxMean, i64); 3]> {
    let blur = |role: usize| -> Result<_> {
        let radius = radius(args, role, info)?;
        let power = Some(args.get(&POWERS[role])).filter(|&power| power >= 0);
        let power = if radius == 0 { 0 } else { power.unwrap_or(args.get(&POWERS[0])) };
        Ok((BoxMean { radius: [radius; 2], rounds_down: false }, power))
    };
    Ok([blur(0)?, blur(1)?, blur(2)?])
}

fn radius(args: &Args, role: usize, info: &VideoInfo) -> Result<usize> {
    let (hsub, vsub) = info.format.subsampling;
    let values = [
        ("w", info.width),
        ("h", info.height),
        ("cw", info.width / hsub),
        ("ch", info.height / vsub),
        ("hsub", hsub),
        ("vsub", vsub),
    ];
    let expression = args.given(&RADII[role]).unwrap_or_else(|| args.get(&RADII[0]));
    let radius = expression.eval(&values.map(|(name, value)| (name, value as f64))).trunc();
    if (0.0..=MAX_RADIUS as f64).contains(&radius) {
        return Ok(radius as usize);
    }
    Err(RADII[role].reject(format!("it comes to {radius}. Allowed: 0 to {MAX_RADIUS}.")))
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (format, blurs) = (input.info.format, blurs(args, &input.info)?);
    Ok(input.map(|component, plane| {
        let (mean, power) = components::by_role(blurs, format, component);
        (0..power).fold(plane, |plane, _| mean.plan(plane, format.peak(), planner))
    }))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let blurs = blurs(args, &input.info)?;
    Ok(input.map(|component, plane| {
        let (mean, power) = components::by_role(blurs, input.info.format, component);
        (0..power).fold(plane.clone(), |plane, _| mean.apply(&plane))
    }))
}
