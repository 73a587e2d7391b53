//! `sobel`, `prewitt` and `roberts`.

use anyhow::Result;

use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::format::PixelFormat;
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner, Stencil};

const SOURCE: KernelSource = KernelSource::File("neighbourhood/edges.cl");

const PLANES: Param<i64> = components::planes(15);
const SCALE: Param<f64> =
    Param::float("scale", "Multiplies the gradient's length", 1.0, 0.0..=65535.0);
const DELTA: Param<f64> = Param::float("delta", "Added to the result", 0.0, -65535.0..=65535.0);

// The operators differ in the weight of their middle row, so that weight identifies them.
const SOBEL_MIDDLE: i32 = 2;
const PREWITT_MIDDLE: i32 = 1;
const NO_MIDDLE: i32 = 0;

const DETAILS: &str = "The result is `length * scale + delta`, rounded down, with delta in code \
    values at the frame's depth. As in FFmpeg, the default also filters chroma, which turns YUV \
    green, and alpha: `planes=1` keeps both, and `format=gray` beforehand gives white on black. \
    The border repeats the outermost sample, where FFmpeg mirrors it.";
const OPENCL_DETAILS: &str = "The result is rounded to the nearest code value, and delta counts \
    steps of an 8-bit picture at any depth. `planes` picks components whatever the memory layout.";

pub static SOBEL: Filter = Filter {
    name: "sobel",
    about: "Finds edges with the Sobel operator.",
    examples: &["sobel=planes=1", "sobel=planes=1:scale=0.5:delta=16"],
    trials: &["sobel=11:0.25:3"],
    ..variant::<SOBEL_MIDDLE, false>()
};

pub static PREWITT: Filter = Filter {
    name: "prewitt",
    about: "Finds edges with the Prewitt operator.",
    examples: &["prewitt=planes=1"],
    ..variant::<PREWITT_MIDDLE, false>()
};

pub static ROBERTS: Filter = Filter {
    name: "roberts",
    about: "Finds edges as FFmpeg's `roberts` does: from two horizontal differences, not the \
        textbook's diagonals.",
    examples: &["roberts=planes=1:scale=2"],
    ..variant::<NO_MIDDLE, false>()
};

pub static SOBEL_OPENCL: Filter = Filter {
    name: "sobel_opencl",
    about: "`sobel`, with the rounding and units of FFmpeg's OpenCL filter.",
    examples: &["sobel_opencl=1:0.5:-10"],
    ..variant::<SOBEL_MIDDLE, true>()
};

pub static PREWITT_OPENCL: Filter = Filter {
    name: "prewitt_opencl",
    about: "`prewitt`, with the rounding and units of FFmpeg's OpenCL filter.",
    examples: &["prewitt_opencl=planes=1"],
    ..variant::<PREWITT_MIDDLE, true>()
};

pub static ROBERTS_OPENCL: Filter = Filter {
    name: "roberts_opencl",
    about: "`roberts`, with the rounding and units of FFmpeg's OpenCL filter.",
    examples: &["roberts_opencl=planes=1:scale=2"],
    ..variant::<NO_MIDDLE, true>()
};

const fn variant<const MIDDLE: i32, const OPENCL: bool>() -> Filter {
    Filter {
        details: if OPENCL { OPENCL_DETAILS } else { DETAILS },
        params: &[&PLANES, &SCALE, &DELTA],
        plan: plan::<MIDDLE, OPENCL>,
        reference: Reference::Frame(reference::<MIDDLE, OPENCL>),
        max_error: 1,
        ..Filter::PLAIN
    }
}

/// Returns the offset that is added to the scaled magnitude before it is rounded down.
fn offset<const OPENCL: bool>(args: &Args, format: PixelFormat) -> f64 {
    let delta = args.get(&DELTA);
    if OPENCL { delta * components::eight_bit_step(format) + 0.5 } else { delta }
}

fn plan<const MIDDLE: i32, const OPENCL: bool>(
    args: &Args,
    input: &Image,
    planner: &mut Planner,
) -> Result<Image> {
    let format = input.info.format;
    let mut stencil = Stencil::new(&SOURCE, (1, 1))
        .float("SCALE", args.get(&SCALE))
        .float("DELTA", offset::<OPENCL>(args, format));
    if MIDDLE != NO_MIDDLE {
        stencil = stencil.define("MIDDLE", MIDDLE);
    }
    Ok(input.map_chosen(components::chosen(args, format), |plane| {
        planner.stencil(stencil.clone(), plane)
    }))
}

fn reference<const MIDDLE: i32, const OPENCL: bool>(
    args: &Args,
    input: &Picture,
) -> Result<Picture> {
    let matrices = match MIDDLE {
        NO_MIDDLE => [[1, -1, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0, -1, 1, 0, 0, 0, 0]],
        m => [[-1, 0, 1, -m, 0, m, -1, 0, 1], [-1, -m, -1, 0, 0, 0, 1, m, 1]],
    };
    let format = input.info.format;
    let (scale, offset) = (args.get(&SCALE), offset::<OPENCL>(args, format));
    Ok(input.map_chosen(components::chosen(args, format), |plane| {
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let [first, second] = matrices.map(|matrix| {
                let terms =
                    (0..).zip(matrix).map(|(i, m)| m * plane.at(x + i % 3 - 1, y + i / 3 - 1));
                f64::from(terms.sum::<i32>())
            });
            input.rounded((first.hypot(second) * scale + offset).floor())
        })
    }))
}
