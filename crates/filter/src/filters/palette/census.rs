//! What the device gathers about a video's colours, in a small plane whose size does not depend on
//! the video's.
//!
//! A grid of cells is laid over the picture again and again, and each cell keeps one of the pixels
//! that fall on it, at random. That gives a weighted sample of the histogram, with no colour rounded
//! to a bin. A row of the plane has its cells' pixels, each with its importance in place of alpha,
//! and then each cell's total importance. A sample stands for that total over its own importance.
//!
//! A sample may miss a rare colour, so the last row is a hash set of all colours, followed by its
//! size. It is given up once it has more than a palette holds.

use std::collections::BTreeSet;

use super::pixels::{self, OPAQUE};
use super::{ENTRIES, quantise};
use crate::filters::Samples;
use crate::plan::{Grid, Image, KernelSource, PassBuilder, Plane, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("palette/census.cl");

const COLUMNS: usize = 256;
/// A pixel that differs from the one on its left is this much likelier to be drawn. Otherwise a plain
/// background would take most samples, and leave few for the text on it.
const DETAIL_IMPORTANCE: i32 = 16;
/// The work-items that fill the set.
const BANDS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    AllPixels,
    ChangedPixels,
    EachFrame,
}

impl Scope {
    /// The host's work grows with the cells, so there are fewer if it is done for each frame.
    fn rows(self) -> usize {
        if self == Self::EachFrame { 32 } else { 256 }
    }
}

pub fn plan(input: &Image, scope: Scope, planner: &mut Planner) -> Plane {
    let (width, height, rows) = (input.info.width, input.info.height, scope.rows());
    let census = planner.state(2 * COLUMNS, rows + 1, Sample::I32);
    let (pixels, before) = if scope == Scope::ChangedPixels {
        let state = planner.state(width, height, Sample::I32);
        (state.next, state.previous)
    } else {
        let pixels = pixels::plane_for(&input.info, planner);
        (pixels, pixels)
    };
    pixels::pack(input, pixels, planner);
    pass(planner, "draw_samples")
        .grid(Grid::Covering(COLUMNS, rows + 1))
        .output(census.next)
        .inputs(&[census.previous, pixels, before])
        .fresh(census)
        .int(scope != Scope::EachFrame)
        .int(scope == Scope::ChangedPixels)
        .run();
    pass(planner, "collect_colours")
        .grid(Grid::ItemsInGroups { count: [BANDS, 1], group: [8, 1] })
        .output(census.next.cropped(0, rows, 2 * COLUMNS, 1))
        .input(pixels)
        .run();
    census.next
}

fn pass<'a>(planner: &'a mut Planner, entry: &str) -> PassBuilder<'a> {
    let pass = planner.pass(&SOURCE, entry).depth(8).define("COLUMNS", COLUMNS);
    pass.define("DETAIL_IMPORTANCE", DETAIL_IMPORTANCE)
}

/// The reference for [`plan`], after these frames of pixels.
pub fn of(frames: &[Samples], scope: Scope) -> Vec<i32> {
    let rows = scope.rows();
    let (mut census, mut set) = (vec![0; 2 * COLUMNS * rows], BTreeSet::new());
    for (number, frame) in frames.iter().enumerate() {
        let before = frames[..number].last().filter(|_| scope == Scope::ChangedPixels);
        for (index, &pixel) in frame.values.iter().enumerate() {
            if pixels::alpha(pixel) == 0 || before.is_some_and(|it| it.values[index] == pixel) {
                continue;
            }
            if set.len() <= ENTRIES {
                set.insert(pixel | OPAQUE);
            }
            let (x, y) = (index % frame.width, index / frame.width);
            let (column, row) = (x % COLUMNS, y % rows);
            let cells = &mut census[2 * COLUMNS * row..];
            let importance =
                if pixel == frame.at(x as i32 - 1, y as i32) { 1 } else { DETAIL_IMPORTANCE };
            cells[COLUMNS + column] += importance;
            let (cell, total) = ((row * COLUMNS + column) as u32, cells[COLUMNS + column] as u32);
            let random =
                cell.wrapping_mul(0x2C1B_3C6D).wrapping_add(total).wrapping_mul(0x9E37_79B1);
            let random = (random ^ random >> 15).wrapping_mul(0x85EB_CA6B);
            if (random >> 8) as f32 * (total as f32) < (importance << 24) as f32 {
                cells[column] = pixel & !OPAQUE | importance << 24;
            }
        }
    }
    census.extend(&set);
    census.resize(2 * COLUMNS * (rows + 1) - 1, 0);
    census.push(set.len() as i32);
    census
}

/// Chooses at most `count` opaque colours.
pub fn colours(census: &[i32], count: usize) -> Vec<i32> {
    let (cells, set) = census.split_at(census.len() - 2 * COLUMNS);
    if let [slots @ .., size] = set
        && *size as usize <= count
    {
        return slots.iter().copied().filter(|&slot| slot != 0).collect();
    }
    let samples = cells.chunks(2 * COLUMNS).flat_map(|row| row.iter().zip(&row[COLUMNS..]));
    let weighted = |(&pixel, &total): (&i32, &i32)| {
        (total > 0).then(|| (pixels::rgb(pixel), total as f32 / pixels::alpha(pixel) as f32))
    };
    let chosen = quantise::choose(samples.filter_map(weighted), count);
    chosen
        .into_iter()
        .map(|[red, green, blue]| i32::from_le_bytes([red, green, blue, 255]))
        .collect()
}
