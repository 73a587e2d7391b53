//! The `clsource` element, in `launch`, in `gst-launch-1.0` and in an application.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use gst::prelude::*;

use super::command;
use crate::files::folder::{Folder, assert_says};
use crate::live::peers::{
    file_server, free_port, http_server, make_clip, rtsp_camera, rtsp_server, rtsp_video,
};
use crate::live::running::{Live, Process, Recording, eventually};
use crate::support::{Run, with_plugins};

/// MP4 takes no change of size, and its muxer waits for both tracks.
const RECORD: &str = "c.video ! clfilter drop=never ! x264enc tune=zerolatency ! queue \
                      ! mp4mux name=m ! filesink location=out.mp4 \
                      c.audio ! audioconvert ! avenc_aac ! queue ! m.";

/// Whether each tenth of a second of a file's audio is audible.
fn loudness(folder: &Folder, name: &str) -> Vec<bool> {
    folder.ffmpeg(&format!("-i {name} -ac 1 -ar 8000 -f s8 sound.raw"));
    let is_loud = |samples: &[u8]| samples.iter().any(|&it| (it as i8).unsigned_abs() > 20);
    folder.read("sound.raw").chunks(800).map(is_loud).collect()
}

#[test]
fn a_recording_plays_through_a_camera_that_returns_larger_and_silent() {
    let (folder, port) = (Folder::new(), free_port());
    let camera = rtsp_camera(port, (160, 120), &["me", "s3cret"]);
    let source = format!("clsource name=c uri=rtsp://me:s3cret@127.0.0.1:{port}/camera timeout=60");
    let mut live = Live::of(command(&folder, "launch").arg(format!("{source} {RECORD}")));
    live.wait_for_total("/frames_out", 25);
    drop(camera);
    live.wait_for_message("reconnecting");
    let _camera = rtsp_server(port, &rtsp_video("white", (320, 120)), &[]);
    live.wait_for_message("Reconnected");
    live.wait_for_message("is now 320x120, and is scaled to 160x120 as before; masks may have");
    live.wait_for_more("/frames_out", 25);
    live.process.signal("INT");
    let report = live.exits_with(0);
    assert!(!live.all_text().contains("s3cret"), "{}", live.all_text());

    let recording = Recording::at(folder.path(""), "out.mp4");
    recording.assert_matches(&report);
    assert_eq!(recording.sizes(), [(160, 120)]);
    let (times, audio) = (recording.times(), recording.audio_seconds());
    assert!(times.windows(2).any(|pair| pair[1] - pair[0] > 0.2), "the outage is gone");
    let video = times[times.len() - 1] - times[0];
    assert!((audio - video).abs() < 0.5, "{audio} s of audio to {video} s of video");
    let loudness = loudness(&folder, "out.mp4");
    assert!(loudness.contains(&true) && loudness.ends_with(&[false; 5]), "{loudness:?}");
    let luma = folder.pixels("out.mp4", "extractplanes=y");
    let last = &luma[luma.len() - 160 * 120..];
    assert_eq!([10, 60, 110].map(|row| last[row * 160 + 80] > 128), [false, true, false]);
}

#[test]
fn gst_launch_hears_of_a_loss_and_ends_cleanly_during_the_outage() {
    let (folder, port) = (Folder::new(), free_port());
    let camera = rtsp_camera(port, (160, 120), &["me", "s3cret"]);
    let source = format!("clsource name=c uri=rtsp://me:s3cret@127.0.0.1:{port}/camera timeout=60");
    let counter = "c.video ! tee name=t ! queue ! filesink location=seen sync=false t.";
    let description = format!("{source} {}", RECORD.replace("c.video", counter));
    let mut launcher = with_plugins("gst-launch-1.0", &folder.path(""));
    let log = File::create(folder.path("log")).unwrap();
    launcher.stdout(log.try_clone().unwrap()).stderr(log);
    let mut process = Process::start(launcher.arg("-emv").args(description.split_whitespace()));
    let log = || String::from_utf8(folder.read("log")).unwrap();
    let seen = || folder.path("seen").metadata().map_or(0, |it| it.len() / (160 * 120 * 3 / 2));
    eventually(|| (seen() >= 10).then_some(()), log);
    drop(camera);
    eventually(|| log().contains("clsource-lost").then_some(()), log);
    process.signal("INT");
    assert_eq!(process.wait(), Some(0), "{}", log());
    assert!(log().contains("clsource-connected") && !log().contains("s3cret"), "{}", log());
    let recording = Recording::at(folder.path(""), "out.mp4");
    assert_eq!((recording.codecs(), recording.frame_count()), (vec!["aac", "h264"], seen()));
}

/// Both plugin files make frames in device memory here, and the decoder pads its rows.
#[test]
fn gst_launch_reads_mjpeg_over_http_with_the_audio_pad_unlinked() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=s=72x48 -frames 1 -pix_fmt yuvj420p in.jpg");
    let jpeg = folder.read("in.jpg");
    let url = http_server(move |_, client| {
        write!(client, "HTTP/1.0 200 OK\r\n")?;
        write!(client, "Content-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n")?;
        loop {
            let length = jpeg.len();
            write!(client, "--b\r\nContent-Type: image/jpeg\r\nContent-Length: {length}\r\n\r\n")?;
            client.write_all(&[&jpeg[..], b"\r\n"].concat())?;
            std::thread::sleep(Duration::from_millis(20));
        }
    });
    let description = format!(
        "clsource uri={url} timeout=60 ! identity eos-after=4 ! tee name=t \
         ! queue ! filesink location=out.raw t. ! queue ! videoconvert ! video/x-raw,format=NV12 \
         ! clfilter chain=hflip ! fakesink"
    );
    let mut launcher = with_plugins("gst-launch-1.0", &folder.path(""));
    launcher.env("no_proxy", "127.0.0.1").args(description.split_whitespace()).succeeds();
    assert!(folder.read("out.raw") == folder.pixels("in.jpg", "null").repeat(3));
}

#[test]
fn what_cannot_work_is_refused_with_the_reason() {
    let (folder, port) = (Folder::new(), free_port());
    make_clip(folder.path(""), 1, "in.mkv");
    let _camera = rtsp_camera(port, (160, 120), &["me", "another"]);
    let (camera, server) =
        (format!("rtsp://me:s3cret@127.0.0.1:{port}/camera"), file_server(folder.path(""), true));
    for (source, status, reason) in [
        (String::new(), 2, "needs a `uri`"),
        ("uri=me:s3cret@127.0.0.1/camera".into(), 2, "use `filesrc ! decodebin`"),
        ("uri=rstp://me:s3cret@127.0.0.1/".into(), 2, "Did you mean"),
        ("uri=test width=64".into(), 2, "both `width` and `height`"),
        (format!("uri={camera} framerate=5/1"), 2, "cannot be asked of a stream"),
        (format!("uri={server}/in.mkv"), 2, "is not live"),
        (format!("uri={camera} timeout=600"), 1, "password was refused"),
        (format!("uri=rtsp://me:s3cret@127.0.0.1:{}/ timeout=0.2", free_port()), 1, "cannot read"),
        ("uri=test width=64 height=48 ! video/x-raw,format=RGB".into(), 1, "a converter may be"),
    ] {
        let mut launch = command(&folder, &format!("launch 'clsource {source} ! fakesink'"));
        let message = launch.env("no_proxy", "127.0.0.1").message(status);
        assert_says(&message, reason);
        assert!(!message.contains("s3cret"), "{message}");
    }
}

#[test]
fn it_is_a_live_source_through_every_change_of_state() {
    use gst::State::{Null, Paused, Playing, Ready};
    clstream::register().unwrap();
    let text = "clsource name=c uri=test width=64 height=48 framerate=100/1 latency=80 \
                ! appsink name=video c.audio ! appsink name=audio";
    let pipeline: gst::Pipeline = gst::parse::launch(text).unwrap().downcast().unwrap();
    let source = pipeline.by_name("c").unwrap();
    let sink = |name| pipeline.by_name(name).and_downcast::<gst_app::AppSink>().unwrap();
    let next_time = |name| {
        let sample = sink(name).try_pull_sample(gst::ClockTime::from_seconds(60)).unwrap();
        sample.buffer().unwrap().pts().unwrap()
    };
    for lowest in [Null, Ready, Ready, Null] {
        let (mut video, mut audio) = (Vec::new(), Vec::new());
        for _ in 0..2 {
            assert_eq!(pipeline.set_state(Paused), Ok(gst::StateChangeSuccess::NoPreroll));
            std::thread::sleep(Duration::from_millis(100));
            pipeline.set_state(Playing).unwrap();
            video.extend([(); 5].map(|()| next_time("video")));
            audio.extend([(); 3].map(|()| next_time("audio")));
        }
        let rises = |times: &[gst::ClockTime]| times.is_sorted_by(|earlier, later| earlier < later);
        assert!(rises(&video) && rises(&audio), "{video:?} {audio:?}");
        assert_eq!(video[0], audio[0]);
        let mut latency = gst::query::Latency::new();
        assert!(pipeline.query(&mut latency));
        assert!(latency.result().0 && latency.result().1.mseconds() >= 80, "{latency:?}");
        pipeline.set_state(lowest).unwrap();
        // An appsink keeps its samples in the ready state.
        for name in ["video", "audio"] {
            while sink(name).try_pull_sample(gst::ClockTime::ZERO).is_some() {}
        }
    }
    source.set_property("uri", "rtsp://me:s3cret@127.0.0.1/camera");
    assert_eq!(source.property::<String>("uri"), "rtsp://me@127.0.0.1/camera");
    let pads = Vec::from_iter(source.pads().iter().map(|pad| pad.downgrade()));
    drop((source, pipeline));
    let are_freed = || pads.iter().all(|pad| pad.upgrade().is_none()).then_some(());
    eventually(are_freed, || "the pads to be freed".into());
}
