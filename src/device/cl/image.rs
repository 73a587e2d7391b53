//! Image objects, and what a kernel says of its own parameters.

use std::ptr::null_mut;

use anyhow::Result;
use cl3::command_queue::{enqueue_copy_buffer_to_image, enqueue_copy_image_to_buffer};
use cl3::kernel::*;
use cl3::memory::*;

use super::queue::enqueue;
use super::{Buffer, Context, Event, Handle, Kernel, Named, Queue};

const ORIGIN: [usize; 3] = [0; 3];

/// Its samples read as 0 to 1.
pub struct Image {
    handle: Handle,
    /// In pixels, with a depth of 1.
    region: [usize; 3],
}

impl Context {
    /// `channels` is 1 or 4, and `sample_bytes` is 1 or 2.
    pub fn image(
        &self,
        [width, height]: [usize; 2],
        channels: usize,
        sample_bytes: usize,
    ) -> Result<Image> {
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
        let raw = unsafe {
            create_image(self.handle.raw, CL_MEM_READ_WRITE, &format, &description, null_mut())
        }
        .named("clCreateImage")?;
        Ok(Image {
            handle: Handle { raw, release: release_mem_object },
            region: [width, height, 1],
        })
    }
}

impl Queue {
    /// `from` starts with the image's rows, tightly packed.
    pub fn copy_to_image(&self, to: &Image, from: &Buffer) -> Result<Event> {
        // SAFETY: the driver checks the ranges, and copies the two arrays at once.
        enqueue("clEnqueueCopyBufferToImage", &[], |count, after| unsafe {
            let (from, image, region) = (from.handle.raw, to.handle.raw, to.region.as_ptr());
            enqueue_copy_buffer_to_image(
                self.0.raw,
                from,
                image,
                0,
                ORIGIN.as_ptr(),
                region,
                count,
                after,
            )
        })
    }

    pub fn copy_from_image(&self, to: &Buffer, from: &Image) -> Result<Event> {
        // SAFETY: as above.
        enqueue("clEnqueueCopyImageToBuffer", &[], |count, after| unsafe {
            let (image, to, region) = (from.handle.raw, to.handle.raw, from.region.as_ptr());
            enqueue_copy_image_to_buffer(
                self.0.raw,
                image,
                to,
                ORIGIN.as_ptr(),
                region,
                0,
                count,
                after,
            )
        })
    }
}

impl Kernel {
    pub fn set_image(&mut self, index: u32, image: &Image) -> Result<()> {
        self.set_memory(index, &image.handle)
    }

    /// The type of each parameter, such as `uint` or `read_only image2d_t`. Only a user's program
    /// keeps them.
    pub fn parameter_types(&self) -> Result<Vec<String>> {
        let count =
            get_kernel_info(self.handle.raw, CL_KERNEL_NUM_ARGS).named("clGetKernelInfo")?;
        let describe = |index| {
            let fact = |name| {
                get_kernel_arg_info(self.handle.raw, index, name).named("clGetKernelArgInfo")
            };
            let access = match fact(CL_KERNEL_ARG_ACCESS_QUALIFIER)?.to_uint() {
                CL_KERNEL_ARG_ACCESS_READ_ONLY => "read_only ",
                CL_KERNEL_ARG_ACCESS_WRITE_ONLY => "write_only ",
                CL_KERNEL_ARG_ACCESS_READ_WRITE => "read_write ",
                _ => "",
            };
            // Some drivers put the access in the name too.
            let name = String::from(fact(CL_KERNEL_ARG_TYPE_NAME)?);
            Ok(if name.ends_with("image2d_t") { format!("{access}image2d_t") } else { name })
        };
        (0..count.to_uint()).map(describe).collect()
    }
}
