//! Scaling and converting a picture for a consumer that cannot take it as it is.

use super::Resize;
use crate::filters::colour::Dither;
use crate::filters::format::Recipe;
use crate::filters::geometry::padded;
use crate::filters::ratio::{as_float, display_aspect};
use crate::filters::resample::ResampleKernel;
use crate::format::{Colour, Motion, VideoInfo};
use crate::plan::{Image, Planner};

const BLACK: [u8; 4] = [0, 0, 0, u8::MAX];

/// Brings a picture to the size, pixel aspect, format and colour of `to`. It keeps its shape on a
/// screen, within black borders if need be.
pub fn adapt(input: &Image, to: &VideoInfo, planner: &mut Planner) -> Image {
    let (from, [width, height]) = (input.info, inner_size(&input.info, to));
    let has_chroma_sites = [from, *to].iter().all(|it| it.format.subsampling != (1, 1));
    let siting = if has_chroma_sites { to } else { &from }.colour.siting;
    let output = VideoInfo { width, height, colour: Colour { siting, ..from.colour }, ..from };
    let resize =
        Resize { input: from, output, kernel: ResampleKernel::BICUBIC, by_field: from.interlaced };
    let (planes, inner) = (resize.plan(input, planner).planes, VideoInfo { width, height, ..*to });
    let converted = Recipe::new(output, Dither::Ordered).plan(&planes, inner, planner);
    if inner == *to {
        planner.moves(0, Motion::NONE);
        return converted;
    }
    let (hsub, vsub) = to.format.subsampling;
    // A border of an odd height would swap the fields.
    let rows = if to.interlaced { 2 * vsub } else { vsub };
    let corner = [(to.width - width) / 2 / hsub * hsub, (to.height - height) / 2 / rows * rows];
    padded(&converted, *to, corner, BLACK, planner)
}

/// The size of the picture within its borders. An error that rounding explains gets no border.
fn inner_size(from: &VideoInfo, to: &VideoInfo) -> [usize; 2] {
    let shape = display_aspect(from) / as_float(to.pixel_aspect);
    let (full, steps) = ([to.width, to.height], <[usize; 2]>::from(to.format.subsampling));
    let ideal = [to.height as f64 * shape, to.width as f64 / shape];
    if (0..2).any(|axis| (ideal[axis] - full[axis] as f64).abs() <= 1.0) {
        return full;
    }
    let nearest = |axis: usize| ((ideal[axis] / steps[axis] as f64).round() as usize).max(1);
    [0, 1].map(|axis| nearest(axis).saturating_mul(steps[axis]).min(full[axis]))
}
