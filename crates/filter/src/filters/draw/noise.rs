//! `noise`.

use std::f64::consts::TAU;

use anyhow::Result;
use fastrand::Rng;

use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::format::{Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Lanes, Planner};

const SOURCE: KernelSource = KernelSource::File("draw/noise.cl");

/// A row's noise starts at one of `1 << START_BITS` places in a table, which fits a CPU's L1 cache.
const START_BITS: u32 = 14;

/// A kernel's last vector may reach this far past the end of a row.
const MAX_LANES: usize = 64;

const fn seed(name: &'static str, help: &'static str) -> Param<i64> {
    Param::int(name, help, -1, -1..=i32::MAX as i64)
}

const fn strength(names: &'static [&str; 2], help: &'static str) -> Param<i64> {
    Param::int(names[0], help, 0, 0..=100).aliases(names.split_at(1).1)
}

const fn flags(names: &'static [&str; 2], help: &'static str) -> Param<Flags> {
    let allowed = "any of `a` (averaged), `p` (patterned), `t` (temporal) and `u` (uniform), \
        joined by `+`";
    Param::custom(names[0], help, "0", allowed, Flags::parse).aliases(names.split_at(1).1)
}

const ALL_SEED: Param<i64> = seed("all_seed", "The seed for every component");
const ALL_STRENGTH: Param<i64> =
    strength(&["all_strength", "alls"], "The strength for every component but alpha");
const ALL_FLAGS: Param<Flags> = flags(&["all_flags", "allf"], "The kind for every component");
const SEEDS: [Param<i64>; 4] = [
    seed("c0_seed", "The seed for Y or R"),
    seed("c1_seed", "The seed for U or G"),
    seed("c2_seed", "The seed for V or B"),
    seed("c3_seed", "The seed for alpha"),
];
const STRENGTHS: [Param<i64>; 4] = [
    strength(&["c0_strength", "c0s"], "The strength for Y or R"),
    strength(&["c1_strength", "c1s"], "The strength for U or G"),
    strength(&["c2_strength", "c2s"], "The strength for V or B"),
    strength(&["c3_strength", "c3s"], "The strength for alpha"),
];
const FLAGS: [Param<Flags>; 4] = [
    flags(&["c0_flags", "c0f"], "The kind for Y or R"),
    flags(&["c1_flags", "c1f"], "The kind for U or G"),
    flags(&["c2_flags", "c2f"], "The kind for V or B"),
    flags(&["c3_flags", "c3f"], "The kind for alpha"),
];

pub static NOISE: Filter = Filter {
    name: "noise",
    about: "Adds noise, such as film grain.",
    details: "The noise is Gaussian and the same in every frame, unless the flags say otherwise. It \
        has the distribution of FFmpeg's at any depth, but other random numbers. An `all_` option \
        overrides those for one component. On RGB, G and B take R's options unless they have their own.",
    params: &[
        &ALL_SEED,
        &ALL_STRENGTH,
        &ALL_FLAGS,
        &SEEDS[0],
        &STRENGTHS[0],
        &FLAGS[0],
        &SEEDS[1],
        &STRENGTHS[1],
        &FLAGS[1],
        &SEEDS[2],
        &STRENGTHS[2],
        &FLAGS[2],
        &SEEDS[3],
        &STRENGTHS[3],
        &FLAGS[3],
    ],
    examples: &["noise=alls=20:allf=t+u", "noise=c0s=8:c0f=t"],
    trials: &["noise=alls=100:c0f=t:c1f=a+t+p:c2f=u"],
    warm_up: &[&["all_strength=1"]],
    plan,
    reference: Reference::Frame(reference),
    ..Filter::PLAIN
};

#[derive(Clone, Copy, Default, PartialEq)]
struct Flags {
    is_averaged: bool,
    is_patterned: bool,
    is_temporal: bool,
    is_uniform: bool,
}

impl Flags {
    fn parse(text: &str) -> Result<Self, String> {
        let mut bits = 0;
        for name in text.split('+').filter(|name| !name.is_empty()) {
            let named =
                [("u", 1), ("t", 2), ("a", 8), ("p", 16)].into_iter().find(|it| it.0 == name);
            let value = named.map(|it| it.1).or(name.parse::<u8>().ok());
            bits |= value.ok_or_else(|| format!("there is no flag `{name}`"))?;
        }
        let [is_uniform, is_temporal, is_averaged, is_patterned] =
            [1, 2, 8, 16].map(|bit| bits & bit != 0);
        Ok(Self { is_averaged, is_patterned, is_temporal, is_uniform })
    }
}

/// One component's noise.
#[derive(Clone, Copy)]
struct Noise {
    seed: u64,
    strength: i32,
    flags: Flags,
}

impl Noise {
    /// Returns `None` for a component that gets no noise.
    fn new(args: &Args, info: &VideoInfo, component: usize) -> Option<Self> {
        let seed = Some(args.get(&ALL_SEED)).filter(|&it| it >= 0);
        let seed = seed.unwrap_or_else(|| components::value(args, &SEEDS, info.format, component));
        let strength = match args.get(&ALL_STRENGTH) {
            all @ 1.. if component < 3 => all,
            _ => components::value(args, &STRENGTHS, info.format, component),
        };
        let flags = Some(args.get(&ALL_FLAGS)).filter(|&it| it != Flags::default());
        let flags =
            flags.unwrap_or_else(|| components::value(args, &FLAGS, info.format, component));
        let seed = (seed + 1) as u64 * 4 + component as u64;
        (strength > 0).then_some(Self { seed, strength: strength as i32, flags })
    }

    /// Makes the table for rows of this width. Its entries are in 8-bit steps, plus 128.
    fn table(self, width: usize) -> Vec<u8> {
        let (mut random, mut phase) = (Rng::with_seed(self.seed), 0);
        let strength = f64::from(self.strength);
        let entry = |_| {
            let (mut value, pattern_gain) = if self.flags.is_uniform {
                (f64::from(random.i32(0..self.strength) - self.strength / 2), 0.25)
            } else {
                let normal = (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (TAU * random.f64()).cos();
                (normal * strength / 3f64.sqrt(), 0.35)
            };
            if self.flags.is_patterned {
                // The pattern is a wave of four samples, which slips now and then.
                value = value / 2.0 + [-1.0, 0.0, 1.0, 0.0][phase % 4] * strength * pattern_gain;
                phase += usize::from(random.u8(..6) > 0);
            }
            let value = value.clamp(-128.0, 127.0) / if self.flags.is_averaged { 3.0 } else { 1.0 };
            (value.trunc() + 128.0) as u8
        };
        (0..(1 << START_BITS) + width + MAX_LANES).map(entry).collect()
    }

    /// Returns the seeds that choose where each row's noise starts in the table. Averaged noise
    /// adds three such rows, whose seeds change in turn. The fourth only fills the vector.
    fn keys(self, moment: &Moment) -> [u32; 4] {
        let frame = if self.flags.is_temporal { moment.number } else { 0 };
        [0, 1, 2, 3].map(|stretch| {
            let turn = if self.flags.is_averaged { (frame + stretch) / 3 } else { frame };
            Rng::with_seed(self.seed << 30 ^ turn << 2 ^ stretch).u32(..)
        })
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    Ok(input.map(|component, plane| {
        let Some(noise) = Noise::new(args, &input.info, component) else { return plane };
        (planner.pass(&SOURCE, "noise").lanes(Lanes::Wide).define("START_BITS", START_BITS))
            .table(&noise.table(plane.width))
            .per_frame_if(noise.flags.is_temporal, move |moment| noise.keys(moment))
            .int(noise.flags.is_averaged)
            .map(&[plane])
    }))
}

fn row_start(key: u32, y: i32) -> usize {
    let hash = key.wrapping_add(y as u32).wrapping_mul(0x9e37_79b1);
    let hash = (hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b);
    ((hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35) >> (32 - START_BITS)) as usize
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let range = 1 << input.info.format.depth;
    Ok(input.map(|component, plane| {
        let Some(noise) = Noise::new(args, &input.info, component) else { return plane.clone() };
        let (table, keys) = (noise.table(plane.width), noise.keys(&input.moment));
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let stretch = |it: usize| i32::from(table[row_start(keys[it], y) + x as usize]) - 128;
            let value = plane.at(x, y);
            let change = match noise.flags.is_averaged {
                true => {
                    f64::from((0..3).map(stretch).sum::<i32>() * value.min(range - value)) / 128.0
                }
                false => f64::from(stretch(0) * range / 256),
            };
            input.rounded(f64::from(value) + change)
        })
    }))
}
