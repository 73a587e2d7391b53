//! Compiled programs and their kernels.

use std::ffi::CString;
use std::ptr::null_mut;

use anyhow::{Result, bail};
use cl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use cl3::kernel::*;
use cl3::program::*;

use super::{Buffer, Context, DeviceId, Handle, Named};
use crate::error::usage;

pub struct Program {
    handle: Handle,
    device: DeviceId,
}

pub struct Kernel {
    pub(super) handle: Handle,
    /// The most work-items that it allows in a group.
    pub largest_group: usize,
}

impl Program {
    pub fn build(context: &Context, text: &str, is_users: bool) -> Result<Self> {
        // One string only: `cl3` passes several wrongly.
        let raw = create_program_with_source(context.handle.raw, &[text])
            .named("clCreateProgramWithSource")?;
        let program =
            Self { handle: Handle { raw, release: release_program }, device: context.device };
        // Without -w, drivers count warnings on standard error.
        let options =
            if is_users { c"-cl-std=CL1.2 -w -cl-kernel-arg-info" } else { c"-cl-std=CL1.2 -w" };
        match build_program(raw, &[context.device.raw()], options, None, null_mut()) {
            Err(CL_BUILD_PROGRAM_FAILURE) if is_users => {
                Err(usage(format!("the file does not compile:\n{}", program.log()?)))
            }
            Err(CL_BUILD_PROGRAM_FAILURE) => {
                bail!("a kernel does not compile:\n{}", program.log()?)
            }
            outcome => outcome.named("clBuildProgram").map(|()| program),
        }
    }

    fn log(&self) -> Result<String> {
        let log = get_program_build_info(self.handle.raw, self.device.raw(), CL_PROGRAM_BUILD_LOG);
        Ok(String::from(log.named("clGetProgramBuildInfo")?).trim().to_owned())
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let names = get_program_info(self.handle.raw, CL_PROGRAM_KERNEL_NAMES);
        let names = String::from(names.named("clGetProgramInfo")?);
        Ok(names.split_terminator(';').map(str::to_owned).collect())
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let raw = create_kernel(self.handle.raw, &CString::new(name)?).named("clCreateKernel")?;
        let handle = Handle { raw, release: release_kernel };
        let largest = get_kernel_work_group_info(raw, self.device.raw(), CL_KERNEL_WORK_GROUP_SIZE);
        Ok(Kernel { handle, largest_group: largest.named("clGetKernelWorkGroupInfo")?.to_size() })
    }
}

impl Kernel {
    /// The parameter must be a scalar or a vector.
    pub fn set_value(&mut self, index: u32, value: &[u8]) -> Result<()> {
        // SAFETY: the driver copies `value`, and checks its size.
        unsafe { set_kernel_arg(self.handle.raw, index, value.len(), value.as_ptr().cast()) }
            .named("clSetKernelArg")
    }

    pub fn set_buffer(&mut self, index: u32, buffer: &Buffer) -> Result<()> {
        self.set_memory(index, &buffer.handle)
    }

    pub(super) fn set_memory(&mut self, index: u32, memory: &Handle) -> Result<()> {
        let memory = &raw const memory.raw;
        // SAFETY: the driver copies the handle, which is alive.
        unsafe { set_kernel_arg(self.handle.raw, index, size_of::<usize>(), memory.cast()) }
            .named("clSetKernelArg")
    }
}
