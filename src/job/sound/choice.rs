//! Deciding which sound, subtitles and chapters go with one output of a graph, and naming the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::follow::{Followed, Recipe, Sound, follow};
use super::script::{Reading, Script};
use crate::av::{Kind, Track};
use crate::chain::{Chain, FIRST_MOVIE, Media, Node, Pad, Source as PadSource};
use crate::job::sink::{Sinks, soundtrack};
use crate::job::source::{Source, Sources};
use crate::job::stream::{Extras, SourceInfo};
use crate::plan::Plan;

/// A `-af` chain with one of these sees to the audio's timing itself.
const TIMING_FILTERS: [&str; 7] =
    ["atempo", "atrim", "asetpts", "asetrate", "aselect", "areverse", "rubberband"];

/// What one output carries beside its picture.
pub struct Choice {
    /// The source whose tags it has, and whether that source's subtitles and chapters still fit.
    pub base: usize,
    pub is_unmoved: bool,
    /// The tracks of audio that are copied as they are.
    pub copied: Vec<Reading>,
    /// Makes the audio that is not. It may have no outputs.
    pub script: Script,
    /// Whether the audio ends with the picture, and whether the user would be surprised if it is cut.
    pub ends_with_picture: bool,
    pub is_cut_unexpected: bool,
}

pub struct Chooser<'a> {
    pub chain: &'a Chain,
    pub plan: &'a Plan,
    pub sources: &'a Sources,
    pub sinks: &'a Sinks,
}

/// A source's tracks of audio with their numbers. A live one that has not connected yet is taken to
/// have a track if it `is_wanted`.
fn audio_of(index: usize, source: &Source, is_wanted: bool) -> Vec<(usize, Reading)> {
    let reading = |track: Track, end| Reading { source: index, track, end };
    match source.stream.info.get() {
        _ if source.number >= FIRST_MOVIE => Vec::new(),
        Some(SourceInfo { extras: Extras { contents, numbers, cut, .. }, .. })
            if source.stream.is_stored() =>
        {
            let tracks = numbers
                .iter()
                .zip(&contents.tracks)
                .filter(|(_, it)| it.kind == Kind::Audio && it.sample_rate() > 0);
            tracks.map(|(&number, track)| (number, reading(track.clone(), cut.end))).collect()
        }
        info if info.map_or(is_wanted, |info| info.has_audio) => {
            soundtrack::track().into_iter().map(|it| (0, reading(it, None))).collect()
        }
        _ => Vec::new(),
    }
}

impl Chooser<'_> {
    fn audio(&self, source: usize) -> Vec<Reading> {
        let has_none = |(index, it): (usize, &Arc<Source>)| audio_of(index, it, false).is_empty();
        audio_of(source, &self.sources[source], self.sources.iter().enumerate().all(has_none))
            .into_iter()
            .map(|(_, reading)| reading)
            .collect()
    }

    fn named_track(&self, pad: &Pad) -> Result<Reading> {
        let PadSource::Input { number, track } = pad.source else {
            unreachable!("it names an input")
        };
        let found = audio_of(number, &self.sources[number], true)
            .into_iter()
            .find(|&(own, _)| own == track);
        let reason = format!(
            "{} has no audio track {track}, counted from 0",
            self.sources[number].stream.input
        );
        found.map(|(_, reading)| reading).ok_or_else(|| self.chain.error_at(pad, &reason))
    }

    fn followed(&self, output: usize) -> Followed {
        let input = |number: usize| {
            let index = self.sources.index_of(number);
            let sound = (!self.audio(index).is_empty()).then(|| Sound::of(index));
            let (first, own) = (Some(self.sources[index].first_frame()), BTreeSet::from([index]));
            Followed { sound, first, shown: own.clone(), unmoved: own, ..Followed::default() }
        };
        follow(
            self.plan,
            self.plan.sections[self.plan.outputs[output].section].source,
            &input,
            &mut Default::default(),
        )
    }

    /// `mapped` are the audio pads that the user has given this output.
    pub fn choose(&self, output: usize, mapped: &[Pad]) -> Result<Choice> {
        let followed = self.followed(output);
        let is_video = |&source: &usize| !self.sources[source].is_still();
        let base = followed
            .shown
            .iter()
            .copied()
            .find(is_video)
            .or(followed.shown.first().copied())
            .unwrap_or(0);
        let mut choice = Choice {
            base,
            is_unmoved: followed.unmoved.contains(&base),
            copied: Vec::new(),
            script: Script::default(),
            ends_with_picture: true,
            is_cut_unexpected: !followed.ends_early,
        };
        if !self.sinks.take_tracks() || self.sources[0].stream.job.tracks.first_audio().is_none() {
            return Ok(choice);
        }
        if mapped.is_empty() {
            self.choose_by_picture(&followed, &mut choice);
        } else if mapped.iter().all(|pad| matches!(pad.source, PadSource::Input { .. }))
            && self.sources.are_stored()
        {
            choice.copied =
                mapped.iter().map(|pad| self.named_track(pad)).collect::<Result<_>>()?;
        } else {
            for pad in mapped {
                let label = choice
                    .script
                    .branch(pad, self.chain, self.plan, &|pad| self.named_track(pad))?;
                choice.script.output(&label, None);
            }
            if choice.script.tracks.iter().any(|it| followed.shown.contains(&it.source)) {
                self.mention_unmatched_moves(&followed);
            }
        }
        if let Some(Reading { source, track, end }) =
            choice.copied.first().filter(|_| self.sinks.want_audio())
        {
            let label =
                choice.script.track(Reading { source: *source, track: track.clone(), end: *end });
            choice.script.output(&label, Some(0));
        }
        Ok(choice)
    }

    /// Whether `-af` or an audio branch of the graph names one of these filters.
    fn has_audio_filter(&self, names: &[&str]) -> bool {
        let is_for_audio = |node: &&Node| node.outputs.iter().any(|pad| pad.media == Media::Audio);
        let branches = self.chain.wiring.nodes.iter().filter(is_for_audio).map(|node| &node.text);
        let texts = branches.chain(&self.sources[0].stream.job.audio_filters);
        texts
            .flat_map(|text| text.split(|it: char| !it.is_alphabetic()))
            .any(|word| names.contains(&word))
    }

    /// For sound that the user sees to, and that therefore does not follow the picture.
    fn mention_unmatched_moves(&self, followed: &Followed) {
        let mut moves = followed.moves.iter().filter(|_| followed.sound.is_some());
        if let Some((filter, names)) = moves.find(|(_, names)| !self.has_audio_filter(names)) {
            self.sinks.notice(&format!(
                "the sound has filters of its own, so it does not follow `{filter}`; add `{}` to them",
                names[0]
            ));
        }
    }

    fn choose_by_picture(&self, followed: &Followed, choice: &mut Choice) {
        let Followed { mut sound, mismatch, shown, .. } = followed.clone();
        if self.has_audio_filter(&TIMING_FILTERS) {
            self.mention_unmatched_moves(followed);
            sound = sound.and_then(|sound| sound.recipe.sources().first().copied()).map(Sound::of);
            choice.ends_with_picture = false;
        } else if let Some(filter) = mismatch {
            self.sinks.notice(&format!("the sound does not follow `{filter}`, so it may no longer match the picture; -af can change it to fit, and --no-audio leaves it out"));
        }
        let elsewhere =
            || (0..self.sources.len()).find(|&it| !self.audio(it).is_empty()).map(Sound::of);
        let Some(sound) = sound.or_else(elsewhere) else { return };
        let heard = sound.recipe.sources();
        for source in
            (0..self.sources.len()).filter(|it| !heard.contains(it) && !self.audio(*it).is_empty())
        {
            if shown.contains(&source) || !self.chain.inputs(Media::Video).contains(&source) {
                let (input, number) =
                    (&self.sources[source].stream.input, self.sources[source].number);
                self.sinks.mention_loss(
                    &format!("the sound of {input} is"),
                    &format!(
                        "`--map {number}:a` takes it instead, and `amix` in the graph mixes it in"
                    ),
                );
            }
        }
        match sound {
            Sound { start: 0, recipe: Recipe::Source(source) } if self.sources.are_stored() => {
                choice.ends_with_picture &= !choice.is_cut_unexpected || !shown.contains(&source);
                choice.copied = self.audio(source);
            }
            sound => {
                // Each track follows by itself. A source that has fewer gives its first.
                let (recipe, counts) =
                    (sound.placed(), heard.iter().map(|&source| self.audio(source).len()));
                for track in 0..if self.sinks.copy_tracks() { counts.max().unwrap_or(0) } else { 1 }
                {
                    let reading = |source: usize| {
                        let mut all = self.audio(source);
                        all.swap_remove(if track < all.len() { track } else { 0 })
                    };
                    let first_inlet = choice.script.inlets.len();
                    let label = choice.script.recipe(&recipe, &reading);
                    choice.script.output(&label, Some(first_inlet));
                }
            }
        }
    }
}
