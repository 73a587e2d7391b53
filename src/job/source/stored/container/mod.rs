//! Reading a container with libavformat: its video is decoded, and its other packets go to the sinks.

mod audio;
mod playback;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, bail};
use gst_video::prelude::*;

use super::bytes::Bytes;
use super::clock::Splicer;
use super::damage::Damage;
use super::decoding::Decoding;
use super::selection;
use crate::av::{AudioTranscoder, Decoded, Demuxer, Kind, Packet, Track, VideoDecoder};
use crate::job::sink::soundtrack;
use crate::job::source::Source;
use crate::job::source::live::Reception;
use crate::job::source::pacer::Pacer;
use crate::job::stream::{Extras, Frame};
use crate::job::time::{Nanos, nanos, now};

pub fn read(source: &Arc<Source>, bytes: Bytes) -> Result<()> {
    let (stream, has_length) = (&source.stream, bytes.length.is_some());
    let length = bytes.length.filter(|_| source.is_shown);
    let mut demuxer = super::decoding::prepare(length, &stream.job, || bytes.into_demuxer())?;
    if !source.is_shown {
        return audio::read(source, demuxer);
    }
    let extras = selection::select(&mut demuxer, stream)?;
    let is_stored = match demuxer.format().as_str() {
        _ if stream.input.is_local() => true,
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
    let reader = Reader::new(source, demuxer, &extras);
    if is_stored { reader.play(extras, has_length) } else { reader.relay(source) }
}

struct Other {
    kind: Kind,
    /// The time of the latest packet that was passed on.
    latest: Option<Nanos>,
    skip_until: Option<Nanos>,
}

struct Reader<'a> {
    source: &'a Source,
    demuxer: Demuxer,
    video: Track,
    /// It begins with the first packet of video.
    decoding: Option<Decoding>,
    /// The other tracks whose packets are wanted.
    others: HashMap<usize, Other>,
    /// Decodes one track for the sinks that do not copy tracks, into `samples`.
    audio: Option<AudioTranscoder>,
    samples: Vec<Packet>,
    splicer: Option<Splicer>,
    damage: Damage,
    /// Where the packets so far end: those of the video, and those of all tracks.
    video_end: Nanos,
    reached: Nanos,
    has_sought: bool,
    is_read: bool,
}

impl<'a> Reader<'a> {
    fn new(source: &'a Source, demuxer: Demuxer, extras: &Extras) -> Self {
        let (stream, video, others) = (&source.stream, &extras.video, &extras.contents.tracks);
        let mut audible = others.iter().filter(|it| it.kind == Kind::Audio && it.sample_rate() > 0);
        let audio = audible
            .next()
            .filter(|_| source.audience.wants_decoded_audio(stream))
            .and_then(|track| {
                let warn = |error: &_| {
                    stream.observer.warning(&format!("the audio is left out: {error:#}"))
                };
                soundtrack::decoder(track).inspect_err(warn).ok()
            });
        let timed =
            others.iter().filter(|track| matches!(track.kind, Kind::Audio | Kind::Subtitle));
        Self {
            source,
            splicer: demuxer.has_discontinuities().then(Splicer::default),
            demuxer,
            video: video.clone(),
            decoding: None,
            others: timed
                .map(|track| {
                    (track.index, Other { kind: track.kind, latest: None, skip_until: None })
                })
                .collect(),
            audio,
            samples: Vec::new(),
            damage: Damage::default(),
            video_end: 0,
            reached: 0,
            has_sought: false,
            is_read: false,
        }
    }

    /// The decoder, unless several are at work.
    fn decoder(&self) -> Option<&VideoDecoder> {
        self.decoding.as_ref()?.serial()
    }

    fn is_decoding(&self) -> bool {
        !self.decoding.as_ref().is_some_and(Decoding::is_stopped)
    }

    /// Whether all packets have been read, and all frames taken.
    fn is_at_end(&self) -> bool {
        self.is_read && !self.decoding.as_ref().is_some_and(Decoding::is_busy)
    }

    /// Reads one packet if the decoders want it. Returns the next frames, if any are ready.
    fn step(&mut self) -> Result<Vec<Decoded>> {
        let mut frames = match &mut self.decoding {
            Some(decoding) if !decoding.wants_packet() => decoding.next()?,
            _ if self.is_read => Vec::new(),
            _ => self.read()?,
        };
        for frame in &mut frames {
            self.source.stream.note_activity();
            self.video.complete(&mut frame.caps);
            self.damage.frames += 1;
            self.damage.is_interlaced |=
                frame.buffer.video_flags().contains(gst_video::VideoBufferFlags::INTERLACED);
        }
        Ok(frames)
    }

    /// Reads one packet, and returns the frames that it completes.
    fn read(&mut self) -> Result<Vec<Decoded>> {
        self.source.stream.note_activity();
        let packet = self.demuxer.read()?;
        self.damage.note_demuxer(self.demuxer.errors(), self.video_end);
        let Some(mut packet) = packet else {
            self.is_read = true;
            if let Some(audio) = &mut self.audio {
                audio.finish(0, &mut |samples| {
                    self.samples.push(samples);
                    Ok(())
                })?;
            }
            return self.decode(None);
        };
        let (is_video, kind) =
            (packet.track == self.video.index, self.others.get(&packet.track).map(|it| it.kind));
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
        if let Some(first) = packet.filter(|_| self.decoding.is_none()) {
            let (stream, whole) = (&self.source.stream, self.demuxer.duration());
            let left = whole.map(|whole| whole - stream.job.start.map_or(0, nanos));
            let length = left.into_iter().chain(stream.job.duration.map(nanos)).min();
            self.decoding = Some(Decoding::open(&self.video, first, length, stream)?);
        }
        let is_shown = packet.is_some_and(|packet| !packet.is_hidden);
        self.damage.packets += u64::from(is_shown && self.is_decoding());
        self.decoding.as_mut().map_or(Ok(Vec::new()), |decoding| decoding.give(packet))
    }

    fn pass_on(&mut self, packet: Packet) -> Result<()> {
        let Some(other) = self.others.get_mut(&packet.track) else { return Ok(()) };
        if packet.time().zip(other.skip_until).is_some_and(|(time, skipped)| time <= skipped) {
            return Ok(());
        }
        other.latest = packet.time();
        if let Some(audio) = self.audio.as_mut().filter(|it| it.track.index == packet.track) {
            audio.transcode(&packet, &mut |samples| {
                self.samples.push(samples);
                Ok(())
            })?;
        }
        self.source.audience.offer_packet(&packet, &self.source.stream)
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
            if self.is_at_end() {
                bail!("the stream ended");
            }
        }
        Ok(())
    }
}
