//! `hstack`, `vstack` and `xstack`.

use anyhow::{Result, ensure};

use super::layout::Layout;
use super::{MAX_PADS, SHORTEST, alike, matching};
use crate::filters::scale::parse_size;
use crate::filters::{Filter, Junction, Pads, Picture, Reference};
use crate::format::{MAX_SIDE, VideoInfo};
use crate::param::{Args, Param, parse_colour};
use crate::plan::{Image, Planner};

const INPUTS: Param<i64> = Param::int("inputs", "The number of inputs", 2, 2..=MAX_PADS);
const LAYOUT: Param<String> = Param::text(
    "layout",
    "Each input's `COLUMN_ROW`, joined by `|`. Both are sums of numbers and of the inputs' widths and heights: `w0`, `h0`, `w1` and so on",
    "",
);
const GRID: Param<(usize, usize)> = Param::custom(
    "grid",
    "Columns and rows, in place of `inputs` and `layout`",
    "",
    "a size such as `2x2`",
    grid,
);
const FILL: Param<[u8; 4]> = Param::custom(
    "fill",
    "The colour where no input is",
    "black",
    "a colour, or `none` for black",
    |text| parse_colour(if text == "none" { "black" } else { text }),
);

const TIMING: &str = "The output has a frame whenever an input does, from when all have begun. An \
    input that has ended keeps its last frame.";

pub static HSTACK: Filter = Filter {
    name: "hstack",
    about: "Puts videos of one height side by side.",
    details: TIMING,
    params: &[&INPUTS, &SHORTEST],
    examples: &["[0][1]hstack", "hstack=inputs=3:shortest=1"],
    junction: Some(Junction {
        pads,
        plan: |args, inputs, planner| plan(args, inputs, planner, row),
    }),
    reference: Reference::Frames(|args, inputs| reference(args, inputs, row)),
    ..Filter::PLAIN
};

pub static VSTACK: Filter = Filter {
    name: "vstack",
    about: "Puts videos of one width one above another.",
    details: TIMING,
    params: &[&INPUTS, &SHORTEST],
    examples: &["[0][1]vstack"],
    junction: Some(Junction {
        pads,
        plan: |args, inputs, planner| plan(args, inputs, planner, column),
    }),
    reference: Reference::Frames(|args, inputs| reference(args, inputs, column)),
    ..Filter::PLAIN
};

pub static XSTACK: Filter = Filter {
    name: "xstack",
    about: "Puts videos in a grid, or anywhere on a canvas.",
    details: TIMING,
    params: &[&INPUTS, &LAYOUT, &GRID, &SHORTEST, &FILL],
    examples: &["xstack=grid=2x2", "xstack=inputs=3:layout=0_0|w0+8_0|w0/2_h0:fill=gray"],
    junction: Some(Junction {
        pads,
        plan: |args, inputs, planner| plan(args, inputs, planner, free),
    }),
    reference: Reference::Frames(|args, inputs| reference(args, inputs, free)),
    ..Filter::PLAIN
};

type Corners = fn(&Args, &[VideoInfo]) -> Result<Vec<[usize; 2]>>;

fn grid(text: &str) -> Result<(usize, usize), String> {
    let (columns, rows) = parse_size(text)?;
    if (2..=MAX_PADS as usize).contains(&(columns * rows)) {
        return Ok((columns, rows));
    }
    Err(format!("a grid has from 2 to {MAX_PADS} inputs"))
}

fn pads(args: &Args) -> Pads {
    let count =
        args.given(&GRID).map_or(args.get(&INPUTS) as usize, |(columns, rows)| columns * rows);
    Pads::video(count, 1)
}

fn row(_: &Args, inputs: &[VideoInfo]) -> Result<Vec<[usize; 2]>> {
    in_rows(inputs, inputs.len())
}

fn column(_: &Args, inputs: &[VideoInfo]) -> Result<Vec<[usize; 2]>> {
    let width = inputs[0].width;
    for (number, input) in (1..).zip(inputs) {
        ensure!(
            input.width == width,
            "input number {number} is {} wide, and the first is {width}. Put `scale={width}:-2` before it.",
            input.width
        );
    }
    in_rows(inputs, 1)
}

fn in_rows(inputs: &[VideoInfo], columns: usize) -> Result<Vec<[usize; 2]>> {
    let (mut corners, mut top) = (Vec::new(), 0);
    for row in inputs.chunks(columns) {
        let (mut left, height) = (0, row[0].height);
        for input in row {
            corners.push([left, top]);
            left += input.width;
            ensure!(
                input.height == height,
                "input number {} is {} high, and the first of its row is {height}. Put `scale=-2:{height}` before it.",
                corners.len(),
                input.height
            );
        }
        top += height;
    }
    Ok(corners)
}

fn free(args: &Args, inputs: &[VideoInfo]) -> Result<Vec<[usize; 2]>> {
    let layout = match (args.given(&GRID), args.given(&LAYOUT)) {
        (Some((columns, _)), None) => return in_rows(inputs, columns),
        (None, None) if inputs.len() == 2 => "0_0|w0_0".into(),
        (None, Some(layout)) => layout,
        _ => return Err(LAYOUT.reject("give either this or `grid`.")),
    };
    let term = |text: &str| {
        let (text, divisor) = text.split_once('/').unwrap_or((text, "1"));
        let value = match text.trim().split_at_checked(1)? {
            ("w", input) => inputs.get(input.parse::<usize>().ok()?)?.width,
            ("h", input) => inputs.get(input.parse::<usize>().ok()?)?.height,
            _ => text.trim().parse().ok().filter(|&pixels| pixels <= MAX_SIDE)?,
        };
        value.checked_div(divisor.parse().ok()?)
    };
    let corner = |text: &str| {
        let sum = |text: &str| text.split('+').map(term).sum::<Option<usize>>();
        let corner = text.split_once('_').and_then(|(x, y)| Some([sum(x)?, sum(y)?]));
        corner.ok_or_else(|| LAYOUT.reject(format!("`{text}` is not a place such as `w0+w1_h0`.")))
    };
    let corners = layout.split('|').take(inputs.len()).map(corner).collect::<Result<Vec<_>>>()?;
    let count = inputs.len();
    ensure!(
        corners.len() == count,
        LAYOUT.reject(format!("it needs a place for each of the {count} inputs."))
    );
    Ok(corners)
}

fn layout(args: &Args, inputs: &[VideoInfo], corners: Corners) -> Result<Layout> {
    let corners = corners(args, inputs)?;
    let boxes = Vec::from_iter(
        corners.iter().zip(inputs).map(|(&[x, y], it)| [x..x + it.width, y..y + it.height]),
    );
    let [width, height] = [0, 1].map(|axis| boxes.iter().map(|it| it[axis].end).max().unwrap_or(0));
    let overlap = |a: usize, b: usize| {
        (0..2).all(|axis| {
            boxes[a][axis].start < boxes[b][axis].end && boxes[b][axis].start < boxes[a][axis].end
        })
    };
    let is_covered = inputs.iter().map(|it| it.width * it.height).sum::<usize>() == width * height
        && !(0..boxes.len()).any(|a| (0..a).any(|b| overlap(a, b)));
    Ok(Layout {
        canvas: VideoInfo { width, height, ..inputs[0] },
        corners,
        fill: (!is_covered).then(|| args.get(&FILL)),
    })
}

fn plan(
    args: &Args,
    inputs: &[Image],
    planner: &mut Planner,
    corners: Corners,
) -> Result<Vec<Image>> {
    let inputs = alike(inputs, planner);
    let images = planner.matched(&inputs, matching(args, false));
    let layout = layout(args, &Vec::from_iter(images.iter().map(|image| image.info)), corners)?;
    Ok(vec![layout.plan(&images, false, planner)?])
}

fn reference(args: &Args, inputs: &[Picture], corners: Corners) -> Result<Picture> {
    let layout = layout(args, &Vec::from_iter(inputs.iter().map(|picture| picture.info)), corners)?;
    Ok(layout.reference(&Vec::from_iter(inputs.iter().map(Some)), inputs[0].moment))
}
