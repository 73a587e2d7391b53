//! A chain's work as plain data: the planes it needs and the steps that fill them.
//!
//! Filters see every picture as one plane per component, whatever its layout in memory. The
//! planner adds the passes that split interleaved input and weave the output, and drops those
//! whose result nobody reads.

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

use std::path::PathBuf;
use std::sync::Arc;

pub use images::{ImagePass, image_groups};
pub use pace::{Due, Fields, Pace, Pacer, RateRule, Rounding};
pub use pass::{Arg, Grid, Pass, PassBuilder};
pub use plane::{Image, Plane, Position, Sample, State, Storage, Store};
pub use planner::Planner;
pub use program::{Dialect, Lanes, Program, Schedule, float_literal};
pub use source::KernelSource;
pub use stencil::Stencil;

use crate::format::{Moment, VideoInfo};

/// A value that the host works out anew for each frame.
pub type PerFrame<T> = Arc<dyn Fn(&Moment) -> T + Send + Sync>;

pub type ReportFields = serde_json::Map<String, serde_json::Value>;

#[derive(Clone)]
pub struct Plan {
    pub input: VideoInfo,
    pub output: VideoInfo,
    /// What the user should be told, once.
    pub notices: Vec<String>,
    /// Input frames that the chain waits for before it answers.
    pub frames_held: usize,
    pub stores: Vec<Store>,
    pub states: Vec<StateSlot>,
    /// The tests behind `enable=`.
    pub conditions: Vec<PerFrame<bool>>,
    /// Never empty. A filter that holds frames back or changes their rate starts a new section.
    pub sections: Vec<Section>,
}

/// Steps that run together, once for each frame that `pace` lets through.
#[derive(Clone)]
pub struct Section {
    pub pace: Pace,
    pub steps: Vec<Step>,
    /// The stores that receive its result: the planes in memory of the output frame for the last
    /// section, and one for each component for the others.
    pub results: Vec<usize>,
}

#[derive(Clone)]
pub struct Step {
    /// The filter that asked for it.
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
    /// Becomes a `Pass` when the plan is lowered.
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
    /// The components that the planes interleave.
    pub step: usize,
    /// A bit for each of them that passes unchanged.
    pub kept: usize,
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

/// Gets the plane's rows tightly packed, and aligned for its samples.
pub type Describe = dyn Fn(&[u8], &Moment) -> ReportFields + Send + Sync;

/// A plane that lasts from one frame to the next.
#[derive(Clone)]
pub struct StateSlot {
    /// Equal in two plans when one can take the state over from the other.
    pub key: String,
    pub section: usize,
    pub when: Option<Condition>,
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
