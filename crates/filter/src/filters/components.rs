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

/// Like [`given`], but falls back to the option's default.
pub fn value<T: Clone + Send + Sync>(
    args: &Args,
    params: &[Param<T>; 4],
    format: PixelFormat,
    component: usize,
) -> T {
    given(args, params, format, component).unwrap_or_else(|| args.get(&params[component]))
}

/// Returns how many code values make one step of an 8-bit picture. The `_opencl` filters' options
/// count in such steps.
pub fn eight_bit_step(format: PixelFormat) -> f64 {
    f64::from(format.peak()) / 255.0
}

/// FFmpeg's mask of the planes that a filter works on.
pub const fn planes(default: i64) -> Param<i64> {
    let help = "The components to filter: add 1 for Y or R, 2 for U or G, 4 for V or B, and 8 for \
        alpha. On RGB, 1 without 2 or 4 means all three colours";
    Param::int("planes", help, default, 0..=15)
}

/// Returns, for each component, whether the [`planes`] option selects it.
pub fn chosen(args: &Args, format: PixelFormat) -> [bool; 4] {
    let mask = args.get(&planes(15));
    let mask = if format.family == Family::Rgb && mask & 7 == 1 { mask | 7 } else { mask };
    [1, 2, 4, 8].map(|bit| mask & bit != 0)
}

/// Picks from the settings for luma, chroma and alpha. R, G and B all take luma's.
pub fn by_role<T>([luma, chroma, alpha]: [T; 3], format: PixelFormat, component: usize) -> T {
    match component {
        3 => alpha,
        1 | 2 if format.family == Family::Yuv => chroma,
        _ => luma,
    }
}
