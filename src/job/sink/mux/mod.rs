//! A container's tracks, on their way to libavformat.

mod cues;
mod metadata;
mod spool;
mod tracks;
mod writer;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};

pub use self::spool::Spool;
use self::tracks::SideTrack;
pub use self::writer::{Destination, Header, Writer};
use super::soundtrack;
use super::state::Sink;
use crate::av::{Contents, Kind, Packet, Track};
use crate::job::encode::Container;
use crate::job::stream::Cut;
use crate::job::time::Nanos;

pub struct Mux {
    sink: Arc<Sink>,
    container: Container,
    /// The header. Its first track, the video, is filled in when that has a packet.
    contents: Contents,
    /// The timed tracks that follow it, each with its name and its next packet.
    sides: Vec<(SideTrack, String, Option<Packet>)>,
    packets: Arc<Spool>,
    cut: Cut,
    destination: Option<Destination>,
    writer: Option<Box<dyn Writer>>,
    video_end: Nanos,
}

impl Mux {
    /// Decides what becomes of each track beside the video, and names each loss.
    pub fn plan(sink: &Arc<Sink>, container: Container) -> Result<Self> {
        let (job, info) =
            (&sink.stream.job, sink.stream.info.get().context("the source is unknown")?);
        let (extras, pace) = (&info.extras, sink.policy().pace());
        let mut mux = Self {
            sink: sink.clone(),
            container,
            contents: Contents { tracks: vec![Track::default()], ..Contents::default() },
            sides: Vec::new(),
            packets: if sink.copies_tracks() { sink.packets.clone() } else { Arc::default() },
            cut: if sink.copies_tracks() { extras.cut } else { Cut::default() },
            destination: None,
            writer: None,
            video_end: 0,
        };
        let mut sources: Vec<_> =
            extras.contents.tracks.iter().cloned().zip(extras.numbers.clone()).collect();
        sources.retain(|(track, _)| {
            sink.copies_tracks() && matches!(track.kind, Kind::Audio | Kind::Subtitle)
        });
        if sink.takes_audio() && info.has_audio {
            sources.push((soundtrack::track()?, job.tracks.first_audio().unwrap_or(0)));
        }
        let mut audio = sink.audio_encoding.clone();
        if extras.is_rendered {
            audio.filters.get_or_insert("anull".into());
        }
        for (source, number) in sources {
            let name = tracks::describe(&source, number);
            match SideTrack::new(&source, mux.cut, container, pace, &audio) {
                Ok((side, written)) => {
                    mux.sides.push((side, name, None));
                    mux.contents.tracks.push(written);
                }
                Err(error)
                    if source.kind == Kind::Audio
                        && audio.is_given()
                        && source.sample_rate() > 0 =>
                {
                    return Err(error.context(name));
                }
                Err(error) => {
                    sink.mention_loss(&format!("{name} is"), &format!("{error:#}"));
                    mux.packets.ignore(source.index);
                }
            }
        }
        Ok(mux)
    }

    /// What becomes of the tracks, such as `2 audio copied`.
    pub fn summary(&self) -> Vec<String> {
        let mut fates: Vec<_> =
            self.sides.iter().map(|(it, ..)| (it.source.kind, it.converted_to)).collect();
        fates.sort_unstable();
        let describe = |same: &[(Kind, Option<&str>)]| {
            let kind = if same[0].0 == Kind::Audio { "audio" } else { "subtitle" };
            let fate = same[0].1.map_or("copied".into(), |codec| format!("converted to {codec}"));
            format!("{} {kind} {fate}", same.len())
        };
        fates.chunk_by(PartialEq::eq).map(describe).collect()
    }

    pub fn write_to(&mut self, destination: Destination) {
        self.destination = Some(destination);
    }

    /// Takes the next samples of a live sink's soundtrack.
    pub fn write_audio(&mut self, samples: &Packet) -> Result<()> {
        self.packets.push(samples)?;
        self.write_sides(Nanos::MAX)
            .inspect_err(|_| self.sink.has_write_failed.store(true, Relaxed))
    }

    /// `track` describes the video, and is asked at its first packet.
    pub fn write_video(
        &mut self,
        packet: Packet,
        track: &dyn Fn(&Packet) -> Result<Track>,
    ) -> Result<()> {
        if self.writer.is_none() {
            self.writer = Some(self.open(track(&packet)?)?);
        }
        let time = packet.pts.unwrap_or(self.video_end);
        self.video_end = self.video_end.max(time + packet.duration);
        self.write_sides(packet.dts.unwrap_or(time))
            .and_then(|()| self.writer.as_mut().context("it is closed")?.write(packet))
            .inspect_err(|_| self.sink.has_write_failed.store(true, Relaxed))
    }

    fn open(&mut self, video: Track) -> Result<Box<dyn Writer>> {
        self.contents.tracks[0] = video;
        if let Some(info) = self.sink.stream.info.get().filter(|_| self.sink.copies_tracks()) {
            metadata::add(&mut self.contents, &info.extras, self.container, &self.sink)?;
        }
        let header = Header::new(self.contents.clone(), self.container, self.sink.policy().pace());
        self.destination.take().context("it is closed")?.open(header)
    }

    /// Writes the other tracks' packets up to a time, the earliest first.
    fn write_sides(&mut self, until: Nanos) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        loop {
            for (side, _, next) in self.sides.iter_mut().filter(|(.., next)| next.is_none()) {
                *next = self.packets.pop(side.source.index)?;
                next.iter_mut().for_each(|packet| packet.shift(-self.cut.zero));
            }
            let due = self
                .sides
                .iter()
                .zip(1..)
                .filter_map(|((.., next), track)| Some((next.as_ref()?.time(), track)));
            let Some((_, track)) = due.min().filter(|&(time, _)| time <= Some(until)) else {
                return Ok(());
            };
            let (side, _, next) = &mut self.sides[track - 1];
            self.sink.stream.note_activity();
            let packet = next.take().unwrap_or_default();
            side.convert(packet, &mut |packet| writer.write(Packet { track, ..packet }))?;
        }
    }

    /// Completes the container. If the job was cut short, every track ends with the video.
    pub fn finish(&mut self) -> Result<()> {
        let stream = self.sink.stream.clone();
        let is_whole = stream.is_whole.load(Relaxed) && self.sink.hurried.get().is_none();
        self.write_sides(if is_whole { Nanos::MAX } else { self.video_end })?;
        let mut writer = self.writer.take().context("the encoder has given nothing")?;
        for ((side, name, _), track) in self.sides.iter_mut().zip(1..) {
            let (Some(transcoder), output) = (side.transcoder(), &self.sink.output) else {
                continue;
            };
            if transcoder.finish(self.video_end, &mut |it| writer.write(Packet { track, ..it }))? {
                stream.observer.notice(&format!(
                    "what -af adds to {name} after the end of the input is left out of {output}"
                ));
            }
            if let Some((from, to)) = transcoder.remixed() {
                stream
                    .observer
                    .notice(&format!("{name} is remixed from {from} channels to {to} in {output}"));
            }
            if transcoder.errors() > 0 {
                let count = transcoder.errors();
                stream.observer.warning(&format!(
                    "{count} packets of {name} could not be decoded, and are silent in {output}"
                ));
            }
        }
        writer.finish(self.video_end)
    }
}
