//! `convolution`.

mod matrix;
mod stencil;

use anyhow::Result;

pub use self::matrix::{ConvolutionMatrix, MatrixShape};
use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::format::PixelFormat;
use crate::param::{Args, Param};
use crate::plan::{Image, Planner};

const IDENTITY: &str = "0 0 0 0 1 0 0 0 0";
const UNBOUNDED: std::ops::RangeInclusive<f64> = 0.0..=i32::MAX as f64;
const SHAPES: &[(&str, MatrixShape)] =
    &[("square", MatrixShape::Square), ("row", MatrixShape::Row), ("column", MatrixShape::Column)];

const MATRICES: [Param<Vec<f64>>; 4] = [
    Param::numbers("0m", "The matrix for Y or R, row by row", IDENTITY),
    Param::numbers("1m", "The matrix for U or G", IDENTITY),
    Param::numbers("2m", "The matrix for V or B", IDENTITY),
    Param::numbers("3m", "The matrix for alpha", IDENTITY),
];
const GAINS: [Param<f64>; 4] =
    gains("Multiplies the sum for Y or R; 0 divides it by the matrix's total", 0.0);
const OPENCL_GAINS: [Param<f64>; 4] = gains("Multiplies the sum for Y or R", 1.0);
const BIASES: [Param<f64>; 4] = [
    Param::float("0bias", "Added to the result for Y or R", 0.0, UNBOUNDED),
    Param::float("1bias", "The same for U or G", 0.0, UNBOUNDED),
    Param::float("2bias", "The same for V or B", 0.0, UNBOUNDED),
    Param::float("3bias", "The same for alpha", 0.0, UNBOUNDED),
];
const MODES: [Param<MatrixShape>; 4] = [
    Param::choice("0mode", "The shape of the matrix for Y or R", "square", SHAPES),
    Param::choice("1mode", "The same for U or G", "square", SHAPES),
    Param::choice("2mode", "The same for V or B", "square", SHAPES),
    Param::choice("3mode", "The same for alpha", "square", SHAPES),
];

const fn gains(help: &'static str, default: f64) -> [Param<f64>; 4] {
    [
        Param::float("0rdiv", help, default, UNBOUNDED),
        Param::float("1rdiv", "The same for U or G", default, UNBOUNDED),
        Param::float("2rdiv", "The same for V or B", default, UNBOUNDED),
        Param::float("3rdiv", "The same for alpha", default, UNBOUNDED),
    ]
}

#[rustfmt::skip]
pub static CONVOLUTION: Filter = Filter {
    name: "convolution",
    about: "Applies a 3x3, 5x5 or 7x7 matrix, or a row or column of up to 49 weights.",
    details: "The result is `sum * rdiv + bias`, rounded, with bias in code values at the frame's \
        depth. The matrix is centred and not flipped. A component without options is left alone, \
        except that on RGB, G and B take R's options unless they have their own. Unlike FFmpeg \
        5.1, weights may be fractions, `rdiv` is honoured, and the border repeats the outermost \
        sample.",
    params: &[
        &MATRICES[0], &MATRICES[1], &MATRICES[2], &MATRICES[3],
        &GAINS[0], &GAINS[1], &GAINS[2], &GAINS[3],
        &BIASES[0], &BIASES[1], &BIASES[2], &BIASES[3],
        &MODES[0], &MODES[1], &MODES[2], &MODES[3],
    ],
    examples: &[
        "convolution=0 -1 0 -1 5 -1 0 -1 0",
        "convolution=0m=-1 -1 0 -1 0 1 0 1 1:0bias=128",
        "convolution=0m=1 4 6 4 1:0mode=row",
    ],
    trials: &[
        "convolution=0 -1 0 -1 5 -1 0 -1 0",
        "convolution=1 2 1 2 4 2 1 2 1:.1 .2 -.3 .4 .5 .6 -.7 .8 .9:90 -80 70 60 -50 40 30 20 -10:\
         1bias=7.5:2rdiv=1/64:2bias=100",
        "convolution=1 4 6 4 1 4 16 24 16 4 6 24 36 24 6 4 16 24 16 4 1 4 6 4 1:\
         1 2 3 4 5 6 7 8 9 8 7 6 5 4 3 2 1 2 3 4 5 6 7 8 9 8 7 6 5 4 3 2 1 2 3 4 5 6 7 8 9 8 7 6 5 4 3 2 1:\
         3 1 4 1 5 9 2 6 5 3 5 8 9 7 9 3 2:1mode=row:2mode=column",
    ],
    ..variant::<false>()
};

#[rustfmt::skip]
pub static CONVOLUTION_OPENCL: Filter = Filter {
    name: "convolution_opencl",
    about: "`convolution`, with the options of FFmpeg's OpenCL filter.",
    details: "`rdiv` is 1 by default and 0 means zero. Bias counts steps of an 8-bit picture at \
        any depth. Options belong to components whatever the memory layout, so alpha is left alone \
        unless `3m` is given, and NV12's V takes `2m`.",
    params: &[
        &MATRICES[0], &MATRICES[1], &MATRICES[2], &MATRICES[3],
        &OPENCL_GAINS[0], &OPENCL_GAINS[1], &OPENCL_GAINS[2], &OPENCL_GAINS[3],
        &BIASES[0], &BIASES[1], &BIASES[2], &BIASES[3],
    ],
    examples: &["convolution_opencl=0m=1 1 1 1 1 1 1 1 1:0rdiv=1/9:0bias=10"],
    ..variant::<true>()
};

const fn variant<const OPENCL: bool>() -> Filter {
    let reference = Reference::Frame(reference::<OPENCL>);
    Filter { plan: plan::<OPENCL>, reference, max_error: 1, ..Filter::PLAIN }
}

/// What is done to one component.
struct Convolution {
    matrix: ConvolutionMatrix,
    gain: f64,
    bias: f64,
}

fn convolutions<const OPENCL: bool>(args: &Args, format: PixelFormat) -> Result<Vec<Convolution>> {
    let for_component = |component: usize| {
        let weights = components::value(args, &MATRICES, format, component);
        let shape = components::value(args, &MODES, format, component);
        let matrix =
            ConvolutionMatrix::new(weights, shape).map_err(|e| MATRICES[component].reject(e))?;
        let gain = match components::value(args, &GAINS, format, component) {
            0.0 if !OPENCL => matrix.normalising_gain(),
            gain => gain,
        };
        let unit = if OPENCL { components::eight_bit_step(format) } else { 1.0 };
        let bias = components::value(args, &BIASES, format, component) * unit;
        Ok(Convolution { matrix, gain, bias })
    };
    // All four matrices are checked, so that a wrong one is an error even if this format lacks its
    // component.
    (0..4).map(for_component).collect()
}

fn plan<const OPENCL: bool>(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let convolutions = convolutions::<OPENCL>(args, input.info.format)?;
    Ok(input.map(|component, plane| match &convolutions[component] {
        convolution if convolution.is_identity() => plane,
        convolution => planner.stencil(convolution.stencil(input.info.format.peak()), plane),
    }))
}

fn reference<const OPENCL: bool>(args: &Args, input: &Picture) -> Result<Picture> {
    let convolutions = convolutions::<OPENCL>(args, input.info.format)?;
    Ok(input.map(|component, plane| {
        let Convolution { matrix, gain, bias } = &convolutions[component];
        Samples::from_fn(plane.width, plane.height, |x, y| {
            input.rounded(matrix.sum_at(plane, x, y) * gain + bias)
        })
    }))
}
