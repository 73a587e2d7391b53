//! `hue`.

use anyhow::Result;

use crate::filters::colour::{self, GainOffset};
use crate::filters::format::{picture_through_yuv, through_yuv};
use crate::filters::setting::{FrameExpr, VARIABLES};
use crate::filters::{Filter, Picture, Reference};
use crate::format::{Family, Moment, PixelFormat, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, KernelSource, Lanes, Planner};

const SOURCE: KernelSource = KernelSource::File("adjust/hue.cl");

const DEGREES: Param<Expr> = Param::expr("h", "The hue angle in degrees", "0", VARIABLES);
const SATURATION: Param<Expr> = Param::expr("s", "Chroma's gain, from -10 to 10", "1", VARIABLES);
const RADIANS: Param<Expr> = Param::expr("H", "The hue angle in radians, instead", "0", VARIABLES);
const BRIGHTNESS: Param<Expr> =
    Param::expr("b", "Added to luma in tenths of its range, from -10 to 10", "0", VARIABLES);

pub static HUE: Filter = Filter {
    name: "hue",
    about: "Rotates the hue, and changes saturation and brightness.",
    details: "Values outside their range count as its nearest end. Expressions are worked out for \
        each frame, with its number `n`, its time `t` and the frame rate `r`; FFmpeg's `pts` and \
        `tb` are missing. RGB is adjusted as BT.601 YUV.",
    params: &[&DEGREES, &SATURATION, &RADIANS, &BRIGHTNESS],
    examples: &["hue=h=90:s=1.2", "hue=s=0", "hue=H=2*PI*t"],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    trials: &["hue=h=70+40*n:s=0.9:b=t-0.5", "hue=H=-2:s=1+9*n"],
    ..Filter::PLAIN
};

#[derive(Clone)]
struct Hue {
    degrees: FrameExpr,
    radians: FrameExpr,
    saturation: FrameExpr,
    brightness: FrameExpr,
}

impl Hue {
    fn new(args: &Args, info: &VideoInfo) -> Result<Self> {
        if args.given(&DEGREES).is_some() && args.given(&RADIANS).is_some() {
            return Err(RADIANS.reject("give the turn as `h` or as `H`, not both."));
        }
        let [degrees, radians, saturation, brightness] = [DEGREES, RADIANS, SATURATION, BRIGHTNESS]
            .map(|it| FrameExpr::new(args, &it, info, true));
        Ok(Self { degrees, radians, saturation, brightness })
    }

    /// Returns the cosine and the sine of the hue angle, each times the saturation.
    fn rotation(&self, moment: &Moment) -> [f64; 2] {
        let angle = self.degrees.at(moment).to_radians() + self.radians.at(moment);
        let angle = if angle.is_finite() { angle } else { 0.0 };
        [angle.cos(), angle.sin()].map(|part| part * self.saturation.at(moment).clamp(-10.0, 10.0))
    }

    fn lift(&self, format: PixelFormat, moment: &Moment) -> GainOffset {
        let tenths = self.brightness.at(moment).clamp(-10.0, 10.0);
        GainOffset { gain: 1.0, offset: tenths * f64::from(format.peak()) / 10.0 }
    }

    /// The operations are the same for all values, so that a live change compiles nothing.
    fn plan(self, input: &Image, planner: &mut Planner) -> Image {
        let (format, mut output, hue) = (input.info.format, input.clone(), self.clone());
        let lift = move |moment: &Moment| (hue.lift(format, moment).offset + 0.5).floor() as i32;
        let pass = planner.pass(&SOURCE, "hue").depth(format.depth).lanes(Lanes::Wide);
        output.planes[0] = pass.per_frame_if(self.brightness.varies, lift).map(&input.planes[..1]);
        if format.family == Family::Yuv {
            let varies = self.degrees.varies || self.radians.varies || self.saturation.varies;
            output.planes[1..3].fill_with(|| planner.plane_like(input.planes[1]));
            let pass = planner.pass(&SOURCE, "hue").depth(format.depth).lanes(Lanes::Wide);
            pass.per_frame_if(varies, move |moment| self.rotation(moment).map(|part| part as f32))
                .pointwise(&input.planes[1..3], &output.planes[1..3]);
        }
        output
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let hue = Hue::new(args, &input.info)?;
    Ok(through_yuv(input, planner, |yuv, planner| hue.plan(yuv, planner)))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let hue = Hue::new(args, &input.info)?;
    let [cos, sin] = hue.rotation(&input.moment);
    Ok(picture_through_yuv(input, |yuv| {
        let lift = hue.lift(yuv.info.format, &yuv.moment);
        let neutral = colour::coding(&yuv.info, 1).offset;
        Picture::from_fn(yuv.info, yuv.moment, |component, x, y| {
            let at = |component: usize| f64::from(yuv.planes[component].at(x, y));
            yuv.rounded(match component {
                0 => lift.apply(at(0)),
                1 => neutral + cos * (at(1) - neutral) - sin * (at(2) - neutral),
                2 => neutral + sin * (at(1) - neutral) + cos * (at(2) - neutral),
                _ => at(component),
            })
        })
    }))
}
