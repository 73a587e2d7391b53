//! `idet`.

use std::collections::VecDeque;

use anyhow::Result;

use super::marks::{MarkAsMeasured, field_named, name_of};
use super::refuse_enable;
use crate::filters::measure::{FILE, fields, reports_on};
use crate::filters::reduction::{self, Bands};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Field, FieldMarks, Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{
    Detector, Edit, Fields, Image, KernelSource, Lanes, Pace, Planner, ReportFields,
};

const SOURCE: KernelSource = KernelSource::File("interlace/idet.cl");

const fn ratio(name: &'static str, help: &'static str, default: f64) -> Param<f64> {
    Param::float(name, help, default, -1.0..=f32::MAX as f64)
}

const INTERLACED: Param<f64> =
    ratio("intl_thres", "How many times better one field order must fit than the other", 1.04);
const PROGRESSIVE: Param<f64> = ratio(
    "prog_thres",
    "How many times better a progressive frame's own rows must fit than its neighbours'",
    1.5,
);
const REPEATED: Param<f64> =
    ratio("rep_thres", "How many times less than the other a repeated field must change", 3.0);
const HALF_LIFE: Param<f64> = ratio(
    "half_life",
    "After this many frames, a frame counts half in the running counts; 0 is never",
    0.0,
);
const CHECKED_FRAMES: Param<i64> = Param::int(
    "analyze_interlaced_flag",
    "Looks only at this many frames that are marked as interlaced. If most are not, all later marks are removed",
    0,
    0..=i32::MAX as i64,
);

pub static IDET: Filter = Filter {
    name: "idet",
    about: "Finds out whether frames are interlaced, and marks them so.",
    details: "`idet,yadif=deint=interlaced` thus deinterlaces just the frames that need it. The \
        command prints the totals at the end: `multiple` is the verdict to trust, and many repeated \
        fields mean telecine, which `fieldmatch` undoes.\n\n\
        Each frame gives a [report](chains.md#reports) with `single`, the verdict on it alone; \
        `multiple`, which changes only when the last few agree; `repeated`, the field that it shares \
        with the frame before; `marked`; and running counts such as `multiple_tff`. A last report has \
        the totals. It holds two frames back.",
    params: &[&INTERLACED, &PROGRESSIVE, &REPEATED, &HALF_LIFE, &CHECKED_FRAMES, &FILE],
    examples: &["idet", "idet,yadif=deint=interlaced"],
    trials: &["idet=1.01:1.01:1.02", "idet=half_life=2:analyze_interlaced_flag=3"],
    changes: &[Aspect::Rate],
    plan,
    reference: Reference::Reports(reference),
    ..Filter::PLAIN
};

#[derive(Clone, Copy, Default, PartialEq)]
enum Scan {
    TopFirst,
    BottomFirst,
    Progressive,
    #[default]
    Undetermined,
}

const SCANS: &[&str] = &["tff", "bff", "progressive", "undetermined"];

/// What is counted, and the answers that each has.
const QUESTIONS: [(&str, &[&str]); 3] =
    [("repeated", &["neither", "top", "bottom"]), ("single", SCANS), ("multiple", SCANS)];

/// How many frames have a say in the `multiple` verdict, and how many must agree to change it.
const RECENT_FRAMES: usize = 4;
const AGREEING_FRAMES: usize = 3;

struct Classifier {
    interlaced: f32,
    progressive: f32,
    repeated: f32,
    decay: f64,
    /// How many verdicts settle whether the stream's marks can be trusted, if that is the question.
    checks: Option<i64>,
}

#[derive(Default)]
struct History {
    recent: VecDeque<Scan>,
    verdict: Scan,
    /// For each question and answer, the number of frames: all of them, and with the old ones fading.
    totals: [[f64; 4]; 3],
    running: [[f64; 4]; 3],
    /// How many marks have been checked, and by how many the right ones outnumber the wrong.
    checked: i64,
    trust: i64,
}

impl Classifier {
    fn new(args: &Args) -> Self {
        let (half_life, checked) = (args.get(&HALF_LIFE), args.get(&CHECKED_FRAMES));
        Self {
            interlaced: args.get(&INTERLACED) as f32,
            progressive: args.get(&PROGRESSIVE) as f32,
            repeated: args.get(&REPEATED) as f32,
            decay: if half_life > 0.0 { (-half_life.recip()).exp2() } else { 1.0 },
            checks: (checked > 0).then_some((checked - 1).max(1)),
        }
    }

    /// Returns the frame's scan, and the index of the answer to which field is repeated.
    fn classify(&self, measures: &[u8]) -> (Scan, usize) {
        let [
            even_previous,
            even_next,
            even_own,
            even_change,
            odd_previous,
            odd_next,
            odd_own,
            odd_change,
        ] = reduction::sums(measures);
        let outweighs = |a: i64, factor: f32, b: i64| a as f32 > factor * b as f32;
        // With the top field first, the previous frame's top and the next one's bottom are furthest in time.
        let (top_first, bottom_first) = (even_previous + odd_next, odd_previous + even_next);
        let scan = if outweighs(top_first, self.interlaced, bottom_first) {
            Scan::TopFirst
        } else if outweighs(bottom_first, self.interlaced, top_first) {
            Scan::BottomFirst
        } else if outweighs(bottom_first, self.progressive, even_own + odd_own) {
            Scan::Progressive
        } else {
            Scan::Undetermined
        };
        let changes = [(odd_change, even_change), (even_change, odd_change)];
        let repeated =
            changes.iter().position(|&(other, own)| outweighs(other, self.repeated, own));
        (scan, repeated.map_or(0, |field| field + 1))
    }
}

impl History {
    fn add(&mut self, scan: Scan, repeated: usize, decay: f64) -> ReportFields {
        self.recent.truncate(RECENT_FRAMES - 1);
        self.recent.push_front(scan);
        let votes = Vec::from_iter(self.recent.iter().filter(|&&it| it != Scan::Undetermined));
        let needed = if self.verdict == Scan::Undetermined { 1 } else { AGREEING_FRAMES };
        if votes.len() >= needed && votes.iter().all(|&vote| vote == votes[0]) {
            self.verdict = *votes[0];
        }
        self.running.as_flattened_mut().iter_mut().for_each(|count| *count *= decay);
        let mut report = ReportFields::new();
        for (question, answer) in
            [repeated, scan as usize, self.verdict as usize].into_iter().enumerate()
        {
            self.totals[question][answer] += 1.0;
            self.running[question][answer] += 1.0;
            let (name, answers) = QUESTIONS[question];
            report.insert(name.into(), answers[answer].into());
        }
        report.extend(named(&self.running));
        report
    }
}

fn named(counts: &[[f64; 4]; 3]) -> impl Iterator<Item = (String, serde_json::Value)> {
    QUESTIONS.iter().zip(counts).flat_map(|((question, answers), counts)| {
        answers
            .iter()
            .zip(counts)
            .map(move |(answer, &count)| (format!("{question}_{answer}"), count.into()))
    })
}

impl Detector for Classifier {
    type Memory = History;

    fn frame(&self, history: &mut History, measures: &[u8], moment: &Moment) -> ReportFields {
        let (mut report, mut marked) =
            (fields!("pts": moment.timing.pts), moment.timing.first_field);
        if self.checks.is_some_and(|checks| history.checked >= checks) {
            marked = marked.filter(|_| history.trust >= 0);
        } else if self.checks.is_none() || marked.take().is_some() {
            let (scan, repeated) = self.classify(measures);
            report.extend(history.add(scan, repeated, self.decay));
            let vote;
            (marked, vote) = match history.verdict {
                Scan::TopFirst => (Some(Field::Top), 1),
                Scan::BottomFirst => (Some(Field::Bottom), 1),
                Scan::Progressive => (None, -1),
                Scan::Undetermined => (marked, 0),
            };
            history.checked += i64::from(vote != 0);
            history.trust += vote;
        }
        report.extend(fields!("marked": name_of(marked)));
        report
    }

    fn end(&self, History { totals, .. }: History) -> ReportFields {
        let lines = QUESTIONS.iter().zip(totals).map(|((question, answers), counts)| {
            let counts =
                answers.iter().zip(counts).map(|(answer, count)| format!("{answer}:{count}"));
            format!("{question} {}", Vec::from_iter(counts).join(" "))
        });
        let mut report = fields!("pts": null);
        report.extend(named(&totals));
        report.extend(fields!("text": Vec::from_iter(lines).join("\n")));
        report
    }
}

fn output(input: VideoInfo) -> VideoInfo {
    VideoInfo { field_marks: FieldMarks::Detected, ..input }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    refuse_enable(planner)?;
    let window = planner.window(input, Fields::Never);
    let misfits = Bands::of_sums(planner, input.planes.len());
    for component in 0..input.planes.len() {
        misfits.fill(planner, (&SOURCE, "field_misfits"), component, |pass| {
            pass.lanes(Lanes::Wide).inputs(&window.planes(component))
        });
    }
    planner.detect(misfits.plane, IDET.name, args.get(&FILE), Classifier::new(args));
    let marked = planner.pace_by_reports(&window.current, Pace::new(MarkAsMeasured, Edit::None));
    Ok(Image { info: output(input.info), ..marked })
}

fn reference(args: &Args, input: &[Picture]) -> Result<(Vec<Picture>, Vec<ReportFields>)> {
    let misfits = |index: usize| {
        let frames = [index.saturating_sub(1), (index + 1).min(input.len() - 1), index];
        let mut sums = vec![0; 8];
        for (component, own) in input[index].planes.iter().enumerate() {
            for (x, y) in
                (2..own.height as i32 - 2).flat_map(|y| (0..own.width as i32).map(move |x| (x, y)))
            {
                let [previous, next, now] = frames.map(|it| input[it].planes[component].at(x, y));
                let misfit = |value: i32| own.at(x, y - 1) + own.at(x, y + 1) - 2 * value;
                let terms = [misfit(previous), misfit(next), misfit(now), now - previous];
                let of_field = sums[y as usize % 2 * 4..].iter_mut();
                of_field.zip(terms).for_each(|(sum, term)| *sum += i64::from(term.abs()));
            }
        }
        sums
    };
    let reports = reports_on(input, Classifier::new(args), misfits);
    let marked = input.iter().zip(&reports).map(|(picture, report)| {
        let mut picture = Picture { info: output(picture.info), ..picture.clone() };
        picture.moment.timing.first_field = field_named(&report["marked"]);
        picture
    });
    Ok((marked.collect(), reports))
}
