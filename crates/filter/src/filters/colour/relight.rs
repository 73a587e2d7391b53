//! Changes that are made in linear light, all in one pass.

use std::ops::Range;

use super::light::{Curve, Hdr};
use super::tone::{GAMUT_MARGIN, Tone};
use super::{Affine, Dither};
use crate::plan::{Image, KernelSource, Planner, float_literal};

const SOURCE: KernelSource = KernelSource::File("format/relight.cl");

/// The table of gains is indexed by a float's leading bits. It has 512 entries to an octave, from
/// 2^-10, below which every curve is linear, to 2^8.
const INDEX_SHIFT: u32 = 14;
const TABLE_INDICES: Range<u32> = (127 - 10) << 9..(127 + 8) << 9;

/// Components below this fraction of a pixel's brightest are encoded linearly. A pure power is
/// infinitely steep at 0, and would turn rounding errors into noise at the edge of the gamut.
const TOE: f64 = 2e-4;

/// The steps from one R'G'B' signal to another, in their order.
#[derive(Clone, Copy)]
pub struct Relight {
    decode: Curve,
    matrix: Affine,
    /// Tone mapping, and the matrix that follows it.
    tone: Option<(Tone, Affine)>,
    pub encode: Curve,
    /// The least and the most that a piecewise curve takes, as a signal and as light.
    pub limits: [f64; 2],
}

impl Relight {
    /// Only decodes a signal to linear light.
    pub fn decoding(decode: Curve) -> Self {
        let limits = [0.0, 1e4];
        Self { decode, matrix: Affine::IDENTITY, tone: None, encode: Curve::LINEAR, limits }
    }

    /// Adds a matrix, ahead of the encoding.
    pub fn then(mut self, next: &Affine) -> Self {
        let last = self.tone.as_mut().map_or(&mut self.matrix, |(_, after)| after);
        *last = last.then(next);
        self
    }

    /// Adds tone mapping, unless there is some already.
    pub fn toned(self, tone: Tone) -> Option<Self> {
        self.tone.is_none().then_some(Self { tone: Some((tone, Affine::IDENTITY)), ..self })
    }

    /// Plans the colour components of `output`, which has the family and the subsampling of
    /// `input`, and is not gray.
    pub fn plan(&self, input: &Image, output: &Image, dither: Dither, planner: &mut Planner) {
        let [(decode, decode_values), (encode, encode_values)] =
            [self.decode, self.encode].map(for_kernel);
        let pass = super::block_pass(planner, (&SOURCE, "relight"), input, output)
            .define("DITHER", dither.flag())
            .define("DECODE", decode)
            .define("ENCODE", encode)
            .define("TOE", float_literal(TOE))
            .define("HAS_TONE", u8::from(self.tone.is_some()))
            .value(super::to_rgb(&input.info).argument())
            .value(decode_values)
            .value(self.matrix.argument())
            .value(encode_values)
            .value(self.limits.map(|it| it as f32))
            .value(super::from_rgb(&output.info).argument());
        let Some((tone, after)) = self.tone else { return pass.run() };
        let middle = |index| f32::from_bits((2 * index + 1) << (INDEX_SHIFT - 1));
        let gains: Vec<_> =
            TABLE_INDICES.map(|it| tone.curve.gain(middle(it).into()) as f32).collect();
        let [red, green, blue] = tone.luma.map(|it| it as f32);
        pass.define("COMPRESSES_GAMUT", u8::from(tone.compresses_gamut))
            .define("GAMUT_MARGIN", float_literal(GAMUT_MARGIN))
            .define("HAS_MATRIX_AFTER_TONE", u8::from(after != Affine::IDENTITY))
            .define("INDEX_SHIFT", INDEX_SHIFT)
            .define("FIRST_INDEX", TABLE_INDICES.start)
            .define("TABLE_SIZE", gains.len())
            .value([red, green, blue, 0.0])
            .float(tone.desaturation)
            .table(&gains)
            .value(after.argument())
            .run();
    }

    pub fn apply(&self, signal: [f64; 3]) -> [f64; 3] {
        let limited = |value: f64| value.clamp(self.limits[0], self.limits[1]);
        let light = self.matrix.apply(signal.map(|part| match self.decode {
            Curve::Piecewise { .. } => self.decode.light(limited(part)),
            curve => curve.light(part),
        }));
        let light = self.tone.map_or(light, |(tone, after)| after.apply(tone.apply(light)));
        let toe = light.into_iter().fold(1e-12, f64::max) * TOE;
        light.map(|part| match self.encode {
            Curve::Piecewise { .. } => self.encode.signal(limited(part)),
            curve => curve.signal(part.max(toe)) * (part / toe).clamp(0.0, 1.0),
        })
    }
}

/// A curve's kind and its numbers, as transfer.cl takes them.
fn for_kernel(curve: Curve) -> (&'static str, [f32; 4]) {
    let (kind, values) = match curve {
        Curve::Hdr(Hdr::Pq) => ("PQ", [0.0; 4]),
        Curve::Hdr(Hdr::Hlg) => ("HLG", [0.0; 4]),
        Curve::Power(gamma) => ("POWER", [gamma, 0.0, 0.0, 0.0]),
        Curve::Piecewise { gamma, offset, slope, knee } => {
            ("PIECEWISE", [gamma, offset, slope, knee])
        }
    };
    (kind, values.map(|it| it as f32))
}
