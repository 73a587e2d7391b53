//! Filters for interlaced and telecined video.

mod decimate;
mod deinterlace;
mod fieldmatch;
mod idet;
pub mod marks;

use std::collections::HashMap;

use anyhow::{Result, ensure};

use super::{Filter, Pads, Samples};
use crate::param::{Args, Param, reject};
use crate::plan::{Image, Matching, Planner, WhenEnded};

pub static FILTERS: &[&Filter] = &[
    &deinterlace::BWDIF,
    &decimate::DECIMATE,
    &fieldmatch::FIELDMATCH,
    &marks::FIELDORDER,
    &idet::IDET,
    &marks::SETFIELD,
    &deinterlace::YADIF,
];

const CLEAN_SOURCE: Param<bool> = Param::flag(
    "ppsrc",
    "Decides by the first input, such as a denoised copy, and takes the pictures from a second",
    false,
);

fn pads(args: &Args) -> Pads {
    Pads::video(1 + usize::from(args.get(&CLEAN_SOURCE)), 1)
}

/// A pacer sees every frame, so `enable=` would have no effect on it.
fn refuse_enable(planner: &Planner) -> Result<()> {
    ensure!(!planner.is_switched(), reject("enable", "this filter cannot be switched on and off"));
    Ok(())
}

/// Returns the picture that is measured and the one that is passed on, in one section.
fn measured_and_clean(inputs: &[Image], planner: &mut Planner) -> [Image; 2] {
    let both = planner.matched(inputs, Matching { has_main: false, when_ended: WhenEnded::Stop });
    planner.shows_only(both.len() - 1);
    [both[0].clone(), both[both.len() - 1].clone()]
}

/// Returns the width and height of a cell, which is a quarter of the block that the options give.
fn cell_size(args: &Args, sides: [&Param<i64>; 2]) -> Result<[usize; 2]> {
    for side in sides {
        ensure!(args.get(side).count_ones() == 1, side.reject("it must be a power of two"));
    }
    Ok(sides.map(|side| args.get(side) as usize / 2))
}

/// For the references: the largest sum over any two by two cells of some planes, each with the size
/// of its cells.
fn largest_block(planes: &[(Samples, [usize; 2])]) -> i64 {
    let mut blocks = HashMap::<_, i64>::new();
    for (plane, [width, height]) in planes {
        for (at, &value) in plane.values.iter().enumerate().filter(|(_, value)| **value > 0) {
            let (column, row) = (at % plane.width / width, at / plane.width / height);
            for corner in 0..4 {
                *blocks.entry((column + corner % 2, row + corner / 2)).or_default() +=
                    i64::from(value);
            }
        }
    }
    blocks.into_values().max().unwrap_or(0)
}
