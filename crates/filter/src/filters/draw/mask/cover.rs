//! Draws over regions, for `mask` and `faceblur`.
//!
//! Blurring and pixelating both draw a region from the means of a few cells, and from nothing else.
//! So neither can be undone, as a convolution can, and neither shows more in a larger frame.

use anyhow::{Result, ensure};

use super::layout::{Cells, Layout};
use super::region::Region;
use crate::filters::geometry::code_values;
use crate::filters::{Picture, Samples, reduction};
use crate::format::{Rect, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Lanes, PassBuilder, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("draw/mask.cl");
const MEANS: KernelSource = KernelSource::File("draw/mask_means.cl");

/// The order is that of the kernel's numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Fill,
    Blur,
    Pixelate,
}

pub const MODES: &[(&str, Mode)] =
    &[("fill", Mode::Fill), ("blur", Mode::Blur), ("pixelate", Mode::Pixelate)];

pub const COLOUR: Param<[u8; 4]> = Param::colour("color", "The colour for `fill`", "black");
pub const CELLS: Param<i64> = Param::int(
    "cells",
    "For `blur` and `pixelate`, the cells along a region's longer side; fewer hide more",
    6,
    1..=10,
);

/// What to hide, and how.
#[derive(Clone)]
pub struct Cover {
    pub(super) info: VideoInfo,
    /// The regions that are hidden in every frame.
    pub(super) regions: Vec<Region>,
    pub(super) mode: Mode,
    pub cells: usize,
    /// The code values to fill with.
    pub(super) colour: [i32; 4],
}

impl Cover {
    pub fn new(args: &Args, info: &VideoInfo, mode: Mode) -> Result<Self> {
        let (colour, cells) = (args.get(&COLOUR), args.get(&CELLS) as usize);
        let reason = "a translucent colour hides nothing; leave out the alpha, or use `drawbox`.";
        ensure!(colour[3] == u8::MAX, COLOUR.reject(reason));
        Ok(Self {
            info: *info,
            regions: Vec::new(),
            mode,
            cells,
            colour: code_values(info, colour),
        })
    }

    /// The layout of the fixed regions together with these boxes.
    pub fn layout(&self, boxes: &[Rect]) -> Layout {
        let region = |&Rect { start: [x, y], end: [right, bottom] }: &Rect| {
            Region::rectangle(x, y, right - x, bottom - y)
        };
        let regions = Vec::from_iter(self.regions.iter().cloned().chain(boxes.iter().map(region)));
        Layout::new(&regions, &self.info, self.cells)
    }

    /// How many of these regions get cells.
    pub fn measured(&self, regions: usize) -> usize {
        if self.mode == Mode::Fill { 0 } else { regions }
    }

    /// Draws the regions of the table that `with_table` adds to a pass, with room for the cells of
    /// `regions`. The passes are the same for any regions and any mode, so that a live change compiles nothing.
    pub fn plan(
        &self,
        input: &Image,
        regions: usize,
        with_table: &dyn Fn(PassBuilder) -> PassBuilder,
        planner: &mut Planner,
    ) -> Image {
        let (layout, measured) = (Layout::new(&[], &self.info, self.cells), self.measured(regions));
        let cells = if self.mode == Mode::Fill { 1 } else { self.cells.pow(2) };
        input.map(|component, plane| {
            let means = planner.plane(cells, measured.max(1), Sample::F32);
            let shift = layout.shift(component);
            planner.by_schedule(|planner, schedule| {
                let grid = reduction::groups(schedule, means.width, means.height);
                let pass = planner.pass(&MEANS, "mask_means").grid(grid);
                with_table(pass.output(means).input(plane)).value(shift).run();
            });
            with_table(planner.pass(&SOURCE, "mask").lanes(Lanes::Wide).input(means))
                .value(shift)
                .int(self.mode as i32)
                .int(self.colour[component])
                .map(&[plane])
        })
    }

    pub fn reference(&self, input: &Picture, layout: &Layout) -> Picture {
        input.map(|component, plane| {
            let shift = layout.shift(component);
            let mosaics =
                Vec::from_iter(layout.regions.iter().map(|&it| Mosaic::new(it, shift, plane)));
            Samples::from_fn(plane.width, plane.height, |x, y| {
                let mut spans = layout.rows[(y >> shift[1]) as usize].iter();
                match spans.rfind(|span| (span.start..span.end).contains(&(x >> shift[0]))) {
                    None => plane.at(x, y),
                    Some(_) if self.mode == Mode::Fill => self.colour[component],
                    Some(span) => input.rounded(mosaics[span.region].at(self.mode, x, y)),
                }
            })
        })
    }
}

/// One region's cells in one plane.
struct Mosaic {
    /// The columns and the rows at which the cells start, and at which the last ones end.
    edges: [Vec<i32>; 2],
    means: Vec<Vec<f64>>,
}

impl Mosaic {
    fn new(Cells { corner, size, count }: Cells, shift: [i32; 2], plane: &Samples) -> Self {
        let edge =
            |axis: usize, cell| (corner[axis] + cell * size[axis] / count[axis]) << shift[axis];
        let edges = [0, 1].map(|axis| Vec::from_iter((0..=count[axis]).map(|it| edge(axis, it))));
        let mean = |columns: &[i32], rows: &[i32]| {
            let (columns, rows) = (
                columns[0]..columns[1].min(plane.width as i32),
                rows[0]..rows[1].min(plane.height as i32),
            );
            let area = (columns.len() * rows.len()) as f64;
            let values = rows.flat_map(|y| columns.clone().map(move |x| plane.at(x, y)));
            values.map(f64::from).sum::<f64>() / area
        };
        let row = |rows| edges[0].windows(2).map(|columns| mean(columns, rows)).collect();
        Self { means: edges[1].windows(2).map(row).collect(), edges }
    }

    /// Returns the cells that make a column or a row, with their weights.
    fn weights(&self, mode: Mode, axis: usize, position: i32) -> Vec<(usize, f64)> {
        let (edges, count) = (&self.edges[axis], self.edges[axis].len() - 1);
        if mode == Mode::Pixelate {
            return vec![(edges.partition_point(|&edge| edge <= position) - 1, 1.0)];
        }
        let cell_size = f64::from(edges[count] - edges[0]) / count as f64;
        let at = (f64::from(position - edges[0]) + 0.5) / cell_size;
        let (cell, part) = (at as usize, at.fract());
        let (before, after) = ((1.0 - part).powi(2) / 2.0, part.powi(2) / 2.0);
        let next = (cell + 1).min(count - 1);
        vec![(cell.saturating_sub(1), before), (cell, 1.0 - before - after), (next, after)]
    }

    fn at(&self, mode: Mode, x: i32, y: i32) -> f64 {
        let columns = self.weights(mode, 0, x);
        let along = |row: usize| columns.iter().map(|it| self.means[row][it.0] * it.1).sum::<f64>();
        self.weights(mode, 1, y).into_iter().map(|(row, weight)| along(row) * weight).sum()
    }
}
