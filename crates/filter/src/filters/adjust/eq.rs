//! `eq`.

use anyhow::Result;

use crate::filters::colour::GainOffset;
use crate::filters::format::{picture_through_yuv, through_yuv};
use crate::filters::setting::{self, FrameExpr, VARIABLES};
use crate::filters::{Filter, Picture, Reference, Samples};
use crate::format::{Moment, PixelFormat, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Grid, Image, KernelSource, Lanes, Plane, Planner, float_literal};

const SOURCE: KernelSource = KernelSource::File("adjust/eq.cl");
const TABLE: KernelSource = KernelSource::File("adjust/gamma_table.cl");

/// A larger gain takes a table, as gamma does, since its products may not fit 16 bits.
const MAX_GAIN: f64 = 8.0;

const fn option(name: &'static str, help: &'static str, default: &'static str) -> Param<Expr> {
    Param::expr(name, help, default, VARIABLES)
}

const CONTRAST: Param<Expr> = option("contrast", "Luma's gain, from -1000 to 1000", "1");
const BRIGHTNESS: Param<Expr> = option("brightness", "Added to luma, from -1 to 1", "0");
const SATURATION: Param<Expr> = option("saturation", "Chroma's gain, from 0 to 3", "1");
const GAMMA: Param<Expr> = option("gamma", "From 0.1 to 10; above 1 lightens the mid-tones", "1");
const GAMMA_R: Param<Expr> = option("gamma_r", "The same for red", "1");
const GAMMA_G: Param<Expr> = option("gamma_g", "The same for green", "1");
const GAMMA_B: Param<Expr> = option("gamma_b", "The same for blue", "1");
const GAMMA_WEIGHT: Param<Expr> = option("gamma_weight", "Gamma's strength, from 0 to 1", "1");
const EVAL: Param<bool> = setting::eval("init");

pub static EQ: Filter = Filter {
    name: "eq",
    about: "Adjusts contrast, brightness, saturation and gamma.",
    details: "Values outside their range count as its nearest end. Expressions of the frame's \
        number `n` and time `t` need `eval=frame`; `r` is the frame rate. Without gamma, \
        brightness moves in steps of 0.01, as in FFmpeg. Unlike FFmpeg's, it keeps the frame's \
        depth, and gray stays exactly gray when the saturation changes. RGB is adjusted as \
        BT.601 YUV.",
    params: &[
        &CONTRAST,
        &BRIGHTNESS,
        &SATURATION,
        &GAMMA,
        &GAMMA_R,
        &GAMMA_G,
        &GAMMA_B,
        &GAMMA_WEIGHT,
        &EVAL,
    ],
    examples: &[
        "eq=contrast=1.2:brightness=0.05:saturation=1.3",
        "eq=gamma=1.5",
        "eq=brightness='min(t-1,0)':eval=frame",
    ],
    warm_up: &[&["gamma=1.1"]],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    trials: &[
        "eq=0.8:0.05:1.2+n/4:gamma_b=1.2:eval=frame",
        "eq=-8-n:0.3:3:eval=frame",
        "eq=-0.9:gamma=0.7+t:gamma_weight=0.6:eval=1",
    ],
    ..Filter::PLAIN
};

/// The options that affect one component.
#[derive(Clone)]
struct Adjustment {
    format: PixelFormat,
    is_chroma: bool,
    gain: FrameExpr,
    brightness: FrameExpr,
    /// This is `gamma` for luma, `gamma_b` for U and `gamma_r` for V.
    gamma: FrameExpr,
    green_gamma: FrameExpr,
    gamma_weight: FrameExpr,
}

/// Applies `gain_offset` to a code value, then blends the result with its power of `exponent`, by
/// `weight`.
struct GammaCurve {
    gain_offset: GainOffset,
    exponent: f64,
    weight: f64,
}

impl Adjustment {
    /// `None` for alpha.
    fn of(args: &Args, info: &VideoInfo, component: usize) -> Option<Self> {
        let read = |param| FrameExpr::new(args, param, info, args.get(&EVAL));
        let is_chroma = component > 0;
        Some(Self {
            format: info.format,
            is_chroma,
            gain: read(if is_chroma { &SATURATION } else { &CONTRAST }),
            brightness: read(&BRIGHTNESS),
            gamma: read([&GAMMA, &GAMMA_B, &GAMMA_R].get(component)?),
            green_gamma: read(&GAMMA_G),
            gamma_weight: read(&GAMMA_WEIGHT),
        })
    }

    fn varies(&self) -> bool {
        let Self { gain, brightness, gamma, green_gamma, gamma_weight, .. } = self;
        [gain, brightness, gamma, green_gamma, gamma_weight].iter().any(|setting| setting.varies)
    }

    fn curve(&self, moment: &Moment) -> GammaCurve {
        let [own, green] =
            [&self.gamma, &self.green_gamma].map(|it| it.at(moment).clamp(0.1, 10.0));
        let (gain, brightness, gamma) = if self.is_chroma {
            (self.gain.at(moment).clamp(0.0, 3.0), 0.0, (own / green).sqrt())
        } else {
            let brightness = self.brightness.at(moment).clamp(-1.0, 1.0);
            (self.gain.at(moment).clamp(-1000.0, 1000.0), brightness, own * green)
        };
        let peak = f64::from(self.format.peak());
        // In these cases FFmpeg uses integer arithmetic, which has another pivot for the gain and
        // coarser steps of brightness. We match it.
        let (middle, shift) = if gamma == 1.0 && gain.abs() < 7.9 {
            let steps = coarse_shift(brightness) - f64::from(gain < 0.0);
            ((peak + 1.0) / 2.0, steps * peak / 255.0)
        } else {
            (peak / 2.0, brightness * peak)
        };
        GammaCurve {
            gain_offset: GainOffset { gain, offset: middle * (1.0 - gain) + shift },
            exponent: gamma.recip(),
            weight: self.gamma_weight.at(moment).clamp(0.0, 1.0),
        }
    }

    fn may_need_table(&self) -> bool {
        let GammaCurve { gain_offset, exponent, .. } = self.curve(&Moment::default());
        [&self.gain, &self.gamma, &self.green_gamma].iter().any(|setting| setting.varies)
            || exponent != 1.0
            || gain_offset.gain.abs() > MAX_GAIN
    }

    /// The operation is the same for all values, so that a live change compiles nothing.
    fn plan(self, plane: Plane, planner: &mut Planner) -> Plane {
        let (depth, varies, may_need_table) =
            (self.format.depth, self.varies(), self.may_need_table());
        let curve = move |moment: &Moment| {
            let GammaCurve { gain_offset, exponent, weight } = self.curve(moment);
            [gain_offset.gain, gain_offset.offset, exponent, weight].map(|value| value as f32)
        };
        let table = planner.plane(1 << depth, 1, plane.sample);
        if may_need_table {
            let pass =
                planner.pass(&TABLE, "gamma_table").depth(depth).grid(Grid::Items(table.width, 1));
            pass.output(table).per_frame_if(varies, curve.clone()).run();
        }
        let pass = planner
            .pass(&SOURCE, "eq")
            .depth(depth)
            .lanes(Lanes::Wide)
            .define("MAX_GAIN", float_literal(MAX_GAIN));
        pass.per_frame_if(varies, curve).input(table).map(&[plane])
    }
}

/// Converts brightness to 8-bit code values. Like FFmpeg's, it is first rounded to single precision
/// and then down to hundredths.
fn coarse_shift(brightness: f64) -> f64 {
    let hundredths = (f64::from(brightness as f32) * 100.0 + 100.0).floor();
    (hundredths * 2.555).floor() - 255.0
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    Ok(through_yuv(input, planner, |yuv, planner| {
        yuv.map(|component, plane| {
            Adjustment::of(args, &yuv.info, component).map_or(plane, |it| it.plan(plane, planner))
        })
    }))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    Ok(picture_through_yuv(input, |yuv| {
        let peak = f64::from(yuv.info.format.peak());
        yuv.map(|component, plane| {
            let Some(adjustment) = Adjustment::of(args, &yuv.info, component) else {
                return plane.clone();
            };
            let GammaCurve { gain_offset, exponent, weight } = adjustment.curve(&yuv.moment);
            Samples::from_fn(plane.width, plane.height, |x, y| {
                let level = gain_offset.apply(f64::from(plane.at(x, y))).max(0.0) / peak;
                yuv.rounded(peak * (level * (1.0 - weight) + level.powf(exponent) * weight))
            })
        })
    }))
}
