//! Stock sources in `launch`: which of their ends are a lost camera.

use std::io::Write;

use super::command;
use crate::files::folder::{Folder, assert_says};
use crate::live::peers::{
    BROADCAST, ffmpeg_peer, file_server, free_port, http_server, make_clip, rtsp_camera,
    rtsp_server,
};
use crate::live::running::{Live, Recording, count};

const RTSP: &str = "rtspsrc protocols=tcp latency=100 location=";
const COUNT: &str = "video/x-raw ! clfilter drop=never ! fakesink";

fn launch(folder: &Folder, description: &str) -> Live {
    Live::of(command(folder, "launch").arg(description).env("no_proxy", "127.0.0.1"))
}

#[test]
fn a_lost_camera_is_a_failure_and_its_file_is_finished() {
    let (folder, port) = (Folder::new(), free_port());
    let camera = rtsp_camera(port, (160, 120), &[]);
    let url = format!("rtsp://127.0.0.1:{port}/camera");
    let record = "video/x-raw ! clfilter ! x264enc ! mp4mux ! filesink location=out.mp4";
    let mut recorder = launch(&folder, &format!("\n{RTSP}{url} ! decodebin ! {record}"));
    // This one goes on with its other source.
    let other = "videotestsrc is-live=true ! video/x-raw,width=16,height=16 ! fakesink";
    let mut pair = launch(&folder, &format!("{RTSP}{url} ! decodebin ! {COUNT} {other}"));
    recorder.wait_for_total("/frames_out", 5);
    pair.wait_for_total("/frames_out", 1);
    drop(camera);
    let report = recorder.exits_with(1);
    assert_says(
        report["error"].as_str().unwrap(),
        "line 2: rtspsrc has lost its stream; `clsource",
    );
    Recording::at(folder.path(""), "out.mp4").assert_matches(&report);
    pair.wait_for_message("warning: line 1: rtspsrc has lost its stream");
    pair.process.signal("INT");
    pair.exits_with(1);
}

#[test]
fn an_mjpeg_camera_that_hangs_up_is_lost() {
    let folder = Folder::new();
    let url = http_server(|_, client| {
        let part = "--b\r\nContent-Type: image/jpeg\r\nContent-Length: 4\r\n\r\njpeg\r\n";
        write!(client, "HTTP/1.0 200 OK\r\n\r\n{part}{part}")
    });
    let mut live =
        launch(&folder, &format!("souphttpsrc location={url} ! multipartdemux ! fakesink"));
    assert_says(live.exits_with(1)["error"].as_str().unwrap(), "souphttpsrc has lost its stream");
}

#[test]
fn a_source_that_ends_as_asked_is_no_failure() {
    let (folder, port, udp) = (Folder::new(), free_port(), [free_port(), free_port()]);
    make_clip(folder.path(""), 1, "in.mp4");
    make_clip(folder.path(""), 1, "in.ts");
    let clip = format!("filesrc location={} ! qtdemux", folder.path("in.mp4").display());
    let _server = rtsp_server(port, &format!("{clip} ! h264parse ! rtph264pay name=pay0"), &[]);
    let (clip, files) =
        (format!("rtsp://127.0.0.1:{port}/camera"), file_server(folder.path(""), false));
    for source in [
        format!("{RTSP}{clip} ! decodebin"),
        format!("clsource uri={clip} timeout=60"),
        format!("uridecodebin uri={files}/in.ts"),
    ] {
        let report = launch(&folder, &format!("{source} ! {COUNT}")).exits_with(0);
        assert_eq!(count(&report, "frames_out"), 25, "{source}");
    }
    for (port, rest) in
        udp.into_iter().zip(["num-buffers=3 ! fakesink", "! fakesink num-buffers=3"])
    {
        let sending = format!("{BROADCAST} -f mpegts udp://127.0.0.1:{port}");
        let _sender = ffmpeg_peer(folder.path(""), &sending);
        launch(&folder, &format!("udpsrc address=127.0.0.1 port={port} {rest}")).exits_with(0);
    }
}
