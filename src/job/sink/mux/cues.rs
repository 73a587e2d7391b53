//! Subtitles as plain text, for a container that cannot hold them in their own format.

use anyhow::Result;

use crate::av::{Kind, Track};

/// The codecs whose cues are text.
pub const TEXT_CODECS: [&str; 6] = ["subrip", "text", "ass", "ssa", "webvtt", "mov_text"];

/// MP4's default style, as 3GPP TS 26.245 lays it out: white 16-point Arial, centred at the bottom.
const DEFAULT_STYLE: &[u8] = b"\0\0\0\0\x01\xff\0\0\0\xff\0\0\0\0\0\0\0\0\
    \0\0\0\0\0\x01\0\x10\xff\xff\xff\xff\0\0\0\x12ftab\0\x01\0\x01\x05Arial";

pub fn track(is_mp4: bool) -> Result<Track> {
    if is_mp4 {
        Track::new(Kind::Subtitle, "mov_text", DEFAULT_STYLE)
    } else {
        Track::new(Kind::Subtitle, "subrip", &[])
    }
}

/// Converts a cue for a [`track`]. Returns `None` if it has no words.
pub fn convert(cue: &[u8], codec: &str, is_mp4: bool) -> Option<Vec<u8>> {
    let text = match codec {
        "mov_text" => {
            let (length, rest) = cue.split_first_chunk()?;
            String::from_utf8_lossy(rest.get(..u16::from_be_bytes(*length).into())?).into_owned()
        }
        "ass" | "ssa" => {
            // The words of an event follow eight other fields.
            let words = without(String::from_utf8_lossy(cue).splitn(9, ',').last()?, "{", '}');
            words.replace("\\N", "\n").replace("\\n", " ").replace("\\h", "\u{a0}")
        }
        _ => {
            let words = without(&without(&String::from_utf8_lossy(cue), "<", '>'), "{\\", '}');
            let is_escaped = codec == "webvtt";
            if is_escaped {
                words.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
            } else {
                words
            }
        }
    };
    let text = text.trim_end_matches('\0');
    let length = u16::try_from(text.len()).ok().filter(|&length| length > 0)?.to_be_bytes();
    Some([&length[..if is_mp4 { 2 } else { 0 }], text.as_bytes()].concat())
}

/// Leaves out each tag from `open` to `close`. In `a < b` there is none.
fn without(text: &str, open: &str, close: char) -> String {
    let mut pieces = text.split(open);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |kept, piece| match piece.split_once(close) {
        Some((_, after)) if !piece.starts_with(' ') => kept + after,
        _ => kept + open + piece,
    })
}
