//! `cas`: AMD's contrast-adaptive sharpening.
//!
//! A sample is pushed away from its four neighbours. The push fades as the extremes around it leave
//! less room to black or to white, so that strong edges get no halo.

use anyhow::Result;

use crate::filters::picture::window_offsets;
use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Planner, Stencil};

const SOURCE: KernelSource = KernelSource::File("blur/cas.cl");

const STRENGTH: Param<f64> =
    Param::float("strength", "How much it sharpens; 0 is a little", 0.0, 0.0..=1.0);
const PLANES: Param<i64> = components::planes(7);

pub static CAS: Filter = Filter {
    name: "cas",
    about: "Sharpens fine detail, and strong edges less.",
    params: &[&STRENGTH, &PLANES],
    examples: &["cas=0.7", "cas=strength=0.5:planes=1"],
    trials: &["cas=0.7:11"],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

/// Where there is most room, each neighbour's weight is -1 over this, and the sample's is 1.
fn softness(args: &Args) -> f64 {
    16.0 + (4.01 - 16.0) * args.get(&STRENGTH)
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let stencil = Stencil::new(&SOURCE, (1, 1)).float("SOFTNESS", softness(args));
    let chosen = components::chosen(args, input.info.format);
    Ok(input.map_chosen(chosen, |plane| planner.stencil(stencil.clone(), plane)))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (softness, peak) = (softness(args), f64::from(input.info.format.peak()));
    Ok(input.map_chosen(components::chosen(args, input.info.format), |plane| {
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let at = |(dx, dy)| f64::from(plane.at(x + dx, y + dy));
            let cross = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)].map(at);
            let [low, high] = [f64::min, f64::max].map(|pick| {
                cross.into_iter().fold(cross[0], pick)
                    + window_offsets(1).map(at).fold(cross[0], pick)
            });
            let weight = -(low.min(2.0 * peak + 1.0 - high) / high.max(1.0)).sqrt() / softness;
            input.rounded(
                (cross[0] + cross[1..].iter().sum::<f64>() * weight) / (1.0 + 4.0 * weight),
            )
        })
    }))
}
