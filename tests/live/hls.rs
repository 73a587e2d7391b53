//! An HLS output through outages and restarts.

use std::fs;
use std::path::Path;

use tempfile::tempdir;

use super::PATTERN;
use super::peers::{ffmpeg_in, free_port, rtsp_camera};
use super::running::{Live, Recording, run_in};
use crate::support::Run;

const BREAK: &str = "#EXT-X-DISCONTINUITY\n";

fn playlist(folder: impl AsRef<Path>) -> String {
    fs::read_to_string(folder.as_ref().join("live.m3u8")).unwrap_or_default()
}

fn lengths(playlist: &str) -> Vec<f64> {
    let length = |line: &str| line.strip_prefix("#EXTINF:")?.trim_end_matches(',').parse().ok();
    playlist.lines().filter_map(length).collect()
}

#[test]
fn an_outage_and_a_restart_are_marked_and_the_playlist_goes_on() {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let camera = rtsp_camera(port, (160, 120), &[]);
    let command = format!("-i rtsp://127.0.0.1:{port}/camera -o live.m3u8 --timeout 60");
    let breaks = || playlist(&folder).matches(BREAK).count();
    let mut live = Live::start(&folder, &command);
    live.wait_until("a segment", |_| !playlist(&folder).is_empty());
    assert!(run_in(&folder, &format!("{command} -y")).message(2).contains("a running job writes"));

    drop(camera);
    live.wait_for_message("reconnecting");
    std::thread::sleep(std::time::Duration::from_secs(2));
    let _camera = rtsp_camera(port, (160, 120), &[]);
    live.wait_until("a break", |_| breaks() == 1);
    drop(live);
    let before = playlist(&folder);

    let mut live = Live::start(&folder, &command);
    live.wait_until("another break", |_| breaks() == 2);
    live.interrupt();
    let after = playlist(&folder);
    assert!(after.starts_with(&before) && after.contains("TARGETDURATION:2\n"), "{after}");
    assert!(lengths(&after).iter().all(|&length| length < 2.5), "{after}");
    let times = Recording::at(&folder, "live.m3u8").times();
    assert!(times.len() > 140 && times.is_sorted_by(|a, b| a < b), "{times:?}");
}

#[test]
fn a_recorder_leaves_its_playlist_open_and_others_end_it() {
    let folder = tempdir().unwrap();
    let stop = |flags: &str| {
        let mut live = Live::start(&folder, &format!("{PATTERN} -o live.m3u8 {flags}"));
        live.record(5);
        live.interrupt();
        playlist(&folder)
    };
    assert!(!stop("--segment 60 -o %s.mkv").contains("ENDLIST"));
    assert!(stop("").ends_with("#EXT-X-ENDLIST\n"));
    run_in(&folder, &format!("{PATTERN} -o live.m3u8 --duration 0.2")).succeeds();
    assert_eq!(playlist(&folder).matches(BREAK).count(), 2);
    // That job has come to its own end, so its playlist is a finished file like any other.
    assert!(run_in(&folder, &format!("{PATTERN} -o live.m3u8")).message(2).contains("add -y"));
}

#[test]
fn a_pause_between_frames_makes_no_segment_longer() {
    let folder = tempdir().unwrap();
    let flags = "-f select=not(between(t\\,1\\,4.9)) --duration 5.4 -o live.m3u8";
    let report = Live::start(&folder, &format!("{PATTERN} {flags}")).exits_with(0);
    assert_eq!(report["outputs"][0]["frames_out"], report["frames_out"]);
    assert_eq!(lengths(&playlist(&folder))[..2], [2.0, 2.0], "{}", playlist(&folder));
    Recording::at(&folder, "live.m3u8").assert_plays();
}

#[test]
fn a_slow_rate_and_loudnorm_keep_to_what_players_expect() {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let _camera = rtsp_camera(port, (160, 120), &[]);
    let flags = "-f fps=1/10:round=down:eof_action=pass --af loudnorm --duration 1 -o live.m3u8";
    run_in(&folder, &format!("-i rtsp://127.0.0.1:{port}/camera --timeout 60 {flags}")).succeeds();
    assert!(playlist(&folder).contains("TARGETDURATION:2\n"), "{}", playlist(&folder));
    let streams = ffmpeg_in(&folder, "-v info -i live.m3u8 -f null -").message(0);
    assert!(streams.contains("48000 Hz"), "{streams}");
}
