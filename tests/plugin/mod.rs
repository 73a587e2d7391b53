//! The plugin in stock programs.

mod applications;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Run, clstream, core_plugins, ffmpeg, plugin};

/// A program that runs in `folder`, and finds the plugin there.
fn with_plugin(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    let plugins = folder.join("plugins");
    if std::fs::create_dir(&plugins).is_ok() {
        std::os::unix::fs::symlink(plugin(), plugins.join("libclstream.so")).unwrap();
    }
    let mut command = Command::new(program);
    command.current_dir(folder).env("GST_PLUGIN_PATH", plugins).env("G_DEBUG", "fatal-criticals");
    command
}

fn gst_launch(folder: &Path) -> Command {
    let mut command = with_plugin("gst-launch-1.0", folder);
    command.arg("-q");
    command
}

#[test]
fn gst_launch_and_playbin_give_ffmpegs_pixels() {
    let folder = TempDir::new().unwrap();
    let (folder, read) = (folder.path(), |name| std::fs::read(folder.path().join(name)).unwrap());
    let source = "testsrc2=size=160x120:rate=25:duration=0.8";
    ffmpeg().current_dir(folder).args(["-f", "lavfi", "-i", source, "in.mp4"]).succeeds();
    let reference = ["-i", "in.mp4", "-vf", "erosion,dilation", "-f", "rawvideo", "expected.raw"];
    ffmpeg().current_dir(folder).args(reference).succeeds();
    assert_eq!(read("expected.raw").len(), 20 * 160 * 120 * 3 / 2);

    let in_series = "filesrc location=in.mp4 ! decodebin ! clfilter chain=erosion \
        ! clfilter chain=dilation depth=1 ! filesink location=series.raw";
    gst_launch(folder).args(in_series.split_whitespace()).succeeds();
    assert!(read("series.raw") == read("expected.raw"));

    for player in ["playbin", "playbin3"] {
        let uri = format!("uri=file://{}", folder.join("in.mp4").display());
        let parts = [
            "video-filter=clfilter chain=erosion,dilation",
            "video-sink=filesink location=played.raw",
        ];
        gst_launch(folder).args([player, &uri]).args(parts).succeeds();
        assert!(read("played.raw") == read("expected.raw"), "{player}");
        std::fs::remove_file(folder.join("played.raw")).unwrap();
    }
}

#[test]
fn the_plugin_loads_without_ffmpeg_and_names_a_missing_opencl_library() {
    let needs = Command::new("ldd").arg(plugin()).succeeds().stdout;
    let needs = String::from_utf8(needs).unwrap();
    assert!(needs.contains("libgstreamer") && !needs.contains("libav"), "{needs}");

    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    let mut command = gst_launch(folder.path());
    command.env("GST_PLUGIN_SYSTEM_PATH", core_plugins(folder.path()));
    command.env("GST_REGISTRY", "registry").env("LD_LIBRARY_PATH", folder.path());
    let output = command.args(["fakesrc", "!", "clfilter", "!", "fakesink"]).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains("ocl-icd-libopencl1"), "{message}");
}

#[test]
fn a_rare_format_is_negotiated_only_where_no_other_will_do() {
    let folder = TempDir::new().unwrap();
    for (before, after, expected) in [
        ("", "", "A444_10LE"),
        ("! video/x-raw,format=GBRA ! videoconvert", "", "BGRA"),
        ("! video/x-raw,format=GBRA ! clfilter", "", "GBRA"),
        ("", "! video/x-raw,format=RGBA64_LE", "RGBA64_LE"),
    ] {
        let pipeline = format!("videotestsrc num-buffers=1 {before} ! clfilter {after}");
        let mut command = gst_launch(folder.path());
        command.args(pipeline.split_whitespace()).args(["!", "fakesink"]);
        command.env("GST_DEBUG", "GST_EVENT:INFO").env("GST_DEBUG_NO_COLOR", "1");
        let log = command.message(0);
        let last = log.lines().rfind(|line| line.contains("creating caps event")).unwrap();
        assert!(last.contains(&format!("format=(string){expected},")), "{pipeline}: {last}");
    }
}

#[test]
fn a_wrong_chain_or_a_failing_sink_ends_gst_launch_with_the_cause() {
    let folder = TempDir::new().unwrap();
    for (pipeline, cause) in [
        ("videotestsrc ! clfilter chain=erosoin ! fakesink", "Did you mean `erosion`?"),
        (
            "videotestsrc ! clfilter chain=scale=32:32 ! video/x-raw,width=64 ! fakesink",
            "sets its own size",
        ),
        ("videotestsrc ! clfilter ! identity error-after=10 ! fakesink", "Failed after iterations"),
    ] {
        let output = gst_launch(folder.path()).args(pipeline.split(' ')).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && message.contains(cause), "{pipeline}: {message}");
    }
}

/// The device's timestamps must show a frame's kernel enqueued before the previous frame's has ended.
#[test]
fn depth_frames_are_in_flight_at_once() {
    let folder = TempDir::new().unwrap();
    for depth in [1, 2] {
        let pipeline = format!(
            "videotestsrc num-buffers=1 ! video/x-raw,format=GRAY8,width=3840,height=2160 \
             ! imagefreeze num-buffers=40 ! clfilter chain=erosion depth={depth} ! fakesink"
        );
        let mut command = gst_launch(folder.path());
        command.args(pipeline.split_whitespace()).env("GST_DEBUG", "clfilter:TRACE");
        let log = command.env("GST_DEBUG_NO_COLOR", "1").message(0);
        let kernels = log.lines().filter(|line| line.contains("erosion")).filter_map(|line| {
            let times: Vec<u64> =
                line.split_once(": ns ")?.1.split(' ').flat_map(str::parse).collect();
            Some((times[0], times[2]))
        });
        let kernels: Vec<_> = kernels.collect();
        assert_eq!(kernels.len(), 40, "{log}");
        let in_flight_at =
            |time| kernels.iter().filter(|&&(queued, end)| queued <= time && time < end).count();
        assert_eq!(kernels.iter().map(|&(queued, _)| in_flight_at(queued)).max(), Some(depth));
    }
}

#[test]
fn the_element_converts_only_what_upstream_cannot_make() {
    let folder = TempDir::new().unwrap();
    let source = ["-f", "lavfi", "-i", "testsrc2=size=160x120:duration=0.2", "in.mp4"];
    ffmpeg().current_dir(folder.path()).args(source).succeeds();
    let file = "filesrc location=in.mp4 ! decodebin";
    let fixed = "videotestsrc num-buffers=2 ! video/x-raw,format=I420,width=160,height=120";
    for (before, taken) in [
        (file.to_owned(), "I420 160 120"),
        (format!("{file} ! videoconvert"), "I420 160 120"),
        (format!("{fixed} ! queue"), "I420 160 120"),
        (format!("{fixed} ! videoconvert ! videoscale"), "RGB 64 120"),
        ("videotestsrc num-buffers=2".to_owned(), "RGB 64 240"),
    ] {
        let pipeline =
            format!("{before} ! clfilter name=it ! video/x-raw,format=RGB,width=64 ! fakesink");
        let mut command = with_plugin("gst-launch-1.0", folder.path());
        let log = command.arg("-v").args(pipeline.split(' ')).succeeds().stdout;
        let log = String::from_utf8(log).unwrap();
        let on_pad = |pad: &str| {
            let caps =
                log.lines().rfind(|it| it.contains(&format!("it.GstGhostPad:{pad}: "))).unwrap();
            let field = |name| caps.split(name).nth(1).unwrap().split(',').next().unwrap();
            [" format=(string)", " width=(int)", " height=(int)"].map(field).join(" ")
        };
        let given = if taken.starts_with("RGB") { taken } else { "RGB 64 48" };
        assert_eq!(["sink", "src"].map(on_pad), [taken, given], "{before}");
    }
}

#[test]
fn a_job_refuses_a_mask_that_waits_for_boxes() {
    let message =
        clstream().args(["run", "-i", "test", "-f", "mask=roi=face", "-o", "null"]).message(2);
    assert!(message.contains("these frames carry no boxes"), "{message}");
}
