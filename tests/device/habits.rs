//! The habits of drivers that we cannot test on, as the shim imitates them.

use std::path::Path;
use std::process::Command;

use super::job::{FRAMES, Job, count};
use super::through_shim;
use crate::support::Run;

pub const INTEL_GPU: [(&str, &str); 2] = [("SHIM_TYPE", "4"), ("SHIM_VENDOR", "32902")];
const ARM_GPU: [(&str, &str); 2] = [("SHIM_TYPE", "4"), ("SHIM_VENDOR", "5045")];

/// A CPU driver that is not PoCL. It gets our cache of kernels, which is kept out of the user's.
const OTHER_CPU: [(&str, &str); 2] =
    [("SHIM_UNCACHED", "1"), ("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))];

/// Runs `pipeline` to its end, and gives the shim's log.
fn launch(pipeline: &str, settings: &[(&str, &str)]) -> Vec<String> {
    let log = tempfile::NamedTempFile::new().unwrap();
    let mut command = through_shim();
    command.env("SHIM_LOG", log.path()).envs(settings.iter().copied());
    command.args(["launch", pipeline]).succeeds();
    std::fs::read_to_string(log).unwrap().lines().map(str::to_owned).collect()
}

const SOURCE: &str = "videotestsrc num-buffers=100 ! video/x-raw,format=GRAY8,width=320,height=240";

#[test]
fn no_map_waits_for_a_kernel() {
    let pipeline = format!("{SOURCE} ! clfilter chain=erosion depth=4 ! fakesink");
    let log = launch(&pipeline, &[&INTEL_GPU[..], &[("SHIM_BLOCKING_MAP", "1")]].concat());
    assert!(count(&log, "unmaps") >= 200, "{log:?}");
    assert_eq!(count(&log, "blocked"), 0);
}

#[test]
fn a_frame_that_another_branch_holds_is_not_unmapped() {
    let pipeline = format!(
        "{SOURCE} ! tee name=t ! clfilter chain=erosion ! fakesink async=false t. ! fakesink async=false"
    );
    // Each output frame is unmapped once, and so is each block when it is freed.
    let log = launch(&pipeline, &OTHER_CPU);
    assert!((100..150).contains(&count(&log, "unmaps")), "{log:?}");
}

#[test]
fn frames_are_not_mapped_where_that_may_copy_them_or_does_nothing() {
    let unmaps = |driver: &[(&str, &str)]| {
        let pipeline = format!("{SOURCE} ! clfilter chain=negate ! fakesink");
        count(&launch(&pipeline, driver), "unmaps")
    };
    assert!(unmaps(&INTEL_GPU) >= 200);
    assert!(unmaps(&ARM_GPU) < 50);
    assert_eq!(unmaps(&[]), 0);
}

/// Gives the programs that were built from source, and from a binary.
fn builds(job: &Job, driver: Option<&str>) -> (usize, usize) {
    let cache = job.folder.path().join("cache");
    let mut settings = vec![
        ("XDG_CACHE_HOME", cache.to_str().unwrap()),
        ("POCL_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/pocl")),
    ];
    settings.extend(driver.map(|version| ("SHIM_UNCACHED", version)));
    let ending = job.run(&settings);
    assert_eq!(ending.frames(), FRAMES, "{}", ending.message);
    (count(&ending.log, "sources"), count(&ending.log, "binaries"))
}

#[test]
fn a_driver_with_no_cache_gets_ours() {
    let job = Job::with_images();
    assert_eq!(builds(&job, Some("1")), (2, 0));
    assert_eq!(builds(&job, Some("1")), (0, 2));

    let entries = job.folder.path().join("cache/clstream/programs").read_dir().unwrap();
    let entries: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    let edit = |path: &Path, change: fn(&mut Vec<u8>)| {
        let mut bytes = std::fs::read(path).unwrap();
        change(&mut bytes);
        std::fs::write(path, bytes).unwrap();
    };
    edit(&entries[0], |bytes| *bytes.last_mut().unwrap() ^= 1);
    edit(&entries[1], |bytes| bytes.truncate(7));
    assert_eq!(builds(&job, Some("1")), (2, 0));
    assert_eq!(builds(&job, Some("1")), (0, 2));

    edit(&job.folder.path().join("copy.cl"), |bytes| bytes.push(b' '));
    assert_eq!(builds(&job, Some("1")), (1, 1));
    assert_eq!(builds(&job, Some("2")), (2, 0));
}

#[test]
fn a_cached_kernel_keeps_its_warnings_and_follows_what_it_includes() {
    let job = Job::of("erosion,kernel=mine.cl");
    let write =
        |name: &str, text: &str| std::fs::write(job.folder.path().join(name), text).unwrap();
    write(
        "mine.cl",
        "#include \"lib.cl\"\nfloat4 pixel(Frame f, int x, int y) { return read_pixel(f, x, y); }",
    );
    let cache = job.folder.path().join("cache");
    let settings = [
        ("XDG_CACHE_HOME", cache.to_str().unwrap()),
        ("POCL_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/pocl")),
        ("SHIM_UNCACHED", "1"),
    ];
    for (start, line, sources) in [("", 1, 2), ("", 1, 0), ("\n", 2, 1)] {
        write("lib.cl", &format!("{start}int unused(void) {{}}"));
        let ending = job.run(&settings);
        assert_eq!((ending.frames(), count(&ending.log, "sources")), (FRAMES, sources));
        assert!(
            ending.message.contains(&format!("lib.cl:{line}:19: warning")),
            "{}",
            ending.message
        );
    }
}

#[test]
fn a_job_needs_no_cache_folder_and_pocl_gets_none() {
    let job = Job::new();
    let cache = job.folder.path().join("cache");
    assert_eq!(builds(&job, None), (1, 0));
    assert!(!cache.join("clstream").exists());
    std::fs::create_dir_all(&cache).unwrap();
    std::fs::write(cache.join("clstream"), "not a folder").unwrap();
    assert_eq!(builds(&job, Some("1")), (1, 0));
}

#[test]
fn a_kernel_for_ffmpeg_compiles_where_opencl_c_1_2_has_no_images() {
    assert_eq!(Job::with_images().run(&[("SHIM_HIDE_IMAGES", "1")]).frames(), FRAMES);
}

fn doctor_on_a_small_gpu(items: &str, arguments: &str) {
    let mut command = through_shim();
    command.env("SHIM_GROUP", items).env("SHIM_LOCAL", "16384");
    let output = command
        .args(["doctor", "--dialect", "gpu"])
        .args(arguments.split_whitespace())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}

/// The filters whose kernels ask for a group size.
const COOPERATIVE: &str =
    "erosion boxblur median nlmeans normalize focus grayconv tdenoise transpose";

#[test]
fn kernels_fit_small_groups_and_little_local_memory() {
    doctor_on_a_small_gpu("48", COOPERATIVE);
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn every_filter_runs_on_a_small_gpu() {
    doctor_on_a_small_gpu("32", "");
    doctor_on_a_small_gpu("32", &format!("--coverage full {COOPERATIVE}"));
    // Here it is the local memory that makes the groups shrink.
    doctor_on_a_small_gpu("1024", "nlmeans");
}

/// A thread gets 2 MiB of stack when the limit is `unlimited`.
#[test]
fn the_widest_frames_fit_a_small_stack() {
    let column = format!("'{}'", ["1"; 49].join(" "));
    let column = format!(
        "convolution=0m={column}:1m={column}:2m={column}:0mode=column:1mode=column:2mode=column"
    );
    let others = "median=3,erosion,erosion,erosion,boxblur=9,gblur=2,median=9,scale=8000:-1,focus";
    for (format, chain) in [("RGBA", &*column), ("Y444_10LE", &column), ("GRAY16_LE", others)] {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            r#"ulimit -s 2048 && exec "$@""#,
            "sh",
            env!("CARGO_BIN_EXE_clstream"),
        ]);
        command.args(["bench", "--only", "passes", "--seconds", "0.001", "--size", "16384x20"]);
        command.args(["--format", format, "-f", chain]).succeeds();
    }
}
