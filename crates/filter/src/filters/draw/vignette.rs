//! `vignette`.

use std::f64::consts::FRAC_PI_2;

use anyhow::{Result, ensure};

use crate::filters::geometry::{Variables, depends_on_time};
use crate::filters::ratio::as_float;
use crate::filters::{Filter, Picture, Reference, colour};
use crate::format::{Family, Moment, VideoInfo};
use crate::param::{Args, Expr, Param, number};
use crate::plan::{Image, KernelSource, Lanes, Planner};

const SOURCE: KernelSource = KernelSource::File("draw/vignette.cl");

const VARIABLES: &[&str] = &["w", "h", "n", "t", "r"];

/// It keeps the kernel's distances within an `int`.
const MAX_CENTRE: f64 = 1e5;

const ANGLE: Param<Expr> =
    Param::expr("angle", "The lens angle, from 0 to `PI/2`", "PI/5", VARIABLES).aliases(&["a"]);
const X: Param<Expr> = Param::expr("x0", "The centre's column", "w/2", VARIABLES);
const Y: Param<Expr> = Param::expr("y0", "The centre's row", "h/2", VARIABLES);
const IS_BACKWARD: Param<bool> = Param::choice(
    "mode",
    "Whether to darken the corners, or to undo that",
    "forward",
    &[("forward", false), ("backward", true)],
);
const EVAL: Param<()> = Param::choice(
    "eval",
    "Either way, an expression of `n` or `t` is evaluated for each frame",
    "init",
    &[("init", ()), ("frame", ())],
);
const DITHER: Param<bool> = Param::flag("dither", "Dithers, against banding", true);
const ASPECT: Param<f64> = Param::custom(
    "aspect",
    "The shape's width over its height",
    "1",
    "a ratio from 1/100 to 100, such as `16/9`",
    |text| match number(&text.replace(':', "/"))? {
        ratio @ 0.01..=100.0 => Ok(ratio),
        _ => Err("the value is out of range".to_owned()),
    },
);

pub static VIGNETTE: Filter = Filter {
    name: "vignette",
    about: "Darkens the picture towards its corners, as a lens does.",
    details: "Alpha is kept, and gray stays exactly gray. The dither is a fixed pattern. Expressions \
        have no `pts` or `tb`.",
    params: &[&ANGLE, &X, &Y, &IS_BACKWARD, &EVAL, &DITHER, &ASPECT],
    examples: &["vignette", "vignette=PI/4:aspect=16/9", "vignette=mode=backward"],
    trials: &["vignette=1.5-n:w/3:aspect=3/2", "vignette=mode=backward:dither=0"],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

#[derive(Clone)]
struct Lens {
    variables: Variables,
    /// The angle, and the centre's column and row.
    settings: [Expr; 3],
    /// What a distance along each axis is multiplied by.
    scales: [f32; 2],
    /// The squared distance from the picture's middle to its corners.
    radius2: f64,
}

impl Lens {
    fn new(args: &Args, info: &VideoInfo) -> Result<Self> {
        let (width, height) = (info.width as f64, info.height as f64);
        let mut variables = Variables::of(info);
        variables.set(&["w"], width);
        variables.set(&["h"], height);
        variables.set(&["r"], info.rate.map_or(f64::NAN, as_float));
        for param in [ANGLE, X, Y] {
            let setting = args.get(&param);
            let is_number = depends_on_time(&setting) || !variables.eval(&setting).is_nan();
            ensure!(is_number, param.reject("this is not a number."));
        }
        let stretch = (args.get(&ASPECT) / as_float(info.pixel_aspect)) as f32;
        let is_wide = as_float(info.pixel_aspect) > 1.0;
        Ok(Self {
            variables,
            settings: [ANGLE, X, Y].map(|param| args.get(&param)),
            scales: if is_wide { [stretch.recip(), 1.0] } else { [1.0, stretch] },
            radius2: (width * width + height * height) / 4.0,
        })
    }

    fn setting(&self, index: usize, moment: &Moment) -> f64 {
        let value = self.variables.at(moment).eval(&self.settings[index]);
        if value.is_nan() { 0.0 } else { value }
    }

    /// Returns the centre, followed by the scales.
    fn geometry(&self, moment: &Moment) -> [f32; 4] {
        let [x, y] = [1, 2].map(|it| self.setting(it, moment).clamp(-MAX_CENTRE, MAX_CENTRE));
        [x as f32, y as f32, self.scales[0], self.scales[1]]
    }

    /// Returns the squared distance past which all is dark, and the squared angle for each unit of
    /// squared distance. The first has a margin, so that rounding does not darken the corners.
    fn falloff(&self, moment: &Moment) -> [f32; 2] {
        let angle = self.setting(0, moment).clamp(0.0, FRAC_PI_2);
        [self.radius2 * (1.0 + 5e-7), angle * angle / self.radius2].map(|it| it as f32)
    }
}

fn neutral(info: &VideoInfo, component: usize) -> f64 {
    if info.format.is_chroma(component) { colour::coding(info, component).offset } else { 0.0 }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (lens, format) = (Lens::new(args, &input.info)?, input.info.format);
    let varies = lens.settings.iter().any(depends_on_time);
    let output = input.map_chosen([true, true, true, false], |plane| planner.plane_like(plane));
    // Components of one size and one neutral value share their gains.
    let groups = match format.family {
        Family::Gray => &[(0, 1)][..],
        Family::Yuv => &[(0, 1), (1, 3)],
        Family::Rgb => &[(0, 3)],
    };
    for &(start, end) in groups {
        let ((hsub, vsub), first, second) =
            (format.subsampling_of(start), lens.clone(), lens.clone());
        (planner.pass(&SOURCE, "vignette").lanes(Lanes::Wide).value([hsub as i32, vsub as i32]))
            .per_frame_if(varies, move |moment| first.geometry(moment))
            .per_frame_if(varies, move |moment| second.falloff(moment))
            .int(args.get(&IS_BACKWARD))
            .int(args.get(&DITHER))
            .float(neutral(&input.info, start))
            .pointwise(&input.planes[start..end], &output.planes[start..end]);
    }
    Ok(output)
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let lens = Lens::new(args, &input.info)?;
    let ([x0, y0, x_scale, y_scale], is_backward) =
        (lens.geometry(&input.moment), args.get(&IS_BACKWARD));
    let [limit, rate] = lens.falloff(&input.moment).map(f64::from);
    Ok(Picture::from_fn(input.info, input.moment, |component, x, y| {
        let (hsub, vsub) = input.info.format.subsampling_of(component);
        let dx = f64::from((x as f32 * hsub as f32 - x0) * x_scale).trunc();
        let dy = f64::from((y as f32 * vsub as f32 - y0) * y_scale).trunc();
        let distance2 = dx * dx + dy * dy;
        let gain = if distance2 > limit { 0.0 } else { (distance2 * rate).sqrt().cos().powi(4) };
        let gain = if is_backward { gain.recip().min(256.0) } else { gain };
        let (value, neutral) = (input.planes[component].at(x, y), neutral(&input.info, component));
        match component {
            3 => value,
            _ => input.rounded((f64::from(value) - neutral) * gain + neutral),
        }
    }))
}
