//! How a track of audio or subtitles gets into a container: copied, converted, or not at all.

use anyhow::{Result, bail, ensure};

use super::cues;
use crate::av::{AudioTranscoder, Kind, Packet, Track};
use crate::job::encode::{AudioEncoding, Container, Pace};
use crate::job::stream::Cut;
use crate::job::time::{Nanos, SECOND};

/// Containers round times, Matroska to a millisecond.
const ROUNDING: Nanos = SECOND / 1000;

pub struct SideTrack {
    pub source: Track,
    handling: Handling,
    cut: Cut,
    container: Container,
    /// The new codec's name; `None` for a copy.
    pub converted_to: Option<&'static str>,
}

enum Handling {
    /// It holds where the next packet is expected.
    CopyAudio(Option<Nanos>),
    Transcode(Box<AudioTranscoder>),
    CopyCues,
    ConvertCues,
}

impl SideTrack {
    /// Returns the track, and what the muxer is to be told of it. An error says why it cannot go in.
    pub fn new(
        source: &Track,
        cut: Cut,
        container: Container,
        pace: Pace,
        audio: &AudioEncoding,
    ) -> Result<(Self, Track)> {
        let (codec, mut written, mut converted_to) = (source.codec(), source.clone(), None);
        let handling = if source.kind == Kind::Audio {
            ensure!(source.sample_rate() > 0, "it is empty, or begins far too late");
            if pace == Pace::File && audio.copies(source, container)? {
                Handling::CopyAudio(None)
            } else {
                let (transcoder, name) =
                    audio.transcoder(source, container, pace, Some((0, cut.end)))?;
                (written, converted_to) = (transcoder.track.clone(), Some(name));
                Handling::Transcode(transcoder.into())
            }
        } else if container.holds(&codec) && (!container.has_edit_lists() || codec == "mov_text") {
            Handling::CopyCues
        } else if cues::TEXT_CODECS.contains(&codec.as_str())
            && (container.has_edit_lists() || container == Container::Matroska)
        {
            written = cues::track(container.has_edit_lists())?;
            (written.tags, written.disposition) = (source.tags.clone(), source.disposition);
            converted_to = Some("plain text");
            Handling::ConvertCues
        } else {
            bail!("it cannot be written to {}", container.name());
        };
        Ok((Self { source: source.clone(), handling, cut, container, converted_to }, written))
    }

    pub fn transcoder(&mut self) -> Option<&mut AudioTranscoder> {
        if let Handling::Transcode(transcoder) = &mut self.handling {
            Some(transcoder)
        } else {
            None
        }
    }

    /// Takes a packet that is on the job's timeline, and hands `write` what comes of it.
    pub fn convert(
        &mut self,
        mut packet: Packet,
        write: &mut dyn FnMut(Packet) -> Result<()>,
    ) -> Result<()> {
        let end = self.cut.end.unwrap_or(Nanos::MAX);
        if let Some(transcoder) = self.transcoder() {
            let is_far = packet.time().is_some_and(|time| time - SECOND > end);
            return if is_far { Ok(()) } else { transcoder.transcode(&packet, write) };
        }
        let mut time = packet.time().unwrap_or(0);
        let is_kept = if let Handling::CopyAudio(next) = &mut self.handling {
            // Times that the source has rounded would give each packet another length.
            let is_expected =
                |&next: &Nanos| packet.time().is_none_or(|time| (time - next).abs() <= ROUNDING);
            time = next.filter(is_expected).unwrap_or(time);
            packet.duration = self
                .source
                .packet_duration(&packet)
                .filter(|it| (it - packet.duration).abs() <= ROUNDING)
                .unwrap_or(packet.duration);
            *next = Some(time + packet.duration);
            // A decoder needs some packets to warm up on, which only an edit list can hide.
            let lead = match (self.container.has_edit_lists(), self.cut.has_start) {
                (true, true) => 2 * packet.duration - ROUNDING,
                (true, false) => SECOND / 2,
                (false, true) => 0,
                (false, false) => packet.duration.max(SECOND / 40) + ROUNDING,
            };
            time >= -lead && !(packet.is_hidden && time > 0)
        } else {
            let (stop, has_length) = ((time + packet.duration).min(end), packet.duration > 0);
            let is_kept = time >= 0 || (has_length && stop > 0);
            time = time.max(0);
            packet.duration = stop - time;
            is_kept
        };
        if let Handling::ConvertCues = self.handling {
            let text =
                cues::convert(&packet.data, &self.source.codec(), self.container.has_edit_lists());
            (packet.data, packet.side_data) = (text.unwrap_or_default(), Vec::new());
        }
        (packet.pts, packet.dts, packet.is_hidden) = (Some(time), Some(time), false);
        if is_kept && time < end && !packet.data.is_empty() { write(packet) } else { Ok(()) }
    }
}

/// Such as `audio track 1 (ac3, de)`.
pub fn describe(track: &Track, number: usize) -> String {
    let kind = if track.kind == Kind::Audio { "audio" } else { "subtitle" };
    let codec = track.codec();
    let codec = if matches!(codec.as_str(), "subrip" | "mov_text") { "Timed Text" } else { &codec };
    let language = track.tag("language").filter(|&it| it != "und");
    let language = language.map(|it| {
        gst_tag::language_codes::language_code_iso_639_1(it).map_or(it, |it| it.as_str())
    });
    format!(
        "{kind} track {number} ({codec}{})",
        language.map(|it| format!(", {it}")).unwrap_or_default()
    )
}
