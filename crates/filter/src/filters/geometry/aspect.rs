//! `setsar` and `setdar`.

use anyhow::Result;

use crate::filters::ratio::{MAX_TERM, as_float, nearest_fraction, storage_aspect, within_caps};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Fraction, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::Image;

const VARIABLES: &[&str] = &["w", "h", "a", "sar", "dar", "hsub", "vsub"];

const fn ratio(name: &'static str, help: &'static str) -> Param<Expr> {
    let allowed = "an expression of `w`, `h`, `a`, `sar`, `dar`, `hsub`, `vsub`, such as `16/9`";
    let parse = |text: &str| Expr::parse(&text.replacen(':', "/", 1), VARIABLES);
    Param::custom(name, help, "0", allowed, parse).aliases(&["ratio", "r"])
}

const SAR: Param<Expr> = ratio("sar", "A pixel's width over its height; 0 means square");
const DAR: Param<Expr> = ratio("dar", "The picture's width over its height; 0 means square pixels");
const MAX: Param<i64> =
    Param::int("max", "The largest term in the ratio's fraction", 100, 1..=MAX_TERM);

pub static SETSAR: Filter = Filter {
    name: "setsar",
    about: "Sets the pixel aspect ratio, and leaves the samples alone.",
    details: "Write a ratio with `/`, since `:` separates options. A ratio that `max` cannot hold \
        is an error, where FFmpeg clips it.",
    params: &[&SAR, &MAX],
    examples: &["setsar=1", "setsar=64/45"],
    ..variant::<false>()
};

pub static SETDAR: Filter = Filter {
    name: "setdar",
    about: "Sets the pixel aspect ratio from a display aspect ratio.",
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
        value if OF_PICTURE => within_caps(nearest_fraction(value, max) / storage_aspect(input)),
        value => nearest_fraction(value, max),
    };
    Ok(VideoInfo { pixel_aspect, ..*input })
}
