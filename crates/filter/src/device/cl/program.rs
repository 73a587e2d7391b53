//! Compiled programs and their kernels.

use std::fmt;

use anyhow::{Context as _, Result, ensure};
use opencl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, ClError};
use opencl3::kernel::{
    CL_KERNEL_ARG_ACCESS_READ_ONLY, CL_KERNEL_ARG_ACCESS_READ_WRITE,
    CL_KERNEL_ARG_ACCESS_WRITE_ONLY, Kernel,
};
use opencl3::memory::ClMem;
use opencl3::program::Program;
use opencl3::types::cl_mem;

use super::call::call;
use super::context::Context;
use super::memory::{Buffer, Image2d};
use super::owned::Owned;

pub struct CompiledProgram {
    object: Owned<Program>,
    device: opencl3::device::Device,
}

pub struct CompiledKernel {
    pub(super) object: Owned<Kernel>,
    /// The most work-items that the device allows this kernel in a group.
    pub max_group_size: usize,
    /// The local memory that a group of this kernel needs.
    pub local_memory_bytes: u64,
}

/// The compiler has refused a program. It prints as the compiler's log, on lines of its own.
#[derive(Debug)]
pub struct CompileError(String);

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{}", self.0.trim())
    }
}

impl std::error::Error for CompileError {}

impl CompiledProgram {
    /// Fails with a [`CompileError`] if the compiler refuses `text`.
    pub fn from_source(context: &Context, text: &str, options: &str) -> Result<Self> {
        let create = || Program::create_from_source(&context.0, text);
        Self::build(context, call("clCreateProgramWithSource", create)?, options)
    }

    /// `binary` must be intact, and come from this device and driver: drivers do not check it well.
    pub fn from_binary(context: &Context, binary: &[u8], options: &str) -> Result<Self> {
        // SAFETY: the device is the context's own.
        let create =
            || unsafe { Program::create_from_binary(&context.0, context.0.devices(), &[binary]) };
        Self::build(context, call("clCreateProgramWithBinary", create)?, options)
    }

    fn build(context: &Context, program: Program, options: &str) -> Result<Self> {
        let (mut object, device) = (Owned::new(program), context.0.default_device());
        // opencl3 also asks for the kernels' names here.
        let is_built = call("clBuildProgram", || match object.build(&[device], options) {
            Err(ClError(CL_BUILD_PROGRAM_FAILURE)) => Ok(false),
            outcome => outcome.map(|()| true),
        })?;
        ensure!(
            is_built,
            CompileError(call("clGetProgramBuildInfo", || object.get_build_log(device))?)
        );
        Ok(Self { object, device: device.into() })
    }

    /// What the compiler had to say. A driver may give nothing for a program from its own cache.
    pub fn log(&self) -> Result<String> {
        call("clGetProgramBuildInfo", || self.object.get_build_log(self.device.id()))
    }

    pub fn binary(&self) -> Result<Vec<u8>> {
        let mut binaries = call("clGetProgramInfo", || self.object.get_binaries())?;
        binaries.pop().filter(|it| !it.is_empty()).context("OpenCL: the driver gives no binary")
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.object.kernel_names().split_terminator(';')
    }

    pub fn kernel(&self, name: &str) -> Result<CompiledKernel> {
        let object = Owned::new(call("clCreateKernel", || Kernel::create(&self.object, name))?);
        let (call_name, device) = ("clGetKernelWorkGroupInfo", self.device.id());
        Ok(CompiledKernel {
            max_group_size: call(call_name, || object.get_work_group_size(device))?,
            local_memory_bytes: call(call_name, || object.get_local_mem_size(device))?,
            object,
        })
    }
}

impl CompiledKernel {
    /// The parameter must be a scalar or a vector.
    pub fn set_value(&mut self, index: u32, value: &[u8]) -> Result<()> {
        // opencl3 takes no argument whose size is known only at run time.
        // SAFETY: the driver copies `value`, and checks its size.
        call("clSetKernelArg", || unsafe {
            cl3::kernel::set_kernel_arg(
                self.object.get(),
                index,
                value.len(),
                value.as_ptr().cast(),
            )
        })
    }

    pub fn set_buffer(&mut self, index: u32, buffer: &Buffer) -> Result<()> {
        self.set_memory(index, buffer.object.get())
    }

    pub fn set_image(&mut self, index: u32, image: &Image2d) -> Result<()> {
        self.set_memory(index, image.object.get())
    }

    fn set_memory(&mut self, index: u32, memory: cl_mem) -> Result<()> {
        // SAFETY: the driver copies the handle, which is alive.
        call("clSetKernelArg", || unsafe { self.object.set_arg(index, &memory) })
    }

    /// The type of each parameter, such as `uint`, `float*` or `read_only image2d_t`. The program
    /// must have been built from source, with `-cl-kernel-arg-info`.
    pub fn parameter_types(&self) -> Result<Vec<String>> {
        let type_of = |index| -> opencl3::Result<String> {
            // Some drivers put an image's access in its type's name, and spell out `unsigned`.
            let name = self.object.get_arg_type_name(index)?.replace("unsigned ", "u");
            if !name.ends_with("image2d_t") {
                return Ok(name);
            }
            let access = match self.object.get_arg_access_qualifier(index)? {
                CL_KERNEL_ARG_ACCESS_READ_ONLY => "read_only ",
                CL_KERNEL_ARG_ACCESS_WRITE_ONLY => "write_only ",
                CL_KERNEL_ARG_ACCESS_READ_WRITE => "read_write ",
                _ => "",
            };
            Ok(format!("{access}image2d_t"))
        };
        let count = call("clGetKernelInfo", || self.object.num_args())?;
        (0..count).map(|index| call("clGetKernelArgInfo", || type_of(index))).collect()
    }
}
