//! Gaussian weights, and Gaussian blur at a cost that does not grow with sigma.
//!
//! Two blurs by `sigma / √2` make one by `sigma`. The first leaves so little detail that its result
//! is needed only on a coarse grid, from which the second fills in every sample.

use std::f64::consts::{PI, SQRT_2};

use crate::plan::{KernelSource, Lanes, PassBuilder, Plane, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("blur/gaussian.cl");

/// The transposed grid is padded to whole vectors, since a CPU reads a partial one lane by lane.
const WIDEST_VECTOR: usize = 64;

/// Each product in fixed point is off by up to 1/512 of a code value. With more of them than this,
/// black or white could change.
const MAX_FIXED_POINT_PRODUCTS: usize = 236;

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
        pass.table(&self.weights).value(self.fields()).run();
    }

    fn fields(&self) -> [i32; 4] {
        [self.start, self.step as i32, self.phases as i32, self.taps as i32]
    }

    /// Filters each column of a grid. The result is a grid too, unless `samples` is its type.
    pub fn plan_vertical(
        &self,
        from: Plane,
        samples: Option<Sample>,
        planner: &mut Planner,
    ) -> Plane {
        let entry = if samples.is_some() { "resample_to_samples" } else { "resample" };
        let to = planner.plane(from.width, self.outputs, samples.unwrap_or(from.sample));
        self.run_rows(
            pass(entry, from.sample, planner).output(to).input(from),
            from.sample,
            &self.weights,
        );
        to
    }

    /// Downsamples each column of a picture to a `grid` of that type.
    fn plan_grid(&self, from: Plane, grid: Sample, planner: &mut Planner) -> Plane {
        let to = planner.plane(from.width, self.outputs, grid);
        let mut pairs = self.weights[self.taps / 2..].to_vec();
        pairs[1..].iter_mut().for_each(|weight| *weight *= 2.0);
        self.run_rows(
            pass("resample_from_samples", grid, planner).output(to).input(from),
            grid,
            &pairs,
        );
        to
    }

    fn run_rows(&self, pass: PassBuilder, grid: Sample, weights: &[f32]) {
        let pass = if grid == Sample::F32 {
            pass.table(weights)
        } else {
            pass.table(&fixed_point(weights))
        };
        pass.value(self.fields()).run();
    }
}

/// Each weight's rounding error is carried into the next, so that those of an output add up to 1.
fn fixed_point(weights: &[f32]) -> Vec<u16> {
    let rounded = |error: &mut f64, &weight: &f32| {
        let exact = f64::from(weight) * 65536.0 + *error;
        *error = exact - exact.round();
        Some(exact.round() as u16)
    };
    weights.iter().scan(0.0, rounded).collect()
}

/// Blurs by the horizontal and the vertical `sigma`. The horizontal blur runs on the transposed
/// picture, after the vertical downsampling has made it small.
pub fn blur(plane: Plane, sigma: (f64, f64), error: f64, planner: &mut Planner) -> Plane {
    let tolerance = Tolerance { tail: error / 2.0, ripple: error / 2.0 };
    let [downsample, upsample] = halves(sigma.1, plane.height, tolerance);
    let horizontal = halves(sigma.0, plane.width, tolerance);
    let products = downsample.taps / 2 + horizontal[0].taps;
    let is_fixed_point = plane.sample == Sample::U8 && products <= MAX_FIXED_POINT_PRODUCTS;
    let coarse = downsample.plan_grid(
        plane,
        if is_fixed_point { Sample::U16 } else { Sample::F32 },
        planner,
    );
    let width = coarse.height.next_multiple_of(WIDEST_VECTOR);
    let mut transposed = transpose(coarse, (width, coarse.width), planner);
    for half in horizontal {
        transposed = half.plan_vertical(transposed, None, planner);
    }
    let blurred = transpose(transposed, (coarse.width, coarse.height), planner);
    upsample.plan_vertical(blurred, Some(plane.sample), planner)
}

fn transpose(from: Plane, (width, height): (usize, usize), planner: &mut Planner) -> Plane {
    let to = planner.plane(width, height, from.sample);
    pass("transpose", from.sample, planner).output(to).input(from).run();
    to
}

fn pass<'a>(entry: &str, grid: Sample, planner: &'a mut Planner) -> PassBuilder<'a> {
    planner
        .pass(&SOURCE, entry)
        .lanes(Lanes::Wide)
        .define("FIXED_POINT", u8::from(grid != Sample::F32))
}
