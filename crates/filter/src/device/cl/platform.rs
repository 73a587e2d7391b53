//! The devices that the installed drivers offer.

use anyhow::Result;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, ClError};
use opencl3::platform::{Platform, get_platforms};

use super::call::{call, serialize_calls};
use super::loader::use_preloaded_runtime;

// The names of the platforms that get treatment of their own.
pub const NVIDIA: &str = "NVIDIA CUDA";
pub const OCLGRIND: &str = "Oclgrind";
pub const POCL: &str = "Portable Computing Language";
pub const RUSTICL: &str = "rusticl";

#[derive(Clone, Debug)]
pub struct DeviceProperties {
    pub device: Device,
    pub name: String,
    pub vendor_id: u32,
    pub platform: String,
    /// The version of OpenCL, followed by whatever the driver adds.
    pub version: String,
    pub driver_version: String,
    pub is_gpu: bool,
    pub shares_memory: bool,
    pub memory_bytes: u64,
    pub max_buffer_bytes: u64,
    pub local_memory_bytes: u64,
    /// The most work-items in a group. A kernel may allow fewer.
    pub max_group_size: usize,
    pub compute_units: u32,
    /// Whether it is an NVIDIA GPU from Ampere on, whose matrix instructions take bfloat16.
    pub has_tensor_cores: bool,
    /// The alignment in bytes of host memory that a buffer is made over.
    pub alignment: usize,
    /// What CUDA knows the device by, if it can import CUDA's memory.
    pub import_uuid: Option<[u8; 16]>,
}

/// What the installed drivers offer.
#[derive(Default)]
pub struct Survey {
    /// The GPUs and CPUs that can compile OpenCL C 1.2.
    pub devices: Vec<DeviceProperties>,
    pub unusable: Vec<Unusable>,
}

/// Why a driver, or one of its devices, is of no use to us.
pub enum Unusable {
    /// The platform of this name has no device at all.
    EmptyPlatform(String),
    /// The device of this name has a version before 1.2, has no compiler, or is no GPU or CPU.
    UnfitDevice(String),
    Failed(anyhow::Error),
}

/// Asks every driver. One that fails does not hide the others' devices.
pub fn survey() -> Result<Survey> {
    use_preloaded_runtime();
    let platforms = call("clGetPlatformIDs", || match get_platforms() {
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Ok(Vec::new()),
        outcome => outcome,
    })?;
    let mut survey = Survey::default();
    for platform in platforms {
        if let Err(error) = survey.add_devices_of(platform) {
            survey.unusable.push(Unusable::Failed(error));
        }
    }
    Ok(survey)
}

impl Survey {
    fn add_devices_of(&mut self, platform: Platform) -> Result<()> {
        let name = call("clGetPlatformInfo", || platform.name())?;
        if name == OCLGRIND {
            // It crashes when two threads call it at once.
            serialize_calls();
        }
        let ids = call("clGetDeviceIDs", || platform.get_devices(CL_DEVICE_TYPE_ALL))?;
        if ids.is_empty() {
            self.unusable.push(Unusable::EmptyPlatform(name.clone()));
        }
        for device in ids.into_iter().map(Device::new) {
            if call("clGetDeviceInfo", || is_fit(device))? {
                self.devices.push(call("clGetDeviceInfo", || properties(device, &name))?);
            } else {
                self.unusable
                    .push(Unusable::UnfitDevice(call("clGetDeviceInfo", || device.name())?));
            }
        }
        Ok(())
    }
}

/// Mesa's Clover and Intel's FPGA emulator are often installed, and would otherwise be the default.
fn is_fit(device: Device) -> opencl3::Result<bool> {
    let version = device.version()?;
    Ok(!["OpenCL 1.0", "OpenCL 1.1"].iter().any(|old| version.starts_with(old))
        && device.dev_type()? & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU) != 0
        && device.available()?
        && device.compiler_available()?)
}

fn properties(device: Device, platform: &str) -> opencl3::Result<DeviceProperties> {
    Ok(DeviceProperties {
        device,
        name: device.name()?.trim().to_owned(),
        vendor_id: device.vendor_id()?,
        platform: platform.to_owned(),
        version: device.version()?.trim().to_owned(),
        driver_version: device.driver_version()?,
        is_gpu: device.dev_type()? & CL_DEVICE_TYPE_CPU == 0,
        shares_memory: device.host_unified_memory()?,
        memory_bytes: device.global_mem_size()?,
        max_buffer_bytes: device.max_mem_alloc_size()?,
        local_memory_bytes: device.local_mem_size()?,
        max_group_size: device.max_work_group_size()?,
        compute_units: device.max_compute_units()?,
        has_tensor_cores: platform == NVIDIA
            && device.compute_capability_major_nv().is_ok_and(|it| it >= 8),
        alignment: (device.mem_base_addr_align()? as usize / 8).max(1),
        import_uuid: device
            .extensions()?
            .contains("cl_khr_external_memory_opaque_fd")
            .then(|| device.uuid_khr().ok())
            .flatten(),
    })
}
