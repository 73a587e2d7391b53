//! The bilateral filter at a cost that does not grow with the spatial sigma.
//!
//! This is a bilateral grid. The range Gaussian is written as two narrower ones in a row, and the
//! result of the first is sampled only at a few code values, the levels; gaussian.rs does the same
//! in space. Each sample is distributed among the levels near its value, and each level's picture
//! is blurred. A sample and a neighbour overlap most at the level halfway between their values, so
//! the weighted mean of the levels lies halfway between the sample and its filtered value.

use std::f64::consts::SQRT_2;

use super::Sigmas;
use crate::filters::blur::gaussian::{self, Polyphase, Tolerance};
use crate::plan::{KernelSource, PassBuilder, Plane, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("denoise/bilateral_levels.cl");

/// The number of levels is a multiple of this, which is a whole number of vectors on any device.
const LEVELS_AT_ONCE: usize = 16;
const MAX_LEVELS: usize = 320;
const MAX_GRID_BYTES: usize = 1 << 30;

/// Smaller weights become 0. They do not affect the result, and would lead to slow subnormal
/// numbers.
const MIN_WEIGHT: f64 = 1e-9;

pub struct Levels {
    sigmas: Sigmas,
    count: usize,
    /// The code value of the first level. The others follow `spacing` apart.
    lowest: f64,
    spacing: f64,
    horizontal: [Polyphase; 2],
    vertical: [Polyphase; 2],
}

impl Levels {
    /// Returns `None` if the grid would need too many levels or too much memory.
    pub fn new(sigmas: Sigmas, plane: Plane) -> Option<Self> {
        // Each of these approximations moves a result by about a tenth of a code value.
        let range = sigmas.range.max(10.0);
        let spacing = gaussian::grid_step(sigmas.range, 0.04 / range);
        let margin = sigmas.range / 2.0 * (2.0 * (20.0 * range).ln()).sqrt() - spacing;
        let tolerance = Tolerance { tail: 0.1 / sigmas.sensitivity(), ripple: 0.1 / range };

        let needed = ((sigmas.peak + 2.0 * margin) / spacing).ceil() + 1.0;
        if needed > MAX_LEVELS as f64 {
            return None;
        }
        let count = (needed as usize).next_multiple_of(LEVELS_AT_ONCE);
        let [horizontal, vertical] =
            [plane.width, plane.height].map(|size| gaussian::halves(sigmas.space, size, tolerance));
        let bytes = count
            * horizontal[0].outputs
            * plane.height.max(vertical[0].outputs)
            * size_of::<f32>();
        let levels = Self { sigmas, count, lowest: -margin, spacing, horizontal, vertical };
        (bytes <= MAX_GRID_BYTES).then_some(levels)
    }

    /// The cost of one sample, as the number of neighbours that the direct method handles in the
    /// same time. It was measured on a CPU.
    pub fn cost(&self) -> usize {
        self.count * (3 + 12 / self.horizontal[0].step)
    }

    pub fn plan(&self, from: Plane, planner: &mut Planner) -> Plane {
        let range_weights = self.range_weights();
        let [scatter, gather] = &self.horizontal;
        let mut grid = planner.plane(scatter.outputs * self.count, from.height, Sample::F32);
        let pass = self.pass("scatter", planner);
        scatter.run(pass.output(grid).input(from).table(&range_weights));
        for half in &self.vertical {
            grid = half.plan_vertical(grid, None, planner);
        }
        let to = planner.plane_like(from);
        let pass = self.pass("gather", planner);
        let scale = [self.lowest as f32, self.spacing as f32];
        gather.run(pass.output(to).inputs(&[from, grid]).table(&range_weights).value(scale));
        to
    }

    fn pass<'a>(&self, entry: &str, planner: &'a mut Planner) -> PassBuilder<'a> {
        let pass = planner.pass(&SOURCE, entry).define("LEVELS", self.count);
        pass.define("GATHER_TAPS", self.horizontal[1].taps)
    }

    /// Returns a table with a row for each code value, which holds its weight in each level.
    fn range_weights(&self) -> Vec<f32> {
        let range_weight = |index: usize| {
            let level = self.lowest + (index % self.count) as f64 * self.spacing;
            let value = (index / self.count) as f64;
            let range_weight = gaussian::height(value - level, self.sigmas.range / SQRT_2);
            if range_weight < MIN_WEIGHT { 0.0 } else { range_weight as f32 }
        };
        (0..(self.sigmas.peak as usize + 1) * self.count).map(range_weight).collect()
    }
}
