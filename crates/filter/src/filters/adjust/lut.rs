//! `lut`, `lutyuv` and `lutrgb`.

use anyhow::Result;

use super::round_trip::{picture_through, through};
use crate::filters::format::notice_lack_of_alpha;
use crate::filters::{Filter, Picture, Reference, colour};
use crate::format::{Family, Range, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Image, KernelSource, Lanes, Planner};

const SOURCE: KernelSource = KernelSource::File("look_up.cl");

const fn option(names: &'static [&'static str], help: &'static str) -> Param<Expr> {
    let allowed = "an expression of `val`, `clipval`, `negval`, `minval`, `maxval`, `w`, `h`, \
        `gammaval(gamma)` and `gammaval709(gamma)`";
    let parse = |text: &str| {
        let variables = ["val", "clipval", "negval", "minval", "maxval", "w", "h"];
        Expr::parse_with(text, &variables, &[("gammaval", 1), ("gammaval709", 1)])
    };
    Param::custom(names[0], help, "clipval", allowed, parse).aliases(names.split_at(1).1)
}

static COMPONENTS: [Param<Expr>; 4] = [
    option(&["c0", "y", "r"], "The new Y or R"),
    option(&["c1", "u", "g"], "The new U or G"),
    option(&["c2", "v", "b"], "The new V or B"),
    option(&["c3", "a"], "The new alpha"),
];

pub static LUT: Filter = Filter {
    name: "lut",
    about: "Replaces each code value by an expression of it.",
    details: "`val` is the code value, at the video's depth. `minval` and `maxval` are the ends of \
        its range, as 16 and 235 for limited-range luma. `clipval` is `val` within them, and \
        `negval` is that turned upside down. `gammaval(g)` raises `clipval` to the power `g` \
        within the range, and `gammaval709(g)` applies BT.709's curve with that gamma. The result \
        is rounded down and clipped.",
    params: &[&COMPONENTS[0], &COMPONENTS[1], &COMPONENTS[2], &COMPONENTS[3]],
    examples: &["lut=c0=negval", "lut=a=val/2"],
    trials: &["lut=negval:gammaval(0.7):a=val/2"],
    plan: |args, input, planner| {
        if args.given(&COMPONENTS[3]).is_some() {
            notice_lack_of_alpha("lut", "`a`", input, planner);
        }
        Ok(look_up(input, &tables(args, &input.info)?, planner))
    },
    reference: Reference::Frame(reference),
    ..Filter::PLAIN
};

pub static LUTYUV: Filter = Filter {
    name: "lutyuv",
    about: "`lut` on Y, U and V.",
    details: "RGB is adjusted as BT.601 YUV, and keeps its format.",
    examples: &["lutyuv=y=gammaval(0.7)", "lutyuv=u=128:v=128"],
    trials: &["lutyuv=negval:(val+maxval/2)/2"],
    plan: |args, input, planner| {
        through(Family::Yuv, input, planner, |yuv, planner| (LUT.plan)(args, yuv, planner))
    },
    reference: Reference::Frame(|args, input| {
        picture_through(Family::Yuv, input, |yuv| reference(args, yuv))
    }),
    max_error: 3,
    ..LUT
};

pub static LUTRGB: Filter = Filter {
    name: "lutrgb",
    about: "`lut` on R, G and B.",
    details: "The video keeps its format, so gray stays gray.",
    examples: &["lutrgb=r=negval:g=negval:b=negval", "lutrgb=b=0"],
    trials: &["lutrgb=negval:val/2:a=negval"],
    plan: |args, input, planner| {
        through(Family::Rgb, input, planner, |rgb, planner| (LUT.plan)(args, rgb, planner))
    },
    reference: Reference::Frame(|args, input| {
        picture_through(Family::Rgb, input, |rgb| reference(args, rgb))
    }),
    max_error: 1,
    ..LUT
};

/// The new value of each code value.
pub type Table = Vec<u16>;

/// Applies a table to each component that has one.
pub fn look_up(input: &Image, tables: &[Table], planner: &mut Planner) -> Image {
    input.map(|component, plane| {
        tables.get(component).map_or(plane, |table| {
            let pass = planner.pass(&SOURCE, "look_up").lanes(Lanes::Wide);
            pass.define("MAX_CODE", table.len() - 1).table(table).map(&[plane])
        })
    })
}

/// The reference for [`look_up`].
pub fn looked_up(input: &Picture, tables: &[Table]) -> Picture {
    Picture::from_fn(input.info, input.moment, |component, x, y| {
        let code = input.planes[component].at(x, y);
        tables.get(component).map_or(code, |table| table[code as usize].into())
    })
}

fn tables(args: &Args, info: &VideoInfo) -> Result<Vec<Table>> {
    (0..info.format.components.len()).map(|component| table(args, info, component)).collect()
}

fn table(args: &Args, info: &VideoInfo, component: usize) -> Result<Table> {
    let (option, peak) = (&COMPONENTS[component], info.format.peak());
    let expression = args.get(option);
    let [min, max] = match (info.colour.range, info.format.is_chroma(component)) {
        (Range::Limited, true) => [-0.5, 0.5].map(|it| colour::coding(info, component).apply(it)),
        (Range::Full, true) => [0.0, peak.into()],
        (_, false) => [0.0, 1.0].map(|it| colour::coding(info, component).apply(it)),
    };
    let entry = |code: u32| {
        let clipped = f64::from(code).clamp(min, max);
        let values = [
            ("val", code.into()),
            ("clipval", clipped),
            ("negval", min + max - clipped),
            ("minval", min),
            ("maxval", max),
            ("w", info.width as f64),
            ("h", info.height as f64),
        ];
        let level = (clipped - min) / (max - min);
        let value = expression.eval_with(&values, |function, gamma| {
            let level = match function {
                "gammaval" => level.powf(gamma[0]),
                _ if level < 0.018 => 4.5 * level,
                _ => 1.099 * level.powf(gamma[0].recip()) - 0.099,
            };
            level * (max - min) + min
        });
        if value.is_nan() {
            return Err(option.reject(format!("the result is not a number when `val` is {code}.")));
        }
        Ok(value.min(peak.into()) as u16)
    };
    (0..=peak).map(entry).collect()
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    Ok(looked_up(input, &tables(args, &input.info)?))
}
