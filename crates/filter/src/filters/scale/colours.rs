//! The options by which a scaler also converts colours.

use crate::filters::colour::light::Hdr;
use crate::filters::format::{FormatRequest, convert, convert_picture, in_format};
use crate::filters::{Aspect, Picture, colour};
use crate::format::{Family, Matrix, PixelFormat, Range, VideoInfo};
use crate::param::{Args, Param};
use crate::plan::{Image, KernelSource, Plane, Planner};

const SOURCE: KernelSource = KernelSource::File("scale/matrix.cl");

const fn matrix(name: &'static str, help: &'static str) -> Param<Option<Matrix>> {
    const MATRICES: &[(&str, Option<Matrix>)] = &[
        ("auto", None),
        ("bt601", Some(Matrix::Bt601)),
        ("bt470", Some(Matrix::Bt601)),
        ("smpte170m", Some(Matrix::Bt601)),
        ("bt709", Some(Matrix::Bt709)),
        ("fcc", Some(Matrix::Fcc)),
        ("smpte240m", Some(Matrix::Smpte240m)),
        ("bt2020", Some(Matrix::Bt2020)),
    ];
    Param::choice(name, help, "auto", MATRICES).numbered(&[2, 5, 5, 6, 1, 4, 7, 9])
}

const fn range(name: &'static str, help: &'static str) -> Param<Option<Range>> {
    const RANGES: &[(&str, Option<Range>)] = &[
        ("auto", None),
        ("unknown", None),
        ("limited", Some(Range::Limited)),
        ("tv", Some(Range::Limited)),
        ("mpeg", Some(Range::Limited)),
        ("full", Some(Range::Full)),
        ("pc", Some(Range::Full)),
        ("jpeg", Some(Range::Full)),
    ];
    Param::choice(name, help, "auto", RANGES).numbered(&[0, 0, 1, 1, 1, 2, 2, 2])
}

pub const IN_MATRIX: Param<Option<Matrix>> = matrix("in_color_matrix", "The input's YUV matrix");
pub const OUT_MATRIX: Param<Option<Matrix>> = matrix("out_color_matrix", "The output's YUV matrix");
pub const IN_RANGE: Param<Option<Range>> = range("in_range", "The range of YUV or gray input");
pub const OUT_RANGE: Param<Option<Range>> = range("out_range", "The output's range");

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

/// A colour conversion, from the stream as the `in_` options describe it to the one that the `out_`
/// options ask for.
pub struct Recolour {
    from: VideoInfo,
    to: VideoInfo,
}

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
        convert(input, if like.format.family == Family::Yuv { from } else { to }, planner);
    Recolour { from: converted.info, to }.plan(converted.planes, planner)
}

impl Recolour {
    pub fn new(args: &Args, input: &VideoInfo) -> Self {
        let tagged = |mut info: VideoInfo, matrix: Option<Matrix>, range: Option<Range>| {
            if info.format.family != Family::Rgb {
                info.colour.matrix = matrix.unwrap_or(info.colour.matrix);
                info.colour.range = range.unwrap_or(info.colour.range);
            }
            info
        };
        let from = tagged(*input, args.get(&IN_MATRIX), args.get(&IN_RANGE));
        let (matrix, range) = (args.get(&OUT_MATRIX), args.get(&OUT_RANGE));
        let implies_yuv = matrix.is_some() || range == Some(Range::Limited);
        let converted = match args.get(&FORMAT) {
            Some(wanted) => wanted.stream(&from),
            None if implies_yuv && from.format.family == Family::Rgb => {
                let format = match (from.format.depth > 8, from.format.has_alpha()) {
                    (false, false) => PixelFormat::Y444,
                    (false, true) => PixelFormat::A420,
                    (true, false) => PixelFormat::Y444_10,
                    (true, true) => PixelFormat::A444_10,
                };
                in_format(&from, format)
            }
            None => from,
        };
        Self { from, to: tagged(converted, matrix, range) }
    }

    pub fn plan(&self, planes: Vec<Plane>, planner: &mut Planner) -> Image {
        let input = Image { info: self.from, planes };
        if !self.changes_yuv_matrix() {
            return convert(&input, self.to, planner);
        }
        let mut output = planner.image(self.to);
        let map = colour::to_rgb(&self.from).then(&colour::from_rgb(&self.to));
        colour::block_pass(planner, (&SOURCE, "change_matrix"), &input, &output)
            .value(map.argument())
            .run();
        output.planes[3..].copy_from_slice(&input.planes[3..]);
        output
    }

    pub fn reference(&self, picture: Picture) -> Picture {
        let input = Picture { info: self.from, ..picture };
        if self.changes_yuv_matrix() {
            colour::recoloured(&input, self.to, |pixel| pixel)
        } else {
            convert_picture(&input, self.to)
        }
    }

    fn changes_yuv_matrix(&self) -> bool {
        let Self { from, to } = self;
        from.format.family == Family::Yuv
            && from.format == to.format
            && from.colour.matrix != to.colour.matrix
    }
}
