//! The pipeline between the input and the outputs, which lasts for the whole run.

use anyhow::Result;

use super::backlog::{Backlog, Next};
use super::feed::{self, Feed};
use super::output::Outputs;
use super::stream::Frame;
use crate::job::stillness::TICK;
use crate::job::{Job, file, parts};

pub struct Filtering {
    pub pipeline: gst::Pipeline,
    feed: Feed,
}

impl Filtering {
    pub fn new(job: &Job, outputs: Outputs) -> Result<Self> {
        let filter = job.filtering.element()?;
        let fan_out = feed::tap(&feed::raw_video(), move |_, sample| {
            if let Some((buffer, caps)) = sample.buffer_owned().zip(sample.caps_owned()) {
                outputs.offer_frame(&Frame { buffer, caps });
            }
            Ok(gst::FlowSuccess::Ok)
        })?;
        let row = [file::prepare_stream(None, job.input_colour)?, filter, fan_out];
        let pipeline = gst::Pipeline::new();
        parts::add_row(&pipeline, &row)?;
        Ok(Self { pipeline, feed: Feed::new(&row[0], gst::ClockTime::ZERO)? })
    }

    /// Returns once the kernels for frames with these caps have been compiled.
    pub fn prepare(&self, caps: &gst::Caps) {
        self.feed.announce(caps);
    }

    /// Filters frames until they end, or the pipeline fails.
    pub fn pump(&self, frames: &Backlog<Frame>) {
        loop {
            match frames.pop(TICK) {
                Next::Frame(Frame { buffer, caps }) => {
                    if self.feed.push(buffer, &caps).is_err() {
                        return frames.close();
                    }
                }
                Next::NothingYet => {}
                Next::End => return self.feed.end(),
            }
        }
    }
}
