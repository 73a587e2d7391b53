//! `median`.

mod network;

use anyhow::Result;

use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::param::{Args, Param};
use crate::plan::{Grid, Image, KernelSource, Lanes, Plane, Planner, Sample, Schedule};

const SLIDING: KernelSource = KernelSource::File("denoise/median_sliding.cl");
const COLUMNS: KernelSource = KernelSource::File("denoise/median_columns.cl");

const MAX_RADIUS: i64 = 127;

/// Up to this many samples in a window, a selection network is faster than a histogram.
const MAX_NETWORK_SAMPLES: usize = 49;

/// The histograms of this many work-items fill 32 KiB of local memory at 16 bits.
const GROUP_WIDTH: usize = 32;
const TILE_WIDTH: usize = 512;

const RADIUS: Param<i64> =
    Param::int("radius", "The horizontal radius of the window", 1, 1..=MAX_RADIUS);
const PLANES: Param<i64> = components::planes(15);
const VERTICAL_RADIUS: Param<i64> =
    Param::int("radiusV", "The vertical radius; 0 is `radius`", 0, 0..=MAX_RADIUS);
const PERCENTILE: Param<f64> = Param::float(
    "percentile",
    "The sample to pick, from the smallest (0) to the largest (1)",
    0.5,
    0.0..=1.0,
);

pub static MEDIAN: Filter = Filter {
    name: "median",
    about: "Replaces each sample by the median, or another percentile, of a window around it.",
    details: "Windows of up to 49 samples (radius 3) are much the fastest. Beyond that the cost \
        grows with the window, except for 8-bit video on a CPU. The border repeats the outermost \
        sample. A window may be larger than the picture, where FFmpeg shrinks it.",
    params: &[&RADIUS, &PLANES, &VERTICAL_RADIUS, &PERCENTILE],
    examples: &["median", "median=radius=8", "median=radius=2:percentile=0.25"],
    trials: &["median", "median=5:1:3:0.3"],
    plan,
    reference: Reference::Frame(reference),
    ..Filter::PLAIN
};

#[derive(Clone, Copy)]
struct RankWindow {
    /// The horizontal and the vertical radius.
    radius: [i32; 2],
    /// The number of samples that sort before the one to pick.
    rank: usize,
}

impl RankWindow {
    fn new(args: &Args) -> Self {
        let (radius_x, radius_y) = (args.get(&RADIUS) as i32, args.get(&VERTICAL_RADIUS) as i32);
        let window =
            Self { radius: [radius_x, if radius_y == 0 { radius_x } else { radius_y }], rank: 0 };
        // The product is taken in single precision, so that it truncates to the same rank as
        // FFmpeg's.
        let rank = (window.size() - 1) as f32 * args.get(&PERCENTILE) as f32;
        Self { rank: rank as usize, ..window }
    }

    fn size(self) -> usize {
        self.radius.iter().map(|&radius| 2 * radius as usize + 1).product()
    }

    fn by_histogram(self, from: Plane, planner: &mut Planner) -> Plane {
        let to = planner.plane_like(from);
        // Filling a work-item's first window costs as much as sliding it by its height, so a strip
        // is at least twice that tall.
        let rows = (4 * self.radius[1] as usize).max(64);
        let strips = from.height.div_ceil(rows);
        planner.by_schedule(|planner, schedule| {
            let pass = if schedule == Schedule::Cpu && from.sample == Sample::U8 {
                (planner.pass(&COLUMNS, "median_columns"))
                    .define("TILE_WIDTH", TILE_WIDTH)
                    .define("MAX_RADIUS", MAX_RADIUS)
                    .grid(Grid::Items(from.width.div_ceil(TILE_WIDTH), strips))
            } else {
                let count = [from.width, strips];
                (planner.pass(&SLIDING, "median_sliding").lanes(Lanes::One))
                    .define("GROUP_WIDTH", GROUP_WIDTH)
                    .grid(Grid::ItemsInGroups { count, group: [GROUP_WIDTH, 1] })
            };
            pass.output(to).input(from).value(self.radius).int(self.rank).int(rows).run();
        });
        to
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let window = RankWindow::new(args);
    let network = (window.size() <= MAX_NETWORK_SAMPLES).then(|| network::stencil(window));
    Ok(input.map_chosen(components::chosen(args, input.info.format), |plane| match &network {
        Some(stencil) => planner.stencil(stencil.clone(), plane),
        None => window.by_histogram(plane, planner),
    }))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let RankWindow { radius: [radius_x, radius_y], rank } = RankWindow::new(args);
    Ok(input.map_chosen(components::chosen(args, input.info.format), |plane| {
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let row = |dy| (-radius_x..=radius_x).map(move |dx| plane.at(x + dx, y + dy));
            *(-radius_y..=radius_y).flat_map(row).collect::<Vec<_>>().select_nth_unstable(rank).1
        })
    }))
}
