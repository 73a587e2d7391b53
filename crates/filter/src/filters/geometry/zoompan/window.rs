//! The host's side of `zoom.cl`: resampling a window that moves by fractions of a pixel.

use std::sync::Arc;

use crate::filters::{Picture, Samples};
use crate::format::{Moment, VideoInfo};
use crate::plan::{Grid, Image, KernelSource, PerFrame, Plane, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("geometry/zoom.cl");

/// The weights are made for whole vectors of up to this many lanes.
const MAX_LANES: usize = 16;

/// The part of the input that shows. It lies within the input.
#[derive(Clone, Copy)]
pub struct Window {
    /// Its top left corner, in pixels.
    pub corner: [f64; 2],
    /// The input's size over its own.
    pub zoom: f64,
}

impl Window {
    /// Returns the position in the input of a component's first output sample, and then the step to
    /// the next sample, each along both axes.
    fn in_samples(self, input: &VideoInfo, output: &VideoInfo, component: usize) -> [f32; 4] {
        let ((hsub, vsub), siting) = (input.format.subsampling_of(component), input.colour.siting);
        let axis = |corner: f64, from: usize, to: usize, subsampling: usize, is_cosited| {
            let step = from as f64 / to as f64 / self.zoom;
            let offset = if is_cosited { 0.5 / subsampling as f64 } else { 0.5 };
            [corner / subsampling as f64 + offset * (step - 1.0), step]
        };
        let across = axis(self.corner[0], input.width, output.width, hsub, siting.left);
        let down = axis(self.corner[1], input.height, output.height, vsub, siting.top);
        [across[0], down[0], across[1], down[1]].map(|it| it as f32)
    }
}

pub fn plan(
    input: &Image,
    output: VideoInfo,
    window: PerFrame<Window>,
    planner: &mut Planner,
) -> Image {
    let (info, result) = (input.info, planner.image(output));
    let in_samples = |component| {
        let window = Arc::clone(&window);
        move |moment: &Moment| window(moment).in_samples(&info, &output, component)
    };
    // The largest window has the most weights.
    let whole = Window { corner: [0.0; 2], zoom: 1.0 }.in_samples(&info, &output, 0);
    let [x_groups, y_groups] = [whole[2], whole[3]].map(|step| step.ceil() as usize);
    let mut weights = |component| -> [Plane; 2] {
        let (width, height) = output.component_size(component);
        let width = width.next_multiple_of(MAX_LANES);
        let planes = [(width, x_groups), (height, y_groups)]
            .map(|(samples, groups)| planner.plane(4 * samples, 1 + groups, Sample::F32));
        let pass = planner.pass(&SOURCE, "zoom_weights");
        let pass = pass.grid(Grid::Covering(width.max(height), 1));
        pass.outputs(&planes).per_frame(in_samples(component)).run();
        planes
    };
    let (full, chroma) = (weights(0), weights(1));
    for (component, (&from, &to)) in input.planes.iter().zip(&result.planes).enumerate() {
        let [across, down] = if info.format.is_chroma(component) { chroma } else { full };
        // It has room for the taps past either edge, and for the last vector's unused lanes.
        let between =
            planner.plane(from.width + (MAX_LANES + 6) * x_groups, to.height, Sample::F32);
        let pass = planner.pass(&SOURCE, "zoom_down").output(between);
        pass.inputs(&[from, across, down]).per_frame(in_samples(component)).run();
        let pass = planner.pass(&SOURCE, "zoom_across").output(to);
        pass.inputs(&[between, across]).per_frame(in_samples(component)).run();
    }
    result
}

pub fn reference(input: &Picture, output: VideoInfo, window: Window) -> Picture {
    let cubic = |t: f64| match t {
        ..1.0 => (1.4 * t - 2.4) * t * t + 1.0,
        _ => -0.6 * (t - 1.0) * (t.min(2.0) - 2.0).powi(2),
    };
    let resampled = |start: f32, step: f32, index: i32, sample: &dyn Fn(i32) -> f64| {
        let centre = f64::from(start) + f64::from(index) * f64::from(step);
        let stretch = f64::from(step).max(1.0);
        let taps = (centre - 2.0 * stretch).ceil() as i32..=(centre + 2.0 * stretch).floor() as i32;
        let weight = |tap: i32| cubic((f64::from(tap) - centre).abs() / stretch);
        taps.clone().map(|tap| sample(tap) * weight(tap)).sum::<f64>()
            / taps.map(weight).sum::<f64>()
    };
    let picture = input.map(|component, plane| {
        let [left, top, x_step, y_step] = window.in_samples(&input.info, &output, component);
        let (width, height) = output.component_size(component);
        Samples::from_fn(width, height, |x, y| {
            let row = |row| resampled(left, x_step, x, &|column| plane.at(column, row).into());
            input.rounded(resampled(top, y_step, y, &row))
        })
    });
    Picture { info: output, ..picture }
}
