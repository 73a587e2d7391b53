//! Computes, along one axis, which input samples make each output sample, and their weights.

use super::ResampleKernel;

/// Weights below this are rounding errors at a kernel's zeros, and are dropped.
const NEGLIGIBLE: f64 = 1e-12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// Samples in the input.
    pub from: usize,
    /// Samples in the output.
    pub to: usize,
    /// A sample's position within its cell, in the input and in the output: 0.5 if it is centred,
    /// and 0.25 for subsampled chroma that is co-sited with its first luma sample.
    pub offsets: [f64; 2],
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
    pub fn is_kept(&self) -> bool {
        self.from == self.to && self.offsets[0] == self.offsets[1]
    }

    /// An axis that keeps its size is copied, as in FFmpeg. Kernels that do not interpolate, such as
    /// the Gaussian, would otherwise blur it.
    pub(super) fn taps(&self, kernel: ResampleKernel) -> Vec<Taps> {
        if self.is_kept() {
            return (0..self.to).map(|first| Taps { first, weights: vec![1.0] }).collect();
        }
        (0..self.to).map(|index| self.taps_of(index, kernel)).collect()
    }

    fn taps_of(&self, index: usize, kernel: ResampleKernel) -> Taps {
        let fields = if self.is_interlaced && self.from > 1 { 2 } else { 1 };
        let field = index % fields;
        let field_size = (self.from - field).div_ceil(fields);
        let [old, new] = if kernel == ResampleKernel::Neighbor { [0.5; 2] } else { self.offsets };
        // Multiplying first keeps a centre that falls exactly between two samples exact.
        let in_frame = (index as f64 + new) * self.from as f64 / self.to as f64 - old;
        let centre = (in_frame - field as f64) / fields as f64;
        let stretch = (self.from as f64 / self.to as f64).max(1.0);

        let raw_weights = raw_weights(kernel, centre, stretch);
        let sample_index = |position| mirrored(position, field_size) * fields + field;
        let sample_indices = || raw_weights.iter().map(|&(position, _)| sample_index(position));
        let (first, last) =
            (sample_indices().min().unwrap_or(0), sample_indices().max().unwrap_or(0));
        let total: f64 = raw_weights.iter().map(|(_, raw_weight)| raw_weight).sum();
        let mut weights = vec![0.0; last - first + 1];
        for &(position, raw_weight) in &raw_weights {
            weights[sample_index(position) - first] += raw_weight / total;
        }
        Taps { first, weights }
    }
}

/// Returns the positions around `centre` that have a weight, with their unnormalised weights. They
/// may lie outside the axis.
fn raw_weights(kernel: ResampleKernel, centre: f64, stretch: f64) -> Vec<(i64, f64)> {
    if kernel == ResampleKernel::Neighbor {
        return vec![((centre + 0.5).floor() as i64, 1.0)];
    }
    let support = kernel.support(stretch);
    let positions = (centre - support).floor() as i64 + 1..(centre + support).ceil() as i64;
    positions
        .map(|position| (position, kernel.weight((position as f64 - centre).abs(), stretch)))
        .filter(|(_, raw_weight)| raw_weight.abs() > NEGLIGIBLE)
        .collect()
}

/// The symmetric border: `b a | a b c d | d c`.
fn mirrored(position: i64, size: usize) -> usize {
    let phase = position.rem_euclid(2 * size as i64) as usize;
    phase.min(2 * size - 1 - phase)
}

/// Pads each sample's weights with zeros, so that all have the same length and cover whole units of
/// `unit` samples, on an axis of `size` samples.
pub(super) fn padded_to_units(all: &[Taps], size: usize, unit: usize) -> Vec<Taps> {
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
