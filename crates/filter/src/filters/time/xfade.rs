//! `xfade` and `xfade_opencl`.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::concat::joinable;
use super::transitions::{self, TRANSITIONS, Transition};
use crate::filters::formula::{Formula, Values};
use crate::filters::geometry::code_values;
use crate::filters::{Aspect, Filter, Junction, Pads, Picture, Reference};
use crate::format::{Moment, Motion, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{
    Edit, FrameSet, Image, Pace, Pacer, Planner, Pull, Queue, Segment, TIMESTAMP_SLACK,
};

const TRANSITION: Param<Transition> =
    Param::choice("transition", "How the second video takes over", "fade", TRANSITIONS)
        .numbered(transitions::NUMBERS);
pub const DURATION: Param<i64> = Param::duration("duration", "How long that takes", "1");
pub const OFFSET: Param<i64> =
    Param::duration("offset", "When it starts, after the first video's first frame", "0");
const EXPR: Param<Expr> = Param::expr(
    "expr",
    "The sample for `custom`; `P` falls from 1 to 0",
    "",
    &["A", "B", "X", "Y", "W", "H", "P", "PLANE"],
);

pub static XFADE: Filter = Filter {
    name: "xfade",
    about: "Goes from one video to another of the same size, through a transition.",
    details: "The videos keep their format, where FFmpeg makes them 4:4:4, and may differ in rate. Black \
        and white are those of the stream's range, and `dissolve` has a pattern of its own. No frame \
        after the transition's end is touched. If the first video ends too soon, the second cuts in there.",
    params: &[&TRANSITION, &DURATION, &OFFSET, &EXPR],
    examples: &["[0][1]xfade=duration=1:offset=4", "[0][1]xfade=circleopen:0.5:2"],
    trials: &[
        "xfade=fade:0.08:0.04",
        "xfade=slideleft:0.16",
        "xfade=circleopen:0.12:0.04",
        "xfade=dissolve:0.16",
    ],
    changes: &[Aspect::Time],
    junction: Some(Junction { pads: |_| Pads::video(2, 1), plan }),
    reference: Reference::Clips(reference),
    max_error: 1,
    ..Filter::PLAIN
};

const OWN_KERNEL: &str = "write the transition as `xfade`'s `expr`, or for `xfade_kernel`";

pub static XFADE_OPENCL: Filter = Filter {
    name: "xfade_opencl",
    about: "`xfade`, under the name of FFmpeg's OpenCL filter.",
    details: "",
    params: &[
        &TRANSITION,
        &Param::unsupported("source", OWN_KERNEL),
        &Param::unsupported("kernel", OWN_KERNEL),
        &DURATION,
        &OFFSET,
    ],
    examples: &["[0][1]xfade_opencl=wipeleft:duration=1:offset=4"],
    trials: &["xfade_opencl=wipeleft:duration=0.16"],
    ..XFADE
};

#[derive(Clone, Debug)]
struct Crossing {
    offset: i64,
    duration: i64,
    /// The time before the second video starts.
    lead_in: Arc<[Segment]>,
    /// When the transition is due, once the first video has begun.
    start: Option<i64>,
    /// Where the first video's latest frame ends.
    reached: i64,
    /// What is added to the second video's times, once it has begun.
    shift: Option<i64>,
    second: Option<FrameSet>,
}

impl Pacer for Crossing {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        let time = inputs[0].peek()?.map(FrameSet::time);
        let start = *self.start.get_or_insert(time.unwrap_or(0) + self.offset);
        if time.is_none_or(|time| time + TIMESTAMP_SLACK >= start) && self.shift.is_none() {
            let begins = time.unwrap_or(self.reached);
            self.shift = Some(begins - inputs[1].peek()?.map_or(0, FrameSet::time));
            self.lead_in[0].reach(begins, true);
        }
        let shift = self.shift.unwrap_or(0);
        let Some(time) = time.filter(|time| time + TIMESTAMP_SLACK < start + self.duration) else {
            inputs[0].close();
            let second = inputs[1].take()?.map(|set| set.later_by(shift));
            return Ok(
                second.map(|set| FrameSet { frames: [vec![None], set.frames].concat(), ..set })
            );
        };
        // Containers round times, so a frame that is nearly due counts as due.
        let is_due = |set: &FrameSet| set.time() + shift <= time + set.duration() / 4;
        while self.shift.is_some() && inputs[1].peek()?.is_some_and(is_due) {
            self.second = inputs[1].take()?;
        }
        let Some(mut set) = inputs[0].take()? else { return Ok(None) };
        (self.reached, set.moment.elapsed) = (set.end(), time - start);
        if self.shift.is_none() {
            self.lead_in[0].reach(time, false);
        }
        set.frames.push(self.second.as_ref().and_then(|second| second.frames[0].clone()));
        Ok(Some(set))
    }
}

fn values(info: &VideoInfo, component: usize, elapsed: i64, duration: i64) -> Values {
    let [black, white] =
        [[0, 0, 0, 255], [255; 4]].map(|colour| f64::from(code_values(info, colour)[component]));
    vec![
        ("W", info.width as f64),
        ("H", info.height as f64),
        ("P", (1.0 - elapsed as f64 / duration as f64).clamp(0.0, 1.0)),
        ("PLANE", component as f64),
        ("MAX", info.format.peak().into()),
        ("BLACK", black),
        ("WHITE", white),
    ]
}

fn formula(args: &Args, info: &VideoInfo, component: usize) -> Result<Formula> {
    let formula = match args.get(&TRANSITION).formula(&values(info, 0, 0, 1)) {
        Some(formula) => formula,
        None => Formula::new(
            args.given(&EXPR)
                .ok_or_else(|| TRANSITION.reject("`custom` needs `xfade`'s `expr`."))?,
        ),
    };
    Ok(Formula { step: info.format.subsampling_of(component), ..formula })
}

/// Puts the two videos in one section, where both have a frame only during the transition. `shifts`
/// says whether the transition moves their pixels.
pub fn cross(
    args: &Args,
    inputs: &[Image],
    shifts: bool,
    planner: &mut Planner,
) -> Result<Vec<Image>> {
    let (offset, duration) = (args.get(&OFFSET), args.get(&DURATION));
    ensure!(duration > 0, DURATION.reject("it must be more than 0; `concat` joins with a cut."));
    let inputs = &[0, 1].map(|index| super::repeat::running(&inputs[index], planner));
    let first_length = planner.length(&inputs[0]).map(Some).known();
    if let Some(length) = first_length.filter(|&length| length <= offset) {
        planner.notice(format!(
            "xfade: the first video ends at {:.2} s, before `offset`, so there is no transition",
            super::seconds(length)
        ));
    }
    let length = planner.length(&inputs[1]).map(|second| Some(offset + second));
    let lead_in: Arc<[Segment]> = Arc::new([Segment::default()]);
    let crossing = Crossing {
        offset,
        duration,
        lead_in: lead_in.clone(),
        start: None,
        reached: 0,
        shift: None,
        second: None,
    };
    let images = joinable(inputs, planner)?;
    let edit = Edit::Transition { offset, duration, lead_in };
    let videos = planner.pace(&images, Pace::new(crossing, edit).lasting(length));
    for input in 0..2 {
        planner.moves_each_frame(input, move |moment| {
            (!(shifts && moment.has(0) && moment.has(1))).then_some(Motion::NONE)
        });
    }
    Ok(videos)
}

fn plan(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let shifts = matches!(args.get(&TRANSITION), Transition::Moved(..) | Transition::Custom);
    let (images, duration) = (cross(args, inputs, shifts, planner)?, args.get(&DURATION));
    let (info, mut planes) = (images[0].info, Vec::new());
    for (component, (&first, &second)) in images[0].planes.iter().zip(&images[1].planes).enumerate()
    {
        let values = move |moment: &Moment| values(&info, component, moment.elapsed, duration);
        planes.push(formula(args, &info, component)?.plan(planner, &[first, second], values));
    }
    Ok(vec![Image { info, planes }])
}

fn reference(args: &Args, clips: &[Vec<Picture>]) -> Result<Vec<Vec<Picture>>> {
    crossed(args, clips, |first, second, elapsed| {
        let (mut picture, info) = (first.clone(), first.info);
        for (component, plane) in picture.planes.iter_mut().enumerate() {
            *plane = formula(args, &info, component)?.reference(
                &[plane, &second.planes[component]],
                &values(&info, component, elapsed, args.get(&DURATION)),
                info.format.peak(),
            );
        }
        Ok(picture)
    })
}

/// The reference for a transition. `mix` gets a frame of each video, and the time since it began.
pub fn crossed(
    args: &Args,
    clips: &[Vec<Picture>],
    mix: impl Fn(&Picture, &Picture, i64) -> Result<Picture>,
) -> Result<Vec<Vec<Picture>>> {
    let (offset, duration) = (args.get(&OFFSET), args.get(&DURATION));
    let (before, during) =
        clips[0].split_at(clips[0].partition_point(|picture| picture.time() < offset));
    let mut output = before.to_vec();
    for (index, second) in clips[1].iter().enumerate() {
        output.push(match during.get(index).filter(|_| second.time() < duration) {
            Some(first) => mix(first, second, second.time())?,
            None => second.at(offset + second.time()),
        });
    }
    Ok(vec![output])
}
