//! One launch of a kernel.

use std::fmt::Display;
use std::sync::Arc;

use bytemuck::Pod;

use super::program::STRIP_ROWS;
use super::{Action, KernelSource, Lanes, PerFrame, Plane, Planner, Program, Schedule, State};
use crate::format::Moment;

#[derive(Clone)]
pub struct Pass {
    pub program: Program,
    pub entry: String,
    pub args: Vec<Arg>,
    pub grid: Grid,
}

#[derive(Clone)]
pub enum Arg {
    /// A `PLANE(name)` that the kernel reads.
    Input(Plane),
    /// A `PLANE(name)` that the kernel writes.
    Output(Plane),
    /// A `global const` pointer to a constant plane's first sample.
    Table(Plane),
    /// The bytes of a scalar or vector.
    Value(Vec<u8>),
    PerFrame(PerFrame<Vec<u8>>),
    /// An `int`: 1 while the state in this slot holds nothing from an earlier frame.
    Fresh(usize),
}

impl Arg {
    pub(super) fn read(&self) -> Option<Plane> {
        match *self {
            Self::Input(plane) | Self::Table(plane) => Some(plane),
            _ => None,
        }
    }

    pub(super) fn written(&self) -> Option<Plane> {
        match *self {
            Self::Output(plane) => Some(plane),
            _ => None,
        }
    }
}

/// The work-items of a pass. Counts are rounded up to whole work-groups, so kernels check bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grid {
    /// What `FOR_EACH_VECTOR` needs to cover this many samples across and down.
    Covering(usize, usize),
    /// This many work-items across and down, in groups that suit the device.
    Items(usize, usize),
    /// Work-groups of a fixed size, for kernels that share local memory. 256 at most.
    Groups { count: [usize; 2], size: [usize; 2] },
    /// Work-groups of one row, as near to `most` work-items as the device allows.
    GroupsUpTo { count: [usize; 2], most: usize },
}

impl Pass {
    /// The global and local sizes, on a device that allows `largest_group` work-items a group.
    pub fn work_sizes(&self, schedule: Schedule, largest_group: usize) -> ([usize; 2], [usize; 2]) {
        let items = match (self.grid, schedule) {
            (Grid::Groups { count, size }, _) => {
                return ([count[0] * size[0], count[1] * size[1]], size);
            }
            (Grid::GroupsUpTo { count, most }, _) => {
                let size = most.min(largest_group);
                return ([count[0] * size, count[1]], [size, 1]);
            }
            (Grid::Items(across, down), _) => [across, down],
            (Grid::Covering(_, height), Schedule::Cpu) => [1, height.div_ceil(STRIP_ROWS)],
            (Grid::Covering(width, height), Schedule::Gpu) => {
                [width.div_ceil(self.program.lanes.on_gpu()), height]
            }
        };
        let group = match schedule {
            Schedule::Cpu => [1, 1],
            Schedule::Gpu => [largest_group.min(32), (largest_group / 32).clamp(1, 8)],
        };
        ([0, 1].map(|axis| items[axis].next_multiple_of(group[axis])), group)
    }
}

/// Arguments are added in the order of the kernel's parameters.
#[must_use = "a pass is planned by `run`"]
pub struct PassBuilder<'a> {
    planner: &'a mut Planner,
    program: Program,
    entry: String,
    args: Vec<Arg>,
    grid: Option<Grid>,
}

impl<'a> PassBuilder<'a> {
    pub(super) fn new(planner: &'a mut Planner, program: Program, entry: &str) -> Self {
        Self { planner, program, entry: entry.to_owned(), args: Vec::new(), grid: None }
    }

    /// Puts code that is chosen or generated while planning ahead of the pass's own source, after
    /// any included before. A file that a kernel always needs is an `#include` in its source.
    pub fn include(mut self, source: &KernelSource) -> Self {
        self.program.sources.insert(self.program.sources.len() - 1, source.clone());
        self
    }

    /// Each new value costs a compilation: use it for types and loop bounds.
    pub fn define(mut self, name: &'static str, value: impl Display) -> Self {
        self.program.defines.push((name, value.to_string()));
        self
    }

    pub fn lanes(mut self, lanes: Lanes) -> Self {
        self.program.lanes = lanes;
        self
    }

    /// The depth of `sample`, when it is not that of the filter's input.
    pub fn depth(mut self, depth: u32) -> Self {
        self.program.depth = depth;
        self
    }

    /// The default covers the first output.
    pub fn grid(mut self, grid: Grid) -> Self {
        self.grid = Some(grid);
        self
    }

    pub fn output(mut self, plane: Plane) -> Self {
        self.grid.get_or_insert(Grid::Covering(plane.width, plane.height));
        self.arg(Arg::Output(plane))
    }

    pub fn outputs(self, planes: &[Plane]) -> Self {
        planes.iter().fold(self, |pass, &plane| pass.output(plane))
    }

    pub fn input(self, plane: Plane) -> Self {
        self.arg(Arg::Input(plane))
    }

    pub fn inputs(self, planes: &[Plane]) -> Self {
        planes.iter().fold(self, |pass, &plane| pass.input(plane))
    }

    pub fn table<T: Pod>(self, values: &[T]) -> Self {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let plane = self.planner.constant(bytes.len(), 1, super::Sample::U8, bytes);
        self.arg(Arg::Table(plane))
    }

    pub fn int(self, value: impl TryInto<i32>) -> Self {
        let value: i32 = value.try_into().ok().expect("an `int` argument fits 32 bits");
        self.value(value)
    }

    pub fn float(self, value: f64) -> Self {
        self.value(value as f32)
    }

    /// Any scalar or vector, such as `[f32; 4]` for a `float4`.
    pub fn value<T: Pod>(self, value: T) -> Self {
        self.arg(Arg::Value(bytemuck::bytes_of(&value).to_vec()))
    }

    pub fn per_frame<T: Pod>(self, value: impl Fn(&Moment) -> T + Send + Sync + 'static) -> Self {
        self.arg(Arg::PerFrame(Arc::new(move |moment| bytemuck::bytes_of(&value(moment)).to_vec())))
    }

    /// `per_frame` if the value `varies`, and else a constant, which leaves the plan timeless.
    pub fn per_frame_if<T: Pod>(
        self,
        varies: bool,
        value: impl Fn(&Moment) -> T + Send + Sync + 'static,
    ) -> Self {
        if varies { self.per_frame(value) } else { self.value(value(&Moment::default())) }
    }

    pub fn fresh(self, state: State) -> Self {
        self.arg(Arg::Fresh(state.slot))
    }

    fn arg(mut self, arg: Arg) -> Self {
        self.args.push(arg);
        self
    }

    pub fn run(self) {
        let Self { planner, program, entry, args, grid } = self;
        let grid = grid.expect("a pass has an output or a grid");
        planner.add(Action::Pass(Pass { program, entry, args, grid }));
    }
}
