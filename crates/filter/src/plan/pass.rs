//! One launch of a kernel.

use std::fmt::Display;
use std::sync::Arc;

use anyhow::Result;

use super::{
    Action, Arg, Grid, KernelSource, KernelValue, Lanes, PerFrame, Plane, Planner, Pointwise,
    Program, Raster, Sample, Schedule, State, WorkSize,
};
use crate::format::Moment;

#[derive(Clone)]
pub struct Pass {
    pub program: Program,
    pub entry: String,
    /// What it does, for messages: its entry point, or the operations that are fused in it.
    pub name: String,
    pub args: Vec<Arg>,
    pub grid: Grid,
}

impl Pass {
    /// The launch on a device that allows this kernel `max_items` work-items in a group.
    pub fn work_size(&self, schedule: Schedule, max_items: usize) -> WorkSize {
        self.grid.work_size(schedule, self.program.lanes, max_items)
    }

    /// The program for that launch. It differs from `program` only if the kernel's own group size
    /// had to shrink.
    pub fn program_for(&self, schedule: Schedule, max_items: usize) -> Program {
        let size = self.work_size(schedule, max_items);
        let has_shrunk = self.grid.own_group().is_some_and(|own| own != size.group);
        Program { max_group_items: has_shrunk.then(|| size.group_items()), ..self.program.clone() }
    }

    /// Whether the kernel is built for its group size.
    pub fn depends_on_group_size(&self) -> bool {
        self.grid.own_group().is_some()
    }
}

/// Arguments are added in the order of the kernel's parameters. The harness checks their types.
#[must_use = "a pass is planned by `run`, `pointwise` or `map`"]
pub struct PassBuilder<'a> {
    planner: &'a mut Planner,
    program: Program,
    entry: String,
    name: String,
    args: Vec<Arg>,
    grid: Option<Grid>,
}

impl<'a> PassBuilder<'a> {
    pub(super) fn new(planner: &'a mut Planner, program: Program, entry: &str) -> Self {
        Self {
            planner,
            program,
            entry: entry.into(),
            name: entry.into(),
            args: Vec::new(),
            grid: None,
        }
    }

    /// Puts code that is chosen or generated while planning ahead of the pass's own source, after
    /// any included before. A file that a kernel always needs is an `#include` in its source.
    pub fn include(mut self, source: &KernelSource) -> Self {
        self.program.sources.insert(self.program.sources.len() - 1, source.clone());
        self
    }

    /// Each new value costs a compilation, so use a define only for types and loop bounds.
    pub fn define(mut self, name: &'static str, value: impl Display) -> Self {
        self.program.defines.push((name, value.to_string()));
        self
    }

    /// Sets what messages call the pass, if not its entry point.
    pub fn named(mut self, name: &str) -> Self {
        self.name = name.into();
        self
    }

    pub fn lanes(mut self, lanes: Lanes) -> Self {
        self.program.lanes = lanes;
        self
    }

    /// Sets the depth of `sample`, when it is not that of the filter's input.
    pub fn depth(mut self, depth: u32) -> Self {
        self.program.depth = depth;
        self
    }

    /// Without this call, the grid covers the first output.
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

    /// Adds a plane that the host makes for each frame. An error stops the stream.
    pub fn upload(self, plane: PerFrame<Result<Arc<Raster>>>) -> Self {
        self.arg(Arg::Upload(plane))
    }

    pub fn table<T: KernelValue>(self, values: &[T]) -> Self {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let plane = self.planner.constant(bytes.len(), 1, Sample::U8, bytes);
        self.table_in::<T>(plane)
    }

    /// As `table`, for one that an earlier pass has written. It must be a whole plane of one row.
    pub fn table_in<T: KernelValue>(self, plane: Plane) -> Self {
        self.arg(Arg::Table(T::TYPE, plane))
    }

    pub fn int(self, value: impl TryInto<i32>) -> Self {
        let value: i32 = value.try_into().ok().expect("an `int` argument fits 32 bits");
        self.value(value)
    }

    pub fn float(self, value: f64) -> Self {
        self.value(value as f32)
    }

    /// Adds any scalar or vector, such as `[f32; 4]` for a `float4`.
    pub fn value<T: KernelValue>(self, value: T) -> Self {
        self.arg(Arg::value(value))
    }

    pub fn per_frame<T: KernelValue>(
        self,
        value: impl Fn(&Moment) -> T + Send + Sync + 'static,
    ) -> Self {
        self.arg(Arg::PerFrame(
            T::TYPE,
            Arc::new(move |moment| bytemuck::bytes_of(&value(moment)).to_vec()),
        ))
    }

    /// As `per_frame` if the value `varies`. Otherwise it is a constant, so that a later `fps` may
    /// still drop frames before they are uploaded.
    pub fn per_frame_if<T: KernelValue>(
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
        self.add(Action::Pass);
    }

    /// Plans it as a [`Pointwise`] operation, for which the entry point's name is only a label.
    /// Without a grid or an output, it covers the first plane of `to`.
    pub fn pointwise(mut self, from: &[Plane], to: &[Plane]) {
        self.grid = self.grid.or(to.first().map(|it| Grid::Covering(it.width, it.height)));
        self.add(|call| Action::Pointwise(Pointwise { call, from: from.into(), to: to.into() }));
    }

    /// Plans a pointwise operation that makes one new plane, of the pass's depth.
    pub fn map(self, from: &[Plane]) -> Plane {
        let sample = Sample::with_depth(self.program.depth);
        let to = self.planner.plane(from[0].width, from[0].height, sample);
        self.pointwise(from, &[to]);
        to
    }

    fn add(self, action: impl FnOnce(Pass) -> Action) {
        let Self { planner, program, entry, name, args, grid } = self;
        let grid = grid.expect("a pass has an output or a grid");
        planner.add(action(Pass { program, name, entry, args, grid }));
    }
}
