//! `fade`.

use anyhow::Result;

use crate::filters::format::{convert, convert_picture, with_alpha};
use crate::filters::geometry::code_values;
use crate::filters::ratio::as_float;
use crate::filters::time::running;
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Family, Fraction, Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{
    DEFAULT_RATE, Image, KernelSource, Lanes, Planner, SECOND, TIMESTAMP_SLACK, frames_time,
};

const SOURCE: KernelSource = KernelSource::File("weighted_sum.cl");

const MAX_FRAMES: i64 = i32::MAX as i64;
const BLACK: [u8; 4] = [0, 0, 0, 255];

const IS_OUT: Param<bool> =
    Param::choice("type", "The direction", "in", &[("in", false), ("out", true)]).aliases(&["t"]);
const START_FRAME: Param<i64> =
    Param::int("start_frame", "The frame at which it starts", 0, 0..=MAX_FRAMES).aliases(&["s"]);
const FRAMES: Param<i64> =
    Param::int("nb_frames", "How many frames it takes", 25, 1..=MAX_FRAMES).aliases(&["n"]);
const ALPHA: Param<bool> =
    Param::flag("alpha", "Fades only alpha, which is added if there is none", false);
const START_TIME: Param<i64> =
    Param::duration("start_time", "The time at which it starts", "0").aliases(&["st"]);
const DURATION: Param<i64> =
    Param::duration("duration", "How long it takes, in place of `nb_frames`", "0").aliases(&["d"]);
const COLOUR: Param<[u8; 4]> =
    Param::colour("color", "The colour to fade from or to", "black").aliases(&["c"]);

pub static FADE: Filter = Filter {
    name: "fade",
    about: "Fades the picture in from a colour, or out to one.",
    details: "The colour shows before a fade in, and after a fade out. The video keeps its format, \
        where FFmpeg converts to RGB for any colour but black. As in FFmpeg, a fade to black on \
        packed RGB takes alpha with it. A still picture that meets a video fades as a video does.",
    params: &[&IS_OUT, &START_FRAME, &FRAMES, &ALPHA, &START_TIME, &DURATION, &COLOUR],
    examples: &["fade=in:0:30", "fade=t=out:st=4:d=1:c=white", "fade=in:d=0.5:alpha=1"],
    trials: &["fade=out:0:3:c=orange", "fade=d=0.1:alpha=1"],
    changes_with: &[(ALPHA.name(), Aspect::Format)],
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

/// A fade depends only on each frame's number and time, so it survives a seek or a live change.
#[derive(Clone, Copy)]
struct Ramp {
    is_out: bool,
    start_frame: i64,
    frames: i64,
    start_time: i64,
    duration: i64,
    rate: Fraction,
}

impl Ramp {
    fn new(args: &Args, info: &VideoInfo) -> Self {
        Self {
            is_out: args.get(&IS_OUT),
            start_frame: args.get(&START_FRAME),
            frames: args.get(&FRAMES),
            start_time: args.get(&START_TIME),
            duration: args.get(&DURATION),
            rate: info.rate.unwrap_or(DEFAULT_RATE),
        }
    }

    /// How much of the picture shows, from 0 to 1.
    fn gain(&self, moment: &Moment) -> f64 {
        let number = moment.number as i64;
        let time = moment.timing.pts.unwrap_or_else(|| frames_time(number, self.rate));
        let (frames, time) = (number - self.start_frame, time - self.start_time);
        // A start in frames may have a length in seconds, and the reverse.
        let (starts_by_frame, starts_by_time) = (self.start_frame > 0, self.start_time > 0);
        let progress = if frames < 0 || starts_by_time && time < -TIMESTAMP_SLACK {
            0.0
        } else if self.duration > 0 {
            let is_counted = starts_by_frame && !starts_by_time;
            let time = if is_counted { frames_time(frames, self.rate) } else { time };
            time as f64 / self.duration as f64
        } else if starts_by_time && !starts_by_frame {
            let seconds = (time + TIMESTAMP_SLACK) as f64 / SECOND as f64;
            (seconds * as_float(self.rate)).floor() / self.frames as f64
        } else {
            frames as f64 / self.frames as f64
        };
        (if self.is_out { 1.0 - progress } else { progress }).clamp(0.0, 1.0)
    }
}

fn output_of(args: &Args, input: &VideoInfo) -> VideoInfo {
    if args.get(&ALPHA) { with_alpha(input) } else { *input }
}

/// Returns the code value that each component fades to, or `None` if it stays as it is.
fn targets(args: &Args, info: &VideoInfo) -> [Option<f64>; 4] {
    let colour = args.get(&COLOUR);
    if args.get(&ALPHA) {
        return [None, None, None, Some(0.0)];
    }
    let [first, second, third, _] = code_values(info, colour).map(|code| Some(f64::from(code)));
    let is_packed_rgb = info.format.family == Family::Rgb && info.format.planes() == 1;
    [first, second, third, (is_packed_rgb && colour == BLACK).then_some(0.0)]
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let input = running(input, planner);
    let input = convert(&input, output_of(args, &input.info), planner);
    let (ramp, targets) = (Ramp::new(args, &input.info), targets(args, &input.info));
    Ok(input.map(|component, plane| {
        let Some(target) = targets[component] else { return plane };
        let weights = move |moment: &Moment| {
            let gain = ramp.gain(moment);
            [gain, 0.0, 0.0, target * (1.0 - gain)].map(|weight| weight as f32)
        };
        let pass = planner.pass(&SOURCE, "fade").depth(input.info.format.depth);
        pass.lanes(Lanes::Wide).per_frame(weights).map(&[plane])
    }))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let input = convert_picture(input, output_of(args, &input.info));
    let gain = Ramp::new(args, &input.info).gain(&input.moment);
    let targets = targets(args, &input.info);
    Ok(Picture::from_fn(input.info, input.moment, |component, x, y| {
        let value = f64::from(input.planes[component].at(x, y));
        let target = targets[component].unwrap_or(value);
        input.rounded(target + (value - target) * gain)
    }))
}
