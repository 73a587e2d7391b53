//! The host's side of `reduction.cl`: statistics gathered by work-groups.

use crate::plan::{Grid, KernelSource, Lanes, PassBuilder, Plane, Planner, Sample, Schedule};

/// The lanes of the kernels' `Totals` that the host uses.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub sum: i64,
    pub squares: i64,
    pub max: i64,
}

impl From<[i64; FIELDS]> for Totals {
    fn from([sum, squares, _min, max]: [i64; FIELDS]) -> Self {
        Self { sum, squares, max }
    }
}

/// The 64-bit numbers in the kernels' `Totals`.
pub const FIELDS: usize = 4;

/// The size of a GPU work-group. Its area must be the one that `reduction.cl` asks for.
pub const GPU_GROUP: [usize; 2] = [32, 8];

/// Makes a plane for `count` totals, one in each row.
pub fn totals(planner: &mut Planner, count: usize) -> Plane {
    planner.plane(FIELDS, count, Sample::U64)
}

/// Returns a grid of `columns` by `rows` work-groups.
pub fn groups(schedule: Schedule, columns: usize, rows: usize) -> Grid {
    let size = if schedule == Schedule::Gpu { GPU_GROUP } else { [1, 1] };
    Grid::Groups { count: [columns, rows], size }
}

/// The bands of rows into which a plane is cut. Each takes one work-group.
pub const BANDS: usize = 64;

/// The `Sums` of `bands.cl`.
pub type Sums = [i64; 8];

/// What kernels that include `bands.cl` write: a row for each band of each part, such as a component.
pub struct Bands {
    pub plane: Plane,
}

impl Bands {
    pub fn of_totals(planner: &mut Planner, parts: usize) -> Self {
        Self { plane: totals(planner, parts * BANDS) }
    }

    pub fn of_sums(planner: &mut Planner, parts: usize) -> Self {
        Self { plane: planner.plane(Sums::default().len(), parts * BANDS, Sample::U64) }
    }

    /// Plans the kernel that fills one part. `finish` adds the arguments after its `totals`.
    pub fn fill(
        &self,
        planner: &mut Planner,
        (source, entry): (&KernelSource, &str),
        part: usize,
        finish: impl Fn(PassBuilder) -> PassBuilder,
    ) {
        let own = self.plane.cropped(0, part * BANDS, self.plane.width, BANDS);
        planner.by_schedule(|planner, schedule| {
            finish(planner.pass(source, entry).grid(groups(schedule, 1, BANDS)).output(own)).run();
        });
    }
}

/// Adds up rows of `Sums`, as they are read back.
pub fn sums(rows: &[u8]) -> Sums {
    let mut all = Sums::default();
    for row in bytemuck::cast_slice::<u8, Sums>(rows) {
        all.iter_mut().zip(row).for_each(|(sum, part)| *sum += part);
    }
    all
}

/// Combines rows of `Totals`, as they are read back.
pub fn combined(rows: &[u8]) -> Totals {
    let add = |all: Totals, Totals { sum, squares, max }| Totals {
        sum: all.sum + sum,
        squares: all.squares + squares,
        max: all.max.max(max),
    };
    bytemuck::cast_slice(rows)
        .iter()
        .map(|&row: &[i64; FIELDS]| row.into())
        .fold(Totals::default(), add)
}

/// Plans a first pass of `strips.cl`, which fills `strips`. `finish` adds the arguments after that.
pub fn sum_strips(
    planner: &mut Planner,
    (source, entry): (&KernelSource, &str),
    strips: Plane,
    finish: impl Fn(PassBuilder) -> PassBuilder,
) {
    planner.by_schedule(|planner, schedule| {
        let columns =
            if schedule == Schedule::Gpu { strips.width.div_ceil(Lanes::Wide.on_gpu()) } else { 1 };
        let pass = planner.pass(source, entry).lanes(Lanes::Wide);
        finish(pass.grid(Grid::Items(columns, strips.height)).output(strips)).run();
    });
}

/// Makes a plane for the sums over each `rows` rows of `plane`.
pub fn strips(planner: &mut Planner, plane: Plane, rows: usize) -> Plane {
    planner.plane(plane.width, plane.height.div_ceil(rows), Sample::U32)
}
