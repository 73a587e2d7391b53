//! Each file in pipelines/.

use std::process::Command;

use super::command;
use super::levels::flat;
use crate::files::folder::{Folder, PICTURE, TONE, assert_says};
use crate::files::probe::mean_difference;
use crate::live::peers::{BROADCAST, ffmpeg_peer, free_port, rtsp_camera};
use crate::live::running::{Live, Recording, count};
use crate::support::{Run, c_library};

fn path(name: &str) -> String {
    format!("{}/pipelines/{name}.gst", env!("CARGO_MANIFEST_DIR"))
}

fn launch(folder: &Folder, name: &str, variables: &str) -> Command {
    let mut command = command(folder, "launch");
    command.arg(path(name)).args(shlex::split(variables).unwrap());
    command
}

fn assert_is_flat(folder: &Folder, name: &str, level: u8) {
    let luma = folder.pixels(name, "extractplanes=y");
    assert!(mean_difference(&luma, &vec![level; luma.len()]) < 1.0, "{name}");
}

#[test]
fn transcode_keeps_every_frame_with_audio_or_without() {
    let folder = Folder::new();
    // The clip is long enough to fill a queue of the usual size while the encoder looks ahead.
    folder.ffmpeg(&format!(
        "{PICTURE} {TONE} -vf loop=3:25 -af apad=whole_dur=4 -pix_fmt yuv444p in.mkv"
    ));
    launch(&folder, "transcode", "INPUT=in.mkv OUTPUT=out.mp4 CHAIN=erosion").succeeds();
    assert_eq!(folder.streams("out.mp4", "codec_name pix_fmt"), ["h264 yuv420p", "aac -"]);
    let expected = folder.pixels("in.mkv", "erosion,format=yuv420p");
    assert!(mean_difference(&folder.pixels("out.mp4", "null"), &expected) < 4.0);

    folder.ffmpeg(&format!("{PICTURE} silent.mp4"));
    let message = launch(&folder, "transcode", "INPUT=silent.mp4 OUTPUT=out.mp4").message(0);
    assert_says(&message, "no stream for this branch");
    assert_eq!(folder.streams("out.mp4", "codec_name nb_read_packets"), ["h264 25"]);

    folder.ffmpeg(&format!("{TONE} audio.mp4"));
    let message = launch(&folder, "transcode", "INPUT=audio.mp4 OUTPUT=out.mp4").message(1);
    assert_says(&message, "no stream of the input fits this branch");
}

#[test]
fn the_ladder_makes_three_sizes() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} in.mp4"));
    let variables = format!("INPUT=in.mp4 OUTPUT=a HIGH=48 MEDIUM=32 LOW=16 'CHAIN={}'", flat(50));
    launch(&folder, "ladder", &variables).succeeds();
    for (name, video) in [("high", "72 48 25"), ("medium", "48 32 25"), ("low", "24 16 25")] {
        let name = format!("a-{name}.mp4");
        assert_eq!(folder.video(&name, "width height nb_read_packets"), video);
        assert_is_flat(&folder, &name, 50);
    }
}

#[test]
fn a_phones_clip_comes_out_upright_and_with_its_sound() {
    let folder = Folder::new();
    // The clip is long enough to fill a queue of the usual size while the encoder looks ahead.
    folder.ffmpeg(&format!("{PICTURE} {TONE} -vf loop=3:25 -af apad=whole_dur=4 level.mp4"));
    folder.ffmpeg("-i level.mp4 -c copy -metadata:s:v rotate=90 in.mp4");
    launch(&folder, "transcode", "INPUT=in.mp4 OUTPUT=out.mp4").succeeds();
    launch(&folder, "ladder", "INPUT=in.mp4 OUTPUT=a HIGH=96 MEDIUM=48 LOW=24").succeeds();
    for name in ["out.mp4", "a-high.mp4"] {
        assert_eq!(folder.video(name, "width height"), "64 96");
        let difference =
            mean_difference(&folder.pixels(name, "null"), &folder.pixels("in.mp4", "null"));
        assert!(difference < 4.0, "{name}: {difference}");
    }
    for name in ["out.mp4", "a-high.mp4", "a-medium.mp4", "a-low.mp4"] {
        assert_eq!(folder.streams(name, "codec_name"), ["h264", "aac"]);
    }
}

/// An imitated camera stands in for a real one, and a file for the window or the virtual camera.
#[test]
fn the_camera_files_take_mjpeg_and_yuy2() {
    let library = c_library("live/v4l2.c", "v4l2", &[]);
    for (name, sink, format) in [
        ("webcam-preview", "${SINK:-ximagesink}", "video/x-raw,format=YUY2 ! "),
        ("virtual-camera", "v4l2sink device=${OUTPUT:-/dev/video10}", ""),
    ] {
        let folder = Folder::new();
        folder.ffmpeg("-f lavfi -i color=white:s=320x240 -frames 1 -pix_fmt yuvj422p in.jpg");
        let text = std::fs::read_to_string(path(name)).unwrap();
        assert!(text.contains(sink));
        folder.write("a.gst", text.replace(sink, &format!("{format}filesink location=out.raw")));
        for (mode, width, height) in [("MJPEG", 320, 240), ("YUY2", 160, 120)] {
            let camera = format!("CAMERA=/dev/video70 WIDTH={width} HEIGHT={height} FPS=30");
            let mut launch =
                command(&folder, &format!("launch a.gst {camera} 'CHAIN={}'", flat(128)));
            let mut live =
                Live::of(launch.env("LD_PRELOAD", &library).env("CAMERA_JPEG", "in.jpg"));
            live.wait_for_total("/frames_out", 3);
            live.process.signal("INT");
            let count = count(&live.exits_with(0), "frames_out") as usize;
            assert_says(&live.messages(), &format!("{mode} {width}x{height}"));
            let frames = folder.read("out.raw");
            assert_eq!(frames.len(), count * width * height * 2, "{name}, {mode}");
            assert!(frames.iter().step_by(2).all(|luma| luma.abs_diff(128) <= 3), "{name}, {mode}");
        }
        // Without the stand-ins, the file gets as far as opening its devices.
        let output = if sink.contains("OUTPUT") { "OUTPUT=absent" } else { "SINK=fakesink" };
        let message = launch(&folder, name, &format!("CAMERA=absent {output}")).message(1);
        assert_says(&message, "absent");
    }
}

#[test]
fn the_recorder_adds_picture_and_sound_to_its_file_and_time_goes_on() {
    let (folder, port) = (Folder::new(), free_port());
    let _camera = rtsp_camera(port, (160, 120), &[]);
    let variables =
        format!("INPUT=rtsp://127.0.0.1:{port}/camera OUTPUT=a.ts 'CHAIN={}'", flat(50));
    let mut frames = 0;
    for _ in 0..2 {
        let mut live = Live::of(&mut launch(&folder, "rtsp-recorder", &variables));
        live.wait_for_total("/frames_out", 10);
        live.process.signal("INT");
        frames += count(&live.exits_with(0), "frames_out");
    }
    let recording = Recording::at(folder.path(""), "a.ts");
    assert_eq!((recording.codecs(), recording.frame_count()), (vec!["aac", "h264"], frames));
    let times = recording.times();
    assert!(times.windows(2).all(|it| it[0] < it[1] && it[1] < it[0] + 60.0), "{times:?}");
    assert_is_flat(&folder, "a.ts", 50);
}

#[test]
fn the_relay_passes_on_video_and_audio() {
    let folder = Folder::new();
    let [input, output] = [free_port(), free_port()].map(|port| format!("srt://127.0.0.1:{port}"));
    let variables =
        format!("INPUT={input}?mode=listener OUTPUT={output}?mode=listener 'CHAIN={}'", flat(50));
    let mut relay = Live::of(&mut launch(&folder, "srt-relay", &variables));
    relay.wait_for_start();
    let _sender = ffmpeg_peer(folder.path(""), &format!("{BROADCAST} -f mpegts {input}"));
    relay.wait_for_total("/frames_out", 25);
    // The receiver may join just after a key frame, and the next is 60 frames away.
    let receive = format!("-analyzeduration 4M -i {output} -frames:v 25 -c copy out.mkv");
    assert_eq!(ffmpeg_peer(folder.path(""), &receive).wait(), Some(0), "{}", relay.messages());
    assert_eq!(Recording::at(folder.path(""), "out.mkv").codecs(), ["aac", "h264"]);
    assert_is_flat(&folder, "out.mkv", 50);
    relay.process.signal("INT");
    relay.exits_with(0);
}

#[test]
fn the_focus_monitor_tells_when_the_picture_blurs() {
    let folder = Folder::new();
    let noise = "nullsrc=96x64:d=0.4,format=yuv420p,geq=255*random(1):128:128";
    folder
        .ffmpeg(&format!("-f lavfi -i '{noise}' -vf \"gblur=20:enable='gte(n,5)'\" -qp 0 in.mp4"));
    let variables = format!("INPUT=file://{} LOG=log", folder.path("in.mp4").display());
    let message = launch(&folder, "focus-monitor", &variables).message(0);
    let mut verdicts: Vec<_> =
        message.split_whitespace().filter(|it| it.starts_with("blurred=")).collect();
    verdicts.dedup();
    assert_eq!(verdicts, ["blurred=false", "blurred=true"], "{message}");
    assert_eq!(folder.read("log").split_inclusive(|&byte| byte == b'\n').count(), 10);
}
