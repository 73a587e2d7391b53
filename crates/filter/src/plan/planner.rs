//! What a filter calls to describe its work.

use std::path::PathBuf;
use std::sync::Arc;

use bytemuck::Pod;

use super::packing::Deinterleaved;
use super::{
    Action, Arg, Author, Condition, Fields, Image, KernelSource, Pace, PassBuilder, PerFrame, Plan,
    Plane, PlannedFilter, Position, Program, RateRule, ReadBack, ReportFields, Sample, Schedule,
    Section, State, StateSlot, Stencil, StencilPlanes, Step, Storage, Store,
};
use crate::format::{Moment, VideoInfo};

pub struct Planner {
    pub(super) plan: Plan,
    /// The input frame's planes as they lie in memory.
    pub(super) input_planes: Vec<Plane>,
    /// The input frame with one plane for each component.
    pub(super) input_components: Vec<Plane>,
    pub(super) owner: String,
    pub(super) deinterleaved: Vec<Deinterleaved>,
    depth: u32,
    pub(super) when: Option<Condition>,
    only_for: Option<Schedule>,
    /// The picture that leaves the current filter while `enable=` has it switched off.
    bypass: Option<Image>,
}

/// Three frames in a row. At either end of the stream, `current` stands in for the missing one.
pub struct Window {
    pub previous: Image,
    pub current: Image,
    pub next: Image,
}

impl Section {
    fn new(pace: Pace, input: VideoInfo) -> Self {
        Self { pace, input, steps: Vec::new(), results: Vec::new() }
    }
}

impl Planner {
    /// Starts a plan, and gives the picture that enters the first filter.
    pub fn new(input: &VideoInfo) -> (Self, Image) {
        let plan = Plan {
            input: *input,
            output: *input,
            notices: Vec::new(),
            frames_held: 0,
            stores: Vec::new(),
            states: Vec::new(),
            filters: Vec::new(),
            conditions: Vec::new(),
            sections: vec![Section::new(Pace::Each, *input)],
        };
        let mut planner = Self {
            plan,
            input_planes: Vec::new(),
            input_components: Vec::new(),
            deinterleaved: Vec::new(),
            owner: "input".to_owned(),
            depth: input.format.depth,
            when: None,
            only_for: None,
            bypass: None,
        };
        let image = planner.unpack_input();
        (planner, image)
    }

    /// Starts the filter whose steps follow. Its `identity` tells it from other filters across a
    /// live change, and `text` is all of it, with the options.
    pub fn begin_filter(&mut self, title: &str, identity: String, text: String, input: &VideoInfo) {
        let section = self.plan.sections.len() - 1;
        self.plan.filters.push(PlannedFilter { identity, text, section });
        self.begin(title, input);
    }

    fn begin(&mut self, owner: &str, input: &VideoInfo) {
        owner.clone_into(&mut self.owner);
        self.depth = input.format.depth;
    }

    pub fn finish(mut self, output: &Image) -> Plan {
        self.begin("output", &output.info);
        self.pack_output(output);
        self.plan.output = output.info;
        self.plan
    }

    pub fn notice(&mut self, text: impl Into<String>) {
        self.plan.notices.push(text.into());
    }

    pub fn plane(&mut self, width: usize, height: usize, sample: Sample) -> Plane {
        self.store(Storage::Scratch, width, height, sample)
    }

    pub fn plane_like(&mut self, other: Plane) -> Plane {
        self.plane(other.width, other.height, other.sample)
    }

    pub fn image(&mut self, info: VideoInfo) -> Image {
        self.image_in(info, |_| Storage::Scratch)
    }

    /// A plane that is uploaded once, from tightly packed rows.
    pub fn constant<T: Pod>(
        &mut self,
        width: usize,
        height: usize,
        sample: Sample,
        rows: &[T],
    ) -> Plane {
        let bytes: &[u8] = bytemuck::cast_slice(rows);
        assert_eq!(bytes.len(), width * height * sample.bytes(), "a constant plane's size");
        self.store(Storage::Constant(bytes.into()), width, height, sample)
    }

    /// A plane that lasts to the next frame. It is fresh at the start, after a seek, and after the
    /// filter was switched off; a live change [may keep it](Plan::inherited_state).
    pub fn state(&mut self, width: usize, height: usize, sample: Sample) -> State {
        let filter = self.plan.filters.len() - 1;
        let ordinal = self.plan.states.iter().filter(|state| state.filter == filter).count();
        let key = format!("{ordinal}: {width}x{height} {} {}", sample.name(), self.depth);
        let slot = self.plan.states.len();
        self.plan.states.push(StateSlot {
            key,
            filter,
            section: self.plan.sections.len() - 1,
            when: self.when,
        });
        let [previous, next] = [Position::Previous, Position::Next]
            .map(|position| self.store(Storage::State { slot, position }, width, height, sample));
        State { previous, next, slot }
    }

    pub fn pass(&mut self, source: &KernelSource, entry: &str) -> PassBuilder<'_> {
        let program = Program::built_in(source, self.depth);
        PassBuilder::new(self, program, entry)
    }

    /// A pass of a user's code, which gets no prelude and no defines.
    pub fn users_pass(&mut self, source: &KernelSource, entry: &str) -> PassBuilder<'_> {
        PassBuilder::new(self, Program::users(source, Author::User), entry)
    }

    pub fn stencil(&mut self, mut stencil: Stencil, from: Plane) -> Plane {
        let to = self.plane_like(from);
        (stencil.owner, stencil.depth) = (self.owner.clone(), self.depth);
        self.add(Action::Stencil {
            stages: vec![stencil],
            planes: vec![StencilPlanes { from, to, step: 1, passthrough: 0 }],
        });
        to
    }

    /// Calls `steps` once for each schedule, where the best algorithms differ.
    pub fn by_schedule(&mut self, mut steps: impl FnMut(&mut Self, Schedule)) {
        for schedule in [Schedule::Cpu, Schedule::Gpu] {
            self.only_for = Some(schedule);
            steps(self, schedule);
        }
        self.only_for = None;
    }

    /// Sends a small plane to the host with each frame, where `describe` makes a report of it.
    pub fn read_back(
        &mut self,
        plane: Plane,
        name: &'static str,
        file: Option<PathBuf>,
        describe: impl Fn(&[u8], &Moment) -> ReportFields + Send + Sync + 'static,
    ) {
        self.add(Action::ReadBack(ReadBack { plane, name, file, describe: Arc::new(describe) }));
    }

    /// Holds each frame back until the next has come. The frames that leave are progressive.
    pub fn window(&mut self, input: &Image, fields: Fields) -> Window {
        self.start_section(input, Pace::Window(fields));
        let [previous, current, next] = [Position::Previous, Position::Current, Position::Next]
            .map(|position| self.image_in(input.info, |plane| Storage::Input { position, plane }));
        self.bypass = Some(current.clone());
        Window { previous, current, next }
    }

    /// Drops and repeats frames to get a constant rate. If no earlier filter depends on time, frames
    /// are dropped before they are uploaded.
    pub fn retime(&mut self, input: &Image, rule: RateRule) -> Image {
        let info = VideoInfo { rate: Some(rule.rate), ..input.info };
        let repeats = input.info.rate.is_some_and(|rate| rate < rule.rate);
        if self.is_time_invariant() && !repeats {
            self.plan.sections[0].pace = Pace::Rate(rule);
            self.plan.frames_held += 1;
            return Image { info, planes: input.planes.clone() };
        }
        self.start_section(input, Pace::Rate(rule));
        let output =
            self.image_in(info, |plane| Storage::Input { position: Position::Current, plane });
        self.bypass = Some(output.clone());
        output
    }

    /// Plans `filter` so that it runs only on frames that pass `test`; the others go by unchanged.
    /// The caller must discard the plan if the result differs from `input` in size or format.
    pub fn enabled<E>(
        &mut self,
        input: &Image,
        test: PerFrame<bool>,
        filter: impl FnOnce(&mut Self) -> Result<Image, E>,
    ) -> Result<Image, E> {
        let index = self.plan.conditions.len();
        self.plan.conditions.push(test);
        let (first_store, deinterleaved) = (self.plan.stores.len(), self.deinterleaved.len());
        self.when = Some(Condition { index, holds: true });
        self.bypass = None;
        let mut output = filter(self)?;
        // An interleaved form that the filter offers would be stale while it is switched off.
        self.deinterleaved.truncate(deinterleaved);

        let bypass = self.bypass.take().unwrap_or_else(|| input.clone());
        let mut claimed = Vec::new();
        for (plane, &unfiltered) in output.planes.iter_mut().zip(&bypass.planes) {
            if *plane == unfiltered {
                continue;
            }
            if plane.store < first_store
                || !self.is_whole_scratch(*plane)
                || claimed.contains(plane)
            {
                self.when = Some(Condition { index, holds: true });
                let own = self.plane_like(*plane);
                self.copy(*plane, own);
                *plane = own;
            }
            claimed.push(*plane);
            self.when = Some(Condition { index, holds: false });
            self.copy(unfiltered, *plane);
        }
        self.when = None;
        Ok(output)
    }

    pub(super) fn add(&mut self, action: Action) {
        let step =
            Step { owner: self.owner.clone(), action, when: self.when, only_for: self.only_for };
        self.section().steps.push(step);
    }

    pub(super) fn section(&mut self) -> &mut Section {
        self.plan.sections.last_mut().expect("a plan has a section")
    }

    pub(super) fn store(
        &mut self,
        storage: Storage,
        width: usize,
        height: usize,
        sample: Sample,
    ) -> Plane {
        let store = Store { storage, width, height, sample };
        let plane = store.whole(self.plan.stores.len());
        self.plan.stores.push(store);
        plane
    }

    pub(super) fn is_whole(&self, plane: Plane) -> bool {
        self.plan.stores[plane.store].whole(plane.store) == plane
    }

    pub(super) fn is_whole_scratch(&self, plane: Plane) -> bool {
        self.is_whole(plane) && self.plan.stores[plane.store].storage == Storage::Scratch
    }

    fn image_in(&mut self, info: VideoInfo, storage: impl Fn(usize) -> Storage) -> Image {
        let planes = (0..info.format.components.len()).map(|component| {
            let (width, height) = info.component_size(component);
            self.store(storage(component), width, height, Sample::of(info.format))
        });
        Image { info, planes: planes.collect() }
    }

    fn start_section(&mut self, input: &Image, pace: Pace) {
        let when = self.when.take();
        input.planes.iter().for_each(|&plane| self.deliver(plane));
        self.when = when;
        self.plan.sections.push(Section::new(pace, input.info));
        self.plan.filters.last_mut().expect("a filter starts the section").section += 1;
        self.plan.frames_held += 1;
    }

    /// Whether each frame so far depends on its own pixels alone, and has no other effect.
    fn is_time_invariant(&self) -> bool {
        let [section] = &self.plan.sections[..] else { return false };
        let depends_on_time = |step: &Step| match &step.action {
            Action::Pass(pass) => pass.args.iter().any(|arg| matches!(arg, Arg::PerFrame(..))),
            Action::Images(_) | Action::ReadBack(_) => true,
            Action::Stencil { .. } | Action::Copy { .. } => false,
        };
        section.pace == Pace::Each
            && self.plan.states.is_empty()
            && self.plan.conditions.is_empty()
            && !section.steps.iter().any(depends_on_time)
    }
}
