//! GStreamer's demuxers give text as Pango markup, and its muxers take only plain text.

use gst::prelude::*;

use crate::job::parts;

const ENTITIES: [(&str, char); 5] =
    [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];

/// Turns the markup that enters `pad` into text. `keeps_tags` suits SubRip, which has `<i>` too.
pub fn unmark(pad: &gst::Pad, keeps_tags: bool) {
    parts::edit_caps(pad, |caps| *caps = plain_caps());
    pad.add_probe(gst::PadProbeType::BUFFER, move |_, probed| {
        if let Some(cue) = probed.buffer_mut()
            && let Ok(text) = cue
                .map_readable()
                .map(|markup| plain(&String::from_utf8_lossy(&markup), keeps_tags))
        {
            cue.make_mut().replace_all_memory(gst::Memory::from_mut_slice(text.into_bytes()));
        }
        gst::PadProbeReturn::Ok
    });
}

pub fn plain_caps() -> gst::Caps {
    gst::Caps::builder("text/x-raw").field("format", "utf8").build()
}

fn plain(markup: &str, keeps_tags: bool) -> String {
    let mut text = String::new();
    let mut rest = markup.trim_end_matches('\0');
    while let Some(next) = rest.chars().next() {
        let tag = rest.strip_prefix('<').and_then(|it| it.split_once('>')).filter(|_| !keeps_tags);
        let entity = rest.strip_prefix('&').and_then(|it| it.split_once(';'));
        if let Some((_, after)) = tag {
            rest = after;
        } else if let Some((letter, after)) =
            entity.and_then(|(name, after)| Some((character(name)?, after)))
        {
            text.push(letter);
            rest = after;
        } else {
            text.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    text
}

fn character(entity: &str) -> Option<char> {
    match entity.strip_prefix("#x") {
        Some(digits) => char::from_u32(u32::from_str_radix(digits, 16).ok()?),
        None => ENTITIES.iter().find(|(name, _)| *name == entity).map(|&(_, letter)| letter),
    }
}
