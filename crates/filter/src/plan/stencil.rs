//! Stencils: filters that compute each sample from its near neighbours in one plane, with the
//! window's shape compiled in.
//!
//! They are a kind of step of their own so that lowering can merge them: it batches several planes
//! into one launch, and fuses consecutive filters, whose intermediate results then stay in the
//! cache. `kernels/stencil.cl` describes the program.

use std::fmt::{Display, Write};

use super::program::Defines;
use super::{Arg, Author, Grid, KernelSource, Lanes, Pass, Program, Schedule, StencilPlanes};

const WINDOW: KernelSource = KernelSource::File("stencil_window.cl");
const ON_CPU: KernelSource = KernelSource::File("stencil_cpu.cl");
const ON_GPU: KernelSource = KernelSource::File("stencil_gpu.cl");

/// The most planes that one launch of the kernel takes.
pub(super) const MAX_PLANES: usize = 3;
const MAX_STAGES: usize = 4;
/// The most values that a stencil gets at run time.
const MAX_ARGUMENTS: usize = 2;

/// The limit on the summed radii of fused stages. They repeat some work at the edge of each strip
/// or tile, and two tiles should fit 32 KiB of local memory.
const MAX_FUSED_RADIUS: usize = 6;

/// Rows in a CPU work-item's strip.
const STRIP_ROWS: usize = 64;

/// The most samples of a row that a CPU work-item takes, which bounds its ring buffers and so its
/// stack, at about 600 KiB.
const BAND_WIDTH: usize = 4096;

/// The size of the tile that a GPU work-group writes, in samples.
const TILE_WIDTH: usize = 64;
const TILE_HEIGHT: usize = 32;
/// The most work-items in a GPU work-group.
const GROUP_WIDTH: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stencil {
    source: KernelSource,
    pub(super) radius: (usize, usize),
    defines: Defines,
    /// The bits of each value that the stencil gets at run time.
    arguments: Vec<i32>,
    pub(super) owner: String,
    pub(super) depth: u32,
    /// Unused low bits in each stored sample.
    pub(super) stored_shift: u32,
}

impl Stencil {
    /// `source` must define `INLINE vsample STENCIL(const Window w)` and nothing else, since a
    /// program may hold it twice. It may read `AT(dx, dy)` within the horizontal and vertical
    /// `radius`, each at most 31. Each lane of its result must depend on that lane alone.
    pub fn new(source: &KernelSource, radius: (usize, usize)) -> Self {
        assert!(radius.0.max(radius.1) <= 31, "a stencil's radius is too large");
        Self {
            source: source.clone(),
            radius,
            defines: Vec::new(),
            arguments: Vec::new(),
            owner: String::new(),
            depth: 0,
            stored_shift: 0,
        }
    }

    /// Each new value costs a compilation.
    pub fn define(mut self, name: &'static str, value: impl Display) -> Self {
        self.defines.push((name, value.to_string()));
        self
    }

    /// Defines `name` as an `int` that is passed at run time, so a new value compiles nothing.
    pub fn int(self, name: &'static str, value: i32) -> Self {
        self.argument(name, "int", value)
    }

    /// As `int`, for a finite `float`.
    pub fn float(self, name: &'static str, value: f64) -> Self {
        self.argument(name, "float", (value as f32).clamp(f32::MIN, f32::MAX).to_bits() as i32)
    }

    fn argument(mut self, name: &'static str, scalar: &str, bits: i32) -> Self {
        let index = self.arguments.len();
        assert!(index < MAX_ARGUMENTS, "a stencil has too many arguments");
        self.arguments.push(bits);
        self.define(name, format!("as_{scalar}(w.arguments.s{index})"))
    }

    fn as_stage(&self, index: usize) -> KernelSource {
        let mut defines = self.defines.clone();
        defines.push(("STENCIL", format!("stage{index}")));
        KernelSource::scoped(std::slice::from_ref(&self.source), &defines)
    }
}

/// Whether the two runs of stages are faster as one pass than as two.
pub(super) fn are_worth_fusing(first: &[Stencil], second: &[Stencil]) -> bool {
    let (radius_x, radius_y) = total_radius(first.iter().chain(second));
    first.len() + second.len() <= MAX_STAGES && radius_x.max(radius_y) <= MAX_FUSED_RADIUS
}

fn total_radius<'a>(stages: impl IntoIterator<Item = &'a Stencil>) -> (usize, usize) {
    stages.into_iter().fold((0, 0), |sum, stage| (sum.0 + stage.radius.0, sum.1 + stage.radius.1))
}

/// The pass that runs `stages` one after another on each of `planes`.
pub(super) fn pass(stages: &[Stencil], planes: &[StencilPlanes], schedule: Schedule) -> Pass {
    let max = |measure: fn(&StencilPlanes) -> usize| planes.iter().map(measure).max().unwrap_or(1);
    let each = |measure: &dyn Fn(&StencilPlanes) -> usize| {
        let values: [i32; 4] =
            std::array::from_fn(|index| planes.get(index).map_or(0, measure) as i32);
        Arg::value(values)
    };
    let width = max(|pair| pair.to.width);
    let (grid, grid_rows, size_defines) = match schedule {
        Schedule::Cpu => {
            let strips = max(|pair| pair.to.height).div_ceil(STRIP_ROWS);
            let grid = Grid::Items(width.div_ceil(BAND_WIDTH), strips);
            (grid, each(&|_| strips), vec![("BAND_WIDTH", BAND_WIDTH)])
        }
        Schedule::Gpu => {
            let tile_rows = |pair: &StencilPlanes| pair.to.height.div_ceil(TILE_HEIGHT);
            let count = [width.div_ceil(TILE_WIDTH), planes.iter().map(tile_rows).sum()];
            let size_defines = vec![
                ("MAX_STEP", max(|pair| pair.step)),
                ("OUTPUT_COLUMNS", TILE_WIDTH),
                ("GROUP_ROWS", TILE_HEIGHT),
                ("GROUP_WIDTH", GROUP_WIDTH),
            ];
            (Grid::Groups { count, size: [GROUP_WIDTH, 1] }, each(&tile_rows), size_defines)
        }
    };

    let mut args = Vec::new();
    for pair in planes.iter().cycle().take(MAX_PLANES) {
        args.extend([Arg::Output(pair.to), Arg::Input(pair.from)]);
    }
    let pair_count = Arg::value(planes.len() as i32);
    args.extend([each(&|pair| pair.step), each(&|pair| pair.passthrough), grid_rows, pair_count]);
    let mut arguments = [[0; MAX_ARGUMENTS]; MAX_STAGES];
    for (own, stage) in arguments.iter_mut().zip(stages) {
        own[..stage.arguments.len()].copy_from_slice(&stage.arguments);
    }
    args.push(Arg::value(arguments));
    Pass {
        program: program(stages, schedule, size_defines),
        entry: "stencil".to_owned(),
        name: "stencil".to_owned(),
        args,
        grid,
    }
}

fn program(
    stages: &[Stencil],
    schedule: Schedule,
    mut numbers: Vec<(&'static str, usize)>,
) -> Program {
    let radius = total_radius(stages);
    numbers.extend([
        ("STAGES", stages.len()),
        ("RADIUS_X", radius.0),
        ("RADIUS_Y", radius.1),
        ("STORED_SHIFT", stages[0].stored_shift as usize),
    ]);
    let mut calls = String::new();
    for (index, stage) in stages.iter().enumerate() {
        let (radius_x, radius_y) = stage.radius;
        let ring_rows = (2 * radius_y + 1).next_power_of_two();
        let _ = write!(calls, "X({index}, {radius_x}, {radius_y}, {ring_rows}) ");
    }
    let mut defines: Defines =
        numbers.into_iter().map(|(name, value)| (name, value.to_string())).collect();
    defines.push(("EACH_STAGE(X)", calls));

    let mut sources = vec![WINDOW];
    sources.extend(stages.iter().enumerate().map(|(index, stage)| stage.as_stage(index)));
    sources.push(if schedule == Schedule::Cpu { ON_CPU } else { ON_GPU });
    let (depth, lanes, author) = (stages[0].depth, Lanes::Wide, Author::BuiltIn);
    Program {
        depth,
        lanes,
        defines,
        sources,
        author,
        placeholders: Default::default(),
        max_group_items: None,
    }
}
