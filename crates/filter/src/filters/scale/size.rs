//! The options that choose the output's size.

use anyhow::{Result, ensure};

use crate::filters::ratio::as_float;
use crate::format::{MAX_SIDE, VideoInfo};
use crate::param::{Args, Expr, Param};

type Size = (usize, usize);

const VARIABLES: &[&str] = &[
    "iw", "ih", "ow", "oh", "in_w", "in_h", "out_w", "out_h", "a", "sar", "dar", "hsub", "vsub",
    "ohsub", "ovsub",
];

#[rustfmt::skip]
const NAMED_SIZES: &[(&str, Size)] = &[
    ("ntsc", (720, 480)), ("pal", (720, 576)), ("qntsc", (352, 240)), ("qpal", (352, 288)),
    ("sntsc", (640, 480)), ("spal", (768, 576)), ("film", (352, 240)), ("ntsc-film", (352, 240)),
    ("sqcif", (128, 96)), ("qcif", (176, 144)), ("cif", (352, 288)), ("4cif", (704, 576)),
    ("16cif", (1408, 1152)), ("qqvga", (160, 120)), ("hqvga", (240, 160)), ("qvga", (320, 240)),
    ("wqvga", (400, 240)), ("fwqvga", (432, 240)), ("hvga", (480, 320)), ("vga", (640, 480)),
    ("wvga", (852, 480)), ("svga", (800, 600)), ("xga", (1024, 768)), ("wxga", (1366, 768)),
    ("sxga", (1280, 1024)), ("wsxga", (1600, 1024)), ("uxga", (1600, 1200)),
    ("wuxga", (1920, 1200)), ("qxga", (2048, 1536)), ("woxga", (2560, 1600)),
    ("qsxga", (2560, 2048)), ("wqsxga", (3200, 2048)), ("wquxga", (3840, 2400)),
    ("hsxga", (5120, 4096)), ("whsxga", (6400, 4096)), ("whuxga", (7680, 4800)),
    ("cga", (320, 200)), ("ega", (640, 350)), ("nhd", (640, 360)), ("hd480", (852, 480)),
    ("qhd", (960, 540)), ("hd720", (1280, 720)), ("hd1080", (1920, 1080)), ("wqhd", (2560, 1440)),
    ("uhd2160", (3840, 2160)), ("uhd4320", (7680, 4320)), ("2k", (2048, 1080)),
    ("2kdci", (2048, 1080)), ("2kflat", (1998, 1080)), ("2kscope", (2048, 858)),
    ("4k", (4096, 2160)), ("4kdci", (4096, 2160)), ("4kflat", (3996, 2160)),
    ("4kscope", (4096, 1716)),
];

/// The `w` option holds a width expression or a whole size. Some texts, such as `2k`, parse as
/// both.
#[derive(Clone)]
pub struct Width {
    dimension: Option<Expr>,
    size: Option<Size>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Stretch,
    Inside,
    Cover,
}

pub const WIDTH: Param<Width> = Param::custom(
    "w",
    "The width. 0 keeps the input's, and -N follows the height, to the nearest multiple of N",
    "iw",
    "an expression as for `h`, or without `h` a size as for `size`",
    |text| match (Expr::parse(text, VARIABLES), parse_size(text).ok()) {
        (Err(reason), None) => Err(reason),
        (dimension, size) => Ok(Width { dimension: dimension.ok(), size }),
    },
)
.aliases(&["width"]);

pub const HEIGHT: Param<Expr> =
    Param::expr("h", "The height, by the same rules", "ih", VARIABLES).aliases(&["height"]);

pub const SIZE: Param<Size> = Param::custom(
    "size",
    "The width and the height at once",
    "",
    "`WIDTHxHEIGHT`, or one of FFmpeg's names such as `vga`, `hd720` or `uhd2160`",
    parse_size,
)
.aliases(&["s"]);

pub const FIT: Param<Fit> = Param::choice(
    "force_original_aspect_ratio",
    "Keeps the input's proportions, by fitting inside the size or by covering it",
    "disable",
    &[("disable", Fit::Stretch), ("decrease", Fit::Inside), ("increase", Fit::Cover)],
);

pub const DIVISOR: Param<i64> = Param::int(
    "force_divisible_by",
    "With `force_original_aspect_ratio`, makes both sides multiples of this",
    1,
    1..=256,
);

pub fn parse_size(text: &str) -> Result<Size, String> {
    let dimension = |digits: &str| digits.parse().ok().filter(|&dimension| dimension > 0);
    let written =
        || text.split_once(['x', 'X', '*']).and_then(|(w, h)| dimension(w).zip(dimension(h)));
    let named = NAMED_SIZES.iter().find(|(name, _)| *name == text).map(|&(_, size)| size);
    named.or_else(written).ok_or_else(|| "this is not a size".to_owned())
}

/// Refuses a width without a height, because FFmpeg's `scale` would read it as a whole size.
/// `scale_opencl` allows it.
pub fn refuse_lone_width(args: &Args) -> Result<()> {
    let is_lone = args.given(&WIDTH).is_some_and(|width| width.size.is_none())
        && args.given(&HEIGHT).is_none();
    let advice =
        "a width needs a height. Add `:h=-2` to keep the shape, or `:h=ih` to keep the height.";
    if is_lone { Err(WIDTH.reject(advice)) } else { Ok(()) }
}

pub fn output_size(args: &Args, input: &VideoInfo) -> Result<Size> {
    let asked = asked_size(args, input)?;
    let (width, height) = resolved(asked, input, args.get(&FIT), args.get(&DIVISOR) as f64);
    ensure!(
        width.max(height) <= MAX_SIDE as f64,
        "the output would be {width}x{height}, over the limit of {MAX_SIDE} pixels a side"
    );
    Ok((width as usize, height as usize))
}

/// Returns the requested width and height, as non-zero integers. A negative one is still to be
/// derived from the other.
fn asked_size(args: &Args, input: &VideoInfo) -> Result<(f64, f64)> {
    let (width, has_height) = (args.get(&WIDTH), args.given(&HEIGHT).is_some());
    match (args.given(&SIZE), width.size, width.dimension) {
        (Some(_), ..) if has_height || args.given(&WIDTH).is_some() => {
            Err(SIZE.reject("give either this or `w` and `h`, not both."))
        }
        (Some((width, height)), ..) | (_, Some((width, height)), _) if !has_height => {
            Ok((width as f64, height as f64))
        }
        (.., Some(width)) => evaluated(&width, &args.get(&HEIGHT), input),
        _ => Err(WIDTH.reject("this is a whole size, so leave `h` out.")),
    }
}

fn evaluated(width: &Expr, height: &Expr, input: &VideoInfo) -> Result<(f64, f64)> {
    let (iw, ih) = (input.width as f64, input.height as f64);
    let sar = as_float(input.pixel_aspect);
    let (hsub, vsub) = (input.format.subsampling.0 as f64, input.format.subsampling.1 as f64);
    let dimension = |expr: &Expr, unchanged: f64, ow: f64, oh: f64| {
        let values =
            [iw, ih, ow, oh, iw, ih, ow, oh, iw / ih, sar, iw / ih * sar, hsub, vsub, hsub, vsub];
        let values: Vec<_> = VARIABLES.iter().copied().zip(values).collect();
        Some(expr.eval(&values).trunc()).filter(|&dimension| dimension != 0.0).unwrap_or(unchanged)
    };
    // The width is evaluated twice, since either expression may refer to the other.
    let oh = dimension(height, ih, dimension(width, iw, f64::NAN, f64::NAN), f64::NAN);
    let ow = dimension(width, iw, f64::NAN, oh);
    let reason = "this gives no number. Check for a division by 0, and that the two sides do not \
                  each depend on the other.";
    match (ow.is_finite(), oh.is_finite()) {
        (_, false) => Err(HEIGHT.reject(reason)),
        (false, _) => Err(WIDTH.reject(reason)),
        _ => Ok((ow, oh)),
    }
}

fn resolved(asked: (f64, f64), input: &VideoInfo, fit: Fit, divisor: f64) -> (f64, f64) {
    let (iw, ih) = (input.width as f64, input.height as f64);
    let multiple =
        |dimension: f64, step: f64, round: fn(f64) -> f64| round(dimension / step).max(1.0) * step;
    let width_for = |height: f64, step| multiple(height * iw / ih, step, f64::round);
    let height_for = |width: f64, step| multiple(width * ih / iw, step, f64::round);
    let (width, height) = match asked {
        (..0.0, ..0.0) => (iw, ih),
        (step @ ..0.0, height) => (width_for(height, -step), height),
        (width, step @ ..0.0) => (width, height_for(width, -step)),
        size => size,
    };
    let dimensions = [(width, width_for(height, 1.0)), (height, height_for(width, 1.0))];
    let fitted = dimensions.map(|(dimension, in_proportion)| match fit {
        Fit::Stretch => dimension,
        Fit::Inside => multiple(dimension.min(in_proportion), divisor, f64::floor),
        Fit::Cover => multiple(dimension.max(in_proportion), divisor, f64::ceil),
    });
    fitted.into()
}
