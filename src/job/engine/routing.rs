//! Which input feeds which pad of the graph, and which of its outputs each `-o` takes.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::chain::{Chain, FIRST_MOVIE, Media, Pad, Source, stream_specifier};
use crate::error::{did_you_mean, usage};
use crate::filters::Aspect;
use crate::job::{Destination, Input, Job};

pub struct Routing {
    pub chain: Chain,
    /// The job's inputs and then the graph's movies, with their numbers.
    pub inputs: Vec<(usize, Input)>,
    /// The numbers of those whose pictures the graph takes.
    pub shown: BTreeSet<usize>,
    pub routes: Vec<Route>,
}

/// The outputs that get the same picture and sound.
pub struct Route {
    pub video: usize,
    /// If there are none, the sound follows the picture.
    pub audio: Vec<Pad>,
    pub destinations: Vec<Destination>,
}

impl Routing {
    pub fn new(job: &Job) -> Result<Self> {
        let chain = Chain::parse(&job.filtering.chain)?;
        ensure!(
            !chain.wiring.movies.iter().any(|path| path.to_string_lossy().contains("://")),
            usage("`movie` reads only files: give the URL with -i, and use its label")
        );
        let movies = chain.wiring.movies.iter().map(|path| Input::File(path.clone()));
        let inputs = Vec::from_iter(
            job.inputs.iter().cloned().enumerate().chain((FIRST_MOVIE..).zip(movies)),
        );
        chain.check_inputs(&Vec::from_iter(inputs.iter().map(|&(number, _)| number)))?;
        for pad in chain.wiring.input_pads().filter(|pad| pad.media == Media::Audio) {
            if let Source::Input { number, .. } = pad.source {
                ensure!(number < job.inputs.len(), chain.missing_input(pad, number));
            }
        }
        let audio = chain.wiring.nodes.iter().filter(|node| node.link.is_none());
        for node in audio {
            let checked = crate::av::check_audio_filters(&node.text);
            let pad = node.inputs.first().or(node.outputs.first());
            if let Some((error, pad)) = checked.err().zip(pad) {
                return Err(chain.error_at(
                    pad,
                    &format!("the audio filter `{}` is wrong: {error:#}", node.text),
                ));
            }
        }
        let shown = if inputs.len() == 1 { [0].into() } else { chain.inputs(Media::Video) };
        let mut routing = Self { chain, inputs, shown, routes: Vec::new() };
        job.destinations.iter().try_for_each(|destination| routing.add(destination, job))?;
        let Self { chain, routes, .. } = &routing;
        let unused_video = chain
            .outputs(Media::Video)
            .into_iter()
            .enumerate()
            .find(|(index, _)| routes.iter().all(|it| it.video != *index));
        let is_used = |pad: &Pad| {
            routes.iter().flat_map(|route| &route.audio).any(|it| it.source == pad.source)
        };
        match unused_video
            .map(|(_, pad)| pad)
            .or(chain.outputs(Media::Audio).into_iter().find(|pad| !is_used(pad)))
        {
            Some(pad) => Err(chain.unused_output(&pad, "an -o with `--map LABEL` before it")),
            None => Ok(routing),
        }
    }

    /// Whether the one source can feed the sinks its other tracks directly.
    pub fn is_direct(&self) -> bool {
        matches!((&self.inputs[..], &self.routes[..]), ([_], [route]) if route.audio.is_empty())
            && !self.chain.changes(Aspect::Time)
    }

    fn add(&mut self, destination: &Destination, job: &Job) -> Result<()> {
        let (videos, sounds) = (self.chain.outputs(Media::Video), self.chain.outputs(Media::Audio));
        let (mut video, mut audio, output) = (None, Vec::new(), &destination.output);
        // FFmpeg's way to ask for the first input's sound if it has any, which is the default here.
        for label in destination.labels.iter().filter(|label| *label != "0:a?") {
            let has_label = |pad: &Pad| pad.label.as_ref() == Some(label);
            match (
                videos.iter().position(has_label),
                sounds.iter().find(|it| has_label(it)),
                stream_specifier(label),
            ) {
                (Some(index), ..) => ensure!(
                    video.replace(index).is_none(),
                    usage(format!("{output} can take only one video: give each --map an -o"))
                ),
                (_, Some(pad), _) => audio.push(pad.clone()),
                (.., Some((number, Some(Media::Audio), track))) if number < job.inputs.len() => {
                    audio.push(Pad::of_input(Media::Audio, number, track))
                }
                (.., Some((0, Some(Media::Video) | None, 0))) if self.chain.links.is_empty() => {}
                _ => {
                    let known = Vec::from_iter(
                        videos.iter().chain(&sounds).filter_map(|pad| pad.label.as_deref()),
                    );
                    let own = if known.is_empty() {
                        "Give one a label, as in `hflip[out]`".into()
                    } else {
                        format!("It has `{}`", known.join("`, `"))
                    };
                    let hint = did_you_mean(label, known.iter().copied());
                    return Err(usage(format!(
                        "--map: the graph has no output `{label}`.{hint} {own}; `1:a` is the audio of an input."
                    )));
                }
            }
        }
        let video = match (video, &videos[..]) {
            (Some(video), _) => video,
            (None, [_]) => 0,
            (None, _) => {
                return Err(self.chain.unused_output(
                    &videos[1],
                    &format!("an -o with `--map LABEL` before it. {output} has none"),
                ));
            }
        };
        let audio = if audio.is_empty() { sounds } else { audio };
        let is_same = |route: &&mut Route| {
            route.video == video
                && route.audio.iter().map(|it| it.source).eq(audio.iter().map(|it| it.source))
        };
        match self.routes.iter_mut().find(is_same) {
            Some(route) => route.destinations.push(destination.clone()),
            None => {
                self.routes.push(Route { video, audio, destinations: vec![destination.clone()] })
            }
        }
        Ok(())
    }
}
