use tempfile::tempdir;

use super::peers::{ffmpeg_in, screen};
use super::running::{Live, Recording, count, eventually, run_in};
use crate::support::Run;

/// The colours of the pattern's bars, from the left.
const BARS: [[u8; 3]; 7] =
    [[1, 1, 1], [1, 1, 0], [0, 1, 1], [0, 1, 0], [1, 0, 1], [1, 0, 0], [0, 0, 1]];

#[test]
fn the_window_shows_the_picture_and_a_recording_outlives_its_x_server() {
    let (folder, (mut server, display)) = (tempdir().unwrap(), screen("280x120"));
    let mut command = run_in(&folder, "-i test --size 280x120 --fps 10 -o out.mp4 -o display");
    let mut live = Live::of(command.env("DISPLAY", &display));
    live.wait_for_more("/outputs/1/frames_out", 5);
    let shows_bars = || {
        let grab = format!(
            "-f x11grab -draw_mouse 0 -i {display} -frames:v 1 -pix_fmt rgb24 -f rawvideo -"
        );
        let shot = ffmpeg_in(&folder, &grab).succeeds().stdout;
        let colour =
            |bar: usize| [0, 1, 2].map(|rgb| shot[(30 * 280 + 40 * bar + 20) * 3 + rgb] / 128);
        (std::array::from_fn(colour) == BARS).then_some(())
    };
    eventually(shows_bars, || format!("colour bars:\n{}", live.messages()));

    server.signal("TERM");
    server.wait();
    live.wait_for_message("warning: cannot write display");
    live.record(5);
    let report = live.interrupt();
    Recording::at(&folder, "out.mp4").assert_matches(&report["outputs"][0]);
    assert_eq!(count(&report["outputs"][0], "frames_dropped"), 0);
}

#[test]
fn a_frozen_screen_drops_only_its_own_frames() {
    let (folder, (mut server, display)) = (tempdir().unwrap(), screen("160x120"));
    let mut command = run_in(&folder, "-i test --size 160x120 --fps 10 -o out.mkv -o display");
    let mut live = Live::of(command.env("DISPLAY", &display));
    live.wait_for_more("/outputs/1/frames_out", 5);
    server.signal("STOP");
    live.wait_for_more("/outputs/1/frames_dropped", 10);
    let report = live.interrupt();
    Recording::at(&folder, "out.mkv").assert_matches(&report["outputs"][0]);
    assert_eq!(count(&report["outputs"][0], "frames_dropped"), 0);
    // Killed outright, the server would leave its socket behind.
    server.signal("CONT");
    server.signal("TERM");
    server.wait();
}
