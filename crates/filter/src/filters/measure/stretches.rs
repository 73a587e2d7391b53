//! `blackdetect` and `freezedetect`, which find stretches of time.

use std::mem::replace;

use anyhow::{Result, ensure};

use super::change::{self, Kept, gap_between};
use super::{FILE, fields, reports_on, seconds, time_of};
use crate::filters::neighbourhood::{luma, luma_of};
use crate::filters::reduction::{self, Bands};
use crate::filters::{Filter, Picture, Reference};
use crate::format::{Moment, Range, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{
    Detector, Image, KernelSource, Lanes, Planner, ReportFields, SECOND, Sample, TIMESTAMP_SLACK,
};

const SOURCE: KernelSource = KernelSource::File("measure/blackdetect.cl");

const BLACK_SECONDS: Param<f64> =
    Param::float("black_min_duration", "The shortest stretch, in seconds", 2.0, 0.0..=f64::MAX)
        .aliases(&["d"]);
const BLACK_SHARE: Param<f64> = Param::float(
    "picture_black_ratio_th",
    "A frame is black if this share of its pixels is",
    0.98,
    0.0..=1.0,
)
.aliases(&["pic_th"]);
const BLACK_LEVEL: Param<f64> = Param::float(
    "pixel_black_th",
    "A pixel is black up to this luma, where 1 is white",
    0.1,
    0.0..=1.0,
)
.aliases(&["pix_th"]);
const ALPHA: Param<bool> = Param::flag("alpha", "Looks at alpha instead of luma", false);

pub static BLACKDETECT: Filter = Filter {
    name: "blackdetect",
    about: "Finds the stretches in which the picture is black.",
    details: "A [report](chains.md#reports) with `black_start` comes once a stretch is long enough. \
        One that also has `black_end` and `black_duration` comes when it or the stream ends. These are \
        in seconds, and the command prints both reports.",
    params: &[&BLACK_SECONDS, &BLACK_SHARE, &BLACK_LEVEL, &ALPHA, &FILE],
    examples: &["blackdetect", "blackdetect=d=0.5:pix_th=0.05:file=black.jsonl"],
    trials: &["blackdetect=0.05:0.6:0.5", "format=yuva420p,blackdetect=0:0.3:0.6:alpha=1"],
    plan: plan_black,
    reference: Reference::Reports(black_reference),
    ..Filter::PLAIN
};

const NOISE: Param<f64> = Param::float(
    "noise",
    "The mean difference that still counts as none, as a share of the full range or as `-60dB`",
    0.001,
    0.0..=1.0,
)
.aliases(&["n"]);
const FREEZE_TIME: Param<i64> =
    Param::duration("duration", "The shortest stretch", "2").aliases(&["d"]);

pub static FREEZEDETECT: Filter = Filter {
    name: "freezedetect",
    about: "Finds the stretches in which the picture stands still.",
    details: "Each frame is compared with the stretch's first, so a slow fade is no freeze. It \
        [reports](chains.md#reports) as `blackdetect` does, with `freeze_start`, `freeze_end` and \
        `freeze_duration`.",
    params: &[&NOISE, &FREEZE_TIME, &FILE],
    examples: &["freezedetect", "freezedetect=n=-50dB:d=0.5"],
    trials: &["freezedetect=0.014:0.05"],
    plan: plan_freeze,
    reference: Reference::Reports(freeze_reference),
    ..Filter::PLAIN
};

enum Kind {
    /// The measures count the black pixels, and this is the least count of a black frame.
    Black(f64),
    /// The measure is a flag, which is set if the picture has moved.
    Freeze,
}

struct Stretches {
    kind: Kind,
    min_duration: i64,
}

#[derive(Default)]
struct Stretch {
    start: Option<i64>,
    is_announced: bool,
    /// Where the latest frame ends.
    end: i64,
    /// The number of the frame that follows it, unless `enable=` leaves some out.
    next_number: u64,
}

impl Stretches {
    /// Returns the stretch's start, if it is long enough by `time`.
    fn found(&self, stretch: &Stretch, time: i64) -> Option<i64> {
        stretch.start.filter(|start| time - start + TIMESTAMP_SLACK >= self.min_duration)
    }

    /// The word that a report's keys start with.
    fn key(&self) -> &'static str {
        if matches!(self.kind, Kind::Freeze) { "freeze" } else { "black" }
    }

    fn announcement(&self, stretch: &mut Stretch, time: i64) -> Option<ReportFields> {
        let (start, key) =
            (self.found(stretch, time).filter(|_| !stretch.is_announced)?, self.key());
        let adjective = if matches!(self.kind, Kind::Freeze) { "frozen" } else { "black" };
        stretch.is_announced = true;
        let text = format!("{adjective} since {} s", seconds(start));
        Some(fields!("pts": time, format!("{key}_start"): seconds(start), "text": text))
    }

    fn conclusion(&self, stretch: &Stretch, time: i64) -> Option<ReportFields> {
        let (start, key) = (self.found(stretch, time)?, self.key());
        let times = [("start", start), ("end", time), ("duration", time - start)]
            .map(|(name, time)| (format!("{key}_{name}"), seconds(time)));
        let text = times.each_ref().map(|(name, time)| format!("{name}:{time}")).join(" ");
        let mut report = fields!("pts": time);
        report.extend(times.map(|(name, time)| (name, time.into())));
        report.extend(fields!("text": text));
        Some(report)
    }
}

impl Detector for Stretches {
    type Memory = Stretch;

    fn frame(&self, stretch: &mut Stretch, measures: &[u8], moment: &Moment) -> ReportFields {
        let time = time_of(moment);
        let end = replace(&mut stretch.end, time + moment.timing.duration.unwrap_or(0));
        let follows = replace(&mut stretch.next_number, moment.number + 1) == moment.number;
        let (belongs, may_begin) = match self.kind {
            Kind::Black(least) => (reduction::sums(measures)[0] as f64 >= least, false),
            // Any picture may be the first of a freeze.
            Kind::Freeze => (bytemuck::cast_slice::<u8, i32>(measures)[0] == 0, true),
        };
        if belongs && follows {
            stretch.start.get_or_insert(time);
            return self.announcement(stretch, time).unwrap_or_default();
        }
        let report = self.conclusion(stretch, if follows { time } else { end });
        (stretch.start, stretch.is_announced) = ((belongs || may_begin).then_some(time), false);
        report.unwrap_or_default()
    }

    fn end(&self, stretch: Stretch) -> ReportFields {
        self.conclusion(&stretch, stretch.end).unwrap_or_default()
    }
}

/// Returns the detector, and the brightest code value that is black.
fn black(args: &Args, input: &VideoInfo) -> Result<(Stretches, i32)> {
    let format = input.format;
    ensure!(
        !args.get(&ALPHA) || format.components.len() == 4,
        ALPHA.reject(format!("{format} has no alpha: leave this option out to look at luma"))
    );
    let (black, white) = match input.colour.range {
        Range::Limited if !args.get(&ALPHA) => {
            (16 << (format.depth - 8), 235 << (format.depth - 8))
        }
        _ => (0, format.peak() as i32),
    };
    let least = args.get(&BLACK_SHARE) * (input.width * input.height) as f64;
    let min_duration = (args.get(&BLACK_SECONDS) * SECOND as f64) as i64;
    let level = black + (args.get(&BLACK_LEVEL) * f64::from(white - black)) as i32;
    Ok((Stretches { kind: Kind::Black(least), min_duration }, level))
}

fn plan_black(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (detector, level) = black(args, &input.info)?;
    let plane = if args.get(&ALPHA) { input.planes[3] } else { luma(input, planner) };
    let counts = Bands::of_sums(planner, 1);
    counts.fill(planner, (&SOURCE, "count_dark"), 0, |pass| {
        pass.lanes(Lanes::Wide).input(plane).int(level)
    });
    planner.detect(counts.plane, BLACKDETECT.name, args.get(&FILE), detector);
    Ok(input.clone())
}

fn black_reference(args: &Args, input: &[Picture]) -> Result<(Vec<Picture>, Vec<ReportFields>)> {
    let (detector, level) = black(args, &input[0].info)?;
    let count = |index: usize| {
        let picture = &input[index];
        let plane = if args.get(&ALPHA) { picture.planes[3].clone() } else { luma_of(picture) };
        vec![plane.values.iter().filter(|&&it| it <= level).count() as i64, 0, 0, 0, 0, 0, 0, 0]
    };
    Ok((input.to_vec(), reports_on(input, detector, count)))
}

/// Returns the detector, and the largest sum of differences in a frozen picture.
fn freeze(args: &Args, input: &VideoInfo) -> (Stretches, i64) {
    let sizes = (0..input.format.components.len()).map(|it| input.component_size(it));
    let samples: usize = sizes.map(|(width, height)| width * height).sum();
    let limit = args.get(&NOISE) * (samples << input.format.depth) as f64;
    (Stretches { kind: Kind::Freeze, min_duration: args.get(&FREEZE_TIME) }, limit as i64)
}

fn plan_freeze(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (detector, limit) = freeze(args, &input.info);
    let (kept, has_moved) = (Kept::new(planner, &input.planes), planner.plane(1, 1, Sample::I32));
    let gaps = change::gaps(planner, &kept.pairs(), None);
    change::exceeds(planner, has_moved, (gaps, 1), limit).fresh(kept.state()).run();
    kept.replace_if(planner, has_moved);
    planner.detect(has_moved, FREEZEDETECT.name, args.get(&FILE), detector);
    Ok(input.clone())
}

fn freeze_reference(args: &Args, input: &[Picture]) -> Result<(Vec<Picture>, Vec<ReportFields>)> {
    let ((detector, limit), mut kept) = (freeze(args, &input[0].info), 0);
    let flag = |index: usize| {
        let has_moved =
            index == 0 || gap_between(&input[index].planes, &input[kept].planes) > limit;
        kept = if has_moved { index } else { kept };
        vec![-i32::from(has_moved)]
    };
    Ok((input.to_vec(), reports_on(input, detector, flag)))
}
