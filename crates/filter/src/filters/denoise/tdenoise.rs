//! `tdenoise`. Its arithmetic is in whole numbers, so that no error builds up from frame to frame.

use anyhow::Result;

use crate::filters::picture::window_offsets;
use crate::filters::{Filter, Picture, Reference, Samples};
use crate::format::MAX_SIDE;
use crate::param::{Args, Param};
use crate::plan::{Grid, Image, KernelSource, PassBuilder, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("denoise/tdenoise.cl");

/// Alpha is not filtered, because it has no noise.
const COLOURS: [bool; 4] = [true, true, true, false];

/// Noise is measured in `LATTICE` x `LATTICE` blocks, each of `BLOCK` x `BLOCK` samples.
const LATTICE: i32 = 16;
const BLOCK: i32 = 8;

/// Rows in a CPU work-item's strip.
const DENOISE_ROWS: usize = 64;

// There are three measures of motion. Each has two thresholds, in multiples of the noise level:
// where it starts to count, and where motion is certain. The first is about three standard
// deviations above what noise alone gives.
/// The sum of a 5x5 window's differences detects a faint, broad object.
const NET_CHANGE: [i32; 2] = [16, 28];
/// The sum of their absolute values detects moving texture.
const WINDOW_SAD: [i32; 2] = [35, 48];
/// One sample's difference detects a small speck.
const SAMPLE_CHANGE: [i32; 2] = [4, 6];

const STRENGTH: Param<f64> = Param::float(
    "strength",
    "The weight of earlier frames in a still part of the picture; 0 leaves it alone",
    0.75,
    0.0..=0.95,
);
const NOISE: Param<f64> = Param::float(
    "noise",
    "The noise's standard deviation, in steps of an 8-bit picture; 0 measures it in each frame",
    0.0,
    0.0..=64.0,
);

pub static TDENOISE: Filter = Filter {
    name: "tdenoise",
    about: "Removes a camera's noise by averaging over time wherever the picture stands still.",
    details: "A part that changes by more than noise explains passes unfiltered, so moving \
        objects leave no trail. It adds no delay, and starts afresh after a seek. Give `noise` if \
        more than half the frame is free of noise, as with wide black bars, or if the picture's \
        noisiest parts stay noisy. Alpha is left alone. FFmpeg has no such filter.",
    params: &[&STRENGTH, &NOISE],
    examples: &["tdenoise", "tdenoise=strength=0.9:noise=6"],
    trials: &["tdenoise", "tdenoise=0.9:2.5:enable='not(eq(n,1))'"],
    warm_up: &[&["strength=0.5", "noise=0"]],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

/// Returns the `strength` option in 256ths.
fn strength(args: &Args) -> i32 {
    (args.get(&STRENGTH) * 256.0).round() as i32
}

/// Converts the `noise` option to a noise level: a still sample's mean absolute difference from the
/// average, at 16 bits. Returns `None` if the level is to be measured.
fn given_level(args: &Args) -> Option<i32> {
    // A Gaussian's mean magnitude is 0.8 sigma, and the average adds a little noise of its own.
    Some((args.get(&NOISE) * 0.9 * 256.0).ceil() as i32).filter(|&level| level > 0)
}

fn pass<'a>(entry: &str, planner: &'a mut Planner) -> PassBuilder<'a> {
    let pair = |[from, to]: [i32; 2]| format!("{from}, {to}");
    planner
        .pass(&SOURCE, entry)
        .define("LATTICE", LATTICE)
        .define("BLOCK", BLOCK)
        .define("DENOISE_ROWS", DENOISE_ROWS)
        .define("MAX_WIDTH", MAX_SIDE)
        .define("NET_CHANGE", pair(NET_CHANGE))
        .define("WINDOW_SAD", pair(WINDOW_SAD))
        .define("SAMPLE_CHANGE", pair(SAMPLE_CHANGE))
}

fn plan_level(args: &Args, from: Plane, average: Plane, planner: &mut Planner) -> Plane {
    if let Some(level) = given_level(args) {
        return planner.constant(1, 1, Sample::I32, &[level]);
    }
    let level = planner.plane(1, 1, Sample::I32);
    let grid = Grid::Groups { count: [1, 1], size: [(LATTICE * LATTICE) as usize, 1] };
    pass("measure_noise", planner).grid(grid).output(level).inputs(&[from, average]).run();
    level
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    if strength(args) == 0 {
        return Ok(input.clone());
    }
    Ok(input.map_chosen(COLOURS, |from| {
        let average = planner.state(from.width, from.height, Sample::U16);
        let level = plan_level(args, from, average.previous, planner);
        let to = planner.plane_like(from);
        planner.by_schedule(|planner, schedule| {
            let grid = match schedule {
                Schedule::Cpu => Grid::Items(1, from.height.div_ceil(DENOISE_ROWS)),
                Schedule::Gpu => Grid::Covering(from.width, from.height),
            };
            let pass = pass("tdenoise", planner).grid(grid).outputs(&[to, average.next]);
            pass.inputs(&[from, average.previous, level]).int(strength(args)).fresh(average).run();
        });
        to
    }))
}

fn reference(args: &Args, clip: &[Picture]) -> Result<Vec<Picture>> {
    let mut average: Option<Picture> = None;
    let denoise = |picture: &Picture| {
        let unit = 1 << (16 - picture.info.format.depth);
        let fine = picture.map(|_, plane| each_sample(plane, |value| value * unit));
        let next = fine.map(|component, plane| match &average {
            Some(average) if COLOURS[component] => blended(args, plane, &average.planes[component]),
            _ => plane.clone(),
        });
        average.insert(next).map(|_, plane| each_sample(plane, |value| (value + unit / 2) / unit))
    };
    Ok(clip.iter().map(denoise).collect())
}

fn each_sample(plane: &Samples, change: impl Fn(i32) -> i32) -> Samples {
    Samples::from_fn(plane.width, plane.height, |x, y| change(plane.at(x, y)))
}

fn blended(args: &Args, plane: &Samples, average: &Samples) -> Samples {
    let level = given_level(args).unwrap_or_else(|| measured_level(plane, average));
    let ramp_value = |[from, to]: [i32; 2], measure: i32| {
        let length = (level * (to - from)).max(1);
        ((measure - level * from).clamp(0, length) * (((1 << 30) + length - 1) / length)) >> 22
    };
    let strength = strength(args);
    Samples::from_fn(plane.width, plane.height, |x, y| {
        let change = |(dx, dy)| plane.at(x + dx, y + dy) - average.at(x + dx, y + dy);
        let around = || window_offsets(2).map(change);
        let motion = ramp_value(NET_CHANGE, around().sum::<i32>().abs())
            .max(ramp_value(WINDOW_SAD, around().map(i32::abs).sum()))
            .max(ramp_value(SAMPLE_CHANGE, change((0, 0)).abs()));
        let weight = ((256 - motion) * strength) >> 2;
        plane.at(x, y) - ((change((0, 0)) * weight + (1 << 13)) >> 14)
    })
}

fn measured_level(plane: &Samples, average: &Samples) -> i32 {
    let place = |index: i32, size: usize| (size as i32 - BLOCK - 2).max(0) * index / (LATTICE - 1);
    let block_level = |block: i32| {
        let (left, top) =
            (place(block % LATTICE, plane.width), place(block / LATTICE, plane.height));
        let (mut temporal, mut spatial) = (0, 0);
        for (x, y) in (0..BLOCK * BLOCK).map(|i| (left + i % BLOCK, top + i / BLOCK)) {
            let rise = |y| plane.at(x + 2, y) - plane.at(x, y);
            temporal += (plane.at(x, y) - average.at(x, y)).abs();
            spatial += (rise(y + 2) - rise(y)).abs();
        }
        temporal.min(spatial * 2 / 3) / (BLOCK * BLOCK)
    };
    let mut levels: Vec<_> = (0..LATTICE * LATTICE).map(block_level).collect();
    levels.sort_unstable();
    let noiseless = levels.partition_point(|&level| level == 0);
    let quiet = levels[(7 * noiseless + levels.len() - 1) / 8];
    levels[levels.len() / 2].min(quiet * 4 / 3)
}
