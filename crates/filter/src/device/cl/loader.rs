//! Which library our OpenCL calls go to. `cl3` loads it at the first call: the one that
//! `OPENCL_DYLIB_PATH` names, or else the ICD loader, libOpenCL.so.1.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Once;

const LIBRARY_VARIABLE: &str = "OPENCL_DYLIB_PATH";

/// Points `cl3` at an OpenCL runtime that is in `LD_PRELOAD`, as under `oclgrind`. The ICD loader
/// crashes beside one, because its calls to its own functions reach the preloaded ones.
///
/// Call it before other threads start, where that is possible.
pub fn use_preloaded_runtime() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if std::env::var_os(LIBRARY_VARIABLE).is_none()
            && let Some(runtime) = provider_in(libc::RTLD_DEFAULT)
            && Some(&runtime) != loader_path().as_ref()
        {
            // SAFETY: the command gets here on its only thread. In another program's process a
            // thread may be reading the environment, but without this the process is sure to crash.
            unsafe { std::env::set_var(LIBRARY_VARIABLE, runtime) };
        }
    });
}

/// The file of the ICD loader, if this process has loaded it.
pub fn loader_path() -> Option<PathBuf> {
    // SAFETY: with RTLD_NOLOAD no code is loaded or run.
    let loader =
        unsafe { libc::dlopen(c"libOpenCL.so.1".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    if loader.is_null() { None } else { provider_in(loader) }
}

/// The file that provides OpenCL's entry point within a `dlsym` scope.
fn provider_in(scope: *mut c_void) -> Option<PathBuf> {
    // SAFETY: `scope` is a valid handle, and `dladdr` fills `info` with a C string when it succeeds.
    unsafe {
        let address = libc::dlsym(scope, c"clGetPlatformIDs".as_ptr());
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = !address.is_null() && libc::dladdr(address, &mut info) != 0;
        is_found.then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}
