//! Nothing lost: refusals, failures, signals and damaged input.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use super::folder::{Folder, PICTURE, assert_says};
use crate::support::{Run, c_library};

fn status_in_report(folder: &Folder) -> Value {
    serde_json::from_slice::<Value>(&folder.read("report.json")).unwrap()["status"].take()
}

#[test]
fn a_wrong_job_leaves_the_old_output() {
    let folder = Folder::with_clip();
    folder.write("out.mp4", "old");
    folder.write("noise.mp4", "This is no video. ".repeat(99));
    folder.write("empty.mp4", "");
    std::fs::hard_link(folder.path("in.mp4"), folder.path("link.mp4")).unwrap();
    let input = folder.read("in.mp4");
    for (arguments, status, expected) in [
        ("-i in.mp4", 2, "add -y"),
        ("-y -i in.mp4 -f nul", 2, "`null`"),
        ("-y -i in.mp4 --device no-such-thing", 2, "no-such-thing"),
        ("-y -i absent.mp4", 2, "cannot read absent.mp4: No such file"),
        ("-y -i .", 2, "directory"),
        ("-y -i noise.mp4", 1, "cannot read noise.mp4: it is not in a video format"),
        ("-y -i empty.mp4", 1, "it is empty"),
        ("-y -i in.mp4 -o link.mp4", 2, "both input and output"),
        ("-y -i in.mp4 -o ./out.mp4", 2, "twice"),
        ("-y -i in.mp4 -o absent/out.mp4", 2, "cannot write absent/out.mp4: No such file"),
        ("-y -i in.mp4 -o out.mp5", 2, "`mp4`"),
        ("-y -i in.mp4 --report link.mp4", 2, "would overwrite"),
        ("-y -i in.mp4 --report out.mp4", 2, "would overwrite"),
    ] {
        folder.refuses(&format!("{arguments} -o out.mp4"), status, expected);
    }
    assert_eq!((folder.read("out.mp4"), folder.read("in.mp4")), (b"old".to_vec(), input));
}

#[test]
fn replacing_keeps_links_and_permissions() {
    let folder = Folder::with_clip();
    folder.write("real.mp4", "old");
    std::fs::set_permissions(folder.path("real.mp4"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real.mp4", folder.path("out.mp4")).unwrap();
    folder.run("-y -i in.mp4 -o out.mp4");
    assert_eq!(folder.frame_count("real.mp4"), 25);
    assert_eq!(folder.path("real.mp4").metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(folder.names(), ["in.mp4", "out.mp4", "real.mp4"]);
}

fn with_failing<'a>(call: &str, command: &'a mut Command) -> &'a mut Command {
    static LIBRARY: LazyLock<PathBuf> =
        LazyLock::new(|| c_library("files/failing_disk.c", "failing_disk", &[]));
    command.env("LD_PRELOAD", &*LIBRARY).env("FAILING_CALL", call)
}

#[test]
fn a_full_disk_leaves_the_old_output() {
    let folder = Folder::with_clip();
    for name in ["out.mp4", "out.mkv", "out.ts", "out.y4m", "out.png"] {
        folder.write(name, "old");
        let mut command = folder.command(&format!("-y -i in.mp4 -o {name} --report report.json"));
        let message = with_failing("write", &mut command).message(1);
        assert_says(&message, &format!("cannot write {name}: No space left on device"));
        assert_eq!(
            (folder.read(name), status_in_report(&folder)),
            (b"old".to_vec(), "failed".into())
        );
    }
    // The limit leaves room for the files that PoCL writes to load a kernel.
    let script = "ulimit -f 16000; $RUN -y -i in.mp4 -f pad=1280:720 -o out.y4m";
    assert_says(&folder.shell(script).message(1), "cannot write out.y4m: File too large");
    assert!(!folder.names().concat().contains("partial"));
}

/// Starts a job on a pipe that gives `input` and stays open, and waits for its first frames.
pub fn start_stuck(
    folder: &Folder,
    input: &[u8],
    arguments: &str,
) -> (Child, impl BufRead + use<>) {
    let mut command = folder.command(&format!("-i - --stats-every 0.1 {arguments}"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut job = command.spawn().unwrap();
    job.stdin.as_mut().unwrap().write_all(input).unwrap();
    let mut messages = BufReader::new(job.stderr.take().unwrap());
    let has_frames = |line: String| {
        serde_json::from_str::<Value>(&line).is_ok_and(|it| it["frames_out"].as_u64() > Some(0))
    };
    assert!(messages.by_ref().lines().map(Result::unwrap).any(has_frames));
    (job, messages)
}

pub fn signal(job: &Child, name: &str) {
    Command::new("kill").args([name, &job.id().to_string()]).succeeds();
}

#[test]
fn a_signal_leaves_what_was_done_playable() {
    let folder = Folder::new();
    let input =
        folder.ffmpeg("-f lavfi -i testsrc2=96x64:d=4 -f lavfi -i sine=d=4 -c:v h264 -f mpegts -");
    folder.write("out.mp4", "old");
    for name in ["-INT", "-TERM"] {
        let (mut job, messages) =
            start_stuck(&folder, &input, "-y -o out.mp4 --report report.json");
        let _open = job.stdin.take();
        signal(&job, name);
        let message = std::io::read_to_string(messages).unwrap();
        assert_eq!(job.wait().unwrap().code(), Some(130), "{message}");
        let kept =
            message.lines().find_map(|line| line.strip_prefix("What was done of out.mp4 is in "));
        let kept = kept.expect(&message);
        assert_says(&message, &format!(" {} out", folder.frame_count(kept)));
        let (video, audio) = (folder.times(kept, "v:0"), folder.times(kept, "a:0"));
        assert!(audio[audio.len() - 1] < video[video.len() - 1] + 0.1);
        assert_eq!(
            (folder.read("out.mp4"), status_in_report(&folder)),
            (b"old".to_vec(), "interrupted".into())
        );
    }
}

#[test]
fn a_second_signal_quits_a_job_that_cannot_finish() {
    let folder = Folder::new();
    // One frame is more than the pipe on standard output, which nobody reads, can hold.
    let input = folder.ffmpeg("-f lavfi -i testsrc2=640x480 -frames 1 -f yuv4mpegpipe -");
    let (mut job, mut messages) = start_stuck(&folder, &input, "-o -");
    signal(&job, "-INT");
    let lines = messages.by_ref().lines().map(Result::unwrap);
    assert_eq!(lines.skip_while(|line| !line.contains("Stopping")).take(4).count(), 4);
    signal(&job, "-INT");
    assert_eq!(job.wait().unwrap().code(), Some(130));
}

#[test]
fn a_job_that_stands_still_ends() {
    let folder = Folder::new();
    let input = folder.ffmpeg(&format!("{PICTURE} -frames 2 -f yuv4mpegpipe -"));
    let (mut job, messages) = start_stuck(&folder, &input, "--timeout 3 -o out.mp4");
    let _open = job.stdin.take();
    assert_says(&std::io::read_to_string(messages).unwrap(), "no progress for 3s");
    assert_eq!((job.wait().unwrap().code(), folder.names()), (Some(1), vec![]));
}

#[test]
fn a_truncated_input_gives_its_frames_and_a_warning() {
    let folder = Folder::with_clip();
    folder.ffmpeg("-i in.mp4 -c copy in.mkv -c copy in.ts -c copy late-index.mp4 in.y4m in.gif");
    let cut = |name: &str| {
        let whole = folder.read(name);
        folder.write(name, &whole[..(whole.len() * 2 / 3) | 1]);
    };
    for name in ["in.mp4", "in.mkv", "in.ts", "in.y4m", "in.gif"] {
        assert!(!folder.run(&format!("-i {name} -o null")).contains("warning"), "{name}");
        cut(name);
        assert_says(
            &folder.run(&format!("-y -i {name} -o out.mp4")),
            "warning: the input is truncated",
        );
        let (ours, theirs) = (folder.frame_count("out.mp4"), folder.frame_count(name));
        assert!(ours.abs_diff(theirs) <= 1 && ours < 25, "{name}: {ours} frames, not {theirs}");
    }
    cut("late-index.mp4");
    folder.refuses("-i late-index.mp4 -o none.mp4", 1, "its index is lost");
}

#[test]
fn frames_lost_to_damage_are_counted() {
    let folder = Folder::with_clip();
    folder.ffmpeg("-i in.mp4 -c copy in.mkv");
    for name in ["in.mp4", "in.mkv"] {
        let mut file = folder.read(name);
        file[9000..10_500].fill(0xaa);
        folder.write(name, file);
        let message = folder.run(&format!("-y -i {name} -o out.mp4"));
        assert!(folder.frame_count("out.mp4") < 25);
        assert_says(&message, "warning: ");
    }
}

#[test]
fn paths_are_only_text() {
    let folder = Folder::with_clip();
    let name =
        |extension: &[u8]| [" a 'b' \"c\" ! %d #видео=\\".as_bytes(), b"\xff.", extension].concat();
    let (input, output) = (name(b"MP4"), name(b"MKV"));
    let (input, output) = (OsStr::from_bytes(&input), OsStr::from_bytes(&output));
    std::fs::rename(folder.path("in.mp4"), folder.path("").join(input)).unwrap();
    folder.command("-i").arg(input).arg("-o").arg(output).succeeds();
    std::fs::rename(folder.path("").join(output), folder.path("out.mkv")).unwrap();
    assert_eq!(folder.frame_count("out.mkv"), 25);
}

#[test]
fn a_replaced_file_keeps_its_owner_and_has_its_index_first() {
    let folder = Folder::with_clip();
    folder.write("out.mp4", "old");
    // Only root may give a file away.
    let _ = std::os::unix::fs::chown(folder.path("out.mp4"), Some(1234), Some(5678));
    let owner = || folder.path("out.mp4").metadata().map(|it| (it.uid(), it.gid())).unwrap();
    let before = owner();
    folder.run("-y -i in.mp4 -o out.mp4");
    assert_eq!(owner(), before);
    let file = folder.read("out.mp4");
    let place = |name: &[u8]| file.windows(4).position(|it| it == name).unwrap();
    assert!(place(b"moov") < place(b"mdat"));
}

#[test]
fn a_failed_sync_or_close_is_a_failure() {
    let folder = Folder::with_clip();
    folder.write("old.mp4", "old");
    for (call, output) in [("fdatasync", "new.mp4"), ("close", "old.mp4"), ("close", "new.y4m")] {
        let mut command = folder.command(&format!("-y -i in.mp4 -o {output}"));
        let message = with_failing(call, &mut command).message(1);
        assert_says(&message, &format!("cannot write {output}: Input/output error"));
    }
    assert_eq!(folder.names(), ["in.mp4", "old.mp4"]);
    assert_eq!(folder.read("old.mp4"), b"old");
}

#[test]
fn a_side_file_replaces_only_its_own_kind() {
    let folder = Folder::with_clip();
    for text in ["a video", "{\"status\": \"mine\"}\n"] {
        folder.write("other", text);
        folder.refuses("-y -i in.mp4 -o null --report other", 2, "not a report");
        folder.refuses("-y -i in.mp4 -o null -f focus=file=other", 1, "other than reports");
        assert_eq!(folder.read("other"), text.as_bytes());
    }
    for _ in 0..2 {
        folder.run("-i in.mp4 -o null --report report.json");
    }
}
