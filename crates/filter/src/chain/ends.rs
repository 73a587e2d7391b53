//! A graph's inputs and outputs, and the errors for those that nothing is connected to.

use std::collections::BTreeSet;

use anyhow::Result;

use super::error::ChainError;
use super::{Chain, FIRST_MOVIE, Media, Pad, Source};
use crate::error::usage;

impl Chain {
    /// The numbers of the inputs whose video or audio the graph takes.
    pub fn inputs(&self, media: Media) -> BTreeSet<usize> {
        let number = |pad: Pad| {
            if let Source::Input { number, .. } = pad.source { Some(number) } else { None }
        };
        let pads = self.wiring.input_pads().cloned().chain(self.outputs(media));
        pads.filter(|pad| pad.media == media).filter_map(number).collect()
    }

    /// The open output pads. A graph with no video filter passes the first input's video on.
    pub fn outputs(&self, media: Media) -> Vec<Pad> {
        if self.links.is_empty() && media == Media::Video {
            return vec![Pad::of_input(media, 0, 0)];
        }
        self.wiring.outputs.iter().filter(|pad| pad.media == media).cloned().collect()
    }

    pub fn first_audio_pad(&self) -> Option<&Pad> {
        self.wiring
            .nodes
            .iter()
            .flat_map(|it| it.inputs.iter().chain(&it.outputs))
            .find(|it| it.media == Media::Audio)
    }

    /// Refuses a graph that takes an input whose number is not among those `given`.
    pub fn check_inputs(&self, given: &[usize]) -> Result<()> {
        let wanted = self.inputs(Media::Video);
        let is_any = given.len() == 1 && wanted.len() == 1 && wanted.first() < Some(&FIRST_MOVIE);
        for pad in self.wiring.input_pads().filter(|pad| !(is_any && pad.media == Media::Video)) {
            let Source::Input { number, .. } = pad.source else { continue };
            if pad.media == Media::Video && !given.contains(&number) {
                return Err(self.missing_input(pad, number));
            }
        }
        Ok(())
    }

    pub fn missing_input(&self, pad: &Pad, number: usize) -> anyhow::Error {
        if number >= FIRST_MOVIE {
            return self.error_at(pad, "here `movie` takes only a PNG, JPEG, PGM or PPM picture; give a video to `clmixer` as an input");
        }
        let mut nodes = self
            .wiring
            .nodes
            .iter()
            .filter(|node| node.inputs.iter().any(|it| it.span == pad.span));
        let is_overlay = nodes.any(|node| node.text.starts_with("overlay"));
        let instead =
            if is_overlay { ", or name an image, as in `overlay=file=logo.png`" } else { "" };
        self.error_at(pad, &format!("this takes input {number}, counted from 0, and there is none. Add another -i, or a pad of `clmixer`{instead}."))
    }

    /// Refuses a graph that has more outputs than the `taken` first ones.
    pub fn check_outputs(&self, taken: usize, takers: &str) -> Result<()> {
        self.outputs(Media::Video)
            .get(taken)
            .map_or(Ok(()), |pad| Err(self.unused_output(pad, takers)))
    }

    /// `takers` says what could take the output besides another filter.
    pub fn unused_output(&self, pad: &Pad, takers: &str) -> anyhow::Error {
        let name =
            pad.label.as_ref().map_or("an output of this filter".into(), |it| format!("`[{it}]`"));
        self.error_at(
            pad,
            &format!("{name} is not used: give it to another filter, or to {takers}"),
        )
    }

    /// Makes a usage error that points at a pad in the graph's text.
    pub fn error_at(&self, pad: &Pad, reason: &str) -> anyhow::Error {
        if pad.span.is_empty() {
            usage(reason)
        } else {
            ChainError::new(&pad.span, reason).in_text(&self.text)
        }
    }
}
