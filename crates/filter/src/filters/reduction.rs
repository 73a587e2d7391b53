//! The host's side of `reduction.cl`: statistics gathered by work-groups.

use crate::plan::{Grid, Plane, Planner, Sample, Schedule};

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
