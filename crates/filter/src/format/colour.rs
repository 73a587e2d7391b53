//! Colour metadata. `Other` keeps an ITU-T H.273 code point that filters pass on unchanged.

use super::{Family, PixelFormat};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Range {
    Limited,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matrix {
    Rgb,
    Bt601,
    Bt709,
    Bt2020,
    Smpte240m,
    Fcc,
}

impl Matrix {
    /// The usual guess for untagged YUV of this height.
    pub fn guess(height: usize) -> Self {
        if height > 576 { Self::Bt709 } else { Self::Bt601 }
    }

    /// The luma coefficients Kr and Kb. RGB uses those of BT.601, as conversions to gray do.
    pub fn kr_kb(self) -> (f64, f64) {
        match self {
            Self::Rgb | Self::Bt601 => (0.299, 0.114),
            Self::Bt709 => (0.2126, 0.0722),
            Self::Bt2020 => (0.2627, 0.0593),
            Self::Smpte240m => (0.212, 0.087),
            Self::Fcc => (0.30, 0.11),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primaries {
    Bt709,
    Bt2020,
    DisplayP3,
    Other(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Bt709,
    Srgb,
    Pq,
    Hlg,
    Other(u32),
}

impl Transfer {
    pub const LINEAR: Self = Self::Other(8);
}

/// Chroma siting. On each axis, a subsampled chroma sample is either co-sited with the first of its
/// luma samples (`true`) or centred between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Siting {
    pub left: bool,
    pub top: bool,
}

impl Siting {
    pub const CENTRE: Self = Self { left: false, top: false };
    pub const LEFT: Self = Self { left: true, top: false };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour {
    pub range: Range,
    pub matrix: Matrix,
    pub primaries: Primaries,
    pub transfer: Transfer,
    pub siting: Siting,
    /// The peak luminance in nits: MaxCLL if the stream gives it, or else the mastering display's
    /// maximum.
    pub peak_nits: Option<u32>,
}

impl Colour {
    /// The usual guess for an untagged stream.
    pub fn guess(format: PixelFormat, height: usize) -> Self {
        let (range, matrix, transfer) = match format.family {
            Family::Rgb => (Range::Full, Matrix::Rgb, Transfer::Srgb),
            Family::Gray => (Range::Full, Matrix::guess(height), Transfer::Bt709),
            Family::Yuv => (Range::Limited, Matrix::guess(height), Transfer::Bt709),
        };
        Self {
            range,
            matrix,
            primaries: Primaries::Bt709,
            transfer,
            siting: Siting::LEFT,
            peak_nits: None,
        }
    }
}
