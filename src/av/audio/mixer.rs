//! A graph of audio filters with any number of inputs and outputs, from packets to packets of PCM.

use anyhow::Result;
use ffmpeg::Rescale;
use ffmpeg::format::{Sample, sample::Type};
use ffmpeg::frame::Audio as Samples;

use super::decoder::AudioDecoder;
use super::graph::{Format, Graph, Pulled};
use super::transcoder::open_encoder;
use crate::av::{NANOSECONDS, Nanos, Packet, Track, encode};

const SILENCE_RATE: i32 = 48_000;

pub struct AudioMixer {
    graph: Graph,
    decoders: Vec<AudioDecoder>,
    inlets: Vec<Inlet>,
    encoders: Vec<ffmpeg::encoder::audio::Encoder>,
    /// The track that each output gives.
    pub tracks: Vec<Track>,
}

struct Inlet {
    /// The track that it reads; `None` for silence.
    track: Option<usize>,
    /// The samples of silence that it has been given.
    silence: i64,
}

pub enum Mixed {
    Packets(Vec<Packet>),
    /// The graph needs more from these inlets.
    Starved(Vec<usize>),
    End,
}

impl AudioMixer {
    /// `graph` reads the labels `[in0]`, `[in1]`... and writes `[out0]`, `[out1]`... Each of `inlets` is
    /// the index of one of `tracks`, or `None` for one that is given silence. Each of `outputs` lists
    /// tracks, of which it takes the highest rate and the most channels. With none, the filters choose.
    pub fn open(
        graph: &str,
        tracks: &[Track],
        inlets: &[Option<usize>],
        outputs: &[Vec<usize>],
    ) -> Result<Self> {
        let decoders = tracks.iter().map(AudioDecoder::open).collect::<Result<Vec<_>>>()?;
        let formats =
            inlets.iter().map(|inlet| inlet.map_or(silent_format(), |it| decoders[it].format));
        let widest = |tracks: &Vec<usize>| {
            let formats = tracks.iter().map(|&track| decoders[track].format);
            let (rate, layout) = (
                formats.clone().map(|it| it.rate).max(),
                formats.map(|it| it.layout).max_by_key(|it| it.channels()),
            );
            rate.zip(layout).map_or("f=flt".into(), |(rate, layout)| {
                format!("f=flt:r={rate}:cl={:#x}", layout.bits())
            })
        };
        let graph =
            Graph::labelled(formats.collect(), graph, &Vec::from_iter(outputs.iter().map(widest)))?;
        let open = |output| open_encoder(graph.output(output)?, "pcm_f32le", &Vec::new(), 0);
        let (encoders, tracks) = (0..outputs.len()).map(open).collect::<Result<_>>()?;
        let inlets = inlets.iter().map(|&track| Inlet { track, silence: 0 }).collect();
        Ok(Self { graph, decoders, inlets, encoders, tracks })
    }

    pub fn pull(&mut self, output: usize) -> Result<Mixed> {
        let encoder = &mut self.encoders[output];
        Ok(match self.graph.pull(output, encoder.time_base())? {
            Pulled::Frame(frame) => Mixed::Packets(encode(encoder, Some(&frame))?),
            Pulled::Starved => Mixed::Starved(self.graph.starved()),
            Pulled::End => Mixed::End,
        })
    }

    /// Takes a track's next packet, or its end.
    pub fn decode(&mut self, track: usize, packet: Option<&Packet>) -> Result<()> {
        let frames = self.decoders[track].decode(packet)?;
        for inlet in (0..self.inlets.len()).filter(|&it| self.inlets[it].track == Some(track)) {
            frames.iter().try_for_each(|frame| self.graph.add(inlet, Some(frame)))?;
            packet.is_none().then(|| self.graph.add(inlet, None)).transpose()?;
        }
        Ok(())
    }

    /// Gives an inlet a little more of the silence up to `until`, or else its end if `ends` there.
    /// Returns whether there was anything to give.
    pub fn give_silence(&mut self, inlet: usize, until: Nanos, ends: bool) -> Result<bool> {
        let (format, given) = (silent_format(), &mut self.inlets[inlet].silence);
        let count = (until.rescale(NANOSECONDS, (1, SILENCE_RATE)) - *given).min(4096);
        if count <= 0 {
            return if ends { self.graph.add(inlet, None).map(|()| true) } else { Ok(false) };
        }
        let mut frame = Samples::new(format.samples, count as usize, format.layout);
        frame.data_mut(0).fill(0);
        frame.set_rate(SILENCE_RATE as u32);
        frame.set_pts(Some(*given));
        *given += count;
        self.graph.add(inlet, Some(&frame)).map(|()| true)
    }

    /// Where a track's decoded audio ends.
    pub fn decoded(&self, track: usize) -> Nanos {
        self.decoders[track].next_time
    }

    /// The packets that could not be decoded.
    pub fn errors(&self) -> u64 {
        self.decoders.iter().map(|decoder| decoder.errors).sum()
    }
}

fn silent_format() -> Format {
    Format::new(Sample::F32(Type::Packed), SILENCE_RATE as u32, ffmpeg::ChannelLayout::STEREO, 2)
}
