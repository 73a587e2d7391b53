//! Options that FFmpeg gives once for each plane, and clstream once for each component.

use crate::format::{Family, PixelFormat};
use crate::param::{Args, Param};

/// The value that the user gave for `component`. On RGB, green and blue take red's unless they
/// have their own.
pub fn given<T: Clone + Send + Sync>(
    args: &Args,
    params: &[Param<T>; 4],
    format: PixelFormat,
    component: usize,
) -> Option<T> {
    let follows_red = format.family == Family::Rgb && component < 3;
    args.given(&params[component]).or_else(|| args.given(&params[0]).filter(|_| follows_red))
}

/// As [`given`], else the option's default.
pub fn value<T: Clone + Send + Sync>(
    args: &Args,
    params: &[Param<T>; 4],
    format: PixelFormat,
    component: usize,
) -> T {
    given(args, params, format, component).unwrap_or_else(|| args.get(&params[component]))
}

/// The code values in one step of an 8-bit picture, which is the unit of the `_opencl` filters.
pub fn eight_bit_step(format: PixelFormat) -> f64 {
    f64::from(format.peak()) / 255.0
}
