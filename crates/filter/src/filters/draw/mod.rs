//! Filters that draw on the picture, or hide a part of it.

mod delogo;
mod fade;
mod lines;
pub mod mask;
mod noise;
mod pixelize;
mod vignette;

use super::Filter;

pub static FILTERS: &[&Filter] = &[
    &delogo::DELOGO,
    &fade::FADE,
    &lines::DRAWBOX,
    &lines::DRAWGRID,
    &mask::MASK,
    &noise::NOISE,
    &pixelize::PIXELIZE,
    &vignette::VIGNETTE,
];
