//! Gaussian weights, and Gaussian blur at a cost that does not grow with sigma.
//!
//! Two blurs by `sigma / √2` make one by `sigma`. The first leaves so little detail that its result
//! is needed only on a coarse grid, from which the second fills in every sample.

use std::f64::consts::{PI, SQRT_2};

use crate::plan::{KernelSource, Lanes, PassBuilder, Plane, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("gaussian.cl");

/// The Gaussian's value at `distance`. It is 1 at the centre, even when `sigma` is 0.
pub fn height(distance: f64, sigma: f64) -> f64 {
    if distance == 0.0 { 1.0 } else { (-0.5 * (distance / sigma).powi(2)).exp() }
}

/// Returns the Gaussian's values from the centre out to `radius`.
pub fn half_kernel(sigma: f64, radius: usize) -> Vec<f64> {
    (0..=radius).map(|distance| height(distance as f64, sigma)).collect()
}

/// Returns the smallest radius that leaves out no more than the fraction `error` of the total
/// weight.
pub fn radius(sigma: f64, error: f64) -> usize {
    let half_kernel = half_kernel(sigma, (8.0 * sigma).ceil() as usize);
    let allowed = error * (half_kernel.iter().sum::<f64>() - 0.5);
    let mut tail = 0.0;
    let matters = |weight: &f64| {
        tail += weight;
        tail > allowed
    };
    half_kernel.iter().rposition(matters).unwrap_or(0)
}

/// Returns the largest spacing of the coarse grid at which no weight has a relative error above
/// `error`.
pub fn grid_step(sigma: f64, error: f64) -> f64 {
    PI * sigma / (2.0 * (2.0 / error).ln()).sqrt()
}

/// How far a blur's weights may be from a Gaussian's.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// The fraction of the total weight that each of the two blurs may cut off.
    pub tail: f64,
    /// The relative error that the coarse grid may cause in a weight.
    pub ripple: f64,
}

/// A polyphase filter along one axis. Output `i` is a weighted sum of `taps` inputs from `start + i
/// / phases * step` on, with row `i % phases` of the weights.
pub struct Polyphase {
    start: i32,
    pub step: usize,
    phases: usize,
    pub taps: usize,
    weights: Vec<f32>,
    pub outputs: usize,
}

/// Splits a blur along an axis of `size` samples into two filters: down to the coarse grid, and
/// back up.
pub fn halves(sigma: f64, size: usize, Tolerance { tail, ripple }: Tolerance) -> [Polyphase; 2] {
    let step = grid_step(sigma, ripple) as usize;
    if step < 2 {
        return [sigma, 0.0].map(|sigma| Polyphase::onto_grid(sigma, tail, 1, 0, size));
    }
    let sigma = sigma / SQRT_2;
    let margin = radius(sigma, tail) / step;
    let taps = 2 * margin + 2;
    let row = |phase| {
        let position = (phase + margin * step) as f64;
        normalised((0..taps).map(move |tap| height(position - (tap * step) as f64, sigma)))
    };
    let weights = (0..step).flat_map(row).collect();
    [
        Polyphase::onto_grid(sigma, tail, step, margin, (size - 1) / step + taps),
        Polyphase { start: 0, step: 1, phases: step, taps, weights, outputs: size },
    ]
}

fn normalised(weights: impl Iterator<Item = f64> + Clone) -> impl Iterator<Item = f32> {
    let total: f64 = weights.clone().sum();
    weights.map(move |weight| (weight / total) as f32)
}

impl Polyphase {
    /// The grid's first `margin` points lie before the first sample.
    fn onto_grid(sigma: f64, tail: f64, step: usize, margin: usize, outputs: usize) -> Self {
        let radius = radius(sigma, tail) as i32;
        let weights: Vec<_> =
            normalised((-radius..=radius).map(|tap| height(tap.into(), sigma))).collect();
        let start = -radius - (margin * step) as i32;
        Self { start, step, phases: 1, taps: weights.len(), weights, outputs }
    }

    /// Adds the kernel's last two arguments, `table` and `polyphase`, and plans the pass.
    pub fn run(&self, pass: PassBuilder) {
        let polyphase = [self.start, self.step as i32, self.phases as i32, self.taps as i32];
        pass.table(&self.weights).value(polyphase).run();
    }

    /// Filters each column. The input, the output or both must be `F32`.
    pub fn plan_vertical(&self, from: Plane, into: Sample, planner: &mut Planner) -> Plane {
        let entry = match (from.sample, into) {
            (Sample::F32, Sample::F32) => "resample",
            (Sample::F32, _) => "resample_to_samples",
            _ => "resample_from_samples",
        };
        let to = planner.plane(from.width, self.outputs, into);
        self.run(planner.pass(&SOURCE, entry).lanes(Lanes::Wide).output(to).input(from));
        to
    }
}

/// Blurs by the horizontal and the vertical `sigma`. The horizontal blur runs on the transposed
/// picture, after the vertical downsampling has made it small.
pub fn blur(plane: Plane, sigma: (f64, f64), error: f64, planner: &mut Planner) -> Plane {
    let tolerance = Tolerance { tail: error / 2.0, ripple: error / 2.0 };
    let [downsample, upsample] = halves(sigma.1, plane.height, tolerance);
    let coarse = downsample.plan_vertical(plane, Sample::F32, planner);
    let mut transposed = transpose(coarse, planner);
    for half in halves(sigma.0, plane.width, tolerance) {
        transposed = half.plan_vertical(transposed, Sample::F32, planner);
    }
    upsample.plan_vertical(transpose(transposed, planner), plane.sample, planner)
}

fn transpose(from: Plane, planner: &mut Planner) -> Plane {
    let to = planner.plane(from.height, from.width, from.sample);
    planner.pass(&SOURCE, "transpose").lanes(Lanes::Wide).output(to).input(from).run();
    to
}
