//! `zoompan`.
//!
//! A pacer repeats the frames, and a camera moves the window. They are apart so that a live change
//! can move the window while the pacer keeps its place.

use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};

use super::{HEIGHT_NAMES, Variables, WIDTH_NAMES};
use crate::filters::ratio::as_float;
use crate::filters::resample::window::{self, Window};
use crate::filters::scale::parse_size;
use crate::filters::time::{frame_rate, running};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Fraction, Moment, Repeat, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{
    DEFAULT_RATE, Edit, FrameSet, Image, Length, Pace, Pacer, Planner, Pull, Queue, Retiming,
    SECOND, frames_time, frames_within,
};
use crate::sync::lock;

/// The first `FIXED` never change, and `d` may use the four that follow them too.
const VARIABLES: &[&str] = &[
    "iw",
    "ih",
    "ow",
    "oh",
    "in_w",
    "in_h",
    "out_w",
    "out_h",
    "a",
    "sar",
    "dar",
    "hsub",
    "vsub",
    "in",
    "on",
    "in_time",
    "it",
    "out_time",
    "time",
    "ot",
    "frame",
    "duration",
    "pduration",
    "zoom",
    "pzoom",
    "x",
    "y",
    "px",
    "py",
];
const FIXED: usize = 13;

const ZOOM: Param<Expr> =
    Param::expr("zoom", "The magnification, from 1 to 10", "1", VARIABLES).aliases(&["z"]);
const X: Param<Expr> = Param::expr("x", "The window's left edge in the input", "0", VARIABLES);
const Y: Param<Expr> = Param::expr("y", "The window's top edge in the input", "0", VARIABLES);
const DURATION: Param<Expr> = Param::expr(
    "d",
    "How many frames each input frame makes",
    "90",
    VARIABLES.split_at(FIXED + 4).0,
);
const SIZE: Param<(usize, usize)> = Param::custom(
    "s",
    "The output's size",
    "hd720",
    "a size such as `1280x720` or `hd720`",
    parse_size,
);
const RATE: Param<Expr> = Param::expr(
    "fps",
    "The output's frames a second",
    "25",
    &["source_fps", "ntsc", "pal", "film", "ntsc_film"],
);

pub static ZOOMPAN: Filter = Filter {
    name: "zoompan",
    about: "Zooms into a picture and pans across it.",
    details: "The window moves by fractions of a pixel, so it does not jitter as FFmpeg's does, and \
        needs no `scale` before it. On a still picture it makes a clip of `d` frames. On video, give \
        `d=1:fps=source_fps`, and put `fps` before it if the rate varies. `zoom`, `x` \
        and `y` hold their last results, and are 1, 0 and 0 again for each input frame. `pzoom`, \
        `px` and `py` are the last results for the input frame before. A live change starts all six \
        afresh.",
    params: &[&ZOOM, &X, &Y, &DURATION, &SIZE, &RATE],
    examples: &[
        "zoompan=z='min(zoom+0.0015,1.5)':x=(iw-iw/zoom)/2:y=(ih-ih/zoom)/2:d=125",
        "zoompan=z=1+in_time/10:d=1:s=1280x720:fps=source_fps",
    ],
    trials: &[
        "zoompan=z=zoom*pzoom+0.3:x=px+on*0.7:y=ih/7:d=2-in/2:s=37x22:fps=30",
        "vflip,zoompan=z=1+it*9:x=iw:d=1:s=16x3",
    ],
    changes: &[Aspect::Size, Aspect::Rate, Aspect::Time],
    plan,
    reference: Reference::Clip(reference),
    max_error: 1,
    ..Filter::PLAIN
};

fn varies(expression: &Expr) -> bool {
    VARIABLES[FIXED..].iter().any(|name| expression.uses(name))
}

/// Makes `d` frames of each, at a constant rate from time 0 on.
#[derive(Clone, Debug)]
struct Repeater {
    variables: Variables,
    duration: Expr,
    rate: Fraction,
    /// How many frames it has taken, and how many it has made.
    taken: u64,
    made: i64,
    /// The last frame that it made.
    last: Option<FrameSet>,
}

impl Repeater {
    fn count(&self, variables: &Variables) -> u32 {
        (variables.eval(&self.duration) as u32).max(1)
    }

    /// Returns the moment of the frame after `last`, if it is made of the same input frame.
    fn again(&mut self, last: Moment) -> Option<Moment> {
        let repeat = Repeat { index: last.repeat.index + 1, ..last.repeat };
        (repeat.index < repeat.count).then(|| self.timed(Moment { repeat, ..last }))
    }

    /// Returns the moment of the first frame that is made of an input frame.
    fn first(&mut self, input: Moment) -> Moment {
        let repeat = Repeat { number: self.taken, pts: input.timing.pts, index: 0, count: 0 };
        self.taken += 1;
        let moment = self.timed(Moment { repeat, ..input });
        let mut variables = self.variables.clone();
        set_times(&mut variables, &moment, self.rate);
        Moment { repeat: Repeat { count: self.count(&variables), ..repeat }, ..moment }
    }

    fn timed(&mut self, mut moment: Moment) -> Moment {
        let [from, to] = [self.made, self.made + 1].map(|frames| frames_time(frames, self.rate));
        self.made += 1;
        (moment.timing.pts, moment.timing.duration) = (Some(from), Some(to - from));
        moment.timing.first_field = None;
        moment
    }
}

impl Pacer for Repeater {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        let repeated = self
            .last
            .take()
            .and_then(|set| Some(FrameSet { moment: self.again(set.moment)?, ..set }));
        let set = match repeated {
            Some(set) => Some(set),
            None => inputs[0].take()?.map(|set| FrameSet { moment: self.first(set.moment), ..set }),
        };
        // A frame is not held past its last use, since upstream's pool may be small.
        self.last = set.clone().filter(|set| set.moment.repeat.index + 1 < set.moment.repeat.count);
        Ok(set)
    }
}

fn set_times(variables: &mut Variables, moment: &Moment, rate: Fraction) {
    let Repeat { number, pts, index, count } = moment.repeat;
    let made = frames_within(moment.timing.pts.unwrap_or(0), rate) as f64;
    variables.set(&["in"], number as f64);
    variables.set(&["in_time", "it"], pts.map_or(f64::NAN, |pts| pts as f64 / SECOND as f64));
    variables.set(&["on"], made);
    variables.set(&["out_time", "time", "ot"], made / as_float(rate));
    variables.set(&["frame"], index.into());
    variables.set(&["duration"], count.into());
}

/// Evaluates the window for one frame after another.
struct Camera {
    /// The zoom, the left edge and the top edge.
    expressions: [Expr; 3],
    input_size: [f64; 2],
    rate: Fraction,
    variables: Variables,
    /// The last frame, and its window.
    last: Option<(Moment, Window)>,
}

impl Camera {
    fn window(&mut self, moment: &Moment) -> Window {
        let start = Window::WHOLE;
        // Only the run that warms the kernels up has no time.
        if moment.timing.pts.is_none() {
            return start;
        }
        // Each pass asks for the same frame. Time goes back only when the stream starts again.
        let last = self.last.filter(|(last, _)| last.timing.pts <= moment.timing.pts);
        if let Some((_, window)) = last.filter(|(last, _)| last.timing.pts == moment.timing.pts) {
            return window;
        }
        if moment.repeat.index == 0 || last.is_none() {
            let (count, before) = last.map_or((0, start), |(it, window)| (it.repeat.count, window));
            let ([px, py], pzoom) = (before.corner, before.zoom);
            let previous = [("pzoom", pzoom), ("px", px), ("py", py), ("pduration", count.into())];
            for (name, value) in previous.into_iter().chain([("zoom", 1.0), ("x", 0.0), ("y", 0.0)])
            {
                self.variables.set(&[name], value);
            }
        }
        set_times(&mut self.variables, moment, self.rate);
        let mut evaluate = |index: usize, min: f64, max: f64| {
            // `max` gives its other argument for NaN.
            let value = self.variables.eval(&self.expressions[index]).max(min).min(max);
            self.variables.set(&[["zoom", "x", "y"][index]], value);
            value
        };
        let zoom = evaluate(0, 1.0, 10.0);
        let slack = self.input_size.map(|size| size - size / zoom);
        let window = Window { corner: [0, 1].map(|it| evaluate(1 + it, 0.0, slack[it])), zoom };
        self.last = Some((*moment, window));
        window
    }
}

/// Returns the output stream, with a pacer and a camera that have seen no frame.
fn prepare(args: &Args, input: &VideoInfo) -> Result<(VideoInfo, Repeater, Camera)> {
    let (rate, (width, height)) = (frame_rate(&RATE, args, input.rate)?, args.get(&SIZE));
    let output = VideoInfo { width, height, rate: Some(rate), ..input.progressive() };
    output.check_size()?;
    let mut variables = Variables::of(input);
    variables.set(WIDTH_NAMES, width as f64);
    variables.set(HEIGHT_NAMES, height as f64);
    for param in [ZOOM, X, Y, DURATION] {
        let is_finite = varies(&args.get(&param)) || variables.eval(&args.get(&param)).is_finite();
        ensure!(is_finite, param.reject("the value is not finite."));
    }
    let camera = Camera {
        expressions: [ZOOM, X, Y].map(|param| args.get(&param)),
        input_size: [input.width as f64, input.height as f64],
        rate,
        variables: variables.clone(),
        last: None,
    };
    let duration = args.get(&DURATION);
    Ok((output, Repeater { variables, duration, rate, taken: 0, made: 0, last: None }, camera))
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (output, repeater, camera) = prepare(args, &input.info)?;
    let count = (!varies(&repeater.duration)).then(|| repeater.count(&repeater.variables));
    let moves = camera.expressions.iter().any(varies);
    let input = if count == Some(1) && moves { running(input, planner) } else { input.clone() };

    let stretch_at = |rate| Some(f64::from(count?) * as_float(rate) / as_float(repeater.rate));
    let edit = input.info.rate.and_then(stretch_at).map_or(Edit::Other, |stretch| {
        Edit::Retime(Retiming { stretch, of_first: -stretch, offset: 0 })
    });
    let length = match planner.length(&input) {
        Length::Still if count == Some(1) => Length::Still,
        Length::Still => count.map_or(Length::Unknown, |count| {
            Length::About(frames_time(count.into(), repeater.rate))
        }),
        length => {
            let stretch = stretch_at(input.info.rate.unwrap_or(DEFAULT_RATE));
            length.map(|time| Some((time as f64 * stretch?) as i64))
        }
    };
    let input = planner.pace_one(&input, Pace::new(repeater, edit).repeating(true).lasting(length));
    // It keeps its place while other filters' options change.
    let key = (format!("{args:?}"), input.info);
    let camera = args.kept.get("camera", key, |_| Ok(Arc::new(Mutex::new(camera))))?;
    let (same, info) = (camera.clone(), input.info);
    planner.moves_each_frame(0, move |moment| Some(lock(&same).window(moment).motion(&info)));
    Ok(window::plan(&input, output, Arc::new(move |it| lock(&camera).window(it)), planner))
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let (output, mut repeater, mut camera) = prepare(args, &input[0].info)?;
    let mut pictures = Vec::new();
    for picture in input {
        let mut next = Some(repeater.first(picture.moment));
        while let Some(moment) = next {
            let zoomed = window::reference(picture, output, camera.window(&moment));
            pictures.push(Picture { moment, ..zoomed });
            next = repeater.again(moment);
        }
    }
    Ok(pictures)
}
