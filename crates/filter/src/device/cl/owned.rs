//! Releasing opencl3's objects without a panic.
//!
//! opencl3's `Drop` panics when a release fails, which is just what happens once a device is lost.
//! It has no fallible release, so these are `cl3`'s calls.

use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, ClMem, Image};
use opencl3::program::Program;

use super::call::serial_guard;

/// An opencl3 object whose release may fail, and is then ignored.
///
/// The object's own `Drop` never runs. That leaves a few bytes on the heap for each context (its
/// device list) and each program (its kernel names), and nothing for objects made per frame.
pub struct Owned<T: Release>(ManuallyDrop<T>);

pub trait Release {
    /// # Safety
    /// The object must not be used or dropped afterwards.
    unsafe fn release(&self) -> Result<(), i32>;
}

macro_rules! released_by {
    ($($object:ty => $function:path,)*) => {$(
        impl Release for $object {
            unsafe fn release(&self) -> Result<(), i32> {
                // SAFETY: the object owns one reference, which the caller gives up.
                unsafe { $function(self.get()) }
            }
        }
    )*};
}

released_by! {
    Context => cl3::context::release_context,
    CommandQueue => cl3::command_queue::release_command_queue,
    Program => cl3::program::release_program,
    Kernel => cl3::kernel::release_kernel,
    Buffer<u8> => cl3::memory::release_mem_object,
    Image => cl3::memory::release_mem_object,
    Event => cl3::event::release_event,
}

impl<T: Release> Owned<T> {
    pub fn new(object: T) -> Self {
        Self(ManuallyDrop::new(object))
    }
}

impl<T: Release> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Release> DerefMut for Owned<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Release> Drop for Owned<T> {
    fn drop(&mut self) {
        let _guard = serial_guard();
        // SAFETY: this is the object's last use, and `ManuallyDrop` keeps it from being dropped.
        let _ = unsafe { self.0.release() };
    }
}
