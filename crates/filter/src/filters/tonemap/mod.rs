//! `tonemap`.

mod curve;

use std::ops::Range as Span;

use anyhow::Result;

use self::curve::{ToneCurve, ToneOperator, UNIT};
use super::colour::light::{self, HLG_PEAK, Hdr, SDR_GAMMA};
use super::colour::{self, Affine};
use super::format::{FormatRequest, convert, convert_alpha, convert_picture};
use super::{Aspect, Filter, Picture, Reference};
use crate::format::{Colour, Family, Matrix, PixelFormat, Primaries, Range, Transfer, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner, float_literal};

pub static FILTERS: &[&Filter] = &[&TONEMAP, &TONEMAP_OPENCL];

const SOURCE: KernelSource = KernelSource::File("tonemap.cl");

/// The table of gains is indexed by a float's leading bits. It has 512 entries to an octave, from
/// 2^-10, below which every curve is linear, to 2^8.
const INDEX_SHIFT: u32 = 14;
const TABLE_INDICES: Span<u32> = (127 - 10) << 9..(127 + 8) << 9;

/// Components below this fraction of a pixel's brightest are encoded linearly. A pure power is
/// infinitely steep at 0, and would turn rounding errors into noise at the edge of the gamut.
const TOE: f64 = 2e-4;

const CURVE: Param<ToneOperator> = Param::choice(
    "tonemap",
    "The curve",
    "bt2390",
    &[
        ("none", ToneOperator::None),
        ("linear", ToneOperator::Linear),
        ("gamma", ToneOperator::Gamma),
        ("clip", ToneOperator::Clip),
        ("reinhard", ToneOperator::Reinhard),
        ("hable", ToneOperator::Hable),
        ("mobius", ToneOperator::Mobius),
        ("bt2390", ToneOperator::Bt2390),
    ],
);
const PARAM: Param<f64> = Param::float(
    "param",
    "Tunes the curve; 0 takes its default: bt2390's knee offset (0.5), mobius's knee (0.3), \
     reinhard's contrast (0.5), gamma's exponent (1.8), or the gain of linear and clip (1)",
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
        `bt2390` keeps shadows and mid-tones as they are, on a scale where white is 203 nits, and \
        rolls off the rest. The other curves are FFmpeg's, where white is 100 nits. HLG is taken \
        as shown at 1000 nits, with its gamma on each component as in zscale. Colours outside \
        BT.709 are clipped. Dolby Vision and HDR10+ metadata are not used.",
    params: &[&CURVE, &PARAM, &DESAT, &PEAK, &FORMAT],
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

struct ToneMapping {
    hdr: Hdr,
    to_bt709: Affine,
    desaturation: f64,
    curve: ToneCurve,
    /// The SDR stream that the kernel writes. It has the input's family and subsampling.
    output: VideoInfo,
}

impl ToneMapping {
    /// `None` for SDR input.
    fn new(args: &Args, input: &VideoInfo) -> Result<Option<Self>> {
        let unless_zero = |param| Some(args.get(param)).filter(|&value| value > 0.0);
        let (operator, param) = (args.get(&CURVE), unless_zero(&PARAM));
        if matches!(operator, ToneOperator::Reinhard | ToneOperator::Mobius) && param >= Some(1.0) {
            return Err(PARAM.reject("this curve takes a value below 1."));
        }
        let Some(hdr) = Hdr::of(input.colour.transfer) else { return Ok(None) };
        let tagged = input.colour.peak_nits.filter(|_| hdr == Hdr::Pq).map_or(HLG_PEAK, f64::from);
        Ok(Some(Self {
            hdr,
            to_bt709: light::to_bt709(input.colour.primaries),
            desaturation: args.get(&DESAT),
            curve: ToneCurve {
                operator,
                param,
                peak: unless_zero(&PEAK).unwrap_or(tagged / UNIT).max(0.01),
            },
            output: as_sdr(args, input),
        }))
    }

    fn plan(&self, input: &Image, planner: &mut Planner) -> Image {
        if input.info.format.family == Family::Gray {
            return colour::recolour_gray(planner, input, self.output, |rgb| self.apply(rgb));
        }
        let middle = |index| f32::from_bits((2 * index + 1) << (INDEX_SHIFT - 1));
        let gains: Vec<_> =
            TABLE_INDICES.map(|it| self.curve.gain(middle(it).into()) as f32).collect();
        let mut output = planner.image(self.output);
        output.planes.splice(3.., convert_alpha(input, self.output, planner));
        colour::block_pass(planner, (&SOURCE, "tonemap"), input, &output)
            .define("HLG", u8::from(self.hdr == Hdr::Hlg))
            .define("TOE", float_literal(TOE))
            .define("INDEX_SHIFT", INDEX_SHIFT)
            .define("FIRST_INDEX", TABLE_INDICES.start)
            .define("TABLE_SIZE", gains.len())
            .value(colour::to_rgb(&input.info).argument())
            .value(self.to_bt709.argument())
            .value(colour::from_rgb(&self.output).argument())
            .float(self.desaturation)
            .table(&gains)
            .run();
        output
    }

    fn apply(&self, signal: [f64; 3]) -> [f64; 3] {
        let mut light = self.to_bt709.apply(signal.map(|part| self.hdr.nits(part) / UNIT));
        let luma = 0.2126 * light[0] + 0.7152 * light[1] + 0.0722 * light[2];
        if self.desaturation > 0.0 && luma > self.desaturation {
            light = light.map(|part| luma + (part - luma) * self.desaturation / luma);
        }
        let brightest = light.into_iter().fold(1e-9, f64::max);
        let gain = self.curve.gain(brightest);
        let toe = (brightest * gain * TOE).max(f64::MIN_POSITIVE);
        light.map(|part| {
            (part * gain).max(0.0) * (part * gain).max(toe).powf(SDR_GAMMA.recip() - 1.0)
        })
    }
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
    let sdr = match ToneMapping::new(args, &input.info)? {
        Some(mapping) => mapping.plan(input, planner),
        None => {
            planner
                .notice("tonemap: the input is not tagged as PQ or HLG, so its colours are kept");
            input.clone()
        }
    };
    Ok(convert(&sdr, final_stream(args, &input.info, &sdr.info), planner))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let sdr = match ToneMapping::new(args, &input.info)? {
        Some(mapping) => colour::recoloured(input, mapping.output, |rgb| mapping.apply(rgb)),
        None => input.clone(),
    };
    Ok(convert_picture(&sdr, final_stream(args, &input.info, &sdr.info)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Chain;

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
