use std::fs;
use std::net::TcpListener;
use std::path::Path;

use tempfile::tempdir;

use super::PATTERN;
use super::peers::{ffmpeg_peer, free_port, make_clip, make_input};
use super::running::{Live, Recording, count, eventually};

/// Has FFmpeg take a second of the stream, calling again for as long as nobody answers.
fn receive(folder: &Path, input: &str) -> Recording {
    let arguments = format!("-analyzeduration 4M {input} -frames:v 10 -map 0 -c copy got.mkv");
    let has_received = || (ffmpeg_peer(folder, &arguments).wait() == Some(0)).then_some(());
    eventually(has_received, || format!("a stream at {input}"));
    Recording::at(folder, "got.mkv")
}

/// Streams a clip to one peer, and after that has left, to another.
fn reaches_each_peer(our_url: &str, peers_input: &str) {
    let folder = tempdir().unwrap();
    // The clip has few frames and silent audio, so that a busy machine can stream it in real time.
    let clip =
        "-f lavfi -i testsrc2=s=160x120:r=10 -f lavfi -i anullsrc=r=48000 -t 2 -c:a flac clip.mkv";
    make_input(&folder, clip);
    make_input(&folder, "-stream_loop 150 -i clip.mkv -c copy in.mkv");
    let mut live = Live::start(&folder, &format!("-i in.mkv -o {our_url} --timeout 100"));
    for _ in 0..2 {
        let got = receive(folder.path(), peers_input);
        assert_eq!((got.codecs(), got.sizes()), (vec!["aac", "h264"], vec![(160, 120)]));
        assert!(got.frame_count() == 10 && got.audio_seconds() > 0.5 && !got.reorders_frames());
    }
    live.interrupt();
    assert!(!live.all_text().contains("s3cret"), "{}", live.all_text());
}

#[test]
fn udp() {
    let url = format!("udp://127.0.0.1:{}", free_port());
    reaches_each_peer(&format!("{url}?pkt_size=1316"), &format!("-i {url}"));
}

#[test]
fn srt_as_caller() {
    let url = format!("srt://127.0.0.1:{}?passphrase=s3cret-s3cret", free_port());
    reaches_each_peer(&url, &format!("-i {url}&mode=listener"));
}

#[test]
fn srt_as_listener() {
    let url = format!("srt://127.0.0.1:{}", free_port());
    reaches_each_peer(&format!("{url}?mode=listener"), &format!("-i {url}"));
}

#[test]
fn rtmp() {
    let url = format!("rtmp://127.0.0.1:{}/live/s3cret", free_port());
    reaches_each_peer(&url, &format!("-listen 1 -i {url}"));
}

#[test]
fn hls_of_a_file_keeps_every_segment_whatever_its_name() {
    let folder = tempdir().unwrap();
    make_clip(&folder, 5, "in.mp4");
    fs::create_dir(folder.path().join("100%d")).unwrap();
    Live::start(&folder, "-i in.mp4 -o 100%d/a#%s.m3u8").ends();
    let playlist = folder.path().join("100%d/a#%s.m3u8");
    assert!(fs::read_to_string(&playlist).unwrap().contains("#EXT-X-ENDLIST"));
    fs::rename(playlist, folder.path().join("100%d/plain.m3u8")).unwrap();
    let got = Recording::at(&folder, "100%d/plain.m3u8");
    assert_eq!((got.frame_count(), got.codecs()), (125, vec!["aac", "h264"]));
}

#[test]
fn dead_and_stuck_outputs_leave_the_recording_whole() {
    let folder = tempdir().unwrap();
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let others = format!(
        "-o rtmp://{}/live/a -o rtmp://127.0.0.1:{port}/live/a -o srt://127.0.0.1:{port} -o - -o display",
        deaf.local_addr().unwrap(),
        port = free_port()
    );
    let mut live = Live::start(&folder, &format!("{PATTERN} -o out.mp4 {others} --timeout 2"));
    live.record(100);
    live.wait_for_message("check DISPLAY");
    let report = live.interrupt();
    let outputs = report["outputs"].as_array().unwrap();
    Recording::at(&folder, "out.mp4").assert_matches(&outputs[0]);
    assert_eq!(count(&outputs[0], "frames_dropped"), 0);
    for output in &outputs[1..] {
        assert!(output["error"].is_string() && count(output, "frames_out") < 10, "{output}");
        let handled = count(output, "frames_out") + count(output, "frames_dropped");
        assert_eq!(handled, count(&report, "frames_out"), "{output}");
    }
}

#[test]
fn a_run_whose_only_output_never_answers_fails() {
    let (folder, url) = (tempdir().unwrap(), format!("rtmp://127.0.0.1:{}/live/a", free_port()));
    for limit in ["--timeout 1", "--duration 1"] {
        let report = Live::start(&folder, &format!("{PATTERN} -o {url} {limit}")).exits_with(1);
        assert!(report["error"].as_str().unwrap().contains("cannot write rtmp://"), "{report}");
    }
}
