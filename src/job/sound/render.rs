//! Running a script on the sources' packets, as far as the picture has come.

use std::sync::Arc;

use anyhow::Result;

use super::script::{Inlet, Script};
use crate::av::{AudioMixer, Mixed, Packet, Track};
use crate::chain::Chain;
use crate::error::usage;
use crate::job::sink::{Spool, soundtrack};
use crate::job::source::Sources;
use crate::job::time::{Nanos, SECOND};

/// A live source's audio may come this much later than the picture. After that, silence takes its place.
const MAX_AUDIO_DELAY: Nanos = SECOND / 2;

pub struct Renderer {
    script: Script,
    pub mixer: AudioMixer,
    /// Where each output ends so far, and whether that is its end.
    outputs: Vec<(Nanos, bool)>,
    ended_tracks: Vec<bool>,
}

/// Where the packets come from, and how far the picture has come.
pub struct Supply<'a> {
    pub sources: &'a Sources,
    /// A spool for each source.
    pub spools: &'a [Arc<Spool>],
    pub video_end: Nanos,
    /// Whether the picture has ended.
    pub is_over: bool,
}

impl Renderer {
    pub fn new(script: Script, chain: &Chain) -> Result<Self> {
        let tracks = Vec::from_iter(script.tracks.iter().map(|reading| reading.track.clone()));
        let inlets = Vec::from_iter(script.inlets.iter().map(Inlet::track));
        let mixer = AudioMixer::open(&script.text(chain), &tracks, &inlets, &script.outputs);
        let mixer =
            mixer.map_err(|error| usage(format!("the audio cannot be filtered: {error:#}")))?;
        Ok(Self {
            outputs: vec![(0, false); script.outputs.len()],
            ended_tracks: vec![false; tracks.len()],
            script,
            mixer,
        })
    }

    pub fn tracks(&self) -> &[Track] {
        &self.mixer.tracks
    }

    /// The indexes of the tracks that it reads of one source.
    pub fn reads(&self, source: usize) -> Vec<usize> {
        self.script
            .tracks
            .iter()
            .filter(|it| it.source == source)
            .map(|it| it.track.index)
            .collect()
    }

    /// Where the longest output ends so far.
    pub fn reached(&self) -> Nanos {
        self.outputs.iter().map(|&(end, _)| end).max().unwrap_or(0)
    }

    /// Hands `take` each output's packets up to a time, as far as the supply allows. Returns whether
    /// all have come that far, or have ended.
    pub fn render(
        &mut self,
        until: Nanos,
        supply: &Supply,
        take: &mut dyn FnMut(Packet) -> Result<()>,
    ) -> Result<bool> {
        let mut is_complete = true;
        for output in 0..self.outputs.len() {
            while let (reached, false) = self.outputs[output]
                && reached < until
            {
                match self.mixer.pull(output)? {
                    Mixed::End => self.outputs[output].1 = true,
                    Mixed::Packets(packets) => {
                        for packet in packets {
                            self.outputs[output].0 =
                                packet.time().unwrap_or(reached) + packet.duration;
                            take(Packet { track: output, ..packet })?;
                        }
                    }
                    Mixed::Starved(inlets) => {
                        let fed = inlets.iter().map(|&inlet| self.feed(inlet, supply));
                        if !fed.collect::<Result<Vec<_>>>()?.contains(&true) {
                            self.outputs[output].1 = inlets.is_empty();
                            is_complete = false;
                            break;
                        }
                    }
                }
            }
        }
        Ok(is_complete)
    }

    /// Returns whether there was anything to give.
    fn feed(&mut self, inlet: usize, supply: &Supply) -> Result<bool> {
        let track = match &self.script.inlets[inlet] {
            Inlet::Track(track) => *track,
            Inlet::Guide(segments, index) => {
                let (is_over, reached) = segments[*index].progress();
                return self.mixer.give_silence(inlet, reached, is_over || supply.is_over);
            }
        };
        let reading = &self.script.tracks[track];
        let (source, decoded) = (&supply.sources[reading.source], self.mixer.decoded(track));
        // This is read first, so that no packet comes unseen between the two looks.
        let has_ended = source.frames.is_closed() || (supply.is_over && !source.stream.is_stored());
        let mut packet = supply.spools[reading.source].pop(reading.track.index)?;
        packet.iter_mut().for_each(|packet| packet.shift(supply.sources.shift_of(source)));
        if packet.is_none()
            && !source.stream.is_stored()
            && decoded < supply.video_end - MAX_AUDIO_DELAY
        {
            packet = Some(soundtrack::silence(decoded, MAX_AUDIO_DELAY / 5));
        }
        let gives = packet.is_some()
            || (has_ended && !std::mem::replace(&mut self.ended_tracks[track], true));
        if gives {
            self.mixer.decode(track, packet.as_ref())?;
        }
        Ok(gives)
    }
}
