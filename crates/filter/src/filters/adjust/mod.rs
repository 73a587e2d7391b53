//! Filters that change each pixel's colour.

mod colorchannelmixer;
mod eq;
mod hue;
mod key;
mod lut3d;
mod negate;
mod normalize;

use super::Filter;

pub static FILTERS: &[&Filter] = &[
    &key::CHROMAKEY,
    &colorchannelmixer::COLORCHANNELMIXER,
    &key::COLORKEY,
    &key::COLORKEY_OPENCL,
    &eq::EQ,
    &hue::HUE,
    &lut3d::LUT3D,
    &negate::NEGATE,
    &normalize::NORMALIZE,
];
