//! `setpts` and `settb`.

use anyhow::{Result, anyhow};

use super::{seconds, time_base};
use crate::filters::ratio::{as_float, nearest_fraction};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Fraction, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{
    Edit, FrameSet, Image, Length, MAX_TIME, Pace, Pacer, Planner, Pull, Queue, Retiming,
    frames_time,
};

const VARIABLES: &[&str] = &[
    "PTS",
    "T",
    "N",
    "STARTPTS",
    "STARTT",
    "PREV_INPTS",
    "PREV_INT",
    "PREV_OUTPTS",
    "PREV_OUTT",
    "TB",
    "FRAME_RATE",
    "FR",
];

/// Few players or screens show more frames a second than this.
const MAX_USUAL_RATE: i64 = 240;

const EXPR: Param<Expr> =
    Param::expr("expr", "Each frame's new time, in units of `TB` seconds", "PTS", VARIABLES);

pub static SETPTS: Filter = Filter {
    name: "setpts",
    about: "Gives each frame a new time.",
    details: "`PTS` is the frame's time in units of `TB` seconds, `T` that in seconds, and `N` its \
        number. `TB` is one frame, and times are not rounded to it. Every frame is kept, so a change of \
        speed changes the frame rate: add `fps` for another. The times must rise, and frames before 0 \
        are left out.",
    params: &[&EXPR],
    examples: &["setpts=PTS/2", "setpts=PTS-STARTPTS+2/TB", "setpts=N/FRAME_RATE/TB"],
    trials: &["setpts=2*PTS+1/TB", "vflip,setpts=N/(10*TB)", "setpts=N*N"],
    changes: &[Aspect::Rate, Aspect::Time],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

const TIME_BASE: Param<String> = Param::text("expr", "Has no effect", "intb").aliases(&["tb"]);

pub static SETTB: Filter = Filter {
    name: "settb",
    about: "Does nothing: streams need no common time base, and `TB` is always one frame.",
    params: &[&TIME_BASE],
    examples: &["settb=AVTB"],
    ..Filter::PLAIN
};

/// An expression, and all that it can know of a frame but its time. Times are in seconds.
#[derive(Clone, Debug)]
struct Clock {
    expression: Expr,
    rate: Option<Fraction>,
    /// The value of `TB`.
    base: f64,
    number: f64,
    first: f64,
    previous_in: f64,
    previous_out: f64,
}

impl Clock {
    fn new(args: &Args, input: &VideoInfo) -> Self {
        let (expression, unknown) = (args.get(&EXPR), f64::NAN);
        Self {
            expression,
            rate: input.rate,
            base: time_base(input.rate),
            number: 0.0,
            first: unknown,
            previous_in: unknown,
            previous_out: unknown,
        }
    }

    fn eval(&self, time: f64) -> f64 {
        let (base, rate) = (self.base, self.rate.map_or(f64::NAN, as_float));
        let Self { number, first, previous_in: before, previous_out: made, .. } = *self;
        let values = [
            time / base,
            time,
            number,
            first / base,
            first,
            before / base,
            before,
            made / base,
            made,
            base,
            rate,
            rate,
        ];
        self.expression.eval(&Vec::from_iter(VARIABLES.iter().copied().zip(values))) * base
    }

    fn advance(&mut self, time: i64) -> Result<i64> {
        let time = seconds(time);
        self.first = if self.number == 0.0 { time } else { self.first };
        let (new, number) = (self.eval(time), self.number);
        if new.is_nan() || new.abs() > seconds(MAX_TIME) || new <= self.previous_out {
            return Err(anyhow!(
                "frame {number} gets the time {new} s, but each must be a number, and later than the last"
            ));
        }
        (self.number, self.previous_in, self.previous_out) = (number + 1.0, time, new);
        Ok((new * 1e9).round() as i64)
    }

    /// The new time's gains by a frame's time, the first frame's time and the frame's number, and its
    /// offset. It is `None` unless the expression is such a sum.
    fn terms(&self) -> Option<[f64; 4]> {
        let at =
            |[time, first, number]: [f64; 3]| Self { number, first, ..self.clone() }.eval(time);
        let offset = at([0.0; 3]);
        let [by_time, by_first, by_number] =
            [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(|it| at(it) - offset);
        let holds = |[time, first, number]: [f64; 3]| {
            let sum = by_time * time + by_first * first + by_number * number + offset;
            (at([time, first, number]) - sum).abs() <= 1e-6 * (1.0 + sum.abs())
        };
        let probes = (0..40)
            .map(|step| 0.013 * 1.5f64.powi(step))
            .map(|time| [time, time / 7.0, (time * 29.0).ceil()]);
        probes.into_iter().all(holds).then_some([by_time, by_first, by_number, offset])
    }

    /// Whether the times would be others with another `TB`, as those of `PTS+100` would.
    fn depends_on_base(&self) -> bool {
        let at = |base| {
            Self {
                base,
                number: 3.0,
                first: 0.5,
                previous_in: 0.9,
                previous_out: 0.8,
                ..self.clone()
            }
            .eval(1.0)
        };
        (at(1e-6) - at(1e-7)).abs() > 1e-7
    }

    /// What becomes of the stream's times, and its new rate.
    fn effect(&self) -> (Edit, Option<Fraction>) {
        let rate = |frames: f64| {
            (frames > 0.0 && frames.is_finite()).then(|| nearest_fraction(frames, 1_001_000))
        };
        match self.terms() {
            Some([stretch, of_first, 0.0, offset]) if stretch > 0.0 => {
                let offset = (offset * 1e9).clamp(-MAX_TIME as f64, MAX_TIME as f64) as i64;
                (
                    Edit::Retime(Retiming { stretch, of_first, offset }),
                    self.rate.and_then(|it| rate(as_float(it) / stretch)),
                )
            }
            Some([0.0, _, step, _]) => (Edit::Other, rate(step.recip())),
            _ => (Edit::Other, None),
        }
    }
}

#[derive(Clone, Debug)]
struct Restamper {
    clock: Clock,
    stretch: f64,
    /// Each frame's duration, if the expression gives them all the same.
    duration: Option<i64>,
}

impl Restamper {
    fn new(clock: Clock) -> Self {
        let (edit, rate) = clock.effect();
        match edit {
            Edit::Retime(Retiming { stretch, .. }) => Self { clock, stretch, duration: None },
            _ => Self { clock, stretch: 1.0, duration: rate.map(|rate| frames_time(1, rate)) },
        }
    }

    fn duration(&self, old: i64) -> i64 {
        self.duration.unwrap_or(((old as f64 * self.stretch).round() as i64).min(MAX_TIME))
    }
}

impl Pacer for Restamper {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        let Some(set) = inputs[0].take()? else { return Ok(None) };
        let (time, duration) = (self.clock.advance(set.time())?, self.duration(set.duration()));
        Ok(Some(set.at(time).lasting(duration)))
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let clock = Clock::new(args, &input.info);
    let ((edit, rate), old) = (clock.effect(), input.info.rate);
    if clock.depends_on_base() {
        planner.notice(
            "`setpts` counts in frames, whatever the container or `settb` says; `2/TB` is two seconds",
        );
    }
    let only_resets = matches!(edit, Edit::Retime(Retiming { stretch, offset: 0, .. }) if (stretch - 1.0).abs() < 1e-9);
    if only_resets && planner.starts_at_zero(input) {
        // Leaving the pace out keeps the plan from being positional, which would limit live changes.
        return Ok(input.clone());
    }
    if let Some(rate) = rate.filter(|&rate| rate > MAX_USUAL_RATE.into() && Some(rate) > old) {
        planner.notice(format!(
            "`setpts` makes {:.0} frames a second; `fps=30` after it keeps fewer",
            as_float(rate)
        ));
    }
    let length = planner.length(input).map(|length| match edit {
        Edit::Retime(Retiming { stretch, .. }) => Some((length as f64 * stretch) as i64),
        _ => Some((length as f64 * as_float(old?) / as_float(rate?)) as i64),
    });
    let length =
        if planner.length(input) == Length::Still { planner.length(input) } else { length };
    let mut output =
        planner.pace_one(input, Pace::new(Restamper::new(clock), edit).lasting(length));
    output.info.rate = rate;
    Ok(output)
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let mut restamper = Restamper::new(Clock::new(args, &input[0].info));
    let moved = |picture: &Picture| {
        let mut moved = picture.at(restamper.clock.advance(picture.time())?);
        moved.moment.timing.duration = Some(restamper.duration(picture.end() - picture.time()));
        moved.info.rate = Clock::new(args, &picture.info).effect().1;
        Ok(moved)
    };
    input.iter().map(moved).collect()
}
