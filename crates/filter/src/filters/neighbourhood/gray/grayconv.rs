//! `grayconv`.

use anyhow::Result;

use super::{Gray, with_colours};
use crate::filters::format::in_format;
use crate::filters::neighbourhood::convolution::{ConvolutionMatrix, MatrixShape};
use crate::filters::{Aspect, Filter, Picture, Reference, colour, reduction};
use crate::format::{PixelFormat, Range, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Lanes, Planner, Schedule, float_literal};

const SOURCE: KernelSource = KernelSource::File("neighbourhood/grayconv.cl");

/// The code value of a sum of 0.
const ZERO: f64 = 32768.0;

const MATRIX: Param<Vec<f64>> =
    Param::numbers("m", "A 3x3, 5x5 or 7x7 matrix, row by row", "0 1 0 1 -4 1 0 1 0");
const GRAY: Param<Gray> = Param::choice(
    "gray",
    "How RGB becomes gray: BT.601's luma, or R/3 + G/2 + B/9 with each part rounded down",
    "luma",
    &[("luma", Gray::Luma), ("fast", Gray::Fast)],
);

pub static GRAYCONV: Filter = Filter {
    name: "grayconv",
    about: "Converts to gray and convolves in one pass, with a signed 16-bit result.",
    details: "The output is `GRAY16_LE`, and holds the weighted sum plus 32768, rounded and \
        saturated. The sum is in the input's code values, and is not divided by anything. YUV and \
        gray input give their first plane as it is. The default matrix is the Laplacian, and the \
        border repeats the outermost sample. Follow it with `normalize=depth=8` to look at it.",
    params: &[&MATRIX, &GRAY],
    examples: &["grayconv", "grayconv=m=-1 0 1 -2 0 2 -1 0 1:gray=fast,normalize=depth=8"],
    changes: &[Aspect::Format],
    plan,
    reference: Reference::Frame(reference),
    trials: &["grayconv", "grayconv=.5 0 0 0 9 0 0 -3 0 0 0 1 -7.25 0 0 0 0 0 0 0 2 0 0 0 -1:fast"],
    ..Filter::PLAIN
};

fn matrix(args: &Args) -> Result<ConvolutionMatrix> {
    ConvolutionMatrix::new(args.get(&MATRIX), MatrixShape::Square)
        .map_err(|reason| MATRIX.reject(reason))
}

fn output_info(input: &VideoInfo) -> VideoInfo {
    let mut output = in_format(input, PixelFormat::GRAY16);
    output.colour.range = Range::Full;
    output
}

/// The fastest type that holds every sum.
fn sum_type(matrix: &ConvolutionMatrix, peak: u32) -> &'static str {
    let weights = || matrix.taps.iter().map(|tap| tap.weight);
    let total = |sign: f64| weights().map(|weight| (weight * sign).max(0.0)).sum::<f64>();
    match total(1.0).max(total(-1.0)) * f64::from(peak) {
        _ if weights().any(|weight| weight.fract() != 0.0) => "float",
        largest if largest <= f64::from(i16::MAX) => "short",
        largest if largest <= f64::from(i32::MAX) => "int",
        _ => "float",
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (matrix, output) = (matrix(args)?, planner.image(output_info(&input.info)));
    let (sum, radius) = (sum_type(&matrix, input.info.format.peak()), matrix.radius());
    let literal =
        |weight: f64| if sum == "float" { float_literal(weight) } else { weight.to_string() };
    let taps =
        matrix.taps.iter().map(|tap| format!("X({}, {}, {})", tap.dx, tap.dy, literal(tap.weight)));
    let taps = taps.collect::<Vec<_>>().join(" ");

    let VideoInfo { width, height, .. } = input.info;
    planner.by_schedule(|planner, schedule| {
        let [box_width, box_height] = match schedule {
            Schedule::Cpu => [width, 32],
            Schedule::Gpu => {
                [reduction::GPU_GROUP[0] * Lanes::Wide.on_gpu(), reduction::GPU_GROUP[1]]
            }
        };
        let pass = planner.pass(&SOURCE, "grayconv").lanes(Lanes::Wide);
        let pass = (args.get(&GRAY).window(pass, input, radius.0.max(radius.1)))
            .define("SUM", sum)
            .define("EACH_TAP(X)", &taps)
            .grid(reduction::groups(
                schedule,
                width.div_ceil(box_width),
                height.div_ceil(box_height),
            ))
            .outputs(&output.planes);
        with_colours(pass, input).value([box_width as i32, box_height as i32]).run();
    });
    Ok(output)
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (matrix, gray) = (matrix(args)?, args.get(&GRAY).of(input));
    let info = output_info(&input.info);
    Ok(Picture::from_fn(info, input.moment, |_, x, y| {
        colour::nearest_code(&info, matrix.sum_at(&gray, x, y) + ZERO)
    }))
}
