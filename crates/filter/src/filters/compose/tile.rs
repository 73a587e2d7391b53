//! `tile`.

use anyhow::{Result, ensure};

use super::layout::Layout;
use crate::filters::scale::parse_size;
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::VideoInfo;
use crate::param::{Args, Param};
use crate::plan::{Edit, FrameSet, Image, Pace, Pacer, Planner, Pull, Queue};

const MAX_TILES: i64 = 1024;

const LAYOUT: Param<(usize, usize)> =
    Param::custom("layout", "Columns and rows", "6x5", "a size such as `4x3`", parse_size);
const COUNT: Param<i64> =
    Param::int("nb_frames", "The frames in each sheet; 0 fills it", 0, 0..=MAX_TILES);
const MARGIN: Param<i64> =
    Param::int("margin", "The border around the sheet, in pixels", 0, 0..=1024);
const PADDING: Param<i64> = Param::int("padding", "The gap between frames, in pixels", 0, 0..=1024);
const COLOUR: Param<[u8; 4]> = Param::colour("color", "The colour where no frame is", "black");
const OVERLAP: Param<i64> =
    Param::int("overlap", "The frames that a sheet repeats from the one before", 0, 0..=MAX_TILES);
const EMPTY: Param<i64> = Param::int(
    "init_padding",
    "The places left empty at the start of the first sheet",
    0,
    0..=MAX_TILES,
);

pub static TILE: Filter = Filter {
    name: "tile",
    about: "Lays successive frames out in a grid.",
    details: "It stores a sheet's frames, up to 1024, within the [memory limit](graphs.md#memory).",
    params: &[&LAYOUT, &COUNT, &MARGIN, &PADDING, &COLOUR, &OVERLAP, &EMPTY],
    examples: &["fps=1,scale=160:-2,tile=4x3:padding=4:margin=4"],
    trials: &["tile=2x2:3:1:3:orange", "tile=3x1:overlap=1:init_padding=2"],
    changes: &[Aspect::Size, Aspect::Rate, Aspect::Time],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

#[derive(Clone, Debug)]
struct Sheets {
    count: usize,
    overlap: usize,
    /// The sheet so far, whose first `carried` places are not new.
    held: Vec<FrameSet>,
    carried: usize,
}

impl Pacer for Sheets {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        while self.held.len() < self.count
            && let Some(set) = inputs[0].take()?
        {
            self.held.push(set);
        }
        let Some((first, last)) = self.held.get(self.carried).zip(self.held.last()) else {
            return Ok(None);
        };
        let mut sheet = first.clone().lasting(last.end() - first.time());
        sheet.frames = self.held.iter().map(|set| set.frames[0].clone()).collect();
        sheet.frames.resize(self.count, None);
        self.held.drain(..self.held.len().min(self.count - self.overlap));
        self.carried = self.held.len();
        Ok(Some(sheet))
    }
}

fn prepare(args: &Args, input: &VideoInfo) -> Result<(Layout, Sheets)> {
    let (columns, rows) = args.get(&LAYOUT);
    let [count, margin, padding, overlap, empty] =
        [COUNT, MARGIN, PADDING, OVERLAP, EMPTY].map(|it| args.get(&it) as usize);
    let count = if count == 0 { columns * rows } else { count };
    ensure!(count <= columns * rows, COUNT.reject("the layout has fewer places."));
    ensure!(
        count <= MAX_TILES as usize,
        LAYOUT.reject(format!("a sheet has at most {MAX_TILES} frames."))
    );
    let [overlap, carried] = [overlap, empty].map(|it| it.min(count - 1));
    let at = |column, row| {
        [margin + column * (input.width + padding), margin + row * (input.height + padding)]
    };
    let [width, height] = at(columns, rows).map(|end| end - padding + margin);
    let rate = input.rate.map(|rate| rate / (count - overlap) as i64);
    let layout = Layout {
        canvas: VideoInfo { width, height, rate, ..*input },
        corners: (0..count).map(|index| at(index % columns, index / columns)).collect(),
        fill: Some(args.get(&COLOUR)),
    };
    Ok((layout, Sheets { count, overlap, held: vec![FrameSet::blank(); carried], carried }))
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (layout, sheets) = prepare(args, &input.info)?;
    let count = sheets.count;
    let pace = Pace::new(sheets, Edit::Thin).storing(count).delaying(count - 1).with_slots(count);
    let frames = planner.pace(std::slice::from_ref(input), pace);
    layout.plan(&frames, true, planner)
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let (layout, Sheets { count, overlap, carried, .. }) = prepare(args, &input[0].info)?;
    let places = Vec::from_iter(vec![None; carried].into_iter().chain(input.iter().map(Some)));
    let sheet = |start: usize| {
        let shown = &places[start..places.len().min(start + count)];
        let mut moment = (*shown.get(if start == 0 { carried } else { overlap })?)?.moment;
        let last = (*shown.last()?)?.moment.timing;
        moment.timing.duration = Some(last.pts? + last.duration? - moment.timing.pts?);
        Some(layout.reference(shown, moment))
    };
    Ok((0..places.len()).step_by(count - overlap).filter_map(sheet).collect())
}
