//! Drivers that are missing, failing, strict, or unlike PoCL.

mod drivers;
mod faults;
mod habits;
mod job;
mod nvdec;
mod oclgrind;
mod surfaces;

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{c_library, clstream};

/// Our command on PoCL, through `shim.c`.
pub fn through_shim() -> Command {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| c_library("device/shim.c", "shim", &[]));
    let mut command = clstream();
    command
        .env("OPENCL_DYLIB_PATH", &*LIBRARY)
        .env("OCL_ICD_VENDORS", "pocl.icd")
        .env_remove("CLSTREAM_DEVICE");
    command
}
