//! Filters that branch a stream, bring in a new one, or make one picture of several.

mod blend;
mod layout;
mod overlay;
mod planes;
mod sources;
mod split;
mod stack;
mod tile;

use anyhow::{Result, ensure};

pub use self::overlay::{alpha_of_components, coverage, still_layers};
pub use self::sources::video_of_movie;
use super::Filter;
use super::scale::conform;
use crate::format::{Family, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, Length, Matching, Planner, WhenEnded};

pub static FILTERS: &[&Filter] = &[
    &blend::BLEND,
    &blend::MASKEDMERGE,
    &overlay::OVERLAY,
    &overlay::OVERLAY_OPENCL,
    &planes::ALPHAEXTRACT,
    &planes::ALPHAMERGE,
    &planes::EXTRACTPLANES,
    &sources::COLOR,
    &sources::MOVIE,
    &sources::NULLSRC,
    &split::NULLSINK,
    &split::SPLIT,
    &stack::HSTACK,
    &stack::VSTACK,
    &stack::XSTACK,
    &tile::TILE,
];

/// The most pads that a filter has on one side.
pub const MAX_PADS: i64 = 128;

pub const EOF_ACTION: Param<WhenEnded> = Param::choice(
    "eof_action",
    "When the second input has ended: keep its last frame, end the output, or go on without it",
    "repeat",
    &[("repeat", WhenEnded::Repeat), ("endall", WhenEnded::Stop), ("pass", WhenEnded::Leave)],
);
pub const SHORTEST: Param<bool> =
    Param::flag("shortest", "Ends the output with the shortest input", false);
pub const REPEATLAST: Param<bool> =
    Param::flag("repeatlast", "Keeps the second input's last frame; 0 is `eof_action=pass`", true);

/// How a filter matches frames, by those of the three options above that it has.
pub fn matching(args: &Args, has_main: bool) -> Matching {
    let when_ended = match args.get(&EOF_ACTION) {
        _ if args.get(&SHORTEST) => WhenEnded::Stop,
        _ if !args.get(&REPEATLAST) => WhenEnded::Leave,
        action => action,
    };
    Matching { has_main, when_ended }
}

/// Converts pictures to one format and colour: that of the first video in colour, if there is one.
pub fn alike(inputs: &[Image], planner: &mut Planner) -> Vec<Image> {
    let rank = |image: &&Image| {
        (image.info.format.family == Family::Gray, planner.length(image) == Length::Still)
    };
    let model = inputs.iter().min_by_key(rank).unwrap_or(&inputs[0]).info;
    inputs.iter().map(|image| conform(image, &model, planner)).collect()
}

pub fn check_sizes(inputs: &[Image]) -> Result<()> {
    let VideoInfo { width, height, .. } = inputs[0].info;
    for (index, Image { info, .. }) in inputs.iter().enumerate() {
        ensure!(
            (info.width, info.height) == (width, height),
            "its inputs must be of one size, but the first is {width}x{height} and number {} is {}x{}. \
             Put `scale={width}:{height}` before that one.",
            index + 1,
            info.width,
            info.height
        );
    }
    Ok(())
}
