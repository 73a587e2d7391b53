//! `sub2video`, which is what a label such as `[0:s]` stands for.

use std::collections::BTreeSet;

use anyhow::Result;

use super::drawing::Drawing;
use super::subtitles::{ENCODING, FILE, INPUT, SUBRIP, TRACK, drawing_of, track};
use crate::filters::{Filter, Junction, Pads, Picture, Reference};
use crate::format::{Moment, PixelFormat, VideoInfo};
use crate::param::Args;
use crate::plan::{Edit, FrameSet, Image, Length, Pace, Pacer, Planner, Pull, Queue, SECOND};

/// After the last subtitle the stream goes on, with empty frames this far apart.
const IDLE_FRAME_TIME: i64 = 60 * SECOND;

pub static SUB2VIDEO: Filter = Filter {
    name: "sub2video",
    about: "Makes a transparent video of a subtitle track, for `overlay`.",
    details: "The labels `[0:s]` and `[0:s:1]` stand for it, as in `[0:v][0:s]overlay`. The video has the size \
        that the track's bitmaps were made for, or else that of the graph's first input, and a frame whenever the \
        subtitles change. `subtitles` is faster, plays animations, and fits bitmaps to a video that was scaled.",
    params: &[&FILE, &INPUT, &TRACK, &ENCODING],
    examples: &["[0:v][0:s:1]overlay"],
    trials: &["null[main];sub2video=film.srt,trim=end=1"],
    fixtures: &[SUBRIP],
    junction: Some(Junction { pads: |_| Pads::video(0, 1), plan }),
    reference: Reference::Source(reference),
    max_error: 1,
    ..Filter::PLAIN
};

/// Makes a set without frames at each change.
#[derive(Clone, Debug)]
struct Changes {
    times: BTreeSet<i64>,
    next: i64,
}

impl Changes {
    /// Gives the next frame's time and duration.
    fn advance(&mut self) -> (i64, i64) {
        let time = self.next;
        self.next = self.times.range(time + 1..).next().copied().unwrap_or(time + IDLE_FRAME_TIME);
        (time, self.next - time)
    }
}

impl Pacer for Changes {
    fn next(&mut self, _: &mut [Queue]) -> Pull<FrameSet> {
        let (time, duration) = self.advance();
        Ok(Some(FrameSet::default().at(time).lasting(duration)))
    }

    fn begin(&mut self, time: i64) {
        self.next = time;
    }
}

fn prepare(args: &Args, first_input: &VideoInfo) -> Result<(VideoInfo, Changes, Drawing)> {
    let subtitles = track(args)?;
    let [width, height] = subtitles
        .screen
        .map_or([first_input.width, first_input.height], |it| it.map(|it| it as usize));
    let info = VideoInfo {
        pixel_aspect: first_input.pixel_aspect,
        ..VideoInfo::new(PixelFormat::RGBA, width, height)
    };
    info.check_size()?;
    let (drawing, times) = drawing_of(subtitles, args, &info)?;
    Ok((info, Changes { times, next: 0 }, Drawing { covers_alpha: true, ..drawing }))
}

fn plan(args: &Args, _: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
    let (info, changes, drawing) = prepare(args, &planner.first_input())?;
    planner.pace(&[], Pace::new(changes, Edit::None).lasting(Length::Endless));
    let clear = planner.image(info);
    clear.planes.iter().for_each(|&plane| planner.fill(plane, 0));
    Ok(vec![drawing.plan(&clear, planner)])
}

/// It gives the frames up to the first after the last subtitle.
fn reference(args: &Args, first_input: &VideoInfo) -> Result<Vec<Picture>> {
    let (info, mut changes, drawing) = prepare(args, first_input)?;
    let clear = (0..=changes.times.len() as u64).map(|number| {
        let (mut moment, (time, duration)) =
            (Moment { number, ..Moment::default() }, changes.advance());
        (moment.timing.pts, moment.timing.duration) = (Some(time), Some(duration));
        Picture::from_fn(info, moment, |_, _, _| 0)
    });
    drawing.reference(&Vec::from_iter(clear))
}
