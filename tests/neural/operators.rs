//! Compares the kernels and the scalar reference with onnxruntime and LiteRT, through `doctor --model`.

use std::path::Path;
use std::process::Command;

use super::{DEFAULT_MODELS, default_model, generated, generated_in};
use crate::support::{Run, clstream};

fn check(mut command: Command, model: &Path, data: &Path, dialects: &str) {
    command
        .args(["doctor", "--dialect", dialects, "--model"])
        .arg(model)
        .arg("--test-data")
        .arg(data);
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let agreed = text.matches("the largest error is").count();
    assert!(
        output.status.success() && agreed == dialects.split(',').count() + 1,
        "{model:?}: {text}"
    );
}

fn is_large(folder: &Path) -> bool {
    folder.ends_with("conv_large")
}

#[test]
fn every_operator_matches_onnxruntime() {
    for folder in generated_in("operators").iter().filter(|it| !is_large(it)) {
        check(clstream(), &folder.join("model.onnx"), folder, "cpu,gpu");
    }
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn they_match_on_large_tensors_and_in_standard_opencl() {
    for folder in generated_in("operators") {
        let dialects = if is_large(&folder) { "cpu,gpu" } else { "standard-cpu" };
        check(clstream(), &folder.join("model.onnx"), &folder, dialects);
    }
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn every_operator_is_clean_under_oclgrind() {
    let log = tempfile::NamedTempFile::new().unwrap();
    for folder in generated_in("operators").iter().filter(|it| !is_large(it)) {
        let mut command = Command::new("oclgrind");
        command.args(["--data-races", "--log"]).arg(log.path()).arg(env!("CARGO_BIN_EXE_clstream"));
        command.env_remove("OPENCL_DYLIB_PATH").env_remove("CLSTREAM_DEVICE");
        check(command, &folder.join("model.onnx"), folder, "standard-cpu,gpu");
        assert_eq!(std::fs::read_to_string(&log).unwrap(), "", "{folder:?}");
    }
}

#[test]
fn the_default_models_match_litert() {
    for name in DEFAULT_MODELS {
        check(clstream(), &default_model(name), &generated(&format!("models/{name}")), "cpu");
    }
}

#[test]
fn a_wrong_output_is_found() {
    let (folder, case) = (tempfile::tempdir().unwrap(), generated("operators/weight_storage"));
    for (from, to) in [
        ("input_0", "input_0"),
        ("output_0", "output_0"),
        ("output_1", "output_1"),
        ("output_1", "output_2"),
    ] {
        std::fs::copy(case.join(format!("{from}.pb")), folder.path().join(format!("{to}.pb")))
            .unwrap();
    }
    let mut doctor = clstream();
    doctor
        .args(["doctor", "--model"])
        .arg(case.join("model.onnx"))
        .arg("--test-data")
        .arg(folder.path());
    let text = String::from_utf8(doctor.exits_with(1).stdout).unwrap();
    assert_eq!(text.matches("FAILED").count(), 2, "{text}");
}
