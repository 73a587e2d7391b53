//! Runs one plan on its streams of frames, without waiting for the device.

mod download;
mod flow;
mod frame;
mod host_frame;
mod images;
mod in_flight;
mod inlet;
mod rasters;
mod section;
mod section_run;
mod spill;
mod staging;
mod steps;
mod stores;
mod upload;

use std::collections::BTreeMap;
use std::mem::swap;
use std::sync::Arc;

use anyhow::{Context, Result};

use self::download::Downloader;
use self::flow::{Flow, Progress};
pub use self::host_frame::HostFrame;
pub use self::in_flight::{InFlight, OutputFrame, Report};
use self::inlet::{Frame, Inlet};
use self::section::ReadySection;
use self::spill::Spill;
pub use self::stores::Scratch;
use self::stores::Stores;
use super::Device;
use super::cl::Buffer;
use super::queues::Queues;
use super::work::Work;
use crate::format::{Layout, Moment, Sighting, Timing};
use crate::plan::{FrameSet, Plan, Port, StateSlot};

/// A graph may go on for long without an output frame, and its caller must be able to stop it.
const MAX_MOVES_AT_ONCE: usize = 256;

/// What the caller attaches to a frame. It goes with the frames that are made from that.
pub trait Tag: Clone + Send + Sync + 'static {}

impl<T: Clone + Send + Sync + 'static> Tag for T {}

pub struct Executor<T> {
    device: Device,
    plan: Plan,
    queues: Arc<Queues>,
    stores: Stores,
    inlets: BTreeMap<usize, Inlet>,
    outlets: Vec<Outlet>,
    sections: Vec<ReadySection>,
    flow: Flow,
    /// Whether a frame has been pushed since the last reset.
    has_begun: bool,
    has_due: bool,
    /// The run that comes next.
    due: Option<Progress>,
    /// The size of the buffers that have been made for frames between sections.
    stored_bytes: usize,
    spill: Spill,
    zeros: Option<Arc<Buffer>>,
    tag: std::marker::PhantomData<T>,
}

struct Outlet {
    downloader: Downloader,
    latest: Option<i64>,
    /// Frames up to this time have left an earlier executor.
    shown_until: Option<i64>,
}

/// What an executor needs once nothing is due.
#[derive(Clone, Default)]
pub struct Demand {
    /// The inputs that it waits for.
    pub wanted: Vec<usize>,
    /// The inputs that have ended, or that it reads no more.
    pub ended: Vec<usize>,
    /// Whether all its outputs have ended.
    pub is_finished: bool,
}

impl<T: Tag> Executor<T> {
    /// Compiles the kernels, and has run each once when it returns. `outputs` has the layout of the
    /// frames that leave by each. With `profiling` it reports spans, and is a little slower.
    pub fn new(device: &Device, plan: &Plan, outputs: &[Layout], profiling: bool) -> Result<Self> {
        let mut executor = Self::reusing(Scratch::default(), device, plan, outputs, profiling)?;
        executor.warm_up(false)?;
        Ok(executor)
    }

    /// As `new`, but quick enough to call for each frame: it runs no kernel. It must
    /// [`inherit`](Self::inherit) from the executor whose `scratch` this is, unless that has ended.
    pub fn reusing(
        scratch: Scratch,
        device: &Device,
        plan: &Plan,
        outputs: &[Layout],
        profiling: bool,
    ) -> Result<Self> {
        let plan = plan.lowered(device.dialect.schedule());
        let queues = device.queues(profiling)?;
        let stores = Stores::new(device, &queues, &plan, outputs, scratch)?;
        let sections =
            plan.sections.iter().map(|section| ReadySection::new(device, &plan, section));
        let outlet = |layout: &Layout| Outlet {
            downloader: Downloader::new(device, layout.clone()),
            latest: None,
            shown_until: None,
        };
        let mut executor = Self {
            device: device.clone(),
            queues,
            stores,
            inlets: plan
                .inputs
                .iter()
                .map(|(&number, it)| (number, Inlet::new(device, it.info)))
                .collect(),
            outlets: outputs.iter().map(outlet).collect(),
            sections: sections.collect::<Result<_>>()?,
            flow: Flow::new(&plan),
            has_begun: false,
            has_due: false,
            due: None,
            stored_bytes: 0,
            spill: Spill::default(),
            zeros: None,
            tag: std::marker::PhantomData,
            plan,
        };
        executor.plan.notices.extend(device.compiler_warnings(&executor.plan));
        Ok(executor)
    }

    pub fn scratch(&self) -> Scratch {
        self.stores.scratch.clone()
    }

    /// Runs users' kernels on the whole of a blank frame, as the first frame and as a later one.
    pub fn rehearse(&mut self) -> Result<()> {
        self.warm_up(true)?;
        self.stores.states.iter_mut().for_each(|state| state.is_fresh = false);
        self.warm_up(true)
    }

    /// The plan, as lowered for this device. Its notices include the compiler's warnings.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Call `next` while anything [is due](Self::has_due) before pushing again. A frame after
    /// the end of all inputs starts a new stream.
    pub fn push(
        &mut self,
        input: usize,
        frame: Arc<dyn HostFrame>,
        timing: Timing,
        tag: T,
    ) -> Result<()> {
        if self.inlets.values().all(|inlet| inlet.has_ended) {
            self.reset();
        }
        let inlet = self.inlets.get_mut(&input).context("the plan has no such input")?;
        stores::check_waiting(&self.device, inlet.bytes_in_use())?;
        let sightings = Vec::from_iter(frame.annotations().map(Sighting::new));
        let frame =
            Arc::new(Frame { pixels: inlet.receive::<T>(input, frame), tag: Some(tag), sightings });
        let set = FrameSet {
            frames: vec![Some(frame)],
            moment: Moment { timing, ..Moment::default() },
            measures: None,
        };
        if self.plan.mixes() {
            inlet.remember(&set);
        }
        self.announce(timing.pts);
        self.flow.emit(Port::Input(input), &set);
        Ok(())
    }

    fn announce(&mut self, time: Option<i64>) {
        self.flow.announce(time.unwrap_or(0), !std::mem::replace(&mut self.has_begun, true));
        self.has_due = true;
    }

    /// No more frames come from this input.
    pub fn end_input(&mut self, input: usize) {
        self.inlets.entry(input).and_modify(|inlet| inlet.has_ended = true);
        self.flow.end_input(input);
        self.has_due = true;
    }

    /// No more frames come at all. A stream that has had none is not ended by this.
    pub fn end(&mut self) {
        for input in Vec::from_iter(self.inlets.keys().copied().filter(|_| self.has_begun)) {
            self.end_input(input);
        }
    }

    /// Makes the frames due that only wait for the next. That comes at `next_pts`, if known.
    pub fn pause(&mut self, next_pts: Option<i64>) {
        if self.has_begun {
            self.flow.pause(next_pts.filter(|_| !self.plan.is_positional()));
            self.has_due = true;
        }
    }

    /// Forgets held frames, and all else that came from earlier ones.
    pub fn reset(&mut self) {
        self.flow = Flow::new(&self.plan);
        self.sections.iter_mut().for_each(|section| section.runs = 0);
        for state in &mut self.stores.states {
            (state.is_fresh, state.memory) = (true, Arc::default());
        }
        self.inlets
            .values_mut()
            .for_each(|inlet| (inlet.recent, inlet.has_ended) = ([].into(), false));
        self.outlets
            .iter_mut()
            .for_each(|outlet| (outlet.latest, outlet.shown_until) = (None, None));
        (self.has_begun, self.has_due, self.due) = (false, false, None);
    }

    /// Takes over from an executor of the same device: its frame counts, its pools, its place in
    /// the queues, and what the filters of both plans remember. Unless the plan
    /// [`can_take_held_frames`](Plan::can_take_held_frames), `old` must have been paused.
    pub fn inherit(&mut self, old: &mut Self) {
        self.queues = old.queues.clone();
        for (number, inlet) in &mut self.inlets {
            if let Some(old) = old.inlets.get_mut(number).filter(|old| old.info == inlet.info) {
                swap(inlet, old);
            }
        }
        for (outlet, old) in self.outlets.iter_mut().zip(&mut old.outlets) {
            if outlet.downloader.layout == old.downloader.layout {
                swap(outlet, old);
            }
        }
        if self.plan.can_take_held_frames(&old.plan) {
            swap(&mut self.flow, &mut old.flow);
            (self.has_begun, self.has_due, self.due) = (old.has_begun, old.has_due, old.due.take());
        } else {
            self.replay();
        }
        for (index, section) in self.sections.iter_mut().enumerate() {
            section.runs = old.sections[index.min(old.sections.len() - 1)].runs;
        }
        self.inherit_states(old, |_| true);
    }

    /// Takes over the chosen ones of the states that both plans have.
    pub fn inherit_states(&mut self, old: &mut Self, is_chosen: impl Fn(&StateSlot) -> bool) {
        for (slot, state) in self.stores.states.iter_mut().enumerate() {
            if let Some(old_slot) = self
                .plan
                .inherited_state(slot, &old.plan)
                .filter(|_| is_chosen(&self.plan.states[slot]))
            {
                swap(state, &mut old.stores.states[old_slot]);
            }
        }
    }

    /// Runs the inputs' latest frames again, so that a picture that was on screen stays there.
    fn replay(&mut self) {
        let recent = self
            .inlets
            .iter()
            .flat_map(|(&number, it)| it.recent.iter().map(move |set| (number, set.clone())));
        let recent: Vec<_> = recent.collect();
        for (number, set) in &recent {
            self.announce(self.outlets[0].latest);
            self.flow.emit(Port::Input(*number), set);
            self.outlets.iter_mut().for_each(|outlet| outlet.shown_until = outlet.latest);
        }
        if !self.plan.mixes() {
            self.inlets.values_mut().for_each(|inlet| inlet.recent.clear());
        }
        let exhausted = self.inlets.iter().filter(|(_, inlet)| inlet.has_ended);
        for input in Vec::from_iter(exhausted.map(|(&number, _)| number)) {
            self.end_input(input);
        }
    }

    /// Whether a frame of this output leaves. One that has been moved to before the start does not.
    fn shows(&mut self, output: usize, pts: Option<i64>) -> bool {
        let outlet = &mut self.outlets[output];
        let is_early = pts.is_some_and(|pts| {
            Some(pts) <= outlet.shown_until || (pts < 0 && self.plan.is_positional())
        });
        outlet.latest = outlet.latest.max(pts);
        !is_early
    }

    /// Whether `next` has anything left to do.
    pub fn has_due(&self) -> bool {
        self.has_due
    }

    pub fn demand(&self) -> Demand {
        let wanted = if self.has_begun {
            self.flow.wanted_inputs()
        } else {
            self.inlets.keys().copied().collect()
        };
        Demand { wanted, ended: self.flow.ended_inputs(), is_finished: self.flow.is_finished() }
    }

    /// Enqueues work that is due, up to and including one run that makes output frames.
    #[expect(
        clippy::should_implement_trait,
        reason = "it can fail, and may give more after `None`"
    )]
    pub fn next(&mut self) -> Result<Option<InFlight<T>>> {
        let work = Work::new(&self.device, &self.queues);
        let mut flight = InFlight { work, frames: Vec::new(), reports: Vec::new() };
        for _ in 0..MAX_MOVES_AT_ONCE {
            match self.due.take().map_or_else(|| self.flow.advance(), Ok)? {
                Progress::Run(section, set) if flight.frames.is_empty() => {
                    self.run(section, &set, &mut flight)?
                }
                Progress::Moved => {}
                // Looking ahead tells whether more is due, so that the caller need not wait to ask.
                run @ Progress::Run(..) => {
                    self.due = Some(run);
                    break;
                }
                Progress::Stuck => {
                    self.has_due = false;
                    break;
                }
            }
        }
        for section in self.flow.ended_sections.drain(..) {
            flight.conclude(&self.plan.sections[section], &self.stores);
        }
        Ok((!flight.is_empty()).then_some(flight))
    }
}
