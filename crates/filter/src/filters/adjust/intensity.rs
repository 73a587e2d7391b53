//! The host's side of `intensity.cl`: measures of how bright a colour is.

use crate::param::Param;

const MAX_GAIN: f64 = 16384.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intensity {
    None,
    Lightness,
    Maximum,
    Average,
    Sum,
    Norm,
    Power,
}

pub const fn option(name: &'static str) -> Param<Intensity> {
    const CHOICES: &[(&str, Intensity)] = &[
        ("none", Intensity::None),
        ("lum", Intensity::Lightness),
        ("max", Intensity::Maximum),
        ("avg", Intensity::Average),
        ("sum", Intensity::Sum),
        ("nrm", Intensity::Norm),
        ("pwr", Intensity::Power),
    ];
    Param::choice(name, "The measure of each pixel's brightness to keep as it was", "none", CHOICES)
}

impl Intensity {
    /// It is right but for a constant factor. Alpha does not count.
    pub fn of(self, [r, g, b, _]: [f64; 4]) -> f64 {
        match self {
            Self::None => 1.0,
            Self::Lightness => r.max(g).max(b) + r.min(g).min(b),
            Self::Maximum => r.max(g).max(b),
            Self::Average => r + g + b + 1.0,
            Self::Sum => r + g + b,
            Self::Norm => r.hypot(g).hypot(b),
            Self::Power => (r.powi(3) + g.powi(3) + b.powi(3)).cbrt(),
        }
    }

    /// Returns the gain that gives `after` the intensity of `before`, or 1 if it has none.
    pub fn preserving_gain(self, before: [f64; 4], after: [f64; 4]) -> f64 {
        if self.of(after) > 0.0 { (self.of(before) / self.of(after)).min(MAX_GAIN) } else { 1.0 }
    }
}
