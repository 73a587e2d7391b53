//! `gblur`.

use anyhow::Result;

use super::gaussian;
use super::separable::{BLUR, Finish, Weights};
use crate::filters::{Filter, Picture, Reference, components};
use crate::param::{Args, Param};
use crate::plan::{Image, Plane, Planner, Sample};

const SIGMA: Param<f64> =
    Param::float("sigma", "The standard deviation, in samples of each plane", 0.5, 0.0..=1024.0);
const STEPS: Param<i64> = Param::int(
    "steps",
    "How closely FFmpeg approaches a Gaussian; every value gives the true one here",
    1,
    1..=6,
);
const PLANES: Param<i64> = components::planes(15);
const VERTICAL_SIGMA: Param<f64> = Param::float(
    "sigmaV",
    "The vertical standard deviation; below 0 it is `sigma`",
    -1.0,
    -1.0..=1024.0,
);

/// The error, in code values, that truncating the Gaussian may cause on each axis.
const TOLERANCE: f64 = 0.25;

/// Above this radius, blurring on a coarse grid is faster.
const MAX_DIRECT_RADIUS: usize = 16;

/// The bits that are left for a fraction when 16 bits hold the sum of two 8-bit samples.
const FRACTION_BITS: u32 = 7;

pub static GBLUR: Filter = Filter {
    name: "gblur",
    about: "Blurs with a Gaussian.",
    details: "The result is within one code value of a true Gaussian, which FFmpeg only \
        approximates. The cost stops growing at a sigma of about 5. As in FFmpeg, subsampled \
        chroma takes the same sigma as luma, and so is blurred further.",
    params: &[&SIGMA, &STEPS, &PLANES, &VERTICAL_SIGMA],
    examples: &["gblur=sigma=2", "gblur=sigma=40", "gblur=sigma=12:sigmaV=0"],
    trials: &[
        "gblur=1.5:sigmaV=0.8:planes=11",
        "gblur=7:sigmaV=30",
        "gblur=31",
        "gblur=90:sigmaV=1",
    ],
    warm_up: &[
        &["sigma=0", "sigmaV=0"],
        &["sigma=1", "sigmaV=1"],
        &["sigma=20", "sigmaV=20"],
        &["sigma=60", "sigmaV=60"],
    ],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

/// Returns the horizontal and the vertical sigma.
fn sigmas(args: &Args) -> (f64, f64) {
    let (horizontal, vertical) = (args.get(&SIGMA), args.get(&VERTICAL_SIGMA));
    (horizontal, if vertical < 0.0 { horizontal } else { vertical })
}

fn weights((horizontal, vertical): (f64, f64), error: f64) -> Weights {
    let half_kernel = |sigma| gaussian::half_kernel(sigma, gaussian::radius(sigma, error));
    Weights { horizontal: half_kernel(horizontal), vertical: half_kernel(vertical) }.normalised()
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let format = input.info.format;
    let error = TOLERANCE / f64::from(format.peak());
    let weights = weights(sigmas(args), error);
    let radius = weights.horizontal.len().max(weights.vertical.len()) - 1;
    Ok(input.map_chosen(components::chosen(args, format), |plane| match radius {
        0 => plane,
        1..=MAX_DIRECT_RADIUS => blur_directly(&weights, plane, planner),
        _ => gaussian::blur(plane, sigmas(args), error, planner),
    }))
}

fn blur_directly(weights: &Weights, plane: Plane, planner: &mut Planner) -> Plane {
    if plane.sample != Sample::U8 {
        let finish = Finish { sum: Sample::F32, source: BLUR, define: None, args: [1f32, 0.5] };
        return weights.plan_up_to(Some(MAX_DIRECT_RADIUS), &finish, plane, planner);
    }
    // Each product is rounded down, and so loses half of the last bit on average.
    let products = (weights.horizontal.len() + weights.vertical.len()) as i32;
    let finish = Finish {
        sum: Sample::U16,
        source: BLUR,
        define: Some(("FRACTION_BITS", FRACTION_BITS)),
        args: ((1 << FRACTION_BITS) + products) / 2,
    };
    weights.scaled(65536.0).plan_up_to(Some(MAX_DIRECT_RADIUS), &finish, plane, planner)
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let weights = weights(sigmas(args), 1e-7);
    Ok(input.map_chosen(components::chosen(args, input.info.format), |plane| {
        weights.apply(plane, |sum, _| input.rounded(sum))
    }))
}
