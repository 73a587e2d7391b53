//! `hqdn3d`. Its arithmetic is in whole numbers of 16 bits, and gives FFmpeg's result exactly.

use anyhow::Result;

use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::format::PixelFormat;
use crate::param::{Args, Param};
use crate::plan::{Grid, Image, KernelSource, PassBuilder, Planner, Sample, Schedule};

const SOURCE: KernelSource = KernelSource::File("denoise/hqdn3d.cl");

const COLOURS: [bool; 4] = [true, true, true, false];

/// The rows and the columns that a CPU work-item walks side by side.
const CPU_ROWS: usize = 4;
const CPU_BAND: usize = 256;
/// The kernel may write this many rows and columns too many: its `ROWS` or its `BATCH`.
const PADDING: usize = 16;

const fn strength(name: &'static str, help: &'static str) -> Param<f64> {
    Param::float(name, help, 0.0, 0.0..=f64::MAX)
}

static STRENGTHS: [Param<f64>; 4] = [
    strength("luma_spatial", "Luma's smoothing within a frame; 0 means 4"),
    strength("chroma_spatial", "The same for chroma; 0 means 3/4 of luma's"),
    strength("luma_tmp", "Luma's smoothing over time; 0 means 1.5 times `luma_spatial`"),
    strength("chroma_tmp", "The same for chroma; 0 keeps the ratio of the spatial strengths"),
];

pub static HQDN3D: Filter = Filter {
    name: "hqdn3d",
    about: "Smooths small differences along rows, down columns and over time.",
    details: "A strength is the difference, in steps of an 8-bit picture, of which a quarter is \
        smoothed away. Alpha is left alone.",
    params: &[&STRENGTHS[0], &STRENGTHS[1], &STRENGTHS[2], &STRENGTHS[3]],
    examples: &["hqdn3d", "hqdn3d=2:1.5:6:4.5"],
    trials: &["hqdn3d=12:5:30"],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

/// The low bits of a difference that its table ignores.
fn coarse_bits(format: PixelFormat) -> u32 {
    if format.depth == 16 { 0 } else { 4 }
}

/// Returns the spatial and the temporal table, for luma and then for chroma.
fn tables(args: &Args, format: PixelFormat) -> [[Vec<i16>; 2]; 2] {
    let given = |index: usize, default| match args.get(&STRENGTHS[index]) {
        0.0 => default,
        strength => strength,
    };
    let luma = given(0, 4.0);
    let (chroma, luma_temporal) = (given(1, luma * 0.75), given(2, luma * 1.5));
    [[luma, luma_temporal], [chroma, given(3, luma_temporal * chroma / luma)]]
        .map(|pair| pair.map(|strength| table(strength, coarse_bits(format))))
}

/// Returns how far a value moves toward the previous result, for each difference from the most
/// negative up. That is the difference times a power of their similarity.
fn table(strength: f64, coarse_bits: u32) -> Vec<i16> {
    // The limit on the strength keeps the entries within 16 bits.
    let power = 0.25_f64.ln() / (1.0 - strength.min(252.0) / 255.0 - 1e-5).ln();
    let step = f64::from(1 << coarse_bits);
    let entry = |index: i32| {
        let difference = f64::from(index) * step + (step - 1.0) / 2.0;
        let similarity = (1.0 - difference.abs() / (255.0 * 256.0)).max(0.0);
        (difference * similarity.powf(power)).round_ties_even() as i16
    };
    let half = 1 << (16 - coarse_bits);
    (-half..half).map(entry).collect()
}

fn pass<'a>(
    planner: &'a mut Planner,
    entry: &str,
    [bits, rows, band]: [usize; 3],
) -> PassBuilder<'a> {
    let pass = planner.pass(&SOURCE, entry);
    pass.define("COARSE_BITS", bits).define("ROWS", rows).define("BAND", band)
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let format = input.info.format;
    let [luma, chroma] = &tables(args, format);
    let output = input.map_chosen(COLOURS, |plane| planner.plane_like(plane));
    for (component, (&from, &to)) in input.planes.iter().zip(&output.planes).take(3).enumerate() {
        let [spatial, temporal] = components::by_role([luma, chroma, luma], format, component);
        let smoothed_rows = planner.plane(from.width + PADDING, from.height + PADDING, Sample::U16);
        let history = planner.state(from.width, from.height, Sample::U16);
        planner.by_schedule(|planner, schedule| {
            let (rows, band, group) = match schedule {
                Schedule::Cpu => (CPU_ROWS, CPU_BAND, [1, 1]),
                Schedule::Gpu => (1, 1, [32, 1]),
            };
            let grid = |items| Grid::ItemsInGroups { count: [items, 1], group };
            let sizes = [coarse_bits(format) as usize, rows, band];
            let along = pass(planner, "along_rows", sizes).grid(grid(from.height.div_ceil(rows)));
            along.output(smoothed_rows).input(from).table(spatial).run();
            let down = pass(planner, "down_columns", sizes).grid(grid(from.width.div_ceil(band)));
            (down.outputs(&[to, history.next]).inputs(&[smoothed_rows, history.previous, from]))
                .fresh(history)
                .table(spatial)
                .table(temporal)
                .run();
        });
    }
    Ok(output)
}

fn reference(args: &Args, clip: &[Picture]) -> Result<Vec<Picture>> {
    let format = clip[0].info.format;
    let ([luma, chroma], spare_bits) = (&tables(args, format), 16 - format.depth);
    let refined = |code: i32| code << spare_bits | ((1 << spare_bits) - 1) >> 1;
    let smoothed = |value: i32, previous: i32, table: &[i16]| {
        let index = (previous - value + (1 << 16)) >> coarse_bits(format);
        (value + i32::from(table[index as usize])).clamp(0, u16::MAX.into())
    };
    let mut history = Vec::from_iter(
        clip[0]
            .planes
            .iter()
            .map(|plane| Vec::from_iter(plane.values.iter().copied().map(refined))),
    );
    let mut denoise = |component: usize, plane: &Samples| {
        if !COLOURS[component] {
            return plane.clone();
        }
        let [spatial, temporal] = components::by_role([luma, chroma, luma], format, component);
        let (mut left, mut above) = (0, vec![0; plane.width]);
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let value = refined(plane.at(x, y));
            left = match (x, y) {
                (0, 0) => smoothed(value, value, spatial),
                (0, _) => value,
                _ => smoothed(value, left, spatial),
            };
            let above = &mut above[x as usize];
            *above = if y == 0 { left } else { smoothed(left, *above, spatial) };
            let earlier = &mut history[component][y as usize * plane.width + x as usize];
            *earlier = smoothed(*above, *earlier, temporal);
            *earlier >> spare_bits
        })
    };
    Ok(clip.iter().map(|picture| picture.map(&mut denoise)).collect())
}
