//! `focus`.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;

use super::{Gray, with_colours};
use crate::filters::reduction::{self, Totals};
use crate::filters::{Filter, Picture, Reference};
use crate::format::{Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Lanes, PassBuilder, Planner, ReportFields, Schedule};

const SOURCE: KernelSource = KernelSource::File("neighbourhood/focus.cl");

const MAX_SCORE: i64 = 65535;

/// How many squares a 32-bit lane can add up, given that a Laplacian is under 2^10.
const SQUARES_IN_A_LANE: usize = 1 << 12;
/// A row is spread over at least this many lanes on any device.
const LANES: usize = 16;

const COLUMNS: Param<i64> = Param::int("cols", "The number of tile columns", 8, 1..=64);
const ROWS: Param<i64> = Param::int("rows", "The number of tile rows", 6, 1..=64);
const THRESHOLD: Param<f64> =
    Param::float("threshold", "A tile that scores less is blurred", 120.0, 0.0..=MAX_SCORE as f64);
const FILE: Param<Option<PathBuf>> =
    Param::output_file("file", "Where to write a line of JSON for each frame");

pub static FOCUS: Filter = Filter {
    name: "focus",
    about: "Scores the sharpness of each tile of a frame, and leaves the picture alone.",
    details: "A tile's score is five times the variance of its Laplacian plus the Laplacian's \
        greatest value, up to 65535. It is taken on the top 8 bits of luma, so one threshold serves \
        every depth. A frame is blurred when more than 90% of its tiles are; a dark or featureless \
        scene counts as blurred too. A frame with fewer pixels than tiles gets fewer tiles.\n\n\
        Each frame gives an element message named `focus` and, with `file`, a line such as \
        `{\"pts\":40000000,\"scores\":[312,97],\"blurred\":false}`. `pts` is in nanoseconds, or \
        `null` for a frame without a time, and `scores` goes row by row. The file may replace \
        an earlier report, but nothing else.",
    params: &[&COLUMNS, &ROWS, &THRESHOLD, &FILE],
    examples: &["focus=file=focus.jsonl", "focus=cols=4:rows=3:threshold=80"],
    plan,
    reference: Reference::Report(|args, inputs| reference(args, &inputs[0])),
    trials: &["focus=3:2", "focus=1:1:9000"],
    ..Filter::PLAIN
};

struct Tiles {
    /// The range of x that each column of tiles covers. `rows` holds the ranges of y.
    columns: Vec<Range<usize>>,
    rows: Vec<Range<usize>>,
    threshold: f64,
}

impl Tiles {
    fn new(args: &Args, info: &VideoInfo) -> Self {
        let spans = |length: usize, wanted: i64| {
            let count = length.min(wanted as usize);
            (0..count).map(|index| length * index / count..length * (index + 1) / count).collect()
        };
        Self {
            columns: spans(info.width, args.get(&COLUMNS)),
            rows: spans(info.height, args.get(&ROWS)),
            threshold: args.get(&THRESHOLD),
        }
    }

    /// Returns each tile's ranges of x and y, row by row.
    fn each(&self) -> impl Iterator<Item = (&Range<usize>, &Range<usize>)> {
        self.rows.iter().flat_map(|rows| self.columns.iter().map(move |columns| (columns, rows)))
    }

    /// Returns the number of horizontal bands into which a tile is cut. Each takes one work-group.
    fn bands(&self, schedule: Schedule) -> usize {
        let longest = |spans: &[Range<usize>]| spans.iter().map(Range::len).max().unwrap_or(1);
        let vectors = longest(&self.columns).div_ceil(LANES);
        let share = if schedule == Schedule::Cpu { SQUARES_IN_A_LANE } else { 512 };
        longest(&self.rows).div_ceil((share / vectors).max(1))
    }

    fn report(&self, totals: impl Iterator<Item = Totals>, moment: &Moment) -> ReportFields {
        let sizes = self.each().map(|(columns, rows)| (columns.len() * rows.len()) as i64);
        let scores: Vec<i64> =
            totals.zip(sizes).map(|(totals, size)| score(totals, size)).collect();
        let blurred = scores.iter().filter(|&&score| (score as f64) < self.threshold).count();
        let is_blurred = 10 * blurred > 9 * scores.len();
        ReportFields::from_iter([
            ("pts".to_owned(), moment.timing.pts.into()),
            ("scores".to_owned(), scores.into()),
            ("blurred".to_owned(), is_blurred.into()),
        ])
    }
}

/// Scores a tile of `count` pixels. The variance is taken about the mean's integer part.
fn score(Totals { sum, squares, max }: Totals, count: i64) -> i64 {
    let mean = sum / count;
    let deviations = squares - 2 * mean * sum + count * mean * mean;
    (5 * deviations / count + max).min(MAX_SCORE)
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let tiles = Tiles::new(args, &input.info);
    let count = tiles.each().count();
    let totals = reduction::totals(planner, count);
    planner.by_schedule(|planner, schedule| {
        let bands = tiles.bands(schedule);
        let parts = if bands > 1 { reduction::totals(planner, count * bands) } else { totals };
        let grid = reduction::groups(schedule, bands, count);
        with_colours(pass(planner, "measure_bands", input).grid(grid).output(parts), input)
            .int(tiles.columns.len())
            .int(tiles.rows.len())
            .int(bands)
            .run();
        if bands > 1 {
            let join =
                pass(planner, "join_bands", input).grid(reduction::groups(schedule, 1, count));
            join.output(totals).input(parts).int(bands).run();
        }
    });
    planner.read_back(totals, FOCUS.name, args.get(&FILE), move |bytes, moment| {
        let rows: &[[i64; reduction::FIELDS]] = bytemuck::cast_slice(bytes);
        tiles.report(rows.iter().map(|&row| row.into()), moment)
    });
    Ok(input.clone())
}

fn pass<'a>(planner: &'a mut Planner, entry: &str, input: &Image) -> PassBuilder<'a> {
    Gray::Luma.window(planner.pass(&SOURCE, entry), input, 1).lanes(Lanes::Wide)
}

fn reference(args: &Args, input: &Picture) -> Result<ReportFields> {
    let (tiles, gray) = (Tiles::new(args, &input.info), Gray::Luma.of(input));
    let at = |x, y| i64::from(gray.at(x, y) >> (input.info.format.depth - 8));
    let laplacian = |x, y| at(x, y - 1) + at(x - 1, y) + at(x + 1, y) + at(x, y + 1) - 4 * at(x, y);
    let totals = tiles.each().map(|(columns, rows)| {
        let row = |y| columns.clone().map(move |x| laplacian(x as i32, y as i32));
        let add = |Totals { sum, squares, max }, v: i64| Totals {
            sum: sum + v,
            squares: squares + v * v,
            max: max.max(v),
        };
        rows.clone().flat_map(row).fold(Totals::default(), add)
    });
    Ok(tiles.report(totals, &input.moment))
}
