//! Building a file job's pipeline around its opened input.
//!
//! ```text
//! video queue -> decoder -> prepare -> queue -> clfilter -> tee -> each output
//! other queue -> tee -> each output in a container
//! ```

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::{Context, Result};
use gst::prelude::*;

use super::bottleneck::Bottleneck;
use super::media::Media;
use super::outlet::Outlet;
use super::timeline::Timeline;
use super::{decode, prepare};
use crate::job::{Encoding, Job, Observer, parts};

/// The decoded frames that may wait for the filter.
const DECODED_FRAMES: u32 = 3;

pub struct Assembly<'a> {
    pub job: &'a Job,
    pub pipeline: &'a gst::Pipeline,
    pub media: &'a Media,
    pub observer: &'a Arc<dyn Observer>,
    pub timeline: Arc<Timeline>,
    pub encoding: Encoding,
    may_use_hardware: bool,
    /// By the index of their track among the media's others.
    tees: RefCell<HashMap<usize, gst::Element>>,
}

pub struct Assembled {
    /// The decoder's name, or the name of the format that we read ourselves.
    pub decoder: String,
    pub bottleneck: Arc<Bottleneck>,
    pub outlets: Vec<Outlet>,
    pub timeline: Arc<Timeline>,
}

impl<'a> Assembly<'a> {
    pub fn new(
        job: &'a Job,
        pipeline: &'a gst::Pipeline,
        media: &'a Media,
        observer: &'a Arc<dyn Observer>,
        may_use_hardware: bool,
    ) -> Self {
        let timeline = Timeline::new(media.zero, job.start.is_some(), job.duration);
        let encoding = Encoding {
            hardware: job.encoding.hardware && may_use_hardware,
            ..job.encoding.clone()
        };
        Self {
            job,
            pipeline,
            media,
            observer,
            timeline,
            encoding,
            may_use_hardware,
            tees: RefCell::default(),
        }
    }

    /// Adds all else to the pipeline, which holds the input and `filter`, in the null state.
    pub fn build(self, filter: &gst::Element, suits_hardware: bool) -> Result<Assembled> {
        let (decoder, mut row) = self.decoding(suits_hardware)?;
        let (decoded, tee) = (parts::queue(DECODED_FRAMES)?, parts::make("tee")?);
        let prepare = prepare::element(self.media, self.job.input_colour)?;
        let first_after_decoder = row.len();
        if self.media.turn.is_some() {
            // Turning is as much work as decoding, so it gets its own thread.
            row.push(parts::queue(DECODED_FRAMES)?);
        }
        row.extend([prepare, decoded.clone()]);
        self.timeline
            .time_video(&parts::pad(&row[first_after_decoder], "sink")?, self.media.pacing);
        parts::add_row_after(self.pipeline, &self.media.video.queue, &row)?;
        decoded.link_pads_full(None, filter, None, gst::PadLinkCheck::HIERARCHY)?;
        parts::add_row_after(self.pipeline, filter, std::slice::from_ref(&tee))?;
        let outlets = self.job.outputs.iter().map(|output| Outlet::build(&self, output));
        let outlets = outlets.collect::<Result<Vec<_>>>()?;
        outlets.iter().try_for_each(|outlet| tee.link(&outlet.entry))?;
        let filtered = parts::pad(&tee, "sink")?;
        mention_interlacing(&filtered, Arc::clone(self.observer));
        let queues = outlets.iter().filter_map(Outlet::queue).cloned().collect();
        let bottleneck = Bottleneck::watch(&filtered, decoded, queues);
        Ok(Assembled { decoder, bottleneck, outlets, timeline: self.timeline })
    }

    pub fn is_cut(&self) -> bool {
        self.job.start.is_some() || self.job.duration.is_some()
    }

    /// Leads one of the media's other tracks through `row`, and returns the pad where it leaves.
    pub fn branch_of(&self, index: usize, row: &[gst::Element]) -> Result<gst::Pad> {
        let tee = match self.tees.borrow_mut().entry(index) {
            Entry::Occupied(tee) => tee.get().clone(),
            Entry::Vacant(place) => {
                let tee = place.insert(parts::make("tee")?);
                parts::add_row_after(
                    self.pipeline,
                    &self.media.others[index].1.queue,
                    std::slice::from_ref(tee),
                )?;
                tee.clone()
            }
        };
        parts::add_row_after(self.pipeline, &tee, row)?;
        match row.last() {
            Some(last) => parts::pad(last, "src"),
            None => tee.request_pad_simple("src_%u").context("a track cannot be shared"),
        }
    }

    fn decoding(&self, suits_hardware: bool) -> Result<(String, Vec<gst::Element>)> {
        if let Some(reader) = self.media.reader {
            return Ok((reader.into(), Vec::new()));
        }
        let wants_hardware = self.may_use_hardware
            && super::is_repeatable(self.job, self.media)
            && decode::tolerates_hardware(self.job)
            && suits_hardware;
        let video = &self.media.video;
        Ok(match decode::decoder_for(video, wants_hardware)? {
            Some(decoder) => (parts::factory_name(&decoder), decode::video_row(video, decoder)?),
            None => ("raw".into(), Vec::new()),
        })
    }
}

fn mention_interlacing(filtered: &gst::Pad, observer: Arc<dyn Observer>) {
    let mut observer = Some(observer);
    parts::edit_caps(filtered, move |caps| {
        let is_interlaced =
            gst_video::VideoInfo::from_caps(caps).is_ok_and(|it| it.is_interlaced());
        if let Some(observer) = observer.take_if(|_| is_interlaced) {
            observer
                .notice("the video is interlaced, and stays so; the filter `yadif` deinterlaces");
        }
    });
}
