//! `mask`.
//!
//! Blurring and pixelating both draw a region from the means of a few cells, and from nothing else.
//! So neither can be undone, as a convolution can, and neither shows more in a larger frame.

mod layout;
mod region;

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};

use self::layout::{Cells, Layout};
use self::region::Region;
use crate::filters::geometry::code_values;
use crate::filters::{Filter, Picture, Reference, Samples, reduction};
use crate::format::{Rect, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{
    BoxWatch, Image, KernelSource, Labels, Lanes, PassBuilder, Planner, Raster, Sample,
};
use crate::sync::lock;

const SOURCE: KernelSource = KernelSource::File("draw/mask.cl");
const MEANS: KernelSource = KernelSource::File("draw/mask_means.cl");

/// How many boxes of a frame have room for their cells' means. Any more are filled.
const MEASURED_BOXES: usize = 100;

/// The order is that of the kernel's numbers.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Fill,
    Blur,
    Pixelate,
}

const REGIONS: Param<Vec<Region>> = Param::custom(
    "regions",
    "What to hide, in fractions of the picture's width and height",
    "",
    "rectangles as `X Y WIDTH HEIGHT` and polygons as `X Y X Y X Y...`, separated by `|`; or `none`",
    Region::parse_list,
);
const MODE: Param<Mode> = Param::choice(
    "mode",
    "How to hide it",
    "fill",
    &[("fill", Mode::Fill), ("blur", Mode::Blur), ("pixelate", Mode::Pixelate)],
);
const COLOUR: Param<[u8; 4]> = Param::colour("color", "The colour for `fill`", "black");
const CELLS: Param<i64> = Param::int(
    "cells",
    "For `blur` and `pixelate`, the cells along a region's longer side; fewer hide more",
    6,
    1..=10,
);
const ROI: Param<Option<Labels>> = Param::custom(
    "roi",
    "Also hides the boxes with these labels that a detector has put on each frame",
    "none",
    "labels such as `face`, separated by `|`; or `all` or `none`",
    labels,
);
const MARGIN: Param<f64> = Param::float(
    "margin",
    "What to add on each side of such a box, as a fraction of its width or height",
    0.0,
    0.0..=10.0,
);

pub static MASK: Filter = Filter {
    name: "mask",
    about: "Hides parts of the picture, for privacy.",
    details: "`0 0` is the top left corner and `1 1` the bottom right; numbers may run from -1 to 2. \
        A pixel is hidden if a region covers any part of it, or of the pixels that it shares its \
        chroma with. Alpha is hidden too. `blur` and `pixelate` keep only the mean colour of each \
        cell, so they hide as much at any frame size; a cell is at least 8 pixels a side, or its \
        whole region. They still show colour and movement, and the cells of a large region can be smaller than a face in it. \
        `fill` shows nothing. The input's cover picture is left out of the output. No change of its \
        options compiles anything. FFmpeg has no such filter.\n\n\
        `roi` follows the [metas](gstreamer.md#hiding-detected-objects) of a GStreamer pipeline. \
        `clstream run` has none, and refuses it.",
    params: &[&REGIONS, &MODE, &COLOUR, &CELLS, &ROI, &MARGIN],
    examples: &[
        "mask=0.7 0 0.3 0.25",
        "mask=0.4 0.2 0.2 0.4|0 1/2 1/3 2/3 1/4 1 0 1:blur",
        "mask@door=regions=0.1 0.1 0.3 0.6:mode=pixelate:cells=4",
    ],
    trials: &[
        "mask=0.1 0.1 0.7 0.95|0.5 -0.2 1.1 0.4 0.6 0.5 0.4 0.9|1.5 0 0.1 1:blur",
        "mask=0 0 1 1|0.31 0.2 0.4 0.5:pixelate:cells=10",
        "mask=0.2 0.2 0.9 0.3 0.1 0.8:color=orange,mask=none",
        "mask=0.2 0.1 0.5 0.6:blur:roi=face|plate:margin=0.1",
    ],
    hides: true,
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

fn labels(text: &str) -> Result<Option<Labels>, String> {
    let names = Vec::from_iter(text.split('|').map(|name| name.trim().to_owned()));
    match text.trim() {
        "none" => Ok(None),
        "all" => Ok(Some(Labels::All)),
        // An unset variable must not switch a mask off.
        _ if names.iter().any(String::is_empty) => Err("a label is empty".to_owned()),
        _ if names.iter().any(|it| it.contains(',') || ["all", "none"].contains(&&**it)) => {
            Err("put `|` between labels, and give `all` or `none` alone".to_owned())
        }
        _ => Ok(Some(Labels::AnyOf(names))),
    }
}

/// What to hide, and how.
#[derive(Clone)]
struct Mask {
    info: VideoInfo,
    regions: Vec<Region>,
    mode: Mode,
    cells: usize,
    /// The code values to fill with.
    colour: [i32; 4],
}

impl Mask {
    fn new(args: &Args, info: &VideoInfo) -> Result<Self> {
        let missing = || REGIONS.reject("say what to hide, as in `mask=0.7 0 0.3 0.25`.");
        let regions = args.given(&REGIONS).or(args.given(&ROI).map(|_| Vec::new()));
        let (regions, colour) = (regions.ok_or_else(missing)?, args.get(&COLOUR));
        let reason = "a translucent colour hides nothing; leave out the alpha, or use `drawbox`.";
        ensure!(colour[3] == u8::MAX, COLOUR.reject(reason));
        let (mode, cells) = (args.get(&MODE), args.get(&CELLS) as usize);
        Ok(Self { info: *info, regions, mode, cells, colour: code_values(info, colour) })
    }

    /// The layout of the fixed regions together with these boxes.
    fn layout(&self, boxes: &[Rect]) -> Layout {
        let region = |&Rect { start: [x, y], end: [right, bottom] }: &Rect| {
            Region::rectangle(x, y, right - x, bottom - y)
        };
        let regions = Vec::from_iter(self.regions.iter().cloned().chain(boxes.iter().map(region)));
        Layout::new(&regions, &self.info, self.cells)
    }

    /// Makes each frame's table. It is the same `Arc`, and so is not uploaded, while no box moves.
    fn tables(
        self,
        watch: BoxWatch,
        margin: f64,
        measured: usize,
    ) -> impl Fn() -> Arc<Raster> + Clone {
        let latest = Arc::new(Mutex::new(None::<(Vec<Rect>, Arc<Raster>)>));
        move || {
            let (boxes, mut latest) = (watch.boxes(margin), lock(&latest));
            latest.take_if(|(earlier, _)| *earlier != boxes);
            let (_, table) = latest.get_or_insert_with(|| {
                let words = bytemuck::cast_slice(&self.layout(&boxes).table(measured)).to_vec();
                (boxes, Arc::new(Raster { width: words.len(), height: 1, words }))
            });
            table.clone()
        }
    }
}

/// The passes are the same for any regions and any mode, so that a live change compiles nothing.
fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let mask = Mask::new(args, &input.info)?;
    let layout = mask.layout(&[]);
    if layout.regions.len() < mask.regions.len() {
        planner.notice("mask: a region lies outside the picture, so it hides nothing");
    }
    let watch = args.get(&ROI).map(|labels| planner.watch_boxes(input, labels)).transpose()?;
    let (measured, cells) = match mask.mode {
        Mode::Fill => (0, 1),
        _ => {
            (layout.regions.len() + watch.as_ref().map_or(0, |_| MEASURED_BOXES), mask.cells.pow(2))
        }
    };
    let table = layout.table(measured);
    let fixed = planner.constant(table.len(), 1, Sample::I32, &table);
    let moving = watch.map(|watch| mask.clone().tables(watch, args.get(&MARGIN), measured));
    let with_table: &dyn Fn(PassBuilder) -> PassBuilder = &|pass| match moving.clone() {
        Some(table) => pass.upload(Arc::new(move |_| Ok(table()))),
        None => pass.input(fixed),
    };
    Ok(input.map(|component, plane| {
        let means = planner.plane(cells, measured.max(1), Sample::F32);
        let shift = layout.shift(component);
        planner.by_schedule(|planner, schedule| {
            let grid = reduction::groups(schedule, means.width, means.height);
            let pass = planner.pass(&MEANS, "mask_means").grid(grid);
            with_table(pass.output(means).input(plane)).value(shift).run();
        });
        with_table(planner.pass(&SOURCE, "mask").lanes(Lanes::Wide).input(means))
            .value(shift)
            .int(mask.mode as i32)
            .int(mask.colour[component])
            .map(&[plane])
    }))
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

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let mask = Mask::new(args, &input.info)?;
    let (layout, Mask { mode, colour, .. }) = (mask.layout(&[]), mask);
    Ok(input.map(|component, plane| {
        let shift = layout.shift(component);
        let mosaics =
            Vec::from_iter(layout.regions.iter().map(|&it| Mosaic::new(it, shift, plane)));
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let mut spans = layout.rows[(y >> shift[1]) as usize].iter();
            match spans.rfind(|span| (span.start..span.end).contains(&(x >> shift[0]))) {
                None => plane.at(x, y),
                Some(_) if mode == Mode::Fill => colour[component],
                Some(span) => input.rounded(mosaics[span.region].at(mode, x, y)),
            }
        })
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::Chain;
    use crate::format::PixelFormat;
    use crate::plan::{Action, Schedule};

    #[test]
    fn no_option_changes_a_program() {
        let programs = |options: &str| {
            let chain = Chain::parse(&format!("eq=1.2,mask={options},negate")).unwrap();
            let plan = chain.plan(&VideoInfo::new(PixelFormat::NV12, 640, 360)).unwrap();
            let lowered = [Schedule::Cpu, Schedule::Gpu].map(|it| plan.lowered(it));
            let steps = lowered.iter().flat_map(|plan| plan.steps());
            Vec::from_iter(steps.filter_map(|step| match &step.action {
                Action::Pass(pass) => Some(pass.program.clone()),
                _ => None,
            }))
        };
        for options in
            ["0 0 1 1:fill:red", "0 0 0.1 0.1|0 0 1 0 1 1:blur", "0 0 1 1:2:cells=2", "roi=all"]
        {
            assert!(programs(options) == programs("none"), "{options}");
        }
    }

    #[test]
    fn interlaced_chroma_is_hidden_in_both_fields() {
        let info = VideoInfo { interlaced: true, ..VideoInfo::new(PixelFormat::I420, 16, 16) };
        let layout = Layout::new(&[Region::rectangle(0.0, 6.0 / 16.0, 1.0, 1.0 / 16.0)], &info, 1);
        let is_hidden =
            |component, y: usize| !layout.rows[y >> layout.shift(component)[1]].is_empty();
        assert_eq!(Vec::from_iter((0..16).filter(|&y| is_hidden(0, y))), [4, 5, 6, 7]);
        assert_eq!(Vec::from_iter((0..8).filter(|&y| is_hidden(1, y))), [2, 3]);
    }
}
