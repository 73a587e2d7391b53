//! Enqueues a plan's steps on the compute queue.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Work;
use super::images::ReadyImages;
use super::in_flight::PendingReport;
use super::stores::{Frames, Stores};
use crate::device::cl::{Buffer, Event, Kernel, Place};
use crate::device::pool::Pool;
use crate::device::{Block, Device};
use crate::format::Moment;
use crate::plan::{Action, Arg, Condition, Pass, Plan, Plane, ReadBack, Step};

/// A step with what it needs on the device.
pub struct ReadyStep {
    label: String,
    pub when: Option<Condition>,
    command: Command,
}

enum Command {
    Launch { pass: Pass, kernel: Kernel, sizes: ([usize; 2], [usize; 2]) },
    Images(ReadyImages),
    Copy { from: Plane, to: Plane },
    ReadBack { read_back: ReadBack, packed: Buffer, blocks: Pool<Block> },
}

/// One run of a section.
pub struct Run<'a> {
    pub device: &'a Device,
    pub plan: &'a Plan,
    pub stores: &'a Stores,
    pub frames: Frames<'a>,
    pub moment: Moment,
    pub work: &'a mut Work,
    pub reports: &'a mut Vec<PendingReport>,
}

impl ReadyStep {
    pub fn new(device: &Device, step: &Step) -> Result<Self> {
        let command = match step.action.clone() {
            Action::Pass(pass) => prepare(device, pass).with_context(|| step.owner.clone())?,
            Action::Images(pass) => {
                Command::Images(ReadyImages::new(device, pass).with_context(|| step.owner.clone())?)
            }
            Action::Copy { from, to } => Command::Copy { from, to },
            Action::ReadBack(read_back) => {
                let packed = device
                    .context()
                    .buffer(read_back.plane.row_bytes() * read_back.plane.height)?;
                Command::ReadBack { read_back, packed, blocks: Pool::default() }
            }
            Action::Stencil { .. } => unreachable!("lowering turns stencils into passes"),
        };
        Ok(Self { label: step.label(), when: step.when, command })
    }

    /// The last step of a run always gives an event.
    pub fn enqueue(
        &mut self,
        run: &mut Run,
        after: &[Event],
        is_last: bool,
    ) -> Result<Option<Event>> {
        let is_watched = is_last || run.work.watches_every_command();
        let event = match &mut self.command {
            Command::Launch { pass, kernel, sizes } => {
                run.launch(pass, kernel, *sizes, after, is_watched)
            }
            Command::Images(images) => images.enqueue(run, &self.label, after).map(Some),
            Command::Copy { from, to } => {
                run.copy(run.place(*to), run.place(*from), *from, after).map(Some)
            }
            Command::ReadBack { read_back, packed, blocks } => {
                run.read_back(read_back, packed, blocks, after).map(Some)
            }
        };
        let event = event.with_context(|| self.label.clone())?;
        Ok(event.map(|event| run.work.record_as(&self.label, event)))
    }

    /// Launches one work-group, because some drivers finish compiling a kernel only then.
    pub fn warm_up(&mut self, run: &mut Run) -> Result<()> {
        if let Command::Launch { pass, kernel, sizes: (_, group) } = &mut self.command {
            let event = run
                .launch(pass, kernel, (*group, *group), &[], true)
                .with_context(|| self.label.clone())?;
            event.map(|event| run.work.record(event));
        } else if let Command::Images(_) = self.command {
            // The driver picks its groups, and does so by the whole size.
            self.enqueue(run, &[], true)?;
        }
        Ok(())
    }
}

fn prepare(device: &Device, pass: Pass) -> Result<Command> {
    let kernel = device.compile(&pass.program)?.kernel(&pass.entry)?;
    let sizes = pass.work_sizes(device.dialect.schedule(), kernel.largest_group);
    let (needed, allowed) = (sizes.1[0] * sizes.1[1], kernel.largest_group);
    ensure!(
        needed <= allowed,
        "its kernel needs groups of {needed} work-items, and the device allows {allowed}. Use \
         another --device"
    );
    Ok(Command::Launch { pass, kernel, sizes })
}

impl<'a> Run<'a> {
    /// The plane's top left sample, and the stride of its store.
    pub fn place(&self, plane: Plane) -> Place<'a> {
        let whole = self.stores.place(plane.store, &self.plan.stores[plane.store], &self.frames);
        let (column, row) = plane.origin;
        Place { offset: whole.offset + row * whole.stride + column * plane.sample.bytes(), ..whole }
    }

    fn launch(
        &self,
        pass: &Pass,
        kernel: &mut Kernel,
        sizes: ([usize; 2], [usize; 2]),
        after: &[Event],
        is_watched: bool,
    ) -> Result<Option<Event>> {
        let mut index = 0;
        for arg in &pass.args {
            match arg {
                &(Arg::Input(plane) | Arg::Output(plane)) => {
                    let Place { buffer, offset, stride } = self.place(plane);
                    let stride = if plane.flipped { -(stride as i32) } else { stride as i32 };
                    let shape = [offset as i32, stride, plane.width as i32, plane.height as i32];
                    kernel.set_buffer(index, buffer)?;
                    index += 1;
                    kernel.set_value(index, bytemuck::bytes_of(&shape))?;
                }
                &Arg::Table(plane) => kernel.set_buffer(index, self.place(plane).buffer)?,
                Arg::Value(bytes) => kernel.set_value(index, bytes)?,
                Arg::PerFrame(value) => kernel.set_value(index, &value(&self.moment))?,
                &Arg::Fresh(slot) => {
                    kernel.set_value(
                        index,
                        &i32::from(self.stores.states[slot].is_fresh).to_ne_bytes(),
                    )?;
                }
            }
            index += 1;
        }
        // SAFETY: each plane's shape lies within its buffer, and kernels keep to their planes.
        unsafe {
            self.work.queues.compute.launch(kernel, (sizes.0, Some(sizes.1)), after, is_watched)
        }
    }

    /// Copies a rectangle the size of `like`. A last row whose padding lies outside its buffer
    /// goes by itself.
    pub fn copy(&mut self, to: Place, from: Place, like: Plane, after: &[Event]) -> Result<Event> {
        let (bytes, rows) = (like.row_bytes(), like.height);
        let is_whole = |place: Place| place.offset + rows * place.stride <= place.buffer.size;
        if rows == 1 || is_whole(to) && is_whole(from) {
            return self.work.queues.compute.copy(to, from, (bytes, rows), after);
        }
        let all_but_last = self.work.queues.compute.copy(to, from, (bytes, rows - 1), after)?;
        self.work.record(all_but_last);
        let [to, from] = [to, from]
            .map(|place| Place { offset: place.offset + (rows - 1) * place.stride, ..place });
        self.work.queues.compute.copy(to, from, (bytes, 1), &[])
    }

    fn read_back(
        &mut self,
        read_back: &ReadBack,
        packed: &Buffer,
        blocks: &Pool<Block>,
        after: &[Event],
    ) -> Result<Event> {
        let plane = read_back.plane;
        let block = Arc::new(blocks.take(|_| true, || self.device.block(packed.size))?);
        self.work.keep(block.clone());
        let copied = self.copy(
            Place { buffer: packed, offset: 0, stride: plane.row_bytes() },
            self.place(plane),
            plane,
            after,
        )?;
        self.work.record(copied);
        // SAFETY: the work keeps the block, which is not looked at until the work has ended.
        let read = unsafe { self.work.queues.compute.read(block.0.bytes(), packed, &[])? };
        self.reports.push(PendingReport {
            read_back: read_back.clone(),
            block,
            moment: self.moment,
        });
        Ok(read)
    }
}
