//! Options that name colour tags. Each takes the names that any of FFmpeg's filters has for a
//! value, and its number in ITU-T H.273.

use super::colourimetry::in_format;
use crate::error::did_you_mean;
use crate::format::{
    Colour, Family, Matrix, PixelFormat, Primaries, Range, Siting, Transfer, VideoInfo,
};
use crate::param::Param;

type Text = &'static str;

/// The names that leave a tag as it is.
const KEEP: [&str; 6] = ["auto", "input", "unknown", "unspecified", "-1", "2"];

const MATRICES: &[(Text, Matrix)] = &[
    ("gbr 0", Matrix::Rgb),
    ("bt709 709 1", Matrix::Bt709),
    ("fcc 4", Matrix::Fcc),
    ("bt601 bt470 bt470bg 470bg smpte170m 170m 5 6", Matrix::Bt601),
    ("smpte240m smpte2400m 7", Matrix::Smpte240m),
    ("bt2020 bt2020nc bt2020ncl 2020_ncl 9", Matrix::Bt2020),
];

const PRIMARIES: &[(Text, Primaries)] = &[
    ("bt709 709 1", Primaries::Bt709),
    ("bt470m 4", Primaries::Other(4)),
    ("bt470bg 5", Primaries::Other(5)),
    ("smpte170m 170m 6", Primaries::Other(6)),
    ("smpte240m 240m 7", Primaries::Other(7)),
    ("film 8", Primaries::Other(8)),
    ("bt2020 2020 9", Primaries::Bt2020),
    ("smpte428 10", Primaries::Other(10)),
    ("smpte431 11", Primaries::Other(11)),
    ("smpte432 12", Primaries::DisplayP3),
    ("jedec-p22 ebu3213 22", Primaries::Other(22)),
];

const TRANSFERS: &[(Text, Transfer)] = &[
    ("bt709 709 1", Transfer::Bt709),
    ("bt470m gamma22 4", Transfer::Other(4)),
    ("bt470bg gamma28 5", Transfer::Other(5)),
    ("smpte170m 601 6", Transfer::Other(6)),
    ("smpte240m 7", Transfer::Other(7)),
    ("linear 8", Transfer::LINEAR),
    ("log100 9", Transfer::Other(9)),
    ("log316 10", Transfer::Other(10)),
    ("iec61966-2-4 xvycc 11", Transfer::Other(11)),
    ("iec61966-2-1 srgb 13", Transfer::Srgb),
    ("bt2020-10 2020_10 14", Transfer::Other(14)),
    ("bt2020-12 2020_12 15", Transfer::Other(15)),
    ("smpte2084 16", Transfer::Pq),
    ("arib-std-b67 18", Transfer::Hlg),
];

const RANGES: &[(Text, Option<Range>)] = &[
    ("auto", None),
    ("input", None),
    ("unknown", None),
    ("unspecified", None),
    ("limited", Some(Range::Limited)),
    ("tv", Some(Range::Limited)),
    ("mpeg", Some(Range::Limited)),
    ("full", Some(Range::Full)),
    ("pc", Some(Range::Full)),
    ("jpeg", Some(Range::Full)),
];

const SITINGS: &[(Text, Option<Siting>)] = &[
    ("auto", None),
    ("input", None),
    ("unknown", None),
    ("unspecified", None),
    ("left", Some(Siting::LEFT)),
    ("center", Some(Siting::CENTRE)),
    ("topleft", Some(Siting { left: true, top: true })),
    ("top", Some(Siting { left: false, top: true })),
];

fn parse<T: Copy>(table: &[(Text, T)], text: &str) -> Result<Option<T>, String> {
    match table.iter().find(|(names, _)| names.split(' ').any(|name| name == text)) {
        Some(&(_, value)) => Ok(Some(value)),
        None if KEEP.contains(&text) => Ok(None),
        None => {
            let names = table.iter().flat_map(|(names, _)| names.split(' '));
            Err(format!("clstream has no such choice.{}", did_you_mean(text, names)))
        }
    }
}

/// The usual names of a stream's matrix, primaries and transfer function.
pub fn names(colour: &Colour) -> [Text; 3] {
    fn name<T: PartialEq>(table: &[(Text, T)], value: T) -> Text {
        let names = table.iter().find(|it| it.1 == value).map_or("unknown", |it| it.0);
        names.split_once(' ').map_or(names, |it| it.0)
    }
    [
        name(MATRICES, colour.matrix),
        name(PRIMARIES, colour.primaries),
        name(TRANSFERS, colour.transfer),
    ]
}

pub const fn matrix(name: Text, help: Text) -> Param<Option<Matrix>> {
    let allowed = "`auto`, `bt709`, `bt601`, `bt2020`, `smpte240m`, `fcc` or `gbr`, by any of \
        FFmpeg's names or numbers";
    Param::custom(name, help, "auto", allowed, |text| parse(MATRICES, text))
}

pub const fn primaries(name: Text, help: Text) -> Param<Option<Primaries>> {
    let allowed = "`auto`, `bt709`, `bt2020`, `bt470m`, `bt470bg`, `smpte170m`, `smpte240m`, \
        `film`, `smpte428`, `smpte431`, `smpte432` or `ebu3213`, by any of FFmpeg's names or numbers";
    Param::custom(name, help, "auto", allowed, |text| parse(PRIMARIES, text))
}

pub const fn transfer(name: Text, help: Text) -> Param<Option<Transfer>> {
    let allowed = "`auto`, `bt709`, `smpte170m`, `smpte240m`, `bt2020-10`, `bt2020-12`, `gamma22`, \
        `gamma28`, `srgb`, `xvycc`, `linear`, `log100`, `log316`, `smpte2084` or `arib-std-b67`, by any of \
        FFmpeg's names or numbers";
    Param::custom(name, help, "auto", allowed, |text| parse(TRANSFERS, text))
}

/// Whose numbers a filter takes for ranges and sitings. zimg's start at 0, and FFmpeg's own at 1.
pub enum Numbering {
    Zimg,
    Ffmpeg,
}

pub const fn range(name: Text, help: Text, numbering: Numbering) -> Param<Option<Range>> {
    const NUMBERS: &[[i64; 10]] =
        &[[-1, -1, -1, -1, 0, 0, 0, 1, 1, 1], [-1, -1, 0, 0, 1, 1, 1, 2, 2, 2]];
    Param::choice(name, help, "auto", RANGES).numbered(&NUMBERS[numbering as usize])
}

pub const fn siting(name: Text, help: Text, numbering: Numbering) -> Param<Option<Siting>> {
    const NUMBERS: &[[i64; 8]] = &[[-1, -1, -1, -1, 0, 1, 2, 3], [-1, -1, 0, 0, 1, 2, 3, 4]];
    Param::choice(name, help, "auto", SITINGS).numbered(&NUMBERS[numbering as usize])
}

/// The tags that a filter's options give.
#[derive(Clone, Copy, Default)]
pub struct Tags {
    pub matrix: Option<Matrix>,
    pub range: Option<Range>,
    pub primaries: Option<Primaries>,
    pub transfer: Option<Transfer>,
    pub siting: Option<Siting>,
}

impl Tags {
    /// Returns the stream with these tags, as far as its format can have them.
    pub fn on(self, mut info: VideoInfo) -> VideoInfo {
        let colour = &mut info.colour;
        if info.format.family != Family::Rgb {
            colour.matrix = self.matrix.filter(|&it| it != Matrix::Rgb).unwrap_or(colour.matrix);
            colour.range = self.range.unwrap_or(colour.range);
        }
        colour.primaries = self.primaries.unwrap_or(colour.primaries);
        if let Some(transfer) = self.transfer.filter(|&it| it != colour.transfer) {
            // A stream that is newly called PQ keeps the peak that came with it.
            colour.peak_nits.take_if(|_| transfer != Transfer::Pq);
            colour.transfer = transfer;
        }
        colour.siting = self.siting.unwrap_or(colour.siting);
        info
    }

    /// As [`on`](Self::on), but RGB becomes YUV, or YUV becomes RGB, if the tags need that.
    pub fn converting(self, info: VideoInfo) -> VideoInfo {
        let PixelFormat { family, depth, .. } = info.format;
        let has_alpha = info.format.has_alpha();
        let format = match (family, self.matrix) {
            (Family::Yuv, Some(Matrix::Rgb)) => {
                PixelFormat::nearest(Family::Rgb, depth, has_alpha, (false, false))
            }
            (Family::Rgb, Some(Matrix::Rgb)) => info.format,
            (Family::Rgb, matrix) if matrix.is_some() || self.range == Some(Range::Limited) => {
                match PixelFormat::nearest(Family::Yuv, depth, has_alpha, (false, false)) {
                    PixelFormat { family: Family::Rgb, .. } => PixelFormat::A420,
                    yuv => yuv,
                }
            }
            _ => info.format,
        };
        self.on(in_format(&info, format))
    }
}
