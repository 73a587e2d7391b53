//! Several encoders at work on one output.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use super::folder::{Folder, assert_says};
use super::probe::{assert_same_times, mean_difference};
use super::safety::{signal, start_stuck};
use crate::support::{Run, c_library};

/// 600 frames at uneven times, with a tone. The scene changes at frame 200.
fn long_clip() -> Folder {
    let folder = Folder::new();
    folder.ffmpeg(
        "-f lavfi -i testsrc2=64x64:d=24 -f lavfi -i sine=d=24:r=8000 -c:a flac -qp 0 -vsync passthrough \
         -vf \"negate=enable='gte(n,200)',settb=1/1000,setpts='N*20+900*floor((N+99)/50)'\" \
         -enc_time_base:v 1/1000 in.mkv",
    );
    folder
}

fn key_frames(folder: &Folder, name: &str) -> Vec<usize> {
    let probe = folder.ffprobe(name, "-select_streams v -show_entries packet=flags");
    let packets = probe["packets"].as_array().unwrap().iter().enumerate();
    packets.filter(|(_, it)| it["flags"].as_str().unwrap().contains('K')).map(|it| it.0).collect()
}

#[test]
fn pieces_join_into_what_one_encoder_would_give() {
    let folder = long_clip();
    let library = c_library("files/repeatable_x264.c", "repeatable_x264", &[]);
    let mut command = folder.command(
        "-i in.mkv -f split=3[a][b][c] --encoders 2 --preset veryfast --map a -o two.mkv \
         --map b:encoders=1 -o one.mkv --map c:encoders=3 -o three.mkv",
    );
    command.env("LD_PRELOAD", library).succeeds();
    // Each x264 signs its first frame.
    let encoders = |name| folder.read(name).windows(11).filter(|it| it == b"x264 - core").count();
    assert_eq!(encoders("two.mkv"), encoders("one.mkv") + 2);
    assert_eq!(key_frames(&folder, "two.mkv"), [0, 200, 450]);
    assert_eq!(folder.packets("two.mkv", "v:0"), folder.packets("three.mkv", "v:0"));
    assert_eq!(folder.times("two.mkv", "v:0"), folder.times("in.mkv", "v:0"));
    assert_eq!(folder.packets("two.mkv", "a:0"), folder.packets("one.mkv", "a:0"));

    let input = folder.pixels("in.mkv", "null");
    let error = |name| mean_difference(&folder.pixels(name, "null"), &input);
    assert!(error("two.mkv") < 1.02 * error("one.mkv"));
    let size = |name| folder.decode(name, "-an -c copy -bsf filter_units=remove_types=6 -f h264");
    assert!(size("two.mkv").len() * 100 < size("one.mkv").len() * 102);
}

#[test]
fn every_codec_keeps_its_frames_and_their_times() {
    let folder = long_clip();
    folder.run(
        "-i in.mkv -f trim=start_frame=50:end_frame=260,split=4[a][b][c][d] --no-audio --encoders 2 \
         --preset ultrafast --map a:preset=veryfast -o h264.mp4 --map b:codec=hevc:quality=12 \
         -o hevc.ts --map c -o vp9.webm --map d:codec=av1 -o av1.mp4",
    );
    let input = folder.pixels("in.mkv", "trim=start_frame=50:end_frame=260");
    for output in ["h264.mp4", "hevc.ts", "vp9.webm", "av1.mp4"] {
        assert_same_times(&folder.times(output, "v:0"), &folder.times("in.mkv", "v:0")[50..260]);
        assert!(mean_difference(&folder.pixels(output, "null"), &input) < 4.0, "{output}");
    }
}

#[test]
fn a_piece_that_fails_fails_the_job() {
    let (folder, library) = (long_clip(), c_library("files/failing_x264.c", "failing_x264", &[]));
    let mut command = folder.command("-i in.mkv --encoders 3 --preset ultrafast -o out.mkv");
    assert_says(&command.env("LD_PRELOAD", library).message(1), "cannot write out.mkv: x264enc");
    assert_eq!(folder.names(), ["in.mkv"]);
    folder.refuses("-i in.mkv --encoders 2 --bitrate 1M -o out.mkv", 2, "--bitrate");
}

#[test]
fn frames_that_wait_for_an_encoder_make_encoding_the_bottleneck() {
    let (folder, library) = (long_clip(), c_library("files/slow_x264.c", "slow_x264", &[]));
    let mut command = folder.command("-i - --encoders 3 --preset ultrafast -o out.mkv");
    command.env("LD_PRELOAD", library).stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut job = command.spawn().unwrap();
    job.stdin.as_mut().unwrap().write_all(&folder.read("in.mkv")).unwrap();
    // The input stays open meanwhile, so the only frames that wait are in the encoders' own queues.
    std::thread::sleep(Duration::from_secs(2));
    let message = String::from_utf8(job.wait_with_output().unwrap().stderr).unwrap();
    assert_says(&message, "the bottleneck was encoding");
}

#[test]
fn a_signal_leaves_the_first_frames_without_a_gap() {
    let folder = long_clip();
    let input = folder.read("in.mkv");
    let (mut job, messages) = start_stuck(&folder, &input, "--encoders 3 -o out.mkv");
    let _open = job.stdin.take();
    signal(&job, "-INT");
    let message = std::io::read_to_string(messages).unwrap();
    assert_eq!(job.wait().unwrap().code(), Some(130), "{message}");
    let kept = message.lines().find_map(|it| it.strip_prefix("What was done of out.mkv is in "));
    let times = folder.times(kept.expect(&message), "v:0");
    assert_same_times(&times, &folder.times("in.mkv", "v:0")[..times.len()]);
}
