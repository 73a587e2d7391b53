//! `select`.

use std::sync::Arc;

use anyhow::Result;

use super::{seconds, time_base};
use crate::filters::measure::change::{SceneChange, scene_score};
use crate::filters::measure::fields;
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Field, PictureType, Timing, VideoInfo};
use crate::param::{Args, Expr, Param};
use crate::plan::{Edit, FrameSet, Image, Pace, Pacer, Planner, Pull, Queue};

const VARIABLES: &[&str] = &[
    "n",
    "t",
    "pts",
    "selected_n",
    "prev_t",
    "prev_pts",
    "prev_selected_n",
    "prev_selected_t",
    "prev_selected_pts",
    "start_t",
    "start_pts",
    "TB",
    "scene",
    "key",
    "pict_type",
    "interlace_type",
    "I",
    "P",
    "B",
    "PICT_TYPE_I",
    "PICT_TYPE_P",
    "PICT_TYPE_B",
    "PROGRESSIVE",
    "TOPFIRST",
    "BOTTOMFIRST",
];

/// The values of the names from `I` on.
const CONSTANTS: [f64; 9] = [1.0, 2.0, 3.0, 1.0, 2.0, 3.0, 0.0, 1.0, 2.0];

const EXPR: Param<Expr> =
    Param::expr("expr", "A frame is kept unless this is 0", "1", VARIABLES).aliases(&["e"]);
const OUTPUTS: Param<()> =
    Param::unsupported("outputs", "use `split`, and a `select` in each branch")
        .accepting(&["1"])
        .aliases(&["n"]);

pub static SELECT: Filter = Filter {
    name: "select",
    about: "Keeps the frames that an expression chooses.",
    details: "They keep their times; `setpts=N/FRAME_RATE/TB` closes the gaps. `scene` is from 0 to 1, \
        and over 0.3 at most cuts. `pict_type` and `key` come from the software decoder of a stored \
        input; any other frame counts as `I`.",
    params: &[&EXPR, &OUTPUTS],
    examples: &["select='not(mod(n,10))'", "select='gt(scene,0.3)'", "select='eq(pict_type,I)'"],
    trials: &[
        "select='gt(scene,0.1)+eq(n,0)'",
        "hflip,select='isnan(prev_selected_t)+gte(t-prev_selected_t,0.07)'",
    ],
    changes: &[Aspect::Time],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

/// Times are in seconds, and NaN until there is such a frame.
#[derive(Clone, Debug)]
struct Selector {
    expression: Expr,
    time_base: f64,
    number: f64,
    selected: f64,
    first: f64,
    previous: f64,
    previous_selected: f64,
    previous_selected_number: f64,
    previous_change: f64,
}

impl Selector {
    fn new(args: &Args, input: &VideoInfo) -> Self {
        Self {
            expression: args.get(&EXPR),
            time_base: time_base(input.rate),
            number: 0.0,
            selected: 0.0,
            first: f64::NAN,
            previous: f64::NAN,
            previous_selected: f64::NAN,
            previous_selected_number: f64::NAN,
            previous_change: 0.0,
        }
    }

    /// `change` is the mean absolute difference from the frame before, in 8-bit steps.
    fn keeps(&mut self, timing: Timing, change: f64) -> bool {
        let scene = (scene_score(change, self.previous_change) / 100.0).min(1.0);
        // Times are rounded to a microsecond, so that a frame at 0.1 s is not a little before 0.1.
        let time = timing.pts.map_or(f64::NAN, |pts| (seconds(pts) * 1e6).round() / 1e6);
        self.first = if self.number == 0.0 { time } else { self.first };
        let Self { number, selected, first, previous, previous_selected, time_base: base, .. } =
            *self;
        let values = [
            number,
            time,
            time / base,
            selected,
            previous,
            previous / base,
            self.previous_selected_number,
            previous_selected,
            previous_selected / base,
            first,
            first / base,
            base,
            scene,
            (timing.picture_type == PictureType::I).into(),
            (timing.picture_type as u8).into(),
            timing.first_field.map_or(0.0, |field| if field == Field::Top { 1.0 } else { 2.0 }),
        ];
        let values = VARIABLES.iter().copied().zip(values.into_iter().chain(CONSTANTS));
        let is_kept = self.expression.eval(&Vec::from_iter(values)) != 0.0;
        (self.number, self.previous, self.previous_change) = (number + 1.0, time, change);
        if is_kept {
            (self.selected, self.previous_selected, self.previous_selected_number) =
                (selected + 1.0, time, number);
        }
        is_kept
    }
}

impl Pacer for Selector {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        while let Some(mut set) = inputs[0].take()? {
            let change = set.measures()?.get("change").and_then(|it| it.as_f64());
            if self.keeps(set.moment.timing, change.unwrap_or(0.0)) {
                return Ok(Some(set));
            }
        }
        Ok(None)
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let pace = Pace::new(Selector::new(args, &input.info), Edit::Thin)
        .lasting(planner.length(input).map(|_| None));
    if !args.get(&EXPR).uses("scene") {
        return Ok(planner.pace_one(input, pace));
    }
    let change = SceneChange(input.info);
    let measures = change.plan(input, planner);
    let describe = move |measures: &[u8], _: &_| fields!("change": change.mean(measures));
    Ok(planner.pace_by_measures(input, measures, Arc::new(describe), pace))
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let (mut selector, change) = (Selector::new(args, &input[0].info), SceneChange(input[0].info));
    let is_kept = |&(index, picture): &(usize, &Picture)| {
        let measures = change.measure(input, index);
        selector.keeps(picture.moment.timing, change.mean(bytemuck::cast_slice(&measures)))
    };
    Ok(input.iter().enumerate().filter(is_kept).map(|(_, picture)| picture.clone()).collect())
}
