//! Short symmetric separable filters, which run vertically and then horizontally.

use bytemuck::Pod;

use super::Samples;
use crate::format::MAX_SIDE;
use crate::plan::{KernelSource, Lanes, PassBuilder, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("separable.cl");

/// The `finish` function for filters that only blur.
pub const BLUR: KernelSource = KernelSource::File("blur.cl");

/// Each list runs from the centre outward.
pub struct Weights {
    pub horizontal: Vec<f64>,
    pub vertical: Vec<f64>,
}

/// The type of a filter's sums, and the kernel code that turns a sum into a sample.
pub struct Finish<T> {
    /// This is `F32`, or `U16` or `U32` if the weights are integers.
    pub sum: Sample,
    /// This source defines `finish`, and the type `FinishArgs` that `args` must match.
    pub source: KernelSource,
    pub define: Option<(&'static str, u32)>,
    pub args: T,
}

impl Weights {
    pub fn scaled(&self, factor: f64) -> Self {
        let scale =
            |half_kernel: &[f64]| half_kernel.iter().map(|weight| weight * factor).collect();
        Self { horizontal: scale(&self.horizontal), vertical: scale(&self.vertical) }
    }

    pub fn normalised(&self) -> Self {
        let normalise = |half_kernel: &[f64]| {
            let total = 2.0 * half_kernel.iter().sum::<f64>() - half_kernel[0];
            half_kernel.iter().map(|weight| weight / total).collect()
        };
        Self { horizontal: normalise(&self.horizontal), vertical: normalise(&self.vertical) }
    }

    pub fn plan<T: Pod>(&self, finish: &Finish<T>, from: Plane, planner: &mut Planner) -> Plane {
        let to = planner.plane_like(from);
        let table = self.table(finish.sum);
        planner.by_schedule(|planner, schedule| {
            let last = if schedule == Schedule::Cpu {
                self.pass(finish, "separable", planner).output(to).input(from)
            } else {
                let columns = planner.plane(from.width, from.height, finish.sum);
                let first = self.pass(finish, "separable_vertical", planner);
                first.output(columns).input(from).table(&table).run();
                self.pass(finish, "separable_horizontal", planner)
                    .output(to)
                    .inputs(&[from, columns])
            };
            last.table(&table).value(finish.args).run();
        });
        to
    }

    fn pass<'a, T>(
        &self,
        finish: &Finish<T>,
        entry: &str,
        planner: &'a mut Planner,
    ) -> PassBuilder<'a> {
        let pass = (planner.pass(&SOURCE, entry).include(&finish.source).lanes(Lanes::Wide))
            .define("SUM", finish.sum.name())
            .define("RADIUS_X", self.horizontal.len() - 1)
            .define("RADIUS_Y", self.vertical.len() - 1)
            .define("MAX_WIDTH", MAX_SIDE);
        finish.define.into_iter().fold(pass, |pass, (name, value)| pass.define(name, value))
    }

    fn table(&self, sum: Sample) -> Vec<u8> {
        let weights = self.vertical.iter().chain(&self.horizontal);
        match sum {
            Sample::U16 => weights.flat_map(|w| (w.round() as u16).to_ne_bytes()).collect(),
            Sample::U32 => weights.flat_map(|w| (w.round() as u32).to_ne_bytes()).collect(),
            _ => weights.flat_map(|&w| (w as f32).to_ne_bytes()).collect(),
        }
    }

    /// The scalar reference. `finish` gets each weighted sum and the sample at its centre.
    pub fn apply(&self, plane: &Samples, finish: impl Fn(f64, i32) -> i32) -> Samples {
        let Samples { width, height, .. } = *plane;
        let columns: Vec<f64> = (0..width * height)
            .map(|index| {
                let (x, y) = ((index % width) as i32, (index / width) as i32);
                symmetric_sum(&self.vertical, |dy| f64::from(plane.at(x, y + dy)))
            })
            .collect();
        Samples::from_fn(width, height, |x, y| {
            let row = &columns[y as usize * width..];
            let beside = |dx: i32| row[(x + dx).clamp(0, width as i32 - 1) as usize];
            finish(symmetric_sum(&self.horizontal, beside), plane.at(x, y))
        })
    }
}

fn symmetric_sum(weights: &[f64], value: impl Fn(i32) -> f64) -> f64 {
    let pairs = (1..).zip(&weights[1..]).map(|(i, weight)| weight * (value(-i) + value(i)));
    weights[0] * value(0) + pairs.sum::<f64>()
}
