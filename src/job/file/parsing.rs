//! Keeping `parsebin`'s parsers from losing parts of a track.

use gst::prelude::*;

use crate::job::parts;

pub fn keep_whole(parser: &gst::Element) {
    parser.connect("autoplug-continue", false, |arguments| {
        let caps = arguments[2].get::<gst::Caps>().ok();
        let format = caps.as_ref().and_then(|caps| caps.structure(0));
        Some((!format.is_some_and(is_best_unparsed)).to_value())
    });
    if let Some(bin) = parser.downcast_ref::<gst::Bin>() {
        bin.connect_element_added(|_, element| {
            if parts::factory_name(element) == "tsdemux" {
                element.connect_pad_added(|_, pad| start_segments_at_zero(pad));
            }
        });
    }
}

/// AAC's parser would drop the packets that an edit list hides, which the decoder needs, and
/// ASS's would drop the styles.
fn is_best_unparsed(format: &gst::StructureRef) -> bool {
    match format.name().as_str() {
        "audio/mpeg" => format.has_field("codec_data") && format.has_field("rate"),
        name => matches!(name, "application/x-ssa" | "application/x-ass"),
    }
}

/// A transport stream's segment starts with the track that is read first, and a parser drops what
/// another track has before that.
fn start_segments_at_zero(pad: &gst::Pad) {
    let first_start = std::sync::OnceLock::new();
    pad.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, move |_, probed| {
        if let Some(event) = probed.event_mut()
            && let gst::EventView::Segment(own) = event.view()
            && let Some(mut segment) = own.segment().downcast_ref::<gst::ClockTime>().cloned()
        {
            let shift = *first_start.get_or_init(|| segment.start().unwrap_or_default());
            let earlier = segment.start().unwrap_or_default().min(shift);
            segment.set_start(segment.start().map(|start| start - earlier));
            segment.set_time(segment.time().map(|time| time.saturating_sub(earlier)));
            *event = gst::event::Segment::new(&segment);
        }
        gst::PadProbeReturn::Ok
    });
}
