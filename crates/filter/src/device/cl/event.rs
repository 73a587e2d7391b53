//! The progress of one command.

use std::ffi::c_void;
use std::sync::Arc;
use std::thread::{self, Thread};

use anyhow::Result;
use opencl3::event::{self, CL_COMPLETE};
use opencl3::types::cl_event;

use super::call::{call, failure};
use super::owned::Owned;

#[derive(Clone)]
pub struct Event(Arc<Owned<event::Event>>);

pub enum Status {
    Pending,
    Complete,
    /// The command has ended without doing its work.
    Failed(anyhow::Error),
}

/// When a command was enqueued, began and ended, on the device's clock.
#[derive(Clone, Copy, Debug)]
pub struct EventTimes {
    pub queued_ns: u64,
    pub start_ns: u64,
    pub end_ns: u64,
}

impl Event {
    pub(super) fn new(event: event::Event) -> Self {
        Self(Arc::new(Owned::new(event)))
    }

    pub(super) fn wait_list(events: &[Self]) -> Vec<cl_event> {
        events.iter().map(|event| event.0.get()).collect()
    }

    pub fn status(&self) -> Result<Status> {
        Ok(match call("clGetEventInfo", || self.0.command_execution_status())?.0 {
            CL_COMPLETE => Status::Complete,
            1.. => Status::Pending,
            code => Status::Failed(failure("work on the device", code)),
        })
    }

    /// Has the driver unpark the calling thread when the command ends.
    pub fn unpark_when_done(&self) -> Result<()> {
        extern "C" fn unpark(_: cl_event, _: i32, thread: *mut c_void) {
            // SAFETY: this is the box made below, and a callback runs once.
            unsafe { Box::from_raw(thread.cast::<Thread>()) }.unpark();
        }
        let thread = Box::into_raw(Box::new(thread::current()));
        call("clSetEventCallback", || self.0.set_callback(CL_COMPLETE, unpark, thread.cast()))
            // SAFETY: the driver has refused the box, so it is still ours.
            .inspect_err(|_| drop(unsafe { Box::from_raw(thread) }))
    }

    /// The command must have completed, on a queue with profiling.
    pub fn times(&self) -> Result<EventTimes> {
        call("clGetEventProfilingInfo", || -> opencl3::Result<_> {
            Ok(EventTimes {
                queued_ns: self.0.profiling_command_queued()?,
                start_ns: self.0.profiling_command_start()?,
                end_ns: self.0.profiling_command_end()?,
            })
        })
    }
}
