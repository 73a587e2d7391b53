//! Arithmetic on aspect ratios and frame rates, which caps hold as fractions.

use crate::format::{Fraction, VideoInfo};

/// The largest numerator or denominator, since caps hold each in 32 bits.
pub const MAX_TERM: i64 = i32::MAX as i64;

/// Returns the stream at another size, with the pixel aspect ratio that keeps its display aspect
/// ratio.
pub fn resized(input: &VideoInfo, (width, height): (usize, usize)) -> VideoInfo {
    let output = VideoInfo { width, height, ..*input };
    let pixel_aspect =
        within_caps(input.pixel_aspect * storage_aspect(input) / storage_aspect(&output));
    VideoInfo { pixel_aspect, ..output }
}

pub fn as_float(fraction: Fraction) -> f64 {
    *fraction.numer() as f64 / *fraction.denom() as f64
}

/// Width over height, in pixels.
pub fn storage_aspect(info: &VideoInfo) -> Fraction {
    Fraction::new(info.width as i64, info.height as i64)
}

/// Width over height, on a screen.
pub fn display_aspect(info: &VideoInfo) -> f64 {
    as_float(storage_aspect(info) * info.pixel_aspect)
}

/// `ratio`, or the nearest fraction to it that caps can hold.
pub fn within_caps(ratio: Fraction) -> Fraction {
    let fits = *ratio.numer().max(ratio.denom()) <= MAX_TERM;
    if fits { ratio } else { nearest_fraction(as_float(ratio), MAX_TERM) }
}

/// The nearest fraction whose terms are from 1 to `max`, by continued fractions.
pub fn nearest_fraction(value: f64, max: i64) -> Fraction {
    let value = value.clamp(1.0 / max as f64, max as f64);
    let error = |(top, bottom): (i64, i64)| (top as f64 / bottom as f64 - value).abs();
    let (mut before, mut best, mut rest) = ((0, 1), (1, 0), value);
    loop {
        let room = |before: i64, best: i64| (max - before).checked_div(best).unwrap_or(max);
        let steps = (rest as i64).min(room(before.0, best.0)).min(room(before.1, best.1));
        let next = (before.0 + steps * best.0, before.1 + steps * best.1);
        if steps < rest as i64 {
            let (top, bottom) = if error(next) < error(best) { next } else { best };
            return Fraction::new(top, bottom);
        }
        (before, best, rest) = (best, next, 1.0 / rest.fract());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_fraction_within_the_limit_is_nearer() {
        let mut random = fastrand::Rng::with_seed(1);
        for max in 1..=40 {
            let ends = [1.0, max as f64, 1.0 / max as f64];
            let between = (0..20).map(|_| (max as f64).powf(2.0 * random.f64() - 1.0));
            for value in between.chain(ends) {
                let error = |fraction| (as_float(fraction) - value).abs();
                let found = nearest_fraction(value, max);
                assert!(*found.numer().max(found.denom()) <= max);
                let mut all = (1..=max).flat_map(|a| (1..=max).map(move |b| Fraction::new(a, b)));
                assert!(all.all(|other| error(other) >= error(found)), "{value} gave {found}");
            }
        }
    }
}
