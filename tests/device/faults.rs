//! A driver that fails or hangs, at any point of a job.

use std::process::Output;

use tempfile::TempDir;

use super::through_shim;
use crate::support::Run;

const FRAMES: usize = 2;

/// Erosion spreads each frame's one dark sample over all of it.
const INPUT_FRAME: [u8; 4] = [200, 200, 200, 7];
const OUTPUT_FRAME: &[u8] = b"FRAME\n\x07\x07\x07\x07";

struct Job(TempDir);

struct Ending {
    output: Output,
    message: String,
    /// The failed call, the objects that last as long as the process, and all others.
    log: Vec<String>,
}

impl Job {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let frames = [&b"FRAME\n"[..], &INPUT_FRAME].concat().repeat(FRAMES);
        let clip = [&b"YUV4MPEG2 W2 H2 F25:1 Ip Cmono\n"[..], &frames].concat();
        std::fs::write(folder.path().join("in.y4m"), clip).unwrap();
        Self(folder)
    }

    fn run(&self, settings: &[(&str, &str)]) -> Ending {
        let mut command = through_shim();
        command.current_dir(&self.0).env("SHIM_LOG", "log").envs(settings.iter().copied());
        let output =
            command.args(["run", "-i", "in.y4m", "-f", "erosion", "-o", "-"]).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(
            output.status.code().is_some() && !message.contains("panick"),
            "{settings:?}: {message}"
        );
        let log = std::fs::read_to_string(self.0.path().join("log")).unwrap();
        Ending { output, message, log: log.lines().map(str::to_owned).collect() }
    }
}

impl Ending {
    /// The frames that came out, all of which must be filtered.
    fn frames(&self) -> usize {
        let body = self.output.stdout.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
        assert!(body.chunks(OUTPUT_FRAME.len()).all(|frame| frame == OUTPUT_FRAME), "{body:?}");
        body.len() / OUTPUT_FRAME.len()
    }

    fn assert_failed_with(&self, text: &str) {
        assert_eq!(self.output.status.code(), Some(1), "{:?}\n{}", self.log, self.message);
        assert!(self.message.contains(text), "no `{text}` in: {}", self.message);
    }

    fn assert_nothing_leaked(&self) {
        let lasting = self.log[1].split(' ').filter_map(|word| word.parse::<i32>().ok());
        assert!(lasting.max() <= Some(1), "{:?}", self.log);
        assert_eq!(self.log[2], "memory 0 kernels 0 events 0", "{:?}\n{}", self.log, self.message);
    }
}

/// A failure while memory is being freed, after the last frame, need not fail the job.
fn fail_each_call(discrete: &str) {
    let job = Job::new();
    for number in 1.. {
        let ending =
            job.run(&[("SHIM_DISCRETE", discrete), ("SHIM_FAIL_CALL", &number.to_string())]);
        let (call, frames) = (ending.log[0].as_str(), ending.frames());
        ending.assert_nothing_leaked();
        if !ending.output.status.success() {
            ending.assert_failed_with(&format!("{call} failed with CL_OUT_OF_RESOURCES"));
            continue;
        }
        assert_eq!(frames, FRAMES, "call {number}, {call}");
        match call {
            "nothing" => return assert!(number > 100, "a job makes only {number} calls"),
            "clEnqueueUnmapMemObject" | "clFlush" | "clGetEventInfo" | "clSetEventCallback" => {}
            _ => panic!("the failure of call {number}, {call}, went unnoticed"),
        }
    }
}

#[test]
fn any_call_may_fail_on_a_device_that_shares_memory() {
    fail_each_call("0");
}

#[test]
fn any_call_may_fail_on_a_discrete_device() {
    fail_each_call("1");
}

#[test]
fn a_kernel_that_fails_on_the_device_stops_the_job_before_its_frame() {
    // The first launch is the warm-up.
    for (launch, frames) in [("1", 0), ("2", 0), ("3", 1)] {
        let ending = Job::new().run(&[("SHIM_FAIL_LAUNCH", launch)]);
        ending.assert_failed_with("work on the device failed");
        ending.assert_nothing_leaked();
        assert!(ending.frames() <= frames);
    }
}

#[test]
fn a_device_that_stops_answering_ends_the_job() {
    let job = Job::new();
    assert_eq!(job.run(&[]).frames(), FRAMES);
    let ending = job.run(&[("SHIM_HANG_LAUNCH", "2"), ("CLSTREAM_DEVICE_TIMEOUT", "2")]);
    ending.assert_failed_with("has not answered for 2 s");
    assert_eq!(ending.frames(), 0);
}

#[test]
fn time_spent_suspended_is_not_the_devices() {
    let job = Job::new();
    assert_eq!(job.run(&[]).frames(), FRAMES);
    let ending = job.run(&[("SHIM_STOP_LAUNCH", "2"), ("CLSTREAM_DEVICE_TIMEOUT", "2")]);
    assert_eq!(ending.frames(), FRAMES, "{}", ending.message);
}

#[test]
fn a_job_too_big_for_the_device_is_refused_with_the_sizes() {
    let mut command = through_shim();
    command.env("SHIM_MEMORY", (16 << 20).to_string());
    let message = command
        .args(["bench", "-f", "erosion", "--size", "3840x2160", "--format", "GRAY8"])
        .message(1);
    assert!(message.contains("needs 32 MiB") && message.contains("has 16 MiB"), "{message}");
}
