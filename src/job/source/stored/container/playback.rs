//! Playing the part of a stored container that a job takes.

use anyhow::{Result, ensure};

use super::Reader;
use crate::assets::subtitles;
use crate::av::{Decoded, Kind, VideoDecoder};
use crate::job::frames::DEFAULT_RATE;
use crate::job::source::stored::decoding::Decoding;
use crate::job::source::stored::timeline::{self, Timeline};
use crate::job::source::stored::{Player, damage, selection};
use crate::job::stream::{Cut, Extras, Frame, SourceInfo};
use crate::job::time::{Nanos, SECOND, frames_time};
use crate::sync::lock;

/// The formats that have an index and seek exactly. Others are decoded up to `--start`.
const INDEXED: [&str; 3] = ["mov", "matroska", "avi"];

/// A seek aims this far before the start, so that the audio and the cues that span it are read.
const AUDIO_MARGIN: Nanos = SECOND;
const SUBTITLE_MARGIN: Nanos = 10 * SECOND;

/// How far behind the video the audio of a cut's end may be stored.
const MAX_AUDIO_LAG: Nanos = 10 * SECOND;

impl Reader<'_> {
    pub fn play(mut self, mut extras: Extras, has_length: bool) -> Result<()> {
        let (source, mut frames) = (self.source, Vec::new());
        while frames.is_empty() && !self.is_at_end() && !source.frames.is_closed() {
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
        if let Some(lent) = lock(&subtitles::HOST).inputs.get_mut(source.number) {
            lent.start = cut.zero - self.demuxer.contents().start().unwrap_or(stamps.first);
        }
        let mut player = Player::new(source, self.info(extras));
        let mut timeline = Timeline::new(cut, stamps.counted_rate.or(self.video.rate));
        if self.seek(cut, stamps.first) {
            frames.clear();
        }
        // Reading ahead from a pipe could keep finished frames waiting for its writer.
        if let Some(decoding) = self.decoding.as_mut().filter(|_| has_length && !self.is_read) {
            decoding.spread(cut.end.map_or(Nanos::MAX, |end| cut.zero + end))?;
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
                source.audience.offer_audio(&packet);
            }
            let is_past_end =
                timeline.latest().is_some_and(|time| timeline::is_past_end(cut, time));
            self.decoding
                .iter_mut()
                .filter(|_| is_past_end || !source.wants_video())
                .for_each(Decoding::stop);
            if self.is_at_end()
                || source.frames.is_closed()
                || (!self.is_decoding() && self.has_read_past(cut))
            {
                break Ok(());
            }
            match self.step() {
                Ok(more) => frames = more,
                Err(error) => break Err(error),
            }
        };
        let end = stamps.counted_rate.is_none().then(|| self.end_of_video() - stamps.delay);
        player.play(timeline.release(end));
        outcome?;
        // Only the container can tell that a response without a length has ended too soon.
        let is_short = self.demuxer.lacks_segment() || (!has_length && self.is_truncated());
        ensure!(source.stream.input.is_local() || !is_short, "the server has not sent all of it");
        if !source.frames.is_closed() && source.frames.counts().offered > 0 {
            self.warn_of_losses(known_tracks);
        }
        player.finish()?;
        // Closing the decoders takes a while, and the rest of the job need not wait for that.
        source.frames.close();
        Ok(())
    }

    /// Works out how frames are timed, from the time that the first has by itself.
    fn stamps(&self, first: Option<Nanos>) -> Stamps {
        let (job, observer) = (&self.source.stream.job, &self.source.stream.observer);
        if self.demuxer.is_bare() {
            let stated = self.decoder().map_or(self.video.rate, VideoDecoder::rate);
            let rate = job.rate.or(stated.filter(|&it| it <= 240.into())).unwrap_or_else(|| {
                observer.notice("the input has no frame rate, so it gets 25; --fps sets another");
                DEFAULT_RATE.into()
            });
            return Stamps { counted_rate: Some(rate), ..Stamps::default() };
        }
        if job.rate.is_some() && self.source.is_alone {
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
        let matrix = self
            .video
            .display_matrix()
            .or(self.decoder().and_then(|it| it.findings.display_matrix));
        let end = self.demuxer.duration().map(|it| it + self.video.start.unwrap_or(0));
        SourceInfo {
            has_audio: self.audio.is_some(),
            decoder: Some(self.decoder().map_or_else(|| self.video.codec(), VideoDecoder::name)),
            duration: timeline::length(extras.cut, end).filter(|&length| length > 0),
            orientation: selection::orientation(&self.video, matrix, &self.source.stream),
            extras,
        }
    }

    /// Skips to shortly before the cut. Returns whether the demuxer could go there without reading.
    fn seek(&mut self, cut: Cut, first: Nanos) -> bool {
        let has_subtitles = self.others.values().any(|it| it.kind == Kind::Subtitle);
        let target = cut.zero - if has_subtitles { SUBTITLE_MARGIN } else { AUDIO_MARGIN };
        let is_useful = !self.is_at_end() && target > self.video_end.max(first + SECOND);
        self.has_sought = is_useful
            && INDEXED.contains(&self.demuxer.format().as_str())
            && self.demuxer.seek(self.video.index, target);
        self.decoding.iter_mut().filter(|_| self.has_sought).for_each(Decoding::flush);
        for other in self.others.values_mut() {
            // A seek may go back over what was read before it.
            let before_cut =
                (other.kind == Kind::Audio && cut.has_start).then_some(cut.zero - AUDIO_MARGIN);
            other.skip_until = other.latest.filter(|_| self.has_sought).max(before_cut);
        }
        self.has_sought
    }

    /// Whether every track of audio has been read up to the end of the cut.
    fn has_read_past(&self, cut: Cut) -> bool {
        let mut audio = self.others.values().filter(|it| it.kind == Kind::Audio);
        audio.all(|it| it.latest.is_some_and(|time| timeline::is_past_end(cut, time)))
            || timeline::is_past_end(cut, self.reached - MAX_AUDIO_LAG)
    }

    /// Only the header may know how long the last frame lasts. In MP4 a packet's duration is in
    /// decoding order, and Ogg gives no packet for a frame that repeats.
    fn end_of_video(&self) -> Nanos {
        let is_declared = match self.demuxer.format().as_str() {
            "mov" => self.demuxer.is_indexed(self.video.index),
            format => format == "ogg",
        };
        let declared =
            self.video.start.zip(self.video.duration).map(|(start, length)| start + length);
        declared
            .filter(|_| is_declared && self.is_at_end() && !self.damage.is_found())
            .unwrap_or(self.video_end)
    }

    fn is_truncated(&self) -> bool {
        const TRANSPORT_PACKETS: [i64; 3] = [188, 192, 204];
        self.is_at_end()
            && match self.demuxer.format().as_str() {
                "mpegts" => {
                    TRANSPORT_PACKETS.iter().all(|size| self.demuxer.position() % size != 0)
                }
                _ => self
                    .demuxer
                    .declared_duration()
                    .is_some_and(|end| self.reached.max(self.end_of_video()) + SECOND < end),
            }
    }

    fn warn_of_losses(&self, known_tracks: usize) {
        let observer = self.source.stream.observer.as_ref();
        if self.damage.is_found() || self.is_truncated() {
            observer.warning(damage::WARNING);
        }
        let is_drained = self.is_at_end() && self.is_decoding() && !self.has_sought;
        let findings = self.decoding.as_ref().map(Decoding::findings).unwrap_or_default();
        self.damage.warn(&findings, &self.video.codec(), is_drained, observer);
        findings.losses.iter().for_each(|loss| observer.notice(loss));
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
