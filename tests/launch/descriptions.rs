//! `launch` with descriptions and files of the user's own.

use super::command;
use crate::files::folder::{Folder, assert_says};
use crate::live::peers::free_port;
use crate::live::running::{Live, Recording, count};
use crate::support::Run;

const RECORD: &str = "video/x-raw,format=I420,width=64,height=48 ! clfilter drop=never \
                      ! x264enc ! mp4mux ! filesink location=out.mp4";

#[test]
fn a_file_from_windows_takes_any_file_name() {
    let folder = Folder::with_clip();
    let name = "it's \"a\" ! fakesink #1, ${OUT}\\";
    let text = "\u{feff}# Café\r\nfilesrc location=${IN} \\ \r\n\t! decodebin ! clfilter chain=${CHAIN}\r\n\
                ! filesink location=\"${OUT}\"";
    folder.write("my pipeline", text);
    let mut launch = command(&folder, "launch 'my pipeline' IN=in.mp4 CHAIN=erosion,dilation");
    assert_says(&launch.arg(format!("OUT={name}")).message(0), "Filtered 25 frames");
    assert!(folder.read(name) == folder.pixels("in.mp4", "erosion,dilation"));
}

#[test]
fn a_run_that_cannot_work_costs_no_file() {
    let folder = Folder::with_clip();
    let text = "filesrc location=${IN:-in.mp4} ! decodebin\n! clfilter chain=${CHAIN:-null}\n\
                ! filesink location=${OUT:-old}";
    folder.write("a.gst", text);
    folder.write("old", "precious");
    let clip = folder.read("in.mp4");
    for (arguments, complaint) in [
        ("IN=no.mp4", "a.gst, line 1: cannot read no.mp4"),
        ("CHAIN=erosoin", "a.gst, line 2: there is no filter `erosoin`"),
        ("--device no-such-device", "a.gst, line 2: "),
        ("OUT=./in.mp4", "a.gst, line 3: in.mp4 is also an input"),
        ("OUTT=new", "Did you mean `OUT`?"),
        ("! fakesink", "put it in quotes"),
        ("--report a.gst", "the report would overwrite a.gst"),
        ("IN=in.mp4 --report ./in.mp4", "the report would overwrite in.mp4"),
        ("--report in.mp4", "the report would overwrite in.mp4"),
        ("OUT=new --report new", "the report would overwrite new"),
        ("OUT=a.gst", "a.gst, line 3: a.gst is also an input"),
        ("CHAIN=focus=file=in.mp4", "a.gst, line 2: in.mp4 is also an input"),
        ("CHAIN=focus=file=old", "old is written twice"),
    ] {
        assert_says(&command(&folder, &format!("launch a.gst {arguments}")).message(2), complaint);
        assert!(folder.read("old") == b"precious" && folder.read("in.mp4") == clip, "{arguments}");
    }
}

#[test]
fn a_file_may_be_a_mebibyte_and_no_more() {
    let folder = Folder::new();
    let text = "fakesrc num-buffers=1 ! fakesink #";
    folder.write("full.gst", text.to_owned() + &"-".repeat((1 << 20) - text.len()));
    command(&folder, "launch full.gst").succeeds();
    folder.write("over.gst", [folder.read("full.gst"), vec![b'-']].concat());
    assert_says(&command(&folder, "launch over.gst").message(2), "limit of 1.00 MiB");
    assert_says(&command(&folder, "launch none.gst").message(2), "cannot read none.gst");
}

#[test]
fn errors_give_the_line_and_no_password() {
    let folder = Folder::new();
    let url = format!("rtsp://me:s3cret@127.0.0.1:{}/", free_port());
    for (source, status) in [("rtspsrc location=", 1), ("rtspsrc latency=", 2), ("rtspsrc ! x", 2)]
    {
        let message =
            command(&folder, &format!("launch '\n{source}{url} ! fakesink'")).message(status);
        assert!(message.contains("line 2: ") && !message.contains("s3cret"), "{message}");
    }
    let message = command(&folder, &format!("launch {url}")).message(2);
    assert!(!message.contains("s3cret"), "{message}");
}

#[test]
fn a_signal_finishes_the_file() {
    for (is_live, signal, status) in [(true, "INT", 0), (false, "TERM", 130)] {
        let folder = Folder::new();
        let launch = format!("launch 'videotestsrc is-live={is_live} ! {RECORD}'");
        let mut live = Live::of(&mut command(&folder, &launch));
        live.wait_for_total("/frames_out", if is_live { 5 } else { 200 });
        live.process.signal(signal);
        let report = live.exits_with(status);
        Recording::at(folder.path(""), "out.mp4").assert_matches(&report);
        assert_eq!(count(&report, "frames_in"), count(&report, "frames_out"));
    }
}

#[test]
fn a_signal_ends_a_pipeline_that_never_started() {
    let silence = format!("udpsrc address=127.0.0.1 port={} ! decodebin ! fakesink", free_port());
    let deadlock = "videotestsrc ! tee name=t ! fakesink t. ! fakesink";
    for (description, status) in [(silence.as_str(), 0), (deadlock, 130)] {
        let folder = Folder::new();
        let mut live = Live::of(command(&folder, "launch").arg(description));
        live.wait_for_start();
        live.process.signal("INT");
        live.exits_with(status);
    }
}
