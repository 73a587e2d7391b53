//! What `nlmeans` and `bilateral` share: a padded copy of a plane, and a fast exponential.

use crate::plan::{KernelSource, Lanes, PassBuilder, Planner, Sample, Schedule};

/// A padded plane needs this many extra columns, because a CPU's last vector reads past the row's
/// end.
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
