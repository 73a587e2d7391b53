//! Hardware decoders for live inputs, which leave the cores to other work.

use std::cmp::Reverse;

use gst::glib;
use gst::prelude::*;

use crate::job::{feed, parts};

/// Has a `decodebin` try hardware ahead of software, whatever their ranks. Up to GStreamer 1.22,
/// NVDEC's elements rank no higher than libav's, and VA's not at all.
pub fn prefer_in(decodebin: &gst::Element) {
    decodebin.connect("autoplug-sort", false, |values| {
        let order = values[2].get().ok().zip(values[3].get().ok());
        Some(order.map(|(caps, ranked)| hardware_first(&caps, &ranked)).to_value())
    });
    decodebin.connect("deep-element-added", false, |values| {
        // NVDEC would hold four frames back if it did not find that the stream is live.
        _ = parts::set_known(&values[2].get().ok()?, &[("max-display-delay", "0")]);
        None
    });
}

/// Returns the elements to try for a stream: parsers, hardware decoders, and then the rest.
fn hardware_first(caps: &gst::Caps, ranked: &glib::ValueArray) -> glib::ValueArray {
    let mut factories: Vec<gst::ElementFactory> =
        ranked.iter().filter_map(|it| it.get().ok()).collect();
    // JPEG keeps its ranks, because hardware often refuses a camera's 4:2:2 or missing tables.
    if caps.structure(0).is_some_and(|it| it.name().starts_with("video/")) {
        let all = gst::ElementFactory::factories_with_type(
            gst::ElementFactoryType::DECODER,
            gst::Rank::NONE,
        );
        let mut hardware = Vec::from_iter(all.into_iter().filter(|it| {
            it.klass().contains("Hardware")
                && it.can_sink_any_caps(caps)
                && it.can_src_any_caps(&feed::raw_video())
        }));
        // The first GPU's decoder has the shortest name.
        hardware.sort_by_key(|it| (Reverse(it.rank()), it.name().len(), it.name()));
        factories.retain(|it| !hardware.contains(it));
        let parsers = factories.iter().take_while(|it| it.klass().contains("Parser")).count();
        factories.splice(parsers..parsers, hardware);
    }
    glib::ValueArray::new(factories)
}

pub fn is_decoder(element: &gst::Element) -> bool {
    parts::is_of_class(element, "Hardware") && parts::is_of_class(element, "Decoder")
}
