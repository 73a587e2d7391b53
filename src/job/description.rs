//! What `run` was asked to do, as plain data.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use gst::prelude::*;

use super::{ColourTags, Encoding, Input, Output, Reporting, parts};
use crate::chain::Chain;
use crate::format::PixelFormat;

pub struct Job {
    pub input: Input,
    pub outputs: Vec<Output>,
    /// Whether an existing output file may be replaced.
    pub overwrite: bool,
    pub filtering: Filtering,
    pub encoding: Encoding,
    pub tracks: Tracks,
    pub start: Option<gst::ClockTime>,
    pub duration: Option<gst::ClockTime>,
    /// The width and height to ask of a source that has a choice.
    pub size: Option<(u32, u32)>,
    /// The frame rate to ask of a source that has a choice, or none of its own.
    pub rate: Option<gst::Fraction>,
    /// The pixel format of raw frames.
    pub input_format: Option<PixelFormat>,
    pub input_colour: ColourTags,
    /// How long nothing may happen; `None` leaves it to the kind of job.
    pub timeout: Option<Duration>,
    pub hardware_decoding: bool,
    pub reporting: Reporting,
    pub control: Option<PathBuf>,
}

impl Job {
    pub fn is_live(&self) -> bool {
        self.input.is_live() || self.outputs.iter().any(Output::is_live)
    }
}

#[derive(Clone)]
pub struct Filtering {
    /// The chain's text; empty for the identity.
    pub chain: String,
    /// The filter file that `chain` was read from.
    pub file: Option<PathBuf>,
    pub device: Option<String>,
    pub depth: u32,
}

impl Filtering {
    /// The files that filtering reads. A wrong chain has none, and is reported elsewhere.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Chain::parse(&self.chain).map(|chain| chain.files()).unwrap_or_default();
        files.extend(self.file.clone());
        files
    }

    /// A `clfilter` with this chain, device and depth.
    pub fn element(&self) -> Result<gst::Element> {
        Chain::parse(&self.chain)?;
        let filter = parts::make("clfilter")?;
        filter.set_property("chain", &self.chain);
        filter.set_property("depth", self.depth);
        if let Some(device) = &self.device {
            filter.set_property("device", device);
        }
        Ok(filter)
    }
}

#[derive(Clone, Copy)]
pub struct Tracks {
    /// Counts the video tracks from 0.
    pub video: usize,
    pub audio: bool,
    pub subtitles: bool,
}
