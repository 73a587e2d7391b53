//! Short symmetric separable filters, which run vertically and then horizontally.

use crate::filters::Samples;
use crate::format::MAX_SIDE;
use crate::plan::{
    KernelSource, KernelValue, Lanes, PassBuilder, Plane, Planner, Sample, Schedule,
};

const SOURCE: KernelSource = KernelSource::File("blur/separable.cl");

/// The `finish` function for filters that only blur.
pub const BLUR: KernelSource = KernelSource::File("blur/blur.cl");

/// Each list runs from the centre outward.
pub struct Weights {
    pub horizontal: Vec<f64>,
    pub vertical: Vec<f64>,
}

/// The type of a filter's sums, and the kernel code that turns a sum into a sample.
pub struct Finish<T> {
    /// This is `F32`, or `U16` or `U32` if the weights are integers.
    pub sum: Sample,
    /// This source defines `finish`, and the type `FINISH_ARGS` that `args` must match.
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

    pub fn plan<T: KernelValue>(
        &self,
        finish: &Finish<T>,
        from: Plane,
        planner: &mut Planner,
    ) -> Plane {
        self.plan_up_to(None, finish, from, planner)
    }

    /// With a `max_radius`, one program serves all weights up to it, so a change of radius compiles
    /// nothing. Without one, the program is for this radius alone, and a little faster.
    pub fn plan_up_to<T: KernelValue>(
        &self,
        max_radius: Option<usize>,
        finish: &Finish<T>,
        from: Plane,
        planner: &mut Planner,
    ) -> Plane {
        let to = planner.plane_like(from);
        let radius = [&self.horizontal, &self.vertical].map(|half_kernel| half_kernel.len() - 1);
        let unrolled = radius.map(|own| max_radius.unwrap_or(own));
        let run = |planner: &mut Planner, entry: &str, output: Plane, inputs: &[Plane]| {
            let pass = (planner.pass(&SOURCE, entry).include(&finish.source).lanes(Lanes::Wide))
                .define("SUM", finish.sum.name())
                .define("RADIUS_X", unrolled[0])
                .define("RADIUS_Y", unrolled[1])
                .define("VARIABLE_RADIUS", u8::from(max_radius.is_some()))
                .define("MAX_WIDTH", MAX_SIDE);
            let pass =
                finish.define.iter().fold(pass, |pass, (name, value)| pass.define(name, value));
            let pass = self.add_table(pass.output(output).inputs(inputs), finish.sum, unrolled);
            let pass = pass.value(radius.map(|radius| radius as i32));
            if output == to { pass.value(finish.args).run() } else { pass.run() }
        };
        planner.by_schedule(|planner, schedule| {
            if schedule == Schedule::Cpu {
                return run(planner, "separable", to, &[from]);
            }
            let columns = planner.plane(from.width, from.height, finish.sum);
            run(planner, "separable_vertical", columns, &[from]);
            run(planner, "separable_horizontal", to, &[from, columns]);
        });
        to
    }

    /// Adds the weights in the type of the sums, each half kernel padded to its `unrolled` radius.
    fn add_table<'a>(
        &self,
        pass: PassBuilder<'a>,
        sum: Sample,
        unrolled: [usize; 2],
    ) -> PassBuilder<'a> {
        let halves = [(&self.vertical, unrolled[1]), (&self.horizontal, unrolled[0])];
        let weights = halves.into_iter().flat_map(|(half_kernel, radius)| {
            (0..=radius).map(|index| half_kernel.get(index).copied().unwrap_or(0.0))
        });
        match sum {
            Sample::U16 => pass.table(&Vec::from_iter(weights.map(|it| it.round() as u16))),
            Sample::U32 => pass.table(&Vec::from_iter(weights.map(|it| it.round() as u32))),
            _ => pass.table(&Vec::from_iter(weights.map(|it| it as f32))),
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
