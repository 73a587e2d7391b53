//! `clstream devices`: lists the OpenCL devices, and the cameras with their modes.

use std::process::ExitCode;

use anyhow::Result;

use super::console::print;
use crate::device::{self, DeviceInfo};
use crate::job::{self, Camera};

pub fn run() -> Result<ExitCode> {
    // If one list fails, the other is still printed before the error is returned.
    let (devices, cameras) = (device::list(), job::cameras());
    let device_lines = devices.iter().flatten().map(describe_device).collect();
    let camera_lines = cameras.iter().flatten().map(describe_camera).collect();
    print(&format!(
        "{}\n{}",
        section("OpenCL devices, for --device", device_lines),
        section("Cameras, for -i", camera_lines)
    ))?;
    devices.and(cameras).map(|_| ExitCode::SUCCESS)
}

fn section(title: &str, lines: String) -> String {
    format!("{title}:\n{}", if lines.is_empty() { "  none\n" } else { &lines })
}

fn describe_device(device: &DeviceInfo) -> String {
    format!(
        "  {}: {}{}\n     {}, {} compute units, {:.1} GiB; {}, {}\n",
        device.index,
        device.name,
        if device.is_default { " (default)" } else { "" },
        if device.is_gpu { "GPU" } else { "CPU" },
        device.compute_units,
        device.memory_bytes as f64 / f64::from(1 << 30),
        device.platform,
        device.version
    )
}

fn describe_camera(camera: &Camera) -> String {
    format!("  {}: {}\n     {}\n", camera.path.display(), camera.name, camera.modes.join("\n     "))
}
