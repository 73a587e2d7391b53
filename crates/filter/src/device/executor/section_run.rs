//! The commands of one run of a section: launches, copies and read-backs on the compute queue.

use std::sync::Arc;

use anyhow::Result;

use super::in_flight::{Measured, PendingReport};
use super::rasters::Uploads;
use super::stores::{SectionFrames, Stores};
use crate::device::cl::{Buffer, BufferView, CompiledKernel, Event};
use crate::device::pool::Pool;
use crate::device::work::Work;
use crate::device::{Block, Device};
use crate::format::Moment;
use crate::plan::{Arg, Pass, Plan, Plane, ReadBack, WorkSize};

pub struct SectionRun<'a> {
    pub device: &'a Device,
    pub plan: &'a Plan,
    pub stores: &'a Stores,
    pub frames: &'a SectionFrames,
    pub moment: Moment,
    pub work: &'a mut Work,
    pub reports: &'a mut Vec<PendingReport>,
}

impl<'a> SectionRun<'a> {
    /// The plane's top left sample, and the stride of its store.
    pub fn place(&self, plane: Plane) -> BufferView<'a> {
        let whole = self.stores.place(plane.store, &self.plan.stores[plane.store], self.frames);
        let (column, row) = plane.origin;
        BufferView {
            offset: whole.offset + row * whole.stride + column * plane.sample.bytes(),
            ..whole
        }
    }

    /// Gives an event only if `needs_event`.
    pub fn launch(
        &mut self,
        pass: &Pass,
        kernel: &mut CompiledKernel,
        WorkSize { global, group }: WorkSize,
        uploads: &mut Uploads,
        after: &[Event],
        needs_event: bool,
    ) -> Result<Option<Event>> {
        let (mut index, mut after) = (0, after.to_vec());
        for arg in &pass.args {
            match arg {
                &(Arg::Input(plane) | Arg::Output(plane)) => {
                    let BufferView { buffer, offset, stride } = self.place(plane);
                    let stride = if plane.flipped { -(stride as i32) } else { stride as i32 };
                    let shape = [offset as i32, stride, plane.width as i32, plane.height as i32];
                    kernel.set_buffer(index, buffer)?;
                    index += 1;
                    kernel.set_value(index, bytemuck::bytes_of(&shape))?;
                }
                Arg::Upload(make) => {
                    let plane = make(&self.moment)?;
                    let shape = [0, 4 * plane.width, plane.width, plane.height].map(|it| it as i32);
                    let buffer =
                        uploads.upload(index, plane, self.device, self.work, &mut after)?;
                    kernel.set_buffer(index, &buffer)?;
                    index += 1;
                    kernel.set_value(index, bytemuck::bytes_of(&shape))?;
                }
                &Arg::Table(_, plane) => kernel.set_buffer(index, self.place(plane).buffer)?,
                Arg::Value(_, bytes) => kernel.set_value(index, bytes)?,
                Arg::PerFrame(_, value) => kernel.set_value(index, &value(&self.moment))?,
                &Arg::Fresh(slot) => {
                    kernel.set_value(
                        index,
                        &i32::from(self.stores.states[slot].is_fresh).to_ne_bytes(),
                    )?;
                }
            }
            index += 1;
        }
        let queue = &self.work.queues.compute;
        // SAFETY: each plane's shape lies within its buffer, and kernels keep to their planes.
        unsafe {
            if needs_event {
                queue.launch(kernel, global, Some(group), &after).map(Some)
            } else {
                queue.launch_without_event(kernel, global, group, &after).map(|()| None)
            }
        }
    }

    /// Copies a rectangle the size of `like`. If the last row's padding lies outside its buffer,
    /// that row is copied by itself, as NVIDIA's driver demands.
    pub fn copy(
        &mut self,
        to: BufferView,
        from: BufferView,
        like: Plane,
        after: &[Event],
    ) -> Result<Event> {
        let (bytes, rows) = (like.row_bytes(), like.height);
        let is_whole = |place: BufferView| place.offset + rows * place.stride <= place.buffer.size;
        if rows == 1 || is_whole(to) && is_whole(from) {
            return self.work.queues.compute.copy(to, from, (bytes, rows), after);
        }
        let all_but_last = self.work.queues.compute.copy(to, from, (bytes, rows - 1), after)?;
        self.work.record(all_but_last);
        let [to, from] = [to, from]
            .map(|place| BufferView { offset: place.offset + (rows - 1) * place.stride, ..place });
        self.work.queues.compute.copy(to, from, (bytes, 1), &[])
    }

    pub fn read_back(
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
            BufferView { buffer: packed, offset: 0, stride: plane.row_bytes() },
            self.place(plane),
            plane,
            after,
        )?;
        self.work.record(copied);
        // SAFETY: the work keeps the block, which is not looked at until the work has ended.
        let read = unsafe { self.work.queues.compute.read(block.0.bytes(), (packed, 0), &[])? };
        let frame = Measured { read: read.clone(), block, moment: self.moment };
        self.reports.push(PendingReport::new(read_back, self.stores, Some(frame)));
        Ok(read)
    }
}
