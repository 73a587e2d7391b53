//! Giving each pixel a colour from a palette: the passes, and their reference.

use super::ENTRIES;
use super::pixels::{self, OPAQUE, alpha, rgb};
use crate::filters::Samples;
use crate::plan::{
    Grid, Image, KernelSource, Lanes, PassBuilder, Plane, Planner, Sample, Schedule, State,
};

const SOURCE: KernelSource = KernelSource::File("palette/dither.cl");

/// Error diffusion runs on bands of rows side by side. Each starts a few rows early, so that its
/// errors have built up by its first own row, and no seam shows.
const BAND_ROWS: usize = 64;
const LEAD_IN: usize = 8;
const OWN_ROWS: usize = BAND_ROWS - LEAD_IN;

/// A pixel that is held may have this many times the squared error of the nearest colour. So a
/// coarse palette holds more, and one that fits the picture well stays exact.
const HOLD_FACTOR: i32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Dither {
    None,
    Bayer,
    /// The divisor, and the weights of three rows of five pixels. The third is the current pixel.
    Diffusion(i32, [[i32; 5]; 3]),
}

pub struct Dithering {
    pub dither: Dither,
    pub bayer_scale: i32,
    pub strength: f64,
    /// Whether what lies outside the rectangle of changed pixels stays as it is.
    pub skips_unchanged: bool,
    pub alpha_threshold: i32,
    /// The squared error that a held pixel may have on top of that by `HOLD_FACTOR`. 0 holds none.
    pub hold: i32,
}

impl Dithering {
    /// What is added to the pixel at (x, y).
    fn offset(&self, x: i32, y: i32) -> i32 {
        let level =
            (0..3).fold(0, |level, bit| level << 2 | ((x ^ y) >> bit & 1) << 1 | x >> bit & 1);
        let offset = f64::from((level - 32) >> self.bayer_scale) * self.strength;
        if self.dither == Dither::Bayer { offset.round() as i32 } else { 0 }
    }

    /// Where a pixel's error goes, and how many 256ths of it.
    fn taps(&self) -> Vec<[i32; 4]> {
        let Dither::Diffusion(divisor, rows) = self.dither else { return Vec::new() };
        let tap = |(&weight, index): (&i32, i32)| {
            let part = (f64::from(256 * weight / divisor) * self.strength).round() as i32;
            (weight > 0).then_some([index % 5 - 2, index / 5, part, 0])
        };
        rows.as_flattened().iter().zip(0..).filter_map(tap).collect()
    }

    /// Makes the plane in which the passes search a palette.
    pub fn sort(&self, palette: &Image, planner: &mut Planner) -> Plane {
        let pixels = pixels::plane_for(&palette.info, planner);
        pixels::pack(palette, pixels, planner);
        let sorted = planner.plane(4 * ENTRIES, 2, Sample::I32);
        let pass = pass(planner, "sort_palette").grid(Grid::Items(ENTRIES, 1));
        pass.output(sorted).input(pixels).int(self.alpha_threshold).run();
        sorted
    }

    /// Returns a plane of pixels.
    pub fn plan(&self, input: &Image, sorted: Plane, planner: &mut Planner) -> Plane {
        let (width, height, taps) = (input.info.width, input.info.height, self.taps());
        // Without diffusion, a pixel that is unchanged comes out the same anyway.
        let skips_unchanged = self.skips_unchanged && !taps.is_empty();
        let mut plane = |is_kept: bool| {
            let state = is_kept.then(|| planner.state(width, height, Sample::I32));
            (state.map_or_else(|| pixels::plane_for(&input.info, planner), |it| it.next), state)
        };
        let (pixels, before) = plane(skips_unchanged);
        let (output, shown) = plane(skips_unchanged || self.hold > 0);
        pixels::pack(input, pixels, planner);
        let run = |pass: PassBuilder<'_>, add_own: &dyn Fn(PassBuilder<'_>) -> PassBuilder<'_>| {
            let pass = pass.output(output).inputs(&[pixels, sorted]);
            let pass = match shown {
                Some(shown) => pass.input(shown.previous).fresh(shown),
                None => pass.input(pixels).int(true),
            };
            add_own(pass.int(self.alpha_threshold).int(self.hold)).run();
        };
        if taps.is_empty() {
            let offsets = Vec::from_iter((0..128).map(|it| self.offset(it % 8, it / 16)));
            run(pass(planner, "dither_ordered"), &|pass| pass.table(&offsets));
            return output;
        }
        let changed = match before {
            Some(before) => changes(before, planner),
            None => planner.constant(
                4,
                1,
                Sample::I32,
                &[width, height, width, height].map(|it| it as i32),
            ),
        };
        planner.by_schedule(|planner, schedule| {
            let (lanes, items) = if schedule == Schedule::Cpu {
                (Lanes::Standard, 1)
            } else {
                (Lanes::One, BAND_ROWS)
            };
            let grid = Grid::Groups { count: [height.div_ceil(OWN_ROWS), 1], size: [items, 1] };
            let diffusion = pass(planner, "dither_diffused").lanes(lanes).grid(grid);
            run(diffusion, &|pass| pass.input(changed).table(&taps).int(taps.len()));
        });
        output
    }

    /// The reference for [`plan`](Self::plan). `last` has the input and the result before these.
    pub fn apply(&self, input: &Samples, palette: &[i32], last: Option<&[Samples; 2]>) -> Samples {
        let (width, height, taps) = (input.width as i32, input.height as i32, self.taps());
        let (mut xs, mut ys) = (0..width, 0..height);
        if let Some([before, _]) = last.filter(|_| self.skips_unchanged) {
            let changed = |x, y| input.at(x, y) != before.at(x, y);
            let span =
                |all: Vec<i32>| all.first().map_or(0..0, |&first| first..all[all.len() - 1] + 1);
            xs = span((0..width).filter(|&x| (0..height).any(|y| changed(x, y))).collect());
            ys = span((0..height).filter(|&y| (0..width).any(|x| changed(x, y))).collect());
        }
        let mut output = last.map_or(input, |[_, shown]| shown).clone();
        for top in (0..height).step_by(OWN_ROWS) {
            let mut wanted = Vec::from_iter(input.values.iter().map(|&pixel| rgb(pixel)));
            let rows = (top - LEAD_IN as i32).max(ys.start)..(top + OWN_ROWS as i32).min(ys.end);
            for (x, y) in rows.flat_map(|y| xs.clone().map(move |x| (x, y))) {
                let index = (y * width + x) as usize;
                let colour = wanted[index].map(|it| (it + self.offset(x, y)).clamp(0, 255));
                let shown = last.map(|[_, shown]| shown.values[index]);
                let chosen = self.choose(input.values[index], colour, palette, shown);
                if y >= top {
                    output.values[index] = chosen;
                }
                for &[dx, dy, part, _] in taps.iter().filter(|_| alpha(chosen) > 0) {
                    if xs.contains(&(x + dx)) && y + dy < height {
                        let next = &mut wanted[((y + dy) * width + x + dx) as usize];
                        for (c, own) in rgb(chosen).into_iter().enumerate() {
                            next[c] = (next[c] + (colour[c] - own) * part / 256).clamp(0, 255);
                        }
                    }
                }
            }
        }
        output
    }

    fn choose(&self, pixel: i32, colour: [i32; 3], palette: &[i32], shown: Option<i32>) -> i32 {
        let is_transparent = |pixel: &i32| alpha(*pixel) < self.alpha_threshold;
        if is_transparent(&pixel)
            && let Some(entry) = palette.iter().copied().rfind(is_transparent)
        {
            return entry & !OPAQUE;
        }
        let distance =
            |entry: i32| rgb(entry).iter().zip(colour).map(|(a, b)| (a - b).pow(2)).sum::<i32>();
        let opaque = palette.iter().copied().filter(|entry| !is_transparent(entry));
        let nearest = opaque.min_by_key(|&entry| (distance(entry), rgb(entry).iter().sum::<i32>()));
        let nearest = nearest.unwrap_or(palette[0]) | OPAQUE;
        let stays = |&it: &i32| {
            self.hold > 0
                && alpha(it) > 0
                && distance(it) < HOLD_FACTOR * distance(nearest) + self.hold
        };
        shown.filter(stays).unwrap_or(nearest)
    }
}

fn pass<'a>(planner: &'a mut Planner, entry: &str) -> PassBuilder<'a> {
    planner
        .pass(&SOURCE, entry)
        .depth(8)
        .define("BAND_ROWS", BAND_ROWS)
        .define("LEAD_IN", LEAD_IN)
        .define("HOLD_FACTOR", HOLD_FACTOR)
}

/// Finds the rectangle in which a state's pixels have changed, as the distances of its far sides
/// from the picture's right, bottom, left and top.
fn changes(pixels: State, planner: &mut Planner) -> Plane {
    let changed = planner.plane(size_of::<[i32; 4]>(), 1, Sample::U8);
    planner.fill(changed, 0);
    planner.by_schedule(|planner, schedule| {
        let Plane { width, height, .. } = pixels.next;
        let tile = if schedule == Schedule::Cpu { [width, 16] } else { [1, 32] };
        pass(planner, "find_changes")
            .grid(Grid::Items(width.div_ceil(tile[0]), height.div_ceil(tile[1])))
            .output(changed)
            .inputs(&[pixels.next, pixels.previous])
            .fresh(pixels)
            .value(tile.map(|it| it as i32))
            .run();
    });
    changed
}
