//! OpenCL 1.2 objects that release themselves, and calls whose errors explain themselves.
//!
//! These wrap `cl3` directly because `opencl3` panics when a release fails, which is just what
//! happens once a device is lost.

mod error;
mod event;
mod image;
mod platform;
mod program;
mod queue;

use std::ffi::c_void;
use std::ptr::{NonNull, null, null_mut};

use anyhow::Result;
use cl3::memory::{
    CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR,
};

use self::error::Named;
pub use self::event::{Event, Status};
pub use self::image::Image;
pub use self::platform::{DeviceId, Facts, devices};
pub use self::program::{Kernel, Program};
pub use self::queue::{Place, Queue};

#[cfg(test)]
thread_local!(pub static BUFFERS_MADE: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

/// One reference to an OpenCL object.
struct Handle {
    raw: *mut c_void,
    release: unsafe fn(*mut c_void) -> Result<(), i32>,
}

// SAFETY: every OpenCL call is thread-safe except `clSetKernelArg`, for which `Kernel` takes `&mut`.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle owns one reference. Nothing can be done about a failure.
        let _ = unsafe { (self.release)(self.raw) };
    }
}

pub struct Context {
    handle: Handle,
    device: DeviceId,
}

pub struct Buffer {
    handle: Handle,
    pub size: usize,
}

impl Context {
    pub fn new(device: DeviceId) -> Result<Self> {
        let raw = cl3::context::create_context(&[device.raw()], null(), None, null_mut())
            .named("clCreateContext")?;
        Ok(Self { handle: Handle { raw, release: cl3::context::release_context }, device })
    }

    pub fn buffer(&self, size: usize) -> Result<Buffer> {
        // SAFETY: no host memory is named.
        unsafe { self.create_buffer(CL_MEM_READ_WRITE, size, null_mut()) }
    }

    /// A buffer in host memory that the device can reach directly.
    pub fn pinned_buffer(&self, size: usize) -> Result<Buffer> {
        // SAFETY: no host memory is named.
        unsafe { self.create_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, null_mut()) }
    }

    /// # Safety
    /// The memory must outlive the buffer and the commands that use it.
    pub unsafe fn buffer_over(
        &self,
        start: NonNull<u8>,
        size: usize,
        writable: bool,
    ) -> Result<Buffer> {
        let access = if writable { CL_MEM_READ_WRITE } else { CL_MEM_READ_ONLY };
        // SAFETY: the caller's promise.
        unsafe { self.create_buffer(access | CL_MEM_USE_HOST_PTR, size, start.as_ptr().cast()) }
    }

    unsafe fn create_buffer(&self, flags: u64, size: usize, host: *mut c_void) -> Result<Buffer> {
        #[cfg(test)]
        BUFFERS_MADE.set(BUFFERS_MADE.get() + 1);
        // SAFETY: `host` is null, or valid as `flags` demand.
        let raw = unsafe { cl3::memory::create_buffer(self.handle.raw, flags, size, host) }
            .named("clCreateBuffer")?;
        Ok(Buffer { handle: Handle { raw, release: cl3::memory::release_mem_object }, size })
    }
}
