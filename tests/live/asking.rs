//! `ctl --status` and `ctl --snapshot`.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::tempdir;

use super::PATTERN;
use super::running::{Live, count};
use crate::support::{Run, clstream};

pub fn ctl(folder: impl AsRef<Path>, arguments: &[&str]) -> Command {
    let mut command = clstream();
    command.current_dir(folder).args(["ctl", "job.sock"]).args(arguments);
    command
}

fn status(folder: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&ctl(folder, &["--status"]).succeeds().stdout).unwrap()
}

#[test]
fn a_job_tells_its_status_shows_its_frame_and_warns_of_an_empty_chain() {
    let folder = tempdir().unwrap();
    let chain = "drawbox=c=0xc03060:t=fill,setsar=2";
    let mut live =
        Live::start(&folder, &format!("{PATTERN} -f {chain} -o null --control job.sock"));
    live.record(1);
    let asked = status(&folder);
    assert_eq!([&asked["chain"], &asked["status"]], [chain, "running"]);
    assert!(count(&asked, "frames_out") > 0 && asked["inputs"][0]["connected"] == true, "{asked}");
    for name in ["now.png", "now.JPG"] {
        assert_eq!(ctl(&folder, &["--snapshot", name]).message(0), "");
        let picture = image::open(folder.path().join(name)).unwrap().into_rgb8();
        assert_eq!(picture.dimensions(), (320, 120));
        let pixel = picture.get_pixel(160, 60).0;
        assert!(pixel.iter().zip([0xc0, 0x30, 0x60]).all(|(a, b)| a.abs_diff(b) <= 2), "{pixel:?}");
    }
    let link = folder.path().join("link.png");
    std::os::unix::fs::symlink("now.JPG", &link).unwrap();
    ctl(&folder, &["--snapshot", "link.png"]).succeeds();
    assert!(link.is_symlink() && std::fs::read(link).unwrap().starts_with(b"\x89PNG"));
    assert!(ctl(&folder, &["--snapshot", "now.mp4"]).message(2).contains(".png or .jpg"));
    assert!(ctl(&folder, &["--status", "hflip"]).message(2).contains("cannot be used with"));
    live.interrupt();

    let mut live =
        Live::start(&folder, &format!("{PATTERN} -f gblur=9 -o null --control job.sock"));
    live.record(1);
    let warning = ctl(&folder, &[" "]).message(0);
    assert!(warning.contains("removed every filter") && warning.contains("gblur=9"), "{warning}");
    live.wait_for_message("removed every filter");
    assert_eq!(ctl(&folder, &["hflip"]).message(0) + &ctl(&folder, &["null"]).message(0), "");
    assert_eq!(status(&folder)["chain"], "null");
}

#[test]
fn a_pipeline_with_several_filters_is_asked_by_element() {
    let folder = tempdir().unwrap();
    let pipeline = "videotestsrc is-live=true pattern=white ! video/x-raw,format=RGB,width=64,height=48 \
                    ! clfilter name=a chain=hflip ! clfilter name=b chain=negate ! fakesink";
    let mut command = clstream();
    let mut live =
        Live::of(command.current_dir(&folder).args(["launch", pipeline, "--control", "job.sock"]));
    live.wait_for_total("/frames_out", 4);
    assert_eq!(status(&folder)["chains"], serde_json::json!({"a": "hflip", "b": "negate"}));
    assert!(ctl(&folder, &["--snapshot", "x.png"]).message(2).contains("--element: `a`, `b`"));
    for (element, level) in [("a", 255), ("b", 0)] {
        ctl(&folder, &["--snapshot", "x.png", "--element", element]).succeeds();
        let picture = image::open(folder.path().join("x.png")).unwrap().into_rgb8();
        assert!(picture.iter().all(|&sample| sample == level));
    }
}
