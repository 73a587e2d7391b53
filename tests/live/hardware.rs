//! Hardware codecs, which `hardware.c` imitates.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::peers::{BROADCAST, ffmpeg_peer, free_port};
use super::running::{Live, run_in};
use crate::files::folder::{Folder, assert_says};
use crate::support::{Run, c_library, clstream};

fn with_hardware<'a>(command: &'a mut Command, failing: &str) -> &'a mut Command {
    static PLUGIN: LazyLock<PathBuf> =
        LazyLock::new(|| c_library("live/hardware.c", "hardware", &["gstreamer-1.0"]));
    // Other tests must not find the stand-ins in the user's registry.
    let registry = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hardware-registry");
    command.env("GST_PLUGIN_PATH", PLUGIN.parent().unwrap()).env("GST_REGISTRY", registry);
    command.env("FAILING_CODECS", failing)
}

#[test]
fn a_live_input_is_decoded_in_hardware_and_reconnects_in_software_if_that_fails() {
    let (folder, url) = (tempfile::tempdir().unwrap(), format!("udp://127.0.0.1:{}", free_port()));
    let _sender = ffmpeg_peer(&folder, &format!("{BROADCAST} -f mpegts {url}?pkt_size=1316"));
    let mut command = run_in(&folder, &format!("-i {url} -o null --timeout 60"));
    let mut live = Live::of(with_hardware(&mut command, ""));
    live.wait_for_message("vah264dec is offered GstClFilterAllocator");
    live.record(10);
    live.interrupt();

    let mut command = run_in(&folder, &format!("-i {url} -o null --timeout 60"));
    let mut live = Live::of(with_hardware(&mut command, "vah264dec"));
    live.wait_for_message("reconnecting without the hardware decoder");
    live.record(10);
    live.interrupt();
}

#[test]
fn a_job_whose_hardware_encoder_fails_starts_again_in_software() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=s=1280x720 -frames 12 in.y4m");
    let mut command = folder.command("-i in.y4m -o out.mp4");
    let log = with_hardware(&mut command, "vah264enc late").message(0);
    assert_says(&log, "starting again without hardware");
    assert_says(&log, "(x264enc)");
    assert_eq!(folder.frame_count("out.mp4"), 12);
}

#[test]
fn the_first_encoder_that_works_is_used_for_what_it_can_tag() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i color=s=1280x720 -frames 1 in.y4m");
    for (flags, failing, expected) in [
        ("", "", "(vah264enc)"),
        ("", "vah264enc", "(vah264lpenc)"),
        ("--input-color full", "", "(x264enc)"),
    ] {
        let mut command = folder.command(&format!("-y -i in.y4m {flags} -o out.mp4"));
        assert_says(&with_hardware(&mut command, failing).message(0), expected);
        assert_eq!(folder.frame_count("out.mp4"), 1);
    }
    let findings =
        with_hardware(clstream().args(["doctor", "null"]), "vah264enc").succeeds().stdout;
    let findings = String::from_utf8(findings).unwrap();
    assert_says(&findings, "vah264enc: passed over: vah264enc: the stand-in has failed");
    assert_says(&findings, "vah264lpenc: it encodes");
}
