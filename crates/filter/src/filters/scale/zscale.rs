//! `zscale`.

use anyhow::{Result, ensure};

use super::algorithm::tuning;
use super::{Resize, size};
use crate::filters::colour::light::{Curve, Hdr, UNIT};
use crate::filters::colour::primaries::{self, Adaptation};
use crate::filters::colour::{self, Affine, Dither, Relight};
use crate::filters::format::tags::{self, Numbering, Tags};
use crate::filters::format::{Origin, Recipe};
use crate::filters::resample::ResampleKernel;
use crate::filters::{Aspect, Filter, Picture, Reference, ratio};
use crate::format::{Colour, Matrix, Motion, Primaries, Range, Siting, Transfer, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, Planner};

/// The options that describe the input, or those that describe the output.
struct Side {
    range: Param<Option<Range>>,
    primaries: Param<Option<Primaries>>,
    transfer: Param<Option<Transfer>>,
    matrix: Param<Option<Matrix>>,
    siting: Param<Option<Siting>>,
}

const OUT: Side = Side {
    range: tags::range("out_range", "The output's range", Numbering::Zimg).aliases(&["range", "r"]),
    primaries: tags::primaries("primaries", "The output's primaries").aliases(&["p"]),
    transfer: tags::transfer("transfer", "The output's transfer function").aliases(&["t"]),
    matrix: tags::matrix("matrix", "The output's matrix").aliases(&["m"]),
    siting: tags::siting("chromal", "Where the output's chroma lies", Numbering::Zimg)
        .aliases(&["c"]),
};

const IN: Side = Side {
    range: tags::range("in_range", "The input's range", Numbering::Zimg)
        .aliases(&["rangein", "rin"]),
    primaries: tags::primaries("primariesin", "The input's primaries").aliases(&["pin"]),
    transfer: tags::transfer("transferin", "The input's transfer function").aliases(&["tin"]),
    matrix: tags::matrix("matrixin", "The input's matrix").aliases(&["min"]),
    siting: tags::siting("chromalin", "Where the input's chroma lies", Numbering::Zimg)
        .aliases(&["cin"]),
};

const DITHER: Param<Dither> = colour::DITHER.aliases(&["d"]);
const FILTER: Param<ResampleKernel> = Param::choice(
    "filter",
    "The algorithm for resizing",
    "bilinear",
    &[
        ("point", ResampleKernel::Neighbor),
        ("bilinear", ResampleKernel::Bilinear),
        ("bicubic", ResampleKernel::Bicubic { b: 0.0, c: 0.5 }),
        ("spline16", ResampleKernel::Spline16),
        ("spline36", ResampleKernel::Spline36),
        ("lanczos", ResampleKernel::LANCZOS),
    ],
)
.aliases(&["f"]);
const WHITE: Param<f64> = Param::float(
    "npl",
    "The nits in HDR that are white in SDR, and 1 in linear light",
    UNIT,
    1.0..=10_000.0,
);
const APPROXIMATE: Param<bool> =
    Param::flag("agamma", "Has no effect; HLG's gamma is always applied to each component", true);
const PARAM_A: Param<f64> = tuning("param_a", "B for `bicubic` (0), or the lobes of `lanczos` (3)");
const PARAM_B: Param<f64> = tuning("param_b", "C for `bicubic` (0.5)");

pub static ZSCALE: Filter = Filter {
    name: "zscale",
    about: "Resizes, and converts the matrix, the range, the primaries and the transfer function.",
    details: "The options that end in `in` say how to read the input. The output keeps each of \
        the stream's tags that is not named, and a `format` that follows gives its pixel format.\n\n\
        FFmpeg's recipes for HDR work as they are, and run as one pass. From `t=linear` on, light \
        is neither rounded nor clipped for as long as only `zscale`, `tonemap` and \
        `format=gbrpf32le` follow. Any other filter, or an output, gets it in the input's pixel \
        format, clipped at white; `format=rgba64le` keeps the shadows smooth. HDR is resized before it is made linear.",
    params: &[
        &size::WIDTH,
        &size::HEIGHT,
        &size::SIZE,
        &DITHER,
        &FILTER,
        &OUT.range,
        &OUT.primaries,
        &OUT.transfer,
        &OUT.matrix,
        &IN.range,
        &IN.primaries,
        &IN.transfer,
        &IN.matrix,
        &OUT.siting,
        &IN.siting,
        &WHITE,
        &APPROXIMATE,
        &PARAM_A,
        &PARAM_B,
    ],
    examples: &[
        "zscale=1280:-2:f=spline36",
        "zscale=t=linear:npl=100,format=gbrpf32le,zscale=p=bt709,tonemap=hable:desat=0,\
         zscale=t=bt709:m=bt709:r=tv,format=yuv420p",
        "zscale=p=bt2020:t=smpte2084:m=bt2020nc:npl=203,format=yuv420p10le",
    ],
    changes: &[Aspect::Size, Aspect::Format],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    trials: &[
        "zscale=iw*2/3+1:ih+1:f=spline36:c=center",
        "zscale=tin=709:pin=709:t=smpte2084:p=2020:npl=203",
        "zscale=tin=srgb:t=arib-std-b67:r=tv",
    ],
    ..Filter::PLAIN
};

impl Side {
    fn tags(&self, args: &Args) -> Tags {
        Tags {
            matrix: args.get(&self.matrix),
            range: args.get(&self.range),
            primaries: args.get(&self.primaries),
            transfer: args.get(&self.transfer),
            siting: args.get(&self.siting),
        }
    }
}

/// The resizing of a stream as the `in` options describe it, and the filter's output.
fn geometry(args: &Args, stream: VideoInfo) -> Result<(Resize, VideoInfo)> {
    let kernel = match (args.get(&FILTER), args.given(&PARAM_A)) {
        (ResampleKernel::Bicubic { b, c }, given) => {
            let [b, c] = [given.unwrap_or(b), args.given(&PARAM_B).unwrap_or(c)];
            ensure!(b.abs() <= 2.0, PARAM_A.reject("`bicubic` takes a number from -2 to 2."));
            ensure!(c.abs() <= 2.0, PARAM_B.reject("`bicubic` takes a number from -2 to 2."));
            ResampleKernel::Bicubic { b, c }
        }
        (ResampleKernel::Lanczos { .. }, Some(lobes)) => {
            ensure!(
                (1.0..=16.0).contains(&lobes),
                PARAM_A.reject("`lanczos` takes 1 to 16 lobes.")
            );
            ResampleKernel::Lanczos { lobes: lobes.trunc() }
        }
        (kernel, _) => kernel,
    };
    let (tags, resized) =
        (OUT.tags(args), ratio::resized(&stream, size::output_size(args, &stream)?));
    // Linear light stays in the input's format, so that a later `zscale` returns to that.
    let is_linear = tags.on(resized).colour.transfer == Transfer::LINEAR;
    let to = if is_linear { tags.on(resized) } else { tags.converting(resized) };
    let input = IN.tags(args).on(stream);
    let colour = Colour { siting: to.colour.siting, ..input.colour };
    Ok((Resize { input, output: VideoInfo { colour, ..resized }, kernel, by_field: false }, to))
}

/// The change of light between two streams, after the `earlier` one that has made the first linear.
fn light(
    args: &Args,
    earlier: Option<Relight>,
    from: Colour,
    to: Colour,
) -> Result<Option<Relight>> {
    if (from.primaries, from.transfer) == (to.primaries, to.transfer) {
        return Ok(earlier);
    }
    let (decode, encode) = (Curve::of_display(from.transfer)?, Curve::of_display(to.transfer)?);
    let matrix = primaries::conversion(from.primaries, to.primaries, Adaptation::Bradford)?;
    if earlier.is_none() && decode == encode && matrix == Affine::IDENTITY {
        return Ok(None);
    }
    let white = |curve| if matches!(curve, Curve::Hdr(_)) { args.get(&WHITE) / UNIT } else { 1.0 };
    let gain = Affine::diagonal([white(encode) / white(decode); 3]);
    let mut light = earlier.unwrap_or(Relight::decoding(decode)).then(&matrix.then(&gain));
    light.encode = encode;
    Ok(Some(light))
}

/// Says what linear light has lost in other filters, where FFmpeg would have held it in floats.
fn notice_loss_of_light(linear: &VideoInfo, planner: &mut Planner) {
    let (source, depth) = (planner.first_input().colour.transfer, linear.format.depth);
    let subject = "zscale: the filters after `zscale=t=linear`";
    if depth < 16 && source != Transfer::LINEAR {
        planner.notice(format!(
            "{subject} got the light in {depth} bits, which bands the shadows; \
             put `format=rgba64le` before them"
        ));
    }
    if Hdr::of(source).is_some() {
        planner.notice(format!("{subject} clip light above white; put `tonemap` before them"));
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    size::refuse_lone_width(args)?;
    let (own, to) = geometry(args, input.info)?;
    own.notice_fields(planner);
    planner.moves(0, Motion::NONE);
    let earlier = Origin::of_linear(input, planner);
    if earlier.is_none() && input.info.colour.transfer == Transfer::LINEAR {
        notice_loss_of_light(&input.info, planner);
    }
    let Origin { mut recipe, mut planes } =
        earlier.filter(|_| own.input.colour.transfer == Transfer::LINEAR).unwrap_or(Origin {
            recipe: Recipe::new(own.input, Dither::Ordered),
            planes: input.planes.clone(),
        });
    let is_resized = (own.input.width, own.input.height) != (own.output.width, own.output.height);
    // SDR is made linear in order to be resized so, and 16 bits hold all of its light.
    if is_resized && recipe.light.is_some() && Hdr::of(recipe.from.colour.transfer).is_none() {
        let mut linear = recipe.from;
        (linear.format.depth, linear.colour.transfer) = (16, Transfer::LINEAR);
        planes = recipe.plan(&planes, linear, planner).planes;
        recipe = Recipe::new(linear, recipe.dither);
    }
    let source = Image { info: recipe.from, planes };
    let output_of_source = VideoInfo {
        format: recipe.from.format,
        colour: Colour { siting: own.output.colour.siting, ..recipe.from.colour },
        ..own.output
    };
    let resized =
        Resize { input: recipe.from, output: output_of_source, ..own }.plan(&source, planner);
    recipe.from = resized.info;
    recipe.light = light(args, recipe.light, own.input.colour, to.colour)?;
    recipe.dither = args.given(&DITHER).unwrap_or(recipe.dither);
    Ok(Origin { recipe, planes: resized.planes }.offer(to, planner))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (resize, to) = geometry(args, input.info)?;
    let light = light(args, None, resize.input.colour, to.colour)?;
    let recipe = Recipe { light, ..Recipe::new(resize.output, args.get(&DITHER)) };
    Ok(recipe.reference(&resize.reference(input), to))
}
