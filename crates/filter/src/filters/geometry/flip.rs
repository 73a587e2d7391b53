//! `hflip` and `vflip`.

use anyhow::Result;

use super::moving_pass;
use crate::filters::{Filter, Picture, Reference, Samples};
use crate::format::Motion;
use crate::param::Args;
use crate::plan::{Image, KernelSource, Lanes, Planner};

const SOURCE: KernelSource = KernelSource::File("geometry/mirror.cl");

pub static HFLIP: Filter = Filter {
    name: "hflip",
    about: "Mirrors the picture left to right.",
    details: "As in FFmpeg, subsampled chroma is mirrored as it is and keeps its siting tag.",
    examples: &["hflip", "hflip,vflip"],
    plan: plan_hflip,
    reference: Reference::Frame(|_, input| Ok(flipped(input, true))),
    ..Filter::PLAIN
};

pub static VFLIP: Filter = Filter {
    name: "vflip",
    about: "Mirrors the picture top to bottom.",
    details: "It costs nothing: the next filter reads the rows in reverse. Deinterlace first, \
        because flipping an even number of rows swaps the fields.",
    examples: &["vflip"],
    trials: &["vflip", "vflip,erosion=7,vflip=enable='eq(n,1)'"],
    plan: |_, input, planner| {
        planner.moves(0, Motion::NONE.flipped([false, true]));
        Ok(input.map(|_, plane| plane.upside_down()))
    },
    reference: Reference::Frame(|_, input| Ok(flipped(input, false))),
    ..Filter::PLAIN
};

fn plan_hflip(_: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    planner.moves(0, Motion::NONE.flipped([true, false]));
    Ok(input.map(|_, from| {
        let to = planner.plane_like(from);
        moving_pass(planner, &SOURCE, "mirror", from).lanes(Lanes::Wide).pointwise(&[], &[to]);
        to
    }))
}

fn flipped(input: &Picture, is_horizontal: bool) -> Picture {
    input.map(|_, plane| {
        let (right, bottom) = (plane.width as i32 - 1, plane.height as i32 - 1);
        Samples::from_fn(plane.width, plane.height, |x, y| {
            if is_horizontal { plane.at(right - x, y) } else { plane.at(x, bottom - y) }
        })
    })
}
