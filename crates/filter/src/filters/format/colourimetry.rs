//! The colour tags that a change of pixel format leads to, and the numbers that kernels take from
//! them.

use crate::filters::colour::{self, Affine};
use crate::format::{Colour, Family, Matrix, PixelFormat, Primaries, Siting, VideoInfo};

/// Returns the stream in another format. Within a family (YUV, RGB or gray) it keeps its tags, and
/// in a new family it takes that family's usual range and matrix.
pub fn in_format(info: &VideoInfo, format: PixelFormat) -> VideoInfo {
    let (old, usual) = (info.colour, Colour::guess(format, info.height));
    let range = if format.family == info.format.family { old.range } else { usual.range };
    let matrix = match (info.format.family, format.family) {
        (_, Family::Rgb) => Matrix::Rgb,
        (Family::Rgb, _) if old.primaries == Primaries::Bt2020 => Matrix::Bt2020,
        (Family::Rgb, Family::Gray) => Matrix::Bt601,
        (Family::Rgb, Family::Yuv) => usual.matrix,
        _ => old.matrix,
    };
    let gains_siting = info.format.subsampling == (1, 1) && format.subsampling != (1, 1);
    let siting = if gains_siting { usual.siting } else { old.siting };
    VideoInfo { format, colour: Colour { range, matrix, siting, ..old }, ..*info }
}

/// The map from the code values of `from` to those of `to`, by way of R'G'B'.
pub(super) fn conversion_matrix(from: &VideoInfo, to: &VideoInfo) -> Affine {
    colour::to_rgb(from).then(&colour::from_rgb(to))
}

/// Returns a chroma sample's horizontal and vertical offset from the first of its two pixels.
pub(super) fn siting_offsets(siting: Siting) -> [f32; 2] {
    [siting.left, siting.top].map(|is_cosited| if is_cosited { 0.0 } else { 0.5 })
}

/// How subsampled chroma is brought to more pixels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Upsampling {
    Bilinear,
    /// Each sample is repeated over its pixels.
    Neighbor,
}

impl Upsampling {
    /// The weights that a chroma sample's pixels give the next sample to the left, to the right,
    /// above and below.
    pub(super) fn weights(self, siting: Siting) -> [f32; 4] {
        let [x, y] = siting_offsets(siting).map(|offset| offset / 2.0);
        if self == Self::Neighbor { [0.0; 4] } else { [x, 0.5 - x, y, 0.5 - y] }
    }
}
