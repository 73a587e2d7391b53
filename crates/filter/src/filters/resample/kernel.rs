//! Resampling kernels: the functions that weight input samples by their distance.

use std::f64::consts::PI;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResampleKernel {
    Neighbor,
    Bilinear,
    /// Weights each sample by how much of it is covered when downscaling, and is bilinear when
    /// upscaling.
    Area,
    /// Mitchell and Netravali's family.
    Bicubic {
        b: f64,
        c: f64,
    },
    Lanczos {
        lobes: f64,
    },
    Gauss {
        sharpness: f64,
    },
    RaisedCosine,
    Sinc,
    Spline,
    /// The natural cubic splines through the nearest four samples, and the nearest six.
    Spline16,
    Spline36,
}

impl ResampleKernel {
    pub const BICUBIC: Self = Self::Bicubic { b: 0.0, c: 0.6 };
    pub const LANCZOS: Self = Self::Lanczos { lobes: 3.0 };
    pub const GAUSS: Self = Self::Gauss { sharpness: 3.0 };

    /// Returns the radius, in input samples, beyond which weights are 0. `stretch` is the number of
    /// input samples for each output sample, and at least 1.
    pub(super) fn support(self, stretch: f64) -> f64 {
        match self {
            Self::Neighbor => 0.5,
            Self::Area => (stretch + 1.0) / 2.0,
            Self::Bilinear | Self::RaisedCosine => stretch,
            Self::Bicubic { .. } | Self::Spline16 => 2.0 * stretch,
            Self::Spline36 => 3.0 * stretch,
            Self::Lanczos { lobes } => lobes * stretch,
            Self::Gauss { .. } => 4.0 * stretch,
            Self::Sinc | Self::Spline => 10.0 * stretch,
        }
    }

    /// Returns the unnormalised weight of a sample that lies within the support.
    pub(super) fn weight(self, distance: f64, stretch: f64) -> f64 {
        let t = distance / stretch;
        match self {
            Self::Neighbor => 1.0,
            Self::Area => (self.support(stretch) - distance).min(1.0),
            Self::Bilinear => 1.0 - t,
            Self::Bicubic { b, c } => cubic(b, c, t),
            Self::Lanczos { lobes } => sinc(t) * sinc(t / lobes),
            Self::Gauss { sharpness } => (-sharpness * t * t).exp2(),
            Self::RaisedCosine => 1.0 + (PI * t).cos(),
            Self::Sinc => sinc(t),
            Self::Spline => spline(t),
            Self::Spline16 => cubic_pieces(&[[1.0, -1.0 / 5.0], [-1.0 / 3.0, -7.0 / 15.0]], t),
            Self::Spline36 => cubic_pieces(
                &[
                    [13.0 / 11.0, -3.0 / 209.0],
                    [-6.0 / 11.0, -156.0 / 209.0],
                    [1.0 / 11.0, 26.0 / 209.0],
                ],
                t,
            ),
        }
    }
}

fn sinc(t: f64) -> f64 {
    if t == 0.0 { 1.0 } else { (PI * t).sin() / (PI * t) }
}

/// Mitchell and Netravali's cubic, for `t` from 0 to 2.
fn cubic(b: f64, c: f64, t: f64) -> f64 {
    let coefficients = if t < 1.0 {
        [12.0 - 9.0 * b - 6.0 * c, 12.0 * b + 6.0 * c - 18.0, 0.0, 6.0 - 2.0 * b]
    } else {
        [-b - 6.0 * c, 6.0 * b + 30.0 * c, -12.0 * b - 48.0 * c, 8.0 * b + 24.0 * c]
    };
    coefficients.into_iter().fold(0.0, |value, coefficient| value * t + coefficient) / 6.0
}

/// A curve that is 1 at 0, and 0 at every other integer. Each piece between two integers is a cubic,
/// given by its leading coefficient and its first slope.
fn cubic_pieces(pieces: &[[f64; 2]], t: f64) -> f64 {
    let [leading, slope] = pieces.get(t as usize).copied().unwrap_or_default();
    let (start, t) = (f64::from(t < 1.0), t.fract());
    ((leading * t - (leading + slope + start)) * t + slope) * t + start
}

/// The cubic spline that interpolates an impulse. It is a sum of B-splines whose heights alternate
/// in sign and decay.
fn spline(t: f64) -> f64 {
    let root = 3.0f64.sqrt();
    let term = |knot: i32| {
        root * (root - 2.0).powi(knot.abs()) * cubic(1.0, 0.0, (t - f64::from(knot)).abs())
    };
    (t as i32 - 1..=t as i32 + 2).map(term).sum()
}
