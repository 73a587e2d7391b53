//! The elements in applications: in Python, in C and in Rust.

use std::process::Command;

use tempfile::TempDir;

use super::with_plugin;
use crate::support::Run;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn python(script: &str) -> String {
    let folder = TempDir::new().unwrap();
    let mut command = with_plugin("/usr/bin/python3", folder.path());
    String::from_utf8(command.arg(format!("{ROOT}/{script}")).succeeds().stdout).unwrap()
}

#[test]
fn control_sources_and_changing_caps() {
    python("tests/plugin/applications.py");
}

#[test]
fn the_python_example_fades_in_and_hides_the_face() {
    let output = python("examples/animate_and_mask.py");
    let lines = Vec::from_iter(output.lines());
    assert_eq!(lines.len(), 11, "{output}");
    assert!(lines.is_sorted_by(|a, b| a[17..24] < b[17..24]), "{output}");
    assert_eq!(lines[0], "0.0 s: 160x90 of #484848, with a 30x40 face at 130,20 under #ffffff");
    assert_eq!(lines[10], "1.0 s: 160x90 of #c8c8c8, with a 30x40 face at 30,20 under #ffffff");
}

/// To use another GStreamer than the system's, run the test binary with its `PKG_CONFIG_PATH` and
/// `LD_LIBRARY_PATH`.
#[test]
fn analytics_results_follow_the_picture() {
    let packages = ["--cflags", "--libs", "gstreamer-analytics-1.0", "gstreamer-app-1.0"];
    let flags = Command::new("pkg-config").args(packages).output().unwrap();
    if !flags.status.success() {
        return eprintln!("skipped: the analytics library came with GStreamer 1.24");
    }
    let (folder, flags) = (TempDir::new().unwrap(), String::from_utf8(flags.stdout).unwrap());
    let program = folder.path().join("analytics");
    let mut compiler = Command::new("cc");
    compiler.arg(format!("{ROOT}/tests/plugin/analytics.c")).args(flags.split_whitespace());
    compiler.arg("-o").arg(&program).succeeds();

    let both = |car, face, black| {
        format!(
            "car {car} 0.75 -8-> 1; red; track 7 -2-> 0; \
             face {face} 0.75 -8-> 4; smiling; track 9 -2-> 3; street; {black} black"
        )
    };
    for (chain, expected) in [
        ("null", both("40,32 16x8", "4,8 16x8", 0)),
        ("hflip,scale=32:24", both("4,16 8x4", "22,4 8x4", 0)),
        ("transpose=clock,mask=roi=face", both("8,40 8x16", "32,4 8x16", 128)),
        (
            "crop=24:24:8:0",
            "face 0,8 12x8 0.75 -8-> 1; smiling; track 9 -2-> 0; street; 0 black".into(),
        ),
        ("mask=roi=all,geq='p(X+0,Y)'", "256 black".into()),
    ] {
        let mut command = with_plugin(&program, folder.path());
        let output = command.env("GST_REGISTRY", "registry").arg(chain).succeeds().stdout;
        assert_eq!(String::from_utf8(output).unwrap(), expected, "{chain}");
    }
}

mod rust_example {
    include!("../../examples/live_change.rs");

    #[test]
    fn runs() {
        main().unwrap();
    }
}
