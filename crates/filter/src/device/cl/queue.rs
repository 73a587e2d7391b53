//! In-order command queues. No call here asks the driver to wait for the device.

use std::ptr::{NonNull, null, null_mut};

use anyhow::{Context as _, Result};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::error_codes::{CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, ClMem};
use opencl3::types::{CL_NON_BLOCKING, cl_event};

use super::call::call;
use super::context::Context;
use super::event::Event;
use super::memory::{Buffer, BufferView, Image2d};
use super::owned::Owned;
use super::program::CompiledKernel;

const IMAGE_ORIGIN: [usize; 3] = [0; 3];

/// Every device allows at least this many.
const WORK_DIMENSIONS: u32 = 3;

pub struct Queue(Owned<CommandQueue>);

impl Queue {
    /// With `profiling`, the queue's events record when their commands ran.
    pub fn new(context: &Context, profiling: bool) -> Result<Self> {
        let properties = if profiling { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let (context, device) = (context.0.get(), context.0.default_device());
        // Each of opencl3's constructors goes on to query the device, and leaks the queue if that fails.
        // SAFETY: the device belongs to the context.
        let queue = call("clCreateCommandQueue", || unsafe {
            cl3::command_queue::create_command_queue(context, device, properties)
        })?;
        Ok(Self(Owned::new(CommandQueue::new(queue, WORK_DIMENSIONS))))
    }

    /// A queue must be flushed before the host, or another queue, waits for its events.
    pub fn flush(&self) -> Result<()> {
        call("clFlush", || self.0.flush())
    }

    /// # Safety
    /// `from` must stay valid and unchanged until the command ends.
    pub unsafe fn write(&self, to: &Buffer, from: *const [u8]) -> Result<Event> {
        // SAFETY: the caller keeps `from` valid.
        enqueue("clEnqueueWriteBuffer", &[], |after| unsafe {
            self.0.enqueue_write_buffer(&mut to.as_target(), CL_NON_BLOCKING, 0, &*from, after)
        })
    }

    /// # Safety
    /// `to` must stay valid and unused until the command ends.
    pub unsafe fn read(
        &self,
        to: *mut [u8],
        (from, offset): (&Buffer, usize),
        after: &[Event],
    ) -> Result<Event> {
        // SAFETY: the caller keeps `to` valid.
        enqueue("clEnqueueReadBuffer", after, |after| unsafe {
            self.0.enqueue_read_buffer(&from.object, CL_NON_BLOCKING, offset, &mut *to, after)
        })
    }

    /// Copies `row_bytes` from each of `rows` rows. With several rows, NVIDIA's driver wants the
    /// last one's padding to lie inside the buffer too.
    pub fn copy(
        &self,
        to: BufferView,
        from: BufferView,
        (row_bytes, rows): (usize, usize),
        after: &[Event],
    ) -> Result<Event> {
        let (source, target) = (&from.buffer.object, &mut to.buffer.as_target());
        if rows == 1 || (to.stride, from.stride) == (row_bytes, row_bytes) {
            let bytes = row_bytes * rows;
            // SAFETY: the driver checks the ranges.
            return enqueue("clEnqueueCopyBuffer", after, |after| unsafe {
                self.0.enqueue_copy_buffer(source, target, from.offset, to.offset, bytes, after)
            });
        }
        // SAFETY: the driver checks the ranges, and copies the three arrays before it returns.
        enqueue("clEnqueueCopyBufferRect", after, |after| unsafe {
            self.0.enqueue_copy_buffer_rect(
                source,
                target,
                [from.offset, 0, 0].as_ptr(),
                [to.offset, 0, 0].as_ptr(),
                [row_bytes, rows, 1].as_ptr(),
                from.stride,
                0,
                to.stride,
                0,
                after,
            )
        })
    }

    /// `from` starts with the image's rows, tightly packed.
    pub fn copy_to_image(&self, to: &mut Image2d, from: &Buffer) -> Result<Event> {
        let (origin, region) = (IMAGE_ORIGIN.as_ptr(), to.region.as_ptr());
        // SAFETY: the driver checks the ranges, and copies the two arrays before it returns.
        enqueue("clEnqueueCopyBufferToImage", &[], |after| unsafe {
            self.0.enqueue_copy_buffer_to_image(
                &from.object,
                &mut to.object,
                0,
                origin,
                region,
                after,
            )
        })
    }

    pub fn copy_from_image(&self, to: &Buffer, from: &Image2d) -> Result<Event> {
        let (origin, region, to) =
            (IMAGE_ORIGIN.as_ptr(), from.region.as_ptr(), &mut to.as_target());
        // SAFETY: the driver checks the ranges, and copies the two arrays before it returns.
        enqueue("clEnqueueCopyImageToBuffer", &[], |after| unsafe {
            self.0.enqueue_copy_image_to_buffer(&from.object, to, origin, region, 0, after)
        })
    }

    pub fn clear(&self, buffer: &Buffer) -> Result<Event> {
        // SAFETY: the driver copies the pattern before it returns.
        enqueue("clEnqueueFillBuffer", &[], |after| unsafe {
            self.0.enqueue_fill_buffer(&mut buffer.as_target(), &[0], 0, buffer.size, after)
        })
    }

    /// The host may read and write the memory from the event on, until it unmaps the buffer.
    ///
    /// There is no wait list, and the queue should be idle: Intel's GPU driver waits for both inside
    /// the call, although it is asked not to block.
    pub fn map(&self, buffer: &Buffer) -> Result<(NonNull<u8>, Event)> {
        let (mut start, access) = (null_mut(), CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the range is the whole buffer.
        let event = enqueue("clEnqueueMapBuffer", &[], |after| unsafe {
            let Buffer { object, size } = buffer;
            self.0.enqueue_map_buffer(object, CL_NON_BLOCKING, access, 0, *size, &mut start, after)
        })?;
        let start =
            NonNull::new(start.cast()).context("OpenCL: clEnqueueMapBuffer gave no address");
        Ok((start?, event))
    }

    pub fn unmap(&self, buffer: &Buffer, start: NonNull<u8>, after: &[Event]) -> Result<Event> {
        // SAFETY: the driver checks that the buffer is mapped at `start`.
        enqueue("clEnqueueUnmapMemObject", after, |after| unsafe {
            self.0.enqueue_unmap_mem_object(buffer.object.get(), start.as_ptr().cast(), after)
        })
    }

    /// Without a `group` size, the driver picks one.
    ///
    /// # Safety
    /// The kernel's arguments must be set, and their buffers as large as the kernel takes them to be.
    pub unsafe fn launch(
        &self,
        kernel: &CompiledKernel,
        global: [usize; 2],
        group: Option<[usize; 2]>,
        after: &[Event],
    ) -> Result<Event> {
        let group = group.as_ref().map_or(null(), |size| size.as_ptr());
        // SAFETY: the caller has set valid arguments.
        enqueue("clEnqueueNDRangeKernel", after, |after| unsafe {
            let kernel = kernel.object.get();
            self.0.enqueue_nd_range_kernel(kernel, 2, null(), global.as_ptr(), group, after)
        })
    }

    /// On a discrete GPU an event costs the host nearly as much as the launch. opencl3 always asks
    /// for one, so this calls the library that `cl3` has loaded.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_without_event(
        &self,
        kernel: &CompiledKernel,
        global: [usize; 2],
        group: [usize; 2],
        after: &[Event],
    ) -> Result<()> {
        let library = cl3::load_library().as_ref().ok().context("OpenCL is not loaded")?;
        let after = Event::wait_list(after);
        call("clEnqueueNDRangeKernel", || {
            let status = library.clEnqueueNDRangeKernel(
                self.0.get(),
                kernel.object.get(),
                2,
                null(),
                global.as_ptr(),
                group.as_ptr(),
                after.len() as u32,
                if after.is_empty() { null() } else { after.as_ptr() },
                null_mut(),
            );
            match status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
                CL_SUCCESS => Ok(()),
                code => Err(code),
            }
        })
    }
}

fn enqueue(
    name: &str,
    after: &[Event],
    command: impl FnOnce(&[cl_event]) -> opencl3::Result<opencl3::event::Event>,
) -> Result<Event> {
    call(name, || command(&Event::wait_list(after))).map(Event::new)
}
