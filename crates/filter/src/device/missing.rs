//! Explains why the drivers offer no device, or not the one that was asked for.

use super::cl::{POCL, RUSTICL, Unusable, loader_path};

/// Where drivers register with the system's ICD loader.
const VENDORS: &str = "/etc/OpenCL/vendors";

const INSTALL: &str =
    "Install your GPU's OpenCL driver, or pocl-opencl-icd (Debian, Ubuntu) to run on the CPU";

/// The causes and their fixes, when no driver offers a usable device.
pub fn explain_no_device(unusable: &[Unusable]) -> String {
    if unusable.is_empty() {
        return explain_no_driver();
    }
    let is_other_driver = |it: &Unusable| match it {
        Unusable::EmptyPlatform(name) => name != POCL,
        Unusable::UnfitDevice(_) => true,
        Unusable::Failed(_) => false,
    };
    let lacks_cpu_driver = unusable.iter().all(is_other_driver);
    list(unusable)
        + if lacks_cpu_driver { "\nTo run on the CPU, install pocl-opencl-icd." } else { "" }
}

/// A line for each driver or device that is installed but unusable.
pub fn list(unusable: &[Unusable]) -> String {
    unusable.iter().map(|it| format!("\n{}", explain(it))).collect()
}

fn explain(unusable: &Unusable) -> String {
    match unusable {
        Unusable::EmptyPlatform(name) => {
            let cause = match name.as_str() {
                POCL => {
                    "That happens when it cannot create its cache folder, ~/.cache/pocl. Set \
                     POCL_CACHE_DIR to a folder that you can write to."
                }
                RUSTICL => "It offers only the GPUs named in RUSTICL_ENABLE, such as `iris`.",
                _ => "It finds none of its hardware, or you may not open /dev/dri/renderD*.",
            };
            format!("The driver `{name}` is installed, but offers no device. {cause}")
        }
        Unusable::UnfitDevice(name) => {
            format!("`{name}` is not a GPU or CPU with a compiler for OpenCL 1.2 or later.")
        }
        Unusable::Failed(error) => format!("{error:#}."),
    }
}

/// The loader has found no driver at all, although some may be installed.
fn explain_no_driver() -> String {
    if let Some(setting) = std::env::var_os("OCL_ICD_VENDORS").filter(|it| !it.is_empty()) {
        return format!(
            " OCL_ICD_VENDORS is `{}`, which names no working driver. Unset it to use those in \
             {VENDORS}, such as the one of pocl-opencl-icd.",
            setting.display()
        );
    }
    let has_drivers = std::fs::read_dir(VENDORS).is_ok_and(|mut files| files.next().is_some());
    match loader_path() {
        Some(loader) if has_drivers => format!(
            " Drivers are listed in {VENDORS}, but the loader {} has found none. If it is not the \
             system's (conda's reads a folder of its own), set OCL_ICD_VENDORS={VENDORS}/. If it \
             is, those drivers cannot be loaded or find no hardware.",
            loader.display()
        ),
        _ => format!(" {INSTALL}."),
    }
}
