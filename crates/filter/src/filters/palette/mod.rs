//! Filters that reduce video to a palette, as for GIF.

mod census;
mod dither;
mod palettegen;
mod paletteuse;
mod pixels;
mod quantise;

use super::Filter;

pub static FILTERS: &[&Filter] = &[&palettegen::PALETTEGEN, &paletteuse::PALETTEUSE];

/// The number of pixels in a palette.
const ENTRIES: usize = 256;
