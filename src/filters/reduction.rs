//! The host's side of `reduction.cl`: statistics gathered by work-groups.

use crate::plan::{Grid, Plane, Planner, Sample, Schedule};

/// The kernels' `Totals`: two sums, the least and the most.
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

/// The items of a GPU's work-group, which must be as many as the kernels' `GROUP_ITEMS`.
pub const GPU_GROUP: [usize; 2] = [32, 8];

/// Room for `count` totals, one a row.
pub fn totals(planner: &mut Planner, count: usize) -> Plane {
    planner.plane(FIELDS, count, Sample::U64)
}

/// This many work-groups across and down.
pub fn groups(schedule: Schedule, columns: usize, rows: usize) -> Grid {
    let size = if schedule == Schedule::Gpu { GPU_GROUP } else { [1, 1] };
    Grid::Groups { count: [columns, rows], size }
}
