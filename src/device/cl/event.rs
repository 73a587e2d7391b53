//! The progress of one command.

use std::ffi::c_void;
use std::sync::Arc;
use std::thread::{self, Thread};

use anyhow::Result;
use cl3::event::*;

use super::{Handle, Named};

#[derive(Clone)]
pub struct Event(Arc<Handle>);

pub enum Status {
    Pending,
    Complete,
    /// The command has ended without doing its work.
    Failed(anyhow::Error),
}

impl Event {
    pub(super) fn new(raw: *mut c_void) -> Self {
        Self(Arc::new(Handle { raw, release: release_event }))
    }

    pub(super) fn raw(&self) -> *mut c_void {
        self.0.raw
    }

    pub fn status(&self) -> Result<Status> {
        let status = get_event_info(self.raw(), CL_EVENT_COMMAND_EXECUTION_STATUS);
        Ok(match status.named("clGetEventInfo")?.to_int() {
            CL_COMPLETE => Status::Complete,
            1.. => Status::Pending,
            code => Status::Failed(Err::<(), _>(code).named("work on the device").unwrap_err()),
        })
    }

    /// Has the driver unpark the calling thread when the command ends.
    pub fn unpark_when_done(&self) -> Result<()> {
        extern "C" fn unpark(_: *mut c_void, _: i32, thread: *mut c_void) {
            // SAFETY: this is the box made below, and a callback runs once.
            unsafe { Box::from_raw(thread.cast::<Thread>()) }.unpark();
        }
        let thread = Box::into_raw(Box::new(thread::current()));
        set_event_callback(self.raw(), CL_COMPLETE, unpark, thread.cast())
            // SAFETY: the driver has refused the box, so it is still ours.
            .inspect_err(|_| drop(unsafe { Box::from_raw(thread) }))
            .named("clSetEventCallback")
    }

    /// When a completed command on a timed queue was enqueued, began and ended, in the device's
    /// nanoseconds.
    pub fn times(&self) -> Result<(u64, u64, u64)> {
        let time =
            |name| get_event_profiling_info(self.raw(), name).named("clGetEventProfilingInfo");
        Ok((
            time(CL_PROFILING_COMMAND_QUEUED)?.to_ulong(),
            time(CL_PROFILING_COMMAND_START)?.to_ulong(),
            time(CL_PROFILING_COMMAND_END)?.to_ulong(),
        ))
    }
}
