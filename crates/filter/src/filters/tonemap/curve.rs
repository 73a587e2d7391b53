//! The tone curves, which compress HDR's range of light into SDR's.

use crate::filters::colour::light::{Hdr, PQ_PEAK, SDR_WHITE};

/// Linear light is counted in units of this many nits, as in FFmpeg.
pub const UNIT: f64 = 100.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ToneOperator {
    None,
    Linear,
    Gamma,
    Clip,
    Reinhard,
    Hable,
    Mobius,
    Bt2390,
}

#[derive(Clone, Copy)]
pub struct ToneCurve {
    pub operator: ToneOperator,
    pub param: Option<f64>,
    /// The light that becomes white.
    pub peak: f64,
}

impl ToneCurve {
    /// Returns the gain for a pixel whose brightest component is `light`. After the gain, 1 is
    /// white.
    pub fn gain(&self, light: f64) -> f64 {
        const STEEPEST: f64 = 1e6;
        let (peak, param) = (self.peak, |default| self.param.unwrap_or(default));
        let mapped = match self.operator {
            ToneOperator::None => light,
            ToneOperator::Linear => light * param(1.0) / peak,
            ToneOperator::Gamma => {
                let bent = light.max(0.05);
                light / bent * (bent / peak).powf(param(1.8).recip())
            }
            ToneOperator::Clip => (light * param(1.0)).min(1.0),
            ToneOperator::Reinhard => {
                let half_way = param(0.5).recip() - 1.0;
                light / (light + half_way) * (peak + half_way) / peak
            }
            ToneOperator::Hable => hable(light) / hable(peak),
            ToneOperator::Mobius => mobius(light, param(0.3), peak),
            ToneOperator::Bt2390 => bt2390(light * UNIT, param(0.5), peak * UNIT) / SDR_WHITE,
        };
        (mapped / light).clamp(0.0, STEEPEST)
    }
}

/// John Hable's filmic curve.
fn hable(light: f64) -> f64 {
    let [shoulder, straight, angle, toe, above, below] = [0.15, 0.5, 0.1, 0.2, 0.02, 0.3];
    let quadratic = |slope: f64, floor: f64| light * (shoulder * light + slope) + toe * floor;
    quadratic(angle * straight, above) / quadratic(straight, below) - above / below
}

/// This curve is linear up to `knee`, and continues smoothly as a hyperbola that reaches 1 at
/// `peak`.
fn mobius(light: f64, knee: f64, peak: f64) -> f64 {
    if light <= knee || peak <= 1.0 {
        return light;
    }
    let bend = (1.0 - knee).recip() - (peak - knee).recip();
    knee + (light - knee) / (1.0 + bend * (light - knee))
}

/// The roll-off of ITU-R BT.2390, in nits: a Hermite spline on PQ signals.
fn bt2390(nits: f64, knee_offset: f64, peak: f64) -> f64 {
    let top = Hdr::Pq.signal(peak.clamp(SDR_WHITE, PQ_PEAK));
    let (signal, white) = ((Hdr::Pq.signal(nits) / top).min(1.0), Hdr::Pq.signal(SDR_WHITE) / top);
    let knee = (white - knee_offset * (1.0 - white)).max(0.0);
    if signal <= knee {
        return nits.min(SDR_WHITE);
    }
    let t = (signal - knee) / (1.0 - knee);
    let rolled =
        knee + (white - knee) * t * t * (3.0 - 2.0 * t) + (1.0 - knee) * t * (1.0 - t).powi(2);
    Hdr::Pq.nits(rolled.min(white) * top)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn curves_rise_to_white_at_the_peak() {
        use ToneOperator::*;
        for operator in [Linear, Gamma, Clip, Reinhard, Hable, Mobius, Bt2390] {
            for peak in [2.03, 4.0, 10.0, 100.0] {
                let at =
                    |light| light * ToneCurve { operator, param: Option::None, peak }.gain(light);
                let levels: Vec<_> = (1..=500).map(|i| at(peak * f64::from(i) / 500.0)).collect();
                assert!(levels.is_sorted_by(|a, b| *a <= b + 1e-9));
                assert!((at(peak) - 1.0).abs() < 1e-6, "{} at {peak}", at(peak));
            }
        }
    }
}
