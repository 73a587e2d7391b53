//! `colorlevels`.

use std::array::from_fn;

use anyhow::Result;

use super::intensity::{self, Intensity};
use super::normalize::find_extremes;
use super::round_trip::{picture_through, through, with_pixels};
use crate::filters::{Filter, Picture, Reference};
use crate::format::{Family, PixelFormat};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner};

const SOURCE: KernelSource = KernelSource::File("adjust/colorlevels.cl");

const fn input_black(name: &'static str) -> Param<f64> {
    Param::float(
        name,
        "The input's black point; if negative, each frame's minimum",
        0.0,
        -1.0..=1.0,
    )
}

const fn input_white(name: &'static str) -> Param<f64> {
    Param::float(
        name,
        "The input's white point; if negative, each frame's maximum",
        1.0,
        -1.0..=1.0,
    )
}

const fn output_black(name: &'static str) -> Param<f64> {
    Param::float(name, "The output's black point", 0.0, 0.0..=1.0)
}

const fn output_white(name: &'static str) -> Param<f64> {
    Param::float(name, "The output's white point", 1.0, 0.0..=1.0)
}

static ENDS: [[Param<f64>; 4]; 4] = [
    [input_black("rimin"), input_black("gimin"), input_black("bimin"), input_black("aimin")],
    [input_white("rimax"), input_white("gimax"), input_white("bimax"), input_white("aimax")],
    [output_black("romin"), output_black("gomin"), output_black("bomin"), output_black("aomin")],
    [output_white("romax"), output_white("gomax"), output_white("bomax"), output_white("aomax")],
];
const PRESERVE: Param<Intensity> = intensity::option("preserve");

pub static COLORLEVELS: Filter = Filter {
    name: "colorlevels",
    about: "Moves the black and white points of red, green, blue and alpha.",
    details: "An option's first letter is its channel. The video keeps its format, so gray stays gray.",
    #[rustfmt::skip]
    params: &[
        &ENDS[0][0], &ENDS[0][1], &ENDS[0][2], &ENDS[0][3],
        &ENDS[1][0], &ENDS[1][1], &ENDS[1][2], &ENDS[1][3],
        &ENDS[2][0], &ENDS[2][1], &ENDS[2][2], &ENDS[2][3],
        &ENDS[3][0], &ENDS[3][1], &ENDS[3][2], &ENDS[3][3],
        &PRESERVE,
    ],
    examples: &[
        "colorlevels=rimin=0.06:gimin=0.06:bimin=0.06",
        "colorlevels=bomin=0.2:preserve=lum",
    ],
    trials: &[
        "colorlevels=0.1:gimax=0.8:bomin=0.2:aomax=0.5",
        "colorlevels=-1:gimax=-1:romin=0.2:gomin=0.3:preserve=nrm",
    ],
    plan: |args, input, planner| {
        through(Family::Rgb, input, planner, |it, planner| plan(args, it, planner))
    },
    reference: Reference::Frame(|args, input| {
        picture_through(Family::Rgb, input, |rgb| Ok(reference(args, rgb)))
    }),
    max_error: 2,
    ..Filter::PLAIN
};

/// Returns `ENDS` as code values.
fn ends(args: &Args, format: PixelFormat) -> [[f64; 4]; 4] {
    let code = |end: &Param<f64>| (args.get(end) * f64::from(format.peak())).round_ties_even();
    ENDS.each_ref().map(|ends| ends.each_ref().map(code))
}

fn plan(args: &Args, rgb: &Image, planner: &mut Planner) -> Result<Image> {
    let ends = ends(args, rgb.info.format);
    let measures = ends.as_flattened().iter().any(|&end| end < 0.0);
    let totals = measures.then(|| find_extremes(rgb, planner));
    let output = planner.image(rgb.info);
    (planner.pass(&SOURCE, "colorlevels").define("MEASURES", u8::from(measures)))
        .value(ends.map(|ends| ends.map(|end| end as f32)))
        .int(args.get(&PRESERVE) as i32)
        .inputs(totals.as_slice())
        .pointwise(&rgb.planes, &output.planes);
    Ok(output)
}

fn reference(args: &Args, rgb: &Picture) -> Picture {
    let [mut black, mut white, new_black, new_white] = ends(args, rgb.info.format);
    for (index, plane) in rgb.planes.iter().enumerate() {
        let values = || plane.values.iter().map(|&value| f64::from(value));
        if black[index] < 0.0 {
            black[index] = values().fold(f64::MAX, f64::min);
        }
        if white[index] < 0.0 {
            white[index] = values().fold(0.0, f64::max);
        }
    }
    let measure = args.get(&PRESERVE);
    with_pixels(rgb, |pixel| {
        let moved = from_fn(|i| {
            let span = if white[i] == black[i] { 1.0 } else { white[i] - black[i] };
            (pixel[i] - black[i]) / span * (new_white[i] - new_black[i]) + new_black[i]
        });
        let gain = measure.preserving_gain(pixel, moved);
        from_fn(|i| if i < 3 { moved[i] * gain } else { moved[i] })
    })
}
