//! `doctor`, and drivers that are missing or of no use.

use std::process::Command;

use gst::prelude::*;

use super::through_shim;
use crate::support::{Run, clstream};

fn printed(command: &mut Command, code: i32) -> String {
    String::from_utf8(command.exits_with(code).stdout).unwrap()
}

#[test]
fn doctor_passes_and_finds_a_broken_kernel() {
    let doctor = ["doctor", "erosion", "convolution"];
    let intact = printed(through_shim().args(doctor), 0);
    assert!(intact.contains("ok       erosion") && intact.contains("ok       H.264"), "{intact}");

    let spoiled = printed(through_shim().args(doctor).env("SHIM_SPOIL", "centre = AT(0"), 1);
    assert!(
        spoiled.contains("FAILED   erosion") && spoiled.contains("ok       convolution"),
        "{spoiled}"
    );
}

#[test]
fn doctor_names_the_package_of_a_missing_element() {
    let empty = tempfile::tempdir().unwrap();
    let mut command = clstream();
    command
        .env("GST_PLUGIN_SYSTEM_PATH", empty.path())
        .env("GST_REGISTRY", empty.path().join("registry"));
    let findings = printed(command.args(["doctor", "null"]), 1);
    assert!(
        findings.contains("`x264enc` is missing") && findings.contains("plugins-ugly"),
        "{findings}"
    );
}

#[test]
fn doctor_ends_by_mentioning_what_is_lacking() {
    let folder = tempfile::tempdir().unwrap();
    gst::init().unwrap();
    for element in ["appsink", "decodebin", "queue", "videoconvert", "videoscale"] {
        let plugin = gst::ElementFactory::find(element).unwrap().plugin().unwrap();
        let file = plugin.filename().unwrap();
        std::fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap();
    }
    let mut command = clstream();
    command
        .env("GST_PLUGIN_SYSTEM_PATH", folder.path())
        .env("GST_REGISTRY", folder.path().join("registry"));
    let findings = printed(command.args(["doctor", "null"]), 0);
    assert!(findings.ends_with("what the `lacking` lines name.\n"), "{findings}");
}

#[test]
fn a_missing_driver_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    let doctor = ["doctor", "null"];
    let message = clstream().args(doctor).env("OCL_ICD_VENDORS", folder.path()).message(1);
    assert!(
        message.contains("no OpenCL driver") && message.contains("pocl-opencl-icd"),
        "{message}"
    );
}

#[test]
fn a_device_that_cannot_run_the_kernels_is_never_chosen() {
    const ACCELERATOR: &str = "8";
    for (variable, value) in [("SHIM_OLD", "1"), ("SHIM_TYPE", ACCELERATOR)] {
        let message = through_shim().args(["doctor", "null"]).env(variable, value).message(1);
        assert!(message.contains("1.2 or later"), "{variable}: {message}");
    }
}

#[test]
fn a_driver_that_is_installed_but_offers_nothing_gets_its_cause_named() {
    let failure = |variable: &str, value: &str| {
        let mut command = clstream();
        command.env_remove("OCL_ICD_VENDORS").env_remove("RUSTICL_ENABLE").env(variable, value);
        let message = command.arg("devices").message(1);
        assert!(!message.to_lowercase().contains("install "), "{message}");
        message
    };
    assert!(failure("POCL_CACHE_DIR", "/dev/null/pocl").contains("cannot create its cache folder"));
    // This gives the loader a vendors folder of its own, as conda's has.
    let folder = tempfile::tempdir().unwrap();
    let message = failure("OPENCL_VENDOR_PATH", folder.path().to_str().unwrap());
    assert!(
        message.contains("libOpenCL.so.1") && message.contains("set OCL_ICD_VENDORS="),
        "{message}"
    );
}

#[test]
fn mesas_cpu_device_gives_the_right_pixels() {
    let mut command = clstream();
    command.env("RUSTICL_ENABLE", "llvmpipe").env("OCL_ICD_VENDORS", "rusticl.icd");
    let findings = printed(command.env_remove("CLSTREAM_DEVICE").args(["doctor", "focus"]), 0);
    assert!(findings.contains("llvmpipe") && findings.contains("ok       focus"), "{findings}");
}
