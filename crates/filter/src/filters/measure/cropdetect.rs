//! `cropdetect`.

use anyhow::Result;

use super::{FILE, fields, reports_on, seconds, time_of};
use crate::filters::{Filter, Picture, Reference, reduction};
use crate::format::{Family, Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Detector, Image, KernelSource, Lanes, Planner, ReportFields, Sample};

const SOURCE: KernelSource = KernelSource::File("measure/cropdetect.cl");

/// The columns are first summed over this many rows, so that many work-items have a share.
const STRIP_ROWS: usize = 32;

const MAX: i64 = i32::MAX as i64;

const LIMIT: Param<f64> = Param::float(
    "limit",
    "A row or column is black up to this mean: a code value, or under 1 a share of the largest",
    24.0 / 255.0,
    0.0..=65535.0,
);
const ROUND: Param<i64> =
    Param::int("round", "The width and height are even, and multiples of this", 16, 0..=MAX);
const RESET: Param<i64> =
    Param::int("reset", "Starts afresh after this many frames; 0 never does", 0, 0..=MAX);
const SKIP: Param<i64> = Param::int("skip", "How many frames to ignore at the start", 2, 0..=MAX);
const RESET_COUNT: Param<i64> = Param::int("reset_count", "The same as `reset`", 0, 0..=MAX);
const OUTLIERS: Param<i64> =
    Param::int("max_outliers", "How many lines of a border may be brighter", 0, 0..=MAX);

const NO_VECTORS: &str = "only black borders are found, since filters get no motion vectors";
const MODE: Param<()> = Param::unsupported("mode", NO_VECTORS).accepting(&["black", "0"]);
const HIGH: Param<()> = Param::unsupported("high", NO_VECTORS);
const LOW: Param<()> = Param::unsupported("low", NO_VECTORS);
const MOTION: Param<()> = Param::unsupported("mv_threshold", NO_VECTORS);

pub static CROPDETECT: Filter = Filter {
    name: "cropdetect",
    about: "Finds the `crop` that removes black borders.",
    details: "The area grows to hold all that has not been black so far. The command prints it \
        whenever it changes, so the last line, such as `crop=1920:800:0:140`, is the answer. Once there \
        is an area, each frame gives a [report](chains.md#reports) with its outermost columns and rows \
        `x1`, `x2`, `y1` and `y2`, and the rounded `w`, `h`, `x` and `y`.",
    params: &[
        &LIMIT,
        &ROUND,
        &RESET,
        &SKIP,
        &RESET_COUNT,
        &OUTLIERS,
        &MODE,
        &HIGH,
        &LOW,
        &MOTION,
        &FILE,
    ],
    examples: &["cropdetect", "cropdetect=24:2:0", "cropdetect@left=reset=250:file=crop.jsonl"],
    trials: &["cropdetect=0.33:2:1:0", "cropdetect=0.4:3:max_outliers=2"],
    plan,
    reference: Reference::Reports(reference),
    ..Filter::PLAIN
};

/// Its measures are the sums of the columns, and then those of the rows.
struct Borders {
    size: [usize; 2],
    components: usize,
    limit: u32,
    round: usize,
    reset: u64,
    skip: u64,
    outliers: usize,
}

#[derive(Default)]
struct Findings {
    frames: u64,
    /// For each axis, the first and the last line of the picture. They are crossed while all is black.
    spans: Option<[(usize, usize); 2]>,
    latest_crop: String,
}

impl Borders {
    fn new(args: &Args, input: &VideoInfo) -> Self {
        let (limit, round) = (args.get(&LIMIT), args.get(&ROUND) as usize);
        let limit = if limit < 1.0 { limit * f64::from(input.format.peak()) } else { limit };
        Self {
            size: [input.width, input.height],
            components: if input.format.family == Family::Rgb { 3 } else { 1 },
            limit: limit.round_ties_even() as u32,
            round: if round <= 1 { 16 } else { round << (round % 2) },
            reset: args.given(&RESET_COUNT).unwrap_or(args.get(&RESET)) as u64,
            skip: args.get(&SKIP) as u64,
            outliers: args.get(&OUTLIERS) as usize,
        }
    }

    /// Widens a span by a frame whose lines, of `length` pixels, have these sums.
    fn widened(
        &self,
        (first, last): (usize, usize),
        sums: &[u32],
        length: usize,
    ) -> (usize, usize) {
        let is_bright = |&line: &usize| sums[line] / (length * self.components) as u32 > self.limit;
        // The picture begins with the run of bright lines in which the outliers are used up.
        let edge = |lines: &mut dyn Iterator<Item = usize>| {
            let (mut run, mut bright) = (None, 0);
            for line in lines {
                run = is_bright(&line).then(|| run.unwrap_or(line));
                bright += usize::from(run.is_some());
                if bright > self.outliers {
                    return run;
                }
            }
            None
        };
        let first = edge(&mut (0..first)).unwrap_or(first);
        (first, edge(&mut (first.max(last) + 1..sums.len()).rev()).unwrap_or(last))
    }

    /// Returns the even start and the rounded length of what is kept of a span.
    fn rounded(&self, (first, last): (usize, usize)) -> (usize, usize) {
        let start = first.next_multiple_of(2);
        let length = last + 1 - start;
        let excess = length % self.round;
        (start + (excess / 2).next_multiple_of(2), length - excess)
    }
}

impl Detector for Borders {
    type Memory = Findings;

    fn frame(&self, found: &mut Findings, measures: &[u8], moment: &Moment) -> ReportFields {
        found.frames += 1;
        let Some(number) = (found.frames - 1).checked_sub(self.skip) else {
            return ReportFields::new();
        };
        let [width, height] = self.size;
        let (columns, rows) = bytemuck::cast_slice(measures).split_at(width);
        let goes_on = self.reset == 0 || !number.is_multiple_of(self.reset);
        let [across, down] =
            found.spans.filter(|_| goes_on).unwrap_or(self.size.map(|it| (it - 1, 0)));
        let spans @ [(x1, x2), (y1, y2)] =
            [self.widened(across, columns, height), self.widened(down, rows, width)];
        found.spans = Some(spans);
        if x1 > x2 || y1 > y2 {
            return ReportFields::new();
        }
        let [(x, w), (y, h)] = spans.map(|span| self.rounded(span));
        let mut report = fields!(
            "pts": moment.timing.pts, "x1": x1, "x2": x2, "y1": y1, "y2": y2,
            "w": w, "h": h, "x": x, "y": y
        );
        let crop = format!("crop={w}:{h}:{x}:{y}");
        if crop != found.latest_crop {
            report.extend(fields!("text": format!("time:{} {crop}", seconds(time_of(moment)))));
            found.latest_crop = crop;
        }
        report
    }

    fn end(&self, found: Findings) -> ReportFields {
        let text = match found.spans {
            _ if !found.latest_crop.is_empty() => return ReportFields::new(),
            Some(_) => "every frame is black; try a lower `limit`",
            None => "every frame was skipped; try `skip=0`",
        };
        fields!("pts": null, "text": text)
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let borders @ Borders { size: [width, height], components, .. } =
        Borders::new(args, &input.info);
    let planes = [0, 1, 2].map(|component| input.planes[component % components]);
    let sums = planner.plane(width + height, 1, Sample::U32);
    planner.by_schedule(|planner, schedule| {
        let pass = planner.pass(&SOURCE, "sum_rows").lanes(Lanes::Wide);
        let pass = pass.grid(reduction::groups(schedule, 1, height));
        pass.output(sums.cropped(width, 0, height, 1)).inputs(&planes).int(components).run();
    });
    let strips = reduction::strips(planner, planes[0], STRIP_ROWS);
    reduction::sum_strips(planner, (&SOURCE, "sum_strips"), strips, |pass| {
        pass.inputs(&planes).int(components).int(STRIP_ROWS)
    });
    let columns = sums.cropped(0, 0, width, 1);
    reduction::sum_strips(planner, (&SOURCE, "join_strips"), columns, |pass| pass.input(strips));
    planner.detect(sums, CROPDETECT.name, args.get(&FILE), borders);
    Ok(input.clone())
}

fn reference(args: &Args, input: &[Picture]) -> Result<(Vec<Picture>, Vec<ReportFields>)> {
    let borders @ Borders { size: [width, height], components, .. } =
        Borders::new(args, &input[0].info);
    let sums = |index: usize| {
        let mut sums = vec![0; width + height];
        for plane in &input[index].planes[..components] {
            for (at, &value) in plane.values.iter().enumerate() {
                sums[at % width] += value as u32;
                sums[width + at / width] += value as u32;
            }
        }
        sums
    };
    Ok((input.to_vec(), reports_on(input, borders, sums)))
}
