//! Transfer functions, between signals and linear light in nits, and conversions between primaries.

use super::Affine;
use crate::format::{Colour, Primaries, Transfer};

/// The exponent of an SDR display (ITU-R BT.1886).
pub const SDR_GAMMA: f64 = 2.4;
/// Where SDR's white belongs in an HDR picture (ITU-R BT.2408).
pub const SDR_WHITE: f64 = 203.0;
/// The peak luminance that an HLG display is assumed to have.
pub const HLG_PEAK: f64 = 1000.0;
pub const PQ_PEAK: f64 = 10_000.0;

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

/// From linear light in an HDR stream's primaries to BT.709's. Unusual ones count as BT.2020.
pub fn to_bt709(primaries: Primaries) -> Affine {
    to_xyz(primaries).then(&to_xyz(Primaries::Bt709).inverse())
}

fn to_xyz(primaries: Primaries) -> Affine {
    const D65: [f64; 3] = [0.3127 / 0.3290, 1.0, 0.3583 / 0.3290];
    let (x, y) = match primaries {
        Primaries::Bt709 => ([0.64, 0.30, 0.15], [0.33, 0.60, 0.06]),
        Primaries::DisplayP3 => ([0.68, 0.265, 0.15], [0.32, 0.69, 0.06]),
        Primaries::Bt2020 | Primaries::Other(_) => ([0.708, 0.17, 0.131], [0.292, 0.797, 0.046]),
    };
    let rows = [x, y, [0, 1, 2].map(|index| 1.0 - x[index] - y[index])];
    let amounts = Affine::linear(rows).inverse().apply(D65);
    Affine::linear(rows.map(|row| [0, 1, 2].map(|index| row[index] * amounts[index])))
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
