//! Starting sections, and passing pictures from one to another.

use std::sync::Arc;

use super::pace::{Lookahead, Rule};
use super::{
    Action, Arg, DEFAULT_RATE, Describe, Edit, Fields, Image, Length, Outlet, Pace, Plane, Planner,
    Pointwise, Port, RateRule, Section, Slot, Step, Storage, Trail, frames_within,
};
use crate::format::{PixelFormat, VideoInfo};

/// What the planner knows of a section beyond what the plan keeps.
#[derive(Default)]
pub(super) struct Draft {
    /// The picture in each slot.
    pub images: Vec<Image>,
    /// Whether more than one filter may take its pictures.
    is_shared: bool,
    /// The frames that are held back on the way to it.
    pub delay: usize,
    /// The pictures that it already passes on.
    sent: Vec<(Vec<Plane>, Port)>,
}

/// Three frames in a row. At either end of the stream, `current` stands in for the missing one.
pub struct Window {
    pub previous: Image,
    pub current: Image,
    pub next: Image,
}

impl Window {
    /// A component's previous, current and next plane.
    pub fn planes(&self, component: usize) -> [Plane; 3] {
        [&self.previous, &self.current, &self.next].map(|image| image.planes[component])
    }
}

impl Planner {
    pub(super) fn section_of(&self, image: &Image) -> usize {
        self.plan.stores[image.planes[0].store].section
    }

    /// Adds the steps that follow to the section of `image`. A filter starts in its first input's.
    pub fn work_on(&mut self, image: &Image) {
        (self.current, self.depth) = (self.section_of(image), image.info.format.depth);
    }

    pub fn length(&self, image: &Image) -> Length {
        self.plan.sections[self.section_of(image)].length
    }

    /// The first input of the whole graph.
    pub fn first_input(&self) -> VideoInfo {
        self.plan.input()
    }

    /// How many frames a stream has, as far as can be told.
    pub fn frame_count(&self, image: &Image) -> Option<usize> {
        let length = self.length(image).map(Some).known()?;
        Some(frames_within(length, image.info.rate.unwrap_or(DEFAULT_RATE)).max(1) as usize)
    }

    /// Whether a stream's first frame is known to be at time 0.
    pub fn starts_at_zero(&self, image: &Image) -> bool {
        let source = self.plan.sections[self.section_of(image)].source;
        matches!(source, Port::Input(number) if self.plan.inputs[&number].is_live)
    }

    /// Whether the current filter has `enable=`.
    pub fn is_switched(&self) -> bool {
        self.when.is_some()
    }

    /// Says that the picture, or another of its section, goes to more than one filter.
    pub fn share(&mut self, image: &Image) {
        let section = self.section_of(image);
        self.drafts[section].is_shared = true;
    }

    /// Holds each frame back until the next has come. The frames that leave are progressive.
    pub fn window(&mut self, input: &Image, fields: Fields) -> Window {
        let pace = Pace::new(Lookahead::new(Rule::Window(fields)), Edit::None);
        let images =
            self.pace(std::slice::from_ref(input), pace.storing(2).delaying(1).with_slots(3));
        let [previous, current, next] = images.try_into().expect("a window has three slots");
        self.section().deinterlaces = true;
        self.shows_only(1);
        self.bypass = Some(current.clone());
        Window { previous, current, next }
    }

    /// Drops and repeats frames to get a constant rate.
    pub fn retime(&mut self, input: &Image, rule: RateRule) -> Image {
        let repeats = input.info.rate.is_some_and(|rate| rate < rule.rate);
        let pace = Pace::new(Lookahead::new(Rule::Rate(rule)), Edit::None);
        let mut output = self.pace_one(input, pace.delaying(1).repeating(repeats));
        output.info.rate = Some(rule.rate);
        output
    }

    /// As [`pace`](Self::pace), for one picture in and one out.
    pub fn pace_one(&mut self, input: &Image, pace: Pace) -> Image {
        self.pace(std::slice::from_ref(input), pace).remove(0)
    }

    /// Returns the pictures in the slots of the sets that `pace` makes of `inputs`.
    pub fn pace(&mut self, inputs: &[Image], pace: Pace) -> Vec<Image> {
        let only_selects = !pace.repeats && pace.stores == 0 && pace.slots.is_none();
        if let [input] = inputs
            && only_selects
            && self.is_time_invariant(self.section_of(input))
        {
            // The pace goes ahead of the section, so no work is done on a frame that it drops.
            self.work_on(input);
            let Section { source, length, .. } = *self.section();
            self.section().length = pace.length.unwrap_or(length);
            self.drafts[self.current].delay += pace.delay;
            self.section().source = self.add_pace(pace, vec![source]);
            return inputs.to_vec();
        }
        let mut forwarded: Vec<_> = inputs.iter().map(|it| self.forwarded(it, &pace)).collect();
        let packing = |it: &Option<(Port, Option<PixelFormat>)>| it.and_then(|it| it.1);
        if pace.slots.is_some() && forwarded.iter().any(|it| packing(it) != packing(&forwarded[0]))
        {
            forwarded.iter_mut().for_each(|it| _ = it.take_if(|it| it.1.is_some()));
        }
        let sent = inputs
            .iter()
            .zip(self.trails(inputs))
            .zip(forwarded)
            .map(|((it, trail), own)| own.unwrap_or_else(|| (self.send(it, trail), None)));
        let sent = sent.collect();
        self.start_section(inputs, sent, pace)
    }

    /// As [`pace_one`](Self::pace_one), for a pacer that needs to know something of the pixels.
    /// `describe` makes each frame's [measures](super::FrameSet::measures) of the small `plane`.
    pub fn pace_by_measures(
        &mut self,
        input: &Image,
        plane: Plane,
        describe: Arc<Describe>,
        pace: Pace,
    ) -> Image {
        self.add(Action::ReadBack(self.measures(plane, describe)));
        self.pace_by_reports(input, pace)
    }

    /// As [`pace_by_measures`](Self::pace_by_measures), with the reports that were planned last as
    /// the measures.
    pub fn pace_by_reports(&mut self, input: &Image, pace: Pace) -> Image {
        let Section { steps, outlets, .. } = self.section();
        let Some(Step { action: Action::ReadBack(read_back), .. }) = steps.last_mut() else {
            panic!("the step before a pace by reports is their read-back");
        };
        read_back.outlet = Some(outlets.len());
        self.drafts[self.current].sent.clear();
        let port = self.send(input, self.trail(input));
        let pace = Pace { delay: pace.delay + 1, ..pace };
        self.start_section(std::slice::from_ref(input), vec![(port, None)], pace).remove(0)
    }

    fn add_pace(&mut self, mut pace: Pace, sources: Vec<Port>) -> Port {
        (pace.sources, pace.owner, pace.filter) =
            (sources, self.owner.clone(), self.plan.filters.len());
        self.plan.paces.push(pace);
        Port::Pace(self.plan.paces.len() - 1)
    }

    /// Returns the source of the picture's section and how its frames are packed, if the picture is
    /// still the one that came from there. Upstream's frames are not kept where they could pile up,
    /// since its pool may be small.
    fn forwarded(&self, image: &Image, pace: &Pace) -> Option<(Port, Option<PixelFormat>)> {
        let index = self.section_of(image);
        let (section, draft) = (&self.plan.sections[index], &self.drafts[index]);
        let ([slot], [own]) = (&section.slots[..], &draft.images[..]) else { return None };
        let may_pile_up = slot.packing.is_some() && (draft.is_shared || pace.stores > 0);
        (own.planes == image.planes && !may_pile_up).then_some((section.source, slot.packing))
    }

    /// Has the picture's section pass it on, with a plane for each component.
    fn send(&mut self, image: &Image, trail: Trail) -> Port {
        self.work_on(image);
        let (section, outlet) = (self.current, self.section().outlets.len());
        if let Some((_, port)) = self.drafts[section].sent.iter().find(|it| it.0 == image.planes) {
            return *port;
        }
        self.section().outlets.push(Outlet { trail, ..Outlet::default() });
        image.planes.iter().for_each(|&plane| self.deliver(plane));
        self.drafts[section].sent.push((image.planes.clone(), Port::Outlet { section, outlet }));
        Port::Outlet { section, outlet }
    }

    fn start_section(
        &mut self,
        inputs: &[Image],
        sent: Vec<(Port, Option<PixelFormat>)>,
        pace: Pace,
    ) -> Vec<Image> {
        let delays = inputs.iter().map(|image| self.drafts[self.section_of(image)].delay);
        let delay = delays.max().unwrap_or(0) + pace.delay;
        let length = pace.length.or(inputs.first().map(|it| self.length(it))).unwrap_or_default();
        let feeds = pace.slots.map_or(Vec::from_iter(0..inputs.len()), |count| vec![0; count]);
        let source = self.add_pace(pace, sent.iter().map(|&(port, _)| port).collect());
        self.open_section(source, length);
        self.drafts[self.current].delay = delay;
        let images: Vec<_> =
            feeds.into_iter().map(|it| self.add_slot(&inputs[it], sent[it].1)).collect();
        self.trace_slots(inputs, &images);

        // `enable=` is tested in the new section, so it cannot switch off what leads up to that.
        let steps = self.plan.sections.iter_mut().flat_map(|section| &mut section.steps);
        steps.filter(|step| step.when == self.when).for_each(|step| step.when = None);
        images.first().inspect(|first| self.work_on(first));
        self.bypass = images.first().cloned();
        images
    }

    pub(super) fn open_section(&mut self, source: Port, length: Length) {
        self.current = self.plan.sections.len();
        let (slots, steps, outlets) = (Vec::new(), Vec::new(), Vec::new());
        self.plan.sections.push(Section {
            source,
            length,
            deinterlaces: false,
            slots,
            steps,
            outlets,
            watches: Vec::new(),
        });
        self.drafts.push(Draft::default());
    }

    /// Adds a slot for pictures `like` this one, which come in the format `packing` or else as planes.
    pub(super) fn add_slot(&mut self, like: &Image, packing: Option<PixelFormat>) -> Image {
        let (slot, first_store) = (self.section().slots.len(), self.plan.stores.len());
        let shapes: Vec<_> = match packing {
            Some(format) => super::packing::shapes(&VideoInfo { format, ..like.info }),
            None => like.planes.iter().map(|it| (it.width, it.height, it.sample)).collect(),
        };
        let memory = shapes.into_iter().enumerate().map(|(plane, (width, height, sample))| {
            self.store(Storage::Input { slot, plane }, width, height, sample)
        });
        let memory: Vec<Plane> = memory.collect();
        let stores = (first_store..self.plan.stores.len()).collect();
        self.section().slots.push(Slot { stores, packing });
        let planes = match packing {
            Some(format) => self.unpack(&VideoInfo { format, ..like.info }, &memory),
            None => memory,
        };
        let image = Image { info: like.info, planes };
        self.drafts[self.current].images.push(image.clone());
        image
    }

    /// Whether each of a section's frames depends on its own pixels alone, and has no other effect.
    fn is_time_invariant(&self, index: usize) -> bool {
        let depends_on_time = |step: &Step| match &step.action {
            _ if step.when.is_some() => true,
            Action::Pass(pass) | Action::Pointwise(Pointwise { call: pass, .. }) => {
                pass.args.iter().any(|arg| matches!(arg, Arg::PerFrame(..) | Arg::Upload(_)))
            }
            Action::Images(_) | Action::ReadBack(_) => true,
            Action::Stencil { .. } => false,
        };
        !self.drafts[index].is_shared
            && !self.plan.states.iter().any(|state| state.section == index)
            && !self.plan.sections[index].steps.iter().any(depends_on_time)
    }
}
