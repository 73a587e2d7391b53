//! `clstream bench`. How fast anything is belongs to the benchmarks; these check what is reported.

use serde_json::Value;

use crate::support::{Run, clstream};

fn bench(arguments: &[&str]) -> Value {
    let mut command = clstream();
    command.args(["bench", "--json", "--size", "66x34", "--seconds", "0.05"]).args(arguments);
    serde_json::from_slice(&command.succeeds().stdout).unwrap()
}

fn number(results: &Value, pointer: &str) -> f64 {
    let number = results.pointer(pointer).and_then(Value::as_f64);
    number.unwrap_or_else(|| panic!("no {pointer} in {results:#}"))
}

#[test]
fn reports_every_figure() {
    let results = bench(&["-f", "erosion", "--depth", "3"]);
    assert!(!results["device"].as_str().unwrap().is_empty());
    assert_eq!((&results["depth"], &results["input"]), (&3.into(), &"66x34 NV12".into()));
    let figures = "fps foreign_fps limit_fps round_trip_ms cpu_cores cpu_ms_per_frame kernel_ms";
    for figure in figures.split(' ') {
        assert!(number(&results, &format!("/{figure}")) > 0.0, "{figure}");
    }
    let latency = ["p50", "p99", "max"].map(|key| number(&results, &format!("/latency_ms/{key}")));
    assert!(latency[0] > 0.0 && latency.is_sorted(), "{latency:?}");

    let passes = results["passes"].as_array().unwrap();
    let name = |pass: &Value| pass["name"].as_str().unwrap().to_owned();
    assert!(passes.iter().any(|pass| name(pass).starts_with("erosion")), "{passes:?}");
    let kernels = passes.iter().filter(|pass| !name(pass).ends_with("load"));
    let sum: f64 = kernels.map(|pass| number(pass, "/ms")).sum();
    assert!((sum - number(&results, "/kernel_ms")).abs() < 1e-6);
}

#[test]
fn makes_only_the_measurements_asked_for() {
    let results = bench(&["--only", "pooled,latency", "--streams", "3", "--fps", "200"]);
    assert_eq!(results["streams"], 3);
    assert!(number(&results, "/fps") > 0.0 && number(&results, "/latency_ms/p50") > 0.0);
    for absent in ["foreign_fps", "limit_fps", "passes"] {
        assert!(results.get(absent).is_none(), "{absent}");
    }
}

#[test]
fn wrong_arguments_are_named() {
    let message = |arguments: &[&str]| clstream().arg("bench").args(arguments).message(2);
    assert!(message(&["-f", "erosoin"]).contains("Did you mean `erosion`?"));
    assert!(message(&["--format", "nv13"]).contains("NV12"));
    assert!(message(&["--device", "no such device"]).contains("no such device"));
    assert!(message(&["--only", "speed"]).contains("pooled"));
}

#[test]
fn a_missing_file_and_an_idle_filter_are_named() {
    let bench = |arguments: &str, status| {
        let quick = "bench --size 64x32 --only limit".split(' ');
        clstream().args(quick).args(arguments.split(' ')).message(status)
    };
    assert!(bench("--frames missing.raw", 2).contains("cannot read missing.raw"));
    assert!(bench("-f tonemap", 0).contains("note: "));
}

#[test]
fn prints_a_passes_whole_program() {
    let bench = |pass: &str| {
        let mut command = clstream();
        command.args(["bench", "-f", "erosion,hue=h=9", "--format", "I420", "--program", pass]);
        command
    };
    let text = String::from_utf8(bench("erosion").succeeds().stdout).unwrap();
    for part in
        ["\"erosion: stencil\"", "#define DILATE 0", "#define PLANE(", "kernel void stencil"]
    {
        assert_eq!(text.matches(part).count(), 1, "{part}");
    }
    assert!(!text.contains("\n#include") && !text.contains("pointwise"));
    assert!(bench("dilation").message(2).contains("`erosion: stencil`, `hue: hue`"));
}
