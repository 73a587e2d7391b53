//! What `nlmeans` and `bilateral` share: a padded copy of a plane, and a fast exponential.

use crate::plan::{KernelSource, Lanes, PassBuilder, Planner, Sample, Schedule};

/// A CPU reads up to this many samples past the end of a row that it needs.
pub const OVERRUN: usize = 16;

/// Starts a pass of a program that can also `pad` into planes of type `padded`.
pub fn pass<'a>(
    source: &KernelSource,
    entry: &str,
    padded: Sample,
    schedule: Schedule,
    planner: &'a mut Planner,
) -> PassBuilder<'a> {
    let lanes = if schedule == Schedule::Cpu { Lanes::Standard } else { Lanes::One };
    planner.pass(source, entry).lanes(lanes).define("PADDED", padded.name())
}
