//! The kernels under Oclgrind, a simulator that checks bounds, data races and the use of the API.

use std::process::Command;

use crate::support::Run;

/// Runs our command as a user would, with nothing but `oclgrind` before it. Gives Oclgrind's findings.
fn findings(options: &str, arguments: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let mut command = Command::new("oclgrind");
    command.args(["--data-races", "--check-api"]).args(options.split_whitespace());
    command.arg("--log").arg(&log).arg(env!("CARGO_BIN_EXE_clstream")).args(arguments);
    let output = command.env_remove("OPENCL_DYLIB_PATH").env_remove("CLSTREAM_DEVICE").succeeds();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(printed.contains("Oclgrind"), "{printed}");
    std::fs::read_to_string(log).unwrap()
}

#[test]
fn a_job_runs_under_oclgrind_and_a_users_stray_read_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let (kernel, clip) = (folder.path().join("stray.cl"), folder.path().join("in.y4m"));
    let frames = [&b"FRAME\n"[..], &[9; 4]].concat().repeat(8);
    std::fs::write(&clip, [&b"YUV4MPEG2 W2 H2 F25:1 Ip Cmono\n"[..], &frames].concat()).unwrap();
    let run = |chain: &str| {
        findings("", &["run", "-i", clip.to_str().unwrap(), "-f", chain, "-o", "null"])
    };
    assert_eq!(run("erosion"), "");

    let text = "constant float gains[2] = {1, 0.5f};\n\
        float4 pixel(Frame frame, int x, int y) { return gains[x * frame.width]; }";
    std::fs::write(&kernel, text).unwrap();
    let found = run(&format!("kernel={}", kernel.display()));
    assert!(found.contains("Invalid read"), "{found}");
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn every_kernel_is_clean_under_oclgrind() {
    let doctor = ["doctor", "--coverage", "small", "--dialect", "standard-cpu,gpu"];
    assert_eq!(findings("", &doctor), "");
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn the_kernels_for_small_groups_are_clean_under_oclgrind() {
    let doctor = "doctor --coverage small --dialect gpu erosion boxblur median nlmeans normalize focus tdenoise";
    let doctor: Vec<&str> = doctor.split(' ').collect();
    assert_eq!(findings("--max-wgsize 8 --local-mem-size 16384", &doctor), "");
}
