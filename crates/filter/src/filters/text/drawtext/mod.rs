//! `drawtext`: its options.

mod caption;
mod expansion;
mod painter;
mod timecode;

use std::path::PathBuf;

use self::painter::drawing;
use crate::filters::{Filter, Reference};
use crate::format::MAX_SIDE;
use crate::param::{Expr, Param, number};
use crate::text::Colour;

#[rustfmt::skip]
const VARIABLES: &[&str] = &[
    "w", "h", "W", "H", "main_w", "main_h", "sar", "dar", "hsub", "vsub", "n", "t", "duration", "pict_type",
    "x", "y", "tw", "th", "text_w", "text_h", "lh", "line_h", "ascent", "descent", "max_glyph_a",
    "max_glyph_d", "max_glyph_w", "max_glyph_h", "font_a", "font_d", "top_a", "bottom_d",
];

const FAR: i64 = MAX_SIDE as i64;
const MAX_FONT_SIZE: f64 = 4096.0;

const FONT_FILE: Param<Option<PathBuf>> =
    Param::file("fontfile", "A font file, in place of `font`");
const TEXT: Param<String> = Param::text("text", "The text", "");
const TEXT_FILE: Param<String> = Param::text("textfile", "A file with the text, in UTF-8", "");
const COLOUR: Param<Colour> = Param::colour("fontcolor", "The colour of the text", "black");
const COLOUR_TEMPLATE: Param<String> =
    Param::text("fontcolor_expr", "A colour with `%{...}` in it, in place of `fontcolor`", "");
const BOX_COLOUR: Param<Colour> = Param::colour("boxcolor", "The colour of the box", "white");
const BORDER_COLOUR: Param<Colour> =
    Param::colour("bordercolor", "The colour of the border", "black");
const SHADOW_COLOUR: Param<Colour> =
    Param::colour("shadowcolor", "The colour of the shadow", "black");
const BOX: Param<bool> = Param::flag("box", "Draws a box behind the text", false);
const PADDING: Param<[i32; 4]> = Param::custom(
    "boxborderw",
    "The box's margin around the text",
    "0",
    "pixels for all sides, or `TOP|RIGHT|BOTTOM|LEFT` as in CSS",
    parse_padding,
);
const LINE_SPACING: Param<i64> =
    Param::int("line_spacing", "Pixels added between lines", 0, -FAR..=FAR);
const SIZE: Param<Expr> = Param::expr("fontsize", "The font's size in pixels", "16", VARIABLES);
const X: Param<Expr> = Param::expr("x", "The column of the text's left edge", "0", VARIABLES);
const Y: Param<Expr> = Param::expr("y", "The row of its top edge", "0", VARIABLES);
const SHADOW_X: Param<i64> =
    Param::int("shadowx", "How far the shadow lies to the right", 0, -1000..=1000);
const SHADOW_Y: Param<i64> = Param::int("shadowy", "How far it lies below", 0, -1000..=1000);
const BORDER: Param<i64> =
    Param::int("borderw", "The width of the border around each glyph", 0, 0..=1000);
const TAB_SIZE: Param<i64> =
    Param::int("tabsize", "Spaces from one tab stop to the next", 4, 0..=100);
const BASE_TIME: Param<i64> = Param::int(
    "basetime",
    "For `expansion=strftime`: the date at time 0, in microseconds since 1970, in place of the present",
    0,
    0..=8_000_000_000_000_000,
);
const FONT: Param<String> =
    Param::text("font", "An installed font, such as `DejaVu Serif\\:bold`", "Sans");
const EXPANSION: Param<Expansion> = Param::choice(
    "expansion",
    "What `%` means in the text",
    "normal",
    &[("none", Expansion::None), ("normal", Expansion::Normal), ("strftime", Expansion::Strftime)],
);
const TIMECODE: Param<String> =
    Param::text("timecode", "The first frame's timecode, to show after the text", "");
const WRAPS: Param<bool> =
    Param::flag("tc24hmax", "Starts the timecode again after 24 hours", false);
const RATE: Param<Expr> = Param::expr(
    "timecode_rate",
    "The timecode's frame rate",
    "source_fps",
    &["source_fps", "ntsc", "pal", "film", "ntsc_film"],
)
.aliases(&["r", "rate"]);
const RELOAD: Param<i64> = Param::int(
    "reload",
    "Reads `textfile` again after this many frames, unless 0",
    0,
    0..=i32::MAX as i64,
);
const OPACITY: Param<Expr> =
    Param::expr("alpha", "The opacity of all that is drawn, from 0 to 1", "1", VARIABLES);
const FIX_BOUNDS: Param<bool> =
    Param::flag("fix_bounds", "Moves the text to keep it within the frame", false);
const START_NUMBER: Param<i64> =
    Param::int("start_number", "The first frame's `n`", 0, 0..=i32::MAX as i64);
const ALIGNMENT: Param<[i32; 2]> = Param::custom(
    "text_align",
    "Where each line lies within the box",
    "left+top",
    "`left`, `center` or `right`, and `top`, `middle` or `bottom`, or their capital initials",
    parse_alignment,
);
const BOX_WIDTH: Param<i64> =
    Param::int("boxw", "The box's width, or 0 for the text's", 0, 0..=FAR);
const BOX_HEIGHT: Param<i64> =
    Param::int("boxh", "The box's height, or 0 for the text's", 0, 0..=FAR);
const ANCHOR: Param<Anchor> = Param::choice(
    "y_align",
    "What lies at `y`: the first line's highest glyph, its baseline, or the font's ascent",
    "text",
    &[("text", Anchor::Text), ("baseline", Anchor::Baseline), ("font", Anchor::Font)],
);

#[derive(Clone, Copy)]
enum Expansion {
    None,
    Normal,
    Strftime,
}

#[derive(Clone, Copy, PartialEq)]
enum Anchor {
    Text,
    Baseline,
    Font,
}

pub static DRAWTEXT: Filter = Filter {
    name: "drawtext",
    about: "Draws text, a clock or a timecode.",
    details: "Any script is shaped, and other installed fonts supply the characters that the font lacks. \
        On HDR video, white is 203 nits. In expressions, `w` and `h` are the frame's size, and `tw` and `th` \
        the text's.\n\n\
        In the text, `%{n}` is the frame's number, `%{pts}` its time in seconds, and `%{pts\\:hms}` that time \
        as on a clock. `%{localtime}` and `%{gmtime}` are the present date, and take a format of `strftime`, \
        in which `%N` is milliseconds. `%{pts\\:gmtime\\:START\\:FORMAT}` is a date that runs with the video. \
        `%{e\\:EXPRESSION}` is a number, and `%{eif\\:EXPRESSION\\:d\\:WIDTH}` an integer. A backslash makes the \
        next character plain. For text that is not your own, use `textfile` with `expansion=none`.\n\n\
        While `textfile` cannot be read again, the last text stays. A wrong `%{...}` in a reloaded file is \
        drawn as it is written.",
    #[rustfmt::skip]
    params: &[
        &FONT_FILE, &TEXT, &TEXT_FILE, &COLOUR, &COLOUR_TEMPLATE, &BOX_COLOUR, &BORDER_COLOUR, &SHADOW_COLOUR,
        &BOX, &PADDING, &LINE_SPACING, &SIZE, &X, &Y, &SHADOW_X, &SHADOW_Y, &BORDER, &TAB_SIZE, &BASE_TIME,
        &FONT, &EXPANSION, &TIMECODE, &WRAPS, &RATE, &RELOAD, &OPACITY, &FIX_BOUNDS, &START_NUMBER,
        &ALIGNMENT, &BOX_WIDTH, &BOX_HEIGHT, &ANCHOR,
        &Param::unsupported("text_source", "give the text with `text` or `textfile`"),
        &Param::flag("text_shaping", "Has no effect: text is always shaped", true),
        &Param::text("ft_load_flags", "Has no effect", ""),
    ],
    examples: &[
        "drawtext=text=Hello:fontsize=h/10:fontcolor=white:borderw=3:x=(w-tw)/2:y=(h-th)/2",
        "drawtext=text='%{localtime\\:%F %T}':fontcolor=white:box=1:boxcolor=black@0.5:boxborderw=6:x=10:y=10",
        "drawtext=timecode='01\\:00\\:00\\:00':rate=25:font=Mono:fontsize=32:box=1:x=(w-tw)/2:y=h-2*lh",
    ],
    trials: &[
        "drawtext=text='Ag %{n}':fontcolor=orange:borderw=1:bordercolor=blue@0.7:x=3*n-2:y=n-3:alpha=1-n/3",
        "drawtext=text=Wide:fontsize=40:box=1:boxcolor=lime@0.4:shadowx=2:x=w-tw+5:y=h-th+4",
    ],
    plan: |args, input, planner| Ok(drawing(args, &input.info)?.plan(input, planner)),
    reference: Reference::Clip(|args, clip| drawing(args, &clip[0].info)?.reference(clip)),
    max_error: 1,
    ..Filter::PLAIN
};

/// Gives the top, right, bottom and left.
fn parse_padding(text: &str) -> Result<[i32; 4], String> {
    let side = |it| number(it).map(|it| it.clamp(-FAR as f64, FAR as f64) as i32);
    match text.split('|').map(side).collect::<Result<Vec<_>, _>>()?[..] {
        [all] => Ok([all; 4]),
        [top, right] => Ok([top, right, top, right]),
        [top, right, bottom] => Ok([top, right, bottom, right]),
        [top, right, bottom, left] => Ok([top, right, bottom, left]),
        _ => Err("there are more than four numbers".into()),
    }
}

/// Gives how many halves of the box's spare width, and of its spare height, lie before the text.
fn parse_alignment(text: &str) -> Result<[i32; 2], String> {
    const NAMES: [&str; 6] = ["left", "center", "right", "top", "middle", "bottom"];
    let mut halves = [0; 2];
    for word in text.split('+').filter(|it| !it.is_empty()) {
        let initials = word.chars().map(|initial| "LCRTMB".find(initial));
        let named = NAMES.iter().position(|&name| name == word);
        for index in named.map(|it| vec![it]).or_else(|| initials.collect()).ok_or("")? {
            halves[index / 3] = index as i32 % 3;
        }
    }
    Ok(halves)
}
