//! `mask`.

mod cover;
mod layout;
mod region;

use std::sync::{Arc, Mutex};

use anyhow::Result;

pub use self::cover::{CELLS, COLOUR, Cover, MODES, Mode};
pub use self::layout::MIN_CELL;
use self::region::Region;
use crate::filters::{Filter, Picture, Reference};
use crate::format::{Rect, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{BoxWatch, Image, Labels, PassBuilder, Planner, Raster, Sample};
use crate::sync::lock;

/// How many boxes of a frame have room for their cells' means. Any more are filled.
const MEASURED_BOXES: usize = 100;

const REGIONS: Param<Vec<Region>> = Param::custom(
    "regions",
    "What to hide, in fractions of the picture's width and height",
    "",
    "rectangles as `X Y WIDTH HEIGHT` and polygons as `X Y X Y X Y...`, separated by `|`; or `none`",
    Region::parse_list,
);
const MODE: Param<Mode> = Param::choice("mode", "How to hide it", "fill", MODES);
const ROI: Param<Option<Labels>> = Param::custom(
    "roi",
    "Also hides the boxes with these labels that a detector has put on each frame",
    "none",
    "labels such as `face`, separated by `|`; or `all` or `none`",
    labels,
);
const MARGIN: Param<f64> = Param::float(
    "margin",
    "What to add on each side of such a box, as a fraction of its width or height",
    0.0,
    0.0..=10.0,
);

pub static MASK: Filter = Filter {
    name: "mask",
    about: "Hides parts of the picture, for privacy.",
    details: "`0 0` is the top left corner and `1 1` the bottom right; numbers may run from -1 to 2. \
        A pixel is hidden if a region covers any part of it, or of the pixels that it shares its \
        chroma with. Alpha is hidden too. `blur` and `pixelate` keep only the mean colour of each \
        cell, so they hide as much at any frame size; a cell is at least 8 pixels a side, or its \
        whole region. They still show colour and movement, and the cells of a large region can be smaller than a face in it. \
        `fill` shows nothing. The input's cover picture is left out of the output. No change of its \
        options compiles anything. FFmpeg has no such filter.\n\n\
        `roi` follows the [metas](gstreamer.md#hiding-detected-objects) of a GStreamer pipeline. \
        `clstream run` has none, and refuses it.",
    params: &[&REGIONS, &MODE, &COLOUR, &CELLS, &ROI, &MARGIN],
    examples: &[
        "mask=0.7 0 0.3 0.25",
        "mask=0.4 0.2 0.2 0.4|0 1/2 1/3 2/3 1/4 1 0 1:blur",
        "mask@door=regions=0.1 0.1 0.3 0.6:mode=pixelate:cells=4",
    ],
    trials: &[
        "mask=0.1 0.1 0.7 0.95|0.5 -0.2 1.1 0.4 0.6 0.5 0.4 0.9|1.5 0 0.1 1:blur",
        "mask=0 0 1 1|0.31 0.2 0.4 0.5:pixelate:cells=10",
        "mask=0.2 0.2 0.9 0.3 0.1 0.8:color=orange,mask=none",
        "mask=0.2 0.1 0.5 0.6:blur:roi=face|plate:margin=0.1",
    ],
    hides: true,
    plan,
    reference: Reference::Frame(reference),
    max_error: 1,
    ..Filter::PLAIN
};

fn labels(text: &str) -> Result<Option<Labels>, String> {
    let names = Vec::from_iter(text.split('|').map(|name| name.trim().to_owned()));
    match text.trim() {
        "none" => Ok(None),
        "all" => Ok(Some(Labels::All)),
        // An unset variable must not switch a mask off.
        _ if names.iter().any(String::is_empty) => Err("a label is empty".to_owned()),
        _ if names.iter().any(|it| it.contains(',') || ["all", "none"].contains(&&**it)) => {
            Err("put `|` between labels, and give `all` or `none` alone".to_owned())
        }
        _ => Ok(Some(Labels::AnyOf(names))),
    }
}

fn cover(args: &Args, info: &VideoInfo) -> Result<Cover> {
    let missing = || REGIONS.reject("say what to hide, as in `mask=0.7 0 0.3 0.25`.");
    let regions = args.given(&REGIONS).or(args.given(&ROI).map(|_| Vec::new()));
    Ok(Cover { regions: regions.ok_or_else(missing)?, ..Cover::new(args, info, args.get(&MODE))? })
}

/// Makes each frame's table. It is the same `Arc`, and so is not uploaded, while no box moves.
fn tables(
    cover: Cover,
    watch: BoxWatch,
    margin: f64,
    measured: usize,
) -> impl Fn() -> Arc<Raster> + Clone {
    let latest = Arc::new(Mutex::new(None::<(Vec<Rect>, Arc<Raster>)>));
    move || {
        let (boxes, mut latest) = (watch.boxes(margin), lock(&latest));
        latest.take_if(|(earlier, _)| *earlier != boxes);
        let (_, table) = latest.get_or_insert_with(|| {
            let words = bytemuck::cast_slice(&cover.layout(&boxes).table(measured)).to_vec();
            (boxes, Arc::new(Raster { width: words.len(), height: 1, words }))
        });
        table.clone()
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let cover = cover(args, &input.info)?;
    let layout = cover.layout(&[]);
    if layout.regions.len() < cover.regions.len() {
        planner.notice("mask: a region lies outside the picture, so it hides nothing");
    }
    let watch = args.get(&ROI).map(|labels| planner.watch_boxes(input, labels)).transpose()?;
    let regions = layout.regions.len() + watch.as_ref().map_or(0, |_| MEASURED_BOXES);
    let measured = cover.measured(regions);
    let table = layout.table(measured);
    let fixed = planner.constant(table.len(), 1, Sample::I32, &table);
    let moving = watch.map(|watch| tables(cover.clone(), watch, args.get(&MARGIN), measured));
    let with_table: &dyn Fn(PassBuilder) -> PassBuilder = &|pass| match moving.clone() {
        Some(table) => pass.upload(Arc::new(move |_| Ok(table()))),
        None => pass.input(fixed),
    };
    Ok(cover.plan(input, regions, with_table, planner))
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let cover = cover(args, &input.info)?;
    Ok(cover.reference(input, &cover.layout(&[])))
}

#[cfg(test)]
mod tests {
    use super::layout::Layout;
    use super::*;
    use crate::chain::Chain;
    use crate::format::PixelFormat;
    use crate::plan::{Action, Schedule};

    #[test]
    fn no_option_changes_a_program() {
        let programs = |options: &str| {
            let chain = Chain::parse(&format!("eq=1.2,mask={options},negate")).unwrap();
            let plan = chain.plan(&VideoInfo::new(PixelFormat::NV12, 640, 360)).unwrap();
            let lowered = [Schedule::Cpu, Schedule::Gpu].map(|it| plan.lowered(it));
            let steps = lowered.iter().flat_map(|plan| plan.steps());
            Vec::from_iter(steps.filter_map(|step| match &step.action {
                Action::Pass(pass) => Some(pass.program.clone()),
                _ => None,
            }))
        };
        for options in
            ["0 0 1 1:fill:red", "0 0 0.1 0.1|0 0 1 0 1 1:blur", "0 0 1 1:2:cells=2", "roi=all"]
        {
            assert!(programs(options) == programs("none"), "{options}");
        }
    }

    #[test]
    fn interlaced_chroma_is_hidden_in_both_fields() {
        let info = VideoInfo { interlaced: true, ..VideoInfo::new(PixelFormat::I420, 16, 16) };
        let layout = Layout::new(&[Region::rectangle(0.0, 6.0 / 16.0, 1.0, 1.0 / 16.0)], &info, 1);
        let is_hidden =
            |component, y: usize| !layout.rows[y >> layout.shift(component)[1]].is_empty();
        assert_eq!(Vec::from_iter((0..16).filter(|&y| is_hidden(0, y))), [4, 5, 6, 7]);
        assert_eq!(Vec::from_iter((0..8).filter(|&y| is_hidden(1, y))), [2, 3]);
    }
}
