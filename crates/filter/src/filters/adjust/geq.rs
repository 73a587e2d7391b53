//! `geq`.

use std::fmt::Write;

use anyhow::{Result, bail};

use super::round_trip::{picture_through, through};
use crate::filters::format::notice_lack_of_alpha;
use crate::filters::{Filter, Picture, Reference, Samples};
use crate::format::{Family, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, KernelSource, Plane, Planner};

const SOURCE: KernelSource = KernelSource::File("adjust/geq.cl");

/// The functions that read each component.
const YUV_READERS: [&str; 4] = ["lum", "cb", "cr", "alpha"];
const RGB_READERS: [&str; 4] = ["r", "g", "b", "alpha"];

fn parse(text: &str) -> Result<Expr, String> {
    let readers = [&YUV_READERS[..3], &RGB_READERS, &["p"]].concat();
    let functions =
        readers.into_iter().map(|name| (name, 2)).chain([("random", 1), ("randomi", 3)]);
    Expr::parse_with(text, &["X", "Y", "W", "H", "SW", "SH", "N", "T"], &Vec::from_iter(functions))
}

const fn option(names: &'static [&'static str], help: &'static str) -> Param<Expr> {
    let allowed =
        "an expression of `X`, `Y`, `W`, `H`, `SW`, `SH`, `N`, `T`, `p(x,y)` and the like";
    Param::custom(names[0], help, "", allowed, parse).aliases(names.split_at(1).1)
}

static YUV: [Param<Expr>; 3] = [
    option(&["lum_expr", "lum"], "Luma"),
    option(&["cb_expr", "cb"], "U; without it, V's expression or else luma's"),
    option(&["cr_expr", "cr"], "V; without it, U's expression or else luma's"),
];
static ALPHA: Param<Expr> = option(&["alpha_expr", "a"], "Alpha; without it, opaque");
static RGB: [Param<Expr>; 3] = [
    option(&["red_expr", "r"], "Red; without it, unchanged"),
    option(&["green_expr", "g"], "Green; without it, unchanged"),
    option(&["blue_expr", "b"], "Blue; without it, unchanged"),
];
const IS_BILINEAR: Param<bool> = Param::choice(
    "interpolation",
    "How a place between samples is read",
    "bilinear",
    &[("nearest", false), ("bilinear", true), ("n", false), ("b", true)],
)
.numbered(&[0, 1, 0, 1])
.aliases(&["i"]);

pub static GEQ: Filter = Filter {
    name: "geq",
    about: "Computes each sample by an expression.",
    details: "Give expressions for YUV or for RGB; the video keeps its format either way. `X` and \
        `Y` are the sample's place in its plane, `W` and `H` that plane's size, and `SW` and `SH` \
        its size as a fraction of the picture's. `N` is the frame's number and `T` its time.\n\n\
        `p(x,y)` reads the plane itself. `lum`, `cb` and `cr`, or `r`, `g` and `b`, and `alpha` read \
        any component, or give 0 if the video lacks it. `random(0)` is from 0 to 1, and \
        `randomi(0,low,high)` between the two. FFmpeg's `psum` and its relatives are missing.\n\n\
        As in FFmpeg, a result is rounded toward 0 and wraps around, so use `clip` on one that may \
        leave the range. Arithmetic has single precision. Each new expression is compiled.",
    params: &[&YUV[0], &YUV[1], &YUV[2], &ALPHA, &RGB[0], &RGB[1], &RGB[2], &IS_BILINEAR],
    examples: &[
        "geq='p(W-X,Y)'",
        "geq=r='X/W*r(X,Y)':b='(H-Y)/H*b(X,Y)'",
        "geq='128+100*sin(2*PI*(X/80-T))':128:128",
    ],
    trials: &[
        "geq='p(X+1,Y-1)/2+cb(X*SW*.75,H-Y*SH-.5)/4+random(0)*20+N+T*50'",
        "geq=r='st(0,W-X);g(ld(0),Y+.5)/2+alpha(X,Y)/4':a='X*7':i=n",
    ],
    plan: |args, input, planner| {
        let equations = Equations::new(args, &input.info)?;
        if args.given(&ALPHA).is_some() {
            notice_lack_of_alpha("geq", "`a`", input, planner);
        }
        through(equations.family, input, planner, |it, planner| Ok(equations.plan(it, planner)))
    },
    reference: Reference::Frame(|args, input| {
        let equations = Equations::new(args, &input.info)?;
        picture_through(equations.family, input, |it| Ok(equations.reference(it)))
    }),
    max_error: 3,
    ..Filter::PLAIN
};

struct Equations {
    family: Family,
    readers: [&'static str; 4],
    /// `None` leaves a component as it is.
    components: [Option<Expr>; 4],
    is_bilinear: bool,
}

impl Equations {
    fn new(args: &Args, info: &VideoInfo) -> Result<Self> {
        let given = |options: &[Param<Expr>; 3]| options.each_ref().map(|it| args.given(it));
        let (family, readers, [first, second, third]) = match (given(&YUV), given(&RGB)) {
            ([Some(y), u, v], [None, None, None]) => {
                let chroma = u.as_ref().or(v.as_ref()).unwrap_or(&y).clone();
                (Family::Yuv, YUV_READERS, [Some(y), Some(chroma.clone()), v.or(Some(chroma))])
            }
            (_, [None, None, None]) => bail!("give `lum`, or one of `r`, `g` and `b`."),
            ([None, None, None], rgb) => (Family::Rgb, RGB_READERS, rgb),
            _ => bail!(
                "give expressions for `lum`, `cb` and `cr` or for `r`, `g` and `b`, not both."
            ),
        };
        for option in YUV.iter().chain(&RGB).chain([&ALPHA]) {
            let is_used = |name: &&str| args.given(option).is_some_and(|it| it.uses(name));
            let mut others =
                YUV_READERS.into_iter().chain(RGB_READERS).filter(|it| !readers.contains(it));
            if let Some(name) = others.find(is_used) {
                let readers = readers.join("`, `");
                return Err(option.reject(format!(
                    "these expressions read with `{readers}` and `p`, not `{name}`."
                )));
            }
        }
        let alpha = args.given(&ALPHA).or_else(|| parse(&info.format.peak().to_string()).ok());
        let components = [first, second, third, alpha];
        Ok(Self { family, readers, components, is_bilinear: args.get(&IS_BILINEAR) })
    }

    fn plan(&self, input: &Image, planner: &mut Planner) -> Image {
        let mut readers = "#define expr_p2(x, y) sample_at(own, x, y)\n".to_owned();
        for (index, name) in self.readers.iter().enumerate() {
            let read = format!("sample_at(plane{index}, x, y)");
            let read = if index < input.planes.len() { &read } else { "ZERO" };
            let _ = writeln!(readers, "#define expr_{name}2(x, y) {read}");
        }
        let planes = Vec::from_iter(input.planes.iter().copied().cycle().take(4));
        input.map(|component, own| {
            let Some(expression) = &self.components[component] else { return own };
            // `X` and `Y` are another place in a plane of another size.
            let shifts = |(name, plane): (&&str, &Plane)| {
                let is_alike = (plane.width, plane.height) == (own.width, own.height);
                !expression.only_calls_with(name, &["X", "Y"])
                    || (!is_alike && expression.uses(name))
            };
            if self.readers.iter().zip(&planes).chain([(&"p", &own)]).any(shifts) {
                planner.scatters();
            }
            let text = format!("{readers}#define FIND_VALUE {}", expression.to_opencl("value"));
            let (output, uses) = (planner.plane_like(own), |name| expression.uses(name));
            (planner.pass(&SOURCE, "geq").include(&KernelSource::new("expression", text)))
                .define("BILINEAR", u8::from(self.is_bilinear))
                .output(output)
                .input(own)
                .inputs(&planes)
                .value(scale(&input.info, component).map(|it| it as f32))
                .per_frame_if(["N", "random", "randomi"].into_iter().any(uses), |it| {
                    it.number as u32
                })
                .per_frame_if(uses("T"), |moment| moment.seconds() as f32)
                .run();
            output
        })
    }

    fn reference(&self, input: &Picture) -> Picture {
        let (format, moment) = (input.info.format, input.moment);
        input.map(|component, own| {
            let Some(expression) = &self.components[component] else { return own.clone() };
            let [scale_x, scale_y] = scale(&input.info, component);
            Samples::from_fn(own.width, own.height, |x, y| {
                let values = [
                    ("X", x.into()),
                    ("Y", y.into()),
                    ("W", own.width as f64),
                    ("H", own.height as f64),
                    ("SW", scale_x),
                    ("SH", scale_y),
                    ("N", moment.number as f64),
                    ("T", moment.seconds()),
                ];
                let mut seed = scrambled((x + (y << 16)) as u32) ^ scrambled(moment.number as u32);
                let mut random = || {
                    seed = scrambled(seed.wrapping_add(1));
                    f64::from(seed >> 8) / f64::from(1 << 24)
                };
                let value = expression.eval_with(&values, |name, args| match name {
                    "random" => random(),
                    "randomi" => args[1] + (args[2] - args[1]) * random(),
                    _ => {
                        let index = self.readers.iter().position(|&reader| reader == name);
                        let plane = input.planes.get(index.unwrap_or(component));
                        plane.map_or(0.0, |plane| self.read(plane, args[0], args[1]))
                    }
                });
                let whole = if value.abs() < f64::from(i32::MAX) { value as i32 } else { 0 };
                whole.rem_euclid(1 << (8 * format.bytes_per_sample())).min(format.peak() as i32)
            })
        })
    }

    fn read(&self, plane: &Samples, x: f64, y: f64) -> f64 {
        let [x, y] = [(x, plane.width), (y, plane.height)].map(|(place, size)| {
            let inside = place.max(0.0).min(size as f64 - 1.0);
            if self.is_bilinear { inside } else { inside.floor() }
        });
        let at = |dx, dy| f64::from(plane.at(x as i32 + dx, y as i32 + dy));
        let [upper, lower] = [0, 1].map(|dy| at(0, dy) + (at(1, dy) - at(0, dy)) * x.fract());
        upper + (lower - upper) * y.fract()
    }
}

/// `SW` and `SH`.
fn scale(info: &VideoInfo, component: usize) -> [f64; 2] {
    let (width, height) = info.component_size(component);
    [width as f64 / info.width as f64, height as f64 / info.height as f64]
}

/// A hash in which each bit depends on all of the input's.
fn scrambled(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(0x7feb_352d);
    let bits = (bits ^ bits >> 15).wrapping_mul(0x846c_a68b);
    bits ^ bits >> 16
}
