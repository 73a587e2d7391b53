//! `concat`.

use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::filters::compose::{MAX_PADS, alike, check_sizes};
use crate::filters::ratio::as_float;
use crate::filters::{Aspect, Filter, Junction, Pads, Picture, Reference};
use crate::param::{Args, Param};
use crate::plan::{Edit, FrameSet, Image, Length, Pace, Pacer, Planner, Pull, Queue, Segment};

const SEGMENTS: Param<i64> = Param::int("n", "The number of segments", 2, 1..=MAX_PADS);
const VIDEO: Param<i64> = Param::int("v", "The video streams in each", 1, 0..=1);
const AUDIO: Param<i64> =
    Param::int("a", "The audio streams in each, whose pads follow its video's", 0, 0..=16);
const UNSAFE: Param<bool> =
    Param::flag("unsafe", "Joins segments whose pixel aspect ratios differ", false);

pub static CONCAT: Filter = Filter {
    name: "concat",
    about: "Plays videos of one size one after another.",
    details: "Each segment lasts from 0 to the end of its picture, and its sound is cut or padded to \
        that; FFmpeg waits for the longer of the two. The sound is joined with `a=0` too.",
    params: &[&SEGMENTS, &VIDEO, &AUDIO, &UNSAFE],
    examples: &["[0][1]concat", "[0:v][0:a][1:v][1:a]concat=n=2:v=1:a=1[v][a]"],
    trials: &["[1]vflip[b];[0][b][2]concat=3", "concat"],
    changes: &[Aspect::Time],
    junction: Some(Junction { pads, plan }),
    reference: Reference::Clips(reference),
    ..Filter::PLAIN
};

fn pads(args: &Args) -> Pads {
    let [inputs, video, audio] = [SEGMENTS, VIDEO, AUDIO].map(|it| args.get(&it) as usize);
    Pads { inputs, outputs: 1, video, audio }
}

#[derive(Clone, Debug)]
struct Joiner {
    segments: Arc<[Segment]>,
    current: usize,
    /// Where the current segment starts, and how far it has come.
    start: i64,
    reached: i64,
}

impl Pacer for Joiner {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        while let Some(input) = inputs.get_mut(self.current) {
            let set = input.take()?;
            self.reached = set.as_ref().map_or(self.reached, FrameSet::end);
            self.segments[self.current].reach(self.reached, set.is_none());
            if let Some(set) = set {
                return Ok(Some(set.later_by(self.start)));
            }
            (self.current, self.start, self.reached) =
                (self.current + 1, self.start + self.reached, 0);
        }
        Ok(None)
    }
}

/// Checks that streams can follow one another, and converts them to one format and nominal rate.
pub(super) fn joinable(inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    check_sizes(inputs)?;
    let mut images = alike(inputs, planner);
    let rate = inputs.iter().filter_map(|image| image.info.rate).max();
    let interlaced = inputs.iter().any(|image| image.info.interlaced);
    images
        .iter_mut()
        .for_each(|image| (image.info.rate, image.info.interlaced) = (rate, interlaced));
    Ok(images)
}

fn plan(args: &Args, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let images = joinable(inputs, planner)?;
    let (first, mut length) = (inputs[0].info.pixel_aspect, Length::About(0));
    for (number, image) in (1..).zip(inputs) {
        let own = image.info.pixel_aspect;
        ensure!(
            args.get(&UNSAFE) || (as_float(own) / as_float(first) - 1.0).abs() < 0.01,
            "input number {number} has the pixel aspect ratio {own}, and the first has {first}. Put `setsar={first}` before it."
        );
        ensure!(
            length != Length::Endless,
            "input number {} never ends: put `trim` before it",
            number - 1
        );
        if planner.length(image) == Length::Still {
            planner.notice(format!("concat: input number {number} is one frame; `trim=duration=SECONDS` holds a picture"));
        }
        length = planner.length(image).map(|own| Some(length.known()? + own));
    }
    let segments: Arc<[Segment]> = inputs.iter().map(|_| Segment::default()).collect();
    let joiner = Joiner { segments: segments.clone(), current: 0, start: 0, reached: 0 };
    Ok(planner.pace(&images, Pace::new(joiner, Edit::Join(segments)).with_slots(1).lasting(length)))
}

fn reference(_: &Args, clips: &[Vec<Picture>]) -> Result<Vec<Vec<Picture>>> {
    let mut output: Vec<Picture> = Vec::new();
    for clip in clips {
        let start = output.last().map_or(0, Picture::end);
        output.extend(clip.iter().map(|picture| picture.at(start + picture.time())));
    }
    Ok(vec![output])
}
