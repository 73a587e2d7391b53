use std::fs;
use std::io::Write;
use std::time::Duration;

use tempfile::tempdir;

use super::peers::{BROADCAST, ffmpeg_peer, file_server, http_server, make_clip, make_input};
use super::running::{Live, Recording, count, eventually, run_in};

#[test]
fn a_file_on_a_server_gives_every_frame_once() {
    let folder = tempdir().unwrap();
    make_clip(&folder, 3, "in.mp4");
    make_input(&folder, "-i in.mp4 -c copy in.mkv -c copy -hls_list_size 0 in.m3u8");
    let expected = make_input(&folder, "-i in.mp4 -f rawvideo -");
    for (name, tells_length) in [("in.mp4", true), ("in.mkv", false), ("in.m3u8", true)] {
        let url = format!("{}/{name}", file_server(&folder, tells_length));
        let arguments = format!("-i {url} -o out.mkv -o out.raw -y --timeout 60");
        let report = Live::start(&folder, &arguments).ends();
        assert!(fs::read(folder.path().join("out.raw")).unwrap() == expected, "{name}: {report}");
        let recording = Recording::at(&folder, "out.mkv");
        assert_eq!(recording.frame_count(), 75, "{name}");
        assert!((recording.audio_seconds() - 3.0).abs() < 0.1, "{name}");
    }
}

#[test]
fn a_turned_mp4_with_an_edit_list_is_whole_and_upright() {
    let folder = tempdir().unwrap();
    make_clip(&folder, 3, "whole.mp4");
    let cut = "-ss 0.4 -i whole.mp4 -c copy -metadata:s:v rotate=90 in.mp4";
    make_input(&folder, cut);
    let expected = make_input(&folder, "-i in.mp4 -f rawvideo -");
    let url = format!("{}/in.mp4", file_server(&folder, true));
    let report = Live::start(&folder, &format!("-i {url} -o out.raw --timeout 60")).ends();
    assert!(fs::read(folder.path().join("out.raw")).unwrap() == expected, "{report}");
}

#[test]
fn an_mp4_with_a_distant_index_needs_no_range_requests() {
    let folder = tempdir().unwrap();
    make_input(
        &folder,
        "-f lavfi -i testsrc2=s=640x480 -frames:v 30 -c:v rawvideo -pix_fmt uyvy422 in.mov",
    );
    let url = format!("{}/in.mov", file_server(&folder, true));
    let report = Live::start(&folder, &format!("-i {url} -o null --timeout 60")).ends();
    assert_eq!(count(&report, "frames_out"), 30);
}

#[test]
fn audio_that_outlasts_sparse_video_does_not_hang() {
    let folder = tempdir().unwrap();
    let inputs = "-f lavfi -i testsrc2=s=64x64:r=1/20:d=40 -f lavfi -i anullsrc=r=48000:d=70";
    make_input(&folder, &format!("{inputs} -c:a flac in.mkv"));
    let url = format!("{}/in.mkv", file_server(&folder, true));
    Live::start(&folder, &format!("-i {url} -o out.webm --timeout 60")).ends();
    let recording = Recording::at(&folder, "out.webm");
    assert_eq!(recording.times().iter().map(|it| it.round()).collect::<Vec<_>>(), [0.0, 20.0]);
    assert!((recording.audio_seconds() - 70.0).abs() < 0.5, "{}", recording.audio_seconds());
}

#[test]
fn a_download_that_breaks_off_fails_and_keeps_what_came() {
    let folder = tempdir().unwrap();
    make_clip(&folder, 6, "in.mkv");
    let body = fs::read(folder.path().join("in.mkv")).unwrap();
    let url = http_server(move |_, client| {
        write!(client, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len())?;
        client.write_all(&body[..body.len() / 2])?;
        // The connection stays open, and nothing more comes.
        std::thread::sleep(Duration::from_secs(120));
        Ok(())
    });
    let report =
        Live::start(&folder, &format!("-i {url}/in.mkv -o out.mp4 --timeout 8")).exits_with(1);
    assert!((25..150).contains(&count(&report, "frames_out")), "{report}");
    Recording::at(&folder, "out.mp4").assert_matches(&report["outputs"][0]);
}

#[test]
fn live_hls_is_played_at_its_own_pace() {
    let folder = tempdir().unwrap();
    let _sender =
        ffmpeg_peer(&folder, &format!("{BROADCAST} -hls_time 1 -hls_flags temp_file in.m3u8"));
    eventually(|| fs::metadata(folder.path().join("in3.ts")).ok(), || "four segments".into());
    let url = format!("{}/in.m3u8", file_server(&folder, true));
    let began = std::time::Instant::now();
    let report =
        Live::start(&folder, &format!("-i {url} -o out.ts --duration 3 --timeout 60")).ends();
    assert!(began.elapsed() > Duration::from_millis(2900));
    assert_eq!(count(&report, "frames_in"), 75);
    let recording = Recording::at(&folder, "out.ts");
    recording.assert_matches(&report["outputs"][0]);
    assert_eq!(recording.codecs(), ["aac", "h264"]);
}

#[test]
fn an_mjpeg_camera_that_hangs_up_is_called_again() {
    let folder = tempdir().unwrap();
    let still = "-f lavfi -i testsrc2=s=160x120 -frames:v 1 -f mjpeg -";
    let picture = make_input(&folder, still);
    let url = http_server(move |_, client| {
        write!(
            client,
            "HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=b\r\n\r\n"
        )?;
        (0..20).try_for_each(|_| {
            write!(
                client,
                "--b\r\nContent-Type: image/jpeg\r\nContent-Length: {}\r\n\r\n",
                picture.len()
            )?;
            std::thread::sleep(Duration::from_millis(40));
            client.write_all(&[&picture[..], b"\r\n"].concat())
        })
    });
    let mut live =
        Live::start(&folder, &format!("-i {url}/video?token=s3cret -o out.mp4 --timeout 60"));
    live.record(45);
    let report = live.interrupt();
    Recording::at(&folder, "out.mp4").assert_matches(&report["outputs"][0]);
    assert!(live.messages().contains("Reconnected") && !live.all_text().contains("s3cret"));
}

#[test]
fn a_missing_page_is_named_without_the_password() {
    let folder = tempdir().unwrap();
    let url = file_server(&folder, true).replace("://", "://me:s3c'r(et@");
    let mut live =
        Live::start(&folder, &format!("-i {url}/in.mp4?key=s3c(r'et -o null --timeout 2"));
    live.exits_with(1);
    let text = live.all_text();
    assert!(text.contains("error: cannot read http://me@127.0.0.1"), "{text}");
    assert!(!text.contains("s3c") && !text.contains("r(et") && !text.contains("r'et"), "{text}");
}

#[test]
fn a_playlist_that_lacks_a_segment_leaves_the_old_file_and_logs_no_secret() {
    let folder = tempdir().unwrap();
    make_clip(&folder, 3, "-hls_time 1 -hls_list_size 0 in.m3u8");
    fs::remove_file(folder.path().join("in2.ts")).unwrap();
    fs::write(folder.path().join("out.mkv"), "old").unwrap();
    let url = file_server(&folder, true).replace("://", "://me:s3cret@");
    let mut command = run_in(&folder, &format!("-y -i {url}/in.m3u8?key=s3cret -o out.mkv"));
    let mut live = Live::of(command.env("GST_DEBUG", "clstream-av:9"));
    live.exits_with(1);
    assert_eq!(fs::read(folder.path().join("out.mkv")).unwrap(), b"old");
    let text = live.all_text();
    assert!(
        text.contains("clstream-av") && !text.contains("s3cret") && !text.contains("Basic"),
        "{text}"
    );
}
