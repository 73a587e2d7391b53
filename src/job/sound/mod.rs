//! The audio, subtitles and chapters of an output whose graph has several inputs or outputs, or
//! changes time. Every source spools its packets for a *relay*, which copies or renders them.

mod choice;
mod follow;
mod render;
mod script;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use self::choice::Choice;
pub use self::choice::Chooser;
use self::render::{Renderer, Supply};
use super::sink::{Sinks, Spool, soundtrack};
use super::source::Sources;
use super::stream::{Cut, Extras};
use super::time::{Nanos, SECOND};
use crate::av::{AudioTranscoder, Kind, Packet, Track};
use crate::chain::Pad;

/// How far ahead of the picture audio is rendered, and how much of it may be cut off unmentioned.
const LEAD: Nanos = SECOND;
const MAX_UNMENTIONED: Nanos = SECOND / 2;

/// The sinks know a relay's tracks by indexes from this on, apart from those of the base source.
const FIRST_INDEX: usize = 1 << 16;

/// One source's packets for one relay. A track may be both copied and rendered, at different paces.
#[derive(Clone, Default)]
pub struct Spools {
    pub copied: Arc<Spool>,
    pub rendered: Arc<Spool>,
}

struct CopiedTrack {
    source: usize,
    from: usize,
    /// The track as the sinks know it.
    track: Track,
    /// Where its packets so far end, on the job's timeline.
    reached: Nanos,
}

pub struct Relay {
    sources: Sources,
    sinks: Sinks,
    spools: Vec<Spools>,
    copies: Vec<CopiedTrack>,
    renderer: Option<Renderer>,
    /// Decodes the first rendered track for the sinks that do not copy tracks.
    decoder: Option<AudioTranscoder>,
    /// The time that the sinks take for 0, in the packets that they copy.
    zero: Nanos,
    is_rendered: bool,
    ends_with_picture: bool,
    is_cut_unexpected: bool,
}

impl Relay {
    /// Returns the relay, and what the sinks are to know of its tracks.
    pub fn open(
        chooser: &Chooser,
        output: usize,
        mapped: &[Pad],
        spools: Vec<Spools>,
    ) -> Result<(Self, Extras)> {
        let (Chooser { sources, sinks, chain, .. }, choice) =
            (chooser, chooser.choose(output, mapped)?);
        let mut extras = base_extras(chooser, &choice);
        let own = extras.contents.tracks.iter().filter(|track| track.kind == Kind::Subtitle);
        let mut copies = Vec::from_iter(own.map(|track| CopiedTrack {
            source: choice.base,
            from: track.index,
            track: track.clone(),
            reached: 0,
        }));
        let Choice { copied, script, ends_with_picture, is_cut_unexpected, .. } = choice;
        let (is_rendered, model) = (
            copied.is_empty(),
            script.tracks.first().map(|it| it.track.clone()).unwrap_or_default(),
        );
        let renderer =
            (!script.outputs.is_empty()).then(|| Renderer::new(script, chain)).transpose()?;
        let mut audio = Vec::from_iter(copied.iter().map(|reading| reading.track.clone()));
        if let Some(renderer) = renderer.as_ref().filter(|_| is_rendered) {
            let tags = if renderer.tracks().len() == 1 { model.tags } else { Vec::new() };
            audio.extend(renderer.tracks().iter().map(|track| track.tagged(tags.clone())));
        }
        audio.iter_mut().zip(FIRST_INDEX..).for_each(|(track, index)| track.index = index);
        let pairs = copied.iter().zip(&audio).filter(|_| sinks.copy_tracks());
        copies.extend(pairs.map(|(it, track)| CopiedTrack {
            source: it.source,
            from: it.track.index,
            track: track.clone(),
            reached: 0,
        }));
        extras.numbers.splice(..0, 0..audio.len());
        extras.contents.tracks.splice(..0, audio);
        extras.is_rendered = is_rendered;

        for (index, Spools { copied, rendered }) in spools.iter().enumerate() {
            copied.keep_only(
                copies
                    .iter()
                    .filter(|it| it.source == index && sinks.copy_tracks())
                    .map(|it| it.from),
            );
            rendered.keep_only(renderer.iter().flat_map(|renderer| renderer.reads(index)));
        }
        let decoder = renderer
            .as_ref()
            .filter(|_| sinks.want_audio())
            .map(|it| soundtrack::decoder(&it.tracks()[0]));
        let relay = Self {
            sources: (*sources).clone(),
            sinks: (*sinks).clone(),
            spools,
            copies,
            renderer,
            decoder: decoder.transpose()?,
            zero: extras.cut.zero,
            is_rendered,
            ends_with_picture,
            is_cut_unexpected,
        };
        Ok((relay, extras))
    }

    pub fn has_decoded_audio(&self) -> bool {
        self.decoder.is_some()
    }

    /// Passes on what has come for the picture so far. It never waits for a source.
    pub fn accompany(&mut self, video_end: Nanos) -> Result<()> {
        if self.spools.iter().any(|spools| spools.rendered.take_dropped()) {
            self.sinks
                .notice("the graph gave no frame for minutes, so some of that time is silent");
        }
        self.advance(video_end, video_end + LEAD, false).map(drop)
    }

    /// Passes on the rest, and returns whether the tracks are to go on past the picture.
    pub fn finish(&mut self, video_end: Nanos) -> Result<bool> {
        let until = if self.ends_with_picture { video_end + MAX_UNMENTIONED } else { Nanos::MAX };
        while !self.advance(video_end, until, true)? {
            std::thread::sleep(Duration::from_millis(2));
        }
        let copied = self
            .copies
            .iter()
            .filter(|copy| copy.track.kind == Kind::Audio)
            .map(|copy| copy.reached);
        let reached = copied.chain(self.renderer.as_ref().map(Renderer::reached)).max();
        if reached >= Some(until) && self.is_cut_unexpected && self.sources.are_whole() {
            self.sinks.mention_loss(
                "the sound after the end of the picture is",
                "`tpad` makes the picture longer",
            );
        }
        if let Some(count @ 1..) = self.renderer.as_ref().map(|renderer| renderer.mixer.errors()) {
            self.sinks
                .notice(&format!("{count} packets of audio could not be decoded, and are silent"));
        }
        Ok(!self.ends_with_picture && self.sources.are_whole())
    }

    /// Returns whether all the audio has come as far as `until`, or has ended.
    fn advance(&mut self, video_end: Nanos, until: Nanos, is_over: bool) -> Result<bool> {
        let Self { sources, sinks, spools, copies, renderer, decoder, zero, is_rendered, .. } =
            self;
        let mut is_complete = true;
        for copy in copies {
            let source = &sources[copy.source];
            let has_ended = source.frames.is_closed();
            while copy.reached < until
                && let Some(mut packet) = spools[copy.source].copied.pop(copy.from)?
            {
                packet.shift(sources.shift_of(source));
                copy.reached = packet.time().map_or(copy.reached, |time| time + packet.duration);
                packet.shift(*zero);
                sinks.offer_packet(&Packet { track: copy.track.index, ..packet })?;
            }
            is_complete &= has_ended
                || copy.reached >= until
                || (copy.track.kind != Kind::Audio && until < Nanos::MAX);
        }
        let Some(renderer) = renderer else { return Ok(is_complete) };
        let mut take = |mut packet: Packet| {
            if let Some(decoder) = decoder.as_mut().filter(|_| packet.track == 0) {
                decoder.transcode(&packet, &mut |samples| {
                    sinks.offer_audio(&samples);
                    Ok(())
                })?;
            }
            packet.shift(*zero);
            packet.track += FIRST_INDEX;
            if *is_rendered { sinks.offer_packet(&packet) } else { Ok(()) }
        };
        let spools = &Vec::from_iter(spools.iter().map(|spools| spools.rendered.clone()));
        Ok(renderer.render(until, &Supply { sources, spools, video_end, is_over }, &mut take)?
            && is_complete)
    }
}

/// All that the output keeps of its base source but the audio. Names the subtitles and chapters that it loses.
fn base_extras(Chooser { sources, sinks, .. }: &Chooser, choice: &Choice) -> Extras {
    let mut kept = Extras::default();
    for (index, source) in
        sources.iter().enumerate().filter(|(index, it)| it.wants_video() || *index == choice.base)
    {
        let Some(extras) = source.stream.info.get().map(|info| &info.extras) else { continue };
        let (input, is_base) = (&source.stream.input, index == choice.base);
        let keeps_timed = is_base && choice.is_unmoved;
        let reason = if is_base {
            "the graph cuts or moves its picture in time"
        } else {
            "only those of the first input are kept"
        };
        let has_subtitles = extras.contents.tracks.iter().any(|track| track.kind == Kind::Subtitle);
        for (name, exists) in
            [("subtitles", has_subtitles), ("chapters", !extras.contents.chapters.is_empty())]
        {
            if exists && !keeps_timed && sinks.copy_tracks() {
                sinks.mention_loss(&format!("the {name} of {input} are"), reason);
            }
        }
        if is_base {
            let is_kept = |track: &Track| {
                track.kind != Kind::Audio && (keeps_timed || track.kind != Kind::Subtitle)
            };
            let tracks = extras.numbers.iter().copied().zip(extras.contents.tracks.iter().cloned());
            (kept.numbers, kept.contents.tracks) =
                tracks.filter(|(_, track)| is_kept(track)).unzip();
            (kept.video, kept.contents.tags) = (extras.video.clone(), extras.contents.tags.clone());
            kept.cut = Cut { end: extras.cut.end.filter(|_| keeps_timed), ..extras.cut };
            kept.contents.chapters =
                extras.contents.chapters.iter().filter(|_| keeps_timed).cloned().collect();
        }
    }
    kept
}
