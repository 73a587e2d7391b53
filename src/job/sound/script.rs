//! Writing recipes, and the audio branches of the user's graph, as one graph for libavfilter.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::follow::{Recipe, seconds};
use crate::av::Track;
use crate::chain::{Chain, Media, Pad, Source};
use crate::job::time::Nanos;
use crate::plan::{Edit, Plan, Segment};

/// The sum of two streams, neither of them made quieter.
const ADD: &str = "amix=inputs=2:normalize=0:dropout_transition=0";

pub enum Inlet {
    /// The index among the script's tracks.
    Track(usize),
    /// Silence that lasts as long as this segment of the picture.
    Guide(Arc<[Segment]>, usize),
}

impl Inlet {
    pub fn track(&self) -> Option<usize> {
        if let Self::Track(track) = self { Some(*track) } else { None }
    }
}

/// A source's track of audio, and where the job's part of it ends.
pub struct Reading {
    pub source: usize,
    pub track: Track,
    pub end: Option<Nanos>,
}

#[derive(Default)]
pub struct Script {
    statements: Vec<String>,
    pub tracks: Vec<Reading>,
    pub inlets: Vec<Inlet>,
    /// For each output, the tracks whose channels it must have room for.
    pub outputs: Vec<Vec<usize>>,
    /// The nodes of the user's graph that have been written, and how often each output is read.
    nodes: HashSet<usize>,
    reads: HashMap<(usize, usize), usize>,
}

impl Script {
    /// Adds a chain that reads some labels, and returns the label that it writes.
    fn chain(&mut self, inputs: &str, filters: &str) -> String {
        let label = format!("[s{}]", self.statements.len());
        self.statements.push(format!("{inputs}{filters}{label}"));
        label
    }

    fn inlet(&mut self, inlet: Inlet, filters: &str) -> String {
        self.inlets.push(inlet);
        self.chain(&format!("[in{}]", self.inlets.len() - 1), filters)
    }

    /// The track's samples run without a gap from time 0.
    pub fn track(&mut self, reading: Reading) -> String {
        let end =
            reading.end.map(|end| format!(",atrim=end={:.6}", seconds(end))).unwrap_or_default();
        let known = self
            .tracks
            .iter()
            .position(|it| (it.source, it.track.index) == (reading.source, reading.track.index));
        let index = known.unwrap_or(self.tracks.len());
        self.tracks.extend(known.is_none().then_some(reading));
        self.inlet(Inlet::Track(index), &format!("aresample=async=1:first_pts=0{end}"))
    }

    /// `aresample` lets the silence take the format of whatever it meets.
    fn guide(&mut self, segments: &Arc<[Segment]>, index: usize) -> String {
        self.inlet(Inlet::Guide(segments.clone(), index), "aresample")
    }

    fn join(&mut self, parts: Vec<Option<String>>, segments: &Arc<[Segment]>) -> String {
        let mut fitted = String::new();
        for (index, part) in parts.iter().enumerate() {
            let guide = self.guide(segments, index);
            fitted += &match part {
                Some(part) => {
                    self.chain(&format!("{guide}{part}"), &format!("{ADD}:duration=first"))
                }
                None => guide,
            };
        }
        self.chain(&fitted, &format!("concat=n={}:v=0:a=1,asetpts=N/SR/TB", parts.len()))
    }

    /// `reading` gives the track to take of a source that has audio.
    pub fn recipe(&mut self, recipe: &Recipe, reading: &dyn Fn(usize) -> Reading) -> String {
        match recipe {
            Recipe::Source(source) => self.track(reading(*source)),
            Recipe::Filtered(inner, filters) => {
                let inner = self.recipe(inner, reading);
                self.chain(&inner, filters)
            }
            Recipe::Join(parts, segments) => {
                let parts =
                    parts.iter().map(|part| Some(self.recipe(part.as_ref()?, reading))).collect();
                self.join(parts, segments)
            }
            Recipe::Overlap { first, second, lead_in } => {
                let parts = self.guide(lead_in, 0) + &self.recipe(second, reading);
                let delayed = self.chain(&parts, "concat=v=0:a=1,asetpts=N/SR/TB");
                let Some(first) = first.as_ref().map(|first| self.recipe(first, reading)) else {
                    return delayed;
                };
                self.chain(&(first + &delayed), &format!("{ADD},asetpts=N/SR/TB"))
            }
        }
    }

    /// Adds the part of the user's graph that leads to a pad. `reading` gives the track that a pad names.
    pub fn branch(
        &mut self,
        pad: &Pad,
        chain: &Chain,
        plan: &Plan,
        reading: &dyn Fn(&Pad) -> Result<Reading>,
    ) -> Result<String> {
        let Source::Node { node: index, pad: output } = pad.source else {
            // A filter such as `amerge` must know its inputs' channels, which `aresample` leaves open.
            let reading = reading(pad)?;
            let channels = format!("aformat=cl={:#x}", reading.track.channel_mask()?);
            let track = self.track(reading);
            return Ok(self.chain(&track, &channels));
        };
        let (node, label) = (&chain.wiring.nodes[index], |output| format!("[n{index}p{output}]"));
        if self.nodes.insert(index) {
            let inputs = node.inputs.iter().filter(|pad| pad.media == Media::Audio);
            let inputs = inputs
                .map(|pad| self.branch(pad, chain, plan, reading))
                .collect::<Result<Vec<_>>>()?;
            let pace = plan
                .paces
                .iter()
                .find(|pace| node.link.is_some() && pace.filter == chain.planned_index(index));
            if let Some(Edit::Join(segments)) = pace.map(|pace| &pace.edit) {
                let streams = node.outputs.len() - 1;
                for stream in 0..streams {
                    let joined = self.join(
                        inputs[stream..].iter().step_by(streams).cloned().map(Some).collect(),
                        segments,
                    );
                    self.statements.push(format!("{joined}anull{}", label(stream + 1)));
                }
            } else {
                let outputs: String = (0..node.outputs.len()).map(label).collect();
                self.statements.push(format!("{}{}{outputs}", inputs.concat(), node.text));
            }
        }
        let reads = self.reads.entry((index, output)).or_default();
        *reads += 1;
        Ok(format!("[n{index}p{output}r{reads}]"))
    }

    /// Adds an output that keeps the channels of the tracks of all inlets from `first_inlet` on, if given.
    pub fn output(&mut self, label: &str, first_inlet: Option<usize>) {
        self.statements.push(format!("{label}anull[out{}]", self.outputs.len()));
        self.outputs.push(
            self.inlets[first_inlet.unwrap_or(self.inlets.len())..]
                .iter()
                .filter_map(Inlet::track)
                .collect(),
        );
    }

    pub fn text(&self, chain: &Chain) -> String {
        let pads = self.nodes.iter().flat_map(|&node| {
            chain.wiring.nodes[node].outputs.iter().enumerate().map(move |it| (node, it))
        });
        let audio = pads.filter(|(_, (_, pad))| pad.media == Media::Audio);
        let copies = audio.map(|(node, (pad, _))| match self.reads.get(&(node, pad)) {
            None => format!("[n{node}p{pad}]anullsink"),
            Some(&count) => {
                let labels: String =
                    (1..=count).map(|read| format!("[n{node}p{pad}r{read}]")).collect();
                format!("[n{node}p{pad}]asplit={count}{labels}")
            }
        });
        Vec::from_iter(self.statements.iter().cloned().chain(copies)).join(";")
    }
}
