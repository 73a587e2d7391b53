//! `transpose`.

use anyhow::Result;

use super::moving_pass;
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Motion, Siting, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Grid, Image, KernelSource, Lanes, Plane, Planner, Schedule};

const SOURCE: KernelSource = KernelSource::File("geometry/transpose.cl");

/// The input columns that a CPU work-item takes. They fill whole cache lines.
const BAND: usize = 64;

/// A work-group is narrow, so that its work-items share cache lines in both the input and the
/// output.
const GPU_GROUP: [usize; 2] = [8, 32];

/// A direction is a transpose, followed by a flip of either axis, of both or of none.
#[derive(Clone, Copy)]
struct Direction {
    flips_x: bool,
    flips_y: bool,
}

const DIRECTION: Param<Direction> = Param::choice(
    "dir",
    "The direction of rotation; the `_flip` ones also mirror the result top to bottom",
    "cclock_flip",
    &[
        ("cclock_flip", Direction { flips_x: false, flips_y: false }),
        ("clock", Direction { flips_x: true, flips_y: false }),
        ("cclock", Direction { flips_x: false, flips_y: true }),
        ("clock_flip", Direction { flips_x: true, flips_y: true }),
    ],
);

const PASSTHROUGH: Param<fn(&VideoInfo) -> bool> = Param::choice(
    "passthrough",
    "The shape of picture to leave as it is",
    "none",
    &[
        ("none", |_| false),
        ("landscape", |info| info.width >= info.height),
        ("portrait", |info| info.width <= info.height),
    ],
);

const COMMON: Filter = Filter {
    params: &[&DIRECTION, &PASSTHROUGH],
    changes: &[Aspect::Size, Aspect::Format],
    plan,
    reference: Reference::Frame(reference),
    ..Filter::PLAIN
};

pub static TRANSPOSE: Filter = Filter {
    name: "transpose",
    about: "Rotates the picture by 90 degrees.",
    details: "The pixel aspect ratio and the chroma siting turn with it. 4:2:2 stays 4:2:2, with \
        its chroma resampled, where FFmpeg converts to another format; put `format=yuv444p` first \
        to keep all of the chroma. FFmpeg's deprecated directions 4 to 7 are written with \
        `passthrough=landscape`.",
    examples: &["transpose=clock", "transpose=cclock:passthrough=portrait"],
    trials: &["transpose=clock", "transpose=2", "transpose=3,transpose=0:portrait"],
    ..COMMON
};

pub static TRANSPOSE_OPENCL: Filter = Filter {
    name: "transpose_opencl",
    about: "The same as `transpose`.",
    examples: &["transpose_opencl=clock_flip"],
    ..COMMON
};

/// Whether a component is subsampled along one axis only, so that transposing it gives the wrong
/// shape.
fn needs_resubsampling(info: &VideoInfo, component: usize) -> bool {
    let (hsub, vsub) = info.format.subsampling_of(component);
    hsub != vsub
}

fn transposed(input: &VideoInfo, direction: Direction) -> VideoInfo {
    let mut output = VideoInfo {
        width: input.height,
        height: input.width,
        pixel_aspect: input.pixel_aspect.recip(),
        ..*input
    };
    if input.format.subsampling == (2, 2) {
        // A flip moves left or top siting to the right or the bottom. No tag says that, so it
        // becomes centred, which is the nearest. An odd size has a co-sited sample at both ends,
        // and keeps its siting.
        let Siting { left, top } = input.colour.siting;
        output.colour.siting = Siting {
            left: top && (!direction.flips_x || input.height % 2 == 1),
            top: left && (!direction.flips_y || input.width % 2 == 1),
        };
    }
    output
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    if args.get(&PASSTHROUGH)(&input.info) {
        return Ok(input.clone());
    }
    if input.info.interlaced {
        planner.notice("transpose turns interlaced fields into columns; put `bwdif` before it");
    }
    let direction = args.get(&DIRECTION);
    planner.moves(0, Motion::TRANSPOSE.flipped([direction.flips_x, direction.flips_y]));
    let output = planner.image(transposed(&input.info, direction));
    for (component, (&from, &to)) in input.planes.iter().zip(&output.planes).enumerate() {
        let from = if direction.flips_x { from.upside_down() } else { from };
        let to = if direction.flips_y { to.upside_down() } else { to };
        if needs_resubsampling(&input.info, component) {
            let between = planner.plane(from.height, from.width, from.sample);
            transpose(planner, between, from);
            moving_pass(planner, &SOURCE, "resubsample", between)
                .output(to)
                .define("BAND", BAND)
                .int(input.info.colour.siting.left)
                .run();
        } else {
            transpose(planner, to, from);
        }
    }
    Ok(output)
}

pub fn transpose(planner: &mut Planner, to: Plane, from: Plane) {
    planner.by_schedule(|planner, schedule| {
        let squares = [from.width, from.height].map(|it| it.div_ceil(Lanes::Standard.on_gpu()));
        let grid = match schedule {
            Schedule::Cpu => Grid::Items(1, from.width.div_ceil(BAND)),
            Schedule::Gpu => Grid::ItemsInGroups { count: squares, group: GPU_GROUP },
        };
        moving_pass(planner, &SOURCE, "transpose", from)
            .output(to)
            .define("BAND", BAND)
            .grid(grid)
            .run();
    });
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    if args.get(&PASSTHROUGH)(&input.info) {
        return Ok(input.clone());
    }
    let direction = args.get(&DIRECTION);
    let info = transposed(&input.info, direction);
    Ok(Picture::from_fn(info, input.moment, |component, x, y| {
        let plane = &input.planes[component];
        let row = |x: i32| if direction.flips_x { plane.height as i32 - 1 - x } else { x };
        let column =
            if direction.flips_y { info.component_size(component).1 as i32 - 1 - y } else { y };
        if !needs_resubsampling(&info, component) {
            return plane.at(column, row(x));
        }
        let (weights, offset) =
            if info.colour.siting.left { ([0.25, 0.5, 0.25], 0.0) } else { ([0.0, 0.5, 0.5], 0.5) };
        let halved = |column: f64| -> f64 {
            let value = |tap: i32| f64::from(plane.at(column as i32, row(2 * x + tap)));
            weights.iter().zip(-1..).map(|(weight, tap)| weight * value(tap)).sum()
        };
        let position = (f64::from(column) - offset) / 2.0;
        let (first, fraction) = (position.floor(), position - position.floor());
        input.rounded(halved(first) * (1.0 - fraction) + halved(first + 1.0) * fraction)
    }))
}
