//! The mean of a box around each sample, at a cost that does not grow with the box.

use super::separable::{BLUR, Finish, Weights};
use crate::filters::Samples;
use crate::format::MAX_SIDE;
use crate::plan::{Grid, KernelSource, PassBuilder, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("blur/box.cl");

/// Up to this radius, scaling down the column sums costs less than half a code value, even at 16
/// bits.
pub const MAX_RADIUS: usize = 4095;

/// Up to this radius, adding up the samples is faster than sliding a sum.
const MAX_DIRECT_RADIUS: usize = 4;

const BLOCK_ROWS: usize = 16;
/// Rows in a CPU work-item's strip.
const BOX_ROWS: usize = 128;
/// Below this vertical radius, a CPU's strips add up their first rows faster than the blocks are made.
const MIN_BLOCKS_RADIUS: usize = 48;
const GROUP_WIDTH: usize = 128;

#[derive(Clone, Copy)]
pub struct BoxMean {
    /// The horizontal and the vertical radius.
    pub radius: [usize; 2],
    /// Whether the mean is rounded down, and not to the nearest.
    pub rounds_down: bool,
}

impl BoxMean {
    fn area(self) -> u64 {
        self.radius.iter().map(|&radius| 2 * radius as u64 + 1).product()
    }

    fn weights(self) -> Weights {
        let [horizontal, vertical] = self.radius.map(|radius| vec![1.0; radius + 1]);
        Weights { horizontal, vertical }
    }

    /// Returns the gain and the offset that turn a sum, shifted right by `shift`, into a value that
    /// the kernel truncates.
    fn gain_offset(self, peak: u32, shift: u32) -> [f32; 2] {
        let area = self.area() as f32;
        // This keeps a mean that is exactly an integer from falling just below it in single
        // precision.
        let nudge = (0.5 / area).max(peak as f32 * 2.0 * f32::EPSILON);
        [(1 << shift) as f32 / area, if self.rounds_down { nudge } else { 0.5 }]
    }

    pub fn plan(self, from: Plane, peak: u32, planner: &mut Planner) -> Plane {
        let largest_sum = self.area() * u64::from(peak);
        if self.radius.iter().all(|&radius| radius <= MAX_DIRECT_RADIUS) {
            let sum = if largest_sum <= u64::from(u16::MAX) { Sample::U16 } else { Sample::U32 };
            let finish =
                Finish { sum, source: BLUR, define: None, args: self.gain_offset(peak, 0) };
            return self.weights().plan(&finish, from, planner);
        }
        // Each column's sum is rounded up, by less than 1.
        let fits = |shift: &u32| (largest_sum >> shift) + 2 * self.radius[0] as u64 + 1 < 1 << 31;
        let shift = (0..).find(fits).expect("some shift is enough");
        self.slide(from, shift, self.gain_offset(peak, shift), planner)
    }

    fn slide(self, from: Plane, shift: u32, gain_offset: [f32; 2], planner: &mut Planner) -> Plane {
        let Plane { width, height, .. } = from;
        let radius = self.radius.map(|radius| radius as i32);
        let to = planner.plane_like(from);
        let blocks = planner.plane(width, height.div_ceil(BLOCK_ROWS), Sample::U32);
        pass("box_blocks", shift, planner).output(blocks).input(from).run();
        planner.by_schedule(|planner, schedule| {
            let last = if schedule == Schedule::Cpu {
                let grid = Grid::Items(1, height.div_ceil(BOX_ROWS));
                let blocks = if self.radius[1] >= MIN_BLOCKS_RADIUS { blocks } else { from };
                pass("box", shift, planner).grid(grid).output(to).inputs(&[from, blocks])
            } else {
                let columns = planner.plane(width, height, Sample::U32);
                let vertical =
                    pass("box_vertical", shift, planner).grid(Grid::Covering(width, blocks.height));
                vertical.output(columns).inputs(&[from, blocks]).value(radius).run();
                let grid = Grid::Groups { count: [1, height], size: [GROUP_WIDTH, 1] };
                pass("box_horizontal", shift, planner).grid(grid).output(to).input(columns)
            };
            last.value(radius).value(gain_offset).run();
        });
        to
    }

    /// The scalar reference.
    pub fn apply(self, plane: &Samples) -> Samples {
        let offset = if self.rounds_down { 0 } else { self.area() / 2 };
        self.weights().apply(plane, |sum, _| ((sum as u64 + offset) / self.area()) as i32)
    }
}

fn pass<'a>(entry: &str, shift: u32, planner: &'a mut Planner) -> PassBuilder<'a> {
    planner
        .pass(&SOURCE, entry)
        .define("MAX_RADIUS", MAX_RADIUS)
        .define("SHIFT", shift)
        .define("BLOCK_ROWS", BLOCK_ROWS)
        .define("BOX_ROWS", BOX_ROWS)
        .define("MIN_BLOCKS_RADIUS", MIN_BLOCKS_RADIUS)
        .define("GROUP_WIDTH", GROUP_WIDTH)
        .define("MAX_WIDTH", MAX_SIDE)
}
