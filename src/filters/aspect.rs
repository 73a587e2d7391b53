//! `setsar` and `setdar`, and the arithmetic of pixel shapes.

use anyhow::Result;

use super::{Aspect, Filter, Picture, Reference};
use crate::format::{Fraction, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::Image;

/// Caps hold each term of a fraction in 32 bits.
const LARGEST_TERM: i64 = i32::MAX as i64;

const VARIABLES: &[&str] = &["w", "h", "a", "sar", "dar", "hsub", "vsub"];

const fn ratio(name: &'static str, help: &'static str) -> Param<Expr> {
    let allowed = "an expression of `w`, `h`, `a`, `sar`, `dar`, `hsub`, `vsub`, such as `16/9`";
    let parse = |text: &str| Expr::parse(&text.replacen(':', "/", 1), VARIABLES);
    Param::custom(name, help, "0", allowed, parse).aliases(&["ratio", "r"])
}

const SAR: Param<Expr> = ratio("sar", "A pixel's width over its height; 0 means square");
const DAR: Param<Expr> = ratio("dar", "The picture's width over its height; 0 means square pixels");
const MAX: Param<i64> =
    Param::int("max", "The largest term in the ratio's fraction", 100, 1..=LARGEST_TERM);

pub static SETSAR: Filter = Filter {
    name: "setsar",
    about: "Sets the shape of a pixel, and leaves the samples alone.",
    details: "Write a ratio with `/`, since `:` separates options. A ratio that `max` cannot hold \
        is an error, where FFmpeg clips it.",
    params: &[&SAR, &MAX],
    examples: &["setsar=1", "setsar=64/45"],
    ..variant::<false>()
};

pub static SETDAR: Filter = Filter {
    name: "setdar",
    about: "Sets the shape of a pixel from that of the whole picture.",
    details: "The ratio is written as for `setsar`.",
    params: &[&DAR, &MAX],
    examples: &["setdar=16/9"],
    ..variant::<true>()
};

const fn variant<const OF_PICTURE: bool>() -> Filter {
    Filter {
        changes: &[Aspect::Size],
        plan: |args, input, _| {
            Ok(Image { info: reshaped::<OF_PICTURE>(args, &input.info)?, ..input.clone() })
        },
        reference: Reference::Frame(|args, input| {
            Ok(Picture { info: reshaped::<OF_PICTURE>(args, &input.info)?, ..input.clone() })
        }),
        ..Filter::PLAIN
    }
}

fn reshaped<const OF_PICTURE: bool>(args: &Args, input: &VideoInfo) -> Result<VideoInfo> {
    let (param, max) = (if OF_PICTURE { &DAR } else { &SAR }, args.get(&MAX));
    let (w, h, sar) = (input.width as f64, input.height as f64, as_float(input.pixel_aspect));
    let (hsub, vsub) = input.format.subsampling;
    let values = [w, h, w / h, sar, w / h * sar, hsub as f64, vsub as f64];
    let values: Vec<_> = VARIABLES.iter().copied().zip(values).collect();
    let pixel_aspect = match args.get(param).eval(&values) {
        0.0 => Fraction::ONE,
        value if !(1.0 / max as f64..=max as f64).contains(&value) => {
            return Err(param.reject(format!(
                "with `max={max}` the ratio must be from 1/{max} to {max}. Write one as `16/9`, \
                 not `16:9`."
            )));
        }
        value if OF_PICTURE => within_caps(nearest_fraction(value, max) / shape(input)),
        value => nearest_fraction(value, max),
    };
    Ok(VideoInfo { pixel_aspect, ..*input })
}

/// The stream at another size, with pixels that keep the picture's shape on a screen.
pub fn resized(input: &VideoInfo, (width, height): (usize, usize)) -> VideoInfo {
    let output = VideoInfo { width, height, ..*input };
    let pixel_aspect = within_caps(input.pixel_aspect * shape(input) / shape(&output));
    VideoInfo { pixel_aspect, ..output }
}

pub fn as_float(fraction: Fraction) -> f64 {
    *fraction.numer() as f64 / *fraction.denom() as f64
}

fn shape(info: &VideoInfo) -> Fraction {
    Fraction::new(info.width as i64, info.height as i64)
}

fn within_caps(ratio: Fraction) -> Fraction {
    let fits = *ratio.numer().max(ratio.denom()) <= LARGEST_TERM;
    if fits { ratio } else { nearest_fraction(as_float(ratio), LARGEST_TERM) }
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
