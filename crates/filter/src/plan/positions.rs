//! How filters move positions, so that boxes on an input frame can follow its picture.
//!
//! Each picture has a *trail*: the ways by which the frames in its section's slots show in it. A filter
//! that says nothing leaves its first input where it is, unless it changes the size.

use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow};

use super::{Image, PerFrame, Planner};
use crate::format::{LabelledBox, Moment, Motion, Rect, Sighting};
use crate::sync::lock;

/// Each `split` whose branches meet again doubles the paths. Those past this many count as unknown.
const MAX_PATHS: usize = 1024;

#[derive(Clone, Default)]
pub struct Trail {
    paths: Vec<Path>,
    /// A filter on the way, in any section, that never knows where it puts a pixel.
    lost_in: Option<Arc<str>>,
}

#[derive(Clone)]
struct Path {
    slot: usize,
    moves: Vec<Move>,
}

#[derive(Clone)]
struct Move {
    filter: Arc<str>,
    /// It gives `None` where the filter cannot tell.
    motion: PerFrame<Option<Motion>>,
}

impl Trail {
    /// Returns how annotated frames show in the picture, given how they show in each slot.
    pub fn follow(&self, slots: &[&[Sighting]], moment: &Moment) -> Vec<Sighting> {
        let mut found = Vec::new();
        for Path { slot, moves } in &self.paths {
            for Sighting { annotations, motions } in slots.get(*slot).copied().unwrap_or_default() {
                let own = moves.iter().map(|it| (it.motion)(moment).ok_or(it.filter.clone()));
                let motions =
                    motions.clone().and_then(|it| it.into_iter().map(Ok).chain(own).collect());
                found.push(Sighting { annotations: annotations.clone(), motions });
            }
        }
        found
    }

    fn of_slot(slot: usize) -> Self {
        Self { paths: vec![Path { slot, moves: Vec::new() }], lost_in: None }
    }

    fn then(mut self, step: &Move) -> Self {
        self.paths.iter_mut().for_each(|path| path.moves.push(step.clone()));
        self
    }

    fn join(&mut self, other: Self, unknown: &Move) {
        self.lost_in = self.lost_in.take().or(other.lost_in);
        self.paths.extend(other.paths);
        let excess = self.paths.split_off(self.paths.len().min(MAX_PATHS));
        let slots = std::collections::BTreeSet::from_iter(excess.iter().map(|path| path.slot));
        self.paths
            .extend(slots.into_iter().map(|slot| Path { slot, moves: vec![unknown.clone()] }));
    }
}

/// The labels that a filter looks for.
#[derive(Clone, Debug, PartialEq)]
pub enum Labels {
    All,
    /// Case does not matter. A box without a label might hold anything, so it is always chosen.
    AnyOf(Vec<String>),
}

impl Labels {
    pub fn choose(&self, candidate: &LabelledBox) -> bool {
        let Self::AnyOf(wanted) = self else { return true };
        let is_wanted =
            |label: &String| wanted.iter().any(|it| it.to_lowercase() == label.to_lowercase());
        candidate.labels.is_empty() || candidate.labels.iter().any(is_wanted)
    }
}

/// Lets a filter see the boxes in its input. The executor updates it before each run of its section.
#[derive(Clone)]
pub struct BoxWatch {
    pub filter: String,
    pub labels: Labels,
    trail: Trail,
    current: Arc<Mutex<Vec<Sighting>>>,
}

impl BoxWatch {
    pub fn update(&self, slots: &[&[Sighting]], moment: &Moment) {
        *lock(&self.current) = self.trail.follow(slots, moment);
    }

    /// The chosen boxes of this run, each [grown](Rect::grown) by `margin`. A box whose place is not
    /// known may be anywhere, so it is the whole picture.
    pub fn boxes(&self, margin: f64) -> Vec<Rect> {
        let mut found = Vec::new();
        for sighting in lock(&self.current).iter() {
            for chosen in sighting.annotations.boxes.iter().filter(|it| self.labels.choose(it)) {
                if sighting.motions.is_err() {
                    return vec![Rect::WHOLE];
                }
                found.extend(sighting.locate(chosen.rect.grown(margin)));
            }
        }
        found
    }
}

/// The planner's record of trails.
#[derive(Default)]
pub(super) struct Tracing {
    /// The pictures in slots, and those that filters have given.
    known: Vec<(Image, Trail)>,
    /// The current filter's inputs, or what a pace has made of them.
    inputs: Vec<(Image, Trail)>,
    /// What the current filter has said of its output.
    stated: Option<Trail>,
    may_scatter: bool,
}

impl Planner {
    /// Plans one filter's work, and records the trails of the pictures that it gives.
    pub fn traced(
        &mut self,
        inputs: &[Image],
        plan: impl FnOnce(&mut Self) -> Result<Vec<Image>>,
    ) -> Result<Vec<Image>> {
        self.tracing.inputs = inputs.iter().map(|it| (it.clone(), self.trail(it))).collect();
        let outputs = plan(self)?;
        let may_scatter = std::mem::take(&mut self.tracing.may_scatter);
        let stated = self.tracing.stated.take();
        for output in &outputs {
            let size = |image: &Image| (image.info.width, image.info.height);
            let mut trail = match (&stated, self.tracing.inputs.first()) {
                (Some(trail), _) => trail.clone(),
                (None, None) => Trail::default(),
                (None, Some((input, trail)))
                    if size(input) == size(output)
                        && self.section_of(input) == self.section_of(output) =>
                {
                    trail.clone()
                }
                (None, Some(_)) => self.lost_trail(output),
            };
            if may_scatter {
                trail.lost_in = Some(self.owner.as_str().into());
            }
            self.set_trail(output, trail);
        }
        Ok(outputs)
    }

    /// Says where the output shows the filter's input with this index. Once a pace has taken all the
    /// inputs, the indices are those of its slots.
    pub fn moves(&mut self, input: usize, motion: Motion) {
        self.moves_each_frame(input, move |_| Some(motion));
    }

    /// As [`moves`](Self::moves). `motion` gives `None` for a frame of which the filter cannot tell.
    pub fn moves_each_frame(
        &mut self,
        input: usize,
        motion: impl Fn(&Moment) -> Option<Motion> + Send + Sync + 'static,
    ) {
        let Some((_, trail)) = self.tracing.inputs.get(input) else { return };
        let is_on = self.when.map(|when| self.plan.conditions[when.index].clone());
        let when_off = if input == 0 { Motion::NONE } else { Motion::AWAY };
        let motion = Arc::new(move |moment: &Moment| match &is_on {
            Some(is_on) if !is_on(moment) => Some(when_off),
            _ => motion(moment),
        });
        let trail = trail.clone().then(&Move { filter: self.owner.as_str().into(), motion });
        let unknown = self.unknown_move();
        self.tracing.stated.get_or_insert_default().join(trail, &unknown);
    }

    /// Says that the filter moves pixels to places that it cannot tell, so that boxes are dropped.
    pub fn scatters(&mut self) {
        self.may_scatter();
        self.tracing.stated = None;
        (0..self.tracing.inputs.len()).for_each(|input| self.moves_each_frame(input, |_| None));
    }

    /// Says that the filter leaves its input in place, and adds the boxes of the finder in this slot.
    pub(super) fn trace_finder(&mut self, slot: usize) {
        self.moves(0, Motion::NONE);
        let unknown = self.unknown_move();
        self.tracing.stated.get_or_insert_default().join(Trail::of_slot(slot), &unknown);
    }

    /// For users' code, which seldom moves pixels: boxes stay, but no mask may rely on them.
    pub(super) fn may_scatter(&mut self) {
        self.tracing.may_scatter = true;
    }

    /// Says that only this one of the filter's inputs, or of a pace's slots, goes on to the output.
    pub fn shows_only(&mut self, input: usize) {
        self.tracing.inputs = Vec::from_iter(self.tracing.inputs.get(input).cloned());
    }

    /// Lets the filter see the boxes with these labels, where they are in `image`.
    pub fn watch_boxes(&mut self, image: &Image, labels: Labels) -> Result<BoxWatch> {
        let (trail, filter) = (self.trail(image), self.owner.clone());
        if let Some(earlier) = &trail.lost_in {
            return Err(anyhow!(
                "`{earlier}` may put a pixel anywhere, so the boxes' places are not known after it. \
                 Put `{filter}` before it."
            ));
        }
        let watch = BoxWatch { filter, labels, trail, current: Arc::default() };
        self.section().watches.push(watch.clone());
        Ok(watch)
    }

    /// The trail of a picture that is known, or that the current filter has made of an input.
    pub(super) fn trail(&self, image: &Image) -> Trail {
        let Tracing { known, inputs, .. } = &self.tracing;
        let exact = known.iter().rfind(|(it, _)| it == image);
        let origin = || self.origin_of(image).map(|index| &inputs[index]);
        exact.or_else(origin).map_or_else(|| self.lost_trail(image), |(_, trail)| trail.clone())
    }

    pub(super) fn set_trail(&mut self, image: &Image, trail: Trail) {
        self.tracing.known.push((image.clone(), trail));
    }

    /// The trails of the pictures that the current filter gives to a pace.
    pub(super) fn trails(&self, images: &[Image]) -> Vec<Trail> {
        let inputs = &self.tracing.inputs;
        let trail = |(index, image): (usize, &Image)| match inputs.get(index) {
            Some((input, trail))
                if inputs.len() == images.len()
                    && self.section_of(input) == self.section_of(image) =>
            {
                trail.clone()
            }
            _ => self.trail(image),
        };
        images.iter().enumerate().map(trail).collect()
    }

    /// Starts the trails of a new section, whose `slots` a pace fills from the pictures `sent`.
    pub(super) fn trace_slots(&mut self, sent: &[Image], slots: &[Image]) {
        let trails = self.trails(sent);
        let start = |(slot, image): (usize, &Image)| {
            let feeders = if sent.len() == slots.len() { &trails[slot..=slot] } else { &trails };
            let lost_in = feeders.iter().find_map(|it| it.lost_in.clone());
            (image.clone(), Trail { lost_in, ..Trail::of_slot(slot) })
        };
        let started = Vec::from_iter(slots.iter().enumerate().map(start));
        self.tracing.known.extend(started.clone());
        match (sent, &started[..], sent.first().and_then(|it| self.origin_of(it))) {
            ([_], [slot], Some(index)) => self.tracing.inputs[index] = slot.clone(),
            _ => self.tracing.inputs = started,
        }
    }

    /// The index of the current filter's input that `image` is, or is likely to be made of.
    fn origin_of(&self, image: &Image) -> Option<usize> {
        let inputs = || self.tracing.inputs.iter().map(|(input, _)| input);
        let is_near = |input| self.section_of(input) == self.section_of(image);
        inputs().position(|input| input == image).or_else(|| inputs().position(is_near))
    }

    /// For a picture in which any frame of its section may show anywhere.
    fn lost_trail(&self, image: &Image) -> Trail {
        let slots = 0..self.plan.sections[self.section_of(image)].slots.len();
        let paths = slots.map(|slot| Path { slot, moves: vec![self.unknown_move()] });
        Trail { paths: paths.collect(), lost_in: Some(self.owner.as_str().into()) }
    }

    fn unknown_move(&self) -> Move {
        Move { filter: self.owner.as_str().into(), motion: Arc::new(|_| None) }
    }
}
