//! Which of the input's tags reach the output.

use gst::prelude::*;

use crate::job::parts;

/// The rest describe the old encoding, a rotation that has been applied, or where the user was.
const KEPT: [&str; 12] = [
    "language-code",
    "language-name",
    "title",
    "artist",
    "album",
    "comment",
    "description",
    "copyright",
    "genre",
    "keywords",
    "date",
    "datetime",
];

/// Keeps all other tags from entering `pad`, and chapters too if a cut has made them wrong.
pub fn clean(pad: &gst::Pad, is_cut: bool) {
    pad.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, move |_, probed| {
        let Some(event) = probed.event_mut() else { return gst::PadProbeReturn::Ok };
        match event.view() {
            gst::EventView::Tag(tag) => {
                let mut tags = tag.tag_owned();
                let unwanted: Vec<_> = tag
                    .tag()
                    .iter()
                    .map(|(name, _)| name)
                    .filter(|name| !KEPT.contains(&name.as_str()))
                    .collect();
                unwanted.into_iter().for_each(|name| tags.make_mut().remove_generic(name));
                if tags.scope() == gst::TagScope::Stream {
                    // Matroska takes a track that names no language for English.
                    tags.make_mut().add::<gst::tags::LanguageCode>(&"und", gst::TagMergeMode::Keep);
                }
                *event = gst::event::Tag::new(tags);
            }
            gst::EventView::Toc(_) if is_cut => return parts::DISCARD,
            _ => {}
        }
        gst::PadProbeReturn::Ok
    });
}
