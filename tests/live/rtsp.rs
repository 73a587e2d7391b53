use tempfile::tempdir;

use super::peers::{free_port, rtsp_camera};
use super::running::{Live, Recording, run_in};

const LOGIN: [&str; 2] = ["admin", "s3cr(et'!@word"];
const ESCAPED_LOGIN: &str = "admin:s3cr(et'!%40word";

#[test]
fn a_camera_that_restarts_at_another_size_is_picked_up_and_the_recording_plays_through() {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let camera = rtsp_camera(port, (160, 120), &LOGIN);
    let url = format!("rtsp://{ESCAPED_LOGIN}@127.0.0.1:{port}/camera");
    let mut live = Live::start(&folder, &format!("-i {url} -o out.mp4 -o out.mkv --timeout 60"));
    live.record(25);
    drop(camera);
    live.wait_for_message("reconnecting");
    let _camera = rtsp_camera(port, (320, 180), &LOGIN);
    live.wait_for_message("Reconnected");
    live.wait_for_message("is now 320x180, and is scaled to 160x120 as before; masks may have");
    live.record(50);
    let report = live.interrupt();

    for (index, name) in ["out.mp4", "out.mkv"].into_iter().enumerate() {
        let recording = Recording::at(&folder, name);
        recording.assert_matches(&report["outputs"][index]);
        assert_eq!(
            (recording.sizes(), recording.codecs()),
            (vec![(160, 120)], vec!["aac", "h264"])
        );
        let (times, audio) = (recording.times(), recording.audio_seconds());
        assert!(times.windows(2).any(|pair| pair[1] - pair[0] > 0.2), "the outage is gone");
        let video = times[times.len() - 1] - times[0];
        assert!((audio - video).abs() < 0.5, "{audio} s of audio to {video} s of video");
    }
    assert_eq!(live.messages().matches("masks may have moved").count(), 1);
    assert!(!live.all_text().contains("s3cr"), "{}", live.all_text());
}

#[test]
fn a_camera_that_goes_quiet_is_noticed_and_ctrl_c_still_works() {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let camera = rtsp_camera(port, (160, 120), &[]);
    let url = format!("rtsp://127.0.0.1:{port}/camera");
    let mut live = Live::start(&folder, &format!("-i {url} -o out.mkv --no-audio --timeout 8"));
    live.record(10);
    camera.signal("STOP");
    live.wait_for_message("no video came for 8s; reconnecting");
    let report = live.interrupt();
    let recording = Recording::at(&folder, "out.mkv");
    recording.assert_matches(&report["outputs"][0]);
    assert_eq!(recording.codecs(), ["h264"]);
}

#[test]
fn duration_ends_a_run_whose_camera_has_gone() {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let camera = rtsp_camera(port, (160, 120), &[]);
    let url = format!("rtsp://127.0.0.1:{port}/camera");
    let mut live = Live::start(&folder, &format!("-i {url} -o null --duration 3 --timeout 600"));
    live.record(1);
    drop(camera);
    live.ends();
}

#[test]
fn a_wrong_password_fails_at_once_and_is_not_in_gstreamers_log() {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let _camera = rtsp_camera(port, (160, 120), &["admin", "another"]);
    let url = format!("rtsp://{ESCAPED_LOGIN}@127.0.0.1:{port}/camera");
    let mut command = run_in(&folder, &format!("-i {url} -o out.mp4 --timeout 600"));
    let mut live = Live::of(command.env("GST_DEBUG", "rtsp*:6"));
    let report = live.exits_with(1);
    assert!(report["error"].as_str().unwrap().contains("password was refused"), "{report}");
    let text = live.all_text();
    assert!(text.contains("DEBUG") && !text.contains("s3cr") && !text.contains("word@"), "{text}");
    assert!(!folder.path().join("out.mp4").exists());
}
