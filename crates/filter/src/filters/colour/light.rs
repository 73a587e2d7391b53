//! Transfer functions, between signals and linear light in nits.

use anyhow::{Result, bail};

use super::Affine;
use super::primaries::{self, Adaptation};
use crate::format::{Colour, Primaries, Transfer};

/// The exponent of an SDR display (ITU-R BT.1886).
pub const SDR_GAMMA: f64 = 2.4;
/// Where SDR's white belongs in an HDR picture (ITU-R BT.2408).
pub const SDR_WHITE: f64 = 203.0;
/// The peak luminance that an HLG display is assumed to have.
pub const HLG_PEAK: f64 = 1000.0;
pub const PQ_PEAK: f64 = 10_000.0;
/// HDR's linear light is counted in units of this many nits, as in FFmpeg.
pub const UNIT: f64 = 100.0;

// The constants of ITU-R BT.2100.
const PQ_M: [f64; 2] = [2610.0 / 16384.0, 2523.0 / 32.0];
const PQ_C: [f64; 3] = [107.0 / 128.0, 2413.0 / 128.0, 299.0 / 16.0];
const HLG_ABC: [f64; 3] = [0.178_832_77, 0.284_668_92, 0.559_910_73];
const HLG_GAMMA: f64 = 1.2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hdr {
    Pq,
    /// The display's gamma is applied to each component, as zscale does, and not to luminance.
    Hlg,
}

impl Hdr {
    pub fn of(transfer: Transfer) -> Option<Self> {
        match transfer {
            Transfer::Pq => Some(Self::Pq),
            Transfer::Hlg => Some(Self::Hlg),
            _ => None,
        }
    }

    pub fn nits(self, signal: f64) -> f64 {
        let ([m1, m2], [c1, c2, c3], [a, b, c]) = (PQ_M, PQ_C, HLG_ABC);
        let signal = signal.clamp(0.0, 1.0);
        match self {
            Self::Pq => {
                let root = signal.powf(m2.recip());
                PQ_PEAK * ((root - c1).max(0.0) / (c2 - c3 * root)).powf(m1.recip())
            }
            Self::Hlg if signal <= 0.5 => HLG_PEAK * (signal * signal / 3.0).powf(HLG_GAMMA),
            Self::Hlg => HLG_PEAK * ((((signal - c) / a).exp() + b) / 12.0).powf(HLG_GAMMA),
        }
    }

    pub fn signal(self, nits: f64) -> f64 {
        let ([m1, m2], [c1, c2, c3], [a, b, c]) = (PQ_M, PQ_C, HLG_ABC);
        match self {
            Self::Pq => {
                let power = (nits.max(0.0) / PQ_PEAK).powf(m1);
                ((c1 + c2 * power) / (1.0 + c3 * power)).powf(m2)
            }
            Self::Hlg => match 12.0 * (nits.max(0.0) / HLG_PEAK).powf(HLG_GAMMA.recip()) {
                scene @ ..=1.0 => scene.sqrt() / 2.0,
                scene => a * (scene - b).ln() + c,
            },
        }
    }
}

/// For an HDR stream, gives the map from the R'G'B' of SDR graphics to its own.
pub fn sdr_within_hdr(stream: Colour) -> Option<impl Fn([f64; 3]) -> [f64; 3]> {
    let (hdr, to_primaries) = (Hdr::of(stream.transfer)?, to_bt709(stream.primaries).inverse());
    Some(move |rgb: [f64; 3]| {
        to_primaries
            .apply(rgb.map(|part| SDR_WHITE * part.powf(SDR_GAMMA)))
            .map(|nits| hdr.signal(nits))
    })
}

/// A transfer function. HDR's light is in [`UNIT`]s, and SDR's white is 1.
#[derive(Clone, Copy, PartialEq)]
pub enum Curve {
    Hdr(Hdr),
    Power(f64),
    /// A line of this `slope` up to the light `knee`, and then a power that is lowered by `offset`.
    /// It is mirrored below 0.
    Piecewise {
        gamma: f64,
        offset: f64,
        slope: f64,
        knee: f64,
    },
}

impl Curve {
    pub const LINEAR: Self = Self::Piecewise { gamma: 1.0, offset: 0.0, slope: 1.0, knee: 1e9 };

    /// The curve by which a display shows a signal.
    pub fn of_display(transfer: Transfer) -> Result<Self> {
        match transfer {
            Transfer::Bt709 | Transfer::Other(6 | 7 | 11 | 14 | 15) => Ok(Self::Power(SDR_GAMMA)),
            _ => Self::of_camera(transfer),
        }
    }

    /// The curve by which a camera makes a signal.
    pub fn of_camera(transfer: Transfer) -> Result<Self> {
        let piecewise = |gamma, offset, slope, knee| Self::Piecewise { gamma, offset, slope, knee };
        Ok(match transfer {
            Transfer::Pq => Self::Hdr(Hdr::Pq),
            Transfer::Hlg => Self::Hdr(Hdr::Hlg),
            Transfer::LINEAR => Self::LINEAR,
            Transfer::Srgb => piecewise(2.4, 0.055, 12.92, 0.003_130_8),
            Transfer::Bt709 | Transfer::Other(6 | 11 | 14 | 15) => {
                piecewise(1.0 / 0.45, 0.099_296_826_8, 4.5, 0.018_053_968_5)
            }
            Transfer::Other(4) => Self::Power(2.2),
            Transfer::Other(5) => Self::Power(2.8),
            Transfer::Other(7) => piecewise(1.0 / 0.45, 0.111_572_196, 4.0, 0.022_821_585_5),
            Transfer::Other(code) => bail!(
                "the transfer function with H.273's number {code} cannot be converted; if that \
                 tag is wrong, correct it with `setparams`"
            ),
        })
    }

    pub fn light(self, signal: f64) -> f64 {
        match self {
            Self::Hdr(hdr) => hdr.nits(signal) / UNIT,
            Self::Power(gamma) => signal.max(0.0).powf(gamma),
            Self::Piecewise { slope, knee, .. } if signal.abs() < slope * knee => signal / slope,
            Self::Piecewise { gamma, offset, .. } => {
                ((signal.abs() + offset) / (1.0 + offset)).powf(gamma).copysign(signal)
            }
        }
    }

    pub fn signal(self, light: f64) -> f64 {
        match self {
            Self::Hdr(hdr) => hdr.signal(light * UNIT),
            Self::Power(gamma) => light.max(0.0).powf(gamma.recip()),
            Self::Piecewise { slope, knee, .. } if light.abs() < knee => light * slope,
            Self::Piecewise { gamma, offset, .. } => {
                (light.abs().powf(gamma.recip()) * (1.0 + offset) - offset).copysign(light)
            }
        }
    }
}

/// From linear light in an HDR stream's primaries to BT.709's. Unusual ones count as BT.2020.
pub fn to_bt709(primaries: Primaries) -> Affine {
    let usual = if let Primaries::Other(_) = primaries { Primaries::Bt2020 } else { primaries };
    primaries::conversion(usual, Primaries::Bt709, Adaptation::None).expect("these are known")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reference_white_has_the_signals_of_bt2408() {
        for (hdr, signal) in [(Hdr::Pq, 0.58), (Hdr::Hlg, 0.75)] {
            assert!((hdr.signal(SDR_WHITE) - signal).abs() < 0.001);
            for nits in [0.1, 20.0, 900.0] {
                assert!((hdr.nits(hdr.signal(nits)) / nits - 1.0).abs() < 1e-9);
            }
        }
    }
}
