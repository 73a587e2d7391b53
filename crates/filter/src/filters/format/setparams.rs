//! `setparams` and `setrange`.

use super::tags::{self, Numbering, Tags};
use crate::filters::interlace::marks::{FieldMode, field_mode, set_field, with_field};
use crate::filters::{Aspect, Filter, Picture, Reference};
use crate::format::{Family, Matrix, Primaries, Range, Siting, Transfer, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::Image;

const FIELD_MODE: Param<FieldMode> = field_mode("field_mode");
const RANGE: Param<Option<Range>> =
    tags::range("range", "The range of YUV or gray", Numbering::Ffmpeg);
const PRIMARIES: Param<Option<Primaries>> = tags::primaries("color_primaries", "The primaries");
const TRANSFER: Param<Option<Transfer>> = tags::transfer("color_trc", "The transfer function");
const MATRIX: Param<Option<Matrix>> = tags::matrix("colorspace", "The matrix of YUV");
const SITING: Param<Option<Siting>> =
    tags::siting("chroma_location", "Where chroma lies", Numbering::Ffmpeg);
const ALPHA_MODE: Param<()> = Param::unsupported("alpha_mode", "alpha is always straight.")
    .accepting(&["auto", "straight", "unknown", "unspecified"]);

pub static SETPARAMS: Filter = Filter {
    name: "setparams",
    about: "Sets the stream's tags, and changes no pixel.",
    details: "Later filters and the output go by the new tags. A stream is always tagged, so \
        `unknown` leaves a tag as it is.",
    params: &[&FIELD_MODE, &RANGE, &PRIMARIES, &TRANSFER, &MATRIX, &SITING, &ALPHA_MODE],
    examples: &[
        "setparams=range=tv:color_primaries=bt709:color_trc=bt709:colorspace=bt709",
        "setparams=field_mode=tff",
    ],
    changes: &[Aspect::Format],
    changes_with: &[(FIELD_MODE.name(), Aspect::Rate)],
    plan: |args, input, planner| {
        if input.info.format.family == Family::Rgb
            && args.get(&MATRIX).is_some_and(|it| it != Matrix::Rgb)
        {
            planner.notice(
                "setparams: RGB has no matrix, so `colorspace` does nothing; \
                 `scale=out_color_matrix=` chooses the one that it is converted by",
            );
        }
        let tagged = Image { info: tagged(args, input.info), ..input.clone() };
        set_field(args.get(&FIELD_MODE), &tagged, planner)
    },
    reference: Reference::Frame(|args, input| {
        let tagged = Picture { info: tagged(args, input.info), ..input.clone() };
        Ok(with_field(args.get(&FIELD_MODE), &tagged))
    }),
    ..Filter::PLAIN
};

pub static SETRANGE: Filter = Filter {
    name: "setrange",
    about: "Says whether the stream has limited or full range, and changes no pixel.",
    details: "To convert the range, use `scale=out_range=`.",
    params: &[&RANGE],
    examples: &["setrange=full"],
    ..SETPARAMS
};

fn tagged(args: &Args, input: VideoInfo) -> VideoInfo {
    let tags = Tags {
        matrix: args.get(&MATRIX),
        range: args.get(&RANGE),
        primaries: args.get(&PRIMARIES),
        transfer: args.get(&TRANSFER),
        siting: args.get(&SITING),
    };
    tags.on(input)
}
