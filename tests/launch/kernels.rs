//! Saving a user's kernel, or a file that it reads, while a job runs.

use super::levels::Job;
use crate::files::folder::{Folder, assert_says};
use crate::live::running::eventually;

const LIVE: &str = "-i test --size 16x16 --fps 100 -f kernel@k=a.cl";

const ENDLESS: &str = "for (volatile int i = 0; y == frame.height - 1 && i == 0;) {}";

/// A kernel that makes frames of the luma `level`, after `statements`.
fn kernel(start: &str, statements: &str, level: &str) -> String {
    format!(
        "#pragma clstream space yuv\n#pragma clstream param p default=0 min=0 max=9\n{start}\n\
         float4 pixel(Frame frame, int x, int y) {{\n{statements}\n\
         return (float4)(({level} - 16.0f) / 219, 0, 0, 1);\n}}\n"
    )
}

fn texture(value: u8) -> Vec<u8> {
    [&b"P5 1 1 255 "[..], &[value]].concat()
}

/// The job's child processes.
fn children(job: &Job) -> Vec<String> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", job.live.process.0.id())).unwrap();
    let lists = threads.flat_map(|it| std::fs::read_to_string(it.unwrap().path().join("children")));
    lists.collect::<String>().split_whitespace().map(String::from).collect()
}

#[test]
fn included_files_and_textures_are_watched_even_while_they_are_missing() {
    let folder = Folder::new();
    let start = "#include \"lib.cl\"\n#pragma clstream texture t file=t.pgm";
    folder.write("a.cl", kernel(start, "", "LEVEL + 255 * read_pixel(t(frame), 0, 0).x"));
    folder.write("lib.cl", "#define LEVEL 20");
    folder.write("t.pgm", texture(1));
    let mut job = Job::run(&folder, LIVE);
    job.ctl("k p=1", 0);

    folder.write("t.pgm", texture(2));
    job.wait_for_level(22);
    folder.write("lib.cl", "#include \"more.cl\"");
    job.live.wait_for_message("there is no file more.cl");
    folder.write("more.cl", "#define LEVEL 40\nint unused(void) {}");
    job.wait_for_level(42);
    job.live.wait_for_message("more.cl:2:19: warning");

    assert_eq!(job.history(), [21, 22, 42]);
}

#[test]
fn feedback_outlasts_a_live_change_unless_its_pass_changes_shape() {
    // The pass holds the value that `p` had when its feedback was empty.
    let text = |other: &str, width: u8, base: u8| {
        let start = format!(
            "{other}\n#pragma clstream pass kept width={width}\n#pragma clstream feedback old of=kept\n\
             float4 other_pixel(Frame f, int x, int y) {{ return 0; }}\n\
             float4 kept_pixel(Frame f, int x, int y) {{\n\
             return old(f).is_empty ? (float4)(f.params.p) : read_pixel(old(f), 0, 0); }}"
        );
        kernel(&start, "", &format!("{base} + read_pixel(kept(frame), 0, 0).x"))
    };
    let folder = Folder::new();
    folder.write("a.cl", text("", 1, 20));
    let job = Job::run(&folder, LIVE);
    job.ctl("k p=5", 0);
    let other = "#pragma clstream pass other\n#pragma clstream feedback last";
    folder.write("a.cl", text(other, 1, 40));
    job.wait_for_level(40);
    folder.write("a.cl", text(other, 2, 40));
    job.wait_for_level(45);
    assert_eq!(job.history(), [20, 40, 45]);
}

#[test]
fn a_trial_that_does_not_end_gives_way_to_a_save_and_dies_with_the_job() {
    let folder = Folder::new();
    folder.write("a.cl", kernel("", "", "20"));
    let job = Job::run(&folder, LIVE);
    job.ctl("k p=1", 0);
    let start_trial = || {
        folder.write("a.cl", kernel("", ENDLESS, "30"));
        eventually(|| children(&job).pop(), || "a trial".into())
    };
    start_trial();
    folder.write("a.cl", kernel("", "", "40"));
    job.wait_for_level(40);

    let child = start_trial();
    job.live.process.signal("KILL");
    let state = || std::fs::read_to_string(format!("/proc/{child}/stat")).unwrap_or(") Z".into());
    eventually(|| state().contains(") Z").then_some(()), state);
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn a_kernel_that_hangs_or_crashes_is_refused_and_the_job_runs_on() {
    let folder = Folder::new();
    folder.write("a.cl", kernel("", "", "20"));
    // The last row of so tall a frame is beyond the first work-group.
    let tall = LIVE.replace("kernel@k=a.cl", "scale=16:64,kernel@k=a.cl,scale=16:16");
    let mut job = Job::run_with(&folder, &tall, &[("CLSTREAM_DEVICE_TIMEOUT", "10")]);
    job.ctl("k p=1", 0);
    let on_later_frames = format!("if (!last(frame).is_empty) {{ {ENDLESS} }}");
    folder.write("a.cl", kernel("#pragma clstream feedback last", &on_later_frames, "30"));
    job.live.wait_for_message("the old chain runs on: the kernel did not finish a trial");

    folder.write("a.cl", kernel("", "*(global volatile int *)(size_t)(8 + x) = 1;", "30"));
    job.live.wait_for_message("the old chain runs on: the kernel crashed in a trial");
    job.ctl("k p=2", 0);

    folder.write("a.cl", kernel("", "", "40"));
    job.wait_for_level(40);
    assert_eq!(job.history(), [20, 40]);
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn a_hang_that_no_trial_finds_is_not_called_a_refusal() {
    let folder = Folder::new();
    let statements = "for (volatile int i = 0; frame.params.p == 2 && i == 0;) {}";
    folder.write("a.cl", kernel("", statements, "20"));
    let job = Job::run_with(&folder, LIVE, &[("CLSTREAM_DEVICE_TIMEOUT", "10")]);
    assert_says(&job.ctl("k p=2", 2), "the job cannot go on: the OpenCL device");
    let mut live = job.live;
    live.exits_with(1);
}
