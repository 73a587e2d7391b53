//! A stored clip gives the same file wherever it is stored, and whatever else the job writes.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use tempfile::{TempDir, tempdir};

use super::peers::{file_server, free_port, make_input};
use super::running::{Live, Recording, count, run_in};

const CLIP: &str = "-f lavfi -i testsrc2=s=96x64:r=10:d=1 -f lavfi -i sine=d=1 -map 0 -map 1 -map 1 \
                    -ac 6 -c:v libx264 -c:a aac -metadata title=Clip";

/// Runs `check` on a job that reads `name` from each place, alone and beside a live output.
fn in_every_way(folder: &TempDir, name: &str, flags: &str, mut check: impl FnMut(Live, &str)) {
    let url = format!("{}/{name}", file_server(folder, true));
    for input in [name, "-", &url] {
        for beside in [String::new(), format!("-o udp://127.0.0.1:{}", free_port())] {
            let arguments = format!("-y -i {input} {flags} -o out.mp4 {beside} --timeout 60");
            let mut live = Live::of(run_in(folder, &arguments).stdin(Stdio::piped()));
            let (mut pipe, bytes) =
                (live.process.0.stdin.take().unwrap(), fs::read(folder.path().join(name)));
            std::thread::spawn(move || pipe.write_all(&bytes?));
            check(live, &arguments);
        }
    }
}

#[test]
fn the_file_is_the_same_from_a_path_a_pipe_and_a_url() {
    let folder = tempdir().unwrap();
    // This MP4 has its index last, and the server takes no range requests.
    make_input(&folder, &format!("{CLIP} in.mp4"));
    let mut first = None;
    in_every_way(&folder, "in.mp4", "", |mut live, arguments| {
        live.ends();
        let file = fs::read(folder.path().join("out.mp4")).unwrap();
        assert!(*first.get_or_insert(file.clone()) == file, "{arguments}");
    });
    assert_eq!(Recording::at(&folder, "out.mp4").codecs(), ["aac", "aac", "h264"]);
}

#[test]
fn a_signal_keeps_the_old_file_and_a_playable_part_in_every_way() {
    let folder = tempdir().unwrap();
    make_input(&folder, &format!("{CLIP} clip.mkv"));
    make_input(&folder, "-stream_loop 300 -i clip.mkv -map 0 -c copy in.mkv");
    fs::write(folder.path().join("out.mp4"), "old").unwrap();
    // Nobody reads standard output, which holds the job up until the signal has come.
    in_every_way(&folder, "in.mkv", "--preset ultrafast -o -", |mut live, arguments| {
        live.wait_for_total("/frames_out", 3);
        live.process.signal("INT");
        let mut pipe = live.process.0.stdout.take().unwrap();
        live.wait_for_message("Stopping");
        std::io::copy(&mut pipe, &mut std::io::sink()).unwrap();
        let (report, messages) = (live.exits_with(130), live.messages());
        assert_eq!(report["status"], "interrupted", "{arguments}");
        assert_eq!(fs::read(folder.path().join("out.mp4")).unwrap(), b"old", "{arguments}");
        let kept =
            messages.lines().find_map(|it| it.strip_prefix("What was done of out.mp4 is in "));
        let part = Recording::at(&folder, kept.expect(&messages));
        assert_eq!(part.codecs(), ["aac", "aac", "h264"]);
        assert_eq!(part.frame_count(), count(&report, "frames_out"), "{arguments}");
    });
}
