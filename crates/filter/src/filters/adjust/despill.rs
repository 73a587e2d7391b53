//! `despill`.

use anyhow::Result;

use super::round_trip::{picture_through, through, with_pixels};
use crate::filters::format::{convert, convert_picture, with_alpha};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::Family;
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner};

const SOURCE: KernelSource = KernelSource::File("adjust/despill.cl");

const fn gain(name: &'static str, default: f64) -> Param<f64> {
    Param::float(name, "How much of the spill is added to this channel", default, -100.0..=100.0)
}

const IS_BLUE: Param<bool> =
    Param::choice("type", "The screen's colour", "green", &[("green", false), ("blue", true)]);
const MIX: Param<f64> = Param::float(
    "mix",
    "Red's share of the level above which the screen's colour is spill",
    0.5,
    0.0..=1.0,
);
const EXPAND: Param<f64> =
    Param::float("expand", "Lowers the third channel's share of that level", 0.0, 0.0..=1.0);
static GAINS: [Param<f64>; 3] = [gain("red", 0.0), gain("green", -1.0), gain("blue", 0.0)];
const BRIGHTNESS: Param<f64> =
    Param::float("brightness", "How much of the spill is added to all three", 0.0, -10.0..=10.0);
const ALPHA: Param<bool> = Param::flag("alpha", "Replaces alpha by 1 minus the spill", false);

pub static DESPILL: Filter = Filter {
    name: "despill",
    about: "Removes the light that a green or blue screen casts on a subject.",
    details: "As in FFmpeg, `type=blue` also needs `green=0:blue=-1`. The video keeps its format, \
        except that `alpha=1` adds alpha.",
    params: &[&IS_BLUE, &MIX, &EXPAND, &GAINS[0], &GAINS[1], &GAINS[2], &BRIGHTNESS, &ALPHA],
    examples: &["chromakey=green:0.1,despill", "despill=blue:green=0:blue=-1"],
    trials: &["despill=blue:0.3:0.2:0.2:0.1:-1:0.1", "despill=alpha=1"],
    changes_with: &[("alpha", Aspect::Format)],
    plan,
    reference: Reference::Frame(reference),
    max_error: 2,
    ..Filter::PLAIN
};

/// The weights of R, G and B in the spill, and the spill's in each of them.
fn weights(args: &Args) -> [[f64; 4]; 2] {
    let red = -args.get(&MIX);
    let third = -(1.0 + red) * (1.0 - args.get(&EXPAND));
    let [r, g, b] = GAINS.each_ref().map(|gain| args.get(gain) + args.get(&BRIGHTNESS));
    [
        if args.get(&IS_BLUE) { [red, third, 1.0, 0.0] } else { [red, 1.0, third, 0.0] },
        [r, g, b, 0.0],
    ]
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let sets_alpha = args.get(&ALPHA);
    let input = if sets_alpha { &convert(input, with_alpha(&input.info), planner) } else { input };
    through(Family::Rgb, input, planner, |rgb, planner| {
        let output = rgb.map_chosen([true, true, true, sets_alpha], |it| planner.plane_like(it));
        let [weights, gains] = weights(args).map(|row| row.map(|weight| weight as f32));
        (planner.pass(&SOURCE, "despill").depth(rgb.info.format.depth).value(weights).value(gains))
            .pointwise(&rgb.planes[..3], &output.planes[..3 + usize::from(sets_alpha)]);
        Ok(output)
    })
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (sets_alpha, [weights, gains]) = (args.get(&ALPHA), weights(args));
    let input = if sets_alpha { &convert_picture(input, with_alpha(&input.info)) } else { input };
    picture_through(Family::Rgb, input, |rgb| {
        Ok(with_pixels(rgb, |pixel| {
            let spill = (0..3).map(|i| pixel[i] * weights[i]).sum::<f64>().max(0.0);
            std::array::from_fn(|i| match i {
                3 if sets_alpha => f64::from(rgb.info.format.peak()) - spill,
                _ => pixel[i] + spill * gains[i],
            })
        }))
    })
}
