//! Yang's recursive bilateral filter, which is what FFmpeg computes.
//!
//! A running sum goes along each row in both directions, and then along each column. At every step
//! it decays by a constant, alpha, and by a function of the difference between the two samples. So
//! a neighbour's weight depends on all the steps on the way to it, and not on its own difference.

use std::f64::consts::{LOG2_E, SQRT_2};

use super::Sigmas;
use crate::filters::denoise::similarity;
use crate::filters::{Samples, geometry};
use crate::plan::{Grid, KernelSource, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("denoise/bilateral_recursive.cl");

/// The columns that lie side by side in a plane of sums: one vector on a CPU.
const BAND: usize = 16;
const GPU_GROUP: [usize; 2] = [32, 1];

/// The steps of a walk that a work-item keeps. On a CPU they fit the L2 cache.
const CPU_SEGMENT: usize = 2048;
const GPU_SEGMENT: usize = 16;

pub struct Recursion {
    alpha: f64,
    /// The difference, in code values, over which a sum decays by a factor of e.
    range: f64,
}

impl Recursion {
    pub fn new(sigmas: Sigmas) -> Self {
        Self { alpha: (-SQRT_2 / sigmas.space).exp(), range: sigmas.range.max(1e-3) }
    }

    pub fn plan(&self, from: Plane, planner: &mut Planner) -> Plane {
        let transposed = planner.plane(from.height, from.width, from.sample);
        geometry::transpose(planner, transposed, from);
        let to = planner.plane_like(from);
        let between = sum_planes(from.width, from.height, planner);
        planner.by_schedule(|planner, schedule| {
            let segment = if schedule == Schedule::Cpu { CPU_SEGMENT } else { GPU_SEGMENT };
            let mut run = |entry, outputs: &[Plane], inputs: &[Plane], guide: Plane| {
                let checkpoints = sum_planes(guide.width, guide.height.div_ceil(segment), planner);
                let grid = match schedule {
                    Schedule::Cpu => Grid::Items(guide.width.div_ceil(BAND), 1),
                    Schedule::Gpu => {
                        Grid::ItemsInGroups { count: [guide.width, 1], group: GPU_GROUP }
                    }
                };
                similarity::pass(&SOURCE, entry, Sample::F32, schedule, planner)
                    .define("BAND", BAND)
                    .define("SEGMENT", segment)
                    .grid(grid)
                    .outputs(outputs)
                    .outputs(&checkpoints)
                    .inputs(inputs)
                    .input(guide)
                    .float(self.alpha)
                    .float(-LOG2_E / self.range)
                    .run();
            };
            run("along_rows", &between, &[], transposed);
            run("along_columns", &[to], &between, from);
        });
        to
    }

    pub fn reference(&self, plane: &Samples) -> Samples {
        let Samples { width, height, values } = plane;
        let mut sums: Vec<[f64; 2]> = values.iter().map(|&value| [value.into(), 1.0]).collect();
        let rows = (0..*height).map(|y| Vec::from_iter(y * width..(y + 1) * width));
        let columns = (0..*width).map(|x| Vec::from_iter((x..values.len()).step_by(*width)));
        for line in rows.chain(columns) {
            let steps = line.iter().map(|&index| (values[index], sums[index]));
            let (forward, backward) = (self.walk(steps.clone()), self.walk(steps.rev()));
            for ((&index, a), b) in line.iter().zip(forward).zip(backward.into_iter().rev()) {
                sums[index] = [a[0] + b[0], a[1] + b[1]];
            }
        }
        let values = sums.iter().map(|[value, weight]| (value / weight).round() as i32).collect();
        Samples { values, ..*plane }
    }

    /// Takes each sample of a line with its sums of values and of weights, and gives the running
    /// sums.
    fn walk(&self, line: impl Iterator<Item = (i32, [f64; 2])>) -> Vec<[f64; 2]> {
        let mut previous: Option<(i32, [f64; 2])> = None;
        let step = |(sample, mut sums): (i32, [f64; 2])| {
            if let Some((neighbour, carried)) = previous {
                let decay =
                    self.alpha * (-f64::from(sample.abs_diff(neighbour)) / self.range).exp();
                sums = [0, 1].map(|part| (1.0 - self.alpha) * sums[part] + decay * carried[part]);
            }
            previous = Some((sample, sums));
            sums
        };
        line.map(step).collect()
    }
}

/// Makes the planes for the values and the weights of so many columns and rows, in whole bands.
fn sum_planes(columns: usize, rows: usize, planner: &mut Planner) -> [Plane; 2] {
    let (width, bands) = (rows.next_multiple_of(BAND) * BAND, columns.div_ceil(BAND));
    [(); 2].map(|()| planner.plane(width, bands, Sample::F32))
}
