//! Turning SubRip and WebVTT into ASS events.

use anyhow::{Context, Result};

use super::{Content, Cue, Subtitles};
use crate::param::{parse_colour, parse_duration};

/// The page size and the style that FFmpeg gives to plain subtitles. Users' `force_style` values are
/// chosen for them.
const SCRIPT: &str = "[Script Info]\nScriptType: v4.00+\nPlayResX: 384\nPlayResY: 288\n\
    ScaledBorderAndShadow: yes\n[V4+ Styles]\n\
    Format: Name, Fontname, Fontsize, PrimaryColour, Outline, BorderStyle, Alignment, \
    ScaleX, ScaleY, MarginL, MarginR, MarginV, Encoding\n\
    Style: Default,Arial,16,&HFFFFFF,1,1,2,100,100,10,10,10,-1\n";

const ENTITIES: [(&str, &str); 6] = [
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&nbsp;", "\u{a0}"),
    ("&lrm;", "\u{200e}"),
    ("&rlm;", "\u{200f}"),
    ("&amp;", "&"),
];

/// libass has no escape for a backslash, but does not see one that an invisible character follows.
const BACKSLASH: &str = "\\\u{2060}";

pub fn parse(text: &str) -> Result<Subtitles> {
    let (lines, is_webvtt) = (Vec::from_iter(text.lines()), text.starts_with("WEBVTT"));
    let is_timing = |line: &str| {
        let start = line.split_once("-->").map_or("", |it| it.0.trim());
        start.starts_with(|it: char| it.is_ascii_digit())
            && start.matches([':', ',', '.']).count() > 1
    };
    let mut cues = Vec::new();
    for (index, line) in lines.iter().enumerate().filter(|(_, line)| is_timing(line)) {
        let [start, end] = times(line).with_context(|| {
            format!("line {} must have two times, as in `00:01:02,500 --> 00:01:04,000`", index + 1)
        })?;
        // Automatic captions open with a line of spaces.
        let opens_blank =
            lines.get(index + 1).is_some_and(|it| !it.is_empty() && it.trim().is_empty());
        let rest = &lines[index + 1 + usize::from(opens_blank)..];
        // An empty line ends a WebVTT cue. SubRip's lasts until the next one's number.
        let length = rest.iter().position(|it| is_timing(it) || is_webvtt && it.trim().is_empty());
        let mut words = &rest[..length.unwrap_or(rest.len())];
        if let (Some(_), [own @ .., number], false) = (length, words, is_webvtt)
            && number.trim().parse::<u64>().is_ok()
        {
            words = own;
        }
        let words =
            Vec::from_iter(words.iter().map(|it| it.trim()).filter(|it| !it.is_empty())).join("\n");
        let event = format!("{index},0,Default,,0,0,0,,{}", markup(&words, is_webvtt));
        cues.push(Cue { start, end, content: Content::Event(event) });
    }
    Ok(Subtitles { script: SCRIPT.into(), cues, ..Subtitles::default() })
}

fn times(line: &str) -> Option<[i64; 2]> {
    let (start, end) = line.split_once("-->")?;
    let time = |text: &str| parse_duration(&text.split_whitespace().next()?.replace(',', ".")).ok();
    Some([time(start)?, time(end)?])
}

/// Converts a cue's tags. Whatever is no tag stays text.
fn markup(mut rest: &str, is_webvtt: bool) -> String {
    let (mut ass, mut fonts) = (String::new(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let enclosed =
            |open: &str, close| rest.strip_prefix(open)?.split_once(close).map(|it| it.0);
        let entity = ENTITIES.iter().find(|(name, _)| is_webvtt && rest.starts_with(name));
        let tag =
            enclosed("<", '>').and_then(|it| Some((it.len() + 2, tag(it, is_webvtt, &mut fonts)?)));
        // Many SubRip files borrow ASS's `{\an8}` to place a cue.
        let borrowed = enclosed("{\\", '}').filter(|_| !is_webvtt).map(|it| it.len() + 3);
        let (length, converted) = match (first, tag, borrowed, entity) {
            (_, Some(tag), ..) => tag,
            (_, _, Some(length), _) => (length, rest[..length].into()),
            (.., Some((name, text))) => (name.len(), (*text).into()),
            ('\n', ..) => (1, "\\N".into()),
            ('\\', ..) if is_webvtt || !rest[1..].starts_with(['N', 'h']) => (1, BACKSLASH.into()),
            ('{' | '}', ..) => (1, format!("\\{first}")),
            _ => (first.len_utf8(), first.into()),
        };
        ass += &converted;
        rest = &rest[length..];
    }
    ass
}

/// Converts what stands between `<` and `>`, if it is a tag. `fonts` has the overrides of the
/// `<font>` tags that are open.
fn tag(inside: &str, is_webvtt: bool, fonts: &mut Vec<String>) -> Option<String> {
    let (inside, opens) = inside.strip_prefix('/').map_or((inside, true), |it| (it, false));
    let name = inside.split([' ', '.']).next()?.to_ascii_lowercase();
    let attribute = |key: &str| {
        let value = inside[inside.to_ascii_lowercase().find(key)? + key.len()..].trim_start();
        match value.strip_prefix(['"', '\'']) {
            Some(quoted) => quoted.split(['"', '\'', '\\', '}']).next(),
            None => value.split([' ', '\\', '}']).next(),
        }
    };
    Some(match &*name {
        "i" | "b" | "u" | "s" => format!("{{\\{name}{}}}", u8::from(opens)),
        "br" | "br/" => "\\N".into(),
        "font" if opens => {
            let colour = attribute("color=").and_then(|it| parse_colour(it).ok());
            let overrides = [
                colour.map(|[red, green, blue, _]| format!("\\c&H{blue:02X}{green:02X}{red:02X}&")),
                attribute("size=").map(|size| format!("\\fs{size}")),
                attribute("face=").map(|face| format!("\\fn{face}")),
            ];
            fonts.push(overrides.into_iter().flatten().collect());
            format!("{{{}}}", fonts.concat())
        }
        "font" => {
            fonts.pop();
            format!("{{\\c\\fs\\fn{}}}", fonts.concat())
        }
        "span" | "div" | "p" | "ruby" => String::new(),
        // WebVTT's classes, voices and times do not change the picture.
        _ if is_webvtt && !name.is_empty() => String::new(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cues(text: &str) -> Vec<(i64, i64, String)> {
        let plain = |Cue { start, end, content }| {
            let Content::Event(event) = content else { panic!("a cue is an event") };
            (start / 1_000_000, end / 1_000_000, event.splitn(9, ',').last().unwrap().into())
        };
        parse(text).unwrap().cues.into_iter().map(plain).collect()
    }

    #[test]
    fn a_subrip_cue_lasts_until_the_next_number() {
        let text =
            "1\n00:00:01,500 --> 00:01:02,000 X1:0\none\n\n1984\n\n2\n0:1:3.25 --> 0:1:4\n42\n";
        assert_eq!(cues(text), [(1500, 62000, "one\\N1984".into()), (63250, 64000, "42".into())]);
    }

    #[test]
    fn webvtt_leaves_out_notes_names_and_voices() {
        let text =
            "WEBVTT\n\nfirst\n00:01.000 --> 00:02.000 align:start\n<v Ann>a &lt;b&gt;\n\nNOTE x\n";
        assert_eq!(cues(text), [(1000, 2000, "a <b>".into())]);
    }

    #[test]
    fn a_line_of_spaces_or_an_arrow_loses_no_text() {
        assert_eq!(
            cues("WEBVTT\n\n00:01.000 --> 00:02.000\n \nauto\n \nNOTE x"),
            [(1000, 2000, "auto".into())]
        );
        assert_eq!(cues("1\n0:00:01,0 --> 0:00:02,0\n1990 --> 2000")[0].2, "1990 --> 2000");
    }

    #[test]
    fn tags_are_converted_and_other_text_stays() {
        for (subrip, ass) in [
            (
                "<I>a</I> <font color=\"#ff8000\">b</font>",
                "{\\i1}a{\\i0} {\\c&H0080FF&}b{\\c\\fs\\fn}",
            ),
            ("{\\an8}a < b > c <sighs>", "{\\an8}a < b > c <sighs>"),
            (
                "<font size=9><font face=A>a</font><span>b",
                "{\\fs9}{\\fs9\\fnA}a{\\c\\fs\\fn\\fs9}b",
            ),
            ("{x} C:\\new", "\\{x\\} C:\\\u{2060}new"),
        ] {
            assert_eq!(markup(subrip, false), ass);
        }
    }

    #[test]
    fn a_wrong_time_names_its_line() {
        let error = parse("1\n00:00:01,000 --> soon\nhello\n").err().unwrap();
        assert!(error.to_string().starts_with("line 2 "), "{error}");
    }
}
