//! `decimate`.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use super::{CLEAN_SOURCE, cell_size, largest_block, measured_and_clean, pads, refuse_enable};
use crate::filters::measure::change::{Kept, gap_between};
use crate::filters::measure::fields;
use crate::filters::reduction::{self, Bands};
use crate::filters::{Aspect, Filter, Junction, Picture, Reference, Samples};
use crate::format::{Family, Fraction, Timing, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Edit, FrameSet, Image, KernelSource, Lanes, Pace, Pacer, Planner, Pull, Queue};

const SOURCE: KernelSource = KernelSource::File("interlace/decimate.cl");

const CYCLE: Param<i64> = Param::int("cycle", "One of this many frames is dropped", 5, 2..=25);
const DUPLICATE: Param<f64> = Param::float(
    "dupthresh",
    "A frame is a duplicate if no block differs by this many percent",
    1.1,
    0.0..=100.0,
);
const SCENE: Param<f64> = Param::float(
    "scthresh",
    "A frame that differs by more percent than this is a cut, and goes if there is no duplicate",
    15.0,
    0.0..=100.0,
);
const BLOCK_WIDTH: Param<i64> =
    Param::int("blockx", "A block's width, a power of two", 32, 4..=512);
const BLOCK_HEIGHT: Param<i64> =
    Param::int("blocky", "A block's height, a power of two", 32, 4..=512);
const CHROMA: Param<bool> = Param::flag("chroma", "Whether chroma counts", true);
const MIXED: Param<bool> =
    Param::flag("mixed", "Leaves a cycle whole if it has no duplicate, so the rate varies", false);

pub static DECIMATE: Filter = Filter {
    name: "decimate",
    about: "Drops the frame of each cycle that is most like the one before it.",
    details: "After `fieldmatch`, that turns 29.97 frames a second back into film's 23.976. The frames \
        that stay are spread over their cycle's own time, so the sound keeps in step even where the \
        input has gaps. It holds a cycle of frames back.",
    params: &[
        &CYCLE,
        &DUPLICATE,
        &SCENE,
        &BLOCK_WIDTH,
        &BLOCK_HEIGHT,
        &CLEAN_SOURCE,
        &CHROMA,
        &MIXED,
    ],
    examples: &[
        "decimate",
        "fieldmatch,yadif=deint=interlaced,decimate",
        "decimate=cycle=6:mixed=1",
    ],
    trials: &["decimate=4:5", "decimate=2:2:9:4:8:chroma=0:mixed=1", "decimate=3:ppsrc=1"],
    changes: &[Aspect::Rate],
    junction: Some(Junction { pads, plan }),
    reference: Reference::Clips(reference),
    ..Filter::PLAIN
};

/// How a frame differs from the one before it.
#[derive(Clone, Copy, Debug)]
struct Difference {
    total: i64,
    in_block: i64,
}

/// The difference of a stream's first frame.
const UNLIKE: Difference = Difference { total: i64::MAX, in_block: i64::MAX };

#[derive(Clone, Copy, Debug)]
struct Rule {
    cycle: usize,
    duplicate: i64,
    scene: i64,
    is_mixed: bool,
}

impl Rule {
    fn new(args: &Args, input: &VideoInfo) -> Self {
        let percent = |option, samples: f64| {
            (f64::from(input.format.peak()) * samples * args.get(option) / 100.0) as i64
        };
        Self {
            cycle: args.get(&CYCLE) as usize,
            duplicate: percent(
                &DUPLICATE,
                (args.get(&BLOCK_WIDTH) * args.get(&BLOCK_HEIGHT)) as f64,
            ),
            scene: percent(&SCENE, (input.width * input.height) as f64),
            is_mixed: args.get(&MIXED),
        }
    }

    fn output(&self, input: VideoInfo) -> VideoInfo {
        let kept =
            Fraction::new((self.cycle - usize::from(!self.is_mixed)) as i64, self.cycle as i64);
        VideoInfo { rate: input.rate.map(|rate| rate * kept), ..input }
    }

    fn dropped(&self, cycle: &[Difference]) -> Option<usize> {
        let closest =
            (0..self.cycle).min_by_key(|&index| cycle.get(index).map(|it| it.in_block))?;
        if cycle.get(closest)?.in_block < self.duplicate {
            return Some(closest);
        }
        let cut = cycle.iter().rposition(|it| it.total > self.scene);
        (!self.is_mixed).then_some(cut.unwrap_or(closest))
    }

    /// Returns the frames of a cycle that stay, by their index, with their new times. The stream's
    /// last cycle may be short, and then loses no frame.
    fn survivors(&self, differences: &[Difference], timings: &[Timing]) -> Vec<(usize, Timing)> {
        let dropped = self.dropped(differences);
        let kept = (0..timings.len()).filter(|&index| Some(index) != dropped);
        if self.is_mixed && dropped.is_none() {
            return kept.map(|index| (index, timings[index])).collect();
        }
        // The new frame n starts n / (cycle - 1) of the way through the old frame n.
        let start = |number: usize| {
            let index = number.min(timings.len() - 1);
            let Timing { pts, duration, .. } = timings[index];
            let interval = || Some(timings.get(index + 1)?.pts? - pts?);
            let (length, steps) = (interval().or(duration).unwrap_or(0), self.cycle as i64 - 1);
            Some(pts? + length * (number - index) as i64 + length * number as i64 / steps)
        };
        let retimed = |(number, index): (usize, usize)| {
            let (pts, end) = (start(number), start(number + 1));
            let duration = end.zip(pts).map(|(end, pts)| end - pts).filter(|&it| it > 0);
            (index, Timing { pts, duration, ..timings[index] })
        };
        kept.enumerate().map(retimed).collect()
    }
}

#[derive(Clone, Debug)]
struct Cycles {
    rule: Rule,
    has_begun: bool,
    held: Vec<FrameSet>,
    differences: Vec<Difference>,
    due: VecDeque<FrameSet>,
}

impl Pacer for Cycles {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        if self.due.is_empty() {
            while self.held.len() < self.rule.cycle
                && let Some(mut set) = inputs[0].take()?
            {
                let measures = set.measures()?;
                let [total, in_block] =
                    ["total", "in_block"].map(|key| measures[key].as_i64().unwrap_or(0));
                let is_first = !std::mem::replace(&mut self.has_begun, true);
                self.differences.push(if is_first {
                    UNLIKE
                } else {
                    Difference { total, in_block }
                });
                self.held.push(set);
            }
            let timings = Vec::from_iter(self.held.iter().map(|set| set.moment.timing));
            for (index, timing) in self.rule.survivors(&self.differences, &timings) {
                self.held[index].moment.timing = timing;
                self.due.push_back(self.held[index].clone());
            }
            self.held.clear();
            self.differences.clear();
        }
        Ok(self.due.pop_front())
    }

    /// The frames keep their times, so that none runs into those that come after the pause.
    fn pause(&mut self, _next_pts: Option<i64>) {
        self.due.extend(self.held.drain(..));
        self.differences.clear();
    }
}

/// The size of the cells of each component that counts.
fn cells(args: &Args, input: &VideoInfo) -> Result<Vec<[usize; 2]>> {
    let ([width, height], format) = (cell_size(args, [&BLOCK_WIDTH, &BLOCK_HEIGHT])?, input.format);
    let has_three =
        format.family == Family::Rgb || (format.family == Family::Yuv && args.get(&CHROMA));
    let steps =
        (0..if has_three { 3 } else { 1 }).map(|component| format.subsampling_of(component));
    Ok(steps.map(|(across, down)| [width / across, height / down]).collect())
}

fn plan(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    refuse_enable(planner)?;
    let [measured, clean] = measured_and_clean(inputs, planner);
    let (rule, cells) = (Rule::new(args, &measured.info), cells(args, &measured.info)?);
    let kept = Kept::new(planner, &measured.planes[..cells.len()]);
    let strips = Vec::from_iter(kept.pairs().iter().zip(&cells).map(|(pair, &[_, rows])| {
        let strips = reduction::strips(planner, pair[0], rows);
        reduction::sum_strips(planner, (&SOURCE, "gaps_in_strips"), strips, |pass| {
            pass.inputs(pair).int(rows)
        });
        strips
    }));
    let blocks = Bands::of_totals(planner, 1);
    blocks.fill(planner, (&SOURCE, "gaps_in_blocks"), 0, |pass| {
        let widths = [0, 1].map(|component| cells.get(component).map_or(0, |it| it[0] as i32));
        pass.lanes(Lanes::Wide).inputs(&[0, 1, 2].map(|it| strips[it % strips.len()])).value(widths)
    });
    kept.replace(planner);

    let describe = |measures: &[u8], _: &_| {
        let totals = reduction::combined(measures);
        fields!("total": totals.sum, "in_block": totals.max)
    };
    let cycles = Cycles {
        rule,
        has_begun: false,
        held: Vec::new(),
        differences: Vec::new(),
        due: VecDeque::new(),
    };
    let pace = Pace::new(cycles, Edit::None).storing(rule.cycle).delaying(rule.cycle - 1);
    let output = planner.pace_by_measures(&clean, blocks.plane, Arc::new(describe), pace);
    Ok(vec![Image { info: rule.output(output.info), ..output }])
}

fn reference(args: &Args, inputs: &[Vec<Picture>]) -> Result<Vec<Vec<Picture>>> {
    let (measured, clean) = (&inputs[0], &inputs[inputs.len() - 1]);
    let (rule, cells) = (Rule::new(args, &measured[0].info), cells(args, &measured[0].info)?);
    let difference = |pair: &[Picture]| {
        let [before, now] = [0, 1].map(|it| &pair[it].planes[..cells.len()]);
        let gaps = before.iter().zip(now).map(|(a, b)| {
            Samples::from_fn(a.width, a.height, |x, y| (a.at(x, y) - b.at(x, y)).abs())
        });
        let in_block = largest_block(&Vec::from_iter(gaps.zip(cells.iter().copied())));
        Difference { total: gap_between(before, now), in_block }
    };
    let differences =
        Vec::from_iter([UNLIKE].into_iter().chain(measured.windows(2).map(difference)));
    let mut output = Vec::new();
    for (cycle, differences) in clean.chunks(rule.cycle).zip(differences.chunks(rule.cycle)) {
        let timings = Vec::from_iter(cycle.iter().map(|it| it.moment.timing));
        for (index, timing) in rule.survivors(differences, &timings) {
            let mut picture = cycle[index].clone();
            (picture.info, picture.moment.timing) = (rule.output(picture.info), timing);
            output.push(picture);
        }
    }
    Ok(vec![output])
}
