//! How a pass's work is divided into work-items and work-groups.

use super::program::STRIP_ROWS;
use super::{Lanes, Schedule};

/// The group size for kernels that do not ask for one, under the GPU schedule.
const GPU_GROUP: [usize; 2] = [32, 8];

/// The work-items of a pass. Counts are rounded up to whole work-groups, so kernels check bounds.
///
/// A group's sides are powers of two, with at most 256 items in all. A device that allows fewer
/// items, or has too little local memory, gets smaller groups: see `FITTED_GROUP` in the prelude.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grid {
    /// What `FOR_EACH_VECTOR` needs to cover a rectangle of this width and height in samples.
    Covering(usize, usize),
    /// This many columns and rows of work-items, in groups that suit the device.
    Items(usize, usize),
    /// `count` work-items, in groups of `group` or smaller.
    ItemsInGroups { count: [usize; 2], group: [usize; 2] },
    /// `count` work-groups, of `size` or smaller. Each divides its work among the items that it has.
    Groups { count: [usize; 2], size: [usize; 2] },
}

/// The global and local sizes of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkSize {
    pub global: [usize; 2],
    pub group: [usize; 2],
}

impl WorkSize {
    pub fn group_items(self) -> usize {
        self.group[0] * self.group[1]
    }
}

impl Grid {
    /// The group size that the kernel is written for, if it is written for one.
    pub(super) fn own_group(self) -> Option<[usize; 2]> {
        match self {
            Self::Covering(..) | Self::Items(..) => None,
            Self::ItemsInGroups { group: size, .. } | Self::Groups { size, .. } => Some(size),
        }
    }

    /// The launch on a device that allows `max_items` work-items in a group.
    pub(super) fn work_size(self, schedule: Schedule, lanes: Lanes, max_items: usize) -> WorkSize {
        let default = if schedule == Schedule::Gpu { GPU_GROUP } else { [1, 1] };
        let group = shrunk(self.own_group().unwrap_or(default), max_items);
        let items = match (self, schedule) {
            (Self::Covering(_, height), Schedule::Cpu) => [1, height.div_ceil(STRIP_ROWS)],
            (Self::Covering(width, height), Schedule::Gpu) => {
                [width.div_ceil(lanes.on_gpu()), height]
            }
            (Self::Items(columns, rows), _) => [columns, rows],
            (Self::ItemsInGroups { count, .. }, _) => count,
            (Self::Groups { count, .. }, _) => [count[0] * group[0], count[1] * group[1]],
        };
        WorkSize { global: [0, 1].map(|axis| items[axis].next_multiple_of(group[axis])), group }
    }
}

/// Gives up rows before columns, so that neighbouring items still read neighbouring memory.
fn shrunk([columns, rows]: [usize; 2], max_items: usize) -> [usize; 2] {
    let items = 1 << max_items.max(1).ilog2();
    [columns.min(items), (items / columns).clamp(1, rows)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_device_keeps_the_items_or_the_groups_as_the_grid_says() {
        let size = |grid: Grid, max_items| {
            let WorkSize { global, group } = grid.work_size(Schedule::Gpu, Lanes::One, max_items);
            (global, group)
        };
        let groups = Grid::Groups { count: [3, 5], size: [32, 8] };
        assert_eq!(size(groups, 1024), ([96, 40], [32, 8]));
        assert_eq!(size(groups, 100), ([96, 10], [32, 2]));
        assert_eq!(size(groups, 16), ([48, 5], [16, 1]));
        let items = Grid::ItemsInGroups { count: [30, 30], group: [8, 32] };
        assert_eq!(size(items, 48), ([32, 32], [8, 4]));
    }
}
