//! `tonemap`.

use anyhow::{Context, Result, ensure};

use super::colour::light::{self, Curve, HLG_PEAK, Hdr, SDR_GAMMA, UNIT};
use super::colour::tone::{Tone, ToneCurve, ToneOperator};
use super::colour::{DITHER, Relight};
use super::format::{FormatRequest, Origin, Recipe};
use super::{Aspect, Filter, Picture, Reference};
use crate::format::{Colour, Family, Matrix, PixelFormat, Primaries, Range, Transfer, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, Planner};

pub static FILTERS: &[&Filter] = &[&TONEMAP, &TONEMAP_OPENCL];

const CURVE: Param<ToneOperator> = Param::choice(
    "tonemap",
    "The curve",
    "rolloff",
    &[
        ("none", ToneOperator::None),
        ("linear", ToneOperator::Linear),
        ("gamma", ToneOperator::Gamma),
        ("clip", ToneOperator::Clip),
        ("reinhard", ToneOperator::Reinhard),
        ("hable", ToneOperator::Hable),
        ("mobius", ToneOperator::Mobius),
        ("bt2390", ToneOperator::Bt2390),
        ("rolloff", ToneOperator::Rolloff),
    ],
);
const PARAM: Param<f64> = Param::float(
    "param",
    "Tunes the curve; 0 takes its default: the knee offset of rolloff (1) and bt2390 (0.5), \
     mobius's knee (0.3), reinhard's contrast (0.5), gamma's exponent (1.8), or the gain of linear \
     and clip (1)",
    0.0,
    0.0..=1000.0,
);
const DESAT: Param<f64> = Param::float(
    "desat",
    "The luminance, in units of 100 nits, above which colours fade to white; 0 for none",
    0.0,
    0.0..=1000.0,
);
const PEAK: Param<f64> = Param::float(
    "peak",
    "The light that becomes white, in units of 100 nits; 0 takes PQ's metadata, or else 10",
    0.0,
    0.0..=10_000.0,
);
const GAMUT: Param<Option<bool>> = Param::choice(
    "gamut",
    "What becomes of colours outside BT.709; `auto` is `compress` for rolloff and bt2390, and else `clip`",
    "auto",
    &[("auto", None), ("compress", Some(true)), ("clip", Some(false))],
);
const FORMAT: Param<FormatRequest> = Param::custom(
    "format",
    "The output's pixel format; by default the input's, at 8 bits",
    "",
    "the name of a pixel format",
    FormatRequest::parse,
);
const RANGE: Param<Range> = Param::choice(
    "range",
    "The range of YUV output",
    "tv",
    &[
        ("tv", Range::Limited),
        ("limited", Range::Limited),
        ("pc", Range::Full),
        ("full", Range::Full),
    ],
)
.numbered(&[1, 1, 2, 2])
.aliases(&["r"]);

const fn always_bt709(name: &'static str, alias: &'static [&'static str]) -> Param<()> {
    Param::unsupported(name, "the output is always BT.709")
        .accepting(&["bt709", "1"])
        .aliases(alias)
}

const TRANSFER: Param<()> = always_bt709("transfer", &["t"]);
const MATRIX: Param<()> = always_bt709("matrix", &["m"]);
const PRIMARIES: Param<()> = always_bt709("primaries", &["p"]);
const THRESHOLD: Param<()> =
    Param::unsupported("threshold", "scenes are not measured: set `peak`").accepting(&["0"]);

pub static TONEMAP: Filter = Filter {
    name: "tonemap",
    about: "Converts HDR video, PQ or HLG, to BT.709 SDR.",
    details: "It does the whole job, where FFmpeg's needs `zscale` on both sides: it decodes the \
        signal, converts the primaries, applies the curve to each pixel's brightest component, \
        and tags the result. SDR input passes unchanged, apart from `format`; if an HDR clip has \
        lost its tags, give them with `--input-color`.\n\n\
        `rolloff` keeps shadows and mid-tones as they are, on a scale where white is 203 nits, and \
        compresses the rest so that highlights keep their detail. `bt2390` is ITU-R's curve on the \
        same scale, which is brighter and flattens highlights. With these two, colours outside \
        BT.709 are compressed into it, and keep their hue and luminance. The other curves are \
        FFmpeg's, where white is 100 nits. HLG is taken as shown at 1000 nits, with its gamma on \
        each component as in zscale. Dolby Vision and HDR10+ metadata are not used.\n\n\
        After `zscale=t=linear` it is FFmpeg's filter, whose defaults are `none` and `desat=2`: it \
        only applies the curve, and leaves the rest to the next `zscale`.",
    params: &[&CURVE, &PARAM, &DESAT, &PEAK, &FORMAT, &GAMUT, &DITHER],
    examples: &["tonemap", "tonemap=hable:peak=10:format=nv12"],
    trials: &["tonemap", "tonemap=mobius:desat=2:peak=40"],
    ..COMMON
};

pub static TONEMAP_OPENCL: Filter = Filter {
    name: "tonemap_opencl",
    about: "`tonemap`, with the options of FFmpeg's OpenCL filter.",
    details: "Its defaults and its result are those of `tonemap`: it does not adapt to each scene.",
    params: &[
        &CURVE, &TRANSFER, &MATRIX, &PRIMARIES, &RANGE, &FORMAT, &PEAK, &PARAM, &DESAT, &THRESHOLD,
        &GAMUT, &DITHER,
    ],
    examples: &["tonemap_opencl=tonemap=hable:t=bt709:m=bt709:p=bt709:r=tv:format=nv12"],
    trials: &["tonemap_opencl=hable:r=pc"],
    ..COMMON
};

const COMMON: Filter = Filter {
    changes: &[Aspect::Format],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

/// `source` is the HDR stream's colour, and `linear` that of the light to which the curve applies.
fn tone(args: &Args, source: &Colour, linear: &Colour) -> Result<Tone> {
    let unless_zero = |param| Some(args.get(param)).filter(|&value| value > 0.0);
    let (operator, param) = (args.get(&CURVE), unless_zero(&PARAM));
    if matches!(operator, ToneOperator::Reinhard | ToneOperator::Mobius) && param >= Some(1.0) {
        return Err(PARAM.reject("this curve takes a value below 1."));
    }
    let tagged = source.peak_nits.filter(|_| source.transfer == Transfer::Pq);
    let peak = unless_zero(&PEAK).unwrap_or(tagged.map_or(HLG_PEAK, f64::from) / UNIT).max(0.01);
    let (red, blue) = linear.matrix.kr_kb();
    let is_own = matches!(operator, ToneOperator::Rolloff | ToneOperator::Bt2390);
    Ok(Tone {
        curve: ToneCurve { operator, param, peak },
        luma: [red, 1.0 - red - blue, blue],
        desaturation: args.get(&DESAT),
        compresses_gamut: args.get(&GAMUT).unwrap_or(is_own)
            && source.primaries != linear.primaries,
    })
}

/// The way to SDR in the input's family and subsampling, and that stream. SDR stays as it is.
fn to_sdr(args: &Args, input: &VideoInfo) -> Result<(Recipe, VideoInfo)> {
    let bt709 = Colour { matrix: Matrix::Bt709, primaries: Primaries::Bt709, ..input.colour };
    let (tone, recipe) =
        (tone(args, &input.colour, &bt709)?, Recipe::new(*input, args.get(&DITHER)));
    let Some(hdr) = Hdr::of(input.colour.transfer) else { return Ok((recipe, *input)) };
    let mut light =
        Relight::decoding(Curve::Hdr(hdr)).then(&light::to_bt709(input.colour.primaries));
    light.encode = Curve::Power(SDR_GAMMA);
    Ok((Recipe { light: light.toned(tone), ..recipe }, as_sdr(args, input)))
}

fn as_sdr(args: &Args, input: &VideoInfo) -> VideoInfo {
    let stays_deep = args.given(&FORMAT).is_some_and(|wanted| wanted.format.depth > 8);
    let from = input.format;
    let is_shallow_twin = |it: &PixelFormat| {
        it.depth == 8 && (it.components, it.subsampling) == (from.components, from.subsampling)
    };
    let shallow = PixelFormat::ALL.into_iter().find(is_shallow_twin).filter(|_| !stays_deep);
    let format = shallow.unwrap_or(from);
    let colour = Colour {
        range: if from.family == Family::Yuv { args.get(&RANGE) } else { Range::Full },
        matrix: if from.family == Family::Rgb { Matrix::Rgb } else { Matrix::Bt709 },
        primaries: Primaries::Bt709,
        transfer: Transfer::Bt709,
        peak_nits: None,
        ..input.colour
    };
    VideoInfo { format, colour, ..*input }
}

/// The filter's output: `sdr` in the format that the `format` option asks for.
fn final_stream(args: &Args, input: &VideoInfo, sdr: &VideoInfo) -> VideoInfo {
    let Some(wanted) = args.given(&FORMAT) else { return *sdr };
    let mut output = wanted.stream(sdr);
    // A plain conversion from RGB or gray takes limited range, and guesses the matrix by size.
    if Hdr::of(input.colour.transfer).is_some() && output.format.family == Family::Yuv {
        output.colour.matrix = Matrix::Bt709;
        output.colour.range = if wanted.is_full_range { Range::Full } else { args.get(&RANGE) };
    }
    output
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (origin, to) = if input.info.colour.transfer == Transfer::LINEAR {
        (in_linear_light(args, input, planner)?, input.info)
    } else {
        let (recipe, to) = to_sdr(args, &input.info)?;
        (Origin { recipe, planes: input.planes.clone() }, to)
    };
    if origin.recipe.light.is_none() {
        planner.notice("tonemap: the input is not tagged as PQ or HLG, so its colours are kept");
    }
    if args.given(&FORMAT).is_none() {
        return Ok(origin.offer(to, planner));
    }
    let sdr = origin.recipe.plan(&origin.planes, to, planner);
    let last = final_stream(args, &input.info, &to);
    Ok(Recipe::new(to, args.get(&DITHER)).plan(&sdr.planes, last, planner))
}

/// Adds the curve to the conversion that `zscale` has begun, with the defaults of FFmpeg's filter.
fn in_linear_light(args: &Args, input: &Image, planner: &Planner) -> Result<Origin> {
    let Origin { mut recipe, planes } = Origin::of(input, planner).unwrap_or(Origin {
        recipe: Recipe::new(input.info, args.get(&DITHER)),
        planes: input.planes.clone(),
    });
    ensure!(
        recipe.from.colour.transfer != Transfer::LINEAR
            || planner.first_input().colour.transfer == Transfer::LINEAR,
        "the highlights are clipped before they get here. Put nothing but `zscale` and \
         `format=gbrpf32le` between `zscale=t=linear` and this filter."
    );
    let mut tone = tone(args, &recipe.from.colour, &input.info.colour)?;
    let must_compress = args.get(&GAMUT) == Some(true);
    ensure!(
        tone.compresses_gamut || !must_compress,
        GAMUT.reject(
            "the gamut is still the input's here. Put `zscale=p=bt709` before this filter."
        )
    );
    if args.given(&CURVE).is_none() {
        (tone.curve.operator, tone.compresses_gamut) = (ToneOperator::None, must_compress);
    }
    tone.desaturation = args.given(&DESAT).unwrap_or(2.0);
    let light = recipe.light.unwrap_or(Relight::decoding(Curve::LINEAR)).toned(tone);
    recipe.light =
        Some(light.context("this light has been tone-mapped already. Remove one `tonemap`.")?);
    recipe.dither = args.given(&DITHER).unwrap_or(recipe.dither);
    Ok(Origin { recipe, planes })
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (recipe, to) = to_sdr(args, &input.info)?;
    let last = final_stream(args, &input.info, &to);
    Ok(Recipe::new(to, args.get(&DITHER)).reference(&recipe.reference(input, to), last))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Chain;

    #[test]
    fn a_recipe_is_one_pass_or_says_what_is_in_its_way() {
        let mut input = VideoInfo::new(PixelFormat::I420_10, 16, 16);
        input.colour.transfer = Transfer::Pq;
        let plan = |between| {
            let text = format!(
                "zscale=t=linear,{between},tonemap=hable,zscale=p=709:t=709:m=709,format=yuv420p"
            );
            Chain::parse(&text).unwrap().plan(&input)
        };
        let lowered = plan("format=gbrpf32le").unwrap().lowered(crate::plan::Schedule::Cpu);
        assert_eq!(lowered.sections[0].steps.len(), 1);
        let message = format!("{:#}", plan("hflip").err().unwrap());
        assert!(message.contains("the highlights are clipped"), "{message}");
    }

    #[test]
    fn yuv_output_is_tagged_bt709_in_the_asked_range() {
        for format in [PixelFormat::RGBA, PixelFormat::GRAY16, PixelFormat::P010] {
            let mut input = VideoInfo::new(format, 16, 16);
            input.colour.transfer = Transfer::Pq;
            for (options, range) in [
                ("format=nv12", Range::Limited),
                ("format=nv12:r=pc", Range::Full),
                ("format=yuvj420p", Range::Full),
            ] {
                let chain = Chain::parse(&format!("tonemap_opencl={options}")).unwrap();
                let colour = chain.plan(&input).unwrap().output().colour;
                assert_eq!(
                    (colour.matrix, colour.range),
                    (Matrix::Bt709, range),
                    "{format} {options}"
                );
            }
        }
    }
}
