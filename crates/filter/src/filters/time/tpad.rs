//! `tpad`.

use anyhow::Result;

use crate::filters::geometry::{OUT_OF_SIGHT, code_values, placing_pass};
use crate::filters::ratio::as_float;
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Fraction, Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{
    DEFAULT_RATE, Edit, FrameSet, Image, Length, Pace, Pacer, Planner, Pull, Queue, Retiming,
    frames_time,
};

const MODES: &[(&str, bool)] = &[("add", false), ("clone", true)];

const START: Param<i64> = Param::int("start", "The frames to add before", 0, 0..=i32::MAX as i64);
const STOP: Param<i64> = Param::int(
    "stop",
    "The frames to add after; -1 is as many as are needed",
    0,
    -1..=i32::MAX as i64,
);
const CLONES_FIRST: Param<bool> = Param::choice(
    "start_mode",
    "Whether those before are of one colour, or the first frame",
    "add",
    MODES,
);
const CLONES_LAST: Param<bool> = Param::choice(
    "stop_mode",
    "Whether those after are of one colour, or the last frame",
    "add",
    MODES,
);
const START_DURATION: Param<i64> =
    Param::duration("start_duration", "The time to add before, in place of `start`", "0");
const STOP_DURATION: Param<i64> =
    Param::duration("stop_duration", "The time to add after, in place of `stop`", "0");
const COLOUR: Param<[u8; 4]> = Param::colour("color", "The colour of added frames", "black");

pub static TPAD: Filter = Filter {
    name: "tpad",
    about: "Adds frames before or after a video.",
    params: &[&START, &STOP, &CLONES_FIRST, &CLONES_LAST, &START_DURATION, &STOP_DURATION, &COLOUR],
    examples: &["tpad=start_duration=1", "tpad=stop_mode=clone:stop_duration=2"],
    trials: &["tpad=2:1:add:clone:color=teal", "tpad=start_mode=clone:start_duration=0.08"],
    changes: &[Aspect::Time],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

#[derive(Clone, Debug)]
struct Padder {
    rate: Fraction,
    before: i64,
    /// It is negative if the padding has no end.
    after: i64,
    clones_first: bool,
    clones_last: bool,
    /// The frames that have been added at the present end.
    added: i64,
    last: Option<FrameSet>,
}

impl Padder {
    fn new(args: &Args, input: &VideoInfo) -> Self {
        let rate = input.rate.unwrap_or(DEFAULT_RATE);
        let count = |frames: &Param<i64>, time: &Param<i64>| match args.get(time) {
            0 => args.get(frames),
            time => (super::seconds(time) * as_float(rate)).round() as i64,
        };
        let (before, after) = (count(&START, &START_DURATION), count(&STOP, &STOP_DURATION));
        Self {
            rate,
            before,
            after,
            clones_first: args.get(&CLONES_FIRST),
            clones_last: args.get(&CLONES_LAST),
            added: 0,
            last: None,
        }
    }

    fn add(&mut self, model: &FrameSet, is_clone: bool, start: i64) -> FrameSet {
        let [from, to] = [self.added, self.added + 1].map(|count| frames_time(count, self.rate));
        self.added += 1;
        let frames = if is_clone { model.frames.clone() } else { FrameSet::blank().frames };
        FrameSet { frames, ..model.clone() }.at(start + from).lasting(to - from)
    }
}

impl Pacer for Padder {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        match (inputs[0].peek()?, self.last.clone()) {
            (Some(first), None) if self.added < self.before => {
                Ok(Some(self.add(first, self.clones_first, 0)))
            }
            (Some(_), _) => {
                (self.last, self.added) = (
                    inputs[0].take()?.map(|set| set.later_by(frames_time(self.before, self.rate))),
                    0,
                );
                Ok(self.last.clone())
            }
            (None, Some(last)) if self.added != self.after => {
                Ok(Some(self.add(&last, self.clones_last, last.end())))
            }
            (None, _) => Ok(None),
        }
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let padder = Padder::new(args, &input.info);
    let Padder { rate, before, after, clones_first, clones_last, .. } = padder;
    let is_still = planner.length(input) == Length::Still;
    let length = if after < 0 {
        Length::Endless
    } else {
        planner.length(input).map(|it| Some(it + frames_time(before + after, rate)))
    };
    let edit =
        Edit::Retime(Retiming { stretch: 1.0, of_first: 0.0, offset: frames_time(before, rate) });
    let mut padded =
        planner.pace_one(input, Pace::new(padder, edit).repeating(true).lasting(length));
    padded.info.rate = padded.info.rate.or(is_still.then_some(rate));
    if (before == 0 || clones_first) && (after == 0 || clones_last) {
        return Ok(padded);
    }
    let fill = code_values(&input.info, args.get(&COLOUR));
    Ok(padded.map(|component, from| {
        let to = planner.plane_like(from);
        let corner = |moment: &Moment| if moment.has(0) { [0; 2] } else { OUT_OF_SIGHT };
        placing_pass(planner, from).per_frame(corner).int(fill[component]).pointwise(&[], &[to]);
        to
    }))
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let (first, last, fill) =
        (&input[0], &input[input.len() - 1], code_values(&input[0].info, args.get(&COLOUR)));
    let Padder { before, after, clones_first, clones_last, .. } = Padder::new(args, &first.info);
    let blank = Picture::from_fn(first.info, first.moment, |component, _, _| fill[component]);
    let [head, tail] = [(before, clones_first, first), (after, clones_last, last)]
        .map(|(count, is_clone, own)| vec![if is_clone { own } else { &blank }; count as usize]);
    let pictures = head.into_iter().chain(input).chain(tail);
    Ok(pictures.zip(0..).map(|(picture, number)| picture.at(number * first.end())).collect())
}
