//! The passes of `resample.cl`, and their tables.

use super::Resampler;
use super::weights::{Taps, longest, padded_to_units};
use crate::format::MAX_SIDE;
use crate::plan::{Grid, KernelSource, Lanes, PassBuilder, Plane, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("scale/resample.cl");
const HALVE: KernelSource = KernelSource::File("scale/halve.cl");

/// The rows of a CPU work-item, and the most columns that it writes at once.
pub(super) const STRIP: usize = 16;

/// How many unpacked input rows of floats fit a CPU's L1 cache. Twice as many of shorts do.
pub(super) const STAGED_ROWS: usize = 96;

/// The fractional bits of a fixed-point weight.
pub(super) const WEIGHT_BITS: u32 = 14;

/// The weights with which `area` halves an axis, for centred samples and for co-sited chroma.
const CENTRED_AREA: [f64; 3] = [0.0, 0.5, 0.5];
const COSITED_AREA: [f64; 3] = [0.125, 0.5, 0.375];

impl Resampler {
    /// Resamples a plane whose samples have `depth` bits.
    pub fn plan(&self, planner: &mut Planner, from: Plane, depth: u32) -> Plane {
        let to = planner.plane(self.horizontal.len(), self.vertical.len(), from.sample);
        let halves = |weights| is_halved(&self.horizontal, weights);
        if is_halved(&self.vertical, CENTRED_AREA) && (halves(CENTRED_AREA) || halves(COSITED_AREA))
        {
            let pass = planner.pass(&HALVE, "halve").lanes(Lanes::Wide).depth(depth);
            pass.define("IS_COSITED", u8::from(halves(COSITED_AREA)))
                .define("SUM", if depth > 12 { "uint" } else { "ushort" })
                .input(from)
                .pointwise(&[], &[to]);
            return to;
        }
        planner.by_schedule(|planner, schedule| match schedule {
            Schedule::Cpu => self.in_strips(planner, from, to, depth),
            Schedule::Gpu => self.in_two_passes(planner, from, to, depth),
        });
        to
    }

    fn in_two_passes(&self, planner: &mut Planner, from: Plane, to: Plane, depth: u32) {
        let passes = self.passes(from, to, depth);
        passes.two(planner, |pass, axis| match axis {
            0 => with_tables_by_tap(pass, &self.horizontal, from.width),
            _ => with_tables_by_tap(pass, &self.vertical, from.height),
        });
    }

    fn in_strips(&self, planner: &mut Planner, from: Plane, to: Plane, depth: u32) {
        let in_pairs = self.suits_fixed_point(depth);
        let unit = if in_pairs { 2 } else { 1 };
        let horizontal = padded_to_units(&self.horizontal, from.width, unit);
        let vertical = padded_to_units(&self.vertical, from.height, 1);
        let staged_rows = STAGED_ROWS * unit;
        let is_staged = vertical.chunks(STRIP).all(|strip| is_worth_staging(strip, staged_rows));
        let vertical_units = |weights: &[f64]| match in_pairs {
            true => fixed_point(weights).into_iter().map(|weight| pair(weight, weight)).collect(),
            false => as_floats(weights),
        };
        let horizontal_units = |weights: &[f64]| match in_pairs {
            true => fixed_point(weights).chunks(2).map(|two| pair(two[0], two[1])).collect(),
            false => as_floats(weights),
        };
        self.passes(from, to, depth)
            .in_strips(planner, in_pairs, is_staged)
            .table(&strip_table(&vertical, 1, 1, vertical_units))
            .int(longest(&vertical))
            .table(&strip_table(&horizontal, unit, 4 / from.sample.bytes(), horizontal_units))
            .int(longest(&horizontal) / unit)
            .run();
    }

    fn passes(&self, from: Plane, to: Plane, depth: u32) -> Passes {
        Passes { from, to, depth, max_taps: self.max_taps() }
    }

    fn max_taps(&self) -> usize {
        longest(&self.horizontal).max(longest(&self.vertical))
    }

    /// Whether 16-bit weights are fine enough, and no weight or sum can overflow.
    fn suits_fixed_point(&self, depth: u32) -> bool {
        let fits = |taps: &Taps| taps.weights.iter().map(|weight| weight.abs()).sum::<f64>() < 1.99;
        is_fixed_point_precise(self.max_taps(), depth)
            && self.horizontal.iter().chain(&self.vertical).all(fits)
    }
}

pub(super) fn is_fixed_point_precise(max_taps: usize, depth: u32) -> bool {
    depth <= 10 && max_taps << depth <= 2 << WEIGHT_BITS
}

/// The passes for one plane, without their tables.
pub(super) struct Passes {
    pub from: Plane,
    pub to: Plane,
    pub depth: u32,
    pub max_taps: usize,
}

impl Passes {
    /// Plans the GPU's passes. `add_tables` gets the axis: 0 for horizontal, and 1 for vertical.
    pub fn two(
        &self,
        planner: &mut Planner,
        add_tables: impl Fn(PassBuilder<'_>, usize) -> PassBuilder<'_>,
    ) {
        let Self { from, to, .. } = *self;
        let between = planner.plane(from.width, to.height, Sample::F32);
        add_tables(self.pass(planner, "resample_vertical").output(between).input(from), 1).run();

        let grid = Grid::Items(to.width, to.height.div_ceil(Lanes::Standard.on_gpu()));
        let horizontal = self.pass(planner, "resample_horizontal").grid(grid);
        add_tables(horizontal.output(to).input(between), 0).run();
    }

    /// Starts the CPU's pass. The caller adds the vertical table, and then the horizontal one.
    pub fn in_strips<'a>(
        &self,
        planner: &'a mut Planner,
        in_pairs: bool,
        is_staged: bool,
    ) -> PassBuilder<'a> {
        let staged_rows = STAGED_ROWS * if in_pairs { 2 } else { 1 };
        self.pass(planner, "resample")
            .define("IN_PAIRS", u8::from(in_pairs))
            .define("WEIGHT_BITS", WEIGHT_BITS)
            .define("STAGED_ROWS", if is_staged { staged_rows } else { 0 })
            .define("MAX_WIDTH", if self.from.width <= 4096 { 4096 } else { MAX_SIDE })
            .grid(Grid::Items(1, self.to.height.div_ceil(STRIP)))
            .output(self.to)
            .input(self.from)
    }

    fn pass<'a>(&self, planner: &'a mut Planner, entry: &str) -> PassBuilder<'a> {
        // Each addition to a float may lose 2^-25 of the peak, so many taps at a high depth need
        // compensated sums.
        let may_drift = self.max_taps << self.depth > 1 << 23;
        planner.pass(&SOURCE, entry).depth(self.depth).define("KAHAN_SUMS", u8::from(may_drift))
    }
}

/// Whether each output sample `i` gives these weights to the input samples from `2i - 1` on.
fn is_halved(all: &[Taps], [before, on, after]: [f64; 3]) -> bool {
    all.iter().enumerate().all(|(index, taps)| match index {
        _ if index == 0 || before == 0.0 => {
            taps.first == 2 * index && taps.weights == [before + on, after]
        }
        _ => taps.first == 2 * index - 1 && taps.weights == [before, on, after],
    })
}

fn with_tables_by_tap<'a>(pass: PassBuilder<'a>, all: &[Taps], size: usize) -> PassBuilder<'a> {
    let all = padded_to_units(all, size, 1);
    let count = longest(&all);
    let firsts: Vec<i32> = all.iter().map(|taps| taps.first as i32).collect();
    let weights = (0..count).flat_map(|tap| all.iter().map(move |taps| taps.weights[tap] as f32));
    pass.table(&firsts).table(&weights.collect::<Vec<_>>()).int(count)
}

/// Whether a strip's input rows should be unpacked in advance: they must fit in `max_rows`, and few
/// may go unused.
fn is_worth_staging(strip: &[Taps], max_rows: usize) -> bool {
    let firsts = || strip.iter().map(|taps| taps.first);
    let rows = firsts().max().unwrap_or(0) - firsts().min().unwrap_or(0) + longest(strip);
    rows <= max_rows && rows <= STRIP * longest(strip)
}

/// Builds the CPU kernel's table for one axis, which resample.cl describes. An entry is for
/// `entry_samples` output samples, and a step reads `unit` input samples.
fn strip_table(
    all: &[Taps],
    unit: usize,
    entry_samples: usize,
    as_units: impl Fn(&[f64]) -> Vec<i32>,
) -> Vec<i32> {
    let mut table = Vec::new();
    for start in (0..all.len().next_multiple_of(STRIP)).step_by(entry_samples) {
        let entry = (start..start + entry_samples).map(|index| &all[index.min(all.len() - 1)]);
        table.extend(entry.clone().map(|taps| (taps.first / unit) as i32));
        let units: Vec<_> = entry.map(|taps| as_units(&taps.weights)).collect();
        table.extend((0..units[0].len()).flat_map(|step| units.iter().map(move |it| it[step])));
    }
    table
}

fn pair(low: u16, high: u16) -> i32 {
    i32::from(low) | i32::from(high) << 16
}

fn as_floats(weights: &[f64]) -> Vec<i32> {
    weights.iter().map(|&weight| (weight as f32).to_bits() as i32).collect()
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
