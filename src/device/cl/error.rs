//! OpenCL's status codes as errors that name the cause and the fix.

use anyhow::{Result, anyhow};
use cl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES,
    DLOPEN_FUNCTION_NOT_AVAILABLE, DLOPEN_RUNTIME_LOAD_FAILED, error_text,
};

pub(super) trait Named<T> {
    /// Names the call, or the work, that gave this status.
    fn named(self, call: &str) -> Result<T>;
}

impl<T> Named<T> for Result<T, i32> {
    fn named(self, call: &str) -> Result<T> {
        self.map_err(|code| match code {
            DLOPEN_RUNTIME_LOAD_FAILED => anyhow!(
                "the OpenCL library, libOpenCL.so.1, cannot be loaded. On Debian or Ubuntu, install \
                 ocl-icd-libopencl1 and a driver: your GPU's, or pocl-opencl-icd for the CPU"
            ),
            DLOPEN_FUNCTION_NOT_AVAILABLE => anyhow!(
                "the OpenCL library, libOpenCL.so.1, lacks {call}. Install one for OpenCL 1.2 or \
                 later: ocl-icd-libopencl1 on Debian or Ubuntu"
            ),
            _ => anyhow!("OpenCL: {call} failed with {} ({code}). {}", error_text(code), advice(code)),
        })
    }
}

fn advice(code: i32) -> &'static str {
    match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_OUT_OF_RESOURCES => {
            "The device may be short of memory: stop other work on it, or use a smaller frame, a \
             lower --depth or another --device"
        }
        _ => "Run `clstream doctor` to check the driver, or choose another --device",
    }
}
