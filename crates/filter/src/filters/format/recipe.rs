//! Conversions of colour, which the filters that follow may extend.
//!
//! FFmpeg spreads one conversion over several filters, as in `zscale=t=linear,tonemap,zscale=t=bt709,
//! format=yuv420p`, and hands floats from one to the next. Here each of them notes how its picture
//! was made, and the next one starts again from the same source with a longer recipe. Lowering drops
//! the pictures that nothing reads, so one pass is left, and nothing is rounded or clipped on the way.

use super::colourimetry::Upsampling;
use super::conversion::{convert_alpha, convert_by, convert_picture_by};
use crate::filters::Picture;
use crate::filters::colour::{self, Dither, Relight};
use crate::format::{Colour, Family, PixelFormat, Transfer, VideoInfo};
use crate::plan::{Image, KernelSource, Plane, Planner};

const MATRIX: KernelSource = KernelSource::File("format/matrix.cl");

/// How to bring pictures to another format, range and matrix, with a change of light on the way.
#[derive(Clone, Copy)]
pub struct Recipe {
    /// The source, with any corrections to its tags.
    pub from: VideoInfo,
    pub light: Option<Relight>,
    pub upsampling: Upsampling,
    pub dither: Dither,
}

/// A recipe, with the planes of its source.
#[derive(Clone)]
pub struct Origin {
    pub recipe: Recipe,
    pub planes: Vec<Plane>,
}

impl Origin {
    /// How a picture was made, if the filter that made it has [offered](Self::offer) that.
    pub fn of(image: &Image, planner: &Planner) -> Option<Self> {
        planner.note(image)
    }

    /// As [`of`](Self::of), only for a picture in linear light, which FFmpeg would hold in floats.
    pub fn of_linear(image: &Image, planner: &Planner) -> Option<Self> {
        Self::of(image, planner).filter(|_| image.info.colour.transfer == Transfer::LINEAR)
    }

    /// Plans the conversion, and lets the next filter extend it.
    pub fn offer(self, to: VideoInfo, planner: &mut Planner) -> Image {
        let output = self.recipe.plan(&self.planes, to, planner);
        planner.add_note(&output, self);
        output
    }
}

impl Recipe {
    pub fn new(from: VideoInfo, dither: Dither) -> Self {
        Self { from, light: None, upsampling: Upsampling::Bilinear, dither }
    }

    pub fn plan(&self, planes: &[Plane], to: VideoInfo, planner: &mut Planner) -> Image {
        let mut image = Image { info: self.from, planes: planes.to_vec() };
        let dither = self.dither.between(&self.from, &to);
        if let Some(info) = self.recoloured(&to) {
            image = self.recolour(&image, info, dither.between(&self.from, &info), planner);
        }
        convert_by(&image, to, self.upsampling, dither, planner)
    }

    pub fn reference(&self, picture: &Picture, to: VideoInfo) -> Picture {
        let mut picture = Picture { info: self.from, ..picture.clone() };
        let dither = self.dither.between(&self.from, &to);
        if let Some(info) = self.recoloured(&to) {
            let dither = dither.between(&self.from, &info);
            picture = colour::recoloured_by(&picture, info, dither, |rgb| self.apply(rgb));
        }
        convert_picture_by(&picture, to, self.upsampling, dither)
    }

    /// The stream after the change of light or of YUV's matrix, if there is one. It keeps the
    /// source's planes, and has 16 bits if it must be converted further.
    fn recoloured(&self, to: &VideoInfo) -> Option<VideoInfo> {
        let (old, new) = (self.from.format, to.format);
        let changes_matrix = (old.family, new.family) == (Family::Yuv, Family::Yuv)
            && self.from.colour.matrix != to.colour.matrix;
        let Colour { range, matrix, .. } =
            if old.family == new.family { to } else { &self.from }.colour;
        let is_last = (old.family, old.subsampling) == (new.family, new.subsampling)
            && old.family != Family::Gray;
        (self.light.is_some() || changes_matrix).then_some(VideoInfo {
            format: PixelFormat { depth: if is_last { new.depth } else { 16 }, ..old },
            colour: Colour { range, matrix, ..self.from.colour },
            ..self.from
        })
    }

    fn recolour(
        &self,
        input: &Image,
        to: VideoInfo,
        dither: Dither,
        planner: &mut Planner,
    ) -> Image {
        if to.format.family == Family::Gray {
            return colour::recolour_gray(planner, input, to, |rgb| self.apply(rgb));
        }
        let mut output = planner.image(to);
        output.planes.splice(3.., convert_alpha(input, to, planner));
        let coding = |info: &VideoInfo| (info.format.depth, info.colour.range);
        let only_adds = coding(&input.info) == coding(&to) && to.format.depth <= 10;
        match &self.light {
            Some(light) => light.plan(input, &output, dither, planner),
            None => colour::block_pass(planner, (&MATRIX, "change_matrix"), input, &output)
                .define("DITHER", dither.flag())
                .define("ONLY_ADDS", u8::from(only_adds))
                .value(colour::to_rgb(&input.info).then(&colour::from_rgb(&to)).argument())
                .run(),
        }
        output
    }

    fn apply(&self, rgb: [f64; 3]) -> [f64; 3] {
        self.light.as_ref().map_or(rgb, |light| light.apply(rgb))
    }
}
