//! Decoding, filtering and encoding a track of audio.

use anyhow::{Context, Result, ensure};
use ffmpeg::format::Sample;
use ffmpeg::frame::Audio as Samples;
use ffmpeg::{ChannelLayout, Error, Rescale, codec, ffi, filter};

use super::{Kind, NANOSECONDS, Nanos, Options, Packet, SECOND, Track, check, dictionary, log};

/// A longer gap stays a gap, since its silence would have to be made all at once.
const MAX_FILLED_GAP: Nanos = 10 * SECOND;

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
    decoder: ffmpeg::decoder::Opened,
    /// Brings the frames to the track's own format, and fills gaps. It is made again whenever
    /// their format changes, as a broadcast's does.
    normalizer: Option<Graph>,
    filters: Graph,
    encoder: ffmpeg::encoder::audio::Encoder,
    pub track: Track,
    /// The packets that could not be decoded.
    pub errors: u64,
    /// The most channels that a frame has had.
    max_channels: i32,
    /// Where the decoded audio ends, and the time of the latest frame that was encoded.
    next_time: Nanos,
    encoded: Nanos,
}

#[derive(Clone, Copy, PartialEq)]
struct Format {
    samples: Sample,
    rate: i32,
    layout: ChannelLayout,
}

impl Format {
    /// A layout that the stream does not state is taken to be the usual one.
    fn new(samples: Sample, rate: u32, layout: ChannelLayout, channels: u16) -> Self {
        #[cfg(ffmpeg_7_0)]
        let is_stated = layout.0.order == ffi::AVChannelOrder::AV_CHANNEL_ORDER_NATIVE;
        #[cfg(not(ffmpeg_7_0))]
        let is_stated = layout.channels() == i32::from(channels);
        let layout = if is_stated { layout } else { ChannelLayout::default(channels.into()) };
        Self { samples, rate: rate as i32, layout }
    }

    fn text(&self, [samples, rate, layout]: [&str; 3]) -> String {
        let (name, mask) = (self.samples.name(), self.layout.bits());
        format!("{samples}={name}:{rate}={}:{layout}=0x{mask:x}", self.rate)
    }
}

impl Track {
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

impl AudioTranscoder {
    pub fn open(source: &Track, target: &AudioTarget, bit_rate: BitRate) -> Result<Self> {
        let decoder = source.open_decoder(None, &[])?.audio()?;
        // Some decoders learn their sample format only from a packet.
        let samples = Some(decoder.format()).filter(|&it| it != Sample::None);
        let samples = samples.unwrap_or(Sample::F32(ffmpeg::format::sample::Type::Planar));
        let format =
            Format::new(samples, decoder.rate(), decoder.channel_layout(), decoder.channels());
        ensure!(
            !format.layout.is_empty(),
            "its {} channels have no known places",
            decoder.channels()
        );
        let position = |time: Nanos| time.rescale(NANOSECONDS, (1, format.rate));
        let trim = target.span.map(|(start, end)| {
            let end = end.map(|end| format!(":end_pts={}", position(end))).unwrap_or_default();
            ("atrim", format!("start_pts={}{end}", position(start)))
        });
        let first = trim.unwrap_or(("anull", String::new()));
        let user = target.filters.as_deref().unwrap_or("anull");
        let mut filters = Graph::new(format, first, user, &target.formats)?;

        let made = filters.output()?;
        let codec = ffmpeg::encoder::find_by_name(target.encoder);
        let codec = codec
            .with_context(|| format!("this build of FFmpeg has no {} encoder", target.encoder))?;
        let mut encoder = codec::Context::new_with_codec(codec).encoder().audio()?;
        encoder.set_format(made.samples);
        encoder.set_rate(made.rate);
        encoder.set_channel_layout(made.layout);
        encoder.set_time_base((1, made.rate));
        encoder.set_bit_rate(bit_rate(made.layout.channels() as usize));
        encoder.set_flags(codec::Flags::GLOBAL_HEADER);
        let encoder = log::explained(|| encoder.open_as_with(codec, dictionary(&target.options)))?;
        if encoder.frame_size() > 0 {
            filters.sink.sink().set_frame_size(encoder.frame_size());
        }
        let parameters = super::track::Parameters(codec::Parameters::from(&encoder)).into();
        let track = Track { parameters, side_data: Vec::new(), ..source.clone() };
        Ok(Self {
            decoder: decoder.0,
            normalizer: None,
            filters,
            encoder,
            track,
            errors: 0,
            max_channels: 0,
            next_time: 0,
            encoded: 0,
        })
    }

    /// The numbers of channels that have come in and that go out, if any has left its place. A
    /// surround pair may go by the name of side or of back.
    pub fn remixed(&self) -> Option<(i32, i32)> {
        let (side, back) = (ChannelLayout::_2_2.bits() & !3, ChannelLayout::QUAD.bits() & !3);
        let places =
            |mask: u64| if mask & back == 0 { mask & !side | (mask & side) >> 5 } else { mask };
        let (from, to) = (self.filters.input.layout, self.encoder.channel_layout());
        let channels = from.channels().max(self.max_channels);
        (places(from.bits()) != places(to.bits()) || channels > to.channels())
            .then(|| (channels, to.channels()))
    }

    /// Takes a packet, and hands `take` the packets that are ready.
    pub fn transcode(&mut self, packet: &Packet, take: Taker) -> Result<()> {
        self.decode(Some(packet))?;
        // Only a filter that loops for ever gets this far ahead of its input.
        self.encode_until(self.next_time.saturating_mul(MAX_STRETCH).max(0) + 60 * SECOND, take)
            .map(drop)
    }

    /// Hands `take` the last packets. A filter such as `apad` may go on for ever, so they stop where
    /// both the input and the video have ended. Returns whether that has left anything out.
    pub fn finish(&mut self, video_end: Nanos, take: Taker) -> Result<bool> {
        self.decode(None)?;
        self.drain_normalizer(|_| true)?;
        self.filters.add(None)?;
        let end = video_end.max(self.next_time).max(self.encoded);
        let is_cut = self.encode_until(end + MAX_TAIL, take)?;
        super::encode(&mut self.encoder, None)?.into_iter().try_for_each(take)?;
        Ok(is_cut)
    }

    /// Returns whether the filters have more after `end`.
    fn encode_until(&mut self, end: Nanos, take: Taker) -> Result<bool> {
        let base = self.filters.sink.sink().time_base();
        while let Some(mut frame) = self.filters.next()? {
            let pts = frame.pts();
            self.encoded = pts.map_or(self.encoded, |pts| pts.rescale(base, NANOSECONDS));
            frame.set_pts(pts.map(|pts| pts.rescale(base, self.encoder.time_base())));
            super::encode(&mut self.encoder, Some(&frame))?.into_iter().try_for_each(&mut *take)?;
            if self.encoded > end {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn decode(&mut self, packet: Option<&Packet>) -> Result<()> {
        for mut frame in super::decode::<Samples>(&mut self.decoder, packet, &mut self.errors) {
            let format =
                Format::new(frame.format(), frame.rate(), frame.channel_layout(), frame.channels());
            self.max_channels = self.max_channels.max(format.layout.channels());
            let time = frame.timestamp().unwrap_or(self.next_time);
            let has_jumped = (time - self.next_time).abs() > MAX_FILLED_GAP;
            self.next_time = time + (frame.samples() as i64).rescale((1, format.rate), NANOSECONDS);
            frame.set_channel_layout(format.layout);
            frame.set_pts(Some(time.rescale(NANOSECONDS, (1, format.rate))));
            self.drain_normalizer(|graph| has_jumped || graph.input != format)?;
            let normalizer = match &mut self.normalizer {
                Some(graph) => graph,
                unset => {
                    let own =
                        self.filters.input.text(["sample_fmts", "sample_rates", "channel_layouts"]);
                    unset.insert(Graph::new(
                        format,
                        ("aresample", "async=1".into()),
                        "anull",
                        &own,
                    )?)
                }
            };
            normalizer.add(Some(&frame))?;
            normalizer.drain_into(&mut self.filters)?;
        }
        Ok(())
    }

    fn drain_normalizer(&mut self, is_over: impl Fn(&mut Graph) -> bool) -> Result<()> {
        let Some(mut graph) = self.normalizer.take_if(is_over) else { return Ok(()) };
        graph.add(None)?;
        graph.drain_into(&mut self.filters)
    }
}

/// Refuses a chain that names an unknown filter or option, whatever audio it is to get.
pub fn check_audio_filters(chain: &str) -> Result<()> {
    // It empties the file that it is given as soon as it is parsed.
    let writes_files = chain.replace(['\'', '\\'], "").contains("ametadata");
    ensure!(!writes_files, "`ametadata` is not available, since it could overwrite any file");
    let (mut graph, chain) = (filter::Graph::new(), super::c_string(chain));
    let (mut inputs, mut outputs) = (std::ptr::null_mut(), std::ptr::null_mut());
    log::explained(|| unsafe {
        let status = ffi::avfilter_graph_parse2(
            graph.as_mut_ptr(),
            chain.as_ptr(),
            &mut inputs,
            &mut outputs,
        );
        ffi::avfilter_inout_free(&mut inputs);
        ffi::avfilter_inout_free(&mut outputs);
        check(status).map(drop)
    })
}

struct Graph {
    input: Format,
    source: filter::Context,
    sink: filter::Context,
    _graph: filter::Graph,
}

// The two contexts point into the graph that goes with them, and a native layout has no pointer.
unsafe impl Send for Graph {}

impl Graph {
    /// One filter of ours, then a chain in FFmpeg's syntax, then a conversion to one of `formats`.
    fn new(input: Format, first: (&str, String), chain: &str, formats: &str) -> Result<Self> {
        let mut graph = filter::Graph::new();
        let mut add = |filter: &str, name: &str, options: &str| {
            log::explained(|| {
                graph.add(&filter::find(filter).ok_or(Error::FilterNotFound)?, name, options)
            })
        };
        let described = input.text(["sample_fmt", "sample_rate", "channel_layout"]);
        let mut source =
            add("abuffer", "source", &format!("{described}:time_base=1/{}", input.rate))?;
        source.link(0, &mut add(first.0, "in", &first.1)?, 0);
        let mut sink = add("abuffersink", "sink", "")?;
        add("aformat", "out", formats)?.link(0, &mut sink, 0);
        log::explained(|| {
            graph.output("in", 0)?.input("out", 0)?.parse(chain)?;
            graph.validate()
        })?;
        Ok(Self { input, source, sink, _graph: graph })
    }

    fn output(&self) -> Result<Format> {
        unsafe {
            let sink = self.sink.as_ptr();
            let samples = std::mem::transmute::<i32, ffi::AVSampleFormat>(
                ffi::av_buffersink_get_format(sink),
            )
            .into();
            #[cfg(ffmpeg_7_0)]
            let layout = {
                let mut layout = ChannelLayout::MONO;
                check(ffi::av_buffersink_get_ch_layout(sink, &mut layout.0))?;
                layout
            };
            #[cfg(not(ffmpeg_7_0))]
            let layout =
                ChannelLayout::from_bits_truncate(ffi::av_buffersink_get_channel_layout(sink));
            let rate = check(ffi::av_buffersink_get_sample_rate(sink))?;
            Ok(Format::new(
                samples,
                rate as u32,
                layout,
                ffi::av_buffersink_get_channels(sink) as u16,
            ))
        }
    }

    /// A filter such as `atrim` may end the stream early, which is no error.
    fn add(&mut self, frame: Option<&Samples>) -> Result<()> {
        let mut source = self.source.source();
        let outcome = match frame {
            Some(frame) => source.add(frame),
            None => source.flush(),
        };
        outcome.or_else(|error| if error == Error::Eof { Ok(()) } else { Err(error.into()) })
    }

    fn next(&mut self) -> Result<Option<Samples>> {
        let mut frame = Samples::empty();
        match self.sink.sink().frame(&mut frame) {
            Err(Error::Eof | Error::Other { errno: libc::EAGAIN }) => Ok(None),
            outcome => outcome.map(|()| Some(frame)).context("an audio filter has failed"),
        }
    }

    fn drain_into(&mut self, next: &mut Self) -> Result<()> {
        while let Some(frame) = self.next()? {
            next.add(Some(&frame))?;
        }
        Ok(())
    }
}
