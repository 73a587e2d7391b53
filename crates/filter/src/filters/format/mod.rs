//! `format`, and the other filters that convert or describe a stream's colours.

mod choice;
mod colorspace;
mod colourimetry;
mod conversion;
mod packed;
mod recipe;
mod setparams;
pub mod tags;

use anyhow::Result;
pub use choice::{FormatRequest, best_format, with_alpha};
pub use colourimetry::in_format;
pub use conversion::{
    as_yuv, convert, convert_dithered, convert_picture, convert_picture_dithered,
    picture_through_yuv, through_yuv,
};
pub use recipe::{Origin, Recipe};

use self::colourimetry::Upsampling;
use super::colour::DITHER;
use super::{Aspect, Filter, Reference};
use crate::format::{Transfer, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, Planner};

pub static FILTERS: &[&Filter] = &[
    &colorspace::COLORMATRIX,
    &colorspace::COLORSPACE,
    &FORMAT,
    &setparams::SETPARAMS,
    &setparams::SETRANGE,
];

const PIX_FMTS: Param<Vec<FormatRequest>> = Param::custom(
    "pix_fmts",
    "The format; of several, the one that loses least",
    "",
    "names of pixel formats, separated by `|`",
    choice::parse_list,
);

const FLAGS: Param<Upsampling> = Param::choice(
    "flags",
    "How chroma is upsampled; `neighbor` repeats it, as FFmpeg does on its way to RGB, and is faster",
    "bilinear",
    &[("bilinear", Upsampling::Bilinear), ("neighbor", Upsampling::Neighbor)],
)
.numbered(&[2, 16]);

pub static FORMAT: Filter = Filter {
    name: "format",
    about: "Converts to another pixel format.",
    details: "It takes FFmpeg's names and GStreamer's: `yuv420p` (`I420`), `YV12`, `nv12` \
        (`NV12`), `nv21` (`NV21`), `yuv422p` (`Y42B`), `yuv444p` (`Y444`), `yuva420p` (`A420`), \
        `yuyv422` (`YUY2`), `uyvy422` (`UYVY`), `gray` (`GRAY8`), `gray16le` (`GRAY16_LE`), \
        `rgb24` (`RGB`), `bgr24` (`BGR`), `rgba` (`RGBA`), `bgra` (`BGRA`), `rgb0` (`RGBx`), \
        `bgr0` (`BGRx`), `argb` (`ARGB`), `abgr` (`ABGR`), `gbrp` (`GBR`), `gbrap` (`GBRA`), \
        `p010le` (`P010_10LE`), `yuv420p10le` (`I420_10LE`), `yuv422p10le` (`I422_10LE`), \
        `yuv444p10le` (`Y444_10LE`), `yuva420p10le` (`A420_10LE`), `yuva422p10le` (`A422_10LE`), \
        `yuva444p10le` (`A444_10LE`), `gbrp10le` (`GBR_10LE`), `gbrap10le` (`GBRA_10LE`), \
        `rgba64le` (`RGBA64_LE`) and `ayuv64le` (`AYUV64`). `opencl` changes nothing, \
        and neither does `gbrpf32le`, which is for use with [`zscale`](#zscale).\n\n\
        YUV keeps its matrix and range, except that `yuvj420p`, `yuvj422p` and `yuvj444p` ask for \
        full range. Conversion to RGB or gray gives full range. RGB becomes limited-range YUV, by \
        BT.709 above 576 rows and else by BT.601, where FFmpeg always takes BT.601; RGB with \
        BT.2020 primaries takes that matrix. Chroma is resampled bilinearly at its siting, by \
        frame and not by field, unless `flags` says otherwise. Primaries and transfer stay as \
        they are: use `tonemap` to go from HDR to SDR.\n\n\
        Wherever the depth falls, the colours are dithered: here, in other filters, and on the way \
        to an output. To round instead, convert first with `dither=none`. Straight after `scale`, \
        `zscale`, `colorspace` or `tonemap`, that filter makes the new depth, with its own dither.",
    params: &[&PIX_FMTS, &FLAGS, &DITHER],
    examples: &["format=nv12", "format=yuv420p|yuv420p10le", "format=rgba:flags=neighbor"],
    changes: &[Aspect::Format],
    plan,
    reference: Reference::Frame(|args, input| {
        Ok(recipe(args, input.info).reference(input, output(args, &input.info)?))
    }),
    max_error: 1,
    trials: &[
        "format=bgra",
        "format=yuvj420p",
        "format=yuv444p10",
        "format=p010",
        "format=gray16",
        "format=rgba64",
        "format=YUY2",
        "format=rgb0:flags=neighbor",
        "format=gbrp",
    ],
    ..Filter::PLAIN
};

fn output(args: &Args, input: &VideoInfo) -> Result<VideoInfo> {
    let missing = || PIX_FMTS.reject("name a format, as in `format=nv12`.");
    let wanted = args.given(&PIX_FMTS).ok_or_else(missing)?;
    Ok(choice::best(&wanted, input))
}

/// For a filter whose `option` sets alpha.
pub fn notice_lack_of_alpha(filter: &str, option: &str, input: &Image, planner: &mut Planner) {
    if !input.info.format.has_alpha() {
        planner.notice(format!(
            "{filter}: the video has no alpha, so {option} does nothing; put `format=rgba` first"
        ));
    }
}

fn recipe(args: &Args, from: VideoInfo) -> Recipe {
    Recipe { upsampling: args.get(&FLAGS), ..Recipe::new(from, args.get(&DITHER)) }
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (own, to) = (recipe(args, input.info), output(args, &input.info)?);
    let needs_floats =
        args.texts().any(|(name, text)| name == PIX_FMTS.name() && choice::lists_only_floats(text));
    if needs_floats && input.info.colour.transfer != Transfer::LINEAR {
        planner.notice(
            "format: floats exist only after `zscale=t=linear`, so the format stays as it is; \
             the nearest is `rgba64le`",
        );
    }
    let earlier = Origin::of(input, planner).filter(|_| to.format.depth != input.info.format.depth);
    let Some(Origin { mut recipe, planes }) = earlier else {
        return Ok(own.plan(&input.planes, to, planner));
    };
    recipe.upsampling = own.upsampling;
    recipe.dither = args.given(&DITHER).unwrap_or(recipe.dither);
    Ok(recipe.plan(&planes, to, planner))
}
