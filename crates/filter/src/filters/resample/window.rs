//! Resampling a window that moves with each frame, by fractions of a pixel. The device makes the
//! tables.

use std::sync::Arc;

use super::passes::{Passes, STAGED_ROWS, STRIP, WEIGHT_BITS, is_fixed_point_precise};
use crate::filters::{Picture, Samples};
use crate::format::{Moment, Motion, VideoInfo};
use crate::plan::{
    Grid, Image, KernelSource, PassBuilder, PerFrame, Plane, Planner, Sample, Schedule,
};

const SOURCE: KernelSource = KernelSource::File("scale/window.cl");

/// The part of the input that shows. It lies within the input.
#[derive(Clone, Copy)]
pub struct Window {
    /// Its top left corner, in pixels.
    pub corner: [f64; 2],
    /// The input's size over its own.
    pub zoom: f64,
}

impl Window {
    pub const WHOLE: Self = Self { corner: [0.0; 2], zoom: 1.0 };

    pub fn motion(self, input: &VideoInfo) -> Motion {
        let Self { corner: [x, y], zoom } = self;
        Motion::in_pixels(input, input, [[zoom, 0.0, -x * zoom], [0.0, zoom, -y * zoom]])
    }

    /// Returns for each axis the position in the input of a component's first output sample, and
    /// the step to the next.
    fn lines(self, input: &VideoInfo, output: &VideoInfo, component: usize) -> [[f32; 2]; 2] {
        let ((hsub, vsub), siting) = (input.format.subsampling_of(component), input.colour.siting);
        let line = |corner: f64, from: usize, to: usize, subsampling: usize, is_cosited| {
            let step = from as f64 / to as f64 / self.zoom;
            let offset = if is_cosited { 0.5 / subsampling as f64 } else { 0.5 };
            [corner / subsampling as f64 + offset * (step - 1.0), step].map(|it| it as f32)
        };
        [
            line(self.corner[0], input.width, output.width, hsub, siting.left),
            line(self.corner[1], input.height, output.height, vsub, siting.top),
        ]
    }
}

/// How many input samples the cubic reaches at this step.
fn taps(step: f32) -> usize {
    (4.0 * step.max(1.0)).ceil() as usize
}

/// One axis of one size of plane.
#[derive(Clone)]
struct MovingAxis {
    from: usize,
    to: usize,
    line: PerFrame<[f32; 2]>,
    /// The step for the whole picture, which is the longest.
    max_step: f32,
}

/// A table of `resample.cl`. On a CPU the two planes are one.
struct Table {
    firsts: Plane,
    weights: Plane,
    steps: PerFrame<i32>,
}

impl MovingAxis {
    /// `strip` is `None` on a GPU. On a CPU it holds the samples in a step, and those in an entry.
    fn table(&self, planner: &mut Planner, strip: Option<[usize; 2]>, in_pairs: bool) -> Table {
        let ([unit, entry_samples], from) = (strip.unwrap_or([1, self.to]), self.from);
        let count = if strip.is_some() { self.to.next_multiple_of(STRIP) } else { self.to };
        let steps_at = move |step| (taps(step) + unit - 1).min(from).div_ceil(unit);
        let weights = planner.plane(count * (1 + steps_at(self.max_step)), 1, Sample::I32);
        let firsts = if strip.is_some() { weights } else { planner.plane(count, 1, Sample::I32) };
        let [line, same_line] = [0; 2].map(|_| Arc::clone(&self.line));
        let steps = move |moment: &Moment| steps_at(same_line(moment)[1]) as i32;
        (planner.pass(&SOURCE, "window_table").depth(8).define("WEIGHT_BITS", WEIGHT_BITS))
            .grid(Grid::Covering(count, 1))
            .outputs(&[firsts, weights])
            .value([from as i32, self.to as i32])
            .per_frame(move |moment| line(moment))
            .int(count)
            .per_frame(steps.clone())
            .int(unit)
            .int(entry_samples)
            .int(in_pairs)
            .run();
        Table { firsts, weights, steps: Arc::new(steps) }
    }
}

impl Table {
    fn add_to<'a>(&self, pass: PassBuilder<'a>) -> PassBuilder<'a> {
        let (pass, steps) = (pass.table_in::<i32>(self.firsts), Arc::clone(&self.steps));
        let is_apart = self.weights != self.firsts;
        let pass = if is_apart { pass.table_in::<f32>(self.weights) } else { pass };
        pass.per_frame(move |moment| steps(moment))
    }
}

pub fn plan(
    input: &Image,
    output: VideoInfo,
    window: PerFrame<Window>,
    planner: &mut Planner,
) -> Image {
    let (info, result) = (input.info, planner.image(output));
    // The second and third components always have one size, and so share their tables.
    for group in [0..1, 1..3, 3..4].into_iter().filter(|group| group.end <= input.planes.len()) {
        let (component, depth) = (group.start, info.format.depth);
        let [from, to] = [info, output].map(|it| <[usize; 2]>::from(it.component_size(component)));
        let [across, down] = [0, 1].map(|axis| {
            let window = Arc::clone(&window);
            let line = move |moment: &Moment| window(moment).lines(&info, &output, component)[axis];
            let max_step = Window::WHOLE.lines(&info, &output, component)[axis][1];
            MovingAxis { from: from[axis], to: to[axis], line: Arc::new(line), max_step }
        });
        let max_taps = taps(across.max_step.max(down.max_step));
        let planes = input.planes[group.clone()].iter().zip(&result.planes[group]);
        let all = Vec::from_iter(planes.map(|(&from, &to)| Passes { from, to, depth, max_taps }));
        planner.by_schedule(|planner, schedule| match schedule {
            Schedule::Cpu => {
                let in_pairs = is_fixed_point_precise(max_taps, depth);
                let (unit, word) = (1 + usize::from(in_pairs), 4 / info.format.bytes_per_sample());
                let strip_rows = (STRIP as f32 * down.max_step) as usize + 1 + taps(down.max_step);
                let vertical = down.table(planner, Some([1, 1]), in_pairs);
                let horizontal = across.table(planner, Some([unit, word]), in_pairs);
                for passes in &all {
                    let pass =
                        passes.in_strips(planner, in_pairs, strip_rows <= STAGED_ROWS * unit);
                    horizontal.add_to(vertical.add_to(pass)).run();
                }
            }
            Schedule::Gpu => {
                let tables = [&across, &down].map(|axis| axis.table(planner, None, false));
                all.iter().for_each(|it| it.two(planner, |pass, axis| tables[axis].add_to(pass)));
            }
        });
    }
    result
}

pub fn reference(input: &Picture, output: VideoInfo, window: Window) -> Picture {
    let cubic = |t: f64| match t {
        ..1.0 => (1.4 * t - 2.4) * t * t + 1.0,
        _ => -0.6 * (t - 1.0) * (t.min(2.0) - 2.0).powi(2),
    };
    let resampled =
        |[start, step]: [f32; 2], size: usize, index: i32, sample: &dyn Fn(i32) -> f64| {
            let centre = f64::from(start) + f64::from(index) * f64::from(step);
            let stretch = f64::from(step).max(1.0);
            let last = ((centre + 2.0 * stretch) as i32).min(size as i32 - 1);
            let taps = ((centre - 2.0 * stretch) as i32).max(0)..=last;
            let weight = |tap: i32| cubic((f64::from(tap) - centre).abs() / stretch);
            taps.clone().map(|tap| sample(tap) * weight(tap)).sum::<f64>()
                / taps.map(weight).sum::<f64>()
        };
    let picture = input.map(|component, plane| {
        let [across, down] = window.lines(&input.info, &output, component);
        let (width, height) = output.component_size(component);
        Samples::from_fn(width, height, |x, y| {
            let row =
                |row| resampled(across, plane.width, x, &|column| plane.at(column, row).into());
            input.rounded(resampled(down, plane.height, y, &row))
        })
    });
    Picture { info: output, ..picture }
}
