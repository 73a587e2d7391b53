//! What a filter calls to describe its work.

use std::any::Any;

use bytemuck::Pod;

use super::packing::Deinterleaved;
use super::positions::Tracing;
use super::sections::Draft;
use super::{
    Action, Author, Condition, Image, InputStream, KernelSource, Outlet, OutputStream, PassBuilder,
    PerFrame, Plan, Plane, PlannedFilter, Port, Position, Program, Sample, Schedule, Section,
    State, StateSlot, Stencil, StencilPlanes, Step, Storage, Store, UserCode,
};
use crate::format::VideoInfo;

#[derive(Default)]
pub struct Planner {
    pub(super) plan: Plan,
    pub(super) drafts: Vec<Draft>,
    /// The section to which steps are added.
    pub(super) current: usize,
    pub(super) owner: String,
    pub(super) deinterleaved: Vec<Deinterleaved>,
    /// What filters have noted about their pictures, for the filters that follow.
    notes: Vec<(Image, Box<dyn Any>)>,
    pub(super) depth: u32,
    pub(super) when: Option<Condition>,
    only_for: Option<Schedule>,
    /// The picture that leaves the current filter while `enable=` has it switched off.
    pub(super) bypass: Option<Image>,
    pub(super) tracing: Tracing,
}

impl Planner {
    /// Adds an input to the plan, and gives its picture.
    pub fn input(&mut self, number: usize, stream: InputStream) -> Image {
        self.plan.inputs.insert(number, stream);
        self.open_section(Port::Input(number), stream.length);
        (self.owner, self.depth) = ("input".into(), stream.info.format.depth);
        let like = Image { info: stream.info, planes: Vec::new() };
        let image = self.add_slot(&like, Some(stream.info.format));
        self.trace_slots(&[], std::slice::from_ref(&image));
        image
    }

    /// Plans one filter. Its `identity` tells it from other filters across a live change, and
    /// `text` is all of it, with the options.
    pub fn filter<T>(
        &mut self,
        title: &str,
        identity: String,
        text: String,
        plan: impl FnOnce(&mut Self) -> T,
    ) -> T {
        title.clone_into(&mut self.owner);
        let outcome = plan(self);
        self.plan.filters.push(PlannedFilter { identity, text, section: self.current });
        outcome
    }

    pub fn finish(mut self, outputs: &[Image]) -> Plan {
        self.owner = "output".into();
        for (number, image) in outputs.iter().enumerate() {
            self.work_on(image);
            let outlet =
                Outlet { stores: Vec::new(), output: Some(number), trail: self.trail(image) };
            self.section().outlets.push(outlet);
            self.pack_output(image);
            self.plan.outputs.push(OutputStream { info: image.info, section: self.current });
            self.plan.frames_held = self.plan.frames_held.max(self.drafts[self.current].delay);
        }
        self.plan
    }

    pub fn notice(&mut self, text: impl Into<String>) {
        self.plan.notices.push(text.into());
    }

    /// For a filter whose input may have to wait for the end of a stream of any length.
    pub fn allow_spilling(&mut self) {
        self.plan.may_spill = true;
    }

    pub fn plane(&mut self, width: usize, height: usize, sample: Sample) -> Plane {
        self.store(Storage::Scratch, width, height, sample)
    }

    pub fn plane_like(&mut self, other: Plane) -> Plane {
        self.plane(other.width, other.height, other.sample)
    }

    pub fn image(&mut self, info: VideoInfo) -> Image {
        let planes = (0..info.format.components.len()).map(|component| {
            let (width, height) = info.component_size(component);
            self.plane(width, height, Sample::of(info.format))
        });
        Image { info, planes: planes.collect() }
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
        let filter = self.plan.filters.len();
        let ordinal = self.plan.states.iter().filter(|state| state.filter == filter).count();
        self.named_state(&ordinal.to_string(), width, height, sample)
    }

    /// As [`state`](Self::state), for a filter whose states may come and go in a live change.
    pub fn named_state(
        &mut self,
        name: &str,
        width: usize,
        height: usize,
        sample: Sample,
    ) -> State {
        let filter = self.plan.filters.len();
        let key = format!("{name}: {width}x{height} {} {}", sample.name(), self.depth);
        let slot = self.plan.states.len();
        self.plan.states.push(StateSlot {
            key,
            filter,
            section: self.current,
            when: self.when,
            outlasts_caps: false,
        });
        let [previous, next] = [Position::Previous, Position::Next]
            .map(|position| self.store(Storage::State { slot, position }, width, height, sample));
        State { previous, next, slot }
    }

    /// Says that a state still holds when the input's size or format changes.
    pub fn keep_across_caps(&mut self, state: State) {
        self.plan.states[state.slot].outlasts_caps = true;
    }

    pub fn pass(&mut self, source: &KernelSource, entry: &str) -> PassBuilder<'_> {
        let program = Program::built_in(source, self.depth);
        PassBuilder::new(self, program, entry)
    }

    /// A pass of a user's code, which gets `preamble` in place of the prelude and the defines.
    pub fn users_pass(
        &mut self,
        preamble: &[KernelSource],
        code: &UserCode,
        entry: &str,
    ) -> PassBuilder<'_> {
        self.may_scatter();
        let pass = PassBuilder::new(self, Program::users(code, Author::User), entry);
        preamble.iter().fold(pass, PassBuilder::include)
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

    /// Records how `image` was made, such as from which other picture. If later filters all start
    /// from there instead, lowering drops the work on `image`.
    pub fn add_note(&mut self, image: &Image, note: impl Any) {
        // While `enable=` has a filter switched off, the note would be false.
        if self.when.is_none() {
            self.notes.push((image.clone(), Box::new(note)));
        }
    }

    /// Returns the latest note of this type on `image`.
    pub fn note<T: Any + Clone>(&self, image: &Image) -> Option<T> {
        let mut notes = self.notes.iter().rev().filter(|(it, _)| it == image);
        notes.find_map(|(_, note)| note.downcast_ref().cloned())
    }

    /// Notes that `image` is only `original` converted.
    pub fn offer_original(&mut self, image: &Image, original: Image) {
        self.add_note(image, original);
    }

    /// Returns the picture that `image` was converted from, if one was offered.
    pub fn original(&self, image: &Image) -> Option<Image> {
        self.note(image)
    }

    /// Calls `steps` once for each schedule, where the best algorithms differ.
    pub fn by_schedule(&mut self, mut steps: impl FnMut(&mut Self, Schedule)) {
        for schedule in [Schedule::Cpu, Schedule::Gpu] {
            self.only_for = Some(schedule);
            steps(self, schedule);
        }
        self.only_for = None;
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

        let trail = self.trail(&output);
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
        self.set_trail(&output, trail);
        Ok(output)
    }

    pub(super) fn add(&mut self, action: Action) {
        let step =
            Step { owner: self.owner.clone(), action, when: self.when, only_for: self.only_for };
        self.section().steps.push(step);
    }

    pub(super) fn section(&mut self) -> &mut Section {
        &mut self.plan.sections[self.current]
    }

    pub(super) fn store(
        &mut self,
        storage: Storage,
        width: usize,
        height: usize,
        sample: Sample,
    ) -> Plane {
        let store = Store { storage, section: self.current, width, height, sample };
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
}
