//! What other threads may see of a running job: its figures, its chains and its latest frames.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use gst::glib::WeakRef;
use gst::prelude::*;
use serde_json::{Map, Value, json};

use super::parts::lock;
use super::report::{Report, filters_in};
use super::stream::Frame;

#[derive(Default)]
pub struct Monitor {
    report: Mutex<Report>,
    pipeline: WeakRef<gst::Pipeline>,
    /// By the name of its filter, each with the time at which it came.
    frames: Mutex<HashMap<String, (Frame, Instant)>>,
}

impl Monitor {
    pub fn attach(&self, pipeline: &gst::Pipeline) {
        self.pipeline.set(Some(pipeline));
    }

    /// From now on, holds on to the latest frame of each filter's first output.
    pub fn keep_frames(self: &Arc<Self>) {
        for filter in self.filters().unwrap_or_default() {
            let (monitor, name) = (Arc::downgrade(self), filter.name());
            let Some(pad) = filter.src_pads().into_iter().next() else { continue };
            pad.add_probe(gst::PadProbeType::BUFFER, move |pad, probed| {
                let frame = probed.buffer().cloned().zip(pad.current_caps());
                if let Some((monitor, (buffer, caps))) = monitor.upgrade().zip(frame) {
                    let latest = (Frame { buffer, caps }, Instant::now());
                    lock(&monitor.frames).insert(name.to_string(), latest);
                }
                gst::PadProbeReturn::Ok
            });
        }
    }

    /// Gives the frames back to their pools, once the pipeline has been shut down.
    pub fn release_frames(&self) {
        lock(&self.frames).clear();
    }

    pub fn update(&self, report: &Report) {
        lock(&self.report).clone_from(report);
    }

    /// It is `None` until the job has a pipeline.
    pub fn filters(&self) -> Option<Vec<gst::Element>> {
        self.pipeline.upgrade().as_ref().map(filters_in)
    }

    pub fn latest_frame(&self, filter: &gst::Element) -> Option<(Frame, Instant)> {
        lock(&self.frames).get(filter.name().as_str()).cloned()
    }

    /// The report so far, with `chain` if there is one of `filters`, and `chains` if there are several.
    pub fn status(&self, filters: &[gst::Element]) -> Value {
        let mut status = json!(*lock(&self.report));
        status["chain"] = match filters {
            [only] => chain_of(only).into(),
            _ => Value::Null,
        };
        if filters.len() > 1 {
            let named = filters.iter().map(|it| (it.name().into(), chain_of(it).into()));
            status["chains"] = Map::from_iter(named).into();
        }
        status
    }
}

pub fn chain_of(filter: &gst::Element) -> String {
    filter.property::<Option<String>>("chain").unwrap_or_default()
}
