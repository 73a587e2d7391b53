//! A convolution's weights and their offsets from the centre.

use crate::filters::Samples;

const MAX_WEIGHTS: usize = 49;

/// This limit keeps every sum, and its product with any gain, far inside the range of a `float`.
const MAX_WEIGHT: f64 = i32::MAX as f64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MatrixShape {
    Square,
    Row,
    Column,
}

pub struct ConvolutionMatrix {
    /// Taps with a weight of zero are left out.
    pub taps: Vec<Tap>,
}

pub struct Tap {
    pub dx: i32,
    pub dy: i32,
    pub weight: f64,
}

impl ConvolutionMatrix {
    /// `weights` come row by row. An error holds only the reason, for the caller to add the
    /// option's name.
    pub fn new(weights: Vec<f64>, shape: MatrixShape) -> Result<Self, String> {
        let count = weights.len();
        let fits_a_line = count % 2 == 1 && count <= MAX_WEIGHTS;
        let (columns, rows) = match shape {
            MatrixShape::Square if matches!(count, 9 | 25 | 49) => (count.isqrt(), count.isqrt()),
            MatrixShape::Square => {
                return Err(format!("a square matrix has 9, 25 or 49 numbers, not {count}"));
            }
            MatrixShape::Row if fits_a_line => (count, 1),
            MatrixShape::Column if fits_a_line => (1, count),
            _ => {
                let rule = format!("an odd count of numbers up to {MAX_WEIGHTS}");
                return Err(format!("a row or column has {rule}, not {count}"));
            }
        };
        if weights.iter().any(|weight| weight.abs() > MAX_WEIGHT) {
            return Err(format!("a weight must be from -{MAX_WEIGHT} to {MAX_WEIGHT}"));
        }
        let taps = weights.into_iter().enumerate().map(|(index, weight)| Tap {
            dx: (index % columns) as i32 - columns as i32 / 2,
            dy: (index / columns) as i32 - rows as i32 / 2,
            weight,
        });
        Ok(Self { taps: taps.filter(|tap| tap.weight != 0.0).collect() })
    }

    /// The gain that keeps a flat picture's brightness; 1 if the weights cancel out.
    pub fn normalising_gain(&self) -> f64 {
        let total: f64 = self.taps.iter().map(|tap| tap.weight).sum();
        let magnitude: f64 = self.taps.iter().map(|tap| tap.weight.abs()).sum();
        // Decimal fractions that cancel on paper leave a rounding error in binary.
        let cancels = total.abs() <= magnitude * 1e-12 || total.abs() < 1e-20;
        if cancels { 1.0 } else { 1.0 / total }
    }

    /// Returns the largest horizontal and vertical distance of a tap from the centre.
    pub fn radius(&self) -> (usize, usize) {
        let farthest = |offset: fn(&Tap) -> i32| {
            self.taps.iter().map(|tap| offset(tap).unsigned_abs() as usize).max().unwrap_or(0)
        };
        (farthest(|tap| tap.dx), farthest(|tap| tap.dy))
    }

    pub fn sum_at(&self, plane: &Samples, x: i32, y: i32) -> f64 {
        self.taps.iter().map(|tap| tap.weight * f64::from(plane.at(x + tap.dx, y + tap.dy))).sum()
    }
}
