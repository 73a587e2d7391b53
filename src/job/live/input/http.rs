//! Reading from an HTTP server, which may serve a file or a stream.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use gst::prelude::*;

use crate::job::stillness::TICK;
use crate::job::{faults, parts};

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
    // The duration of fragmented MP4 is only that of the fragments so far.
    let is_fragmented = container_tags(pipeline.upcast_ref()).iter().any(|tags| {
        tags.get::<gst::tags::ContainerFormat>().is_some_and(|name| name.get() == "ISO fMP4")
    });
    of_class("Source").and_then(length).is_some()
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

/// Recognises what `source` serves, and hands `decode` the pad that gives it.
pub fn read(
    pipeline: &gst::Pipeline,
    source: &gst::Element,
    decode: impl Fn(&gst::Pad) -> Result<()> + Send + Sync + 'static,
) -> Result<()> {
    seek_only_if_the_server_can(&parts::pad(source, "src")?);
    let finder = parts::make("typefind")?;
    pipeline.add(&finder)?;
    source.link(&finder)?;
    finder.connect("have-type", false, move |values| {
        let (finder, caps) = (values[0].get().ok()?, values[2].get().ok()?);
        if let Err(error) = buffered(finder, caps).and_then(|pad| decode(&pad)) {
            faults::post(finder, &error);
        }
        None
    });
    Ok(())
}

/// An MP4 file is read through a temporary file. Its index may be at its end, and its demuxer
/// loses the frames at the start of an edit list unless it can go back and forth.
fn buffered(finder: &gst::Element, caps: &gst::Caps) -> Result<gst::Pad> {
    let kind = caps.structure(0).map(|structure| structure.name().as_str());
    let is_mp4 = matches!(kind, Some("video/quicktime" | "application/x-3gp"));
    let Some(length) = length(finder).filter(|_| is_mp4) else { return parts::pad(finder, "src") };
    let template = std::env::temp_dir().join("clstream-XXXXXX");
    let buffer =
        parts::make_with("downloadbuffer", &[("temp-template", &template.to_string_lossy())])?;
    let pipeline =
        finder.parent().and_downcast::<gst::Bin>().context("the connection is closed")?;
    if !parts::pad(finder, "sink")?.peer().as_ref().is_some_and(takes_ranges) {
        read_no_further_than_received(&buffer, length)?;
    }
    parts::add_row(&pipeline, std::slice::from_ref(&buffer))?;
    finder.link(&buffer)?;
    parts::pad(&buffer, "src")
}

fn length(element: &gst::Element) -> Option<u64> {
    element.query_duration::<gst::format::Bytes>().map(u64::from).filter(|&length| length > 0)
}

/// Holds each read of a `downloadbuffer` until the download has got there. Otherwise the buffer
/// would ask the server to skip ahead, and wait for ever when it cannot.
fn read_no_further_than_received(buffer: &gst::Element, length: u64) -> Result<()> {
    let received = Arc::new(AtomicU64::new(0));
    let counter = received.clone();
    parts::pad(buffer, "sink")?.add_probe(gst::PadProbeType::BUFFER, move |_, probed| {
        counter.fetch_add(probed.buffer().map_or(0, |it| it.size() as u64), Relaxed);
        gst::PadProbeReturn::Ok
    });
    let before_a_read = gst::PadProbeType::PULL | gst::PadProbeType::BLOCK;
    parts::pad(buffer, "src")?.add_probe(before_a_read, move |pad, probed| {
        while received.load(Relaxed) < probed.offset.min(length)
            && !pad.pad_flags().contains(gst::PadFlags::FLUSHING)
        {
            std::thread::sleep(TICK / 10);
        }
        gst::PadProbeReturn::Pass
    });
    Ok(())
}

/// `souphttpsrc` offers to seek in anything with a length, and fails if the server cannot. Told
/// the truth, a demuxer reads straight through.
fn seek_only_if_the_server_can(pad: &gst::Pad) {
    let before_the_answer = gst::PadProbeType::QUERY_UPSTREAM | gst::PadProbeType::PUSH;
    pad.add_probe(before_the_answer, |pad, probed| {
        match probed.query_mut().map(|it| it.view_mut()) {
            Some(gst::QueryViewMut::Seeking(query)) if !takes_ranges(pad) => {
                query.set(false, gst::format::Bytes::NONE, gst::format::Bytes::NONE);
                gst::PadProbeReturn::Handled
            }
            _ => gst::PadProbeReturn::Ok,
        }
    });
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
