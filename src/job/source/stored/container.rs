//! Reading a container with libavformat: its video is decoded, and its other packets go to the sinks.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};
use gst_video::prelude::*;

use super::bytes::Bytes;
use super::clock::Splicer;
use super::damage::{self, Damage};
use super::hardware::HardwareDecoder;
use super::timeline::{self, Timeline};
use super::{Player, selection};
use crate::av::{AudioTranscoder, Decoded, Demuxer, Kind, Packet, Track, VideoDecoder};
use crate::device::Device;
use crate::job::frames::DEFAULT_RATE;
use crate::job::sink::soundtrack;
use crate::job::source::Source;
use crate::job::source::live::Reception;
use crate::job::source::pacer::Pacer;
use crate::job::stream::{Cut, Extras, Frame, SourceInfo};
use crate::job::time::{Nanos, SECOND, frames_time, nanos, now};

/// The formats that have an index and seek exactly. Others are decoded up to `--start`.
const INDEXED: [&str; 3] = ["mov", "matroska", "avi"];

/// A seek aims this far before the start, so that the audio and the cues that span it are read.
const AUDIO_MARGIN: Nanos = SECOND;
const SUBTITLE_MARGIN: Nanos = 10 * SECOND;

/// How far behind the video the audio of a cut's end may be stored.
const MAX_AUDIO_LAG: Nanos = 10 * SECOND;

pub fn read(source: &Arc<Source>, bytes: Bytes, device: Device) -> Result<()> {
    let (stream, has_length) = (&source.stream, bytes.length.is_some());
    let mut demuxer = bytes.into_demuxer()?;
    let extras = selection::select(&mut demuxer, stream)?;
    let is_stored = match demuxer.format().as_str() {
        _ if stream.job.input.is_local() => true,
        "hls" | "dash" => demuxer.duration().is_some(),
        // The duration of a fragmented MP4 is only that of the fragments so far.
        "mov" => has_length || demuxer.is_indexed(extras.video.index),
        _ => has_length || demuxer.declared_duration().is_some(),
    };
    if is_stored && stream.info.get().is_some() {
        // The broadcast is over, and what the server has now is its recording.
        return Ok(());
    }
    stream.is_stored.store(is_stored, Relaxed);
    let reader = Reader::new(source, demuxer, &extras, device)?;
    if is_stored { reader.play(extras) } else { reader.relay(source) }
}

enum Decoder {
    Software(Box<VideoDecoder>),
    Hardware(HardwareDecoder),
}

struct Reader<'a> {
    source: &'a Source,
    demuxer: Demuxer,
    video: Track,
    decoder: Decoder,
    /// The kind of each other track whose packets are wanted, and the time of its latest.
    others: HashMap<usize, (Kind, Option<Nanos>)>,
    /// Decodes one track for the sinks that do not copy tracks, into `samples`.
    audio: Option<AudioTranscoder>,
    samples: Vec<Packet>,
    splicer: Option<Splicer>,
    damage: Damage,
    /// Where the packets so far end: those of the video, and those of all tracks.
    video_end: Nanos,
    reached: Nanos,
    has_sought: bool,
    is_decoding: bool,
    is_at_end: bool,
}

impl<'a> Reader<'a> {
    fn new(source: &'a Source, demuxer: Demuxer, extras: &Extras, device: Device) -> Result<Self> {
        let (stream, video, others) = (&source.stream, &extras.video, &extras.contents.tracks);
        let duration = demuxer.duration().into_iter().chain(stream.job.duration.map(nanos)).min();
        let decoder = match HardwareDecoder::open(video, duration, stream)? {
            Some(decoder) => Decoder::Hardware(decoder),
            None => {
                Decoder::Software(VideoDecoder::open(video, device, !stream.is_stored())?.into())
            }
        };
        let mut audible = others.iter().filter(|it| it.kind == Kind::Audio && it.sample_rate() > 0);
        let audio = audible.next().filter(|_| source.sinks.want_audio()).and_then(|track| {
            let warn =
                |error: &_| stream.observer.warning(&format!("the audio is left out: {error:#}"));
            soundtrack::decoder(track).inspect_err(warn).ok()
        });
        let timed =
            others.iter().filter(|track| matches!(track.kind, Kind::Audio | Kind::Subtitle));
        Ok(Self {
            source,
            splicer: demuxer.has_discontinuities().then(Splicer::default),
            demuxer,
            video: video.clone(),
            decoder,
            others: timed.map(|track| (track.index, (track.kind, None))).collect(),
            audio,
            samples: Vec::new(),
            damage: Damage::default(),
            video_end: 0,
            reached: 0,
            has_sought: false,
            is_decoding: true,
            is_at_end: false,
        })
    }

    fn software(&self) -> Option<&VideoDecoder> {
        if let Decoder::Software(decoder) = &self.decoder { Some(decoder) } else { None }
    }

    /// Reads one packet, and returns the frames that it completes.
    fn step(&mut self) -> Result<Vec<Decoded>> {
        self.source.stream.note_activity();
        let packet = self.demuxer.read()?;
        self.damage.note_demuxer(self.demuxer.errors(), self.video_end);
        let Some(mut packet) = packet else {
            self.is_at_end = true;
            self.samples.extend(
                self.audio.as_mut().map(|it| it.transcode(None)).transpose()?.unwrap_or_default(),
            );
            return self.decode(None);
        };
        let (is_video, kind) =
            (packet.track == self.video.index, self.others.get(&packet.track).map(|it| it.0));
        if let Some(splicer) = &mut self.splicer {
            splicer.splice(&mut packet, is_video || kind == Some(Kind::Audio));
        }
        let end = packet.time().map_or(0, |time| time + packet.duration);
        self.reached = self.reached.max(end);
        if !is_video {
            return self.pass_on(packet).map(|()| Vec::new());
        }
        self.video_end = self.video_end.max(if packet.is_hidden { 0 } else { end });
        // An empty packet says that the picture has not changed.
        if packet.data.is_empty() { Ok(Vec::new()) } else { self.decode(Some(&packet)) }
    }

    fn decode(&mut self, packet: Option<&Packet>) -> Result<Vec<Decoded>> {
        let mut frames = match &mut self.decoder {
            _ if !self.is_decoding => return Ok(Vec::new()),
            Decoder::Software(decoder) => decoder.decode(packet)?,
            Decoder::Hardware(decoder) => decoder.decode(packet)?,
        };
        self.damage.packets += u64::from(packet.is_some_and(|packet| !packet.is_hidden));
        for frame in &mut frames {
            self.video.complete(&mut frame.caps);
            self.damage.frames += 1;
            self.damage.is_interlaced |=
                frame.buffer.video_flags().contains(gst_video::VideoBufferFlags::INTERLACED);
        }
        Ok(frames)
    }

    fn pass_on(&mut self, packet: Packet) -> Result<()> {
        let Some((_, latest)) = self.others.get_mut(&packet.track) else { return Ok(()) };
        // A seek may go back over what was read before it.
        if self.has_sought && packet.time() <= *latest {
            return Ok(());
        }
        *latest = packet.time();
        if let Some(audio) = self.audio.as_mut().filter(|it| it.track.index == packet.track) {
            self.samples.extend(audio.transcode(Some(&packet))?);
        }
        self.source.sinks.offer_packet(&packet)
    }

    /// Passes a live stream on until it fails.
    fn relay(mut self, source: &Arc<Source>) -> Result<()> {
        let reception = Reception::new(source, Some(Pacer::default()));
        reception.has_audio.store(self.audio.is_some(), Relaxed);
        // A camera's multipart JPEG has no times but those that FFmpeg makes up.
        let has_times = !self.demuxer.is_bare();
        let base = now() - self.video.start.unwrap_or(0);
        while !source.frames.is_closed() {
            for Decoded { buffer, mut caps, time, .. } in self.step()? {
                caps.make_mut()
                    .set("framerate", self.video.rate.filter(|_| has_times).unwrap_or(0.into()));
                reception.take_frame(
                    Frame { buffer, caps },
                    time.filter(|_| has_times).map(|it| it + base),
                );
            }
            for mut packet in self.samples.drain(..) {
                packet.shift(base);
                reception.take_audio(Some(packet));
            }
            reception.check_lateness()?;
            if self.is_at_end {
                bail!("the stream ended");
            }
        }
        Ok(())
    }

    /// Plays the part of a stored source that the job takes.
    fn play(mut self, mut extras: Extras) -> Result<()> {
        let (source, mut frames) = (self.source, Vec::new());
        while frames.is_empty() && !self.is_at_end && !source.frames.is_closed() {
            frames = self.step()?;
        }
        let mut stamps = self.stamps(frames.first().and_then(|frame| frame.time));
        let audio = extras.contents.tracks.iter().filter(|track| track.kind == Kind::Audio);
        extras.cut = timeline::cut_of(
            &source.stream.job,
            stamps.first,
            audio.filter_map(|it| it.start).min(),
        );
        let (cut, known_tracks) = (extras.cut, self.demuxer.contents().tracks.len());
        let mut player = Player::new(source, self.info(extras));
        let mut timeline = Timeline::new(cut, stamps.counted_rate.or(self.video.rate));
        if self.seek(cut, stamps.first) {
            frames.clear();
        }
        let outcome = loop {
            for Decoded { buffer, caps, time, extra_fields } in frames {
                let time = stamps.of(time, extra_fields);
                if let Some((from, to)) = timeline.latest().zip(time) {
                    self.damage.note_step(from, to, timeline.frame_time());
                }
                player.play(timeline.push(Frame { buffer, caps }, time));
            }
            for mut packet in self.samples.drain(..) {
                packet.shift(-cut.zero);
                source.sinks.offer_audio(&packet);
            }
            self.is_decoding =
                !timeline.latest().is_some_and(|time| timeline::is_past_end(cut, time));
            if self.is_at_end
                || source.frames.is_closed()
                || (!self.is_decoding && self.has_read_past(cut))
            {
                break Ok(());
            }
            match self.step() {
                Ok(more) => frames = more,
                Err(error) => break Err(error),
            }
        };
        player.play(
            timeline.release(
                self.end_of_video()
                    .filter(|_| stamps.counted_rate.is_none())
                    .map(|end| end - stamps.delay),
            ),
        );
        outcome?;
        if !source.frames.is_closed() && source.frames.counts().offered > 0 {
            self.warn_of_losses(known_tracks);
        }
        player.finish()
    }

    /// Works out how frames are timed, from the time that the first has by itself.
    fn stamps(&self, first: Option<Nanos>) -> Stamps {
        let (job, observer) = (&self.source.stream.job, &self.source.stream.observer);
        if self.demuxer.is_bare() {
            let stated = self.software().map_or(self.video.rate, VideoDecoder::rate);
            let rate = job.rate.or(stated.filter(|&it| it <= 240.into())).unwrap_or_else(|| {
                observer.notice("the input has no frame rate, so it gets 25; --fps sets another");
                DEFAULT_RATE.into()
            });
            return Stamps { counted_rate: Some(rate), ..Stamps::default() };
        }
        if job.rate.is_some() {
            observer.warning("--fps is ignored, since the input's frames have their own times");
        }
        let (start, first) =
            (self.video.start.unwrap_or(0), first.or(self.video.start).unwrap_or(0));
        // AVI has only decoding times, so B-frames make every frame seem a frame or two late.
        let is_delayed =
            self.demuxer.format() == "avi" && (0..SECOND / 4).contains(&(first - start));
        let delay = if is_delayed { first - start } else { 0 };
        Stamps { first: first - delay, delay, ..Stamps::default() }
    }

    fn info(&self, extras: Extras) -> SourceInfo {
        let matrix =
            self.video.display_matrix().or(self.software().and_then(|it| it.display_matrix));
        let end = self.demuxer.duration().map(|it| it + self.video.start.unwrap_or(0));
        SourceInfo {
            has_audio: self.audio.is_some(),
            decoder: Some(match &self.decoder {
                Decoder::Software(decoder) => decoder.name(),
                Decoder::Hardware(decoder) => decoder.name.clone(),
            }),
            duration: timeline::length(extras.cut, end),
            orientation: selection::orientation(&self.video, matrix, &self.source.stream),
            extras,
        }
    }

    /// Skips to shortly before the cut, if that is possible and saves time.
    fn seek(&mut self, cut: Cut, first: Nanos) -> bool {
        let has_subtitles = self.others.values().any(|&(kind, _)| kind == Kind::Subtitle);
        let target = cut.zero - if has_subtitles { SUBTITLE_MARGIN } else { AUDIO_MARGIN };
        let is_useful = !self.is_at_end && target > self.video_end.max(first + SECOND);
        self.has_sought = is_useful
            && INDEXED.contains(&self.demuxer.format().as_str())
            && self.demuxer.seek(self.video.index, target);
        if self.has_sought {
            match &mut self.decoder {
                Decoder::Software(decoder) => decoder.flush(),
                Decoder::Hardware(decoder) => decoder.flush(),
            }
        }
        self.has_sought
    }

    /// Whether every track of audio has been read up to the end of the cut.
    fn has_read_past(&self, cut: Cut) -> bool {
        let mut audio = self.others.values().filter(|(kind, _)| *kind == Kind::Audio);
        audio.all(|(_, latest)| latest.is_some_and(|time| timeline::is_past_end(cut, time)))
            || timeline::is_past_end(cut, self.reached - MAX_AUDIO_LAG)
    }

    /// In MP4 a packet's duration is in decoding order, so only the header knows the last frame's.
    fn end_of_video(&self) -> Option<Nanos> {
        let is_declared =
            self.demuxer.format() == "mov" && self.demuxer.is_indexed(self.video.index);
        let declared =
            self.video.start.zip(self.video.duration).map(|(start, length)| start + length);
        declared
            .filter(|_| is_declared && self.is_at_end && !self.damage.is_found())
            .or(Some(self.video_end))
    }

    fn warn_of_losses(&self, known_tracks: usize) {
        const TRANSPORT_PACKETS: [i64; 3] = [188, 192, 204];
        let observer = self.source.stream.observer.as_ref();
        let is_truncated = match self.demuxer.format().as_str() {
            "mpegts" => TRANSPORT_PACKETS.iter().all(|size| self.demuxer.position() % size != 0),
            _ => self.demuxer.declared_duration().is_some_and(|end| {
                self.reached.max(self.end_of_video().unwrap_or(0)) + SECOND < end
            }),
        };
        if self.damage.is_found() || (self.is_at_end && is_truncated) {
            observer.warning(damage::WARNING);
        }
        let is_drained = self.is_at_end && self.is_decoding && !self.has_sought;
        self.damage.warn(self.software(), &self.video.codec(), is_drained, observer);
        self.software().iter().flat_map(|it| &it.losses).for_each(|loss| observer.notice(loss));
        if self.splicer.as_ref().is_some_and(|splicer| splicer.jumps > 0) {
            observer.notice("the input's clock jumps, so its parts are joined end to end");
        }
        for track in self.demuxer.contents().tracks.iter().skip(known_tracks) {
            let codec = track.codec();
            observer.warning(&format!(
                "a track ({codec}) begins too far into the input, and is left out"
            ));
        }
    }
}

/// How a decoded frame gets its time in the source.
#[derive(Default)]
struct Stamps {
    first: Nanos,
    /// How late the decoder's times are.
    delay: Nanos,
    /// The rate of a bare stream, whose frames are timed by counting their fields.
    counted_rate: Option<gst::Fraction>,
    fields: u64,
}

impl Stamps {
    fn of(&mut self, own: Option<Nanos>, extra_fields: u32) -> Option<Nanos> {
        let counted = self.counted_rate.map(|rate| frames_time(self.fields, rate) / 2);
        self.fields += 2 + u64::from(extra_fields);
        counted.or(own.map(|time| time - self.delay))
    }
}
