//! Decoding a track to samples of one format, with no short gaps.

use anyhow::{Result, ensure};
use ffmpeg::Rescale;
use ffmpeg::format::Sample;
use ffmpeg::frame::Audio as Samples;

use super::graph::{Format, Graph};
use crate::av::{NANOSECONDS, Nanos, Packet, SECOND, Track};

/// A longer gap stays a gap, since its silence would have to be made all at once.
const MAX_FILLED_GAP: Nanos = 10 * SECOND;

pub struct AudioDecoder {
    decoder: ffmpeg::decoder::Opened,
    /// The track's own format, which all that it gives has.
    pub format: Format,
    /// Brings the frames to that format, and fills gaps. It is made again whenever their format
    /// changes, as a broadcast's does.
    normalizer: Option<Graph>,
    /// The packets that could not be decoded.
    pub errors: u64,
    /// The most channels that a frame has had.
    pub max_channels: i32,
    /// Where the decoded audio ends.
    pub next_time: Nanos,
}

impl AudioDecoder {
    pub fn open(track: &Track) -> Result<Self> {
        let decoder = track.open_decoder(None, &[], None)?.audio()?;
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
        let max_channels = format.layout.channels();
        Ok(Self {
            decoder: decoder.0,
            format,
            normalizer: None,
            errors: 0,
            max_channels,
            next_time: 0,
        })
    }

    /// Decodes a packet, or the end, and returns the frames that are ready.
    pub fn decode(&mut self, packet: Option<&Packet>) -> Result<Vec<Samples>> {
        let mut ready = Vec::new();
        for mut frame in crate::av::decode::<Samples>(&mut self.decoder, packet, &mut self.errors) {
            let format =
                Format::new(frame.format(), frame.rate(), frame.channel_layout(), frame.channels());
            self.max_channels = self.max_channels.max(format.layout.channels());
            let time = frame.timestamp().unwrap_or(self.next_time);
            let has_jumped = (time - self.next_time).abs() > MAX_FILLED_GAP;
            self.next_time = time + (frame.samples() as i64).rescale((1, format.rate), NANOSECONDS);
            frame.set_channel_layout(format.layout);
            frame.set_pts(Some(time.rescale(NANOSECONDS, (1, format.rate))));
            if let Some(mut old) =
                self.normalizer.take_if(|it| has_jumped || it.inputs[0] != format)
            {
                ready.extend(old.filter(None)?);
            }
            let normalizer = match &mut self.normalizer {
                Some(graph) => graph,
                unset => {
                    let own = self.format.text(["sample_fmts", "sample_rates", "channel_layouts"]);
                    unset.insert(Graph::chain(
                        format,
                        ("aresample", "async=1".into()),
                        "anull",
                        &own,
                    )?)
                }
            };
            ready.extend(normalizer.filter(Some(&frame))?);
        }
        if let Some(mut last) = self.normalizer.take_if(|_| packet.is_none()) {
            ready.extend(last.filter(None)?);
        }
        Ok(ready)
    }
}
