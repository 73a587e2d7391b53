//! Which device runs the kernels.

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::Mutex;

use anyhow::{Result, ensure};

use super::{cl, missing};
use crate::error::usage;
use crate::sync::lock;

#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub index: usize,
    pub is_default: bool,
    properties: cl::DeviceProperties,
}

impl Deref for DeviceInfo {
    type Target = cl::DeviceProperties;

    fn deref(&self) -> &cl::DeviceProperties {
        &self.properties
    }
}

/// Every usable device, in the drivers' order. Having none is an error.
pub fn list() -> Result<Vec<DeviceInfo>> {
    survey().map(|(devices, _)| devices)
}

fn survey() -> Result<(Vec<DeviceInfo>, Vec<cl::Unusable>)> {
    // Some drivers start up on the first query, and not safely on two threads at once.
    static SURVEYING: Mutex<()> = Mutex::new(());
    let _alone = lock(&SURVEYING);
    let cl::Survey { devices, unusable } = cl::survey()?;
    ensure!(
        !devices.is_empty(),
        "no OpenCL driver offers a device of version 1.2 or later.{}",
        missing::explain_no_device(&unusable)
    );
    let describe = |(index, properties)| DeviceInfo { index, is_default: false, properties };
    let mut devices: Vec<_> = devices.into_iter().enumerate().map(describe).collect();
    if let Some(default) = best(devices.iter()).map(|device| device.index) {
        devices[default].is_default = true;
    }
    Ok((devices, unusable))
}

pub(super) fn choose(wanted: Option<&str>) -> Result<DeviceInfo> {
    let from_environment = std::env::var("CLSTREAM_DEVICE").ok();
    let wanted = wanted.filter(|text| !text.is_empty()).or(from_environment.as_deref());
    let (devices, unusable) = survey()?;
    let chosen = choose_among(&devices, wanted.unwrap_or_default().trim());
    chosen.cloned().map_err(|error| usage(format!("{error}{}", missing::list(&unusable))))
}

fn choose_among<'a>(devices: &'a [DeviceInfo], wanted: &str) -> Result<&'a DeviceInfo> {
    let text = wanted.to_lowercase();
    let index = text.parse().ok().filter(|&index: &usize| index < 100);
    let matches = |device: &&DeviceInfo| match (text.as_str(), index) {
        ("gpu", _) => device.is_gpu,
        ("cpu", _) => !device.is_gpu,
        (_, Some(index)) => device.index == index,
        _ => {
            [&device.name, &device.platform].iter().any(|name| name.to_lowercase().contains(&text))
        }
    };
    best(devices.iter().filter(matches)).ok_or_else(|| {
        let line = |device: &DeviceInfo| format!("\n  {}: {}", device.index, device.name);
        let known: String = devices.iter().map(line).collect();
        let fix = if text == "gpu" { " A GPU needs its own OpenCL driver." } else { "" };
        usage(format!(
            "no OpenCL device matches `{wanted}`.{fix} The device may be `gpu`, `cpu`, or the index \
             or part of the name of one of these:{known}"
        ))
    })
}

/// Prefers a discrete GPU, then any GPU, then a CPU. Ties go to the device with more compute units,
/// and then to the first listed.
fn best<'a>(devices: impl Iterator<Item = &'a DeviceInfo>) -> Option<&'a DeviceInfo> {
    devices.max_by_key(|device| {
        let is_discrete = device.is_gpu && !device.shares_memory;
        (is_discrete, device.is_gpu, device.compute_units, Reverse(device.index))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_match_is_chosen_wherever_it_is_listed() {
        let real = list().unwrap().remove(0).properties;
        let kinds =
            [("pthread", false, true, 64), ("Iris", true, true, 96), ("RTX 4090", true, false, 30)];
        let devices = kinds.iter().enumerate().map(
            |(index, &(name, is_gpu, shares_memory, compute_units))| {
                let (name, platform) = (name.to_owned(), String::new());
                let properties = cl::DeviceProperties {
                    name,
                    platform,
                    is_gpu,
                    shares_memory,
                    compute_units,
                    ..real.clone()
                };
                DeviceInfo { index, is_default: false, properties }
            },
        );
        let devices: Vec<_> = devices.collect();
        for (wanted, index) in [("", 2), ("GPU", 2), ("cpu", 0), ("1", 1), ("iris", 1), ("4090", 2)]
        {
            assert_eq!(choose_among(&devices, wanted).unwrap().index, index, "{wanted}");
        }
        let message = choose_among(&devices, "9").unwrap_err().to_string();
        assert!(message.contains("`9`") && message.contains("2: RTX 4090"), "{message}");
    }
}
