//! `nlmeans`.

use std::f64::consts::LOG2_E;

use anyhow::Result;

use super::similarity;
use crate::filters::picture::window_offsets;
use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::param::{Args, Param};
use crate::plan::{Grid, Image, KernelSource, PassBuilder, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("denoise/nlmeans.cl");

const CPU_TILE: [usize; 2] = [256, 64];
const GROUP_WIDTH: usize = 256;
/// This is also the number of samples that a GPU work-item takes along a row.
const GPU_TILE_HEIGHT: usize = 16;

const STRENGTH: Param<f64> = Param::float(
    "s",
    "The strength; with the default patch, about the noise's standard deviation in 8-bit steps",
    1.0,
    1.0..=30.0,
);
const PATCH: Param<i64> = Param::int("p", "The size of the patches that are compared", 7, 0..=99);
const CHROMA_PATCH: Param<i64> = Param::int("pc", "The same for chroma; 0 is `p`", 0, 0..=99);
const SEARCH: Param<i64> =
    Param::int("r", "The size of the window that is searched for similar patches", 15, 0..=99);
const CHROMA_SEARCH: Param<i64> = Param::int("rc", "The same for chroma; 0 is `r`", 0, 0..=99);

pub static NLMEANS: Filter = Filter {
    name: "nlmeans",
    about: "Removes noise by averaging samples whose surroundings look alike.",
    details: "An even size is made odd by adding 1. The cost grows with the square of `r`, and \
        hardly with `p`. Unlike in FFmpeg, deeper video keeps its depth, R, G and B each take the \
        luma options, and the window repeats the outermost sample at the border. Alpha is left \
        alone.",
    examples: &["nlmeans=s=4", "nlmeans=s=8:p=5:r=9"],
    trials: &["nlmeans=12:3:0:5:3", "nlmeans=30:18:1:3"],
    ..variant::<false>()
};

pub static NLMEANS_OPENCL: Filter = Filter {
    name: "nlmeans_opencl",
    about: "`nlmeans`, counting even the least alike patches, as FFmpeg's OpenCL filter does.",
    examples: &["nlmeans_opencl=10:3:0:5"],
    trials: &["nlmeans_opencl=10:3:0:3"],
    ..variant::<true>()
};

const fn variant<const OPENCL: bool>() -> Filter {
    Filter {
        params: &[&STRENGTH, &PATCH, &CHROMA_PATCH, &SEARCH, &CHROMA_SEARCH],
        plan: plan::<OPENCL>,
        reference: Reference::Frame(reference::<OPENCL>),
        max_error: 1,
        ..Filter::PLAIN
    }
}

/// What is done to one component.
#[derive(Clone, Copy)]
struct NlMeans {
    /// The radius of a patch. `search` is the radius of the search window.
    patch: usize,
    search: usize,
    /// The sum of squared differences at which a patch weighs 1/e.
    spread: f64,
    /// A patch whose sum of squared differences is at least this gets no weight.
    cutoff: i32,
}

/// Returns the settings for luma, chroma and alpha.
fn means<const OPENCL: bool>(args: &Args) -> [NlMeans; 3] {
    let spread = (10.0 * args.get(&STRENGTH)).powi(2);
    let cutoff = if OPENCL { i32::MAX } else { (spread * 255f64.ln()) as i32 };
    let radius = |length: &Param<i64>| args.get(length) as usize / 2;
    let or_lumas = |own, luma| radius(if args.get(own) == 0 { luma } else { own });
    let luma = NlMeans { patch: radius(&PATCH), search: radius(&SEARCH), spread, cutoff };
    let (patch, search) = (or_lumas(&CHROMA_PATCH, &PATCH), or_lumas(&CHROMA_SEARCH, &SEARCH));
    [luma, NlMeans { patch, search, ..luma }, NlMeans { search: 0, ..luma }]
}

impl NlMeans {
    fn tile(self, schedule: Schedule) -> [usize; 2] {
        let runs = (GROUP_WIDTH - 2 * self.patch) / GPU_TILE_HEIGHT;
        if schedule == Schedule::Cpu { CPU_TILE } else { [runs * GPU_TILE_HEIGHT, GPU_TILE_HEIGHT] }
    }

    fn pass<'a>(
        self,
        entry: &str,
        sample: Sample,
        schedule: Schedule,
        planner: &'a mut Planner,
    ) -> PassBuilder<'a> {
        let [width, height] = self.tile(schedule);
        let pass = similarity::pass(&SOURCE, entry, sample, schedule, planner)
            .define("PATCH", self.patch)
            .define("TILE_WIDTH", width)
            .define("TILE_HEIGHT", height);
        match schedule {
            Schedule::Cpu => pass,
            Schedule::Gpu => pass.define("GROUP_WIDTH", GROUP_WIDTH),
        }
    }

    fn plan(self, from: Plane, planner: &mut Planner) -> Plane {
        let to = planner.plane_like(from);
        let margin = self.patch + self.search;
        planner.by_schedule(|planner, schedule| {
            let tile = self.tile(schedule);
            let count = [from.width.div_ceil(tile[0]), from.height.div_ceil(tile[1])];
            let (grid, (width, height)) = match schedule {
                Schedule::Cpu => (
                    Grid::Items(count[0], count[1]),
                    (from.width + similarity::OVERRUN, from.height),
                ),
                Schedule::Gpu => (
                    Grid::Groups { count, size: [GROUP_WIDTH, 1] },
                    (count[0] * tile[0], count[1] * tile[1]),
                ),
            };
            let padded = planner.plane(width + 2 * margin, height + 2 * margin, from.sample);
            let pad = self.pass("pad", from.sample, schedule, planner);
            pad.output(padded).input(from).int(margin).run();
            let pass = self.pass("nlmeans", from.sample, schedule, planner).grid(grid);
            let pass = pass.output(to).input(padded).int(self.search);
            pass.float(-LOG2_E / self.spread).int(self.cutoff).run();
        });
        to
    }

    fn mean_at(self, plane: &Samples, x: i32, y: i32, depth: u32) -> f64 {
        let unit = 1i64 << (2 * (depth - 8));
        let (mut weights, mut values) = (0.0, 0.0);
        for (dx, dy) in window_offsets(self.search) {
            let squared_difference = |(i, j)| {
                let difference = plane.at(x + i, y + j) - plane.at(x + dx + i, y + dy + j);
                (i64::from(difference).pow(2) + unit / 2) / unit
            };
            let distance: i64 = window_offsets(self.patch).map(squared_difference).sum();
            if distance < i64::from(self.cutoff) {
                let weight = (-distance as f64 / self.spread).exp();
                weights += weight;
                values += weight * f64::from(plane.at(x + dx, y + dy));
            }
        }
        values / weights
    }
}

fn plan<const OPENCL: bool>(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    Ok(input.map(|component, plane| {
        let means = components::by_role(means::<OPENCL>(args), input.info.format, component);
        if means.search == 0 { plane } else { means.plan(plane, planner) }
    }))
}

fn reference<const OPENCL: bool>(args: &Args, input: &Picture) -> Result<Picture> {
    let format = input.info.format;
    Ok(input.map(|component, plane| {
        let means = components::by_role(means::<OPENCL>(args), format, component);
        Samples::from_fn(plane.width, plane.height, |x, y| {
            input.rounded(means.mean_at(plane, x, y, format.depth))
        })
    }))
}
