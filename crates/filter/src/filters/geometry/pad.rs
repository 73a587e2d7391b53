//! `pad`.

use anyhow::Result;

use super::{
    HEIGHT_NAMES, SIZE_VARIABLES, Variables, WIDTH_NAMES, as_float, code_values, in_component,
    placing_pass,
};
use crate::filters::format::notice_lack_of_alpha;
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{MAX_SIDE, Motion, VideoInfo};
use crate::param::{Args, Expr, Param, number};
use crate::plan::{Image, Planner};

const POSITION_VARIABLES: &[&str] = &[
    "iw", "ih", "ow", "oh", "in_w", "in_h", "out_w", "out_h", "a", "sar", "dar", "hsub", "vsub",
    "x", "y",
];

const WIDTH: Param<Expr> =
    Param::expr("width", "The new width; 0 is the input's", "iw", SIZE_VARIABLES).aliases(&["w"]);
const HEIGHT: Param<Expr> =
    Param::expr("height", "The new height; 0 is the input's", "ih", SIZE_VARIABLES).aliases(&["h"]);
const X: Param<Expr> =
    Param::expr("x", "Where the picture's left edge goes", "0", POSITION_VARIABLES);
const Y: Param<Expr> =
    Param::expr("y", "Where the picture's top edge goes", "0", POSITION_VARIABLES);
const COLOUR: Param<[u8; 4]> = Param::colour("color", "The border's colour", "black");
const EVAL: Param<()> = Param::choice(
    "eval",
    "Either way, the expressions are evaluated whenever the input's size changes",
    "init",
    &[("init", ()), ("frame", ())],
);
const ASPECT: Param<f64> = Param::custom(
    "aspect",
    "A display aspect ratio to pad to, if not 0",
    "0",
    "a ratio such as `16/9`",
    ratio,
);

const COMMON: Filter = Filter {
    changes: &[Aspect::Size],
    plan,
    reference: Reference::Frame(reference),
    ..Filter::PLAIN
};

pub static PAD: Filter = Filter {
    name: "pad",
    about: "Adds a border around the picture.",
    details: "A place that is negative, or where the picture would not fit, centres it. Sizes and \
        places are rounded down to whole chroma samples, but an odd picture keeps its last column \
        and row, which FFmpeg paints over. The colour is converted by the stream's own matrix and \
        range, where FFmpeg assumes BT.601.",
    params: &[&WIDTH, &HEIGHT, &X, &Y, &COLOUR, &EVAL, &ASPECT],
    examples: &[
        "pad=iw+64:ih+64:32:32:white",
        "pad=aspect=1:x=-1:y=-1",
        "pad=ceil(iw/2)*2:ceil(ih/2)*2",
    ],
    trials: &[
        "pad=iw+77:ih+7:7:3:orange@0.5",
        "vflip,pad=aspect=1/2:x=-1:y=-1",
        "pad=iw+150:0:140",
    ],
    ..COMMON
};

pub static PAD_OPENCL: Filter = Filter {
    name: "pad_opencl",
    about: "`pad`, with the options of FFmpeg's OpenCL filter.",
    details: "The colour is converted by the stream's own matrix and range, where FFmpeg assumes \
        BT.709.",
    params: &[&WIDTH, &HEIGHT, &X, &Y, &COLOUR, &ASPECT],
    examples: &["pad_opencl=iw+32:ih+16:16:8:red"],
    ..COMMON
};

fn ratio(text: &str) -> Result<f64, String> {
    let value = number(&text.replace(':', "/"))?;
    if value < 0.0 { Err("the value is negative".to_owned()) } else { Ok(value) }
}

/// Returns the output stream, and the position of the input's top left corner in it.
fn layout(args: &Args, input: &VideoInfo) -> Result<(VideoInfo, [usize; 2])> {
    let inner = [input.width as f64, input.height as f64];
    let mut variables = Variables::of(input);
    let size_expressions = [(&args.get(&WIDTH), WIDTH_NAMES), (&args.get(&HEIGHT), HEIGHT_NAMES)];
    let whole =
        |axis: usize, length: f64| if length.trunc() == 0.0 { inner[axis] } else { length.trunc() };
    let [mut width, mut height] = variables.solve(size_expressions, whole);
    let shape = args.get(&ASPECT) / as_float(input.pixel_aspect);
    if shape > 0.0 && height < (width / shape).round() {
        height = (width / shape).round();
    } else if shape > 0.0 {
        width = (height * shape).round().max(width);
    }
    variables.set(WIDTH_NAMES, width);
    variables.set(HEIGHT_NAMES, height);

    let position = [(&args.get(&X), &["x"][..]), (&args.get(&Y), &["y"][..])];
    let [x, y] = variables.solve(position, |_, value| value.trunc());
    let (hsub, vsub) = input.format.subsampling;
    let (width, x) = fit(&WIDTH, width, x, input.width, hsub)?;
    let (height, y) = fit(&HEIGHT, height, y, input.height, vsub)?;
    Ok((VideoInfo { width, height, ..*input }, [x, y]))
}

/// Checks and aligns the output's size and the input's position along one axis, and returns both.
fn fit(
    param: &Param<Expr>,
    length: f64,
    position: f64,
    inner: usize,
    step: usize,
) -> Result<(usize, usize)> {
    if !(inner as f64..=MAX_SIDE as f64).contains(&length) {
        return Err(param.reject(format!(
            "this comes to {length}, and must be from the picture's {inner} to {MAX_SIDE}. Use \
             `scale` or `crop` first to make the picture smaller."
        )));
    }
    let (length, slack) = (length as usize, length as usize - inner);
    let position =
        if (0.0..=slack as f64).contains(&position) { position as usize } else { slack / 2 };
    let position = position - position % step;
    Ok(((length - length % step).max(position + inner), position))
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (info, corner) = layout(args, &input.info)?;
    if info == input.info {
        return Ok(input.clone());
    }
    if args.get(&COLOUR)[3] < u8::MAX {
        notice_lack_of_alpha("pad", "the colour's alpha", input, planner);
    }
    Ok(padded(input, info, corner, args.get(&COLOUR), planner))
}

/// Puts the picture at `corner` of a larger one, which must be on a whole chroma sample.
pub fn padded(
    input: &Image,
    info: VideoInfo,
    corner: [usize; 2],
    colour: [u8; 4],
    planner: &mut Planner,
) -> Image {
    planner.moves(0, Motion::shift(&input.info, &info, corner.map(|it| it as f64)));
    let (output, fill) = (planner.image(info), code_values(&info, colour));
    for (component, (&from, &to)) in input.planes.iter().zip(&output.planes).enumerate() {
        let corner = in_component(&info, component, corner);
        placing_pass(planner, from).value(corner).int(fill[component]).pointwise(&[], &[to]);
    }
    output
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (info, corner) = layout(args, &input.info)?;
    let fill = code_values(&info, args.get(&COLOUR));
    Ok(Picture::from_fn(info, input.moment, |component, x, y| {
        let (plane, [left, top]) =
            (&input.planes[component], in_component(&info, component, corner));
        let is_inside = (0..plane.width as i32).contains(&(x - left))
            && (0..plane.height as i32).contains(&(y - top));
        if is_inside { plane.at(x - left, y - top) } else { fill[component] }
    }))
}
