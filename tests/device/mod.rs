//! Drivers that are missing, failing, strict, or unlike PoCL.

mod drivers;
mod faults;
mod habits;
mod job;
mod oclgrind;

use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Run, clstream};

/// Our command on PoCL, through `shim.c`.
fn through_shim() -> Command {
    static LIBRARY: LazyLock<String> = LazyLock::new(|| {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let (built, library) =
            (folder.path().join("shim.so"), concat!(env!("CARGO_TARGET_TMPDIR"), "/shim.so"));
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/device/shim.c");
        Command::new("cc").args(["-shared", "-fPIC", source, "-ldl", "-o"]).arg(&built).succeeds();
        std::fs::rename(built, library).unwrap();
        library.to_owned()
    });
    let mut command = clstream();
    command
        .env("OPENCL_DYLIB_PATH", &*LIBRARY)
        .env("OCL_ICD_VENDORS", "pocl.icd")
        .env_remove("CLSTREAM_DEVICE");
    command
}
