//! What an HTTP server's answer says about what it serves.

use anyhow::Result;
use gst::prelude::*;

use crate::job::parts;

/// Whether a pipeline that has decoded a frame reads a file or a finished playlist.
pub fn is_finite(pipeline: &gst::Pipeline) -> bool {
    let elements: Vec<_> = pipeline.iterate_recurse().into_iter().flatten().collect();
    let of_class = |class| elements.iter().find(|element| parts::is_of_class(element, class));
    let has_duration = |element: &gst::Element| {
        element.query_duration::<gst::ClockTime>().is_some_and(|time| !time.is_zero())
    };
    if let Some(playlist) = of_class("Adaptive") {
        return has_duration(playlist);
    }
    // Some cameras announce a length of gigabytes for their endless MJPEG.
    if elements.iter().any(|element| parts::factory_name(element) == "multipartdemux") {
        return false;
    }
    let length = of_class("Source").and_then(|it| it.query_duration::<gst::format::Bytes>());
    // The duration of fragmented MP4 is only that of the fragments so far.
    let is_fragmented = container_tags(pipeline.upcast_ref()).iter().any(|tags| {
        tags.get::<gst::tags::ContainerFormat>().is_some_and(|name| name.get() == "ISO fMP4")
    });
    length.is_some_and(|length| *length > 0)
        || (of_class("Demux").is_some_and(has_duration) && !is_fragmented)
}

/// The tags that a pipeline's demuxers have given.
pub fn container_tags(pipeline: &gst::Bin) -> Vec<gst::TagList> {
    let elements = pipeline.iterate_recurse().into_iter().flatten();
    let demuxers = elements.filter(|element| parts::is_of_class(element, "Demux"));
    let tags_on = |pad: gst::Pad| {
        let events = (0..).map_while(move |index| pad.sticky_event::<gst::event::Tag>(index));
        events.map(|event| event.tag_owned())
    };
    demuxers.flat_map(|demuxer| demuxer.src_pads()).flat_map(tags_on).collect()
}

/// `souphttpsrc` offers to seek in anything with a length, and fails if the server cannot. Told
/// the truth, a demuxer reads straight through.
pub fn seek_only_if_the_server_can(source: &gst::Element) -> Result<()> {
    let before_the_answer = gst::PadProbeType::QUERY_UPSTREAM | gst::PadProbeType::PUSH;
    parts::pad(source, "src")?.add_probe(before_the_answer, |pad, info| {
        match info.query_mut().map(|query| query.view_mut()) {
            Some(gst::QueryViewMut::Seeking(query)) if !takes_ranges(pad) => {
                query.set(false, gst::format::Bytes::NONE, gst::format::Bytes::NONE);
                gst::PadProbeReturn::Handled
            }
            _ => gst::PadProbeReturn::Ok,
        }
    });
    Ok(())
}

fn takes_ranges(pad: &gst::Pad) -> bool {
    let mut events =
        (0..).map_while(|index| pad.sticky_event::<gst::event::CustomDownstreamSticky>(index));
    events.any(|event| {
        let headers = event.structure().and_then(|it| it.get("response-headers").ok());
        headers.is_some_and(|headers: gst::Structure| {
            let mut names = headers.fields().map(|name| name.to_ascii_lowercase());
            names.any(|name| name == "accept-ranges" || name == "content-range")
        })
    })
}
