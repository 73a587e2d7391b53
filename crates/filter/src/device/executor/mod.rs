//! Runs one plan on a stream of frames, without waiting for the device.

mod download;
mod frame;
mod host_frame;
mod images;
mod in_flight;
mod section_run;
mod staging;
mod steps;
mod stores;
mod upload;

use std::mem::swap;
use std::sync::Arc;

use anyhow::{Context, Result};

use self::download::Downloader;
use self::frame::{DeviceFrame, FrameMemory};
pub use self::host_frame::HostFrame;
pub use self::in_flight::{InFlight, OutputFrame, Report};
use self::section_run::SectionRun;
use self::steps::ReadyStep;
use self::stores::{SectionFrames, Stores, layout_between};
use self::upload::{Uploaded, Uploader};
use super::Device;
use super::cl::{Buffer, Event};
use super::pool::Pool;
use super::queues::Queues;
use super::work::Work;
use crate::format::{Layout, Moment, Timing};
use crate::plan::{Condition, Due, Pace, Pacer, Plan};

/// `T` is the caller's tag, which goes with a frame to the frames made from it.
pub struct Executor<T> {
    device: Device,
    plan: Plan,
    queues: Arc<Queues>,
    stores: Stores,
    uploader: Uploader,
    downloader: Downloader,
    sections: Vec<ReadySection>,
    /// The frames that wait for the first section.
    input_pacer: Pacer<(Arc<dyn HostFrame>, T)>,
    /// The frames that wait for each later section.
    later_pacers: Vec<Pacer<(DeviceFrame, T)>>,
    draining: Option<Drain>,
}

/// A drain that is on its way through the sections.
#[derive(Clone, Copy)]
struct Drain {
    /// The next section to release its held frame.
    section: usize,
    /// The time at which the stream goes on, if it does.
    next_pts: Option<i64>,
}

struct ReadySection {
    steps: Vec<ReadyStep>,
    runs: u64,
    /// The layout of the frames that it passes on. The last section writes the output instead.
    layout: Layout,
    buffers: Pool<Buffer>,
}

impl<T: Clone> Executor<T> {
    /// Compiles the kernels, and has run each once when it returns. `output` is the layout of the
    /// frames that leave. With `profiling` it reports spans, and is a little slower.
    pub fn new(device: &Device, plan: &Plan, output: Layout, profiling: bool) -> Result<Self> {
        let plan = plan.lowered(device.dialect.schedule());
        let queues = device.queues(profiling)?;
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
            uploader: Uploader::new(device, plan.input),
            downloader: Downloader::new(device, output),
            sections: sections.collect::<Result<_>>()?,
            input_pacer: Pacer::new(plan.sections[0].pace),
            later_pacers: plan.sections[1..]
                .iter()
                .map(|section| Pacer::new(section.pace))
                .collect(),
            draining: None,
            plan,
        };
        executor.warm_up()?;
        Ok(executor)
    }

    /// The plan, as lowered for this device.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Call `next` until it gives `None` before pushing again.
    pub fn push(&mut self, frame: Arc<dyn HostFrame>, timing: Timing, tag: T) {
        self.input_pacer.push((frame, tag), timing);
    }

    /// Makes the held frames due. `next_pts` is that of the frame that follows, if one does.
    pub fn drain(&mut self, next_pts: Option<i64>) {
        self.draining = Some(Drain { section: 0, next_pts });
    }

    /// Forgets held frames, and all else that came from earlier ones.
    pub fn reset(&mut self) {
        self.input_pacer.reset();
        self.later_pacers.iter_mut().for_each(Pacer::reset);
        self.sections.iter_mut().for_each(|section| section.runs = 0);
        self.stores.states.iter_mut().for_each(|state| state.is_fresh = true);
        self.draining = None;
    }

    /// Takes over from an executor of the same device: its frame counts, its pools, its place in
    /// the queues, and what the filters of both plans remember. Unless the plan
    /// [`can_take_held_frames`](Plan::can_take_held_frames), `old` must have been drained.
    pub fn inherit(&mut self, old: &mut Self) {
        self.queues = old.queues.clone();
        if self.plan.input == old.plan.input && self.downloader.layout == old.downloader.layout {
            swap(&mut self.uploader, &mut old.uploader);
            swap(&mut self.downloader, &mut old.downloader);
        }
        if self.plan.can_take_held_frames(&old.plan) {
            swap(&mut self.input_pacer, &mut old.input_pacer);
            swap(&mut self.later_pacers, &mut old.later_pacers);
        }
        for (index, section) in self.sections.iter_mut().enumerate() {
            section.runs = old.sections[index.min(old.sections.len() - 1)].runs;
        }
        for (slot, state) in self.stores.states.iter_mut().enumerate() {
            if let Some(old_slot) = self.plan.inherited_state(slot, &old.plan) {
                swap(state, &mut old.stores.states[old_slot]);
            }
        }
    }

    /// Whether `next` has anything left to do.
    pub fn has_due(&self) -> bool {
        self.draining.is_some()
            || self.input_pacer.has_due()
            || self.later_pacers.iter().any(Pacer::has_due)
    }

    /// Enqueues the work that is due, up to and including one output frame.
    #[expect(
        clippy::should_implement_trait,
        reason = "it can fail, and may give more after `None`"
    )]
    pub fn next(&mut self) -> Result<Option<InFlight<T>>> {
        let work = Work::new(&self.device, &self.queues);
        let mut flight = InFlight { work, frame: None, reports: Vec::new() };
        while flight.frame.is_none() {
            let mut later_first = self.later_pacers.iter_mut().enumerate().rev();
            if let Some((before, due)) =
                later_first.find_map(|(index, pacer)| Some((index, pacer.pop()?)))
            {
                self.run(before + 1, due, Vec::new(), &mut flight)?;
            } else if let Some(due) = self.input_pacer.pop() {
                self.run_first(due, &mut flight)?;
            } else if !self.drain_a_section() {
                break;
            }
        }
        Ok((!flight.work.is_empty()).then_some(flight))
    }

    fn drain_a_section(&mut self) -> bool {
        let Some(Drain { section, next_pts }) = self.draining else { return false };
        match section.checked_sub(1) {
            None => self.input_pacer.drain(next_pts),
            Some(before) => self.later_pacers[before].drain(next_pts),
        }
        self.draining =
            (section < self.later_pacers.len()).then_some(Drain { section: section + 1, next_pts });
        true
    }

    fn run_first(
        &mut self,
        due: Due<(Arc<dyn HostFrame>, T)>,
        flight: &mut InFlight<T>,
    ) -> Result<()> {
        let (host_frame, tag) = due.current;
        let Uploaded { frame, ready } = self.uploader.upload(&host_frame, &mut flight.work)?;
        self.run(0, Due::alone((frame, tag), due.timing), ready, flight)
    }

    /// Runs a section and passes its result on.
    fn run(
        &mut self,
        index: usize,
        due: Due<(DeviceFrame, T)>,
        mut after: Vec<Event>,
        flight: &mut InFlight<T>,
    ) -> Result<()> {
        let (mut timing, tag) = (due.timing, due.current.1.clone());
        if let Pace::Window(_) = self.plan.sections[index].pace {
            timing.first_field = None;
        }
        if index < self.later_pacers.len() {
            let section = &self.sections[index];
            let buffer = section
                .buffers
                .take(|_| true, || self.device.context().buffer(section.layout.size))?;
            let result = DeviceFrame::new(FrameMemory::Pooled(Arc::new(buffer)), &section.layout);
            self.compute(index, &due, &result, after, flight)?;
            self.later_pacers[index].push((result, tag), timing);
            return Ok(());
        }
        let mut target = self.downloader.target(&mut flight.work)?;
        after.append(&mut target.ready);
        let computed = self.compute(index, &due, &target.frame, after, flight)?;
        self.downloader.download(&target, computed, &mut flight.work)?;
        flight.frame = Some((target.block, timing, tag));
        Ok(())
    }

    /// Enqueues a section's steps, and gives the event of the last.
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

        let frames =
            SectionFrames { inputs: [&due.previous.0, &due.current.0, &due.next.0], output };
        let InFlight { work, reports, .. } = flight;
        let mut run = SectionRun { device, plan, stores, frames, moment, work, reports };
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
                .map(|buffer| DeviceFrame::new(FrameMemory::Own(Arc::new(buffer)), layout))
        };
        let mut work = Work::new(device, queues);
        let mut input = blank(&Layout::aligned(&plan.input, 4))?;
        let last = sections.len() - 1;
        for (index, section) in sections.iter_mut().enumerate() {
            let output =
                blank(if index == last { &self.downloader.layout } else { &section.layout })?;
            let (frames, moment) =
                (SectionFrames { inputs: [&input; 3], output: &output }, Moment::default());
            let mut run = SectionRun {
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
