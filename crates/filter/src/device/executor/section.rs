//! Running one section on one set of frames.

use std::mem::swap;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::download::OutputTarget;
use super::frame::{DeviceFrame, FrameMemory};
use super::in_flight::{InFlight, PendingFrame};
use super::inlet::{Frame, Pixels};
use super::section_run::SectionRun;
use super::steps::ReadyStep;
use super::stores::{SectionFrames, layout_of};
use super::{Executor, Tag, spill};
use crate::device::Device;
use crate::device::cl::{Buffer, Event};
use crate::device::pool::Pool;
use crate::device::work::Work;
use crate::format::{Layout, Moment, Slots};
use crate::plan::{Condition, FrameSet, Plan, Port, Raster, Section};

pub struct ReadySection {
    steps: Vec<ReadyStep>,
    pub runs: u64,
    /// For each outlet, the layout and the buffers of frames that stay on the device.
    outlets: Vec<(Layout, Pool<Buffer>)>,
}

enum Target {
    Output(usize, OutputTarget),
    Device(DeviceFrame),
}

impl ReadySection {
    pub fn new(device: &Device, plan: &Plan, section: &Section) -> Result<Self> {
        let steps = section.steps.iter().map(|step| ReadyStep::new(device, step));
        let outlets =
            section.outlets.iter().map(|it| (layout_of(plan, &it.stores), Pool::default()));
        Ok(Self { steps: steps.collect::<Result<_>>()?, runs: 0, outlets: outlets.collect() })
    }
}

impl Target {
    fn frame(&self) -> &DeviceFrame {
        match self {
            Self::Output(_, OutputTarget { frame, .. }) | Self::Device(frame) => frame,
        }
    }
}

fn laid_out(plane: &Raster, layout: &Layout) -> Vec<u8> {
    let mut bytes = vec![0; layout.size];
    for (to, row) in bytes.chunks_mut(layout.planes[0].stride).zip(plane.words.chunks(plane.width))
    {
        to[..size_of_val(row)].copy_from_slice(bytemuck::cast_slice(row));
    }
    bytes
}

impl<T: Tag> Executor<T> {
    /// Runs a section and passes its results on.
    pub(super) fn run(
        &mut self,
        index: usize,
        set: &FrameSet,
        flight: &mut InFlight<T>,
    ) -> Result<()> {
        let (mut inputs, mut after, mut tag) = (Vec::new(), Vec::new(), None);
        let mut seen = Vec::new();
        for (slot, frame) in set.frames.iter().enumerate() {
            let made = frame.as_ref().and_then(|frame| frame.downcast_ref::<Raster>());
            let frame = frame.as_ref().and_then(|frame| frame.downcast_ref::<Frame<T>>());
            seen.push(frame.map_or(&[][..], |frame| &frame.sightings));
            // The middle frame of a window is the one that is filtered.
            if tag.is_none() || (self.plan.sections[index].deinterlaces && slot == 1) {
                tag = frame.and_then(|frame| frame.tag.clone());
            }
            inputs.push(match frame.map(|frame| &frame.pixels) {
                None => match made {
                    Some(plane) => {
                        self.restore(index, slot, |layout| Ok(laid_out(plane, layout)))?
                    }
                    None => self.blank(index, slot)?,
                },
                Some(Pixels::Spilled(frame)) => self.restore(index, slot, |_| frame.read())?,
                Some(Pixels::Device(frame)) => frame.clone(),
                Some(Pixels::Host(incoming)) => {
                    let uploaded = self.inlets[&incoming.input].upload(
                        incoming,
                        &self.device,
                        &mut flight.work,
                    )?;
                    after.extend(uploaded.ready);
                    uploaded.frame
                }
            });
        }
        let outlets = 0..self.plan.sections[index].outlets.len();
        let targets =
            outlets.map(|outlet| self.target(index, outlet, &mut after, &mut flight.work));
        let targets = targets.collect::<Result<Vec<_>>>()?;
        let frames = SectionFrames {
            inputs,
            outputs: targets.iter().map(|it| it.frame().clone()).collect(),
        };
        let present = Some(Slots::of(&set.frames));
        let moment = Moment { present, number: self.sections[index].runs, ..set.moment };
        self.plan.sections[index].watches.iter().for_each(|watch| watch.update(&seen, &moment));
        let computed = self.compute(index, moment, frames, after, flight)?;
        let detections = flight.take_detections(&self.device);
        for (slot, sighting) in &detections {
            seen.resize(seen.len().max(slot + 1), &[]);
            seen[*slot] = std::slice::from_ref(sighting);
        }

        let mut timing = set.moment.timing;
        timing.first_field.take_if(|_| self.plan.sections[index].deinterlaces);
        for (outlet, target) in targets.into_iter().enumerate() {
            let sightings = self.plan.sections[index].outlets[outlet].trail.follow(&seen, &moment);
            match target {
                Target::Output(output, target) if self.shows(output, timing.pts) => {
                    let computed = computed.clone().context("a section of the plan has no step")?;
                    self.outlets[output].downloader.download(
                        &target,
                        computed,
                        &mut flight.work,
                    )?;
                    flight.frames.push(PendingFrame {
                        output,
                        info: self.plan.outputs[output].info,
                        surface: target.surface,
                        timing,
                        tag: tag.clone(),
                        sightings,
                    });
                }
                Target::Output(..) => {}
                Target::Device(frame) => {
                    let pixels = match &computed {
                        Some(computed) if self.must_spill() => {
                            Pixels::Spilled(self.spill.write(&self.device, &frame, computed)?)
                        }
                        _ => Pixels::Device(frame),
                    };
                    let frame = Arc::new(Frame { pixels, tag: tag.clone(), sightings });
                    let measures = flight.take_measures(outlet, &self.device);
                    let set = FrameSet {
                        frames: vec![Some(frame)],
                        moment: Moment { timing, ..Moment::default() },
                        measures,
                    };
                    self.flow.emit(Port::Outlet { section: index, outlet }, &set);
                }
            }
        }
        Ok(())
    }

    /// A frame of zeros for a slot that is empty.
    fn blank(&mut self, section: usize, slot: usize) -> Result<DeviceFrame> {
        let layout = layout_of(&self.plan, &self.plan.sections[section].slots[slot].stores);
        self.zeros.take_if(|zeros| zeros.size < layout.size);
        let zeros = match &self.zeros {
            Some(zeros) => zeros,
            None => self.zeros.insert(self.device.zeroed_buffer(layout.size)?.into()),
        };
        Ok(DeviceFrame::new(FrameMemory::Own(zeros.clone()), &layout))
    }

    /// Uploads a slot's frame from bytes in the layout that they are told.
    fn restore(
        &self,
        section: usize,
        slot: usize,
        bytes: impl FnOnce(&Layout) -> Result<Vec<u8>>,
    ) -> Result<DeviceFrame> {
        let layout = layout_of(&self.plan, &self.plan.sections[section].slots[slot].stores);
        let (bytes, buffer) = (bytes(&layout)?, self.device.context().buffer(layout.size)?);
        // SAFETY: the bytes outlast the wait.
        self.device.run_and_wait(|queue| unsafe { queue.write(&buffer, &raw const *bytes) })?;
        Ok(DeviceFrame::new(FrameMemory::Own(buffer.into()), &layout))
    }

    fn must_spill(&self) -> bool {
        self.plan.may_spill && self.stored_bytes > spill::threshold(&self.device)
    }

    fn target(
        &mut self,
        index: usize,
        outlet: usize,
        after: &mut Vec<Event>,
        work: &mut Work,
    ) -> Result<Target> {
        if let Some(output) = self.plan.sections[index].outlets[outlet].output {
            let mut target = self.outlets[output].downloader.target(work)?;
            after.append(&mut target.ready);
            return Ok(Target::Output(output, target));
        }
        let (layout, buffers) = &self.sections[index].outlets[outlet];
        let allocate = || {
            self.stored_bytes += layout.size;
            super::stores::check_waiting(&self.device, self.stored_bytes)?;
            self.device.context().buffer(layout.size)
        };
        let buffer = Arc::new(buffers.take(|_| true, allocate)?);
        Ok(Target::Device(DeviceFrame::new(FrameMemory::Pooled(buffer), layout)))
    }

    /// Enqueues a section's steps, and gives the event of the last.
    fn compute(
        &mut self,
        index: usize,
        moment: Moment,
        frames: SectionFrames,
        mut after: Vec<Event>,
        flight: &mut InFlight<T>,
    ) -> Result<Option<Event>> {
        let Self { device, plan, stores, sections, .. } = self;
        let section = &mut sections[index];
        section.runs += 1;
        let holds = |when: Option<Condition>| {
            when.is_none_or(|it| plan.conditions[it.index](&moment) == it.holds)
        };

        let InFlight { work, reports, .. } = flight;
        let mut run = SectionRun { device, plan, stores, frames: &frames, moment, work, reports };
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
        Ok(last)
    }

    pub(super) fn warm_up(&mut self, is_rehearsal: bool) -> Result<()> {
        let mut work = Work::new(&self.device, &self.queues);
        for index in 0..self.sections.len() {
            if self.sections[index].steps.is_empty() {
                continue;
            }
            let slots = 0..self.plan.sections[index].slots.len();
            let inputs = slots.map(|slot| self.blank(index, slot)).collect::<Result<_>>()?;
            let Self { device, plan, stores, sections, outlets, .. } = self;
            let ReadySection { steps, outlets: own, .. } = &mut sections[index];
            let outputs =
                plan.sections[index].outlets.iter().zip(own).map(|(outlet, (layout, _))| {
                    let layout =
                        outlet.output.map_or(&*layout, |it| &outlets[it].downloader.layout);
                    Ok(DeviceFrame::new(
                        FrameMemory::Own(device.zeroed_buffer(layout.size)?.into()),
                        layout,
                    ))
                });
            let frames = &SectionFrames { inputs, outputs: outputs.collect::<Result<_>>()? };
            let (moment, reports) = (Moment::default(), &mut Vec::new());
            let mut run =
                SectionRun { device, plan, stores, frames, moment, work: &mut work, reports };
            steps.iter_mut().try_for_each(|step| step.warm_up(&mut run, is_rehearsal))?;
        }
        self.zeros = None;
        self.queues.compute.flush()?;
        work.finish().map(drop)
    }
}
