//! Which input samples make each output sample of one axis, and in what shares.

use super::Curve;

/// Weights below this are rounding errors at a curve's zeros.
const NEGLIGIBLE: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// Samples in the input.
    pub from: usize,
    /// Samples in the output.
    pub to: usize,
    /// Where a sample lies in its cell: 0.5 in the middle, 0.25 for halved chroma that lies on its
    /// first luma sample.
    pub offset: f64,
    /// Whether even and odd samples are two fields, which must not mix.
    pub is_interlaced: bool,
}

/// One output sample's weights, for the input samples from `first` on. They sum to 1.
#[derive(Clone)]
pub(super) struct Taps {
    pub first: usize,
    pub weights: Vec<f64>,
}

impl Axis {
    /// An axis that keeps its size is copied, as in FFmpeg. Kernels that do not interpolate, such as
    /// the Gaussian, would otherwise blur it.
    pub(super) fn taps(&self, curve: Curve) -> Vec<Taps> {
        if self.from == self.to {
            return (0..self.to).map(|first| Taps { first, weights: vec![1.0] }).collect();
        }
        (0..self.to).map(|index| self.taps_of(index, curve)).collect()
    }

    fn taps_of(&self, index: usize, curve: Curve) -> Taps {
        let fields = if self.is_interlaced && self.from > 1 { 2 } else { 1 };
        let field = index % fields;
        let field_size = (self.from - field).div_ceil(fields);
        let offset = if curve == Curve::Neighbor { 0.5 } else { self.offset };
        // Multiplying first keeps a centre that falls exactly between two samples exact.
        let in_frame = (index as f64 + offset) * self.from as f64 / self.to as f64 - offset;
        let centre = (in_frame - field as f64) / fields as f64;
        let stretch = (self.from as f64 / self.to as f64).max(1.0);

        let shares = shares(curve, centre, stretch);
        let place = |position| mirrored(position, field_size) * fields + field;
        let places = || shares.iter().map(|&(position, _)| place(position));
        let (first, last) = (places().min().unwrap_or(0), places().max().unwrap_or(0));
        let total: f64 = shares.iter().map(|(_, share)| share).sum();
        let mut weights = vec![0.0; last - first + 1];
        for &(position, share) in &shares {
            weights[place(position) - first] += share / total;
        }
        Taps { first, weights }
    }
}

/// The positions around `centre` that count, which may lie outside, with their relative weights.
fn shares(curve: Curve, centre: f64, stretch: f64) -> Vec<(i64, f64)> {
    if curve == Curve::Neighbor {
        return vec![((centre + 0.5).floor() as i64, 1.0)];
    }
    let reach = curve.reach(stretch);
    let positions = (centre - reach).floor() as i64 + 1..(centre + reach).ceil() as i64;
    positions
        .map(|position| (position, curve.weight((position as f64 - centre).abs(), stretch)))
        .filter(|(_, share)| share.abs() > NEGLIGIBLE)
        .collect()
}

/// The symmetric border: `b a | a b c d | d c`.
fn mirrored(position: i64, size: usize) -> usize {
    let phase = position.rem_euclid(2 * size as i64) as usize;
    phase.min(2 * size - 1 - phase)
}

/// Pads with zeros, so that all have one length and cover whole units of an axis of `size` samples.
pub(super) fn evened(all: &[Taps], size: usize, unit: usize) -> Vec<Taps> {
    let needed = all.iter().map(|taps| taps.first % unit + taps.weights.len());
    let length = needed.max().unwrap_or(1).next_multiple_of(unit);
    let padded = |taps: &Taps| {
        let first = (taps.first - taps.first % unit).min(size.next_multiple_of(unit) - length);
        let mut weights = vec![0.0; length];
        weights[taps.first - first..][..taps.weights.len()].copy_from_slice(&taps.weights);
        Taps { first, weights }
    };
    all.iter().map(padded).collect()
}

pub(super) fn longest(all: &[Taps]) -> usize {
    all.iter().map(|taps| taps.weights.len()).max().unwrap_or(1)
}
