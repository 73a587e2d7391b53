//! Tone mapping, which compresses HDR's range of light and colour into SDR's.

use super::light::{Hdr, PQ_PEAK, SDR_WHITE, UNIT};

/// The outer part of the gamut that is compressed to make room for the colours beyond it, as a
/// fraction of the way from gray to its edge in linear light.
pub const GAMUT_MARGIN: f64 = 0.1;

#[derive(Clone, Copy)]
pub struct Tone {
    pub curve: ToneCurve,
    /// The weights of red, green and blue in luminance.
    pub luma: [f64; 3],
    /// The luminance above which colours fade to white, or 0.
    pub desaturation: f64,
    /// Whether colours beyond the gamut are brought into it, at their own hue and luminance.
    pub compresses_gamut: bool,
}

impl Tone {
    pub fn apply(&self, light: [f64; 3]) -> [f64; 3] {
        let luma = (0..3).map(|index| light[index] * self.luma[index]).sum::<f64>().max(1e-9);
        let mut kept =
            if self.desaturation > 0.0 { (self.desaturation / luma).min(1.0) } else { 1.0 };
        let saturation = 1.0 - light.into_iter().fold(f64::MAX, f64::min) / luma;
        let knee = 1.0 - GAMUT_MARGIN;
        if self.compresses_gamut && saturation > knee {
            kept *= hyperbola(saturation, knee, 1.0, f64::INFINITY) / saturation;
        }
        let light = light.map(|part| luma + (part - luma) * kept);
        let gain = self.curve.gain(light.into_iter().fold(1e-9, f64::max));
        light.map(|part| part * gain)
    }
}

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
    Rolloff,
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
            ToneOperator::Mobius => hyperbola(light, param(0.3), 1.0, peak),
            ToneOperator::Rolloff => rolloff(light * UNIT, param(1.0), peak * UNIT) / SDR_WHITE,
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

/// This curve is linear up to `knee`, and continues smoothly as a hyperbola that reaches `white` at
/// `peak`.
fn hyperbola(value: f64, knee: f64, white: f64, peak: f64) -> f64 {
    if value <= knee || peak <= white {
        return value;
    }
    let bend = (white - knee).recip() - (peak - knee).recip();
    knee + (value - knee) / (1.0 + bend * (value - knee))
}

/// A hyperbola on PQ signals, in nits, with its knee placed as [`bt2390`] does. That curve levels
/// off, and gives the last stop below the peak almost no contrast. This one is still rising there.
fn rolloff(nits: f64, knee_offset: f64, peak: f64) -> f64 {
    let [white, top] = [SDR_WHITE, peak.clamp(SDR_WHITE, PQ_PEAK)].map(|it| Hdr::Pq.signal(it));
    let knee = (white - knee_offset * (top - white)).max(0.0);
    Hdr::Pq.nits(hyperbola(Hdr::Pq.signal(nits).min(top), knee, white, top))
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
        for operator in [Linear, Gamma, Clip, Reinhard, Hable, Mobius, Bt2390, Rolloff] {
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
