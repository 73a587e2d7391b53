//! `negate`.

use anyhow::Result;

use crate::filters::{Filter, Picture, Reference};
use crate::format::{Family, PixelFormat};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Lanes, Planner};

const SOURCE: KernelSource = KernelSource::File("adjust/negate.cl");

/// The components' letters, in the order of the bits in FFmpeg's mask.
const LETTERS: &str = "yuvargb";
const ALL_BUT_ALPHA: u32 = 0x77;

const COMPONENTS: Param<u32> = Param::custom(
    "components",
    "The components to invert",
    "y+u+v+r+g+b",
    "any of `y`, `u`, `v`, `r`, `g`, `b` and `a`, joined by `+`",
    parse_components,
);
const NEGATE_ALPHA: Param<bool> = Param::flag("negate_alpha", "Inverts alpha too", false);

pub static NEGATE: Filter = Filter {
    name: "negate",
    about: "Inverts the picture.",
    details: "To choose among `r`, `g` and `b` on YUV video, put `format=rgb24` first.",
    params: &[&COMPONENTS, &NEGATE_ALPHA],
    examples: &["negate", "negate=components=y"],
    plan,
    reference: Reference::Frame(reference),
    trials: &["negate", "negate=v:1"],
    ..Filter::PLAIN
};

fn bit(letter: char) -> Option<u32> {
    LETTERS.find(letter).map(|index| 1 << index)
}

/// A leading sign starts from the default, and a number is a mask, as in FFmpeg.
fn parse_components(text: &str) -> Result<u32, String> {
    if let Ok(mask @ 1..0x80) = text.parse() {
        return Ok(mask);
    }
    let mut mask = if text.starts_with(['+', '-']) { ALL_BUT_ALPHA } else { 0 };
    let mut removes = false;
    for letter in text.chars() {
        match (letter, bit(letter)) {
            ('+' | '-', _) => removes = letter == '-',
            (_, Some(bit)) => mask = if removes { mask & !bit } else { mask | bit },
            (_, None) => return Err(format!("there is no component `{letter}`")),
        }
    }
    if mask == 0 { Err("this leaves no component".to_owned()) } else { Ok(mask) }
}

/// Whether each component is inverted.
fn chosen(args: &Args, format: PixelFormat) -> Result<[bool; 4]> {
    let letters = if format.family == Family::Rgb { "rgba" } else { "yuva" };
    let letters = &letters[..format.components.len()];
    let bits = || letters.chars().filter_map(bit);
    let mask = args.get(&COMPONENTS);
    if mask & bits().sum::<u32>() == 0 {
        let reason = format!("{format} has only the components `{letters}`; put a `format` first.");
        return Err(COMPONENTS.reject(reason));
    }
    let is_named = |index| bits().nth(index).is_some_and(|bit| mask & bit != 0);
    Ok([is_named(0), is_named(1), is_named(2), is_named(3) || args.get(&NEGATE_ALPHA)])
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let chosen = chosen(args, input.info.format)?;
    Ok(input.map_chosen(chosen, |it| planner.pass(&SOURCE, "negate").lanes(Lanes::Wide).map(&[it])))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (chosen, peak) = (chosen(args, input.info.format)?, input.info.format.peak() as i32);
    Ok(Picture::from_fn(input.info, input.moment, |component, x, y| {
        let value = input.planes[component].at(x, y);
        if chosen[component] { peak - value } else { value }
    }))
}
