//! `pixelize`.

use anyhow::Result;

use crate::filters::{Filter, Picture, Reference, Samples, components};
use crate::format::PixelFormat;
use crate::param::{Args, Param};
use crate::plan::{Grid, Image, KernelSource, Lanes, Planner, Sample};

const SOURCE: KernelSource = KernelSource::File("draw/pixelize.cl");
const REPEAT_ROWS: KernelSource = KernelSource::File("draw/repeat_rows.cl");

/// The order is that of the kernel's numbers.
#[derive(Clone, Copy)]
enum Mode {
    Mean,
    Minimum,
    Maximum,
}

const WIDTH: Param<i64> = Param::int("width", "A block's width", 16, 1..=1024).aliases(&["w"]);
const HEIGHT: Param<i64> = Param::int("height", "A block's height", 16, 1..=1024).aliases(&["h"]);
const MODE: Param<Mode> = Param::choice(
    "mode",
    "The value that a block takes",
    "avg",
    &[("avg", Mode::Mean), ("min", Mode::Minimum), ("max", Mode::Maximum)],
)
.aliases(&["m"]);
const PLANES: Param<i64> = components::planes(15).aliases(&["p"]);

pub static PIXELIZE: Filter = Filter {
    name: "pixelize",
    about: "Turns the picture into blocks of one colour each.",
    details: "A block's size is rounded down to whole chroma samples. To hide a part of the picture, \
        use `mask`.",
    params: &[&WIDTH, &HEIGHT, &MODE, &PLANES],
    examples: &["pixelize", "pixelize=32:32:max"],
    trials: &["pixelize=7:5", "pixelize=1:40:min:5", "pixelize=70:1:max"],
    plan,
    reference: Reference::Frame(reference),
    ..Filter::PLAIN
};

/// A block's width and height in a component's samples.
fn block(args: &Args, format: PixelFormat, component: usize) -> [usize; 2] {
    let (chroma, own) = (format.subsampling, format.subsampling_of(component));
    [(WIDTH, chroma.0, own.0), (HEIGHT, chroma.1, own.1)]
        .map(|(param, chroma, own)| (args.get(&param) as usize / chroma).max(1) * chroma / own)
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (chosen, mode) = (components::chosen(args, input.info.format), args.get(&MODE) as i32);
    Ok(input.map(|component, plane| {
        if !chosen[component] {
            return plane;
        }
        let [width, height] = block(args, input.info.format, component);
        let (block, block_rows) = ([width as i32, height as i32], plane.height.div_ceil(height));
        let columns = planner.plane(plane.width, block_rows, Sample::U32);
        let pass = planner.pass(&SOURCE, "pixelize_columns").lanes(Lanes::Wide);
        pass.output(columns).input(plane).value(block).int(mode).run();

        let rows = planner.plane(plane.width, block_rows, plane.sample);
        let pass = planner.pass(&SOURCE, "pixelize_blocks").lanes(Lanes::One);
        let pass = pass.grid(Grid::Covering(plane.width.div_ceil(width), block_rows));
        pass.output(rows).input(columns).value(block).int(mode).int(plane.height).run();

        let output = planner.plane_like(plane);
        let pass = planner.pass(&REPEAT_ROWS, "pixelize").lanes(Lanes::Wide);
        pass.input(rows).int(height).pointwise(&[], &[output]);
        output
    }))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let (chosen, mode) = (components::chosen(args, input.info.format), args.get(&MODE));
    Ok(input.map(|component, plane| {
        let [width, height] =
            if chosen[component] { block(args, input.info.format, component) } else { [1, 1] };
        let (columns, rows) = (plane.width.div_ceil(width), plane.height.div_ceil(height));
        let blocks = Samples::from_fn(columns, rows, |x, y| {
            let rows = plane.values.chunks(plane.width).skip(y as usize * height).take(height);
            let values = rows.flat_map(|row| row[x as usize * width..].iter().take(width).copied());
            match mode {
                Mode::Mean => {
                    (values.clone().map(i64::from).sum::<i64>() / values.count() as i64) as i32
                }
                Mode::Minimum => values.min().unwrap_or(0),
                Mode::Maximum => values.max().unwrap_or(0),
            }
        });
        let value = |x, y| blocks.at(x / width as i32, y / height as i32);
        Samples::from_fn(plane.width, plane.height, value)
    }))
}
