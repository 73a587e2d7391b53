//! `loop` and `reverse`, which store frames to show them again.

use anyhow::{Result, ensure};

use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::param::{Args, Param};
use crate::plan::{
    DEFAULT_RATE, Edit, FrameSet, Image, Length, Pace, Pacer, Planner, Pull, Queue, frames_time,
};

const TIMES: Param<i64> = Param::int(
    "loop",
    "How many more times the part is shown; -1 is for as long as it is needed",
    0,
    -1..=i32::MAX as i64,
);
const SIZE: Param<i64> = Param::int("size", "The most frames in the part", 0, 0..=32767);
const START: Param<i64> = Param::int(
    "start",
    "The part's first frame, counted from 1 as FFmpeg does",
    0,
    0..=i32::MAX as i64,
);

pub static LOOP: Filter = Filter {
    name: "loop",
    about: "Repeats a part of a video.",
    details: "It stores the part, within the [memory limit](graphs.md#memory).",
    params: &[&TIMES, &SIZE, &START],
    examples: &["loop=2:50", "loop=-1:1,trim=duration=3"],
    trials: &["loop=2:2:2", "loop=1:99"],
    changes: &[Aspect::Time],
    plan: plan_loop,
    reference: Reference::Clip(looped),
    ..Filter::PLAIN
};

pub static REVERSE: Filter = Filter {
    name: "reverse",
    about: "Plays a video backwards.",
    details: "It stores all of it, within the [memory limit](graphs.md#memory).",
    examples: &["trim=end=5,reverse"],
    trials: &["reverse"],
    changes: &[Aspect::Time],
    plan: plan_reverse,
    reference: Reference::Clip(|_, input| {
        Ok(input.iter().rev().zip(input).map(|(it, place)| it.at(place.time())).collect())
    }),
    ..Filter::PLAIN
};

#[derive(Clone, Debug)]
struct Looper {
    /// The repeats that are left; negative for ever.
    times: i64,
    size: usize,
    /// The frames to pass before the part.
    skip: i64,
    part: Vec<FrameSet>,
    /// The next frame of the part, while it is being repeated.
    position: usize,
    shift: i64,
}

impl Pacer for Looper {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        if self.times == 0 || (self.part.len() < self.size && inputs[0].peek()?.is_some()) {
            let set = inputs[0].take()?;
            self.skip -= 1;
            self.part.extend(set.clone().filter(|_| self.times != 0 && self.skip < 0));
            return Ok(set.map(|set| set.later_by(self.shift)));
        }
        let Some((first, last)) = self.part.first().zip(self.part.last()) else { return Ok(None) };
        if self.position == 0 {
            self.shift += (last.end() - first.time()).max(frames_time(1, 1000.into()));
        }
        let set = self.part[self.position].clone().later_by(self.shift);
        self.position = (self.position + 1) % self.part.len();
        self.times -= i64::from(self.position == 0);
        if self.times == 0 {
            self.part.clear();
        }
        Ok(Some(set))
    }
}

fn plan_loop(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (times, size) = (args.get(&TIMES), args.get(&SIZE) as usize);
    if times == 0 {
        return Ok(input.clone());
    }
    ensure!(size > 0, SIZE.reject("say how many frames to repeat."));
    // People give the largest size to mean the whole input, so only a known length can refuse it.
    let stored = planner.frame_count(input).map(|frames| frames.min(size));
    let part = frames_time(stored.unwrap_or(size) as i64, input.info.rate.unwrap_or(DEFAULT_RATE));
    let length = if times < 0 {
        Length::Endless
    } else {
        planner.length(input).map(|it| Some(part.saturating_mul(times).saturating_add(it)))
    };
    let looper = Looper {
        times,
        size,
        skip: (args.get(&START) - 1).max(0),
        part: Vec::new(),
        position: 0,
        shift: 0,
    };
    let mut output = planner.pace_one(
        input,
        Pace::new(looper, Edit::Other).storing(stored.unwrap_or(1)).lasting(length),
    );
    output.info.rate =
        output.info.rate.or((planner.length(input) == Length::Still).then_some(DEFAULT_RATE));
    Ok(output)
}

/// Makes a video without an end of a still picture, and leaves any other as it is.
pub fn running(input: &Image, planner: &mut Planner) -> Image {
    if planner.length(input) != Length::Still {
        return input.clone();
    }
    let looper = Looper { times: -1, size: 1, skip: 0, part: Vec::new(), position: 0, shift: 0 };
    let mut output =
        planner.pace_one(input, Pace::new(looper, Edit::Other).storing(1).lasting(Length::Endless));
    output.info.rate.get_or_insert(DEFAULT_RATE);
    output
}

fn looped(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let start = ((args.get(&START) - 1).max(0) as usize).min(input.len());
    let part = &input[start..input.len().min(start + args.get(&SIZE) as usize)];
    let repeats = (0..args.get(&TIMES)).flat_map(|_| part);
    let pictures = input[..start].iter().chain(repeats).chain(&input[start..]);
    Ok(pictures.zip(0..).map(|(picture, number)| picture.at(number * input[0].end())).collect())
}

#[derive(Clone, Debug, Default)]
struct Reverser {
    held: Vec<FrameSet>,
    /// The frames' times and durations, which keep their order.
    places: std::collections::VecDeque<(i64, i64)>,
}

impl Pacer for Reverser {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        while let Some(set) = inputs[0].take()? {
            self.places.push_back((set.time(), set.duration()));
            self.held.push(set);
        }
        Ok(self
            .held
            .pop()
            .zip(self.places.pop_front())
            .map(|(set, (time, duration))| set.at(time).lasting(duration)))
    }
}

fn plan_reverse(_: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    ensure!(planner.length(input) != Length::Endless, "its input never ends: put `trim` before it");
    let pace = Pace::new(Reverser::default(), Edit::Other)
        .storing(planner.frame_count(input).unwrap_or(1));
    Ok(planner.pace_one(input, pace))
}
