//! `curves`.

mod spline;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use self::spline::{Interpolation, Point, parse_points};
use super::lut::{Table, look_up, looked_up};
use super::round_trip::{picture_through, through};
use crate::filters::{Filter, Reference};
use crate::format::Family;
use crate::param::{Args, Param};

const fn master(points: &'static str) -> [&'static str; 4] {
    [points, "", "", ""]
}

/// Each has the points of the master, red, green and blue curves.
const PRESETS: &[(&str, [&str; 4])] = &[
    ("none", master("")),
    (
        "color_negative",
        ["", ".129/1 .466/.498 .725/0", ".109/1 .301/.498 .517/0", ".098/1 .235/.498 .423/0"],
    ),
    (
        "cross_process",
        [
            "",
            "0/0 .25/.156 .501/.501 .686/.745 1/1",
            "0/0 .25/.188 .38/.501 .745/.815 1/.815",
            "0/0 .231/.094 .709/.874 1/1",
        ],
    ),
    ("darker", master("0/0 .5/.4 1/1")),
    ("increase_contrast", master("0/0 .149/.066 .831/.905 .905/.98 1/1")),
    ("lighter", master("0/0 .4/.5 1/1")),
    ("linear_contrast", master("0/0 .305/.286 .694/.713 1/1")),
    ("medium_contrast", master("0/0 .286/.219 .639/.643 1/1")),
    ("negative", master("0/1 1/0")),
    ("strong_contrast", master("0/0 .301/.196 .592/.6 .686/.737 1/1")),
    ("vintage", ["", "0/.11 .42/.51 1/.95", "0/0 .5/.48 1/1", "0/.22 .49/.44 1/.8"]),
];

const fn curve(names: &'static [&'static str], help: &'static str) -> Param<Vec<Point>> {
    let allowed = "points `INPUT/OUTPUT` from 0 to 1, separated by spaces";
    Param::custom(names[0], help, "", allowed, parse_points).aliases(names.split_at(1).1)
}

const PRESET: Param<[&str; 4]> = Param::choice("preset", "Ready-made curves", "none", PRESETS);
static CURVE: [Param<Vec<Point>>; 4] = [
    curve(&["master", "m"], "A curve for all three colours, after their own"),
    curve(&["red", "r"], "The curve for red"),
    curve(&["green", "g"], "The curve for green"),
    curve(&["blue", "b"], "The curve for blue"),
];
const ALL: Param<Vec<Point>> =
    curve(&["all"], "The curve for each colour that has none of its own");
const PSFILE: Param<Option<PathBuf>> = Param::file("psfile", "A Photoshop curves file (.acv)");
const PLOT: Param<()> = Param::unsupported("plot", "to see a curve, apply it to a gradient");
const INTERP: Param<Interpolation> = Param::choice(
    "interp",
    "The curve between the points; `pchip` never overshoots them",
    "natural",
    &[("natural", Interpolation::Natural), ("pchip", Interpolation::Pchip)],
);

pub static CURVES: Filter = Filter {
    name: "curves",
    about: "Maps red, green and blue by smooth curves through given points.",
    details: "Each curve comes from the first of these that has it: its own option, `all`, `psfile` \
        and `preset`. The video keeps its format, so gray stays gray.",
    params: &[&PRESET, &CURVE[0], &CURVE[1], &CURVE[2], &CURVE[3], &ALL, &PSFILE, &PLOT, &INTERP],
    examples: &["curves=vintage", "curves=blue='0/0 0.5/0.58 1/1':interp=pchip"],
    trials: &["curves=vintage:m='0/0.1 1/0.8'"],
    plan: |args, input, planner| {
        let tables = tables(args, input.info.format.peak())?;
        through(Family::Rgb, input, planner, |rgb, planner| Ok(look_up(rgb, &tables, planner)))
    },
    reference: Reference::Frame(|args, input| {
        let tables = tables(args, input.info.format.peak())?;
        picture_through(Family::Rgb, input, |rgb| Ok(looked_up(rgb, &tables)))
    }),
    max_error: 1,
    ..Filter::PLAIN
};

fn tables(args: &Args, peak: u32) -> Result<[Table; 3]> {
    let from_file = args.read_file(&PSFILE, read_acv)?.unwrap_or_default();
    let [master, colours @ ..] = [0, 1, 2, 3].map(|index| {
        let points = (args.given(&CURVE[index]))
            .or_else(|| args.given(&ALL).filter(|_| index > 0))
            .or_else(|| from_file.get(index).filter(|points| !points.is_empty()).cloned())
            .unwrap_or_else(|| parse_points(args.get(&PRESET)[index]).expect("a preset parses"));
        spline::table(&points, args.get(&INTERP), peak)
    });
    Ok(colours.map(|own| own.iter().map(|&code| master[usize::from(code)]).collect()))
}

/// The file is big-endian 16-bit numbers: a version, a count of curves, and for each a count of
/// points and their outputs and inputs, up to 255. The curves are master, red, green and blue.
fn read_acv(path: &Path) -> Result<Vec<Vec<Point>>> {
    let name = path.display();
    let mut file = BufReader::new(File::open(path).with_context(|| format!("cannot read {name}"))?);
    let mut next = || -> Result<u16> {
        let mut bytes = [0; 2];
        file.read_exact(&mut bytes).with_context(|| format!("{name} is not a whole .acv file"))?;
        Ok(u16::from_be_bytes(bytes))
    };
    ensure!(matches!(next()?, 1 | 4), "{name} is not a Photoshop curves file (.acv)");
    let mut curves = Vec::new();
    for _ in 0..next()?.min(4) {
        let mut points = Vec::new();
        for _ in 0..next()? {
            let [output, input] = [next()?, next()?].map(|level| f64::from(level) / 255.0);
            points.push([input, output]);
        }
        curves.push(spline::checked(points).map_err(|reason| anyhow!("in {name}, {reason}"))?);
    }
    Ok(curves)
}
