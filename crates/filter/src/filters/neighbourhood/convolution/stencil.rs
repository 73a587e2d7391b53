//! Builds a convolution's stencil, with the cheapest arithmetic that gives its result.

use std::fmt::Write;

use super::Convolution;
use super::matrix::Tap;
use crate::plan::{KernelSource, Stencil, float_literal};

const SOURCE: KernelSource = KernelSource::File("neighbourhood/convolution.cl");

/// The integer types that a sum can have, fastest first, each with its minimum and maximum.
const INTEGER_SUMS: [(&str, f64, f64); 3] = [
    ("short", i16::MIN as f64, i16::MAX as f64),
    ("ushort", 0.0, u16::MAX as f64),
    ("int", i32::MIN as f64, i32::MAX as f64),
];

impl Convolution {
    pub(super) fn is_identity(&self) -> bool {
        let keeps = |weight: f64| weight * self.gain == 1.0 && self.bias == 0.0;
        matches!(self.matrix.taps[..], [Tap { dx: 0, dy: 0, weight }] if keeps(weight))
    }

    pub(super) fn stencil(&self, peak: u32) -> Stencil {
        let peak = f64::from(peak);
        let weights = || self.matrix.taps.iter().map(|tap| tap.weight);
        let min = peak * weights().filter(|&weight| weight < 0.0).sum::<f64>();
        let max = peak * weights().filter(|&weight| weight > 0.0).sum::<f64>();
        let whole = weights().all(|weight| weight.fract() == 0.0);
        let integer_up_to = |max: f64| {
            let holds = |&(_, low, high): &(_, f64, f64)| low <= min && max.max(peak) <= high;
            INTEGER_SUMS.into_iter().find(holds).map(|(name, ..)| name).filter(|_| whole)
        };

        let stencil = Stencil::new(&SOURCE, self.matrix.radius());
        if let Some(shift) = (0..15).find(|&shift| self.gain == 0.5f64.powi(shift))
            && let offset = ((self.bias + 0.5) / self.gain).floor()
            && let Some(sum) = integer_up_to(max + offset)
        {
            let can_overflow = min + offset < 0.0 || (max + offset) * self.gain >= peak + 1.0;
            // Without a bias the offset only rounds, and is often 0, which the compiler can leave out.
            let stencil = if self.bias == 0.0 {
                stencil.define("OFFSET", offset)
            } else {
                stencil.int("OFFSET", offset as i32)
            };
            return self
                .with_sum(stencil, sum)
                .define("SHIFT", shift)
                .define("CAN_OVERFLOW", u8::from(can_overflow));
        }
        self.with_sum(stencil, integer_up_to(max).unwrap_or("float"))
            .float("GAIN", self.gain)
            .float("BIAS", self.bias)
    }

    /// Defines the weighted sum. Taps with the same weight are added first, and multiplied once.
    fn with_sum(&self, stencil: Stencil, sum: &str) -> Stencil {
        let mut taps: Vec<&Tap> = self.matrix.taps.iter().collect();
        taps.sort_by(|a, b| a.weight.total_cmp(&b.weight));
        let mut calls = String::new();
        for alike in taps.chunk_by(|a, b| a.weight == b.weight) {
            let weight = alike[0].weight;
            let weight = if sum == "float" { float_literal(weight) } else { weight.to_string() };
            let offsets: Vec<_> =
                alike.iter().map(|t| format!("TAP({}, {})", t.dx, t.dy)).collect();
            let _ = write!(calls, "X({weight}, {}) ", offsets.join(" "));
        }
        stencil.define("SUM", sum).define("EACH_WEIGHT(X, TAP)", calls)
    }
}
