//! Making one OpenCL call, and turning its status code into an error that names the cause and the fix.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Result, anyhow};
use opencl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, ClError,
    DLOPEN_FUNCTION_NOT_AVAILABLE, DLOPEN_RUNTIME_LOAD_FAILED, error_text,
};

use crate::sync::lock;

static IS_SERIAL: AtomicBool = AtomicBool::new(false);

/// From now on only one thread at a time calls OpenCL, for a driver that is not thread-safe.
pub fn serialize_calls() {
    IS_SERIAL.store(true, Relaxed);
}

/// Holds off other threads' calls, if calls are serialized.
pub fn serial_guard() -> Option<MutexGuard<'static, ()>> {
    static CALLING: Mutex<()> = Mutex::new(());
    IS_SERIAL.load(Relaxed).then(|| lock(&CALLING))
}

/// `name` is the OpenCL function that `function` calls.
pub fn call<T, E: Into<ClError>>(name: &str, function: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let _guard = serial_guard();
    function().map_err(|status| failure(name, status.into().0))
}

/// `what` is the call, or the work, that ended with the status `code`.
pub fn failure(what: &str, code: i32) -> anyhow::Error {
    let advice = match code {
        DLOPEN_RUNTIME_LOAD_FAILED => {
            return anyhow!(
                "the OpenCL library, libOpenCL.so.1, cannot be loaded. On Debian or Ubuntu, install \
                 ocl-icd-libopencl1 and a driver: your GPU's, or pocl-opencl-icd for the CPU"
            );
        }
        DLOPEN_FUNCTION_NOT_AVAILABLE => {
            return anyhow!(
                "the OpenCL library, libOpenCL.so.1, lacks {what}. Install one for OpenCL 1.2 or \
                 later: ocl-icd-libopencl1 on Debian or Ubuntu"
            );
        }
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY | CL_OUT_OF_RESOURCES => {
            "The device may be short of memory: stop other work on it, or use a smaller frame, a \
             lower --depth or another --device"
        }
        _ => "Run `clstream doctor` to check the driver, or choose another --device",
    };
    anyhow!("OpenCL: {what} failed with {} ({code}). {advice}", error_text(code))
}
