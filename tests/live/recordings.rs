use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

use super::PATTERN;
use super::peers::{ffmpeg_in, file_server, free_port, make_input};
use super::running::{Live, Recording, count, run_in};
use crate::support::{Run, clstream};

#[test]
fn recordings_play_after_sigkill() {
    let folder = tempdir().unwrap();
    let names = ["out.mp4", "out.mov", "out.mkv", "out.webm", "out.ts", "out.y4m", "out.m3u8"];
    let mut live = Live::start(&folder, &format!("{PATTERN} -o {}", names.join(" -o ")));
    for index in 0..names.len() {
        live.wait_for_total(&format!("/outputs/{index}/frames_out"), 100);
    }
    drop(live);
    let playlist = folder.path().join("out.m3u8");
    fs::write(&playlist, fs::read_to_string(&playlist).unwrap() + "\n#EXT-X-ENDLIST\n").unwrap();
    for name in names {
        let min_frames = if name == "out.m3u8" { 25 } else { 80 };
        let frames = Recording::at(&folder, name).frame_count();
        assert!(frames >= min_frames, "{name} has {frames} frames");
    }
}

#[test]
fn an_existing_file_needs_y_and_outlives_an_input_that_fails() {
    let folder = tempdir().unwrap();
    let dead = format!("-i rtsp://127.0.0.1:{}/camera --timeout 0.5", free_port());
    for name in ["out.mp4", "out.m3u8"] {
        let path = folder.path().join(name);
        fs::write(&path, "precious").unwrap();
        assert!(run_in(&folder, &format!("{PATTERN} -o {name}")).message(2).contains("-y"));
        run_in(&folder, &format!("{dead} -o {name} -y")).exits_with(1);
        assert_eq!(fs::read_to_string(&path).unwrap(), "precious");
        let report = Live::start(&folder, &format!("{PATTERN} --duration 0.4 -o {name} -y")).ends();
        Recording::at(&folder, name).assert_matches(&report["outputs"][0]);
    }
}

#[test]
fn a_full_disk_fails_the_run_and_the_other_recording_is_finished() {
    let folder = tempdir().unwrap();
    let mut command = Command::new("sh");
    command.current_dir(&folder).args(["-c", "ulimit -f 4000 && exec \"$@\"", "sh"]);
    command.arg(clstream().get_program()).arg("run").args(PATTERN.split(' '));
    let report = Live::of(command.args(["-o", "out.mp4", "-o", "big.raw"])).exits_with(1);
    assert!(report["error"].as_str().unwrap().contains("cannot write big.raw"), "{report}");
    Recording::at(&folder, "out.mp4").assert_matches(&report["outputs"][0]);
}

#[test]
fn a_run_ends_when_its_picture_is_taken_or_its_reader_leaves() {
    let folder = tempdir().unwrap();
    Live::start(&folder, &format!("{PATTERN} -o still.png")).exits_with(0);
    assert_eq!(Recording::at(&folder, "still.png").sizes(), [(160, 120)]);

    let mut live = Live::start(&folder, &format!("{PATTERN} -o -"));
    let mut header = [0; 25];
    live.process.0.stdout.take().unwrap().read_exact(&mut header).unwrap();
    assert_eq!(&header, b"YUV4MPEG2 W160 H120 F25:1");
    live.exits_with(0);
}

/// The time of the first bright frame, and of the first loud sample when played from the start.
fn flash_and_beep(folder: &Path, name: &str) -> (f64, f64) {
    let decode = |options| ffmpeg_in(folder, &format!("-i {name} {options} -")).succeeds().stdout;
    let frames = decode("-vf fps=25:start_time=0,scale=1:1 -pix_fmt gray -f rawvideo");
    let samples = decode("-af aresample=8000:first_pts=0:min_hard_comp=1000 -ac 1 -f u8");
    let flash = frames.iter().position(|&level| level > 128).unwrap();
    let beep = samples.iter().position(|&level| level > 170).unwrap();
    (flash as f64 / 25.0, beep as f64 / 8000.0)
}

#[test]
fn audio_that_starts_late_and_ends_early_stays_in_sync() {
    let folder = tempdir().unwrap();
    let video = "color=black:s=64x64:r=25:d=8,negate=enable='gte(t,3)'";
    let audio = "aevalsrc='sin(3000*t)*gte(t,1.5)':d=2.5";
    let inputs = format!("-f lavfi -i {video} -itsoffset 1.5 -f lavfi -i {audio}");
    make_input(&folder, &format!("{inputs} -c:v libx264 -c:a flac in.mkv"));
    let url = format!("{}/in.mkv", file_server(&folder, true));
    let report =
        Live::start(&folder, &format!("-i {url} -o out.mp4 -o out.webm --timeout 60")).ends();
    assert_eq!(count(&report["outputs"][0], "frames_out"), 200);
    for name in ["out.mp4", "out.webm"] {
        let (flash, beep) = flash_and_beep(folder.path(), name);
        assert!(
            (flash - 3.0).abs() < 0.05 && (beep - flash).abs() < 0.015,
            "{name}: {flash}, {beep}"
        );
    }
}
