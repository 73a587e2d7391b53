//! Antialiased resampling of one plane: in two passes with no clipping between them, and with the
//! symmetric border.

mod kernel;
mod passes;
mod weights;
pub mod window;

pub use self::kernel::ResampleKernel;
pub use self::weights::Axis;
use self::weights::Taps;
use super::Samples;

pub struct Resampler {
    horizontal: Vec<Taps>,
    vertical: Vec<Taps>,
}

impl Resampler {
    pub fn new(kernel: ResampleKernel, horizontal: Axis, vertical: Axis) -> Self {
        Self { horizontal: horizontal.taps(kernel), vertical: vertical.taps(kernel) }
    }

    /// What [`plan`](Self::plan) computes. `rounded` makes a code value of each exact result.
    pub fn reference(&self, plane: &Samples, rounded: impl Fn(f64) -> i32) -> Samples {
        let mut values = Vec::new();
        for vertical in &self.vertical {
            let column = |x| vertical.weigh(|y| f64::from(plane.values[y * plane.width + x]));
            let row: Vec<f64> = (0..plane.width).map(column).collect();
            values.extend(
                self.horizontal.iter().map(|horizontal| rounded(horizontal.weigh(|x| row[x]))),
            );
        }
        Samples { width: self.horizontal.len(), height: self.vertical.len(), values }
    }
}

impl Taps {
    fn weigh(&self, sample: impl Fn(usize) -> f64) -> f64 {
        self.weights
            .iter()
            .zip(self.first..)
            .map(|(weight, sample_index)| weight * sample(sample_index))
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KERNELS: [ResampleKernel; 11] = [
        ResampleKernel::Neighbor,
        ResampleKernel::Bilinear,
        ResampleKernel::Area,
        ResampleKernel::BICUBIC,
        ResampleKernel::LANCZOS,
        ResampleKernel::GAUSS,
        ResampleKernel::RaisedCosine,
        ResampleKernel::Sinc,
        ResampleKernel::Spline,
        ResampleKernel::Spline16,
        ResampleKernel::Spline36,
    ];

    fn taps(kernel: ResampleKernel, from: usize, to: usize) -> Vec<Taps> {
        Axis { from, to, offsets: [0.5; 2], is_interlaced: false }.taps(kernel)
    }

    #[test]
    fn every_curve_keeps_a_flat_line_flat_and_a_ramp_straight() {
        for kernel in KERNELS {
            for to in [37, 100, 133, 200, 333] {
                for (index, taps) in taps(kernel, 200, to).iter().enumerate() {
                    assert!((taps.weigh(|_| 1.0) - 1.0).abs() < 1e-9, "{kernel:?} to {to}");
                    let centre = (index as f64 + 0.5) * 200.0 / to as f64 - 0.5;
                    let is_inside = (60.0..140.0).contains(&centre);
                    let error = (taps.weigh(|x| x as f64) - centre).abs();
                    assert!(!is_inside || error <= 0.5, "{kernel:?} to {to} is off by {error}");
                }
            }
        }
    }

    #[test]
    fn neighbor_takes_the_sample_under_the_centre_even_on_a_tie() {
        for (from, to) in (1..50).flat_map(|from| (1..50).map(move |to| (from, to))) {
            for (index, taps) in taps(ResampleKernel::Neighbor, from, to).iter().enumerate() {
                assert_eq!(taps.first, (2 * index + 1) * from / (2 * to), "{from} to {to}");
            }
        }
    }
}
