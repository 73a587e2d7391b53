//! Graphs with several live inputs.

use super::peers::{free_port, make_clip, rtsp_camera};
use super::running::{Live, Recording, run_in};
use crate::files::folder::Folder;
use crate::support::{Run, clstream};

/// For each frame of a 2x2 mosaic, whether each of its quarters shows a picture.
fn lit_quarters(folder: &Folder, name: &str) -> Vec<[bool; 4]> {
    let shades = folder.pixels(name, "scale=2:2:flags=area,format=gray");
    shades.chunks(4).map(|frame| [0, 1, 2, 3].map(|quarter| frame[quarter] > 30)).collect()
}

#[test]
fn a_mosaic_keeps_its_rate_while_cameras_come_and_go() {
    let (folder, ports) = (Folder::new(), [(); 4].map(|()| free_port()));
    let mut cameras =
        Vec::from_iter(ports[..3].iter().map(|&port| rtsp_camera(port, (160, 120), &[])));
    let inputs: String =
        ports.iter().map(|port| format!("-i rtsp://127.0.0.1:{port}/camera ")).collect();
    let tiles: String = (0..4)
        .map(|it| format!("[{it}]setpts=PTS-STARTPTS,scale=80:60,setsar=1[t{it}];"))
        .collect();
    let arguments = format!(
        "{inputs} -f {tiles}[t0][t1][t2][t3]xstack=grid=2x2 --preset ultrafast --timeout 60 -o out.mkv"
    );
    let mut live = Live::start(folder.path(""), &arguments);
    live.record(25);
    let _late = rtsp_camera(ports[3], (320, 180), &[]);
    live.wait_for_message(&format!("Reading rtsp://127.0.0.1:{}", ports[3]));
    live.record(25);
    drop(cameras.remove(1));
    live.record(60);
    let _back = rtsp_camera(ports[1], (160, 120), &[]);
    live.wait_for_message("Reconnected");
    live.record(40);
    live.process.signal("INT");
    let report = live.exits_with(0);

    let recording = Recording::at(folder.path(""), "out.mkv");
    recording.assert_matches(&report["outputs"][0]);
    assert_eq!((recording.sizes(), recording.codecs()), (vec![(160, 120)], vec!["aac", "h264"]));
    let times = recording.times();
    let mut ticks = times.iter().map(|time| (time - times[0]) * 25.0);
    assert!(ticks.all(|tick| (tick - tick.round()).abs() < 0.03), "{times:?}");
    assert!((recording.audio_seconds() - times[times.len() - 1]).abs() < 0.5);
    // A loaded machine may add other states, as a camera falls behind.
    let mut states = lit_quarters(&folder, "out.mkv").into_iter();
    for state in [[true, true, true, false], [true; 4], [true, false, true, true], [true; 4]] {
        assert!(states.any(|it| it == state), "{state:?} is missing\n{}", live.messages());
    }
}

#[test]
fn files_mix_with_a_live_input_and_ctl_moves_them() {
    let folder = Folder::new();
    make_clip(folder.path(""), 2, "clip.mp4");
    folder.ffmpeg("-f lavfi -i color=white:80x60 -frames:v 1 white.png");
    let graph = "[0]eq=brightness=-1[dark];[1]scale=80:60[small];[dark][small]overlay[x];[x][2]overlay@logo=80:0";
    let arguments = format!(
        "{} -i clip.mp4 -i white.png -f {graph} --control socket -o out.mkv",
        super::PATTERN
    );
    let mut live = Live::start(folder.path(""), &arguments);
    live.record(10);
    clstream().current_dir(folder.path("")).args(["ctl", "socket", "logo", "y=60"]).succeeds();
    live.record(60);
    live.process.signal("INT");
    live.exits_with(0);
    let mut states = lit_quarters(&folder, "out.mkv");
    states.dedup();
    assert_eq!(
        states[states.len() - 2..],
        [[true, true, false, false], [true, false, false, true]]
    );
    assert_eq!(Recording::at(folder.path(""), "out.mkv").codecs(), ["aac", "h264"]);
}

#[test]
fn a_camera_that_comes_late_may_refuse_the_login_and_then_bring_the_sound() {
    let (folder, port) = (Folder::new(), free_port());
    let arguments = format!(
        "{} -i rtsp://joe:right@127.0.0.1:{port}/camera -f hstack -o out.mkv",
        super::PATTERN
    );
    let mut live = Live::start(folder.path(""), &arguments);
    live.record(5);
    let wrong = rtsp_camera(port, (160, 120), &["joe", "other"]);
    live.wait_for_message("password");
    drop(wrong);
    let _right = rtsp_camera(port, (160, 120), &["joe", "right"]);
    live.wait_for_message("Reading rtsp://");
    live.record(25);
    live.process.signal("INT");
    live.exits_with(0);
    assert!(folder.decode("out.mkv", "-map 0:a -f u8").iter().any(|&sample| sample > 160));
}

#[test]
fn duration_ends_a_live_graph_and_a_join_is_refused() {
    let (folder, inputs) = (Folder::new(), format!("{} -i test", super::PATTERN));
    run_in(folder.path(""), &format!("{inputs} -f hstack --duration 1 -o out.mkv")).succeeds();
    assert!(
        Recording::at(folder.path(""), "out.mkv").times().last().is_some_and(|&last| last < 1.0)
    );
    run_in(folder.path(""), &format!("{inputs} -f hstack,select=not(n) --duration 1 -o one.mkv"))
        .succeeds();
    folder.refuses(
        &format!("{inputs} -f concat -o null"),
        2,
        "concat cannot keep a live input waiting",
    );
}
