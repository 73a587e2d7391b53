//! The pipeline between the source and the sinks, which lasts for the whole job.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use gst::prelude::*;
use gst_video::VideoInfo;

use super::bottleneck::Bottleneck;
use super::prepare::{self, Labeller};
use crate::job::backlog::Next;
use crate::job::bus::TICK;
use crate::job::faults;
use crate::job::feed::{self, Feed};
use crate::job::parts::{self, lock};
use crate::job::sink::Sinks;
use crate::job::source::{Source, WarmUp};
use crate::job::stream::{Frame, Stream};

pub struct Graph {
    pub pipeline: gst::Pipeline,
    inlet: Feed,
    labeller: Mutex<Labeller>,
}

impl Graph {
    pub fn new(stream: &Arc<Stream>, sinks: Sinks, bottleneck: Arc<Bottleneck>) -> Result<Self> {
        let filter = stream.job.filtering.element()?;
        let mut observer = Some(stream.observer.clone());
        let outlet = feed::tap(&feed::raw_video(), move |_, sample| {
            if let Some((buffer, caps)) = sample.buffer_owned().zip(sample.caps_owned()) {
                let is_interlaced =
                    |_: &_| VideoInfo::from_caps(&caps).is_ok_and(|it| it.is_interlaced());
                if let Some(observer) = observer.take().filter(is_interlaced) {
                    observer.notice(
                        "the video is interlaced, and stays so; the filter `yadif` deinterlaces",
                    );
                }
                bottleneck.observe();
                sinks.offer_frame(&Frame { buffer, caps });
            }
            Ok(gst::FlowSuccess::Ok)
        })?;
        let row = [prepare::element(stream.clone())?, filter, outlet];
        let pipeline = gst::Pipeline::new();
        parts::add_row(&pipeline, &row)?;
        let labeller = Mutex::new(Labeller::new(stream.clone()));
        Ok(Self { pipeline, inlet: Feed::new(&row[0], gst::ClockTime::ZERO)?, labeller })
    }

    /// Returns a function that has the supervisor look at the job now, and not at its next tick.
    pub fn waker(&self) -> impl Fn() + Clone + Send + use<> {
        let bus = self.pipeline.bus();
        let wake = || gst::message::Application::new(gst::Structure::new_empty("wake"));
        move || _ = bus.as_ref().map(|bus| bus.post(wake()))
    }

    pub fn warm_up(self: &Arc<Self>) -> WarmUp {
        let graph = Arc::downgrade(self);
        Box::new(move |frame| _ = graph.upgrade().map(|it| it.inlet.announce(&it.label(frame))))
    }

    fn label(&self, frame: &Frame) -> gst::Caps {
        lock(&self.labeller).caps_of(frame)
    }

    /// Starts the thread that filters the source's frames until they end, or the pipeline fails.
    pub fn start(self: &Arc<Self>, source: Arc<Source>) -> Result<()> {
        let (graph, pipeline) = (self.clone(), self.pipeline.downgrade());
        let pump = move || loop {
            match source.frames.pop(TICK) {
                Next::Frame(frame) => {
                    let caps = graph.label(&frame);
                    if graph.inlet.push(frame.buffer, &caps).is_err() {
                        source.frames.close();
                        return Ok(());
                    }
                }
                Next::NothingYet => {}
                Next::End => {
                    graph.inlet.end();
                    return Ok(());
                }
            }
        };
        faults::spawn("filter", pump, move |outcome| {
            if let Some((error, pipeline)) = outcome.err().zip(pipeline.upgrade()) {
                faults::post(&pipeline, &error);
            }
        })
    }
}
