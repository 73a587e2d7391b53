//! Which device runs the kernels.

use std::cmp::Reverse;
use std::ops::Deref;
use std::sync::Mutex;

use anyhow::{Result, ensure};

use super::cl;
use crate::error::usage;
use crate::sync::lock;

#[derive(Clone, Debug)]
pub struct DeviceInfo {
    pub index: usize,
    pub is_default: bool,
    facts: cl::Facts,
}

impl Deref for DeviceInfo {
    type Target = cl::Facts;

    fn deref(&self) -> &cl::Facts {
        &self.facts
    }
}

/// Every usable device, in the drivers' order. Having none is an error.
pub fn list() -> Result<Vec<DeviceInfo>> {
    // Some drivers start up on the first enquiry, and not safely on two threads at once.
    static ENQUIRING: Mutex<()> = Mutex::new(());
    let _alone = lock(&ENQUIRING);
    let found = cl::devices()?;
    ensure!(
        !found.is_empty(),
        "no OpenCL driver offers a device of version 1.2 or later. Install your GPU's OpenCL \
         driver, or pocl-opencl-icd (Debian, Ubuntu) to run on the CPU"
    );
    let describe = |(index, facts)| DeviceInfo { index, is_default: false, facts };
    let mut devices: Vec<_> = found.into_iter().enumerate().map(describe).collect();
    if let Some(default) = best(devices.iter()).map(|device| device.index) {
        devices[default].is_default = true;
    }
    Ok(devices)
}

pub(super) fn choose(wanted: Option<&str>) -> Result<DeviceInfo> {
    let from_environment = std::env::var("CLSTREAM_DEVICE").ok();
    let wanted = wanted.filter(|text| !text.is_empty()).or(from_environment.as_deref());
    choose_among(&list()?, wanted.unwrap_or_default().trim()).cloned()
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
        let fix = if text == "gpu" { " Install your GPU's OpenCL driver." } else { "" };
        usage(format!(
            "no OpenCL device matches `{wanted}`.{fix} The device may be `gpu`, `cpu`, or the index \
             or part of the name of one of these:{known}"
        ))
    })
}

/// A discrete GPU, else any GPU, else a CPU; the largest of its kind, and the first of equals.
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
        let real = list().unwrap().remove(0).facts;
        let kinds =
            [("pthread", false, true, 64), ("Iris", true, true, 96), ("RTX 4090", true, false, 30)];
        let devices = kinds.iter().enumerate().map(
            |(index, &(name, is_gpu, shares_memory, compute_units))| {
                let (name, platform) = (name.to_owned(), String::new());
                let facts = cl::Facts {
                    name,
                    platform,
                    is_gpu,
                    shares_memory,
                    compute_units,
                    ..real.clone()
                };
                DeviceInfo { index, is_default: false, facts }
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
