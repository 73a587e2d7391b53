//! The options by which a scaler also converts colours.

use crate::filters::Aspect;
use crate::filters::colour::Dither;
use crate::filters::colour::light::Hdr;
use crate::filters::format::tags::{self, Numbering, Tags};
use crate::filters::format::{FormatRequest, Recipe, convert_dithered};
use crate::format::{Family, Matrix, Range, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, Planner};

pub const IN_MATRIX: Param<Option<Matrix>> =
    tags::matrix("in_color_matrix", "The input's YUV matrix");
pub const OUT_MATRIX: Param<Option<Matrix>> =
    tags::matrix("out_color_matrix", "The output's YUV matrix");
pub const IN_RANGE: Param<Option<Range>> =
    tags::range("in_range", "The range of YUV or gray input", Numbering::Ffmpeg);
pub const OUT_RANGE: Param<Option<Range>> =
    tags::range("out_range", "The output's range", Numbering::Ffmpeg);
pub const DITHER: Param<Dither> = Dither::param("sws_dither");

pub const FORMAT: Param<Option<FormatRequest>> = Param::custom(
    "format",
    "The output's pixel format",
    "same",
    "`same`, or a name that the `format` filter takes",
    |name| (name != "same").then(|| FormatRequest::parse(name)).transpose(),
);

pub const CHANGES: &[(&str, Aspect)] = &[
    (IN_MATRIX.name(), Aspect::Format),
    (OUT_MATRIX.name(), Aspect::Format),
    (IN_RANGE.name(), Aspect::Format),
    (OUT_RANGE.name(), Aspect::Format),
    (FORMAT.name(), Aspect::Format),
];

/// Converts a picture, in its own section, to the format, range and matrix of the stream `like`.
pub fn conform(input: &Image, like: &VideoInfo, planner: &mut Planner) -> Image {
    let (own, to) =
        (input.info, VideoInfo { format: like.format, colour: like.colour, ..input.info });
    if Hdr::of(own.colour.transfer) != Hdr::of(like.colour.transfer) {
        planner.notice(
            "HDR video is combined with video of another kind, whose brightness will be wrong. Put \
             `tonemap` on the HDR branch, or give a logo as `overlay=file=IMAGE`",
        );
    } else if own.format.depth > like.format.depth {
        planner.notice(format!(
            "{} video is converted to the {} that it is combined with",
            own.format, like.format
        ));
    }
    let mut from = to;
    if own.format.family == Family::Yuv {
        from.colour.matrix = own.colour.matrix;
    }
    planner.work_on(input);
    let converted =
        convert_dithered(input, if like.format.family == Family::Yuv { from } else { to }, planner);
    Recipe::new(converted.info, Dither::None).plan(&converted.planes, to, planner)
}

/// The conversion from the stream as the `in_` options describe it, and the stream that the `out_`
/// options ask for.
pub fn conversion(args: &Args, input: VideoInfo) -> (Recipe, VideoInfo) {
    let tags = |matrix, range| Tags {
        matrix: args.get(matrix),
        range: args.get(range),
        ..Tags::default()
    };
    let (from, wanted) = (tags(&IN_MATRIX, &IN_RANGE).on(input), tags(&OUT_MATRIX, &OUT_RANGE));
    let to = args.get(&FORMAT).map_or(wanted.converting(from), |format| format.stream(&from));
    (Recipe::new(from, args.get(&DITHER)), to)
}
