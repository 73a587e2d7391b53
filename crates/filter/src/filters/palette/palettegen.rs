//! `palettegen`.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::ENTRIES;
use super::census::{self, Scope};
use super::paletteuse::USE_ALPHA;
use super::pixels::{self, OPAQUE};
use crate::filters::format::in_format;
use crate::filters::{Aspect, Filter, Picture, Reference, Samples};
use crate::format::{Fraction, Moment, PixelFormat, Timing, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{
    Edit, FrameSet, Image, Length, Pace, Pacer, Planner, Pull, Queue, Raster, ReportFields,
};

const SIDE: usize = ENTRIES.isqrt();

const MAX_COLORS: Param<i64> =
    Param::int("max_colors", "The most colours, with the transparent one", 256, 2..=256);
const RESERVE_TRANSPARENT: Param<bool> =
    Param::flag("reserve_transparent", "Makes the last entry transparent", true);
const TRANSPARENCY_COLOR: Param<[u8; 4]> =
    Param::colour("transparency_color", "The colour of that entry", "lime");
const STATS_MODE: Param<Scope> = Param::choice(
    "stats_mode",
    "One palette for all pixels, one for those that change, or one for each frame",
    "full",
    &[("full", Scope::AllPixels), ("diff", Scope::ChangedPixels), ("single", Scope::EachFrame)],
);

pub static PALETTEGEN: Filter = Filter {
    name: "palettegen",
    about: "Chooses a palette for `paletteuse`, as a 16x16 picture.",
    details: "A video with few enough colours keeps them all. Otherwise they are chosen by k-means \
        in RGB, from a weighted sample of the pixels, where FFmpeg uses median cut. Fully \
        transparent pixels do not count.",
    params: &[&MAX_COLORS, &RESERVE_TRANSPARENT, &TRANSPARENCY_COLOR, &STATS_MODE, &USE_ALPHA],
    examples: &["palettegen", "palettegen=max_colors=64:stats_mode=diff"],
    trials: &["palettegen=24", "palettegen=8:stats_mode=diff", "palettegen=256:0:red:single"],
    changes: &[Aspect::Size, Aspect::Format, Aspect::Rate, Aspect::Time],
    plan,
    reference: Reference::Clip(reference),
    ..Filter::PLAIN
};

/// Returns the function that makes the palette's pixels of a census. As in FFmpeg, they are
/// sorted, and the last colour fills the rest.
fn chooser(args: &Args) -> impl Fn(&[i32]) -> Vec<i32> + use<> {
    let transparent = i32::from_le_bytes(args.get(&TRANSPARENCY_COLOR)) & !OPAQUE;
    let transparent = args.get(&RESERVE_TRANSPARENT).then_some(transparent);
    let count = args.get(&MAX_COLORS) as usize - transparent.iter().len();
    move |census| {
        let mut palette = census::colours(census, count);
        palette.sort_unstable_by_key(|&pixel| pixels::rgb(pixel));
        palette.resize(ENTRIES - transparent.iter().len(), *palette.last().unwrap_or(&OPAQUE));
        palette.extend(transparent);
        palette
    }
}

fn output(input: &VideoInfo) -> VideoInfo {
    let rgba = in_format(input, PixelFormat::RGBA);
    VideoInfo { width: SIDE, height: SIDE, pixel_aspect: Fraction::ONE, interlaced: false, ..rgba }
}

/// A palette has the time of the first frame that it is for.
fn moment(first: Moment) -> Moment {
    Moment { timing: Timing { first_field: None, ..first.timing }, ..first }
}

/// Replaces each frame, or all of them, by the palette that was chosen after it.
#[derive(Clone, Debug)]
struct Palettes {
    is_for_each_frame: bool,
    first: Option<Moment>,
    latest: Option<FrameSet>,
}

impl Pacer for Palettes {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        while !(self.is_for_each_frame && self.latest.is_some())
            && let Some(set) = inputs[0].take()?
        {
            self.first.get_or_insert(set.moment);
            self.latest = Some(set);
        }
        let Some((first, mut set)) = self.first.take().zip(self.latest.take()) else {
            return Ok(None);
        };
        let words = serde_json::from_value(set.measures()?["palette"].take());
        let plane =
            Raster { width: SIDE, height: SIDE, words: words.map_err(anyhow::Error::from)? };
        Ok(Some(FrameSet { frames: vec![Some(Arc::new(plane))], moment: moment(first), ..set }))
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (scope, choose) = (args.get(&STATS_MODE), chooser(args));
    let is_for_each_frame = scope == Scope::EachFrame;
    let length = if is_for_each_frame { planner.length(input) } else { Length::Still };
    ensure!(
        is_for_each_frame || planner.length(input) != Length::Endless,
        "its input never ends: put `trim` before it, or use `stats_mode=single`"
    );
    let census = census::plan(input, scope, planner);
    let describe = move |bytes: &[u8], _: &_| {
        let palette = choose(bytemuck::cast_slice(bytes));
        ReportFields::from_iter([(
            "palette".into(),
            bytemuck::cast_slice::<_, u32>(&palette).into(),
        )])
    };
    let pace = Pace::new(Palettes { is_for_each_frame, first: None, latest: None }, Edit::Thin);
    let info = output(&input.info);
    // This only gives the pacer's frames their shape.
    let blank = Image { info, planes: vec![pixels::plane_for(&info, planner)] };
    let palette =
        planner.pace_by_measures(&blank, census, Arc::new(describe), pace.lasting(length));
    Ok(pixels::unpack(palette.planes[0], info, planner))
}

fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let (scope, choose) = (args.get(&STATS_MODE), chooser(args));
    let palette = |pictures: &[Picture]| {
        let values =
            choose(&census::of(&Vec::from_iter(pictures.iter().map(pixels::packed)), scope));
        let Picture { info, moment: first, .. } = &pictures[0];
        pixels::unpacked(
            &Samples { width: SIDE, height: SIDE, values },
            output(info),
            moment(*first),
        )
    };
    Ok(input.chunks(if scope == Scope::EachFrame { 1 } else { input.len() }).map(palette).collect())
}
