//! The host's side of `reduction.cl`: statistics gathered by work-groups.

use crate::plan::{Grid, Plane, Planner, Sample, Schedule};

/// The kernels' `Totals`: two sums, the least and the most.
pub type Totals = [i64; 4];
pub const FIELDS: usize = 4;

/// The items of a GPU's work-group, which must be as many as the kernels' `GROUP_ITEMS`.
pub const GPU_GROUP: [usize; 2] = [32, 8];

/// Room for `count` totals, one a row.
pub fn totals(planner: &mut Planner, count: usize) -> Plane {
    planner.plane(FIELDS, count, Sample::U64)
}

/// This many work-groups across and down.
pub fn groups(schedule: Schedule, across: usize, down: usize) -> Grid {
    let size = if schedule == Schedule::Gpu { GPU_GROUP } else { [1, 1] };
    Grid::Groups { count: [across, down], size }
}
