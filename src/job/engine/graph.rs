//! The pipeline between the sources and the sinks, which lasts for the whole job.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use gst::prelude::*;
use gst_video::VideoInfo;

use super::bottleneck::Bottleneck;
use super::prepare::{self, Labeller};
use super::programme::Programme;
use crate::format::Fraction;
use crate::job::backlog::Next;
use crate::job::bus::TICK;
use crate::job::faults;
use crate::job::feed::{self, Feed, Upstream};
use crate::job::parts::{self, lock};
use crate::job::source::{Source, Sources, WarmUp};
use crate::job::stream::Frame;
use crate::job::time::{Nanos, clock_time};
use crate::plan::{frames_time, frames_within};

/// How much later than usual a live input's frame may come, before the others go on without it.
const JITTER: gst::ClockTime = gst::ClockTime::from_mseconds(200);

pub struct Graph {
    pub pipeline: gst::Pipeline,
    pub filter: gst::Element,
    sources: Sources,
    inlets: Vec<Inlet>,
}

struct Inlet {
    source: Arc<Source>,
    feed: Feed,
    labeller: Mutex<Labeller>,
}

impl Graph {
    pub fn new(
        sources: &Sources,
        programmes: &[Arc<Programme>],
        bottleneck: &Arc<Bottleneck>,
    ) -> Result<Self> {
        let outputs = programmes.iter().map(|programme| programme.video + 1).max().unwrap_or(1);
        let is_mixer = sources.shown().count() > 1 || outputs > 1;
        let filter = sources[0].stream.job.filtering.element(is_mixer)?;
        crate::element::leave_audio_to_caller(&filter);
        let pipeline = gst::Pipeline::new();
        pipeline.use_clock(Some(&gst::SystemClock::obtain()));
        pipeline.add(&filter)?;
        let mut graph = Self { pipeline, filter, sources: sources.clone(), inlets: Vec::new() };
        for source in sources.shown() {
            graph.add_inlet(
                source,
                &if is_mixer { format!("sink_{}", source.number) } else { "sink".into() },
            )?;
        }
        for output in 0..outputs {
            let own =
                programmes.iter().filter(|programme| programme.video == output).cloned().collect();
            graph.add_outlet(
                own,
                bottleneck.clone(),
                &if output == 0 { "src".into() } else { format!("src_{output}") },
            )?;
        }
        Ok(graph)
    }

    fn pad(&self, name: &str) -> Result<gst::Pad> {
        let pad = self.filter.static_pad(name).or_else(|| self.filter.request_pad_simple(name));
        pad.with_context(|| format!("the filter has no pad {name}"))
    }

    fn add_inlet(&mut self, source: &Arc<Source>, pad: &str) -> Result<()> {
        let prepare = prepare::element(source.stream.clone())?;
        self.pipeline.add(&prepare)?;
        parts::pad(&prepare, "src")?.link_full(&self.pad(pad)?, gst::PadLinkCheck::empty())?;
        let (sources, stream) = (self.sources.clone(), source.stream.clone());
        let describe = move || {
            let origin = if sources.len() > 1 { sources.shared_origin()? } else { None };
            let duration =
                sources.slideshow_length().or_else(|| stream.info.get()?.duration).map(clock_time);
            Some(Upstream { latency: origin.map(|_| JITTER), duration })
        };
        let feed = Feed::described(&prepare, gst::ClockTime::ZERO, describe)?;
        self.inlets.push(Inlet {
            source: source.clone(),
            feed,
            labeller: Labeller::new(source.stream.clone()).into(),
        });
        Ok(())
    }

    fn add_outlet(
        &self,
        programmes: Vec<Arc<Programme>>,
        bottleneck: Arc<Bottleneck>,
        pad: &str,
    ) -> Result<()> {
        let (sources, filter) = (self.sources.clone(), self.filter.downgrade());
        let mut observer = Some(sources[0].stream.observer.clone());
        let outlet = feed::consumer(&feed::raw_video(), move |sample| {
            let Some((buffer, caps)) = sample.and_then(|it| it.buffer_owned().zip(it.caps_owned()))
            else {
                return programmes.iter().try_for_each(|programme| programme.finish(&sources));
            };
            let is_interlaced =
                |_: &_| VideoInfo::from_caps(&caps).is_ok_and(|it| it.is_interlaced());
            if let Some(observer) = observer.take().filter(is_interlaced) {
                observer.notice(
                    "the video is interlaced, and stays so; the filter `yadif` deinterlaces",
                );
            }
            bottleneck.observe();
            let (frame, filter) =
                (Frame { buffer, caps }, filter.upgrade().context("the filter is gone")?);
            programmes.iter().try_for_each(|programme| programme.take(&frame, &sources, &filter))
        })?;
        let sink_pad = parts::pad(&outlet, "sink")?;
        self.pipeline.add(&outlet)?;
        Ok(self.pad(pad)?.link_full(&sink_pad, gst::PadLinkCheck::empty()).map(drop)?)
    }

    /// Returns a function that has the supervisor look at the job now, and not at its next tick.
    pub fn waker(&self) -> impl Fn() + Clone + Send + use<> {
        let bus = self.pipeline.bus();
        let wake = || gst::message::Application::new(gst::Structure::new_empty("wake"));
        move || _ = bus.as_ref().map(|bus| bus.post(wake()))
    }

    /// Only a source that is alone can make the graph ready by itself.
    pub fn warm_up(self: &Arc<Self>) -> WarmUp {
        let graph = Arc::downgrade(self);
        Box::new(move |frame| {
            let graph = graph.upgrade().filter(|graph| graph.sources.len() == 1);
            graph
                .iter()
                .flat_map(|graph| &graph.inlets)
                .for_each(|it| it.feed.announce(&it.label(frame)));
        })
    }

    /// Starts a thread for each source, which filters its frames until they end or the pipeline fails.
    pub fn start(self: &Arc<Self>) -> Result<()> {
        self.spawn(|graph| {
            if graph.sources.len() > 1 {
                graph.sources.wait_until_open();
            }
            if let Some(origin) = graph.sources.shared_origin().flatten() {
                graph.filter.set_base_time(clock_time(origin));
            }
            (1..graph.inlets.len())
                .try_for_each(|index| graph.spawn(move |graph| graph.pump(index)))?;
            graph.pump(0)
        })
    }

    fn spawn(
        self: &Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (graph, pipeline) = (self.clone(), self.pipeline.downgrade());
        faults::spawn(
            "filter",
            move || work(&graph),
            move |outcome| {
                if let Some((error, pipeline)) = outcome.err().zip(pipeline.upgrade()) {
                    faults::post(&pipeline, &error);
                }
            },
        )
    }

    fn pump(&self, index: usize) -> Result<()> {
        let inlet @ Inlet { source, feed, .. } = &self.inlets[index];
        // A job that has failed to open an input makes no output of the rest.
        let is_doomed = self.sources.len() > 1 && self.sources.check().is_err();
        loop {
            let mut frame = match source.frames.pop(TICK) {
                Next::Frame(_) if is_doomed => break,
                Next::Frame(frame) => frame,
                Next::NothingYet => continue,
                Next::End => break,
            };
            if !source.stream.is_stored() && self.sources.shared_origin().flatten().is_some() {
                let pts = frame.pts() + self.sources.shift_of(source);
                if pts < 0 && source.frames.counts().queued() > 0 {
                    continue;
                }
                frame.buffer.make_mut().set_pts(clock_time(pts));
            }
            let caps = inlet.label(&frame);
            let pushed = match self.sources.slideshow_length() {
                Some(length) => inlet.repeat(&frame.buffer, caps, length),
                None => feed.push(frame.buffer, &caps).map(drop),
            };
            match pushed {
                Ok(()) => {}
                Err(gst::FlowError::Eos) => break source.drop_video(),
                Err(_) => {
                    source.frames.close();
                    return Ok(());
                }
            }
        }
        feed.end();
        Ok(())
    }
}

impl Inlet {
    fn repeat(
        &self,
        picture: &gst::Buffer,
        mut caps: gst::Caps,
        length: Nanos,
    ) -> Result<(), gst::FlowError> {
        let rate = self.source.stream.job.rate.unwrap_or(25.into());
        caps.make_mut().set("framerate", rate);
        let rate = Fraction::new(rate.numer().into(), rate.denom().into());
        (0..frames_within(length, rate)).try_for_each(|number| {
            let [from, to] = [number, number + 1].map(|it| clock_time(frames_time(it, rate)));
            let mut frame = picture.clone();
            frame.make_mut().set_pts(from);
            frame.make_mut().set_duration(to - from);
            self.feed.push(frame, &caps).map(drop)
        })
    }

    fn label(&self, frame: &Frame) -> gst::Caps {
        lock(&self.labeller).caps_of(frame)
    }
}
