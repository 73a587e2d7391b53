//! `colorbalance`.

use std::array::from_fn;

use anyhow::Result;

use super::intensity::Intensity;
use super::round_trip::{picture_through, through, with_pixels};
use crate::filters::{Filter, Picture, Reference};
use crate::format::{Family, PixelFormat};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner, float_literal};

const SOURCE: KernelSource = KernelSource::File("adjust/colorbalance.cl");

/// A pixel's tone is the sum of its largest and smallest channel, each from 0 to 1. Shadows give way
/// to midtones at `BORDER`, and those to highlights at 1 - `BORDER`, by ramps of this `SLOPE`.
const BORDER: f64 = 0.333;
const SLOPE: f64 = 4.0;
/// What an option of 1 adds to a channel.
const FULL_SHIFT: f64 = 0.7;

const fn shift(name: &'static str, help: &'static str) -> Param<f64> {
    Param::float(name, help, 0.0, -1.0..=1.0)
}

static SHIFTS: [Param<f64>; 9] = [
    shift("rs", "Red in the shadows"),
    shift("gs", "Green in the shadows"),
    shift("bs", "Blue in the shadows"),
    shift("rm", "Red in the midtones"),
    shift("gm", "Green in the midtones"),
    shift("bm", "Blue in the midtones"),
    shift("rh", "Red in the highlights"),
    shift("gh", "Green in the highlights"),
    shift("bh", "Blue in the highlights"),
];
const KEEPS_LIGHTNESS: Param<bool> = Param::flag("pl", "Keeps each pixel's lightness", false);

pub static COLORBALANCE: Filter = Filter {
    name: "colorbalance",
    about: "Tints the shadows, the midtones and the highlights.",
    details: "The video keeps its format, so gray stays gray. With `pl`, a pixel that has a channel \
        at its limit keeps its colour, where FFmpeg turns it gray.",
    #[rustfmt::skip]
    params: &[
        &SHIFTS[0], &SHIFTS[1], &SHIFTS[2],
        &SHIFTS[3], &SHIFTS[4], &SHIFTS[5],
        &SHIFTS[6], &SHIFTS[7], &SHIFTS[8],
        &KEEPS_LIGHTNESS,
    ],
    examples: &["colorbalance=rs=0.3", "colorbalance=bs=0.1:rh=0.1:pl=1"],
    trials: &["colorbalance=0.1:gm=-0.1:bh=0.2:pl=1"],
    plan: |args, input, planner| {
        through(Family::Rgb, input, planner, |it, planner| plan(args, it, planner))
    },
    reference: Reference::Frame(|args, input| {
        picture_through(Family::Rgb, input, |rgb| Ok(reference(args, rgb)))
    }),
    max_error: 2,
    ..Filter::PLAIN
};

/// Returns what is added to each channel, in code values, with a row for each range of tones.
fn shifts(args: &Args, format: PixelFormat) -> [[f64; 4]; 4] {
    let shift = |option: &Param<f64>| args.get(option) * FULL_SHIFT * f64::from(format.peak());
    from_fn(|row| from_fn(|i| if row < 3 && i < 3 { shift(&SHIFTS[3 * row + i]) } else { 0.0 }))
}

fn plan(args: &Args, rgb: &Image, planner: &mut Planner) -> Result<Image> {
    let output = rgb.map_chosen([true, true, true, false], |plane| planner.plane_like(plane));
    (planner.pass(&SOURCE, "colorbalance"))
        .define("BORDER", float_literal(BORDER))
        .define("SLOPE", float_literal(SLOPE))
        .value(shifts(args, rgb.info.format).map(|row| row.map(|shift| shift as f32)))
        .int(args.get(&KEEPS_LIGHTNESS))
        .pointwise(&rgb.planes[..3], &output.planes[..3]);
    Ok(output)
}

fn reference(args: &Args, rgb: &Picture) -> Picture {
    let (shifts, peak) = (shifts(args, rgb.info.format), f64::from(rgb.info.format.peak()));
    let restoring = if args.get(&KEEPS_LIGHTNESS) { 0.5 } else { 0.0 };
    with_pixels(rgb, |pixel| {
        let before = Intensity::Lightness.of(pixel);
        let past = |border: f64| ((before / peak - border) * SLOPE + 0.5).clamp(0.0, 1.0);
        let (low, high) = (past(BORDER), past(1.0 - BORDER));
        let shifted = from_fn(|i| {
            let [shadows, midtones, highlights, _] = shifts.map(|row| row[i]);
            let shift = shadows * (1.0 - low) + midtones * low * (1.0 - high) + highlights * high;
            (pixel[i] + shift).clamp(0.0, peak)
        });
        let lift = (before - Intensity::Lightness.of(shifted)) * restoring;
        from_fn(|i| if i < 3 { shifted[i] + lift } else { pixel[i] })
    })
}
