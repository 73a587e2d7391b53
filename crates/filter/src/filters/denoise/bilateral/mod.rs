//! `bilateral`.

mod levels;
mod recursive;

use std::f64::consts::{LOG2_E, TAU};

use anyhow::Result;

use self::levels::Levels;
use self::recursive::Recursion;
use super::similarity;
use crate::filters::blur::gaussian;
use crate::filters::picture::window_offsets;
use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::format::PixelFormat;
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("denoise/bilateral.cl");

/// The direct method's limit. With more neighbours, a frame would take a CPU a minute.
const MAX_NEIGHBOURS: usize = 100_000;

/// Up to this range sigma, in code values, weights that are off by 0.75% move a result by much less
/// than half a code value.
const MAX_ROUGH_RANGE: f64 = 32.0;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Exact,
    Truncated,
    Recursive,
}

const SPACE: Param<f64> = Param::float(
    "sigmaS",
    "The standard deviation of distance, in samples of each plane",
    0.1,
    0.0..=512.0,
);
const RANGE: Param<f64> = Param::float(
    "sigmaR",
    "The standard deviation of difference, as a fraction of the largest code value",
    0.1,
    0.0..=1.0,
);
const PLANES: Param<i64> = components::planes(1);
const METHOD: Param<Method> = Param::choice(
    "method",
    "The textbook filter, OpenCV's smaller window, or FFmpeg's approximation",
    "exact",
    &[("exact", Method::Exact), ("truncated", Method::Truncated), ("recursive", Method::Recursive)],
);

pub static BILATERAL: Filter = Filter {
    name: "bilateral",
    about: "Smooths while keeping edges, by weighing neighbours by both distance and difference.",
    details: "The default `sigmaS` is FFmpeg's, and too small to change anything. `exact` is within \
        one code value of the textbook filter with two Gaussians. Its cost stops growing at a \
        `sigmaS` of about 3, or later for a `sigmaR` below 0.1, and a `sigmaS` above about 35 needs \
        a `sigmaR` of about 0.005 or more. `truncated` leaves out the neighbours beyond 1.5 \
        `sigmaS`, as OpenCV does; its cost grows with the square of `sigmaS`. `recursive` gives \
        FFmpeg's result, at a low cost that is the same for any sigmas, but it can leave \
        horizontal and vertical streaks.",
    params: &[&SPACE, &RANGE, &PLANES, &METHOD],
    examples: &[
        "bilateral=sigmaS=2:sigmaR=0.05",
        "bilateral=sigmaS=12:sigmaR=0.1:planes=7",
        "bilateral=8:0.05:method=recursive",
    ],
    trials: &[
        "bilateral=0.7:0.08:3",
        "bilateral=3.5:0.2",
        "bilateral=1.8:0.3:method=truncated",
        "bilateral=20:0.3:3:recursive",
    ],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

#[derive(Clone, Copy)]
struct Sigmas {
    space: f64,
    /// The range sigma, in code values.
    range: f64,
    peak: f64,
    method: Method,
}

impl Sigmas {
    fn new(args: &Args, format: PixelFormat) -> Self {
        let peak = f64::from(format.peak());
        Self {
            space: args.get(&SPACE),
            range: args.get(&RANGE) * peak,
            peak,
            method: args.get(&METHOD),
        }
    }

    /// An upper bound on how many code values a result moves, per fraction of the spatial weight
    /// that is left out. The worst case is a sample that is unlike all its near neighbours.
    fn sensitivity(self) -> f64 {
        let whole_weight = TAU * self.space.powi(2) + 8.0;
        whole_weight * (self.range * gaussian::height(1.0, 1.0)).max(1.0)
    }

    /// The window's radius. Unless it is truncated, neighbours beyond it cannot move a result by
    /// `error` code values.
    fn radius(self, error: f64) -> f64 {
        match self.method {
            // With a smaller sigma, even the nearest neighbour or a difference of one code value has
            // no weight, so nothing changes.
            _ if self.range < 0.1 || self.space < 0.1 => 0.0,
            Method::Truncated => (1.5 * self.space).round_ties_even().max(1.0),
            _ => self.space * (2.0 * (self.sensitivity() / error).ln()).sqrt(),
        }
    }

    /// Returns the horizontal radius of each row of the round window, from the middle row outward.
    fn spans(self) -> Vec<i32> {
        let radius = self.radius(0.5);
        (0..=radius as i32).map(|dy| (radius.powi(2) - f64::from(dy * dy)).sqrt() as i32).collect()
    }

    fn plan(self, plane: Plane, planner: &mut Planner) -> Result<Plane> {
        if self.method == Method::Recursive {
            return Ok(Recursion::new(self).plan(plane, planner));
        }
        let spans = self.spans();
        let neighbours = 4 * spans.iter().sum::<i32>() as usize;
        let is_exact = self.method == Method::Exact;
        match Levels::new(self, plane).filter(|_| is_exact) {
            _ if neighbours == 0 => Ok(plane),
            Some(levels) if levels.cost() < neighbours => Ok(levels.plan(plane, planner)),
            _ if neighbours <= MAX_NEIGHBOURS => Ok(self.plan_directly(&spans, plane, planner)),
            _ if !is_exact => Err(SPACE.reject(format!(
                "each sample would have to be compared with {neighbours} others. Lower `sigmaS`, or \
                 use another `method`."
            ))),
            _ => Err(SPACE.reject(format!(
                "with so small a `sigmaR`, each sample would have to be compared with {neighbours} \
                 others. Lower `sigmaS`, or raise `sigmaR`."
            ))),
        }
    }

    fn plan_directly(self, spans: &[i32], from: Plane, planner: &mut Planner) -> Plane {
        let radius = spans.len() - 1;
        let to = planner.plane_like(from);
        let (width, height) = (from.width + similarity::OVERRUN, from.height);
        let padded = planner.plane(width + 2 * radius, height + 2 * radius, Sample::F32);
        let falloff = [self.space, self.range].map(|sigma| (-0.5 * LOG2_E / sigma.powi(2)) as f32);
        let offsets = half_window(spans);
        planner.by_schedule(|planner, schedule| {
            let is_rough = u8::from(schedule == Schedule::Cpu && self.range <= MAX_ROUGH_RANGE);
            let pad = similarity::pass(&SOURCE, "pad", Sample::F32, schedule, planner);
            pad.define("IS_ROUGH", is_rough).output(padded).input(from).int(radius).run();
            let pass = similarity::pass(&SOURCE, "bilateral", Sample::F32, schedule, planner);
            let pass = pass.define("IS_ROUGH", is_rough).output(to).input(padded);
            let pass = match schedule {
                Schedule::Cpu => pass.table(offsets.as_flattened()).int(offsets.len()),
                Schedule::Gpu => pass.table(spans),
            };
            pass.int(radius).value(falloff).run();
        });
        to
    }
}

/// Lists one of each two opposite neighbours, as the CPU's kernel takes them.
fn half_window(spans: &[i32]) -> Vec<[i32; 3]> {
    let row = |(&span, dy): (&i32, i32)| {
        let entry = move |dx: i32| [dx, dy, ((dx * dx + dy * dy) as f32).to_bits() as i32];
        (if dy == 0 { 1 } else { -span }..=span).map(entry)
    };
    spans.iter().zip(0..).flat_map(row).collect()
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let sigmas = Sigmas::new(args, input.info.format);
    let mut output = input.clone();
    let chosen = components::chosen(args, input.info.format);
    for (plane, _) in output.planes.iter_mut().zip(chosen).filter(|&(_, is_chosen)| is_chosen) {
        *plane = sigmas.plan(*plane, planner)?;
    }
    Ok(output)
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let sigmas = Sigmas::new(args, input.info.format);
    let chosen = components::chosen(args, input.info.format);
    if sigmas.method == Method::Recursive {
        return Ok(input.map_chosen(chosen, |plane| Recursion::new(sigmas).reference(plane)));
    }
    let radius = sigmas.radius(0.05) as usize;
    let is_in_window = |&(dx, dy): &(i32, i32)| {
        sigmas.method == Method::Exact || dx * dx + dy * dy <= (radius * radius) as i32
    };
    let spatial_weights = gaussian::half_kernel(sigmas.space, radius);
    let range_weights = gaussian::half_kernel(sigmas.range, sigmas.peak as usize);
    Ok(input.map_chosen(chosen, |plane| {
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let centre = plane.at(x, y);
            let (mut weights, mut values) = (0.0, 0.0);
            for (dx, dy) in window_offsets(radius).filter(is_in_window) {
                let value = plane.at(x + dx, y + dy);
                let weight = spatial_weights[dx.unsigned_abs() as usize]
                    * spatial_weights[dy.unsigned_abs() as usize]
                    * range_weights[value.abs_diff(centre) as usize];
                weights += weight;
                values += weight * f64::from(value);
            }
            input.rounded(values / weights)
        })
    }))
}
