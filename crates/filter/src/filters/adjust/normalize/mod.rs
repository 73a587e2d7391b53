//! `normalize`.

mod passes;
mod reference;

pub use self::passes::find_extremes;
use anyhow::Result;

use crate::assets::read_image;
use crate::error::did_you_mean;
use crate::filters::format::in_format;
use crate::filters::{Aspect, Filter, Fixture, Reference, colour};
use crate::format::{Family, PixelFormat, VideoInfo};
use crate::param::{AnyParam, Args, Param, number, reject};

/// The order must match the enum in normalize.cl.
#[derive(Clone, Copy, PartialEq)]
enum Norm {
    MinMax,
    Inf,
    L1,
    L2,
}

const NORMS: [(&str, Option<Norm>); 5] = [
    ("minmax", Some(Norm::MinMax)),
    ("inf", Some(Norm::Inf)),
    ("l1", Some(Norm::L1)),
    ("l2", Some(Norm::L2)),
    ("none", None),
];

/// The limit on the options' values. It is above the L1 norm of any frame, and far inside the range
/// of a `float`.
const MAX_VALUE: f64 = 1e15;

const NOT_FFMPEGS: &str = "this `normalize` is OpenCV's, and FFmpeg's RGB filter of that name is a \
    different one. Use `alpha` and `beta` for the darkest and brightest values.";

const NORM: Param<Option<Norm>> = Param::custom(
    "norm",
    "What is measured",
    "minmax",
    "`minmax`, `inf`, `l1`, `l2` or `none`",
    parse_norm,
);
const ALPHA: Param<f64> = level(
    "alpha",
    "For `minmax`, one end of the range (black). Otherwise the norm to reach (white for `inf`, and \
     that of a flat picture at half of white for `l1` and `l2`)",
);
const BETA: Param<f64> = level("beta", "For `minmax`, the other end of the range (white)");
const MASK: Param<Option<std::path::PathBuf>> = Param::file(
    "mask",
    "An image of the frame's size. Where it is black or transparent, pixels neither count nor change",
);
const DEPTH: Param<PixelFormat> = Param::custom(
    "depth",
    "The output's bits, for gray input",
    "",
    "8 or 16",
    |text| match number(text)? {
        8.0 => Ok(PixelFormat::GRAY8),
        16.0 => Ok(PixelFormat::GRAY16),
        _ => Err("there is no gray format of this depth".to_owned()),
    },
);
const SMOOTHING: Param<i64> = Param::int(
    "smoothing",
    "Earlier frames whose measures are averaged with this one's, against flicker",
    0,
    0..=1000,
);
const SCALE: Param<f64> =
    Param::float("scale", "For `none`, the gain", 1.0, -MAX_VALUE..=MAX_VALUE);
const DELTA: Param<f64> =
    Param::float("delta", "For `none`, what is added after the gain", 0.0, -MAX_VALUE..=MAX_VALUE);

const fn level(name: &'static str, help: &'static str) -> Param<f64> {
    Param::custom(name, help, "", "a number", |text| match number(text)? {
        value if value.abs() > MAX_VALUE => Err("the value is too large".to_owned()),
        value => Ok(value),
    })
}

fn parse_norm(text: &str) -> Result<Option<Norm>, String> {
    match NORMS.into_iter().find(|(name, _)| *name == text) {
        Some((_, norm)) => Ok(norm),
        None if Param::colour("", "", "").parse(text).is_ok() => Err(NOT_FFMPEGS.to_owned()),
        None => Err(format!("there is no such norm.{}", did_you_mean(text, NORMS.map(|it| it.0)))),
    }
}

pub static NORMALIZE: Filter = Filter {
    name: "normalize",
    about: "Stretches each frame's values to a range or a norm, as OpenCV's `normalize` does.",
    details: "It works on luma, or on R, G and B with one scale for the three. `minmax` takes the \
        least and the greatest value to `alpha` and `beta`, whichever is the smaller first, and \
        leaves a flat frame alone. `inf`, `l1` and `l2` multiply, so that the greatest value, the \
        sum, or the root of the sum of squares becomes `alpha`. `none` applies `scale` and `delta`. \
        Numbers are code values at the output's depth; black and white are those of the stream's \
        range. `depth` does no scaling of its own, so pixels that are left alone keep their \
        numbers. Halves round to even. FFmpeg's `normalize` is a different filter.",
    params: &[
        &NORM,
        &ALPHA,
        &BETA,
        &MASK,
        &DEPTH,
        &SMOOTHING,
        &SCALE,
        &DELTA,
        &Param::unsupported("blackpt", NOT_FFMPEGS),
        &Param::unsupported("whitept", NOT_FFMPEGS),
        &Param::unsupported("independence", NOT_FFMPEGS),
        &Param::unsupported("strength", NOT_FFMPEGS),
    ],
    examples: &[
        "normalize=smoothing=25",
        "normalize=norm=none:scale=1.2:delta=-10",
        "format=gray,normalize=minmax:0:65535:depth=16",
    ],
    changes_with: &[(DEPTH.name(), Aspect::Format)],
    plan: |args, input, planner| Ok(Normalize::new(args, &input.info)?.plan(input, planner)),
    reference: Reference::Clip(|args, clip| {
        Ok(Normalize::new(args, &clip[0].info)?.reference(clip))
    }),
    max_error: 1,
    trials: &[
        "normalize=smoothing=2:mask=mask.pgm",
        "normalize=l2",
        "normalize=l1:mask=mask.pgm:smoothing=1",
        "normalize=inf:200",
        "normalize=none:scale=1/200:delta=-20:depth=8",
    ],
    fixtures: &[Fixture { name: "mask.pgm", contents: trial_mask }],
    ..Filter::PLAIN
};

fn trial_mask(info: &VideoInfo) -> Vec<u8> {
    let header = format!("P5 {} {} 255 ", info.width, info.height);
    header.bytes().chain((0..info.width * info.height).map(|index| (index % 7 % 3) as u8)).collect()
}

struct Normalize {
    method: Method,
    /// For each pixel, whether it is measured and changed.
    mask: Option<Vec<bool>>,
    /// The filter works on this many components, counted from the first.
    components: usize,
    output: VideoInfo,
}

#[derive(Clone, Copy)]
enum Method {
    Given { scale: f64, delta: f64 },
    Measured(Measured),
}

/// Maps two measured values to the two of `target`: the minimum and the maximum for `MinMax`, and
/// otherwise 0 and the norm.
#[derive(Clone, Copy)]
struct Measured {
    norm: Norm,
    target: [f64; 2],
    smoothing: usize,
}

impl Normalize {
    fn new(args: &Args, input: &VideoInfo) -> Result<Self> {
        refuse_unused_options(args)?;
        let output = match args.given(&DEPTH) {
            Some(format) if input.format.family == Family::Gray => in_format(input, format),
            Some(_) => {
                return Err(DEPTH.reject(format!(
                    "this is for gray input, not {}. Put `format=gray` first.",
                    input.format
                )));
            }
            None => *input,
        };
        let mask = read_mask(args, input)?;
        let components = if input.format.family == Family::Rgb { 3 } else { 1 };
        let chosen = |mask: &Vec<bool>| mask.iter().filter(|&&counts| counts).count();
        let samples = components * mask.as_ref().map_or(input.width * input.height, chosen);
        let method = match args.get(&NORM) {
            Some(norm) => Method::Measured(Measured {
                norm,
                target: target(args, norm, &output, samples as f64),
                smoothing: args.get(&SMOOTHING) as usize,
            }),
            None => Method::Given { scale: args.get(&SCALE), delta: args.get(&DELTA) },
        };
        Ok(Self { method, mask, components, output })
    }
}

fn refuse_unused_options(args: &Args) -> Result<()> {
    let (unused, reason): (&[_], _) = match args.get(&NORM) {
        Some(_) => (&[SCALE.name(), DELTA.name()], "this needs `norm=none`."),
        None => (
            &[ALPHA.name(), BETA.name(), SMOOTHING.name()],
            "`norm=none` measures nothing, and takes `scale` and `delta`.",
        ),
    };
    match args.texts().find(|(name, _)| unused.contains(name)) {
        Some((name, _)) => Err(reject(name, reason)),
        None => Ok(()),
    }
}

fn target(args: &Args, norm: Norm, output: &VideoInfo, samples: f64) -> [f64; 2] {
    let [black, white] = [0.0, 1.0].map(|signal| colour::coding(output, 0).apply(signal));
    let alpha = args.given(&ALPHA).unwrap_or(match norm {
        Norm::MinMax => black,
        Norm::Inf => white,
        Norm::L1 => white / 2.0 * samples,
        Norm::L2 => white / 2.0 * samples.sqrt(),
    });
    let beta = args.given(&BETA).unwrap_or(white);
    if norm == Norm::MinMax { [alpha.min(beta), alpha.max(beta)] } else { [0.0, alpha] }
}

fn read_mask(args: &Args, input: &VideoInfo) -> Result<Option<Vec<bool>>> {
    let Some(image) = args.read_file(&MASK, read_image)? else { return Ok(None) };
    let (width, height) = (image.width() as usize, image.height() as usize);
    if (width, height) != (input.width, input.height) {
        return Err(MASK.reject(format!(
            "the mask is {width}x{height}, and must have the frame's size, {}x{}.",
            input.width, input.height
        )));
    }
    let counts = |pixel: &[u16]| pixel[..3] != [0; 3] && pixel[3] != 0;
    Ok(Some(image.into_rgba16().chunks(4).map(counts).collect()))
}
