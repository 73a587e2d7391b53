//! The other ends of our connections, all on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::running::Process;
use crate::support::{cached_ffmpeg, ffmpeg};

/// FFmpeg's arguments for a small picture with a tone, in real time.
pub const BROADCAST: &str = "-re -f lavfi -i testsrc2=s=160x120:r=25 -f lavfi -i sine=r=8000 \
                             -c:v libx264 -preset ultrafast -g 10 -c:a aac";

/// A port that is free for both TCP and UDP. It is below those that the system hands out, so
/// nothing takes it while a peer restarts.
pub fn free_port() -> u16 {
    let is_free = |&port: &u16| {
        TcpListener::bind(("127.0.0.1", port)).is_ok()
            && UdpSocket::bind(("127.0.0.1", port)).is_ok()
    };
    std::iter::repeat_with(|| fastrand::u16(12_000..32_000)).find(is_free).unwrap()
}

/// Returns an FFmpeg command that runs in `folder`. The arguments are split at every space.
pub fn ffmpeg_in(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = ffmpeg();
    command.current_dir(folder).args(arguments.split_whitespace());
    command
}

/// Makes a test input or a reference with FFmpeg, through the cache, and returns the standard output.
pub fn make_input(folder: impl AsRef<Path>, arguments: &str) -> Vec<u8> {
    cached_ffmpeg(folder, &arguments.split_whitespace().collect::<Vec<_>>())
}

pub fn ffmpeg_peer(folder: impl AsRef<Path>, arguments: &str) -> Process {
    Process::start(ffmpeg_in(folder, arguments).stderr(Stdio::null()))
}

/// Makes a 25 fps clip with audio. `output` is its name, after any options.
pub fn make_clip(folder: impl AsRef<Path>, seconds: u32, output: &str) {
    let inputs = "-f lavfi -i testsrc2=s=160x120:r=25 -f lavfi -i sine";
    make_input(folder, &format!("{inputs} -t {seconds} -c:v libx264 -g 25 -c:a aac {output}"));
}

fn first_line(process: &mut Process) -> String {
    let mut line = String::new();
    BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(!line.is_empty(), "the server did not start; `scripts/setup test` installs it");
    line.trim().into()
}

/// GStreamer's RTSP server, with H.264 and G.711 at /camera. `login` is empty, or a user and a
/// password.
pub fn rtsp_camera(port: u16, size: (u32, u32), login: &[&str]) -> Process {
    let audio =
        "audiotestsrc is-live=true ! audio/x-raw,rate=8000 ! alawenc ! rtppcmapay name=pay1";
    rtsp_server(port, &format!("{} {audio}", rtsp_video("smpte", size)), login)
}

/// The description of a camera's video track, with one of `videotestsrc`'s patterns.
pub fn rtsp_video(pattern: &str, (width, height): (u32, u32)) -> String {
    format!(
        "videotestsrc is-live=true pattern={pattern} \
         ! video/x-raw,format=I420,width={width},height={height},framerate=25/1 \
         ! x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10 ! rtph264pay name=pay0 pt=96"
    )
}

/// Serves the payloaders of the description `launch` at /camera.
pub fn rtsp_server(port: u16, launch: &str, login: &[&str]) -> Process {
    // Only the system's Python sees the distribution's GObject bindings.
    let mut command = Command::new("/usr/bin/python3");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/rtsp_server.py"));
    command.arg(port.to_string()).arg(launch).args(login).stdout(Stdio::piped());
    let mut server = Process::start(&mut command);
    first_line(&mut server);
    server
}

/// Sends a request to a port on loopback, and leaves the answer unread.
pub fn request(port: u16, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream.write_all(text.as_bytes()).unwrap();
    stream
}

/// The head of the answer to an HTTP request, and its body. `fields` are whole lines.
pub fn http_get(port: u16, path: &str, fields: &str) -> (String, Vec<u8>) {
    let mut answer = BufReader::new(request(port, &format!("GET {path} HTTP/1.0\r\n{fields}\r\n")));
    let (head, mut body) = (read_head(&mut answer), Vec::new());
    answer.read_to_end(&mut body).unwrap();
    (head, body)
}

/// The lines of an HTTP or RTSP message, up to the empty one.
pub fn read_head(stream: &mut impl BufRead) -> String {
    let lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join("\n")
}

/// An RTSP client that starts the video of `path` over TCP, and then reads nothing.
pub fn stalled_rtsp_client(port: u16, path: &str) -> TcpStream {
    let url = format!("rtsp://127.0.0.1:{port}{path}");
    let transport = "Transport: RTP/AVP/TCP;unicast;interleaved=0-1";
    let setup = format!("SETUP {url}/stream=0 RTSP/1.0\r\nCSeq: 1\r\n{transport}\r\n\r\n");
    let mut stream = request(port, &setup);
    let head = read_head(&mut BufReader::new(&stream));
    let session = head.lines().find(|line| line.starts_with("Session:")).expect(&head);
    let session = session.split(';').next().unwrap();
    write!(stream, "PLAY {url} RTSP/1.0\r\nCSeq: 2\r\n{session}\r\n\r\n").unwrap();
    assert!(read_head(&mut BufReader::new(&stream)).starts_with("RTSP/1.0 200"));
    stream
}

/// Starts an X server, and returns it with the value of `DISPLAY` for it.
pub fn screen(size: &str) -> (Process, String) {
    let mut command = Command::new("Xvfb");
    command.args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", &format!("{size}x24")]);
    let mut server = Process::start(command.stdout(Stdio::piped()).stderr(Stdio::null()));
    let display = format!(":{}", first_line(&mut server));
    (server, display)
}

/// Answers each HTTP request's path with `answer`, and gives the server's URL.
pub fn http_server(
    answer: impl Fn(&str, &mut TcpStream) -> std::io::Result<()> + Clone + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let answer = answer.clone();
            std::thread::spawn(move || {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = request.first().and_then(|line| line.split([' ', '?']).nth(1));
                answer(path.unwrap_or("/"), &mut client)
            });
        }
    });
    url
}

/// Serves a folder as the simplest servers do, without ranges, and perhaps without lengths.
pub fn file_server(folder: impl AsRef<Path>, tells_length: bool) -> String {
    let folder = folder.as_ref().to_owned();
    http_server(move |path, client| {
        let Ok(body) = std::fs::read(folder.join(&path[1..])) else {
            return client.write_all(b"HTTP/1.0 404 Not Found\r\n\r\n");
        };
        let length = format!("Content-Length: {}\r\n", body.len());
        write!(client, "HTTP/1.0 200 OK\r\n{}\r\n", if tells_length { &length } else { "" })?;
        client.write_all(&body)
    })
}
