//! The two ends of a pipeline that exchanges buffers with our own code.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use gst::prelude::*;

use crate::job::time::{Nanos, running_time};
use crate::job::{faults, parts};

pub type Flow = Result<gst::FlowSuccess, gst::FlowError>;

/// What a feed answers when it is asked about its stream.
#[derive(Default)]
pub struct Upstream {
    /// Without one, the source does the pacing, and nothing downstream is to wait for the clock.
    pub latency: Option<gst::ClockTime>,
    pub duration: Option<gst::ClockTime>,
}

/// A bare pad rather than an `appsrc`, which would queue a frame where nothing can drop it.
pub struct Feed {
    pad: gst::Pad,
    first: gst::Element,
    start: gst::ClockTime,
}

impl Feed {
    /// Feeds `first` a stream in which the timestamp `start` is running time zero.
    pub fn new(first: &gst::Element, start: gst::ClockTime) -> Result<Self> {
        Self::described(first, start, || Some(Upstream::default()))
    }

    /// `describe` gives `None` while it is too early to tell.
    pub fn described(
        first: &gst::Element,
        start: gst::ClockTime,
        describe: impl Fn() -> Option<Upstream> + Send + Sync + 'static,
    ) -> Result<Self> {
        let pad = gst::Pad::builder(gst::PadDirection::Src)
            .query_function(move |pad, parent, query| match query.view_mut() {
                gst::QueryViewMut::Latency(query) => describe()
                    .map(|it| {
                        query.set(
                            it.latency.is_some(),
                            it.latency.unwrap_or_default(),
                            gst::ClockTime::NONE,
                        )
                    })
                    .is_some(),
                gst::QueryViewMut::Duration(query) if query.format() == gst::Format::Time => {
                    describe()
                        .and_then(|it| it.duration)
                        .map(|duration| query.set(duration))
                        .is_some()
                }
                _ => gst::Pad::query_default(pad, parent, query),
            })
            .event_function(|_, _, _| true)
            .build();
        pad.set_active(true)?;
        pad.link(&parts::pad(first, "sink")?)?;
        Ok(Self { pad, first: first.clone(), start })
    }

    /// Tells the pipeline what is to come, so that it can make ready.
    pub fn announce(&self, caps: &gst::Caps) {
        let known = self.pad.current_caps();
        if known.as_ref().is_some_and(|known| known.is_strictly_equal(caps)) {
            return;
        }
        if known.is_none() {
            self.pad.push_event(gst::event::StreamStart::new(&self.first.name()));
        }
        self.pad.push_event(gst::event::Caps::new(caps));
        if known.is_none() {
            let mut segment = gst::FormattedSegment::<gst::ClockTime>::new();
            segment.set_start(self.start);
            segment.set_position(self.start);
            self.pad.push_event(gst::event::Segment::new(&segment));
        }
    }

    /// A refusal fails the pipeline, unless that has ended or is being shut down.
    pub fn push(&self, buffer: gst::Buffer, caps: &gst::Caps) -> Flow {
        self.announce(caps);
        self.pad.push(buffer).inspect_err(|flow| {
            if !matches!(flow, gst::FlowError::Eos | gst::FlowError::Flushing) {
                // An element that knows the cause has posted it first.
                faults::post(&self.first, &anyhow!("the stream was refused ({flow}): {caps}"));
            }
        })
    }

    /// Asks an encoder to make the next frame a key frame.
    pub fn force_key_frame(&self) {
        self.pad.push_event(
            gst_video::DownstreamForceKeyUnitEvent::builder().all_headers(true).build(),
        );
    }

    pub fn end(&self) {
        self.pad.push_event(gst::event::Eos::new());
    }
}

/// A sink that hands each sample to `take` as soon as it comes.
pub fn tap(
    caps: &gst::Caps,
    mut take: impl FnMut(&gst_app::AppSink, &gst::Sample) -> Flow + Send + 'static,
) -> Result<gst::Element> {
    let element = parts::unpaced_sink("appsink")?;
    let sink = element.downcast_ref::<gst_app::AppSink>().context("appsink is not an AppSink")?;
    sink.set_wait_on_eos(false);
    sink.set_caps(Some(caps));
    let callbacks = gst_app::AppSinkCallbacks::builder().new_sample(move |sink| {
        take(sink, &sink.pull_sample().map_err(|_| gst::FlowError::Flushing)?)
    });
    sink.set_callbacks(callbacks.build());
    Ok(element)
}

/// A sink that hands `take` each sample, and `None` at the end. An error fails the pipeline.
pub fn consumer(
    caps: &gst::Caps,
    take: impl FnMut(Option<&gst::Sample>) -> Result<()> + Send + 'static,
) -> Result<gst::Element> {
    let take = Arc::new(Mutex::new(take));
    let give = move |sink: &gst::Element, sample: Option<&gst::Sample>| {
        let outcome = parts::lock(&take)(sample).inspect_err(|error| faults::post(sink, error));
        outcome.map(|()| gst::FlowSuccess::Ok).map_err(|_| gst::FlowError::Error)
    };
    let at_end = give.clone();
    let sink = tap(caps, move |sink, sample| give(sink.upcast_ref(), Some(sample)))?;
    parts::pad(&sink, "sink")?.add_probe(
        gst::PadProbeType::EVENT_DOWNSTREAM,
        move |pad, probed| {
            let is_end = probed.event().is_some_and(|event| event.type_() == gst::EventType::Eos);
            let _ = pad.parent_element().filter(|_| is_end).map(|sink| at_end(&sink, None));
            gst::PadProbeReturn::Ok
        },
    );
    Ok(sink)
}

/// Shows `watch` each frame that enters an element, with its running time.
pub fn watch_frames(
    element: &gst::Element,
    watch: impl Fn(Nanos, &gst::Buffer) + Send + Sync + 'static,
) -> Result<()> {
    parts::pad(element, "sink")?.add_probe(gst::PadProbeType::BUFFER, move |pad, probed| {
        if let Some((event, frame)) =
            pad.sticky_event::<gst::event::Segment>(0).zip(probed.buffer())
        {
            running_time(event.segment(), frame.pts()).inspect(|&time| watch(time, frame));
        }
        gst::PadProbeReturn::Ok
    });
    Ok(())
}

pub fn raw_video() -> gst::Caps {
    gst::Caps::new_empty_simple("video/x-raw")
}
