//! In-order command queues. No call here waits for the device.

use std::ffi::c_void;
use std::ptr::{NonNull, null, null_mut};

use anyhow::{Context as _, Result};
use cl3::command_queue::*;
use cl3::error_codes::{CL_SUCCESS, DLOPEN_FUNCTION_NOT_AVAILABLE};
use cl3::memory::{CL_MAP_READ, CL_MAP_WRITE};
use cl3::types::CL_NON_BLOCKING;

use super::{Buffer, Context, Event, Handle, Kernel, Named};

pub struct Queue(pub(super) Handle);

/// Rows in a buffer, in bytes.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub buffer: &'a Buffer,
    pub offset: usize,
    pub stride: usize,
}

type RawEvent = *mut c_void;

impl Queue {
    /// A timed queue's events record when their commands ran.
    pub fn new(context: &Context, timed: bool) -> Result<Self> {
        let properties = if timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the device belongs to the context.
        let raw =
            unsafe { create_command_queue(context.handle.raw, context.device.raw(), properties) }
                .named("clCreateCommandQueue")?;
        Ok(Self(Handle { raw, release: release_command_queue }))
    }

    /// Needed before the host, or another queue, waits for this one's events.
    pub fn flush(&self) -> Result<()> {
        flush(self.0.raw).named("clFlush")
    }

    /// # Safety
    /// `from` must stay valid and unchanged until the command ends.
    pub unsafe fn write(&self, to: &Buffer, from: *const [u8]) -> Result<Event> {
        // SAFETY: the caller's promise.
        enqueue("clEnqueueWriteBuffer", &[], |count, after| unsafe {
            let (queue, to) = (self.0.raw, to.handle.raw);
            enqueue_write_buffer(
                queue,
                to,
                CL_NON_BLOCKING,
                0,
                from.len(),
                from.cast(),
                count,
                after,
            )
        })
    }

    /// # Safety
    /// `to` must stay valid and unused until the command ends.
    pub unsafe fn read(&self, to: *mut [u8], from: &Buffer, after: &[Event]) -> Result<Event> {
        // SAFETY: the caller's promise.
        enqueue("clEnqueueReadBuffer", after, |count, after| unsafe {
            let (queue, from) = (self.0.raw, from.handle.raw);
            enqueue_read_buffer(queue, from, CL_NON_BLOCKING, 0, to.len(), to.cast(), count, after)
        })
    }

    /// Copies `size.0` bytes from each of `size.1` rows. Of several rows, NVIDIA's driver wants the
    /// last one's padding inside the buffer too.
    pub fn copy(
        &self,
        to: Place,
        from: Place,
        size: (usize, usize),
        after: &[Event],
    ) -> Result<Event> {
        let (queue, source, target) = (self.0.raw, from.buffer.handle.raw, to.buffer.handle.raw);
        if size.1 == 1 || (to.stride, from.stride) == (size.0, size.0) {
            let bytes = size.0 * size.1;
            // SAFETY: the driver checks the ranges.
            return enqueue("clEnqueueCopyBuffer", after, |count, after| unsafe {
                enqueue_copy_buffer(
                    queue,
                    source,
                    target,
                    from.offset,
                    to.offset,
                    bytes,
                    count,
                    after,
                )
            });
        }
        let origins = [from, to].map(|place| [place.offset, 0, 0]);
        let region = [size.0, size.1, 1];
        // SAFETY: the driver checks the ranges, and copies the three arrays at once.
        enqueue("clEnqueueCopyBufferRect", after, |count, after| unsafe {
            let ([first, second], region) =
                (origins.each_ref().map(|it| it.as_ptr()), region.as_ptr());
            enqueue_copy_buffer_rect(
                queue,
                source,
                target,
                first,
                second,
                region,
                from.stride,
                0,
                to.stride,
                0,
                count,
                after,
            )
        })
    }

    pub fn clear(&self, buffer: &Buffer) -> Result<Event> {
        let zero = 0u8;
        // SAFETY: the driver copies the pattern at once.
        enqueue("clEnqueueFillBuffer", &[], |count, after| unsafe {
            let pattern = (&raw const zero).cast();
            enqueue_fill_buffer(
                self.0.raw,
                buffer.handle.raw,
                pattern,
                1,
                0,
                buffer.size,
                count,
                after,
            )
        })
    }

    /// The host may read and write the memory from the event on, until it unmaps the buffer.
    pub fn map(&self, buffer: &Buffer, after: &[Event]) -> Result<(NonNull<u8>, Event)> {
        let mut start = null_mut();
        // SAFETY: the range is the whole buffer.
        let event = enqueue("clEnqueueMapBuffer", after, |count, after| unsafe {
            let (queue, memory, access) =
                (self.0.raw, buffer.handle.raw, CL_MAP_READ | CL_MAP_WRITE);
            enqueue_map_buffer(
                queue,
                memory,
                CL_NON_BLOCKING,
                access,
                0,
                buffer.size,
                &mut start,
                count,
                after,
            )
        })?;
        Ok((
            NonNull::new(start.cast()).context("OpenCL: clEnqueueMapBuffer gave no address")?,
            event,
        ))
    }

    pub fn unmap(&self, buffer: &Buffer, start: NonNull<u8>, after: &[Event]) -> Result<Event> {
        // SAFETY: the driver checks that the buffer is mapped at `start`.
        enqueue("clEnqueueUnmapMemObject", after, |count, after| unsafe {
            enqueue_unmap_mem_object(
                self.0.raw,
                buffer.handle.raw,
                start.as_ptr().cast(),
                count,
                after,
            )
        })
    }

    /// Gives an event only if `is_watched`. Without a group size, the driver picks one.
    ///
    /// # Safety
    /// The kernel's arguments must be set, and their buffers as large as the kernel takes them to be.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        (items, group): ([usize; 2], Option<[usize; 2]>),
        after: &[Event],
        is_watched: bool,
    ) -> Result<Option<Event>> {
        // The function in `cl3::command_queue` always asks for an event.
        let library = cl3::load_library().as_ref().ok().context("OpenCL is not loaded")?;
        let mut event = null_mut();
        let wanted = if is_watched { &raw mut event } else { null_mut() };
        let status = with_list(after, |count, after| {
            let (queue, kernel, items, group) = (
                self.0.raw,
                kernel.handle.raw,
                items.as_ptr(),
                group.as_ref().map_or(null(), |it| it.as_ptr()),
            );
            library.clEnqueueNDRangeKernel(
                queue,
                kernel,
                2,
                null(),
                items,
                group,
                count,
                after,
                wanted,
            )
        });
        match status.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
            CL_SUCCESS => Ok(is_watched.then(|| Event::new(event))),
            failure => Err(failure).named("clEnqueueNDRangeKernel"),
        }
    }
}

pub(super) fn enqueue(
    call: &str,
    after: &[Event],
    command: impl FnOnce(u32, *const RawEvent) -> Result<RawEvent, i32>,
) -> Result<Event> {
    with_list(after, command).named(call).map(Event::new)
}

fn with_list<T>(events: &[Event], call: impl FnOnce(u32, *const RawEvent) -> T) -> T {
    let events: Vec<RawEvent> = events.iter().map(Event::raw).collect();
    call(events.len() as u32, if events.is_empty() { null() } else { events.as_ptr() })
}
