//! What the user asked of the audio, and the encoders for it.

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::{Container, Pace};
use crate::av::{AudioTarget, AudioTranscoder, Track};
use crate::error::usage;
use crate::job::time::Nanos;

#[derive(Clone, Default)]
pub struct AudioEncoding {
    pub codec: Option<AudioCodec>,
    pub kilobits_per_second: Option<u32>,
    /// A chain of libavfilter's audio filters.
    pub filters: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum AudioCodec {
    Copy,
    Aac,
    #[value(alias = "libopus")]
    Opus,
    #[value(alias = "libmp3lame")]
    Mp3,
    Ac3,
    Eac3,
    Flac,
    Alac,
    #[value(name = "pcm_s16le", alias = "pcm")]
    Pcm16,
    #[value(name = "pcm_s24le")]
    Pcm24,
}

/// The sample rates above 48 kHz in AAC's `formats`.
const HIGH_RATES: &str = "96000|88200|64000|";

struct Encoder {
    name: &'static str,
    /// FFmpeg's names for the codec and the encoder.
    codec: &'static str,
    encoder: &'static str,
    /// What it takes, as options of `aformat`. The layouts are those that players know.
    formats: &'static str,
    /// The default for each channel, in kbit/s. It is 0 if the codec is lossless.
    kilobits: usize,
}

impl AudioCodec {
    fn encoder(self) -> Option<Encoder> {
        const DOLBY: &str = "f=fltp:r=48000|44100|32000:cl=mono|stereo|2.1|3.0|3.1|4.0|4.1|quad|5.0(side)|5.1(side)";
        let (name, codec, encoder, kilobits, formats) = match self {
            Self::Copy => return None,
            Self::Aac => (
                "AAC",
                "aac",
                "aac",
                64,
                "f=fltp:r=96000|88200|64000|48000|44100|32000|24000|22050|16000|12000|11025|8000:\
                 cl=mono|stereo|3.0|4.0|5.0|5.1|7.1",
            ),
            Self::Opus => (
                "Opus",
                "opus",
                "libopus",
                64,
                "f=flt:r=48000:cl=mono|stereo|3.0|quad|5.0|5.1|6.1|7.1",
            ),
            Self::Mp3 => {
                ("MP3", "mp3", "libmp3lame", 96, "f=fltp:r=48000|44100|32000:cl=mono|stereo")
            }
            Self::Ac3 => ("AC-3", "ac3", "ac3", 96, DOLBY),
            Self::Eac3 => ("E-AC-3", "eac3", "eac3", 96, DOLBY),
            Self::Flac => (
                "FLAC",
                "flac",
                "flac",
                0,
                "f=s16|s32:cl=mono|stereo|3.0|quad|5.0(side)|5.1(side)|6.1|7.1",
            ),
            Self::Alac => ("ALAC", "alac", "alac", 0, "f=s16p|s32p:cl=mono|stereo|3.0|4.0|5.0|5.1"),
            Self::Pcm16 => ("PCM", "pcm_s16le", "pcm_s16le", 0, "f=s16"),
            Self::Pcm24 => ("PCM", "pcm_s24le", "pcm_s24le", 0, "f=s32"),
        };
        Some(Encoder { name, codec, encoder, formats, kilobits })
    }
}

impl AudioEncoding {
    /// Whether the user has said what is to become of the audio, so that failing to is an error.
    pub fn is_given(&self) -> bool {
        self.codec.is_some() || self.is_changed()
    }

    fn is_changed(&self) -> bool {
        self.kilobits_per_second.is_some() || self.filters.is_some()
    }

    fn encoder(&self, container: Container) -> Result<Encoder> {
        let default = if container == Container::WebM { AudioCodec::Opus } else { AudioCodec::Aac };
        self.codec.unwrap_or(default).encoder().ok_or_else(|| {
            usage("--audio-codec copy needs a stored input and a file as the output, and neither -af nor --audio-bitrate")
        })
    }

    /// Refuses what is wrong whatever the audio turns out to be.
    pub fn check(&self, container: Container) -> Result<()> {
        if !self.is_given() || (self.codec == Some(AudioCodec::Copy) && !self.is_changed()) {
            return Ok(());
        }
        let Encoder { name, codec, kilobits, .. } = self.encoder(container)?;
        if !container.holds(codec) {
            return Err(usage(format!(
                "{} cannot hold {name}: choose another --audio-codec",
                container.name()
            )));
        }
        if kilobits == 0 && self.kilobits_per_second.is_some() {
            return Err(usage(format!("{name} is lossless, so it takes no --audio-bitrate")));
        }
        let checked = self.filters.as_deref().map(crate::av::check_audio_filters).transpose();
        checked.map(drop).map_err(|error| usage(format!("-af is wrong: {error:#}")))
    }

    /// Whether a stored track is written as it is.
    pub fn copies(&self, track: &Track, container: Container) -> Result<bool> {
        let codec = track.codec();
        Ok(match self.codec.map(AudioCodec::encoder) {
            Some(None) if !container.holds(&codec) => {
                return Err(usage(format!(
                    "{} cannot hold {codec}, so it cannot be copied",
                    container.name()
                )));
            }
            _ if self.is_changed() => false,
            Some(wanted) => wanted.is_none_or(|wanted| wanted.codec == codec),
            None => container.suits_audio(&codec),
        })
    }

    /// Returns a transcoder of the part `span` of a track, and the name of the codec that it makes.
    pub fn transcoder(
        &self,
        track: &Track,
        container: Container,
        pace: Pace,
        span: Option<(Nanos, Option<Nanos>)>,
    ) -> Result<(AudioTranscoder, &'static str)> {
        let Encoder { name, encoder, formats, kilobits, .. } = self.encoder(container)?;
        let is_hurried = pace == Pace::Live && encoder == "aac";
        let options = Vec::from_iter(is_hurried.then(|| ("aac_coder", "fast".into())));
        // `loudnorm` raises the rate, and streaming services take no more than 48 kHz.
        let formats = formats.replace(HIGH_RATES, if is_hurried { "" } else { HIGH_RATES });
        let target = AudioTarget { encoder, options, formats, filters: self.filters.clone(), span };
        let bit_rate = |channels: usize| match self.kilobits_per_second {
            Some(given) => given as usize * 1000,
            None if is_hurried => channels * 80_000,
            None => (channels * kilobits).max(kilobits.min(1) * 96) * 1000,
        };
        let transcoder = AudioTranscoder::open(track, &target, &bit_rate);
        Ok((transcoder.with_context(|| format!("it cannot be converted to {name}"))?, name))
    }
}
