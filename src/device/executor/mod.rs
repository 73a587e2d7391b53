//! Runs one plan on a stream of frames, without waiting for the device.

mod frame;
mod images;
mod in_flight;
mod inlet;
mod outlet;
mod staging;
mod steps;
mod stores;
mod work;

use std::mem::swap;
use std::sync::Arc;

use anyhow::{Context, Result};

use self::frame::{DeviceFrame, Memory};
pub use self::in_flight::{InFlight, OutputFrame, Report};
pub use self::inlet::HostFrame;
use self::inlet::{Arrival, Inlet};
use self::outlet::Outlet;
use self::steps::{ReadyStep, Run};
use self::stores::{Frames, Stores, layout_between};
pub use self::work::Span;
pub(super) use self::work::{Queues, Work};
use super::Device;
use super::cl::{Buffer, Event};
use super::pool::Pool;
use crate::format::{Layout, Moment, Timing};
use crate::plan::{Condition, Due, Pace, Pacer, Plan};

/// `T` is the caller's tag, which goes with a frame to the frames made from it.
pub struct Executor<T> {
    device: Device,
    plan: Plan,
    queues: Arc<Queues>,
    stores: Stores,
    inlet: Inlet,
    outlet: Outlet,
    sections: Vec<ReadySection>,
    /// Frames waiting for the first section, and for each later one.
    arriving: Pacer<(Arc<dyn HostFrame>, T)>,
    passing: Vec<Pacer<(DeviceFrame, T)>>,
    /// The next section to give up its held frame, and the time at which the stream goes on.
    draining: Option<(usize, Option<i64>)>,
}

struct ReadySection {
    steps: Vec<ReadyStep>,
    runs: u64,
    /// For its results, unless it is the last.
    layout: Layout,
    buffers: Pool<Buffer>,
}

impl<T: Clone> Executor<T> {
    /// Compiles the kernels, and has run each once when it returns. `output` is the layout of the
    /// frames that leave. A timed executor reports spans, and is a little slower.
    pub fn new(device: &Device, plan: &Plan, output: Layout, timed: bool) -> Result<Self> {
        let plan = plan.lowered(device.dialect.schedule());
        let queues = Queues::new(device, timed)?;
        let stores = Stores::new(device, &queues, &plan, &output)?;
        let sections = plan.sections.iter().enumerate().map(|(index, section)| {
            let steps = section
                .steps
                .iter()
                .map(|step| ReadyStep::new(device, step))
                .collect::<Result<_>>()?;
            Ok(ReadySection {
                steps,
                runs: 0,
                layout: layout_between(&plan, index),
                buffers: Pool::default(),
            })
        });
        let mut executor = Self {
            device: device.clone(),
            queues,
            stores,
            inlet: Inlet::new(device, plan.input),
            outlet: Outlet::new(device, output),
            sections: sections.collect::<Result<_>>()?,
            arriving: Pacer::new(plan.sections[0].pace),
            passing: plan.sections[1..].iter().map(|section| Pacer::new(section.pace)).collect(),
            draining: None,
            plan,
        };
        executor.warm_up()?;
        Ok(executor)
    }

    /// As lowered for this device.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Call `next` until it gives `None` before pushing again.
    pub fn push(&mut self, frame: Arc<dyn HostFrame>, timing: Timing, tag: T) {
        self.arriving.push((frame, tag), timing);
    }

    /// Makes the held frames due. `next_pts` is that of the frame that follows, if one does.
    pub fn drain(&mut self, next_pts: Option<i64>) {
        self.draining = Some((0, next_pts));
    }

    /// Forgets held frames, and all else that came from earlier ones.
    pub fn reset(&mut self) {
        self.arriving.reset();
        self.passing.iter_mut().for_each(Pacer::reset);
        self.sections.iter_mut().for_each(|section| section.runs = 0);
        self.stores.states.iter_mut().for_each(|state| state.is_fresh = true);
        self.draining = None;
    }

    /// Takes over from an executor of the same device: its frame counts, its pools, its place in
    /// the queues, and the state of the filters that both plans have.
    pub fn inherit(&mut self, old: &mut Self) {
        self.queues = old.queues.clone();
        if self.plan.input == old.plan.input && self.outlet.layout == old.outlet.layout {
            swap(&mut self.inlet, &mut old.inlet);
            swap(&mut self.outlet, &mut old.outlet);
        }
        for (index, section) in self.sections.iter_mut().enumerate() {
            section.runs = old.sections[index.min(old.sections.len() - 1)].runs;
        }
        for (slot, state) in self.plan.states.iter().zip(&mut self.stores.states) {
            if let Some(same) = old.plan.states.iter().position(|other| other.key == slot.key) {
                swap(state, &mut old.stores.states[same]);
            }
        }
    }

    /// Whether `next` has anything left to do.
    pub fn has_due(&self) -> bool {
        self.draining.is_some()
            || self.arriving.has_due()
            || self.passing.iter().any(Pacer::has_due)
    }

    /// Enqueues the work that is due, up to and including one output frame.
    pub fn next(&mut self) -> Result<Option<InFlight<T>>> {
        let work = Work::new(&self.device, &self.queues);
        let mut flight = InFlight { work, frame: None, reports: Vec::new() };
        while flight.frame.is_none() {
            let mut later_first = self.passing.iter_mut().enumerate().rev();
            if let Some((before, due)) =
                later_first.find_map(|(index, pacer)| Some((index, pacer.pop()?)))
            {
                self.run(before + 1, due, Vec::new(), &mut flight)?;
            } else if let Some(due) = self.arriving.pop() {
                self.run_first(due, &mut flight)?;
            } else if !self.drain_a_section() {
                break;
            }
        }
        Ok((!flight.work.is_empty()).then_some(flight))
    }

    fn drain_a_section(&mut self) -> bool {
        let Some((section, next_pts)) = self.draining else { return false };
        match section.checked_sub(1) {
            None => self.arriving.drain(next_pts),
            Some(before) => self.passing[before].drain(next_pts),
        }
        self.draining = (section < self.passing.len()).then_some((section + 1, next_pts));
        true
    }

    fn run_first(
        &mut self,
        due: Due<(Arc<dyn HostFrame>, T)>,
        flight: &mut InFlight<T>,
    ) -> Result<()> {
        let (host_frame, tag) = due.current;
        let Arrival { frame, ready, lent } = self.inlet.admit(&host_frame, &mut flight.work)?;
        let computed = self.run(0, Due::alone((frame, tag), due.timing), ready, flight)?;
        if let Some(region) = lent {
            region
                .take_back(&self.queues.download, &computed)?
                .map(|mapped| flight.work.record(mapped));
        }
        Ok(())
    }

    /// Runs a section and passes its result on. Gives the event of its last step.
    fn run(
        &mut self,
        index: usize,
        due: Due<(DeviceFrame, T)>,
        mut after: Vec<Event>,
        flight: &mut InFlight<T>,
    ) -> Result<Event> {
        let (mut timing, tag) = (due.timing, due.current.1.clone());
        if let Pace::Window(_) = self.plan.sections[index].pace {
            timing.first_field = None;
        }
        if index < self.passing.len() {
            let section = &self.sections[index];
            let buffer = section
                .buffers
                .take(|_| true, || self.device.context().buffer(section.layout.size))?;
            let result = DeviceFrame::new(Memory::Pooled(Arc::new(buffer)), &section.layout);
            let computed = self.compute(index, &due, &result, after, flight)?;
            self.passing[index].push((result, tag), timing);
            return Ok(computed);
        }
        let mut departure = self.outlet.open(&mut flight.work)?;
        after.append(&mut departure.ready);
        let computed = self.compute(index, &due, &departure.frame, after, flight)?;
        self.outlet.close(&departure, computed.clone(), &mut flight.work)?;
        flight.frame = Some((departure.block, timing, tag));
        Ok(computed)
    }

    fn compute(
        &mut self,
        index: usize,
        due: &Due<(DeviceFrame, T)>,
        output: &DeviceFrame,
        mut after: Vec<Event>,
        flight: &mut InFlight<T>,
    ) -> Result<Event> {
        let Self { device, plan, stores, sections, .. } = self;
        let section = &mut sections[index];
        let moment =
            Moment { number: section.runs, timing: due.timing, second_field: due.second_field };
        section.runs += 1;
        let holds = |when: Option<Condition>| {
            when.is_none_or(|it| plan.conditions[it.index](&moment) == it.holds)
        };

        let frames = Frames { inputs: [&due.previous.0, &due.current.0, &due.next.0], output };
        let InFlight { work, reports, .. } = flight;
        let mut run = Run { device, plan, stores, frames, moment, work, reports };
        let mut last = None;
        let mut steps = section.steps.iter_mut().filter(|step| holds(step.when)).peekable();
        while let Some(step) = steps.next() {
            last = step.enqueue(&mut run, &std::mem::take(&mut after), steps.peek().is_none())?;
        }
        self.queues.compute.flush()?;

        for (slot, state) in
            plan.states.iter().zip(&mut stores.states).filter(|(slot, _)| slot.section == index)
        {
            swap(&mut state.previous, &mut state.next);
            state.is_fresh = !holds(slot.when);
        }
        last.context("a section of the plan has no step")
    }

    fn warm_up(&mut self) -> Result<()> {
        let Self { device, plan, stores, sections, queues, .. } = self;
        let blank = |layout: &Layout| {
            device
                .zeroed_buffer(layout.size)
                .map(|buffer| DeviceFrame::new(Memory::Own(Arc::new(buffer)), layout))
        };
        let mut work = Work::new(device, queues);
        let mut input = blank(&Layout::aligned(&plan.input, 4))?;
        let last = sections.len() - 1;
        for (index, section) in sections.iter_mut().enumerate() {
            let output = blank(if index == last { &self.outlet.layout } else { &section.layout })?;
            let (frames, moment) =
                (Frames { inputs: [&input; 3], output: &output }, Moment::default());
            let mut run = Run {
                device,
                plan,
                stores,
                frames,
                moment,
                work: &mut work,
                reports: &mut Vec::new(),
            };
            section.steps.iter_mut().try_for_each(|step| step.warm_up(&mut run))?;
            input = output;
        }
        queues.compute.flush()?;
        work.finish().map(drop)
    }
}
