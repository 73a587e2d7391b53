//! `drawbox` and `drawgrid`.

use anyhow::{Result, ensure};

use crate::filters::colour::block_at;
use crate::filters::geometry::{Variables, code_values};
use crate::filters::{Filter, Picture, Reference};
use crate::format::{Family, VideoInfo};
use crate::param::{Args, Expr, Param, parse_colour};
use crate::plan::{Image, KernelSource, Lanes, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("draw/lines.cl");

/// The kernel's colour for inverting a component.
const INVERT: i32 = -1;

const VARIABLES: &[&str] =
    &["iw", "ih", "in_w", "in_h", "sar", "dar", "hsub", "vsub", "x", "y", "w", "h", "t", "fill"];

const X: Param<Expr> = Param::expr("x", "The left edge", "0", VARIABLES);
const Y: Param<Expr> = Param::expr("y", "The top edge", "0", VARIABLES);
const WIDTH: Param<Expr> =
    Param::expr("width", "The width; 0 is the picture's", "0", VARIABLES).aliases(&["w"]);
const HEIGHT: Param<Expr> =
    Param::expr("height", "The height; 0 is the picture's", "0", VARIABLES).aliases(&["h"]);
const COLOUR: Param<Option<[u8; 4]>> = Param::custom(
    "color",
    "The lines' colour",
    "black",
    "a colour, with an optional `@alpha`, or `invert`",
    |text| (text != "invert").then(|| parse_colour(text)).transpose(),
)
.aliases(&["c"]);
const REPLACE: Param<bool> = Param::flag(
    "replace",
    "On video with alpha, writes the colour and its alpha instead of blending",
    false,
);
const BOX_SOURCE: Param<()> = Param::unsupported("box_source", "give the box as `x:y:w:h`");

const fn thickness(default: &'static str) -> Param<Expr> {
    Param::expr("thickness", "The lines' thickness, or `fill`", default, VARIABLES).aliases(&["t"])
}

pub static DRAWBOX: Filter = Filter {
    name: "drawbox",
    about: "Draws a rectangle, as an outline or filled.",
    details: "In its expressions `t` is the thickness, not the time. As in FFmpeg, a translucent \
        colour is blended into subsampled chroma once for each pixel, which makes its tint stronger. \
        The colour is converted by the stream's own matrix and range.",
    params: &[&X, &Y, &WIDTH, &HEIGHT, &COLOUR, &thickness("3"), &REPLACE, &BOX_SOURCE],
    examples: &["drawbox=10:20:200:60:red", "drawbox=y=ih-h:h=ih/6:c=black@0.5:t=fill"],
    trials: &["drawbox=3:1:iw-8:ih*0.8:orange@0.6", "drawbox=-2:1:9:fill:teal@0.3:fill:1"],
    plan: plan::<false>,
    reference: Reference::Frame(reference::<false>),
    ..Filter::PLAIN
};

pub static DRAWGRID: Filter = Filter {
    name: "drawgrid",
    about: "Draws a grid.",
    details: "The place and the size are those of one cell. The rest is as for `drawbox`.",
    params: &[&X, &Y, &WIDTH, &HEIGHT, &COLOUR, &thickness("1"), &REPLACE],
    examples: &["drawgrid=w=iw/3:h=ih/3:t=2:c=white@0.5"],
    trials: &["drawgrid=3:-1:7:5:invert:2"],
    plan: plan::<true>,
    reference: Reference::Frame(reference::<true>),
    ..Filter::PLAIN
};

struct Drawing {
    info: VideoInfo,
    is_grid: bool,
    corner: [i64; 2],
    size: [i64; 2],
    thickness: i64,
    /// The code value for each component that is painted.
    colours: [Option<i32>; 4],
    opacity: f64,
}

impl Drawing {
    fn new(args: &Args, info: &VideoInfo, is_grid: bool) -> Result<Self> {
        let [x, y, width, height, thickness] = measures(args, info)?;
        let or_whole = |length, whole| if length > 0 { length } else { whole as i64 };
        let size = [or_whole(width, info.width), or_whole(height, info.height)];
        let replaces = args.get(&REPLACE) && info.format.has_alpha();
        let (colours, opacity) = match args.get(&COLOUR) {
            None if info.format.family == Family::Rgb => {
                ([Some(INVERT), Some(INVERT), Some(INVERT), None], 1.0)
            }
            None => ([Some(INVERT), None, None, None], 1.0),
            Some(rgba) if replaces => (code_values(info, rgba).map(Some), 1.0),
            Some(rgba) => {
                let [first, second, third, _] = code_values(info, rgba).map(Some);
                ([first, second, third, None], f64::from(rgba[3]) / 255.0)
            }
        };
        Ok(Self { info: *info, is_grid, corner: [x, y], size, thickness, colours, opacity })
    }

    /// Returns whether a column or a row crosses the drawing, and whether it does so between lines.
    fn crossing(&self, axis: usize, position: usize) -> [bool; 2] {
        let (offset, size) = (position as i64 - self.corner[axis], self.size[axis]);
        let is_in_picture = position < [self.info.width, self.info.height][axis];
        let (crosses, is_between) = match self.is_grid {
            true => (true, offset.rem_euclid(size) >= self.thickness),
            false => ((0..size).contains(&offset), offset.min(size - 1 - offset) >= self.thickness),
        };
        [is_in_picture && crosses, is_in_picture && crosses && is_between]
    }

    /// Counts both kinds of crossing among the pixels of a sample that covers `step` of them.
    fn crossings(&self, axis: usize, sample: usize, step: usize) -> [usize; 2] {
        let pixels = sample * step..(sample + 1) * step;
        [0, 1].map(|kind| pixels.clone().filter(|&it| self.crossing(axis, it)[kind]).count())
    }

    /// The opacity, up to 255, for a sample of which this many pixels are painted.
    fn opacity_of(&self, pixels: usize) -> u8 {
        (255.0 * (1.0 - (1.0 - self.opacity).powi(pixels as i32))).round() as u8
    }
}

/// Evaluates the place, the size and the thickness. Each may use the others.
fn measures(args: &Args, info: &VideoInfo) -> Result<[i64; 5]> {
    let (params, mut variables) = ([X, Y, WIDTH, HEIGHT, thickness("")], Variables::of(info));
    // In these filters alone, FFmpeg gives the subsampling as a logarithm.
    variables.set(&["hsub"], info.format.subsampling.0.ilog2().into());
    variables.set(&["vsub"], info.format.subsampling.1.ilog2().into());
    let (width, height, mut values) = (info.width as f64, info.height as f64, [f64::NAN; 5]);
    for index in (0..5).cycle().take(5 * 5) {
        let [x, y] = [values[0].trunc(), values[1].trunc()];
        variables.set(&["fill"], [width, height, width - x, height - y, i32::MAX.into()][index]);
        values[index] = variables.eval(&args.get(&params[index]));
        variables.set(&[["x", "y", "w", "h", "t"][index]], values[index]);
    }
    for (param, value) in params.iter().zip(values) {
        let reason = format!("this comes to {value}; check that it does not depend on itself.");
        ensure!(value.is_finite(), param.reject(reason));
    }
    Ok(values.map(|value| i64::from(value as i32)))
}

fn plan<const IS_GRID: bool>(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let drawing = Drawing::new(args, &input.info, IS_GRID)?;
    Ok(input.map(|component, plane| {
        let Some(colour) = drawing.colours[component] else { return plane };
        let (hsub, vsub) = input.info.format.subsampling_of(component);
        // Each kind of row has its opacities, in the order of `kind_of`.
        let kind_of = |[crossing, between]: [usize; 2]| (crossing - 1) * (vsub + 1) + between;
        let kinds = (1..=vsub).flat_map(|crossing| (0..=vsub).map(move |it| [crossing, it]));
        let columns = Vec::from_iter((0..plane.width).map(|x| drawing.crossings(0, x, hsub)));
        let opacities = Vec::from_iter(kinds.flat_map(|row| {
            let painted = move |it: &[usize; 2]| (it[0] * row[0]).saturating_sub(it[1] * row[1]);
            columns.iter().map(painted).map(|pixels| drawing.opacity_of(pixels))
        }));
        let opacities = planner.constant(plane.width, vsub * (vsub + 1), Sample::U8, &opacities);
        let rows = (0..plane.height).map(|y| drawing.crossings(1, y, vsub));
        let rows = Vec::from_iter(rows.map(|it| if it[0] == 0 { -1 } else { kind_of(it) as i32 }));
        let pass = planner.pass(&SOURCE, "lines").lanes(Lanes::Wide);
        pass.input(opacities).table(&rows).int(colour).map(&[plane])
    }))
}

fn reference<const IS_GRID: bool>(args: &Args, input: &Picture) -> Result<Picture> {
    let drawing = Drawing::new(args, &input.info, IS_GRID)?;
    let is_painted = |&(x, y): &(i32, i32)| {
        let (column, row) = (drawing.crossing(0, x as usize), drawing.crossing(1, y as usize));
        column[0] && row[0] && !(column[1] && row[1])
    };
    Ok(Picture::from_fn(input.info, input.moment, |component, x, y| {
        let (format, value) = (input.info.format, input.planes[component].at(x, y));
        let colour = match drawing.colours[component] {
            Some(INVERT) => format.peak() as i32 - value,
            colour => colour.unwrap_or(value),
        };
        let pixels = block_at(format.subsampling_of(component), x, y).filter(is_painted).count();
        let opacity = f64::from(drawing.opacity_of(pixels)) / 255.0;
        input.rounded(f64::from(value) + f64::from(colour - value) * opacity)
    }))
}
