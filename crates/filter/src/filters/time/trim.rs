//! `trim`.

use anyhow::{Result, ensure};

use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::VideoInfo;
use crate::param::{Args, Param};
use crate::plan::{
    Cut, Edit, FrameSet, Image, Length, Pace, Pacer, Planner, Pull, Queue, TIMESTAMP_SLACK,
};

const START: Param<i64> =
    Param::duration("start", "The time of the first frame to keep", "").aliases(&["starti"]);
const END: Param<i64> =
    Param::duration("end", "The time of the first frame to drop", "").aliases(&["endi"]);
const START_PTS: Param<()> = Param::unsupported("start_pts", "use `start` or `start_frame`");
const END_PTS: Param<()> = Param::unsupported("end_pts", "use `end` or `end_frame`");
const DURATION: Param<i64> =
    Param::duration("duration", "How much to keep; 0 is no limit", "0").aliases(&["durationi"]);
const START_FRAME: Param<i64> =
    Param::int("start_frame", "The number of the first frame to keep", 0, 0..=i32::MAX as i64);
const END_FRAME: Param<i64> = Param::int(
    "end_frame",
    "The number of the first frame to drop",
    i32::MAX as i64,
    0..=i32::MAX as i64,
);

pub static TRIM: Filter = Filter {
    name: "trim",
    about: "Keeps one part of a video.",
    details: "The frames keep their times, so it is usually followed by `setpts=PTS-STARTPTS`. Of \
        several starts or ends, the one that keeps most counts. `--start` is faster where it will do, \
        because it seeks.",
    params: &[&START, &END, &START_PTS, &END_PTS, &DURATION, &START_FRAME, &END_FRAME],
    examples: &["trim=start=1:end=2.5,setpts=PTS-STARTPTS", "trim=end_frame=100"],
    trials: &["trim=0.04:0.15", "hflip,trim=start_frame=2:duration=80ms"],
    changes: &[Aspect::Time],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

#[derive(Clone, Debug)]
struct Trimmer {
    cut: Cut,
    count: i64,
    first_kept: Option<i64>,
}

impl Pacer for Trimmer {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        let Cut { start, start_frame, end, end_frame, duration, .. } = self.cut;
        while let Some(set) = inputs[0].take()? {
            let (time, number) = (set.time() + TIMESTAMP_SLACK, self.count);
            self.count += 1;
            let any = |tests: &[Option<bool>]| {
                tests.iter().flatten().copied().reduce(|a, b| a || b).unwrap_or(true)
            };
            if self.first_kept.is_some()
                || any(&[start.map(|it| time >= it), start_frame.map(|it| number >= it)])
            {
                let first = *self.first_kept.get_or_insert(set.time());
                let is_kept = any(&[
                    end.map(|it| time < it),
                    end_frame.map(|it| number < it),
                    duration.map(|it| time < first + it),
                ]);
                return Ok(is_kept.then_some(set));
            }
        }
        Ok(None)
    }
}

fn cut(args: &Args, input: &VideoInfo) -> Result<Cut> {
    let (start, end) = (args.given(&START), args.given(&END));
    ensure!(
        end.is_none() || end > start,
        END.reject("it must be later than `start`; `duration` gives a length.")
    );
    Ok(Cut {
        start,
        start_frame: args.given(&START_FRAME),
        end,
        end_frame: args.given(&END_FRAME),
        duration: args.given(&DURATION).filter(|&duration| duration > 0),
        rate: input.rate,
    })
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let input = &super::repeat::running(input, planner);
    let cut = cut(args, &input.info)?;
    let length = match (planner.length(input), cut.span(0)) {
        (Length::Endless | Length::Unknown, (start, Some(end))) => {
            Length::About((end - start).max(0))
        }
        (length, (start, end)) => length.map(|whole| Some(end.unwrap_or(whole).min(whole) - start)),
    };
    let pace = Pace::new(Trimmer { cut, count: 0, first_kept: None }, Edit::Cut(cut));
    Ok(planner.pace_one(input, pace.lasting(length)))
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let (start, end) = cut(args, &input[0].info)?.span(input[0].time());
    Ok(input
        .iter()
        .filter(|it| (start..end.unwrap_or(i64::MAX)).contains(&it.time()))
        .cloned()
        .collect())
}
