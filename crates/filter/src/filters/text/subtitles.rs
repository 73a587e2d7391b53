//! `subtitles` and `ass`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use encoding_rs::Encoding;

use super::drawing::Drawing;
use crate::assets::subtitles::{self, Request, Subtitles};
use crate::error::did_you_mean;
use crate::filters::ratio::as_float;
use crate::filters::scale::parse_size;
use crate::filters::{Filter, Fixture, Reference};
use crate::format::{Matrix, Moment, VideoInfo};
use crate::param::{Args, Param};
use crate::text::{AssSettings, SubtitleRenderer, font_notices};

/// The fields that libass lets a user override.
const STYLE_FIELDS: &str = "Name FontName FontSize PrimaryColour SecondaryColour OutlineColour BackColour \
    AlphaLevel Bold Italic Underline StrikeOut ScaleX ScaleY Spacing Angle BorderStyle Outline Shadow Blur \
    Alignment Justify MarginL MarginR MarginV Encoding PlayResX PlayResY LayoutResX LayoutResY Timer \
    WrapStyle ScaledBorderAndShadow Kerning";

pub(super) const INPUT: Param<i64> = Param::int("input", "The job's input, from 0", 0, 0..=999);
pub(super) const FILE: Param<Option<PathBuf>> =
    Param::file("filename", "A subtitle file or a video with subtitles, if not the job's input")
        .aliases(&["f"]);
const ORIGINAL_SIZE: Param<(usize, usize)> = Param::custom(
    "original_size",
    "The size of the video that the subtitles were made for, if its shape has changed",
    "",
    "a size such as `1280x720` or `hd720`",
    parse_size,
);
const FONTS: Param<String> = Param::text("fontsdir", "A folder with more fonts", "");
const ALPHA: Param<bool> = Param::flag("alpha", "Also draws on the video's alpha", false);
pub(super) const ENCODING: Param<&Encoding> = Param::custom(
    "charenc",
    "The encoding of a file that has no byte-order mark",
    "utf-8",
    "a name such as `cp1252`, `iso-8859-2`, `gbk` or `shift_jis`",
    |name| Encoding::for_label(name.as_bytes()).ok_or_else(|| "there is no such encoding".into()),
);
pub(super) const TRACK: Param<i64> = Param::int(
    "stream_index",
    "Which subtitle track, from 0, or -1 for the default one",
    -1,
    -1..=9999,
)
.aliases(&["si"]);
const STYLE: Param<Vec<String>> = Param::custom(
    "force_style",
    "Overrides fields of the ASS styles",
    "",
    "`FIELD=VALUE` or `STYLE.FIELD=VALUE`, separated by commas and all in quotes",
    parse_style,
);
const WRAP: Param<Option<bool>> = Param::choice(
    "wrap_unicode",
    "Also breaks lines between words that have no space, as in Chinese; `auto` does unless the track is ASS",
    "auto",
    &[("false", Some(false)), ("true", Some(true)), ("auto", None)],
)
.numbered(&[0, 1, -1]);
const SHAPING: Param<bool> = Param::choice(
    "shaping",
    "`simple` leaves out ligatures and the forms that complex scripts need",
    "auto",
    &[("auto", true), ("simple", false), ("complex", true)],
)
.numbered(&[-1, 0, 1]);

pub static SUBTITLES: Filter = Filter {
    name: "subtitles",
    about: "Burns subtitles into the picture.",
    details: "It reads SubRip, WebVTT and ASS files. In the `clstream` command it also reads any other \
        format, and a container's text or bitmap track with the fonts that are attached. Without a file it \
        takes a track of the job's first input. The subtitles stay in step when `--start` cuts the video.\n\n\
        On HDR video, white is 203 nits. A font that is not installed, and a character that no font has, get a \
        notice. Colours in `force_style` are `&HAABBGGRR`, where `AA` is the transparency.",
    params: &[&FILE, &ORIGINAL_SIZE, &FONTS, &ALPHA, &ENCODING, &TRACK, &STYLE, &WRAP, &SHAPING],
    examples: &[
        "subtitles=film.srt",
        "subtitles=film.srt:force_style='FontName=DejaVu Serif,FontSize=24,PrimaryColour=&H00FFFF'",
        "subtitles=si=1",
    ],
    trials: &["subtitles=film.srt:force_style=FontSize=150", "subtitles=film.srt:alpha=1"],
    fixtures: &[SUBRIP],
    plan: |args, input, planner| Ok(drawing(args, &input.info)?.plan(input, planner)),
    reference: Reference::Clip(|args, clip| drawing(args, &clip[0].info)?.reference(clip)),
    max_error: 1,
    ..Filter::PLAIN
};

pub static ASS: Filter = Filter {
    name: "ass",
    about: "`subtitles`, with the options of FFmpeg's filter for ASS files.",
    details: "",
    params: &[&FILE, &ORIGINAL_SIZE, &FONTS, &ALPHA, &SHAPING],
    examples: &["ass=film.ass:fontsdir=fonts"],
    trials: &["ass=film.srt"],
    ..SUBTITLES
};

pub(super) const SUBRIP: Fixture = Fixture {
    name: "film.srt",
    contents: |_| {
        b"1\n00:00:00,020 --> 00:00:00,130\nOne <font color=\"#ff8020\">two</font>\n".into()
    },
};

fn parse_style(text: &str) -> Result<Vec<String>, String> {
    let checked = |item: &str| {
        let (key, value) =
            item.split_once('=').ok_or_else(|| format!("`{item:.40}` has no `=`"))?;
        let (field, value) = (key.rsplit('.').next().unwrap_or(key).trim(), value.trim());
        let mut known = STYLE_FIELDS.split(' ').chain(["YCbCr Matrix"]);
        let hint = did_you_mean(field, known.clone());
        let field = known
            .find(|it| it.eq_ignore_ascii_case(field))
            .ok_or(format!("a style has no field `{field:.40}`.{hint}"))?;
        if field.ends_with("Colour")
            && !value.starts_with(|it: char| it.is_ascii_digit() || "&-".contains(it))
        {
            return Err(format!(
                "write `{field}` as `&HAABBGGRR`, such as `&H0000FFFF` for yellow"
            ));
        }
        Ok(format!("{}={value}", key.trim()))
    };
    text.split(',').filter(|it| !it.trim().is_empty()).map(checked).collect()
}

/// Reads the track that the options name, from a file or else from one of the job's inputs.
pub(super) fn track(args: &Args) -> Result<Arc<Subtitles>> {
    let path =
        args.get(&FILE).map_or_else(|| subtitles::path_of_input(args.get(&INPUT) as usize), Ok)?;
    let (track, encoding) = (args.get(&TRACK).try_into().ok(), args.get(&ENCODING));
    args.kept.get("track", Request { path, track, encoding }, |it| subtitles::read(it.clone()))
}

fn drawing(args: &Args, info: &VideoInfo) -> Result<Drawing> {
    Ok(drawing_of(track(args).map_err(|error| FILE.reject(error))?, args, info)?.0)
}

/// It also gives the times of the job at which the subtitles change.
pub(super) fn drawing_of(
    subtitles: Arc<Subtitles>,
    args: &Args,
    info: &VideoInfo,
) -> Result<(Drawing, BTreeSet<i64>)> {
    let size = [info.width as i32, info.height as i32];
    let original = args.given(&ORIGINAL_SIZE).map(|(width, height)| [width as i32, height as i32]);
    let shape = |[width, height]: [i32; 2]| f64::from(width) / f64::from(height);
    let fonts_folder = args.given(&FONTS).filter(|it| !it.is_empty()).map(PathBuf::from);
    ensure!(
        fonts_folder.as_ref().is_none_or(|it| it.is_dir()),
        FONTS.reject("there is no such folder.")
    );
    let settings = AssSettings {
        size,
        original_size: original.unwrap_or(size),
        pixel_aspect: match original {
            Some(original) => shape(size) / shape(original),
            // The author of a script has allowed for the pixels' shape, or libass does.
            None if subtitles.is_styled => 1.0,
            None => as_float(info.pixel_aspect).recip(),
        },
        fonts_folder,
        overrides: args.get(&STYLE),
        has_complex_shaping: args.get(&SHAPING),
        wraps_unicode: args.get(&WRAP).unwrap_or(!subtitles.is_styled),
    };
    let notices = subtitles.losses.iter().cloned().chain(font_notices(&subtitles, &settings)?);
    let mut notices: Vec<_> = notices.map(|notice| format!("subtitles: {notice}")).collect();
    let (matrix, start) =
        (matrix(&subtitles), subtitles::start_of_input(args.get(&INPUT) as usize));
    let mut renderer = SubtitleRenderer::new(subtitles, &settings)?;
    notices.extend(renderer.loss.take().map(|loss| format!("subtitles: {loss}")));
    let changes = renderer.changes.iter().map(|time| time.saturating_sub(start)).collect();
    let painter =
        Box::new(move |moment: &Moment| renderer.render(moment.timing.pts.unwrap_or(0) + start));
    Ok((Drawing { painter, matrix, covers_alpha: args.get(&ALPHA), notices }, changes))
}

/// The matrix with which a script's colours match the video's. A script that names none is for BT.601.
fn matrix(subtitles: &Subtitles) -> Option<Matrix> {
    let named = subtitles.script.lines().find_map(|line| line.strip_prefix("YCbCr Matrix:"));
    match &*named.unwrap_or("TV.601").rsplit('.').next()?.trim().to_ascii_uppercase() {
        _ if !subtitles.is_styled => None,
        "601" => Some(Matrix::Bt601),
        "709" => Some(Matrix::Bt709),
        "240M" => Some(Matrix::Smpte240m),
        "FCC" => Some(Matrix::Fcc),
        _ => None,
    }
}
