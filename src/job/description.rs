//! What `run` was asked to do, as plain data.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use gst::prelude::*;
use gst_video::{
    VideoColorMatrix as Matrix, VideoColorPrimaries as Primaries, VideoColorRange as Range,
    VideoColorimetry, VideoTransferFunction as Transfer,
};

use super::{Encoding, Input, Output, Reporting, parts};
use crate::chain::Chain;
use crate::error::did_you_mean;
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

/// The colour tags that `--input-color` overrides.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ColourTags {
    range: Option<Range>,
    matrix: Option<Matrix>,
    primaries: Option<Primaries>,
    transfer: Option<Transfer>,
}

const RANGES: &[(&str, Range)] = &[
    ("limited", Range::Range16_235),
    ("tv", Range::Range16_235),
    ("full", Range::Range0_255),
    ("pc", Range::Range0_255),
];
const MATRICES: &[(&str, Matrix)] = &[
    ("bt601", Matrix::Bt601),
    ("smpte170m", Matrix::Bt601),
    ("bt470bg", Matrix::Bt601),
    ("bt709", Matrix::Bt709),
    ("bt2020", Matrix::Bt2020),
    ("bt2020nc", Matrix::Bt2020),
    ("smpte240m", Matrix::Smpte240m),
];
const PRIMARIES: &[(&str, Primaries)] = &[
    ("bt601", Primaries::Smpte170m),
    ("smpte170m", Primaries::Smpte170m),
    ("bt470bg", Primaries::Bt470bg),
    ("bt709", Primaries::Bt709),
    ("bt2020", Primaries::Bt2020),
    ("p3", Primaries::Smpteeg432),
    ("smpte432", Primaries::Smpteeg432),
];
const TRANSFERS: &[(&str, Transfer)] = &[
    ("bt601", Transfer::Bt601),
    ("smpte170m", Transfer::Bt601),
    ("bt709", Transfer::Bt709),
    ("bt2020", Transfer::Bt202010),
    ("srgb", Transfer::Srgb),
    ("pq", Transfer::Smpte2084),
    ("smpte2084", Transfer::Smpte2084),
    ("hlg", Transfer::AribStdB67),
    ("arib-std-b67", Transfer::AribStdB67),
];

impl ColourTags {
    pub fn applied_to(self, tagged: VideoColorimetry) -> VideoColorimetry {
        // RGB has no matrix to be wrong about.
        let matrix = self.matrix.filter(|_| tagged.matrix() != Matrix::Rgb);
        VideoColorimetry::new(
            self.range.unwrap_or(tagged.range()),
            matrix.unwrap_or(tagged.matrix()),
            self.transfer.unwrap_or(tagged.transfer()),
            self.primaries.unwrap_or(tagged.primaries()),
        )
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "range" => self.range = Some(one_of(RANGES, value)?),
            "matrix" => self.matrix = Some(one_of(MATRICES, value)?),
            "primaries" => self.primaries = Some(one_of(PRIMARIES, value)?),
            "transfer" => self.transfer = Some(one_of(TRANSFERS, value)?),
            _ => bail!("the keys are range, matrix, primaries and transfer, not `{key}`"),
        }
        Ok(())
    }

    /// A bare name sets every tag that it could stand for.
    fn set_by_name(&mut self, name: &str) -> Result<()> {
        let range = find(RANGES, name);
        let (matrix, primaries) = (find(MATRICES, name), find(PRIMARIES, name));
        let transfer = find(TRANSFERS, name);
        if (Self { range, matrix, primaries, transfer }) == Self::default() {
            let common = ["limited", "full", "bt601", "bt709", "bt2020", "srgb", "pq", "hlg"];
            let hint = did_you_mean(name, common);
            bail!("`{name}` is not KEY=VALUE or one of {}.{hint}", common.join(", "));
        }
        self.range = range.or(self.range);
        self.matrix = matrix.or(self.matrix);
        self.primaries = primaries.or(self.primaries);
        self.transfer = transfer.or(self.transfer);
        Ok(())
    }
}

impl FromStr for ColourTags {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut tags = Self::default();
        for item in text.to_lowercase().split([',', ':']).map(str::trim) {
            match item.split_once('=') {
                Some((key, value)) => tags.set(key, value)?,
                None => tags.set_by_name(item)?,
            }
        }
        Ok(tags)
    }
}

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|&(_, value)| value)
}

fn one_of<T: Copy>(table: &[(&str, T)], name: &str) -> Result<T> {
    find(table, name).with_context(|| {
        let names: Vec<_> = table.iter().map(|&(known, _)| known).collect();
        format!("`{name}` is not one of {}", names.join(", "))
    })
}
