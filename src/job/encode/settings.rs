//! What the user asked of the video encoder.

use std::str::FromStr;

use anyhow::{Context, Result};
use clap::ValueEnum;
use gst::prelude::*;

use super::{Container, packets};
use crate::error::{did_you_mean, usage};
use crate::job::endpoint::FileFormat;
use crate::job::{Output, parts};

#[derive(Clone, Default)]
pub struct Encoding {
    pub codec: Option<Codec>,
    /// A constant rate factor: lower is better.
    pub quality: Option<u32>,
    pub kilobits_per_second: Option<u32>,
    pub preset: Option<Preset>,
    pub custom: Option<CustomEncoder>,
    /// How many software encoders work on pieces of the stream at once.
    pub encoders: Option<u32>,
    /// How often a GIF is played again; `None` is for ever.
    pub repeats: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Codec {
    #[value(aliases = ["avc", "x264", "libx264"])]
    H264,
    #[value(aliases = ["h265", "x265", "libx265"])]
    Hevc,
    #[value(alias = "libvpx-vp9")]
    Vp9,
    #[value(alias = "libaom-av1")]
    Av1,
    #[value(alias = "prores_ks")]
    Prores,
    #[value(alias = "dnxhd")]
    Dnxhr,
    Ffv1,
}

/// x264's names, from the fastest to the smallest output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Preset {
    Ultrafast,
    Superfast,
    Veryfast,
    Faster,
    Fast,
    Medium,
    Slow,
    Slower,
    Veryslow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    File,
    /// Low latency, and frequent key frames for those who join late.
    Live,
}

impl Codec {
    pub fn name(self) -> &'static str {
        match self {
            Self::H264 => "H.264",
            Self::Hevc => "HEVC",
            Self::Vp9 => "VP9",
            Self::Av1 => "AV1",
            Self::Prores => "ProRes",
            Self::Dnxhr => "DNxHR",
            Self::Ffv1 => "FFV1",
        }
    }

    pub fn default_quality(self) -> u32 {
        match self {
            Self::H264 => 23,
            Self::Hevc => 24,
            Self::Vp9 | Self::Av1 => 31,
            Self::Prores | Self::Dnxhr | Self::Ffv1 => 0,
        }
    }

    pub fn worst_quality(self) -> u32 {
        match self {
            Self::H264 | Self::Hevc => 51,
            Self::Vp9 | Self::Av1 => 63,
            Self::Prores => 3,
            Self::Dnxhr => 2,
            Self::Ffv1 => 0,
        }
    }
}

impl Encoding {
    /// Refuses what is wrong whatever the stream turns out to be.
    pub fn check(&self, output: &Output) -> Result<()> {
        if let Output::File(_, FileFormat::Jpeg) = output {
            return self.check_quality("JPEG", 51);
        }
        let Some(container) = output.container() else { return Ok(()) };
        if let Some(custom) = &self.custom {
            return custom.check(container);
        }
        let codec = self.codec.unwrap_or(container.codecs()[0]);
        if !container.codecs().contains(&codec) {
            let held: Vec<_> = container.codecs().iter().map(|codec| codec.name()).collect();
            let (container, codec, held) = (container.name(), codec.name(), held.join(" or "));
            return Err(usage(format!("{container} cannot hold {codec}, only {held}")));
        }
        if self.kilobits_per_second.is_some()
            && matches!(codec, Codec::Prores | Codec::Dnxhr | Codec::Ffv1)
        {
            return Err(usage(format!("{} takes no --bitrate", codec.name())));
        }
        self.check_quality(codec.name(), codec.worst_quality())
    }

    fn check_quality(&self, codec: &str, worst: u32) -> Result<()> {
        match self.quality {
            Some(1..) if worst == 0 => {
                Err(usage(format!("{codec} is lossless, so it takes no --quality")))
            }
            Some(quality) if quality > worst => {
                Err(usage(format!("--quality for {codec} goes from 0 (best) to {worst}")))
            }
            _ => Ok(()),
        }
    }

    /// The codec for a stream of more than 8 bits, or of 8.
    pub fn codec_for(&self, container: Container, deep: bool) -> Codec {
        let hevc = (deep && container.codecs().contains(&Codec::Hevc)).then_some(Codec::Hevc);
        self.codec.or(hevc).unwrap_or(container.codecs()[0])
    }
}

/// `--encoder 'ELEMENT prop=value ...'`.
#[derive(Clone, Debug)]
pub struct CustomEncoder {
    factory: String,
    properties: Vec<(String, String)>,
}

impl FromStr for CustomEncoder {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut words = shlex::split(text).context("a quote is not closed")?.into_iter();
        let factory = words.next().context("name a GStreamer encoder, such as x264enc")?;
        let properties = words.map(|word| {
            let (name, value) = word
                .split_once('=')
                .with_context(|| format!("`{word}` is not of the form property=value"))?;
            Ok((name.into(), value.into()))
        });
        Ok(Self { factory, properties: properties.collect::<Result<_>>()? })
    }
}

impl CustomEncoder {
    fn check(&self, container: Container) -> Result<()> {
        if container.holds(&packets::codec_of(&self.make()?).map_err(usage)?.0) {
            return Ok(());
        }
        Err(usage(format!("{} cannot hold what {} makes", container.name(), self.factory)))
    }

    pub fn make(&self) -> Result<gst::Element> {
        let kind = gst::ElementFactoryType::VIDEO_ENCODER;
        let encoders = gst::ElementFactory::factories_with_type(kind, gst::Rank::NONE);
        let names: Vec<_> = encoders.iter().map(|factory| factory.name()).collect();
        if !names.iter().any(|name| *name == self.factory) {
            return Err(usage(format!(
                "no video encoder `{}` is installed.{} {}",
                self.factory,
                did_you_mean(&self.factory, names.iter().map(|name| name.as_str())),
                parts::install_hint(&self.factory)
            )));
        }
        let encoder = parts::make(&self.factory)?;
        for (name, value) in &self.properties {
            parts::set(&encoder, name, value)?;
        }
        Ok(encoder)
    }
}
