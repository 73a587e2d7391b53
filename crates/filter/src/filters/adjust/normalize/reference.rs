//! The scalar reference of `normalize`.

use super::{Measured, Method, Norm, Normalize};
use crate::filters::colour::GainOffset;
use crate::filters::{Picture, Samples};

impl Normalize {
    pub(super) fn reference(&self, clip: &[Picture]) -> Vec<Picture> {
        let mapping = |index: usize| match self.method {
            Method::Given { scale, delta } => GainOffset { gain: scale, offset: delta },
            Method::Measured(measured) => {
                self.mapping_for(measured, &clip[index.saturating_sub(measured.smoothing)..=index])
            }
        };
        clip.iter()
            .enumerate()
            .map(|(index, picture)| self.mapped(picture, mapping(index)))
            .collect()
    }

    fn mapping_for(
        &self,
        Measured { norm, target, .. }: Measured,
        frames: &[Picture],
    ) -> GainOffset {
        let ends: Vec<_> = frames.iter().map(|picture| self.ends(norm, picture)).collect();
        let [low, high] =
            [0, 1].map(|end| ends.iter().map(|ends| ends[end]).sum::<f64>() / ends.len() as f64);
        if high <= low {
            return GainOffset { gain: f64::from(norm == Norm::MinMax), offset: 0.0 };
        }
        let gain = (target[1] - target[0]) / (high - low);
        GainOffset { gain, offset: target[0] - low * gain }
    }

    fn ends(&self, norm: Norm, picture: &Picture) -> [f64; 2] {
        let planes = picture.planes[..self.components].iter();
        let chosen = planes
            .flat_map(|plane| plane.values.iter().enumerate())
            .filter(|&(index, _)| self.counts(index))
            .map(|(_, &value)| f64::from(value));
        let max = chosen.clone().fold(0.0, f64::max);
        match norm {
            Norm::MinMax => [chosen.fold(max, f64::min), max],
            Norm::Inf => [0.0, max],
            Norm::L1 => [0.0, chosen.sum()],
            Norm::L2 => [0.0, chosen.map(|value| value * value).sum::<f64>().sqrt()],
        }
    }

    fn mapped(&self, picture: &Picture, mapping: GainOffset) -> Picture {
        let peak = f64::from(self.output.format.peak());
        let result = |(index, &value): (usize, &i32)| {
            let mapping = if self.counts(index) { mapping } else { GainOffset::IDENTITY };
            mapping.apply(f64::from(value)).round_ties_even().clamp(0.0, peak) as i32
        };
        let mut output = Picture { info: self.output, ..picture.clone() };
        for Samples { values, .. } in &mut output.planes[..self.components] {
            *values = values.iter().enumerate().map(result).collect();
        }
        output
    }

    fn counts(&self, pixel: usize) -> bool {
        self.mask.as_ref().is_none_or(|mask| mask[pixel])
    }
}
