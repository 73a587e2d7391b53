//! GStreamer's demuxers give text as Pango markup or ASS events, and its muxers take only plain text.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gst::prelude::*;

use crate::job::parts;

const ENTITIES: [(&str, char); 5] =
    [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];

/// Turns the cues that enter `pad` into text. `keeps_tags` suits SubRip, which has `<i>` too.
pub fn unmark(pad: &gst::Pad, is_ass: bool, keeps_tags: bool) {
    let convert = move |cue: &str| if is_ass { dialogue(cue) } else { plain(cue, keeps_tags) };
    parts::edit_caps(pad, |caps| *caps = plain_caps());
    pad.add_probe(gst::PadProbeType::BUFFER, move |_, probed| {
        if let Some(cue) = probed.buffer_mut()
            && let Ok(text) = cue.map_readable().map(|it| convert(&String::from_utf8_lossy(&it)))
        {
            cue.make_mut().replace_all_memory(gst::Memory::from_mut_slice(text.into_bytes()));
        }
        gst::PadProbeReturn::Ok
    });
}

/// Puts a blank cue into each pause between the cues that enter `pad`. In MP4 a track that starts
/// late needs an empty edit, by the length of which FFmpeg shortens the last cue.
pub fn fill_pauses(pad: &gst::Pad) {
    let reached = AtomicU64::new(0);
    pad.add_probe(gst::PadProbeType::BUFFER, move |pad, probed| {
        let Some((Some(start), duration)) = probed.buffer().map(|it| (it.pts(), it.duration()))
        else {
            return gst::PadProbeReturn::Ok;
        };
        let pause = gst::ClockTime::from_nseconds(reached.load(Relaxed));
        if pause < start {
            let mut blank = gst::Buffer::from_slice([0]);
            blank.make_mut().set_pts(pause);
            blank.make_mut().set_duration(start - pause);
            // Whatever fails here fails for the cue too.
            let _ = pad.chain(blank);
        }
        reached.fetch_max((start + duration.unwrap_or_default()).nseconds(), Relaxed);
        gst::PadProbeReturn::Ok
    });
}

/// The words of an ASS event, which follow eight other fields.
fn dialogue(event: &str) -> String {
    let styled = event.splitn(9, ',').last().unwrap_or_default().trim_end_matches('\0');
    let pieces = styled.split('{').map(|piece| piece.split_once('}').map_or(piece, |it| it.1));
    pieces.collect::<String>().replace("\\N", "\n").replace("\\n", " ").replace("\\h", "\u{a0}")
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
