use std::fs;
use std::time::{Duration, Instant};

use tempfile::tempdir;

use super::PATTERN;
use super::peers::{BROADCAST, ffmpeg_peer, free_port, make_clip, make_input};
use super::running::{Live, Recording, count, eventually, run_in};
use crate::support::{Run, clstream};

#[test]
fn the_pattern_has_the_size_rate_and_duration_asked_for() {
    let folder = tempdir().unwrap();
    let mut live = Live::start(&folder, "-i test --size 96x64 --fps 20 --duration 1.5 -o out.mp4");
    let report = live.ends();
    assert_eq!((count(&report, "frames_in"), &report["status"]), (30, &"done".into()));
    let delay = |key: &str| report["delay_ms"][key].as_f64().unwrap();
    assert!(0.0 < delay("p50") && delay("p50") <= delay("p99") && delay("p99") <= delay("max"));
    assert!(live.messages().contains(report["device"].as_str().unwrap()));
    let recording = Recording::at(&folder, "out.mp4");
    recording.assert_matches(&report["outputs"][0]);
    assert_eq!((recording.sizes(), recording.codecs()), (vec![(96, 64)], vec!["h264"]));
    assert!(!recording.reorders_frames());
}

/// Records from FFmpeg, which is killed and started again.
fn outlives_its_sender(our_url: &str, senders_output: &str) {
    let folder = tempdir().unwrap();
    let send = || ffmpeg_peer(&folder, &format!("{BROADCAST} {senders_output}"));
    let mut live = Live::start(&folder, &format!("-i {our_url} -o out.mkv --timeout 20"));
    for _ in 0..2 {
        let mut sender = send();
        let goal = live.total("/frames_in") + 75;
        let is_done = || {
            // FFmpeg exits if it connects before our listener is ready, so it is started again.
            if sender.0.try_wait().unwrap().is_some() {
                sender = send();
            }
            (live.total("/frames_in") >= goal).then_some(())
        };
        eventually(is_done, || format!("frames:\n{}", live.messages()));
    }
    let report = live.interrupt();
    let recording = Recording::at(&folder, "out.mkv");
    recording.assert_matches(&report["outputs"][0]);
    assert_eq!(recording.codecs(), ["aac", "h264"]);
    assert!(!live.all_text().contains("s3cret"));
}

#[test]
fn udp_outlives_its_sender() {
    let url = format!("udp://127.0.0.1:{}", free_port());
    outlives_its_sender(&url, &format!("-f mpegts {url}?pkt_size=1316"));
}

#[test]
fn an_srt_caller_outlives_its_sender() {
    let url = format!("srt://127.0.0.1:{}?passphrase=s3cret-s3cret", free_port());
    outlives_its_sender(&url, &format!("-f mpegts {url}&mode=listener"));
}

#[test]
fn an_srt_listener_outlives_its_sender() {
    let url = format!("srt://127.0.0.1:{}", free_port());
    outlives_its_sender(&format!("{url}?mode=listener"), &format!("-f mpegts {url}"));
}

#[test]
fn rtmp_outlives_its_server() {
    let url = format!("rtmp://127.0.0.1:{}/live/s3cret", free_port());
    outlives_its_sender(&url, &format!("-f flv -listen 1 {url}"));
}

#[test]
fn a_filter_that_is_too_slow_drops_frames_and_counts_them() {
    let folder = tempdir().unwrap();
    let chain = ["scale=2048:2048,scale=64:64"; 4].join(",");
    let mut live =
        Live::start(&folder, &format!("-i test --size 64x64 --fps 500 -f {chain} -o null"));
    live.wait_for_total("/frames_dropped", 1);
    assert!(count(&live.interrupt(), "frames_out") > 0);
}

#[test]
fn ctrl_c_works_while_nothing_has_come() {
    let folder = tempdir().unwrap();
    for url in ["udp://HOST", "srt://HOST?mode=listener", "srt://HOST", "rtsp://HOST/camera"] {
        let url = url.replace("HOST", &format!("127.0.0.1:{}", free_port()));
        let mut live = Live::start(&folder, &format!("-i {url} -o out.mp4 --timeout 600"));
        eventually(|| live.statistics().get("status").map(drop), || url.clone());
        assert_eq!(count(&live.interrupt(), "frames_in"), 0);
        assert!(!folder.path().join("out.mp4").exists());
    }
}

#[test]
fn a_file_is_paced_for_a_live_output_and_recorded_whole() {
    let folder = tempdir().unwrap();
    make_clip(&folder, 5, "in.mp4");
    let (url, began) = (format!("udp://127.0.0.1:{}", free_port()), Instant::now());
    Live::start(&folder, &format!("-i in.mp4 --start 1.2 --duration 3 -o out.raw -o {url}")).ends();
    assert!(began.elapsed() > Duration::from_millis(2900));
    let expected = make_input(&folder, "-i in.mp4 -ss 1.2 -t 3 -f rawvideo -");
    assert!(fs::read(folder.path().join("out.raw")).unwrap() == expected);
}

#[test]
fn wrong_inputs_and_outputs_are_refused_with_the_fix() {
    let folder = tempdir().unwrap();
    for (arguments, code, expected) in [
        ("-i rstp://me:s3cret@127.0.0.1/a -o null", 2, "Did you mean `rtsp`?"),
        ("rtsp://me:s3cret@127.0.0.1/a -o null", 2, "unexpected argument"),
        ("-i rtsp+tcp://me:s3cret@127.0.0.1/a -o null", 2, "the protocols are"),
        ("-i udp://127.0.0.1 -o null", 2, "give udp://HOST:PORT"),
        ("-i udp://127.0.0.1:1 --size 2x2 -o null", 2, "-f scale"),
        ("-i /dev/video987 -o null", 1, "`clstream devices` lists"),
        ("PATTERN -o https://me:s3cret@127.0.0.1/a", 2, "the protocols are srt, udp, rtmp"),
        ("PATTERN -o http://me:s3cret@127.0.0.1/a", 2, "with no path"),
        ("PATTERN -o rtsp://me:s3cret@127.0.0.1/a", 2, "give a port"),
        ("PATTERN -o rtsp://:s3cret@:1/a", 2, "USER:PASSWORD@"),
        ("PATTERN -o rtsp://:1/a --codec vp9", 2, "RTSP cannot hold VP9"),
        ("PATTERN -o RTSP://:1/a@b --codec vp9", 2, "RTSP cannot hold VP9"),
        ("PATTERN -o rtsp://:1/a -o rtsp://:1/a/", 2, "twice"),
        ("PATTERN --segment 60 -o a.mp4", 2, "would get the same name"),
        ("PATTERN --segment 60 -o a%03d.mp4", 2, "as in %Y%m%d-%H%M%S"),
        ("PATTERN --segment 60 -o %H%M%!.mp4", 2, "write a plain % as %%"),
        ("PATTERN --segment 60 -o %H%M.y4m", 2, "only .mp4"),
        ("PATTERN --segment 60 -o a.m3u8", 2, "needs a recording"),
        ("PATTERN --segment 60 --keep 7 -o %H%M.mp4", 2, "such as 7d"),
        ("PATTERN --segment 60 --keep 7d -o %H%M%Z.mp4", 2, "could not tell these names"),
        ("PATTERN --keep 7d -o a.mp4", 2, "--segment"),
        ("PATTERN -o missing/%H%M.mp4", 1, "only with --segment"),
        ("PATTERN -o rtmp://127.0.0.1/live", 2, "APPLICATION/STREAM"),
        ("PATTERN -o rtmp://127.0.0.1/live/s3cret --codec vp9", 2, "FLV cannot hold VP9"),
        ("PATTERN -o /dev/video987", 1, "exclusive_caps=1"),
        ("PATTERN -o display", 1, "check DISPLAY"),
        ("PATTERN -o a.mp4 -o ./a.mp4", 2, "twice"),
        ("PATTERN -o a.m3u8 -o ./a.m3u8", 2, "twice"),
        ("PATTERN -o a+.m3u8 -o a_.m3u8", 2, "the same names"),
        ("PATTERN -o a.m3u8 --report a.m3u8", 2, "would overwrite"),
        ("PATTERN -o missing/a.mp4", 1, "cannot write missing/a.mp4"),
        ("PATTERN -f nonsense -o a.mp4", 2, "nonsense"),
    ] {
        let message = run_in(&folder, &arguments.replace("PATTERN", PATTERN)).message(code);
        assert!(
            message.contains(expected) && !message.contains("s3cret"),
            "{arguments}: {message}"
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn a_url_is_never_pipeline_syntax() {
    let folder = tempdir().unwrap();
    let url =
        format!("rtsp://127.0.0.1:{}/a\" ! filesink location=made fakesrc name=\"b", free_port());
    let message = run_in(&folder, "-o null --timeout 1").args(["-i", &url]).message(1);
    assert!(message.contains("error: cannot read rtsp://127.0.0.1"), "{message}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn devices_marks_one_default_and_lists_cameras() {
    let listing = clstream().arg("devices").env_remove("CLSTREAM_DEVICE").succeeds().stdout;
    let listing = String::from_utf8(listing).unwrap();
    assert_eq!(listing.matches("(default)").count(), 1, "{listing}");
    assert!(listing.contains("\nCameras"), "{listing}");

    let nothing = tempdir().unwrap();
    let without = clstream().arg("devices").env("OCL_ICD_VENDORS", nothing.path()).exits_with(1);
    assert!(String::from_utf8_lossy(&without.stdout).contains("Cameras"));
    assert!(String::from_utf8_lossy(&without.stderr).contains("pocl-opencl-icd"));
}
