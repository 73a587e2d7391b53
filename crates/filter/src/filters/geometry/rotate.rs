//! `rotate`.

use anyhow::{Result, ensure};

use super::{HEIGHT_NAMES, TURNED_SIZE, Variables, WIDTH_NAMES, code_values, depends_on_time};
use crate::filters::format::{convert, convert_picture, with_alpha};
use crate::filters::time::running;
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{MAX_SIDE, Moment, Motion, VideoInfo};
use crate::param::{Args, Expr, Param, parse_colour};
use crate::plan::{Image, KernelSource, Planner};

const SOURCE: KernelSource = KernelSource::File("geometry/rotate.cl");

/// Positions are in fixed point, so that every device puts the picture's edge in the same place.
const ONE: i32 = 1 << 16;

/// A size may use all but the last two.
const VARIABLES: &[&str] =
    &["iw", "ih", "ow", "oh", "in_w", "in_h", "out_w", "out_h", "hsub", "vsub", "n", "t"];

const fn length(name: &'static str, help: &'static str, default: &'static str) -> Param<Expr> {
    let allowed = "an expression of `iw`, `ih`, `ow`, `oh`, `hsub`, `vsub`, `rotw(A)`, `roth(A)`";
    let parse = |text: &str| Expr::parse_with(text, &VARIABLES[..VARIABLES.len() - 2], TURNED_SIZE);
    Param::custom(name, help, default, allowed, parse)
}

const ANGLE: Param<Expr> =
    Param::expr("angle", "The clockwise angle in radians, for each frame", "0", VARIABLES)
        .aliases(&["a"]);
const WIDTH: Param<Expr> = length("out_w", "The output's width", "iw").aliases(&["ow"]);
const HEIGHT: Param<Expr> = length("out_h", "The output's height", "ih").aliases(&["oh"]);
const FILL: Param<[u8; 4]> = Param::custom(
    "fillcolor",
    "The colour around the picture",
    "black",
    "a colour, with an optional `@alpha`, or `none`",
    |text| parse_colour(if text == "none" { "black@0" } else { text }),
)
.aliases(&["c"]);
const BILINEAR: Param<bool> = Param::flag("bilinear", "Interpolates between pixels", true);

pub static ROTATE: Filter = Filter {
    name: "rotate",
    about: "Turns the picture by any angle.",
    details: "`rotw(A)` and `roth(A)` give the size that holds all of the picture at the angle A. \
        `none` fills with transparent black, where FFmpeg leaves what the memory held. A \
        translucent fill gives the video alpha. A still picture that meets a video can go on turning. For a quarter turn, `transpose` is faster.",
    params: &[&ANGLE, &WIDTH, &HEIGHT, &FILL, &BILINEAR],
    examples: &["rotate=3*PI/180", "rotate=PI/6:rotw(PI/6):roth(PI/6):white", "rotate=2*PI*t/10"],
    trials: &["rotate=0.3+2*n:iw+3:ih+8:orange@0.5", "vflip,rotate=-1:bilinear=0"],
    changes_with: &[
        (WIDTH.name(), Aspect::Size),
        (HEIGHT.name(), Aspect::Size),
        (FILL.name(), Aspect::Format),
    ],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

#[derive(Clone)]
struct Rotation {
    input: VideoInfo,
    output: VideoInfo,
    angle: Expr,
    variables: Variables,
}

impl Rotation {
    fn new(args: &Args, input: &VideoInfo) -> Result<Self> {
        let mut variables = Variables::of(input);
        let sizes = [(&args.get(&WIDTH), WIDTH_NAMES), (&args.get(&HEIGHT), HEIGHT_NAMES)];
        let size = variables.solve(sizes, |_, value| value).map(f64::round);
        for (param, length) in [WIDTH, HEIGHT].iter().zip(size) {
            let reason = format!("this comes to {length}, and must be from 1 to {MAX_SIDE}.");
            ensure!((1.0..=MAX_SIDE as f64).contains(&length), param.reject(reason));
        }
        let angle = args.get(&ANGLE);
        let is_finite = depends_on_time(&angle) || variables.eval(&angle).is_finite();
        ensure!(is_finite, ANGLE.reject("the value is not finite."));
        let output = VideoInfo { width: size[0] as usize, height: size[1] as usize, ..*input };
        Ok(Self { input: *input, output, angle, variables })
    }

    fn sin_cos(&self, moment: &Moment) -> (f64, f64) {
        let angle = self.variables.at(moment).eval(&self.angle);
        if angle.is_finite() { angle.sin_cos() } else { (0.0, 1.0) }
    }

    fn motion(&self, moment: &Moment) -> Motion {
        let (sin, cos) = self.sin_cos(moment);
        let [from, to] =
            [self.input, self.output].map(|it| [it.width, it.height].map(|side| side as f64 / 2.0));
        let row = |a: f64, b: f64, middle: f64| [a, b, middle - a * from[0] - b * from[1]];
        Motion::in_pixels(&self.input, &self.output, [row(cos, -sin, to[0]), row(sin, cos, to[1])])
    }

    /// Returns where a component's first sample comes from, and the steps for a column and a row.
    /// The output's middle comes from the input's.
    fn map(&self, component: usize, moment: &Moment) -> [i32; 8] {
        let (sin, cos) = self.sin_cos(moment);
        let (hsub, vsub) = self.input.format.subsampling_of(component);
        let shape = hsub as f64 / vsub as f64;
        let [column, row] = [[cos, -sin * shape], [sin / shape, cos]]
            .map(|step| step.map(|part| (part * f64::from(ONE)).round() as i64));
        let [from, to] = [self.input, self.output]
            .map(|info| <[usize; 2]>::from(info.component_size(component)).map(|it| it as i64 - 1));
        let first = [0, 1].map(|axis| {
            (from[axis] * i64::from(ONE) - to[0] * column[axis] - to[1] * row[axis]) / 2
        });
        [first[0], first[1], column[0], column[1], row[0], row[1], 0, 0].map(|it| it as i32)
    }
}

/// The stream in a format that can hold the fill colour.
fn fillable(args: &Args, input: &VideoInfo) -> VideoInfo {
    if args.get(&FILL)[3] < u8::MAX { with_alpha(input) } else { *input }
}

fn fraction_mask(args: &Args) -> i32 {
    if args.get(&BILINEAR) { ONE - 1 } else { 0 }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let varies = depends_on_time(&args.get(&ANGLE));
    let input = if varies { running(input, planner) } else { input.clone() };
    let input = convert(&input, fillable(args, &input.info), planner);
    let rotation = Rotation::new(args, &input.info)?;
    let turn = rotation.clone();
    planner.moves_each_frame(0, move |moment| Some(turn.motion(moment)));
    let (output, fill) =
        (planner.image(rotation.output), code_values(&input.info, args.get(&FILL)));
    for (component, (&from, &to)) in input.planes.iter().zip(&output.planes).enumerate() {
        let rotation = rotation.clone();
        (planner.pass(&SOURCE, "rotate_plane").depth(8 * from.sample.bytes() as u32))
            .output(to)
            .input(from)
            .per_frame_if(varies, move |moment| rotation.map(component, moment))
            .int(fraction_mask(args))
            .int(fill[component])
            .run();
    }
    Ok(output)
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let input = &convert_picture(input, fillable(args, &input.info));
    let (rotation, mask) = (Rotation::new(args, &input.info)?, fraction_mask(args));
    let fill = code_values(&input.info, args.get(&FILL));
    let maps = [0, 1, 2, 3].map(|component| rotation.map(component, &input.moment));
    Ok(Picture::from_fn(rotation.output, input.moment, |component, x, y| {
        let (plane, map) = (&input.planes[component], maps[component]);
        let position = [0, 1].map(|axis| map[axis] + x * map[2 + axis] + y * map[4 + axis]);
        let [column, row] = position.map(|it| it.div_euclid(ONE));
        if !(-1..=plane.width as i32).contains(&column)
            || !(-1..=plane.height as i32).contains(&row)
        {
            return fill[component];
        }
        let [across, down] = position.map(|it| f64::from(it & mask) / f64::from(ONE));
        let at = |x, y| f64::from(plane.at(x, y));
        let along = |y| at(column, y) * (1.0 - across) + at(column + 1, y) * across;
        input.rounded(along(row) * (1.0 - down) + along(row + 1) * down)
    }))
}
