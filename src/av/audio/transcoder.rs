//! One track of audio, through a chain of filters to another codec.

use anyhow::{Context, Result};
use ffmpeg::encoder::audio::Encoder;
use ffmpeg::{ChannelLayout, Rescale, codec};

use super::decoder::AudioDecoder;
use super::graph::{Format, Graph, Pulled};
use crate::av::track::Parameters;
use crate::av::{
    Kind, NANOSECONDS, Nanos, Options, Packet, SECOND, Track, dictionary, encode, log,
};

/// How many times as long as their input the filters may make the audio, and how much they may add.
const MAX_STRETCH: Nanos = 100;
const MAX_TAIL: Nanos = SECOND / 4;

type Taker<'a> = &'a mut dyn FnMut(Packet) -> Result<()>;

/// What a track is to become.
#[derive(Clone, Default)]
pub struct AudioTarget {
    pub encoder: &'static str,
    pub options: Options,
    /// What the encoder may be given, as the options of FFmpeg's `aformat`.
    pub formats: String,
    /// The user's filters.
    pub filters: Option<String>,
    /// The part of the input to keep, before those filters.
    pub span: Option<(Nanos, Option<Nanos>)>,
}

/// Gives the bit rate for a number of channels, or 0 to leave it to the encoder.
type BitRate<'a> = &'a dyn Fn(usize) -> usize;

pub struct AudioTranscoder {
    decoder: AudioDecoder,
    filters: Graph,
    encoder: Encoder,
    pub track: Track,
    /// The time of the latest frame that was encoded.
    encoded: Nanos,
}

impl Track {
    /// The channels of a track of audio, as FFmpeg's mask.
    pub fn channel_mask(&self) -> Result<u64> {
        Ok(AudioDecoder::open(self)?.format.layout.bits())
    }

    /// A track of interleaved stereo samples in 32-bit floats.
    pub fn stereo_floats(rate: i32) -> Result<Self> {
        Self::built(Kind::Audio, "pcm_f32le", &[], |raw| {
            raw.sample_rate = rate;
            #[cfg(ffmpeg_7_0)]
            {
                raw.ch_layout = ChannelLayout::STEREO.0;
            }
            #[cfg(not(ffmpeg_7_0))]
            {
                (raw.channels, raw.channel_layout) = (2, ChannelLayout::STEREO.bits());
            }
        })
    }
}

/// Returns an encoder for samples in this format, and the track that it makes.
pub(super) fn open_encoder(
    format: Format,
    name: &str,
    options: &Options,
    bit_rate: usize,
) -> Result<(Encoder, Track)> {
    let codec = ffmpeg::encoder::find_by_name(name);
    let codec = codec.with_context(|| format!("this build of FFmpeg has no {name} encoder"))?;
    let mut encoder = codec::Context::new_with_codec(codec).encoder().audio()?;
    encoder.set_format(format.samples);
    encoder.set_rate(format.rate);
    encoder.set_channel_layout(format.layout);
    encoder.set_time_base((1, format.rate));
    encoder.set_bit_rate(bit_rate);
    encoder.set_flags(codec::Flags::GLOBAL_HEADER);
    let encoder = log::explained(|| encoder.open_as_with(codec, dictionary(options)))?;
    let parameters = Parameters(codec::Parameters::from(&encoder)).into();
    Ok((encoder, Track { kind: Kind::Audio, parameters, ..Track::default() }))
}

impl AudioTranscoder {
    pub fn open(source: &Track, target: &AudioTarget, bit_rate: BitRate) -> Result<Self> {
        let decoder = AudioDecoder::open(source)?;
        let format = decoder.format;
        let position = |time: Nanos| time.rescale(NANOSECONDS, (1, format.rate));
        let trim = target.span.map(|(start, end)| {
            let end = end.map(|end| format!(":end_pts={}", position(end))).unwrap_or_default();
            ("atrim", format!("start_pts={}{end}", position(start)))
        });
        let first = trim.unwrap_or(("anull", String::new()));
        let user = target.filters.as_deref().unwrap_or("anull");
        let mut filters = Graph::chain(format, first, user, &target.formats)?;
        let made = filters.output(0)?;
        let bit_rate = bit_rate(made.layout.channels() as usize);
        let (encoder, Track { parameters, .. }) =
            open_encoder(made, target.encoder, &target.options, bit_rate)?;
        if encoder.frame_size() > 0 {
            filters.set_frame_size(encoder.frame_size());
        }
        let track = Track { parameters, side_data: Vec::new(), ..source.clone() };
        Ok(Self { decoder, filters, encoder, track, encoded: 0 })
    }

    /// The packets that could not be decoded.
    pub fn errors(&self) -> u64 {
        self.decoder.errors
    }

    /// The numbers of channels that have come in and that go out, if any has left its place. A
    /// surround pair may go by the name of side or of back.
    pub fn remixed(&self) -> Option<(i32, i32)> {
        let (side, back) = (ChannelLayout::_2_2.bits() & !3, ChannelLayout::QUAD.bits() & !3);
        let places =
            |mask: u64| if mask & back == 0 { mask & !side | (mask & side) >> 5 } else { mask };
        let (from, to) = (self.decoder.format.layout, self.encoder.channel_layout());
        let channels = self.decoder.max_channels;
        (places(from.bits()) != places(to.bits()) || channels > to.channels())
            .then(|| (channels, to.channels()))
    }

    /// Takes a packet, and hands `take` the packets that are ready.
    pub fn transcode(&mut self, packet: &Packet, take: Taker) -> Result<()> {
        self.decode(Some(packet))?;
        // Only a filter that loops for ever gets this far ahead of its input.
        self.encode_until(
            self.decoder.next_time.saturating_mul(MAX_STRETCH).max(0) + 60 * SECOND,
            take,
        )
        .map(drop)
    }

    /// Hands `take` the last packets. A filter such as `apad` may go on for ever, so they stop where
    /// both the input and the video have ended. Returns whether that has left anything out.
    pub fn finish(&mut self, video_end: Nanos, take: Taker) -> Result<bool> {
        self.decode(None)?;
        self.filters.add(0, None)?;
        let end = video_end.max(self.decoder.next_time).max(self.encoded);
        let is_cut = self.encode_until(end + MAX_TAIL, take)?;
        encode(&mut self.encoder, None)?.into_iter().try_for_each(take)?;
        Ok(is_cut)
    }

    /// Returns whether the filters have more after `end`.
    fn encode_until(&mut self, end: Nanos, take: Taker) -> Result<bool> {
        let base = self.encoder.time_base();
        while let Pulled::Frame(frame) = self.filters.pull(0, base)? {
            self.encoded = frame.pts().map_or(self.encoded, |pts| pts.rescale(base, NANOSECONDS));
            encode(&mut self.encoder, Some(&frame))?.into_iter().try_for_each(&mut *take)?;
            if self.encoded > end {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn decode(&mut self, packet: Option<&Packet>) -> Result<()> {
        self.decoder.decode(packet)?.iter().try_for_each(|frame| self.filters.add(0, Some(frame)))
    }
}
