//! `setfield` and `fieldorder`, and the pacers that change which field a frame is marked to show first.

use anyhow::Result;

use super::refuse_enable;
use crate::filters::{Aspect, Filter, Picture, Reference, Samples};
use crate::format::{Field, FieldMarks, Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Edit, FrameSet, Image, KernelSource, Lanes, Pace, Pacer, Planner, Pull, Queue};

const SOURCE: KernelSource = KernelSource::File("interlace/fieldorder.cl");

/// An option that marks every frame with a first field or as progressive, or leaves the marks.
pub type FieldMode = Option<Option<Field>>;

pub const fn field_mode(name: &'static str) -> Param<FieldMode> {
    const MODES: &[(&str, FieldMode)] = &[
        ("auto", None),
        ("bff", Some(Some(Field::Bottom))),
        ("tff", Some(Some(Field::Top))),
        ("prog", Some(None)),
    ];
    let help = "The field that comes first, or `prog` for progressive; `auto` changes nothing";
    Param::choice(name, help, "auto", MODES).numbered(&[-1, 0, 1, 2])
}

const MODE: Param<FieldMode> = field_mode("mode");

const ORDER: Param<Field> = Param::choice(
    "order",
    "The field that is to come first",
    "tff",
    &[("bff", Field::Bottom), ("tff", Field::Top)],
);

pub static SETFIELD: Filter = Filter {
    name: "setfield",
    about: "Marks the frames as interlaced or progressive, and changes no pixel.",
    details: "Deinterlacers and encoders go by the mark.",
    params: &[&MODE],
    examples: &["setfield=tff", "setfield=prog", "setfield=bff,yadif=deint=interlaced"],
    changes: &[Aspect::Rate],
    plan: |args, input, planner| set_field(args.get(&MODE), input, planner),
    reference: Reference::Frame(|args, input| Ok(with_field(args.get(&MODE), input))),
    ..Filter::PLAIN
};

pub static FIELDORDER: Filter = Filter {
    name: "fieldorder",
    about: "Changes which field comes first, by moving the picture one row.",
    details: "It moves up for `tff` and down for `bff`. Progressive frames, and those that already \
        have the order, stay as they are.",
    params: &[&ORDER],
    examples: &["fieldorder=bff", "setfield=bff,fieldorder=tff"],
    changes: &[Aspect::Rate],
    plan: plan_order,
    reference: Reference::Frame(order_reference),
    ..Filter::PLAIN
};

pub fn set_field(mode: FieldMode, input: &Image, planner: &mut Planner) -> Result<Image> {
    mode.map_or(Ok(input.clone()), |field| Marking::All(field).plan(input, planner))
}

/// The reference for [`set_field`].
pub fn with_field(mode: FieldMode, input: &Picture) -> Picture {
    mode.map_or(input.clone(), |field| Marking::All(field).picture(input))
}

#[derive(Clone, Copy, Debug)]
enum Marking {
    All(Option<Field>),
    /// Only the frames that are interlaced.
    Interlaced(Field),
}

impl Marking {
    fn stream(self, input: VideoInfo) -> VideoInfo {
        match self {
            Self::All(None) => input.progressive(),
            Self::All(Some(field)) | Self::Interlaced(field) => {
                VideoInfo { interlaced: true, field_marks: FieldMarks::First(field), ..input }
            }
        }
    }

    fn apply(self, moment: &mut Moment) {
        let old = moment.timing.first_field;
        moment.timing.first_field = match self {
            Self::All(field) => field,
            Self::Interlaced(field) => old.map(|_| field),
        };
        moment.has_new_marking = moment.timing.first_field != old;
    }

    fn plan(self, input: &Image, planner: &mut Planner) -> Result<Image> {
        refuse_enable(planner)?;
        let output = planner.pace_one(input, Pace::new(self, Edit::None));
        Ok(Image { info: self.stream(input.info), ..output })
    }

    fn picture(self, input: &Picture) -> Picture {
        let mut output = Picture { info: self.stream(input.info), ..input.clone() };
        self.apply(&mut output.moment);
        output
    }
}

impl Pacer for Marking {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        let mut set = inputs[0].take()?;
        set.iter_mut().for_each(|set| self.apply(&mut set.moment));
        Ok(set)
    }
}

/// Marks each frame as its measure `marked` says, which is a [`name_of`].
#[derive(Clone, Debug)]
pub struct MarkAsMeasured;

impl Pacer for MarkAsMeasured {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        let Some(mut set) = inputs[0].take()? else { return Ok(None) };
        set.moment.timing.first_field = field_named(&set.measures()?["marked"]);
        Ok(Some(set))
    }
}

pub fn name_of(first_field: Option<Field>) -> &'static str {
    first_field.map_or("progressive", |field| if field == Field::Top { "tff" } else { "bff" })
}

pub fn field_named(name: &serde_json::Value) -> Option<Field> {
    [Field::Top, Field::Bottom].into_iter().find(|&field| name == name_of(Some(field)))
}

/// How many rows a frame moves up, once it has been marked with the new order.
fn shift(order: Field, moment: &Moment) -> i32 {
    i32::from(moment.has_new_marking) * if order == Field::Top { 1 } else { -1 }
}

fn plan_order(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    if !input.info.may_be_interlaced() {
        return Ok(input.clone());
    }
    let order = args.get(&ORDER);
    Ok(Marking::Interlaced(order).plan(input, planner)?.map(|component, plane| {
        let output = planner.plane_like(plane);
        let pass =
            planner.pass(&SOURCE, "shift_rows").lanes(Lanes::Wide).output(output).input(plane);
        let pass = pass.per_frame(move |moment| shift(order, moment));
        pass.int(input.info.format.subsampling_of(component).1 > 1).run();
        output
    }))
}

fn order_reference(args: &Args, input: &Picture) -> Result<Picture> {
    if !input.info.may_be_interlaced() {
        return Ok(input.clone());
    }
    let marked = Marking::Interlaced(args.get(&ORDER)).picture(input);
    let shift = shift(args.get(&ORDER), &marked.moment);
    Ok(marked.map(|component, plane| {
        let is_subsampled = input.info.format.subsampling_of(component).1 > 1;
        Samples::from_fn(plane.width, plane.height, |x, y| {
            let row = |y| (0..plane.height as i32).contains(&y).then(|| plane.at(x, y));
            match (row(y + shift), row(y - shift)) {
                (Some(ahead), Some(behind)) if is_subsampled => (3 * ahead + behind + 2) / 4,
                (ahead, behind) => ahead.or(behind).unwrap_or(plane.at(x, y)),
            }
        })
    }))
}
