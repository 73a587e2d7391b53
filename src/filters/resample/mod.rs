//! Antialiased resampling of one plane: in two passes with no clipping between them, and with the
//! symmetric border.

mod curve;
mod passes;
mod weights;

pub use self::curve::Curve;
pub use self::weights::Axis;
use self::weights::Taps;
use super::Samples;

pub struct Resampler {
    across: Vec<Taps>,
    down: Vec<Taps>,
}

impl Resampler {
    pub fn new(curve: Curve, across: Axis, down: Axis) -> Self {
        Self { across: across.taps(curve), down: down.taps(curve) }
    }

    /// What [`plan`](Self::plan) computes. `rounded` makes a code value of each exact result.
    pub fn reference(&self, plane: &Samples, rounded: impl Fn(f64) -> i32) -> Samples {
        let mut values = Vec::new();
        for down in &self.down {
            let column = |x| down.weigh(|y| f64::from(plane.values[y * plane.width + x]));
            let row: Vec<f64> = (0..plane.width).map(column).collect();
            values.extend(self.across.iter().map(|across| rounded(across.weigh(|x| row[x]))));
        }
        Samples { width: self.across.len(), height: self.down.len(), values }
    }
}

impl Taps {
    fn weigh(&self, sample: impl Fn(usize) -> f64) -> f64 {
        self.weights.iter().zip(self.first..).map(|(weight, place)| weight * sample(place)).sum()
    }
}
