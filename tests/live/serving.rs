//! `-o rtsp://` and `-o http://`.

use std::io::BufReader;
use std::net::{TcpListener, TcpStream};

use serde_json::Value;
use tempfile::tempdir;

use super::PATTERN;
use super::asking::ctl;
use super::browser::Browser;
use super::peers::{
    ffmpeg_in, free_port, http_get, read_head, request, rtsp_camera, stalled_rtsp_client,
};
use super::running::{Live, Recording, eventually, run_in};
use crate::support::Run;

const MJPEG_REQUEST: &str = "GET /stream.mjpg HTTP/1.1\r\nHost: localhost\r\n\r\n";

#[test]
fn ffmpeg_plays_rtsp_and_a_wrong_password_is_refused() {
    let (folder, camera_port, port) = (tempdir().unwrap(), free_port(), free_port());
    let _camera = rtsp_camera(camera_port, (160, 120), &[]);
    let outputs = format!(
        "-f split[a][b] --map a -o rtsp://me:s3cr%40t@:{port}/door \
         --map b:codec=hevc:audio-codec=opus -o rtsp://me:s3cr%40t@:{port}/yard/low"
    );
    let input = format!("-i rtsp://127.0.0.1:{camera_port}/camera --timeout 60 --preset ultrafast");
    let mut live =
        Live::of(run_in(&folder, &format!("{input} {outputs}")).env("GST_DEBUG", "rtspauth:6"));
    live.wait_for_message("Serving rtsp://me@127.0.0.1");
    let play = |transport: &str, login: &str, path: &str| {
        let url = format!("rtsp://{login}127.0.0.1:{port}/{path}");
        ffmpeg_in(
            &folder,
            &format!("-rtsp_transport {transport} -i {url} -c copy -frames:v 30 got.mkv"),
        )
    };
    for (transport, path, codecs) in
        [("tcp", "door", ["aac", "h264"]), ("udp", "yard/low", ["hevc", "opus"])]
    {
        play(transport, "me:s3cr%40t@", path).succeeds();
        let got = Recording::at(&folder, "got.mkv");
        assert_eq!((got.codecs(), got.sizes()), (codecs.into(), vec![(160, 120)]));
        assert!(got.frame_count() >= 29 && got.audio_seconds() > 0.5);
    }
    for login in ["me:wrong@", "you:s3cr%40t@", ""] {
        assert!(play("tcp", login, "door").message(1).contains("401"));
    }
    assert!(play("tcp", "me:s3cr%40t@", "garden").message(1).contains("404"));
    // Another address of loopback stands in for those of the network.
    assert!(TcpStream::connect(("127.0.0.2", port)).is_err());
    live.process.signal("INT");
    live.exits_with(0);
    assert!(!live.all_text().contains("s3cr"), "{}", live.all_text());
}

#[test]
fn the_web_server_takes_a_login_and_is_read_only() {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let chain = "drawtext=text=<script>&\"";
    let mut live = Live::start(
        &folder,
        &format!("{PATTERN} -f {chain} -o http://me:s3cret@:{port} -o <i>.mkv"),
    );
    live.record(1);
    let login = "Authorization: Basic bWU6czNjcmV0\r\n";
    for path in ["/", "/snapshot.jpg", "/stream.mjpg", "/status.json"] {
        for wrong in ["", "Authorization: Basic bWU6czNjcmV1\r\n"] {
            let (head, _) = http_get(port, path, wrong);
            assert!(head.contains(" 401 ") && head.contains("Basic realm"), "{head}");
        }
    }
    let page = String::from_utf8(http_get(port, "/", login).1).unwrap();
    assert!(
        page.contains("text=&lt;script&gt;&amp;&quot;") && page.contains("&lt;i&gt;.mkv"),
        "{page}"
    );
    let status: Value = serde_json::from_slice(&http_get(port, "/status.json", login).1).unwrap();
    assert_eq!(status["chain"], chain);
    assert!(![page, status.to_string(), live.all_text()].concat().contains("s3cret"));
    let snapshot = image::load_from_memory(&http_get(port, "/snapshot.jpg", login).1).unwrap();
    assert_eq!((snapshot.width(), snapshot.height()), (160, 120));
    assert!(http_get(port, "/<i>.mkv", login).0.contains(" 4"));
    let post = request(port, &format!("POST / HTTP/1.0\r\n{login}\r\n"));
    assert!(read_head(&mut BufReader::new(post)).contains(" 405 "));
    assert!(TcpStream::connect(("127.0.0.2", port)).is_err());
    let again = run_in(&folder, &format!("{PATTERN} -o http://:{port}")).message(1);
    assert!(again.contains("the port is in use"), "{again}");
    live.interrupt();
    TcpListener::bind(("127.0.0.1", port)).unwrap();
}

#[test]
fn clients_are_bounded_and_a_stalled_one_costs_the_others_nothing() {
    let (folder, rtsp, http) = (tempdir().unwrap(), free_port(), free_port());
    // Noise at the best quality fills a stalled client's buffers within a second.
    let flags =
        format!("-f noise=alls=99:allf=t --quality 0 -o rtsp://:{rtsp}/a -o http://:{http}");
    let mut live = Live::start(&folder, &format!("{} {flags}", PATTERN.replace("25", "50")));
    live.record(1);
    let _stalled = [stalled_rtsp_client(rtsp, "/a"), request(http, MJPEG_REQUEST)];
    live.record(220);
    for input in [
        format!("-rtsp_transport tcp -i rtsp://127.0.0.1:{rtsp}/a"),
        format!("-i http://127.0.0.1:{http}/stream.mjpg"),
    ] {
        let mut player =
            ffmpeg_in(&folder, &format!("-analyzeduration 1 {input} -c copy -frames:v 20 got.mkv"));
        player.env("no_proxy", "127.0.0.1").succeeds();
        assert!(Recording::at(&folder, "got.mkv").frame_count() >= 19, "{input}");
    }
    assert!(http_get(http, "/", "Host: elsewhere.example\r\n").0.contains(" 403 "));
    for (port, limit, text) in
        [(rtsp, 32, "OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n"), (http, 64, MJPEG_REQUEST)]
    {
        let answer = |client: &TcpStream| read_head(&mut BufReader::new(client));
        let admitted =
            || Some(request(port, text)).filter(|client| answer(client).contains(" 200 "));
        let crowd: Vec<_> = std::iter::from_fn(admitted).take(2 * limit).collect();
        assert!((limit - 3..limit).contains(&crowd.len()), "{} at {port}", crowd.len());
        drop(crowd);
        eventually(admitted, || "a free place".into());
    }
    live.interrupt();
}

#[test]
fn a_browser_shows_the_picture_and_the_chain_as_they_change() {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let chain = |colour: &str| format!("drawbox=c={colour}:t=fill,drawtext=text=<b>{colour}</b>");
    let start = |colour| {
        let flags = format!("-f {} -o http://me:pw@:{port} --control job.sock", chain(colour));
        let mut live = Live::start(&folder, &format!("{PATTERN} {flags}"));
        live.record(1);
        live
    };
    let live = start("red");
    let mut browser = Browser::open(&format!("http://me:pw@127.0.0.1:{port}/"));
    let mut sees = |colour: &str, channel: usize| {
        let look = || {
            let picture = browser.screenshot();
            let pixel = picture.get_pixel(picture.width() / 2, picture.height() / 3).0;
            let is_shown = (0..3).all(|index| (pixel[index] > 200) == (index == channel));
            let text = browser.evaluate("document.body?.innerText");
            (is_shown && text.as_str()?.contains(&chain(colour))).then_some(())
        };
        eventually(look, || format!("a {colour} picture"));
    };
    sees("red", 0);
    ctl(&folder, &[&chain("blue")]).succeeds();
    sees("blue", 2);
    drop(live);
    let _live = start("lime");
    sees("lime", 1);
}
