//! Regions as the table that the kernels read.
//!
//! Positions are in units: the smallest blocks of pixels that share no chroma with their
//! neighbours. So every component is hidden over the same area, and by the same table.

use super::Region;
use crate::format::VideoInfo;

/// No cell is narrower or lower than this many pixels, unless its region is.
pub const MIN_CELL: f64 = 8.0;

/// A region's bounding box within the picture, and how many columns and rows of cells divide it.
#[derive(Clone, Copy)]
pub struct Cells {
    pub corner: [i32; 2],
    pub size: [i32; 2],
    pub count: [i32; 2],
}

/// A part of one row that a region covers.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: i32,
    pub end: i32,
    pub region: usize,
}

pub struct Layout {
    info: VideoInfo,
    /// A unit's width and height in pixels.
    pub unit: [usize; 2],
    pub regions: Vec<Cells>,
    /// Each row's spans. Where they overlap, the last one shows.
    pub rows: Vec<Vec<Span>>,
}

impl Layout {
    /// Each region gets up to `cells` cells along its longer side.
    pub fn new(regions: &[Region], info: &VideoInfo, cells: usize) -> Self {
        let (hsub, vsub) = info.format.subsampling;
        // In interlaced 4:2:0, a row of chroma belongs to every other row of four.
        let unit = [hsub, if info.may_be_interlaced() && vsub > 1 { 2 * vsub } else { vsub }];
        let grid = [info.width as f64 / unit[0] as f64, info.height as f64 / unit[1] as f64];
        let rows = vec![Vec::new(); info.height.div_ceil(unit[1])];
        let mut layout = Self { info: *info, unit, regions: Vec::new(), rows };
        // Where regions overlap, the largest is drawn last, since its cells show least.
        let length = |region: &Region, axis: usize| {
            let [start, end] = region.extent(axis);
            (end - start) * [info.width, info.height][axis] as f64
        };
        let mut regions = Vec::from_iter(regions);
        regions.sort_by_key(|it| length(it, 0).max(length(it, 1)) as i64);
        for region in regions {
            layout.add(&region.on_grid(grid), grid.map(|size| size.ceil() as i32), cells);
        }
        layout
    }

    fn add(&mut self, region: &Region, grid: [i32; 2], cells: usize) {
        let extents = [0, 1].map(|axis| region.extent(axis));
        let corner = extents.map(|[least, _]| (least.floor() as i32).max(0));
        let end = [0, 1].map(|axis| (extents[axis][1].ceil() as i32).min(grid[axis]));
        let size = [0, 1].map(|axis| end[axis] - corner[axis]);
        if size.iter().any(|&length| length <= 0) {
            return;
        }
        // The whole region sets the cells' size, so they do not shrink as it leaves the picture.
        let in_pixels = |axis: usize, units: f64| units * self.unit[axis] as f64;
        let [width, height] = [0, 1].map(|it| in_pixels(it, extents[it][1] - extents[it][0]));
        let count = [0, 1].map(|axis| {
            let length = in_pixels(axis, size[axis].into());
            let wanted = (length / width.max(height) * cells as f64).round();
            (wanted.min(length / MIN_CELL) as i32).clamp(1, cells as i32)
        });
        for row in corner[1]..end[1] {
            let spans = region.runs(row).into_iter().map(|run| {
                let [start, end] = run.map(|column| column.clamp(corner[0], end[0]));
                Span { start, end, region: self.regions.len() }
            });
            self.rows[row as usize].extend(spans);
        }
        self.regions.push(Cells { corner, size, count });
    }

    /// A component has `1 << shift` samples in a unit, along each axis.
    pub fn shift(&self, component: usize) -> [i32; 2] {
        let (hsub, vsub) = self.info.format.subsampling_of(component);
        [self.unit[0] / hsub, self.unit[1] / vsub].map(|samples| samples.ilog2() as i32)
    }

    /// The longest that the table can be with this many rectangles.
    pub fn capacity(&self, rectangles: usize) -> usize {
        2 + 6 * rectangles + self.rows.len() + 1 + 3 * rectangles * self.rows.len()
    }

    /// The table that `mask_cells.cl` describes. Only the `measured` largest regions get cells, and
    /// the others are filled.
    pub fn table(&self, measured: usize) -> Vec<i32> {
        let (count, mut spans) = (self.regions.len(), 0);
        let mut table = vec![count.saturating_sub(measured) as i32, count as i32];
        table.extend(self.regions.iter().flat_map(|it| [it.corner, it.size, it.count]).flatten());
        let first_span = table.len() + self.rows.len() + 1;
        table.push(first_span as i32);
        table.extend(self.rows.iter().map(|row| {
            spans += row.len();
            (first_span + 3 * spans) as i32
        }));
        table
            .extend(self.rows.iter().flatten().flat_map(|it| [it.start, it.end, it.region as i32]));
        table
    }
}
