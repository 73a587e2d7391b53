//! What `run` was asked to do, as plain data.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use gst::prelude::*;

use super::endpoint::FileFormat;
use super::time::nanos;
use super::{AudioEncoding, Codec, ColourTags, Encoding, Input, Output, Reporting, address, parts};
use crate::assets::subtitles::{HOST, HostInput};
use crate::chain::Chain;
use crate::device::Device;
use crate::format::PixelFormat;
use crate::sync::lock;

#[derive(Clone, Default)]
pub struct Job {
    pub inputs: Vec<Input>,
    pub destinations: Vec<Destination>,
    /// Whether an existing output file may be replaced.
    pub overwrite: bool,
    pub filtering: Filtering,
    /// The chain of `-af`.
    pub audio_filters: Option<String>,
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
    /// Whether hardware decoders and encoders may be used.
    pub hardware: bool,
    /// How many pieces of a file are decoded at once; `None` leaves it to what the job observes.
    pub decoders: Option<usize>,
    pub verifies_tls: bool,
    pub reporting: Reporting,
    pub control: Option<PathBuf>,
}

/// An output, with what `--map` says of it.
#[derive(Clone)]
pub struct Destination {
    pub output: Output,
    /// The graph's outputs that it takes.
    pub labels: Vec<String>,
    pub encoding: Encoding,
    pub audio: AudioEncoding,
}

impl Destination {
    pub(super) fn holds_deep_alpha(&self) -> bool {
        match self.output {
            Output::File(_, FileFormat::Muxed(_)) | Output::Segments(_) => {
                matches!(self.encoding.codec, Some(Codec::Prores | Codec::Ffv1))
            }
            Output::File(_, format) => format == FileFormat::Png,
            _ => false,
        }
    }
}

impl Job {
    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.destinations.iter().map(|destination| &destination.output)
    }

    /// Whether it records in segments, and so is meant to be started again after any end.
    pub(super) fn is_recorder(&self) -> bool {
        self.outputs().any(|output| matches!(output, Output::Segments(_)))
    }

    /// Whether it is known, before any input is opened, that it may run for months.
    pub(super) fn is_open_ended(&self) -> bool {
        let is_live = |input: &Input| match input {
            Input::Network(url) if address::is_http(url) => {
                self.is_recorder() || self.outputs().any(Output::is_live)
            }
            input => !input.is_local(),
        };
        self.inputs.iter().any(is_live)
    }

    pub(super) fn files_read(&self) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(self.inputs.iter().flat_map(Input::files));
        paths.extend(self.inputs.contains(&Input::Stdin).then(|| "/dev/stdin".into()));
        paths.extend(self.filtering.files());
        paths
    }

    /// Lets the filters take subtitles from the inputs, and keep them in step with a cut.
    pub(super) fn lend_inputs_to_subtitles(&self) {
        let lent = |input: &Input| HostInput {
            path: input.files().into_iter().next().filter(|_| input.is_file()),
            start: self.start.map_or(0, nanos),
        };
        let mut host = lock(&HOST);
        host.inputs = self.inputs.iter().map(lent).collect();
        host.reads_audio = self.tracks.audio.as_ref().is_none_or(|numbers| !numbers.is_empty());
    }
}

#[derive(Clone, Default)]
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

    /// Whether the chain hides parts of the picture, for privacy.
    pub(super) fn hides(&self) -> bool {
        Chain::parse(&self.chain).is_ok_and(|chain| chain.hides())
    }

    pub fn open_device(&self) -> Result<Device> {
        Device::open(self.device.as_deref())
    }

    /// A `clfilter` or a `clmixer` with this chain, device and depth.
    pub fn element(&self, is_mixer: bool) -> Result<gst::Element> {
        Chain::parse(&self.chain)?;
        let filter = parts::make(if is_mixer { "clmixer" } else { "clfilter" })?;
        crate::element::expect_no_boxes(&filter);
        filter.set_property("chain", &self.chain);
        filter.set_property("depth", self.depth);
        if let Some(device) = &self.device {
            filter.set_property("device", device);
        }
        Ok(filter)
    }
}

/// Tracks are counted from 0 among those of their kind.
#[derive(Clone, Default)]
pub struct Tracks {
    pub video: usize,
    /// `None` takes all that an output can hold.
    pub audio: Option<Vec<usize>>,
    pub subtitles: bool,
}

impl Tracks {
    /// The audio track of an output that has only one.
    pub fn first_audio(&self) -> Option<usize> {
        self.audio.as_ref().map_or(Some(0), |numbers| numbers.first().copied())
    }
}
