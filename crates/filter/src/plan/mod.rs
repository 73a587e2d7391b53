//! A chain's work as plain data: the planes it needs and the steps that fill them.
//!
//! Filters see every picture as one plane per component, whatever its layout in memory. The
//! planner adds the passes that deinterleave the input and interleave the output, and drops those
//! whose result nobody reads.

mod args;
mod grid;
mod images;
mod interleaved;
mod lower;
mod pace;
mod packing;
mod pass;
mod plane;
mod planner;
mod print;
mod program;
mod source;
mod stencil;
mod succession;

use std::path::PathBuf;
use std::sync::Arc;

pub use args::{Arg, KernelValue};
pub use grid::{Grid, WorkSize};
pub use images::{ImagePass, image_groups};
pub use pace::{Due, Fields, Pace, Pacer, RateRule, Rounding};
pub use pass::{Pass, PassBuilder};
pub use plane::{Image, Plane, Position, Sample, State, Storage, Store};
pub use planner::Planner;
pub use program::{Author, Dialect, Lanes, Program, Schedule, float_literal};
pub use source::KernelSource;
pub use stencil::Stencil;

use crate::format::{Moment, VideoInfo};

/// A value that the host computes anew for each frame.
pub type PerFrame<T> = Arc<dyn Fn(&Moment) -> T + Send + Sync>;

pub type ReportFields = serde_json::Map<String, serde_json::Value>;

#[derive(Clone)]
pub struct Plan {
    pub input: VideoInfo,
    pub output: VideoInfo,
    /// Messages that the user should see once.
    pub notices: Vec<String>,
    /// The input frames that the chain holds back before its first output.
    pub frames_held: usize,
    pub stores: Vec<Store>,
    pub states: Vec<StateSlot>,
    filters: Vec<PlannedFilter>,
    /// The tests behind `enable=`.
    pub conditions: Vec<PerFrame<bool>>,
    /// There is at least one section. A filter that holds frames back or changes their rate starts a
    /// new one.
    pub sections: Vec<Section>,
}

/// What a live change needs to know of a filter, to find it in the next plan.
#[derive(Clone, PartialEq)]
struct PlannedFilter {
    /// The part of the filter that a change of its values leaves as it is.
    identity: String,
    /// The whole filter, with its options.
    text: String,
    /// The section in which it does its work.
    section: usize,
}

/// Steps that run together, once for each frame that `pace` lets through.
#[derive(Clone)]
pub struct Section {
    pub pace: Pace,
    /// The frames that enter it.
    input: VideoInfo,
    pub steps: Vec<Step>,
    /// The stores that receive its result: the planes in memory of the output frame for the last
    /// section, and one for each component for the others.
    pub results: Vec<usize>,
}

#[derive(Clone)]
pub struct Step {
    /// The filter that planned the step.
    pub owner: String,
    pub action: Action,
    pub when: Option<Condition>,
    pub only_for: Option<Schedule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub index: usize,
    pub holds: bool,
}

#[derive(Clone)]
pub enum Action {
    Pass(Pass),
    Images(ImagePass),
    /// A stencil becomes a `Pass` when the plan is lowered.
    Stencil {
        stages: Vec<Stencil>,
        planes: Vec<StencilPlanes>,
    },
    /// A copy by the driver, with no kernel.
    Copy {
        from: Plane,
        to: Plane,
    },
    ReadBack(ReadBack),
}

#[derive(Clone, Copy)]
pub struct StencilPlanes {
    pub from: Plane,
    pub to: Plane,
    /// The number of components that the planes interleave.
    pub step: usize,
    /// A bit for each of those components that is copied unfiltered.
    pub passthrough: usize,
}

/// A small plane that goes to the host with each frame, to become a report.
#[derive(Clone)]
pub struct ReadBack {
    pub plane: Plane,
    pub name: &'static str,
    /// Where the reports are also written, as JSON lines.
    pub file: Option<PathBuf>,
    pub describe: Arc<Describe>,
}

/// Makes a report from the plane's rows, which are tightly packed, and aligned for its samples.
pub type Describe = dyn Fn(&[u8], &Moment) -> ReportFields + Send + Sync;

/// A plane that lasts from one frame to the next.
#[derive(Clone)]
pub struct StateSlot {
    /// Tells a filter's states apart, and is the same in two plans if the plane is.
    key: String,
    /// The index of its filter in `filters`.
    filter: usize,
    pub section: usize,
    pub when: Option<Condition>,
}

impl Plan {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.sections.iter().flat_map(|section| &section.steps)
    }
}

impl Action {
    pub fn reads(&self) -> Vec<Plane> {
        match self {
            Self::Pass(pass) => pass.args.iter().filter_map(Arg::read).collect(),
            Self::Stencil { planes, .. } => planes.iter().map(|pair| pair.from).collect(),
            Self::Copy { from, .. } | Self::Images(ImagePass { from, .. }) => vec![*from],
            Self::ReadBack(read_back) => vec![read_back.plane],
        }
    }

    pub fn writes(&self) -> Vec<Plane> {
        match self {
            Self::Pass(pass) => pass.args.iter().filter_map(Arg::written).collect(),
            Self::Stencil { planes, .. } => planes.iter().map(|pair| pair.to).collect(),
            Self::Copy { to, .. } | Self::Images(ImagePass { to, .. }) => vec![*to],
            Self::ReadBack(_) => Vec::new(),
        }
    }
}
