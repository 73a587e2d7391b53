//! The devices that the installed drivers offer.

use std::ffi::c_void;

use anyhow::Result;
use cl3::device::*;
use cl3::platform::{CL_PLATFORM_NAME, get_platform_ids, get_platform_info};

use super::Named;

/// What a loader without any driver answers.
const CL_PLATFORM_NOT_FOUND_KHR: i32 = -1001;

/// A root device, which lasts as long as the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeviceId(usize);

impl DeviceId {
    pub(super) fn raw(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

#[derive(Clone, Debug)]
pub struct Facts {
    pub id: DeviceId,
    pub name: String,
    pub platform: String,
    pub version: String,
    pub is_gpu: bool,
    pub shares_memory: bool,
    pub memory_bytes: u64,
    pub largest_buffer: u64,
    pub compute_units: u32,
    /// In bytes, for host memory that a buffer is made over.
    pub alignment: usize,
}

/// The GPUs and CPUs that can compile OpenCL C 1.2. One broken driver does not hide the others'.
pub fn devices() -> Result<Vec<Facts>> {
    let platforms = match get_platform_ids() {
        Err(CL_PLATFORM_NOT_FOUND_KHR) => Vec::new(),
        outcome => outcome.named("clGetPlatformIDs")?,
    };
    let (mut found, mut failure) = (Vec::new(), None);
    for platform in platforms {
        match devices_of(platform) {
            Ok(devices) => found.extend(devices),
            Err(error) => failure = Some(error),
        }
    }
    failure.filter(|_| found.is_empty()).map_or(Ok(found), Err)
}

fn devices_of(platform: *mut c_void) -> Result<Vec<Facts>> {
    let mut found = Vec::new();
    for device in get_device_ids(platform, CL_DEVICE_TYPE_ALL).named("clGetDeviceIDs")? {
        let fact = |name| get_device_info(device, name).named("clGetDeviceInfo");
        let text = |name| fact(name).map(|text| String::from(text).trim().to_owned());
        let flag = |name| fact(name).map(|flag| flag.to_uint() != 0);
        if !flag(CL_DEVICE_AVAILABLE)? || !flag(CL_DEVICE_COMPILER_AVAILABLE)? {
            continue;
        }
        // Mesa's Clover and Intel's FPGA emulator are often installed, and would be the default.
        let (kind, version) = (fact(CL_DEVICE_TYPE)?.to_ulong(), text(CL_DEVICE_VERSION)?);
        let is_old = ["OpenCL 1.0", "OpenCL 1.1"].iter().any(|old| version.starts_with(old));
        if is_old || kind & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU) == 0 {
            continue;
        }
        let platform = get_platform_info(platform, CL_PLATFORM_NAME).named("clGetPlatformInfo")?;
        found.push(Facts {
            id: DeviceId(device.expose_provenance()),
            name: text(CL_DEVICE_NAME)?,
            platform: platform.into(),
            version,
            is_gpu: kind & CL_DEVICE_TYPE_CPU == 0,
            shares_memory: flag(CL_DEVICE_HOST_UNIFIED_MEMORY)?,
            memory_bytes: fact(CL_DEVICE_GLOBAL_MEM_SIZE)?.to_ulong(),
            largest_buffer: fact(CL_DEVICE_MAX_MEM_ALLOC_SIZE)?.to_ulong(),
            compute_units: fact(CL_DEVICE_MAX_COMPUTE_UNITS)?.to_uint(),
            alignment: (fact(CL_DEVICE_MEM_BASE_ADDR_ALIGN)?.to_uint() as usize / 8).max(1),
        });
    }
    Ok(found)
}
