//! A graph's work as plain data: the planes it needs and the steps that fill them.
//!
//! Filters see every picture as one plane per component, whatever its layout in memory. The
//! planner adds the passes that deinterleave the input and interleave the output, and drops those
//! whose result nobody reads.

mod args;
mod fusion;
mod grid;
mod images;
mod interleaved;
mod lower;
mod pace;
mod packing;
mod pass;
mod plane;
mod planner;
mod pointwise;
mod positions;
mod print;
mod program;
mod reports;
mod sections;
mod source;
mod stencil;
mod succession;
mod user_code;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use args::{Arg, KernelValue, Raster};
pub use grid::{Grid, WorkSize};
pub use images::{ImagePass, image_groups};
pub use pace::{
    Cut, DEFAULT_RATE, Edit, Fields, FrameSet, Length, MAX_TIME, Matching, Measures, Pace, Pacer,
    Pull, Queue, RateRule, Retiming, Rounding, SECOND, Segment, Stall, TIMESTAMP_SLACK, WhenEnded,
    frames_time, frames_within,
};
pub use pass::{Pass, PassBuilder};
pub use plane::{Image, Plane, Position, Sample, State, Storage, Store};
pub use planner::Planner;
pub use pointwise::Pointwise;
pub use positions::{BoxWatch, Labels, Trail};
pub use program::{Author, Defines, Dialect, Lanes, Program, Schedule, float_literal};
pub use reports::{AnyMemory, Describe, Detector, ReadBack, ReportFields};
pub use sections::Window;
pub use source::KernelSource;
pub use stencil::Stencil;
pub use user_code::{Placeholders, UserCode, with_own_lines};

use crate::format::{Moment, PixelFormat, VideoInfo};

/// A value that the host computes anew for each frame.
pub type PerFrame<T> = Arc<dyn Fn(&Moment) -> T + Send + Sync>;

/// A graph's inputs, by their numbers.
pub type Inputs = BTreeMap<usize, InputStream>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InputStream {
    pub info: VideoInfo,
    pub length: Length,
    /// Whether its frames come in real time, one at each tick from time 0 on.
    pub is_live: bool,
}

impl From<VideoInfo> for InputStream {
    fn from(info: VideoInfo) -> Self {
        Self { info, length: Length::Unknown, is_live: false }
    }
}

#[derive(Clone, Copy)]
pub struct OutputStream {
    pub info: VideoInfo,
    /// The section that makes it.
    pub section: usize,
}

#[derive(Clone, Default)]
pub struct Plan {
    pub inputs: Inputs,
    pub outputs: Vec<OutputStream>,
    /// Messages that the user should see once.
    pub notices: Vec<String>,
    /// The input frames that the chain holds back before its first output.
    pub frames_held: usize,
    /// Whether frames that pile up between sections go to a temporary file.
    pub may_spill: bool,
    pub stores: Vec<Store>,
    pub states: Vec<StateSlot>,
    filters: Vec<PlannedFilter>,
    /// The tests behind `enable=`.
    pub conditions: Vec<PerFrame<bool>>,
    pub paces: Vec<Pace>,
    /// Each input starts a section, and so does a filter that matches streams or holds frames back.
    pub sections: Vec<Section>,
}

/// A stream of frame sets within a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    Input(usize),
    Pace(usize),
    Outlet { section: usize, outlet: usize },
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

/// Steps that run together, once for each set of frames from `source`.
#[derive(Clone)]
pub struct Section {
    pub source: Port,
    pub length: Length,
    pub deinterlaces: bool,
    pub slots: Vec<Slot>,
    pub steps: Vec<Step>,
    pub outlets: Vec<Outlet>,
    pub watches: Vec<BoxWatch>,
}

/// One of the frames that a section reads.
#[derive(Clone)]
pub struct Slot {
    pub stores: Vec<usize>,
    /// The format of a frame that comes from an input. Others have a plane for each component.
    packing: Option<PixelFormat>,
}

/// One of the frames that a section writes.
#[derive(Clone, Default)]
pub struct Outlet {
    pub stores: Vec<usize>,
    /// The output that it is, with the planes of its format. Otherwise it stays on the device, with
    /// a plane for each component.
    pub output: Option<usize>,
    pub trail: Trail,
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
    /// Pointwise operations and stencils become `Pass`es when the plan is lowered.
    Pointwise(Pointwise),
    Stencil {
        stages: Vec<Stencil>,
        planes: Vec<StencilPlanes>,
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

/// A plane that lasts from one frame to the next.
#[derive(Clone)]
pub struct StateSlot {
    /// Tells a filter's states apart, and is the same in two plans if the plane is.
    key: String,
    /// The index of its filter in `filters`.
    filter: usize,
    pub section: usize,
    pub when: Option<Condition>,
    /// Whether it still holds when the input's size or format changes.
    pub outlasts_caps: bool,
}

impl Plan {
    /// The first input.
    pub fn input(&self) -> VideoInfo {
        self.inputs.values().next().expect("a plan has an input").info
    }

    /// The first output.
    pub fn output(&self) -> VideoInfo {
        self.outputs[0].info
    }

    /// How long the first output lasts.
    pub fn length(&self) -> Length {
        self.sections[self.outputs[0].section].length
    }

    /// Whether the frames at `port` are those from `source`, with only paces in between.
    pub fn is_downstream(&self, port: Port, source: Port) -> bool {
        let first_source = |index: usize| self.paces[index].sources.first().copied();
        port == source
            || matches!(port, Port::Pace(index) if first_source(index).is_some_and(|it| self.is_downstream(it, source)))
    }

    pub fn needs_mixer(&self) -> bool {
        self.inputs.len() > 1 || self.outputs.len() > 1
    }

    /// Whether frames are cut, joined or moved in time.
    pub fn is_positional(&self) -> bool {
        self.paces.iter().any(|pace| pace.edit.is_positional())
    }

    /// Whether frames from different streams meet, or are made from none.
    pub fn mixes(&self) -> bool {
        self.paces.iter().any(|pace| pace.sources.len() != 1)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.sections.iter().flat_map(|section| &section.steps)
    }

    /// The program of each step that runs a user's code.
    pub fn users_programs(&self) -> impl Iterator<Item = &Program> {
        self.steps().filter_map(|step| match &step.action {
            Action::Pass(Pass { program, .. }) | Action::Images(ImagePass { program, .. }) => {
                Some(program).filter(|program| program.author != Author::BuiltIn)
            }
            _ => None,
        })
    }
}

impl Action {
    pub fn reads(&self) -> Vec<Plane> {
        match self {
            Self::Pass(pass) => pass.args.iter().filter_map(Arg::read).collect(),
            Self::Pointwise(operation) => operation.reads(),
            Self::Stencil { planes, .. } => planes.iter().map(|pair| pair.from).collect(),
            Self::Images(ImagePass { from, .. }) => vec![*from],
            Self::ReadBack(read_back) => vec![read_back.plane],
        }
    }

    pub fn writes(&self) -> Vec<Plane> {
        match self {
            Self::Pass(pass) => pass.args.iter().filter_map(Arg::written).collect(),
            Self::Pointwise(operation) => operation.writes(),
            Self::Stencil { planes, .. } => planes.iter().map(|pair| pair.to).collect(),
            Self::Images(ImagePass { to, .. }) => vec![*to],
            Self::ReadBack(_) => Vec::new(),
        }
    }
}
