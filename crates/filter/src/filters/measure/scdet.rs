//! `scdet`.

use anyhow::Result;

use super::change::{SceneChange, scene_score};
use super::{FILE, fields, keep_if, reports_on, seconds, time_of};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Detector, Image, Planner, ReportFields};

const THRESHOLD: Param<f64> =
    Param::float("threshold", "The least score of a cut", 10.0, 0.0..=100.0).aliases(&["t"]);
const ONLY_CUTS: Param<bool> =
    Param::flag("sc_pass", "Passes on only the first frame after each cut", false).aliases(&["s"]);

pub static SCDET: Filter = Filter {
    name: "scdet",
    about: "Finds the cuts between scenes.",
    details: "Each frame gives a [report](chains.md#reports) with `mafd`, its mean difference from \
        the frame before in percent; `score`, which is high where that jumps; and `cut`. The command \
        prints each cut's time and score. Most cuts score over 10, and steady motion under 8.",
    params: &[&THRESHOLD, &ONLY_CUTS, &FILE],
    examples: &["scdet", "scdet=t=14:file=cuts.jsonl", "scdet=sc_pass=1,scale=320:-2"],
    trials: &["scdet", "scdet=5:1"],
    changes_with: &[("sc_pass", Aspect::Time)],
    plan,
    reference: Reference::Reports(reference),
    ..Filter::PLAIN
};

struct Cuts {
    change: SceneChange,
    threshold: f64,
}

impl Cuts {
    fn new(args: &Args, input: VideoInfo) -> Self {
        Self { change: SceneChange(input), threshold: args.get(&THRESHOLD) }
    }
}

impl Detector for Cuts {
    /// The previous frame's `mafd`.
    type Memory = f64;

    fn frame(&self, previous: &mut f64, measures: &[u8], moment: &Moment) -> ReportFields {
        let mafd = self.change.mean(measures) * 100.0 / 256.0;
        let score = scene_score(mafd, std::mem::replace(previous, mafd));
        let is_cut = score >= self.threshold;
        let mut report =
            fields!("pts": moment.timing.pts, "mafd": mafd, "score": score, "cut": is_cut);
        if is_cut {
            let time = seconds(time_of(moment));
            report.extend(fields!("text": format!("time:{time} score:{score:.3}")));
        }
        report
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let cuts = Cuts::new(args, input.info);
    let measures = cuts.change.plan(input, planner);
    planner.detect(measures, SCDET.name, args.get(&FILE), cuts);
    if !args.get(&ONLY_CUTS) {
        return Ok(input.clone());
    }
    Ok(planner.pace_by_reports(input, keep_if("cut", planner.length(input))))
}

fn reference(args: &Args, input: &[Picture]) -> Result<(Vec<Picture>, Vec<ReportFields>)> {
    let cuts @ Cuts { change, .. } = Cuts::new(args, input[0].info);
    let reports = reports_on(input, cuts, |index| change.measure(input, index));
    let kept =
        input.iter().zip(&reports).filter(|(_, it)| it["cut"] == true || !args.get(&ONLY_CUTS));
    Ok((kept.map(|(picture, _)| picture.clone()).collect(), reports))
}
