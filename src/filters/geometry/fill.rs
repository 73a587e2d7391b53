//! The colour of what a picture leaves uncovered.

use crate::format::{Family, Range, VideoInfo};

/// An 8-bit RGBA colour as each component's code value.
pub fn code_values(info: &VideoInfo, rgba: [u8; 4]) -> [i32; 4] {
    let [r, g, b, alpha] = rgba.map(|value| f64::from(value) / 255.0);
    let (peak, step) = (f64::from(info.format.peak()), f64::from(1 << (info.format.depth - 8)));
    let (red, blue) = info.colour.matrix.red_and_blue();
    let y = red * r + (1.0 - red - blue) * g + blue * b;
    let (black, luma, chroma) = match info.colour.range {
        Range::Limited => (16.0 * step, 219.0 * step, 224.0 * step),
        Range::Full => (0.0, peak, peak),
    };
    let difference =
        |value: f64, share: f64| 128.0 * step + chroma * (value - y) / (2.0 - 2.0 * share);
    let [first, second, third] = match info.format.family {
        Family::Rgb => [r, g, b].map(|value| black + luma * value),
        _ => [black + luma * y, difference(b, blue), difference(r, red)],
    };
    [first, second, third, alpha * peak].map(|value| value.round().min(peak) as i32)
}
