//! Filters that move the picture: cropping, padding, flipping, turning and zooming.

mod aspect;
mod crop;
mod flip;
mod pad;
mod remap;
mod rotate;
mod transpose;
mod zoompan;

pub use self::pad::padded;
pub use self::transpose::transpose;
use super::Filter;
use super::colour;
use super::ratio::as_float;
use crate::format::{Moment, VideoInfo};
use crate::param::Expr;
use crate::plan::{KernelSource, Lanes, PassBuilder, Plane, Planner};

pub static FILTERS: &[&Filter] = &[
    &aspect::SETDAR,
    &aspect::SETSAR,
    &crop::CROP,
    &flip::HFLIP,
    &flip::VFLIP,
    &pad::PAD,
    &pad::PAD_OPENCL,
    &remap::REMAP,
    &remap::REMAP_OPENCL,
    &rotate::ROTATE,
    &transpose::TRANSPOSE,
    &transpose::TRANSPOSE_OPENCL,
    &zoompan::ZOOMPAN,
];

const PLACE: KernelSource = KernelSource::File("geometry/place.cl");

/// A position at which no picture shows.
pub const OUT_OF_SIGHT: [i32; 2] = [1 << 20; 2];

/// Starts a pass that only moves samples. It depends on their size alone, so 10 and 16 bits share a
/// program.
fn moving_pass<'a>(
    planner: &'a mut Planner,
    source: &KernelSource,
    entry: &str,
    from: Plane,
) -> PassBuilder<'a> {
    planner.pass(source, entry).depth(8 * from.sample.bytes() as u32).input(from)
}

/// Starts a pointwise operation that copies `from`. The caller adds an `int2`, the position of
/// `from` within the result, and an `int` that fills the rest.
pub fn placing_pass(planner: &mut Planner, from: Plane) -> PassBuilder<'_> {
    moving_pass(planner, &PLACE, "place", from).lanes(Lanes::Wide)
}

/// The values that a filter's expressions of sizes and positions see.
#[derive(Clone, Debug)]
pub struct Variables(Vec<(&'static str, f64)>);

/// Two expressions, such as a width and a height, each with the variables that hold its result.
type Pair<'a> = [(&'a Expr, &'static [&'static str]); 2];

/// The functions that give the width and the height that hold the picture at an angle.
const TURNED_SIZE: &[(&str, usize)] = &[("rotw", 1), ("roth", 1)];

const WIDTH_NAMES: &[&str] = &["ow", "out_w"];
const HEIGHT_NAMES: &[&str] = &["oh", "out_h"];
const SIZE_VARIABLES: &[&str] =
    &["iw", "ih", "ow", "oh", "in_w", "in_h", "out_w", "out_h", "a", "sar", "dar", "hsub", "vsub"];

impl Variables {
    pub fn of(info: &VideoInfo) -> Self {
        let (width, height) = (info.width as f64, info.height as f64);
        let (sar, (hsub, vsub)) = (as_float(info.pixel_aspect), info.format.subsampling);
        Self(vec![
            ("iw", width),
            ("in_w", width),
            ("ih", height),
            ("in_h", height),
            ("a", width / height),
            ("sar", sar),
            ("dar", width / height * sar),
            ("hsub", hsub as f64),
            ("vsub", vsub as f64),
        ])
    }

    pub fn set(&mut self, names: &[&'static str], value: f64) {
        self.0.retain(|(name, _)| !names.contains(name));
        self.0.extend(names.iter().map(|&name| (name, value)));
    }

    /// The same with a frame's number as `n`, and its time as `t`.
    pub fn at(&self, moment: &Moment) -> Self {
        Self([&self.0[..], &[("n", moment.number as f64), ("t", moment.seconds())]].concat())
    }

    /// An expression may have been parsed with [`TURNED_SIZE`].
    pub fn eval(&self, expression: &Expr) -> f64 {
        expression.eval_with(&self.0, |function, arguments| {
            let value = |name| self.0.iter().find(|it| it.0 == name).map_or(f64::NAN, |it| it.1);
            let [along, across] = if function == "rotw" { ["iw", "ih"] } else { ["ih", "iw"] };
            value(along) * arguments[0].cos().abs() + value(across) * arguments[0].sin().abs()
        })
    }

    /// Evaluates the first expression, the second, and the first again, so that either may use the
    /// other. `adjust` gets each expression's index and value, and returns the value to keep.
    fn solve(&mut self, pair: Pair, adjust: impl Fn(usize, f64) -> f64) -> [f64; 2] {
        let mut values = [f64::NAN; 2];
        for index in [0, 1, 0] {
            let (expression, names) = pair[index];
            values[index] = adjust(index, self.eval(expression));
            self.set(names, values[index]);
        }
        values
    }
}

pub fn depends_on_time(expression: &Expr) -> bool {
    expression.uses("n") || expression.uses("t")
}

/// Converts a position in pixels to one in a component's samples.
fn in_component(info: &VideoInfo, component: usize, [x, y]: [usize; 2]) -> [i32; 2] {
    let (hsub, vsub) = info.format.subsampling_of(component);
    [(x / hsub) as i32, (y / vsub) as i32]
}

/// Converts an 8-bit RGBA colour to the stream's code values.
pub fn code_values(info: &VideoInfo, rgba: [u8; 4]) -> [i32; 4] {
    let [r, g, b, alpha] = rgba.map(|value| f64::from(value) / 255.0);
    let [first, second, third] = colour::from_rgb(info).apply([r, g, b]);
    [first, second, third, colour::coding(info, 3).apply(alpha)]
        .map(|value| colour::nearest_code(info, value))
}
