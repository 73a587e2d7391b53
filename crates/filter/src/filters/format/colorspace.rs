//! `colorspace` and `colormatrix`.

use anyhow::{Result, ensure};

use super::tags::{self, Numbering, Tags};
use super::{FormatRequest, Origin, Recipe};
use crate::filters::colour::light::Curve;
use crate::filters::colour::primaries::{self, Adaptation};
use crate::filters::colour::{Affine, DITHER, Dither, Relight};
use crate::filters::{Aspect, Filter, Reference};
use crate::format::{Colour, Matrix, Primaries, Range, Transfer, VideoInfo};
use crate::param::{Args, Param};

const fn standard(name: &'static str, help: &'static str) -> Param<Tags> {
    const fn tags(matrix: Matrix, primaries: Primaries, transfer: Transfer) -> Tags {
        let (matrix, primaries, transfer) = (Some(matrix), Some(primaries), Some(transfer));
        Tags { matrix, primaries, transfer, range: None, siting: None }
    }
    const STANDARDS: &[(&str, Tags)] = &[
        ("auto", Tags { matrix: None, primaries: None, transfer: None, range: None, siting: None }),
        ("bt470m", tags(Matrix::Bt601, Primaries::Other(4), Transfer::Other(4))),
        ("bt470bg", tags(Matrix::Bt601, Primaries::Other(5), Transfer::Other(5))),
        ("bt601-6-525", tags(Matrix::Bt601, Primaries::Other(6), Transfer::Other(6))),
        ("bt601-6-625", tags(Matrix::Bt601, Primaries::Other(5), Transfer::Other(6))),
        ("bt709", tags(Matrix::Bt709, Primaries::Bt709, Transfer::Bt709)),
        ("smpte170m", tags(Matrix::Bt601, Primaries::Other(6), Transfer::Other(6))),
        ("smpte240m", tags(Matrix::Smpte240m, Primaries::Other(7), Transfer::Other(7))),
        ("bt2020", tags(Matrix::Bt2020, Primaries::Bt2020, Transfer::Other(14))),
    ];
    Param::choice(name, help, "auto", STANDARDS)
}

/// The options that describe the input, or those that describe the output.
struct Side {
    all: Param<Tags>,
    matrix: Param<Option<Matrix>>,
    range: Param<Option<Range>>,
    primaries: Param<Option<Primaries>>,
    transfer: Param<Option<Transfer>>,
}

const OUT: Side = Side {
    all: standard("all", "The output's matrix, primaries and transfer function at once"),
    matrix: tags::matrix("space", "The output's matrix"),
    range: tags::range("range", "The output's range", Numbering::Ffmpeg),
    primaries: tags::primaries("primaries", "The output's primaries"),
    transfer: tags::transfer("trc", "The output's transfer function"),
};

const IN: Side = Side {
    all: standard("iall", "The input's matrix, primaries and transfer function at once"),
    matrix: tags::matrix("ispace", "The input's matrix"),
    range: tags::range("irange", "The input's range", Numbering::Ffmpeg),
    primaries: tags::primaries("iprimaries", "The input's primaries"),
    transfer: tags::transfer("itrc", "The input's transfer function"),
};

const FORMAT: Param<FormatRequest> = Param::custom(
    "format",
    "The output's pixel format; by default the input's",
    "",
    "the name of a pixel format",
    FormatRequest::parse,
);
const FAST: Param<bool> = Param::flag(
    "fast",
    "Converts only the matrix and the range, and just sets the other tags",
    false,
);
const ADAPTATION: Param<Adaptation> = Param::choice(
    "wpadapt",
    "How one white point is taken to another",
    "bradford",
    &[
        ("bradford", Adaptation::Bradford),
        ("vonkries", Adaptation::VonKries),
        ("identity", Adaptation::None),
    ],
);
const LIMITS: Param<[f64; 2]> = Param::choice(
    "clipgamut",
    "Whether colours may lie a little outside the gamut, as YUV allows, or are clipped to RGB's",
    "none",
    &[("none", [-1.0 / 14.0, 15.0 / 14.0]), ("rgb", [0.0, 1.0])],
);

pub static COLORSPACE: Filter = Filter {
    name: "colorspace",
    about: "Converts SDR video to another matrix, range, set of primaries or transfer function.",
    details: "The options that start with `i` correct the input's tags. Whatever is not named \
        stays as it is. BT.709's transfer function is the camera's here, as in FFmpeg, and the \
        display's in `zscale`. For HDR, use `tonemap`.",
    params: &[
        &OUT.all,
        &OUT.matrix,
        &OUT.range,
        &OUT.primaries,
        &OUT.transfer,
        &FORMAT,
        &FAST,
        &DITHER,
        &ADAPTATION,
        &LIMITS,
        &IN.all,
        &IN.matrix,
        &IN.range,
        &IN.primaries,
        &IN.transfer,
    ],
    examples: &[
        "colorspace=all=bt709:iall=bt601-6-625",
        "colorspace=bt709:iall=bt2020:range=pc:fast=1",
    ],
    changes: &[Aspect::Format],
    plan: |args, input, planner| {
        let (recipe, to) = conversion(args, input.info)?;
        Ok(match args.given(&FORMAT) {
            Some(_) => recipe.plan(&input.planes, to, planner),
            None => Origin { recipe, planes: input.planes.clone() }.offer(to, planner),
        })
    },
    reference: Reference::Frame(|args, input| {
        conversion(args, input.info).map(|(recipe, to)| recipe.reference(input, to))
    }),
    max_error: 1,
    trials: &["colorspace=all=bt709:iall=bt601-6-625"],
    ..Filter::PLAIN
};

const fn old_matrix(name: &'static str, help: &'static str) -> Param<Option<Matrix>> {
    const MATRICES: &[(&str, Option<Matrix>)] = &[
        ("auto", None),
        ("bt709", Some(Matrix::Bt709)),
        ("fcc", Some(Matrix::Fcc)),
        ("bt601", Some(Matrix::Bt601)),
        ("bt470", Some(Matrix::Bt601)),
        ("bt470bg", Some(Matrix::Bt601)),
        ("smpte170m", Some(Matrix::Bt601)),
        ("smpte240m", Some(Matrix::Smpte240m)),
        ("bt2020", Some(Matrix::Bt2020)),
    ];
    Param::choice(name, help, "auto", MATRICES).numbered(&[-1, 0, 1, 2, 2, 2, 2, 3, 4])
}

const SOURCE: Param<Option<Matrix>> = old_matrix("src", "The input's matrix, if its tag is wrong");
const DESTINATION: Param<Option<Matrix>> = old_matrix("dst", "The output's matrix");

pub static COLORMATRIX: Filter = Filter {
    name: "colormatrix",
    about: "Converts YUV to another matrix.",
    details: "The range and the depth are kept. RGB becomes YUV, as in `scale`.",
    params: &[&SOURCE, &DESTINATION],
    examples: &["colormatrix=bt601:bt709"],
    changes: &[Aspect::Format],
    plan: |args, input, planner| {
        let (recipe, to) = change_of_matrix(args, input.info)?;
        Ok(Origin { recipe, planes: input.planes.clone() }.offer(to, planner))
    },
    reference: Reference::Frame(|args, input| {
        change_of_matrix(args, input.info).map(|(recipe, to)| recipe.reference(input, to))
    }),
    max_error: 1,
    ..Filter::PLAIN
};

fn change_of_matrix(args: &Args, input: VideoInfo) -> Result<(Recipe, VideoInfo)> {
    let missing = "name the output's matrix, as in `colormatrix=bt601:bt709`.";
    ensure!(args.get(&DESTINATION).is_some(), DESTINATION.reject(missing));
    let tags = |param| Tags { matrix: args.get(param), ..Tags::default() };
    let from = tags(&SOURCE).on(input);
    Ok((Recipe::new(from, Dither::Ordered), tags(&DESTINATION).converting(from)))
}

impl Side {
    fn tags(&self, args: &Args) -> Tags {
        let all = args.get(&self.all);
        Tags {
            matrix: args.get(&self.matrix).or(all.matrix),
            range: args.get(&self.range),
            primaries: args.get(&self.primaries).or(all.primaries),
            transfer: args.get(&self.transfer).or(all.transfer),
            siting: None,
        }
    }
}

fn conversion(args: &Args, input: VideoInfo) -> Result<(Recipe, VideoInfo)> {
    let (from, wanted) = (IN.tags(args).on(input), OUT.tags(args));
    let to = match args.given(&FORMAT) {
        Some(format) => wanted.on(format.stream(&from)),
        None => wanted.converting(from),
    };
    let light = change_of_light(args, from.colour, to.colour)?;
    Ok((Recipe { light, ..Recipe::new(from, args.get(&DITHER)) }, to))
}

fn change_of_light(args: &Args, from: Colour, to: Colour) -> Result<Option<Relight>> {
    if args.get(&FAST) || (from.primaries, from.transfer) == (to.primaries, to.transfer) {
        return Ok(None);
    }
    let (decode, encode) = (Curve::of_camera(from.transfer)?, Curve::of_camera(to.transfer)?);
    ensure!(
        ![decode, encode].iter().any(|curve| matches!(curve, Curve::Hdr(_))),
        "it does not convert PQ or HLG. Use `tonemap` to go to SDR, and otherwise `zscale`."
    );
    let matrix = primaries::conversion(from.primaries, to.primaries, args.get(&ADAPTATION))?;
    let mut light = Relight::decoding(decode).then(&matrix);
    (light.encode, light.limits) = (encode, args.get(&LIMITS));
    Ok((decode != encode || matrix != Affine::IDENTITY).then_some(light))
}
