//! Buffers and image objects.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::{NonNull, null_mut};

use anyhow::Result;
use opencl3::memory::{self, *};

use super::call::call;
use super::context::Context;
use super::owned::Owned;

#[cfg(test)]
thread_local!(pub static BUFFERS_MADE: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });

pub struct Buffer {
    pub(super) object: Owned<memory::Buffer<u8>>,
    pub size: usize,
}

/// Rows in a buffer. The offset and the stride are in bytes.
#[derive(Clone, Copy)]
pub struct BufferView<'a> {
    pub buffer: &'a Buffer,
    pub offset: usize,
    pub stride: usize,
}

/// An image object, whose samples a kernel reads as 0 to 1.
pub struct Image2d {
    pub(super) object: Owned<Image>,
    /// The width and height in pixels, and a depth of 1.
    pub(super) region: [usize; 3],
}

impl Buffer {
    /// opencl3 wants `&mut` for the buffer that a command writes. Our buffers are shared between
    /// frames and ordered by events, so this gives a second handle that releases nothing.
    pub(super) fn as_target(&self) -> ManuallyDrop<memory::Buffer<u8>> {
        ManuallyDrop::new(memory::Buffer::new(self.object.get()))
    }
}

impl Context {
    pub fn buffer(&self, size: usize) -> Result<Buffer> {
        // SAFETY: no host memory is named.
        unsafe { self.create_buffer(CL_MEM_READ_WRITE, size, null_mut()) }
    }

    /// A buffer in page-locked host memory, which the device transfers from and to directly.
    pub fn pinned_buffer(&self, size: usize) -> Result<Buffer> {
        // SAFETY: no host memory is named.
        unsafe { self.create_buffer(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, null_mut()) }
    }

    /// A buffer that uses the host memory at `start` as its storage.
    ///
    /// # Safety
    /// The memory must outlive the buffer and the commands that use it.
    pub unsafe fn buffer_over(
        &self,
        start: NonNull<u8>,
        size: usize,
        writable: bool,
    ) -> Result<Buffer> {
        let access = if writable { CL_MEM_READ_WRITE } else { CL_MEM_READ_ONLY };
        // SAFETY: the caller keeps the memory alive.
        unsafe { self.create_buffer(access | CL_MEM_USE_HOST_PTR, size, start.as_ptr().cast()) }
    }

    /// A buffer over memory that another driver has exported, by `cl_khr_external_memory_opaque_fd`.
    pub fn imported_buffer(&self, memory: OwnedFd, size: usize) -> Result<Buffer> {
        const OPAQUE_FD: u64 = 0x2060;
        let properties = [OPAQUE_FD, memory.as_raw_fd() as u64, 0];
        // SAFETY: the list ends with 0, and no host memory is named.
        let object = call("clCreateBufferWithProperties", || unsafe {
            let list = properties.as_ptr();
            memory::Buffer::create_with_properties(
                &self.0,
                list,
                CL_MEM_READ_ONLY,
                size,
                null_mut(),
            )
        })?;
        // The driver now owns the descriptor.
        std::mem::forget(memory);
        Ok(Buffer { object: Owned::new(object), size })
    }

    unsafe fn create_buffer(&self, flags: u64, size: usize, host: *mut c_void) -> Result<Buffer> {
        #[cfg(test)]
        BUFFERS_MADE.set(BUFFERS_MADE.get() + 1);
        // SAFETY: `host` is null, or valid as `flags` demand.
        let create = || unsafe { memory::Buffer::create(&self.0, flags, size, host) };
        Ok(Buffer { object: Owned::new(call("clCreateBuffer", create)?), size })
    }

    /// `channels` is 1 or 4, and `sample_bytes` is 1 or 2.
    pub fn image(
        &self,
        [width, height]: [usize; 2],
        channels: usize,
        sample_bytes: usize,
    ) -> Result<Image2d> {
        let format = cl_image_format {
            image_channel_order: if channels == 1 { CL_R } else { CL_RGBA },
            image_channel_data_type: if sample_bytes == 1 { CL_UNORM_INT8 } else { CL_UNORM_INT16 },
        };
        let description = cl_image_desc {
            image_type: CL_MEM_OBJECT_IMAGE2D,
            image_width: width,
            image_height: height,
            image_depth: 0,
            image_array_size: 0,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        // SAFETY: the driver copies both structures, and no host memory is named.
        let image = call("clCreateImage", || unsafe {
            Image::create(&self.0, CL_MEM_READ_WRITE, &format, &description, null_mut())
        })?;
        Ok(Image2d { object: Owned::new(image), region: [width, height, 1] })
    }
}
