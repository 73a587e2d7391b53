//! A driver that fails or hangs, at any point of a job.

use super::habits::INTEL_GPU;
use super::job::{FRAMES, Job};
use super::through_shim;
use crate::support::Run;

const DISCRETE: [(&str, &str); 1] = [("SHIM_DISCRETE", "1")];

/// Makes every `step`th call fail, each in a run of its own. A failure while memory is being freed,
/// after the last frame, need not fail the job.
fn fail_calls(job: Job, driver: &[(&str, &str)], step: usize) {
    for number in (1..).step_by(step) {
        let ending = job.run(&[driver, &[("SHIM_FAIL_CALL", &number.to_string())]].concat());
        let (call, frames) = (ending.log[0].as_str(), ending.frames());
        ending.assert_nothing_leaked();
        if !ending.output.status.success() {
            // opencl3 asks for the kernels' names as a part of building a program.
            let call = call.replace("clGetProgramInfo", "clBuildProgram");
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
fn a_sample_of_the_calls_may_fail() {
    fail_calls(Job::new(), &INTEL_GPU, 11);
    fail_calls(Job::with_images(), &DISCRETE, 11);
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn any_call_may_fail_on_a_device_that_shares_memory() {
    fail_calls(Job::new(), &INTEL_GPU, 1);
    fail_calls(Job::with_images(), &[], 1);
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn any_call_may_fail_on_a_discrete_device() {
    fail_calls(Job::with_images(), &DISCRETE, 1);
}

#[test]
fn every_release_may_fail() {
    for discrete in ["0", "1"] {
        let settings = [("SHIM_DISCRETE", discrete), ("SHIM_FAIL_RELEASES", "1")];
        let ending = Job::with_images().run(&settings);
        assert_eq!((ending.output.status.code(), ending.frames()), (Some(0), FRAMES));
        ending.assert_nothing_leaked();
    }
    // A program is released when it does not compile, and a context when its queue cannot be made.
    let settings = [("SHIM_SPOIL", "centre = AT("), ("SHIM_FAIL_RELEASES", "1")];
    Job::new().run(&settings).assert_failed_with("does not compile");
    let settings = [("SHIM_FAIL_NAME", "clCreateCommandQueue"), ("SHIM_FAIL_RELEASES", "1")];
    let ending = Job::new().run(&settings);
    ending.assert_failed_with("clCreateCommandQueue failed");
    assert_eq!(ending.log[1], "contexts 0 queues 0 programs 0");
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
