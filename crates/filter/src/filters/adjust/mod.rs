//! Filters that change each pixel's colour.

mod colorbalance;
mod colorchannelmixer;
mod colorlevels;
mod curves;
mod despill;
mod eq;
mod geq;
mod hue;
mod intensity;
mod key;
mod lut;
mod lut3d;
mod negate;
mod normalize;
mod round_trip;

use super::Filter;

pub static FILTERS: &[&Filter] = &[
    &key::CHROMAKEY,
    &colorbalance::COLORBALANCE,
    &colorchannelmixer::COLORCHANNELMIXER,
    &key::COLORKEY,
    &key::COLORKEY_OPENCL,
    &colorlevels::COLORLEVELS,
    &curves::CURVES,
    &despill::DESPILL,
    &eq::EQ,
    &geq::GEQ,
    &hue::HUE,
    &lut::LUT,
    &lut3d::LUT3D,
    &lut::LUTRGB,
    &lut::LUTYUV,
    &negate::NEGATE,
    &normalize::NORMALIZE,
];
