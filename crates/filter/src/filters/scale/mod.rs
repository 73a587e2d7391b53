//! `scale`, `scale_opencl` and `zscale`.

mod adapt;
mod algorithm;
mod colours;
mod size;
mod zscale;

pub use self::adapt::adapt;
pub use self::colours::conform;
pub use self::size::parse_size;
use anyhow::Result;

use super::format::Origin;
use super::resample::{Axis, ResampleKernel, Resampler};
use super::{Aspect, Filter, Picture, Reference, ratio};
use crate::format::{Motion, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, Planner};

pub static FILTERS: &[&Filter] = &[&SCALE, &SCALE_OPENCL, &zscale::ZSCALE];

const INTERLACED: Param<Option<bool>> = Param::choice(
    "interl",
    "Whether to scale each field on its own; `auto` does when the stream is interlaced",
    "false",
    &[("auto", None), ("false", Some(false)), ("true", Some(true))],
)
.numbered(&[-1, 0, 1]);

const fn chroma_position(name: &'static str) -> Param<()> {
    Param::unsupported(name, "chroma keeps the siting that the stream declares.")
        .accepting(&["-513"])
}

const EVAL: Param<()> =
    Param::unsupported("eval", "sizes are worked out whenever the input changes.")
        .accepting(&["init", "frame"]);

pub static SCALE: Filter = Filter {
    name: "scale",
    about: "Resizes the picture.",
    details: "Shrinking is antialiased, the border is mirrored, and chroma is placed by the \
        stream's siting, where FFmpeg takes it as centred. The pixel aspect ratio changes to keep \
        the picture's shape on a screen; add `setsar=1` to stretch it instead. Sizes are rounded \
        down and may be odd, so use `-2` where an encoder needs an even one. An axis that keeps \
        its size is not filtered. `fast_bilinear` and `bicublin` are `bilinear` and \
        `bicubic`, and the other extra flags change nothing.\n\n\
        `in_range` and `in_color_matrix` correct the stream's tags, and `out_range` and \
        `out_color_matrix` convert. RGB becomes YUV when it is given `out_color_matrix` or a limited \
        `out_range`: 4:4:4, or `yuva420p` if it has alpha and 8 bits. `sws_dither` is for a \
        `format` that follows directly.",
    params: &[
        &size::WIDTH,
        &size::HEIGHT,
        &algorithm::FLAGS,
        &INTERLACED,
        &size::SIZE,
        &colours::IN_MATRIX,
        &colours::OUT_MATRIX,
        &colours::IN_RANGE,
        &colours::OUT_RANGE,
        &chroma_position("in_v_chr_pos"),
        &chroma_position("in_h_chr_pos"),
        &chroma_position("out_v_chr_pos"),
        &chroma_position("out_h_chr_pos"),
        &size::FIT,
        &size::DIVISOR,
        &algorithm::PARAM0,
        &algorithm::PARAM1,
        &EVAL,
        &algorithm::ALGO,
        &colours::DITHER,
    ],
    examples: &[
        "scale=1280:-2",
        "scale=hd720:flags=lanczos",
        "scale=640:640:force_original_aspect_ratio=decrease:force_divisible_by=2",
    ],
    changes: &[Aspect::Size],
    changes_with: colours::CHANGES,
    plan: |args, input, planner| {
        size::refuse_lone_width(args)?;
        plan(args, input, planner)
    },
    reference: Reference::Frame(reference),
    max_error: 1,
    trials: &[
        "scale=iw*2/3+1:ih*3/4+1:lanczos",
        "scale=iw*2+1:ih*2:spline:interl=1",
        "scale=2:1:sinc",
        "scale=iw/2:ih/2:area",
        "scale=out_color_matrix=bt709:in_range=pc:out_range=tv",
    ],
    ..Filter::PLAIN
};

pub static SCALE_OPENCL: Filter = Filter {
    name: "scale_opencl",
    about: "`scale`, with the options of the OpenCL filter in some builds of FFmpeg.",
    details: "The default algorithm is `bilinear`. The pixels are those of `scale`.",
    params: &[
        &size::WIDTH,
        &size::HEIGHT,
        &colours::FORMAT,
        &algorithm::OPENCL_ALGO,
        &size::FIT,
        &size::DIVISOR,
    ],
    examples: &["scale_opencl=w=1280:h=720:algo=lanczos"],
    plan,
    trials: &["scale_opencl=iw+3:ih/2+1", "scale_opencl=iw*2:ih/4+1:nv12:neighbor"],
    ..SCALE
};

struct Resize {
    input: VideoInfo,
    output: VideoInfo,
    kernel: ResampleKernel,
    by_field: bool,
}

impl Resize {
    fn new(args: &Args, input: &VideoInfo) -> Result<Self> {
        Ok(Self {
            input: *input,
            output: ratio::resized(input, size::output_size(args, input)?),
            kernel: algorithm::kernel(args)?,
            by_field: args.get(&INTERLACED).unwrap_or(input.interlaced),
        })
    }

    fn bicubic(input: VideoInfo, like: &VideoInfo) -> Self {
        let output = VideoInfo { width: like.width, height: like.height, ..input };
        Self { input, output, kernel: ResampleKernel::BICUBIC, by_field: false }
    }

    fn plan(&self, input: &Image, planner: &mut Planner) -> Image {
        let resized = input.map(|component, plane| match self.resampler(component) {
            Some(resampler) => resampler.plan(planner, plane, input.info.format.depth),
            None => plane,
        });
        Image { info: self.output, ..resized }
    }

    fn reference(&self, input: &Picture) -> Picture {
        input.map(|component, plane| match self.resampler(component) {
            Some(resampler) => resampler.reference(plane, |value| input.rounded(value)),
            None => plane.clone(),
        })
    }

    /// Returns `None` if the component keeps its size and its siting.
    fn resampler(&self, component: usize) -> Option<Resampler> {
        let Self { input, output, kernel, by_field } = *self;
        let (from, to) = (input.component_size(component), output.component_size(component));
        let step = input.format.subsampling_of(component);
        let sitings = [input.colour.siting, output.colour.siting];
        let axis = |from, to, step: usize, are_cosited: [bool; 2], is_interlaced| {
            let offsets = are_cosited.map(|it| if it { 0.5 / step as f64 } else { 0.5 });
            Axis { from, to, offsets, is_interlaced }
        };
        let horizontal = axis(from.0, to.0, step.0, sitings.map(|it| it.left), false);
        let vertical = axis(from.1, to.1, step.1, sitings.map(|it| it.top), by_field);
        let is_kept = horizontal.is_kept() && vertical.is_kept();
        (!is_kept).then(|| Resampler::new(kernel, horizontal, vertical))
    }

    fn notice_fields(&self, planner: &mut Planner) {
        if self.input.interlaced && !self.by_field && self.output.height != self.input.height {
            planner.notice(
                "scaling mixes the two fields of this interlaced stream: put `bwdif` first, or use \
                 `scale` with `interl=1`",
            );
        }
    }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let resize = Resize::new(args, &input.info)?;
    resize.notice_fields(planner);
    planner.moves(0, Motion::NONE);
    let (recipe, to) = colours::conversion(args, resize.output);
    let planes = resize.plan(input, planner).planes;
    Ok(match args.get(&colours::FORMAT) {
        Some(_) => recipe.plan(&planes, to, planner),
        None => Origin { recipe, planes }.offer(to, planner),
    })
}

/// Brings a picture to the size, format and colour of the stream `like`.
pub fn fit(input: &Image, like: &VideoInfo, planner: &mut Planner) -> Image {
    planner.moves(0, Motion::NONE);
    conform(&resized(input, like, planner), like, planner)
}

/// Brings a picture to the size of the stream `like`.
pub fn resized(input: &Image, like: &VideoInfo, planner: &mut Planner) -> Image {
    Resize::bicubic(input.info, like).plan(input, planner)
}

/// The reference for [`resized`].
pub fn resized_picture(input: &Picture, like: &VideoInfo) -> Picture {
    let resize = Resize::bicubic(input.info, like);
    Picture { info: resize.output, ..resize.reference(input) }
}

fn reference(args: &Args, input: &Picture) -> Result<Picture> {
    let resize = Resize::new(args, &input.info)?;
    let (recipe, to) = colours::conversion(args, resize.output);
    Ok(recipe.reference(&resize.reference(input), to))
}
