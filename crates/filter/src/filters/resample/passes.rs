//! The passes of `resample.cl`, and their tables.

use super::Resampler;
use super::weights::{Taps, longest, padded_to_units};
use crate::format::MAX_SIDE;
use crate::plan::{Grid, KernelSource, Lanes, PassBuilder, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("resample.cl");
const HALVE: KernelSource = KernelSource::File("halve.cl");

/// The rows of a CPU work-item, and the most columns that it writes at once.
const STRIP: usize = 16;

/// How many units of unpacked input rows fit a CPU's L1 cache. resample.cl explains units.
const STAGED_UNITS: usize = 96;

/// The fractional bits of a fixed-point weight.
const WEIGHT_BITS: u32 = 14;

impl Resampler {
    /// Resamples a plane whose samples have `depth` bits.
    pub fn plan(&self, planner: &mut Planner, from: Plane, depth: u32) -> Plane {
        let to = planner.plane(self.horizontal.len(), self.vertical.len(), from.sample);
        if averages_pairs(&self.horizontal) && averages_pairs(&self.vertical) {
            planner
                .pass(&HALVE, "halve")
                .lanes(Lanes::Wide)
                .depth(depth)
                .output(to)
                .input(from)
                .run();
            return to;
        }
        planner.by_schedule(|planner, schedule| match schedule {
            Schedule::Cpu => self.in_strips(planner, from, to, depth),
            Schedule::Gpu => self.in_two_passes(planner, from, to, depth),
        });
        to
    }

    fn in_two_passes(&self, planner: &mut Planner, from: Plane, to: Plane, depth: u32) {
        let between = planner.plane(from.width, to.height, Sample::F32);
        let vertical = self.pass(planner, "resample_vertical", depth).output(between).input(from);
        with_tables_by_tap(vertical, &self.vertical, from.height).run();

        let grid = Grid::Items(to.width, to.height.div_ceil(Lanes::Standard.on_gpu()));
        let horizontal = self.pass(planner, "resample_horizontal", depth).grid(grid);
        with_tables_by_tap(horizontal.output(to).input(between), &self.horizontal, from.width)
            .run();
    }

    fn in_strips(&self, planner: &mut Planner, from: Plane, to: Plane, depth: u32) {
        let in_pairs = self.suits_fixed_point(depth);
        let unit = if in_pairs { 2 } else { 1 };
        let horizontal = padded_to_units(&self.horizontal, from.width, unit);
        let (vertical, rows_above) = self.vertical_in_units(from.height, unit);
        let is_staged = vertical.chunks(STRIP).all(|strip| is_worth_staging(strip, unit));
        self.pass(planner, "resample", depth)
            .define("IN_PAIRS", u8::from(in_pairs))
            .define("WEIGHT_BITS", WEIGHT_BITS)
            .define("STAGED_UNITS", if is_staged { STAGED_UNITS } else { 0 })
            .define("MAX_WIDTH", if from.width <= 4096 { 4096 } else { MAX_SIDE })
            .grid(Grid::Items(1, to.height.div_ceil(STRIP)))
            .output(to)
            .input(from)
            .table(&strip_table(&vertical, unit))
            .int(longest(&vertical) / unit)
            .int(-(rows_above as i32))
            .table(&strip_table(&horizontal, unit))
            .int(longest(&horizontal) / unit)
            .run();
    }

    /// Pads the vertical taps to whole units, and also returns how many rows above the plane the
    /// first unit starts. Starting pairs one row early sometimes needs fewer of them, as when
    /// halving.
    fn vertical_in_units(&self, height: usize, unit: usize) -> (Vec<Taps>, usize) {
        let starting = |above: usize| {
            let lowered = |taps: &Taps| Taps { first: taps.first + above, ..taps.clone() };
            let all: Vec<_> = self.vertical.iter().map(lowered).collect();
            (padded_to_units(&all, height + above, unit), above)
        };
        (0..unit).map(starting).min_by_key(|(all, _)| longest(all)).expect("a unit has a row")
    }

    fn pass<'a>(&self, planner: &'a mut Planner, entry: &str, depth: u32) -> PassBuilder<'a> {
        // Each addition to a float may lose 2^-25 of the peak, so many taps at a high depth need
        // compensated sums.
        let may_drift = self.max_taps() << depth > 1 << 23;
        planner.pass(&SOURCE, entry).depth(depth).define("KAHAN_SUMS", u8::from(may_drift))
    }

    fn max_taps(&self) -> usize {
        longest(&self.horizontal).max(longest(&self.vertical))
    }

    /// Whether 16-bit weights are fine enough, and no weight or sum can overflow.
    fn suits_fixed_point(&self, depth: u32) -> bool {
        let fits = |taps: &Taps| {
            let sizes = || taps.weights.iter().map(|weight| weight.abs());
            sizes().all(|size| size < 1.9) && sizes().sum::<f64>() < 3.9
        };
        depth <= 10
            && self.max_taps() << depth <= 2 << WEIGHT_BITS
            && self.horizontal.iter().chain(&self.vertical).all(fits)
    }
}

fn averages_pairs(all: &[Taps]) -> bool {
    all.iter().enumerate().all(|(index, taps)| taps.first == 2 * index && taps.weights == [0.5; 2])
}

fn with_tables_by_tap<'a>(pass: PassBuilder<'a>, all: &[Taps], size: usize) -> PassBuilder<'a> {
    let all = padded_to_units(all, size, 1);
    let count = longest(&all);
    let firsts: Vec<i32> = all.iter().map(|taps| taps.first as i32).collect();
    let weights = (0..count).flat_map(|tap| all.iter().map(move |taps| taps.weights[tap] as f32));
    pass.table(&firsts).table(&weights.collect::<Vec<_>>()).int(count)
}

/// Whether a strip's input rows should be unpacked in advance: they must fit in `STAGED_UNITS`, and
/// few may go unused.
fn is_worth_staging(strip: &[Taps], unit: usize) -> bool {
    let firsts = || strip.iter().map(|taps| taps.first);
    let rows = firsts().max().unwrap_or(0) - firsts().min().unwrap_or(0) + longest(strip);
    rows <= STAGED_UNITS * unit && rows <= STRIP * longest(strip)
}

/// Builds the CPU kernel's table for one axis: for each output sample, its first unit and then its
/// weights.
fn strip_table(all: &[Taps], unit: usize) -> Vec<i32> {
    let mut table = Vec::new();
    for index in 0..all.len().next_multiple_of(STRIP) {
        let Taps { first, weights } = &all[index.min(all.len() - 1)];
        table.push((first / unit) as i32);
        if unit == 2 {
            let fixed = fixed_point(weights);
            table.extend(fixed.chunks(2).map(|pair| i32::from(pair[0]) | i32::from(pair[1]) << 16));
        } else {
            table.extend(weights.iter().map(|&weight| (weight as f32).to_bits() as i32));
        }
    }
    table
}

/// Converts weights to fixed point. It rounds their running total and not each weight, so that they
/// still sum to exactly 1.
fn fixed_point(weights: &[f64]) -> Vec<u16> {
    let (mut exact, mut given) = (0.0, 0);
    let next = |weight: &f64| {
        exact += weight * f64::from(1 << WEIGHT_BITS);
        let step = exact.round() as i32 - given;
        given += step;
        step as u16
    };
    weights.iter().map(next).collect()
}
