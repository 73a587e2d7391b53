//! A recorder whose camera is killed and frozen, whose clients come, stall and go, and which is
//! itself killed. `ENDURANCE_SECONDS` makes it go on for that long, as `make soak` does.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::tempdir;

use super::peers::{
    ffmpeg_in, free_port, http_get, make_input, request, rtsp_server, stalled_rtsp_client,
};
use super::running::{Live, Process, Recording, eventually, names_in};
use crate::support::Run;

/// The clip's frames are numbered up to this, in two digits of base 25. Each second starts with a beep.
const NUMBERS: usize = 625;
const CLIP: &str = "-f lavfi -i color=s=4x2:r=25,format=yuv420p,geq='20+8*mod(floor(N/if(lt(X,2),25,1)),25)':128:128,scale=160:120:flags=neighbor \
                    -f lavfi -i aevalsrc='sin(3000*t)*lt(mod(t,1),0.2)':s=8000:n=160 \
                    -t 200 -c:v libx264 -preset ultrafast -g 10 -c:a pcm_alaw clip.mkv";

/// A frame is 40 ms, and viewers notice about twice that.
const MAX_SKEW: f64 = 0.08;
/// Resident memory varies by this much with the heap's fragmentation.
const MEMORY_SLACK_KIB: u64 = 8 << 10;

struct Scene<'a> {
    folder: &'a Path,
    ports: [u16; 3],
    camera: Option<Process>,
    /// How many gaps the jobs have owned up to: their reconnections, dropped frames and ends.
    excused: u64,
}

#[derive(Debug)]
struct Usage {
    memory_kib: u64,
    descriptors: usize,
}

impl Usage {
    fn of(live: &Live) -> Self {
        let process = format!("/proc/{}", live.process.0.id());
        let status = fs::read_to_string(format!("{process}/status")).unwrap();
        let memory = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        let memory_kib = memory.trim_end_matches("kB").trim().parse().unwrap();
        Self { memory_kib, descriptors: names_in(format!("{process}/fd")).len() }
    }
}

impl Scene<'_> {
    fn start_camera(&mut self) {
        let launch = format!(
            "filesrc location={}/clip.mkv ! matroskademux name=clip \
             clip.video_0 ! queue ! rtph264pay name=pay0 pt=96 clip.audio_0 ! queue ! rtppcmapay name=pay1",
            self.folder.display()
        );
        self.camera = Some(rtsp_server(self.ports[0], &launch, &[]));
    }

    fn start_job(&self) -> Live {
        let [camera, rtsp, http] = self.ports;
        let flags = format!(
            "-i rtsp://127.0.0.1:{camera}/camera --timeout 4 --preset ultrafast --segment 4 \
             -o door/%Y%m%d-%H%M%S.mp4 -o live.m3u8 -o rtsp://:{rtsp}/door -o http://:{http}"
        );
        let mut live = Live::start(self.folder, &flags);
        live.record(25);
        live
    }

    fn excuse(&mut self, live: &Live) {
        let reconnections = live.messages().matches("Reconnected").count() as u64;
        self.excused +=
            reconnections + live.total("/frames_dropped") + live.total("/outputs/0/frames_dropped");
    }

    fn trouble(&mut self, live: &mut Live, freezes: bool) {
        let [_, rtsp, http] = self.ports;
        let _stalled = (
            stalled_rtsp_client(rtsp, "/door"),
            request(http, "GET /stream.mjpg HTTP/1.0\r\n\r\n"),
        );
        let transport = if freezes { "udp" } else { "tcp" };
        let play =
            format!("-rtsp_transport {transport} -i rtsp://127.0.0.1:{rtsp}/door -t 0.5 -f null -");
        ffmpeg_in(self.folder, &play).succeeds();
        assert!(http_get(http, "/snapshot.jpg", "").0.contains(" 200 "));
        let is_connected = |live: &Live| live.statistics()["inputs"][0]["connected"] == true;
        match freezes {
            true => self.camera.as_ref().unwrap().signal("STOP"),
            false => self.camera = None,
        }
        live.wait_until("the loss", |live| !is_connected(live));
        match freezes {
            true => self.camera.as_ref().unwrap().signal("CONT"),
            false => self.start_camera(),
        }
        live.wait_until("the return", is_connected);
        live.record(25);
    }
}

/// The numbers of a file's frames. Checks that it plays, and that each beep is with its frame.
fn frames_of(folder: &Path, name: &str, beeps: &mut usize) -> Vec<usize> {
    let recording = Recording::at(folder, name);
    recording.assert_plays();
    let decode =
        |options| ffmpeg_in(folder, &format!("-copyts -i {name} {options} -")).succeeds().stdout;
    let digit = |level: u8| (usize::from(level) - 16) / 8;
    let pictures = decode("-vsync passthrough -vf scale=2:2:flags=neighbor -f rawvideo");
    let numbers: Vec<_> = pictures.chunks(6).map(|it| 25 * digit(it[0]) + digit(it[1])).collect();
    let samples = decode("-af aresample=8000:first_pts=0:min_hard_comp=0.001:async=1 -ac 1 -f u8");
    let times = recording.times();
    for index in 6..numbers.len().saturating_sub(6) {
        if numbers[index] % 25 == 0 && (times[index + 6] - times[index - 6] - 0.48).abs() < 0.01 {
            let from = ((times[index] - 0.2) * 8000.0) as usize;
            let onset = samples[from..].iter().position(|&level| level > 160).expect(name);
            let skew = (from + onset) as f64 / 8000.0 - times[index];
            assert!(
                skew.abs() < MAX_SKEW,
                "{name} at {} s: the sound is {skew} s late",
                times[index]
            );
            *beeps += 1;
        }
    }
    numbers
}

#[test]
fn a_recorder_outlasts_its_camera_its_clients_and_a_kill() {
    let seconds = std::env::var("ENDURANCE_SECONDS").map_or(0, |it| it.parse().unwrap());
    let (folder, end) = (tempdir().unwrap(), Instant::now() + Duration::from_secs(seconds));
    make_input(&folder, CLIP);
    let ports = [(); 3].map(|()| free_port());
    let mut scene = Scene { folder: folder.path(), ports, camera: None, excused: 1 };
    scene.start_camera();
    let killed = scene.start_job();
    scene.excuse(&killed);
    drop(killed);

    let mut live = scene.start_job();
    scene.trouble(&mut live, false);
    let (before, mut rounds) = (Usage::of(&live), 0);
    while rounds == 0 || Instant::now() < end {
        rounds += 1;
        scene.trouble(&mut live, rounds % 2 == 1);
        eprintln!("round {rounds}: {:?}", Usage::of(&live));
    }
    let is_flat = |now: &Usage| {
        now.descriptors <= before.descriptors
            && now.memory_kib <= before.memory_kib + MEMORY_SLACK_KIB
    };
    let growth = || format!("a return to {before:?} from {:?}", Usage::of(&live));
    let after = eventually(|| Some(Usage::of(&live)).filter(is_flat), growth);
    live.interrupt();
    scene.excuse(&live);

    let (door, mut beeps) = (folder.path().join("door"), 0);
    let names = names_in(&door);
    let frames: Vec<_> = names.iter().flat_map(|name| frames_of(&door, name, &mut beeps)).collect();
    let gaps = frames.windows(2).filter(|pair| (pair[0] + 1) % NUMBERS != pair[1]).count() as u64;
    eprintln!(
        "{} files, {} frames, {beeps} beeps, {gaps} gaps in {rounds} rounds; from {before:?} to {after:?}",
        names.len(),
        frames.len()
    );
    assert!(beeps > 0 && gaps <= scene.excused, "{} excused: {frames:?}", scene.excused);
    assert!(frames.len() as u64 >= live.total("/outputs/0/frames_out"));
}
