//! The whole graph's plan.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Chain, Link, Media, Source};
use crate::filters::{Aspect, adapt};
use crate::format::{Moment, VideoInfo};
use crate::param::{Expr, FileUse, reject};
use crate::plan::{Image, Inputs, Length, Plan, Planner};

/// The names that filters have for the options that give their output's size, and its format.
const SIZE_OPTIONS: &[&str] = &["w", "h", "width", "height", "out_w", "out_h", "s", "size"];
const FORMAT_OPTIONS: &[&str] = &["pix_fmts", "format"];

/// What a chain's text says of an output, so that its consumer may not choose it.
#[derive(Clone, Copy, Default)]
pub struct Fixed {
    pub size: bool,
    pub format: bool,
}

impl Chain {
    /// What the filters on the way to a video output are told to make. Only their first inputs count,
    /// so scaling a logo leaves the size open.
    pub fn fixed(&self, output: usize) -> Fixed {
        let mut fixed = Fixed::default();
        let mut source = self.outputs(Media::Video).get(output).map(|pad| pad.source);
        while let Some(Source::Node { node, .. }) = source {
            let node = &self.wiring.nodes[node];
            let Some(link) = node.link.map(|link| &self.links[link]) else { break };
            let sets = |aspect, options: &[&str]| {
                link.changes(aspect) && options.iter().any(|it| link.is_given(it))
            };
            fixed.size |= sets(Aspect::Size, SIZE_OPTIONS);
            fixed.format |= sets(Aspect::Format, FORMAT_OPTIONS);
            source = node.inputs.iter().find(|pad| pad.media == Media::Video).map(|pad| pad.source);
        }
        fixed
    }

    /// Whether some filter may change this aspect of a stream.
    pub fn changes(&self, aspect: Aspect) -> bool {
        self.links.iter().any(|link| link.changes(aspect))
    }

    /// As [`plan_graph`](Self::plan_graph), for one input of unknown length.
    pub fn plan(&self, input: &VideoInfo) -> Result<Plan> {
        self.plan_graph(&[(0, (*input).into())].into())
    }

    /// Plans the work for these streams. It reads the files that the filters name, and needs no device.
    pub fn plan_graph(&self, inputs: &Inputs) -> Result<Plan> {
        self.plan_adapted(inputs, |_, own| own)
    }

    /// As [`plan_graph`](Self::plan_graph). `wanted` gets each output's index and stream, and gives the
    /// stream to [`adapt`] that to.
    pub fn plan_adapted(
        &self,
        inputs: &Inputs,
        mut wanted: impl FnMut(usize, VideoInfo) -> VideoInfo,
    ) -> Result<Plan> {
        self.check_inputs(&Vec::from_iter(inputs.keys().copied()))?;
        let (mut planner, mut entering) = (Planner::default(), BTreeMap::new());
        for (&number, &stream) in inputs {
            stream.info.check_size()?;
            entering.insert(number, planner.input(number, stream));
        }
        let mut made: Vec<Vec<Image>> = vec![Vec::new(); self.wiring.nodes.len()];
        let image_of = |source: Source, made: &[Vec<Image>]| match source {
            // A graph that has one input takes the only one that there is, whatever it calls it.
            Source::Input { number, .. } => {
                entering.get(&number).or(entering.values().next()).cloned()
            }
            Source::Node { node, pad } => made[node].get(pad).cloned(),
        };
        for &index in &self.wiring.order {
            let node = &self.wiring.nodes[index];
            let Some(link) = node.link else { continue };
            let mut images = Vec::new();
            for pad in node.inputs.iter().filter(|pad| pad.media == Media::Video) {
                images.extend(image_of(pad.source, &made));
                images
                    .last()
                    .filter(|_| self.wiring.readers(pad.source) > 1)
                    .inspect(|it| planner.share(it));
            }
            let planned = self.links[link].plan(&images, &mut planner);
            made[index] = planned.map_err(|error| self.locate(link, error))?;
        }
        let mut outputs = Vec::new();
        for pad in self.outputs(Media::Video) {
            outputs.extend(image_of(pad.source, &made));
            if outputs.last().is_some_and(|image| planner.length(image) == Length::Endless) {
                return Err(
                    self.error_at(&pad, "this output would never end: add `trim=duration=SECONDS`")
                );
            }
        }
        for (index, image) in outputs.iter_mut().enumerate() {
            let (own, to) = (image.clone(), wanted(index, image.info));
            if to != own.info {
                planner.work_on(&own);
                let adapted = planner.filter(
                    "output",
                    format!("output {index}"),
                    format!("{to:?}"),
                    |planner| {
                        planner.traced(std::slice::from_ref(&own), |planner| {
                            Ok(vec![adapt(&own, &to, planner)])
                        })
                    },
                );
                *image = adapted?.remove(0);
            }
        }
        Ok(planner.finish(&outputs))
    }

    /// The index in a plan's filters of the filter at this node.
    pub fn planned_index(&self, node: usize) -> usize {
        let before = self.wiring.order.iter().take_while(|&&index| index != node);
        before.filter(|&&index| self.wiring.nodes[index].link.is_some()).count()
    }

    /// Variations of this chain that between them need every program that tuning its named filters
    /// can need. Building them at the start keeps a slider from waiting for the compiler.
    pub fn warm_up_chains(&self) -> Vec<Self> {
        let named = self.links.iter().filter(|link| link.instance.is_some());
        let variations = named.flat_map(|link| {
            link.filter.warm_up.iter().map(|options| self.edited(&link.title(), options))
        });
        variations.flatten().collect()
    }
}

impl Link {
    fn changes(&self, aspect: Aspect) -> bool {
        let is_asked_for =
            |&(option, changed): &(&str, _)| changed == aspect && self.is_given(option);
        let brings_a_stream = aspect != Aspect::Time && self.pads()[0].len() != 1;
        self.filter.changes.contains(&aspect)
            || self.filter.changes_with.iter().any(is_asked_for)
            || brings_a_stream
    }

    /// Whether `enable=` has the filter on for this frame.
    pub fn is_enabled(&self, input: &VideoInfo, moment: &Moment) -> bool {
        self.enable.as_ref().is_none_or(|test| passes(test, input, moment))
    }

    fn plan(&self, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
        // Two `kernel`s are different filters if they read different files. `faceblur` with another model is
        // not, since it must go on hiding the faces that it holds.
        let files = Vec::from_iter(self.args.files(FileUse::Read).filter(|_| !self.filter.hides));
        let identity = format!("{} {files:?}", self.title());
        inputs.first().inspect(|first| planner.work_on(first));
        planner.filter(&self.title(), identity, self.to_string(), |planner| match &self.enable {
            Some(test) => {
                self.plan_switched(test.clone(), inputs, planner).map(|image| vec![image])
            }
            None => self.plan_always(inputs, planner),
        })
    }

    fn plan_always(&self, inputs: &[Image], planner: &mut Planner) -> Result<Vec<Image>> {
        let outputs = planner.traced(inputs, |planner| match &self.filter.junction {
            Some(junction) => (junction.plan)(&self.args, inputs, planner),
            None => Ok(vec![(self.filter.plan)(&self.args, &inputs[0], planner)?]),
        })?;
        for output in &outputs {
            output.info.check_size()?;
            if outputs.len() > 1 {
                planner.share(output);
            }
        }
        Ok(outputs)
    }

    fn plan_switched(&self, test: Expr, inputs: &[Image], planner: &mut Planner) -> Result<Image> {
        let can_switch =
            !inputs.is_empty() && self.pads()[1].len() == 1 && !self.changes(Aspect::Time);
        ensure!(can_switch, reject("enable", "this filter cannot be switched on and off"));
        let before = inputs[0].info;
        let test = Arc::new(move |moment: &Moment| passes(&test, &before, moment));
        planner.enabled(&inputs[0], test, |planner| {
            let output = self.plan_always(inputs, planner)?.remove(0);
            let after = output.info;
            let rate = if inputs.len() > 1 { before.rate } else { after.rate };
            if (VideoInfo { rate, ..after }).progressive() == before.progressive() {
                return Ok(output);
            }
            let rule = "only a filter that keeps the stream's size, format, colour and rate can \
                        be switched on and off";
            Err(reject("enable", format!("{rule}. Here {before} comes in and {after} leaves.")))
        })
    }
}

fn passes(test: &Expr, input: &VideoInfo, moment: &Moment) -> bool {
    let (width, height) = (input.width as f64, input.height as f64);
    let values =
        [("t", moment.seconds()), ("n", moment.number as f64), ("w", width), ("h", height)];
    test.eval(&values).abs() >= 0.5
}
