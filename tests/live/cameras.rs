//! A camera and a virtual camera, which `v4l2.c` imitates.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::{TempDir, tempdir};

use super::peers::make_input;
use super::running::{Live, count, run_in};
use crate::support::c_library;

/// Runs a job with the stand-ins, and returns its messages and how many frames its first output got.
fn run(folder: &TempDir, colour: &str, arguments: &str) -> (String, usize) {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| c_library("live/v4l2.c", "v4l2", &[]));
    make_input(
        folder,
        &format!("-f lavfi -i color={colour}:s=320x240 -frames 1 -pix_fmt yuvj422p in.jpg"),
    );
    let mut command = run_in(folder, &format!("{arguments} --duration 1 --timeout 60"));
    command.env("LD_PRELOAD", &*LIBRARY).env("CAMERA_JPEG", "in.jpg").env("LOOPBACK_FILE", "shown");
    let mut live = Live::of(&mut command);
    let frames = count(&live.ends()["outputs"][0], "frames_out");
    assert!(frames > 0, "{}", live.messages());
    (live.messages(), frames as usize)
}

#[test]
fn a_camera_is_read_in_yuy2_when_that_delivers() {
    let folder = tempdir().unwrap();
    let (notes, frames) = run(&folder, "white", "-i /dev/video70 --size 160x120 -o out.raw");
    assert!(notes.contains("Reading /dev/video70: YUY2 160x120 at 30 fps"), "{notes}");
    assert!(
        fs::read(folder.path().join("out.raw")).unwrap() == [235, 128].repeat(frames * 160 * 120)
    );
}

#[test]
fn a_camera_is_read_in_mjpeg_when_only_that_delivers() {
    let folder = tempdir().unwrap();
    let (notes, frames) = run(&folder, "white", "-i /dev/video70 -o out.raw");
    assert!(notes.contains("Reading /dev/video70: MJPEG 320x240 at 30 fps"), "{notes}");
    let bytes = fs::read(folder.path().join("out.raw")).unwrap();
    assert_eq!(bytes.len() % frames, 0);
    for frame in bytes.chunks(bytes.len() / frames) {
        let (luma, chroma) = frame.split_at(320 * 240);
        assert!(luma.iter().all(|&level| level >= 234), "{}", luma[0]);
        assert!(!chroma.is_empty() && chroma.iter().all(|&level| level == 128));
    }
}

#[test]
fn a_virtual_camera_gets_limited_bt601_of_an_even_size() {
    const RED: [u8; 4] = [81, 90, 81, 240];
    let folder = tempdir().unwrap();
    for chain in
        ["scale=161:121", "scale=161:121:out_color_matrix=bt709", "scale=161:121,format=rgb24"]
    {
        let (notes, _) =
            run(&folder, "red", &format!("-i /dev/video70 -f {chain} -o /dev/video71"));
        assert!(notes.contains("161x121 is cropped to 160x120"), "{notes}");
        let shown = fs::read(folder.path().join("shown")).unwrap();
        assert_eq!(shown.len(), 2 * 160 * 120);
        assert!(
            shown.iter().zip(RED.iter().cycle()).all(|(a, b)| a.abs_diff(*b) <= 2),
            "{chain}: {:?}",
            &shown[..4]
        );
    }
}

#[test]
fn a_camera_goes_through_background_to_a_virtual_camera() {
    const BLUE: [u8; 4] = [41, 240, 41, 110];
    let folder = tempdir().unwrap();
    run(&folder, "red", "-i /dev/video70 -f background=color=blue -o /dev/video71");
    let shown = fs::read(folder.path().join("shown")).unwrap();
    assert_eq!(shown.len(), 2 * 320 * 240);
    assert!(shown.iter().zip(BLUE.iter().cycle()).all(|(a, b)| a.abs_diff(*b) <= 2));
}

#[test]
fn a_terminal_gets_a_status_line() {
    let run =
        format!("{} run {} --duration 1 -o null", env!("CARGO_BIN_EXE_clstream"), super::PATTERN);
    let mut script = std::process::Command::new("script");
    let screen = script.args(["-qec", &run, "/dev/null"]).env("TERM", "xterm").output().unwrap();
    assert!(String::from_utf8_lossy(&screen.stdout).contains(" fps, delay "));
}
