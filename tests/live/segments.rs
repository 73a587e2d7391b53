//! `--segment` and `--keep`.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tempfile::tempdir;

use super::PATTERN;
use super::peers::{ffmpeg_in, free_port, make_clip, rtsp_camera, rtsp_server, rtsp_video};
use super::running::{Live, Recording, count, names_in, run_in};
use crate::support::{Run, c_library};

fn unix_time() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

/// The checksum of each frame, and the number of audio samples, in files that are played one by one.
fn contents(folder: &Path, names: &[String]) -> (Vec<String>, usize) {
    let (mut frames, mut samples) = (Vec::new(), 0);
    for name in names {
        let decode =
            format!("-xerror -i {name} -vsync passthrough -ac 1 -c:a pcm_u8 -f framecrc -");
        let listing = String::from_utf8(ffmpeg_in(folder, &decode).succeeds().stdout).unwrap();
        for line in listing.lines().filter(|line| !line.starts_with('#')) {
            match line.split(',').map(str::trim).collect::<Vec<_>>()[..] {
                ["0", _, _, _, _, checksum, ..] => frames.push(checksum.into()),
                [_, _, _, _, bytes, ..] => samples += bytes.parse::<usize>().unwrap(),
                _ => panic!("{line}"),
            }
        }
    }
    (frames, samples)
}

#[test]
fn no_frame_or_sample_is_lost_or_doubled_at_a_joint() {
    let folder = tempdir().unwrap();
    make_clip(&folder, 3, "in.mkv");
    let kinds = ["mp4", "mkv", "ts", "webm"];
    // The key frames that the encoders make by themselves are a second apart, and never at a cut.
    for (length, place) in [("1.4", "cut"), ("1000", "whole")] {
        let outputs = kinds.map(|kind| format!("-o {place}/{kind}/%s.{kind}")).join(" ");
        let flags =
            format!("-i in.mkv --segment {length} --quality 0 --preset ultrafast {outputs}");
        assert!(run_in(&folder, &flags).message(0).contains("no subtitles, chapters or tags"));
    }
    let original = contents(folder.path(), &["in.mkv".into()]).0;
    for kind in kinds {
        let [cut, whole] = ["cut", "whole"].map(|place| folder.path().join(place).join(kind));
        let names = names_in(&cut);
        let lengths = names.iter().map(|name| contents(&cut, std::slice::from_ref(name)));
        let (frames, samples): (Vec<_>, Vec<_>) = lengths.unzip();
        assert_eq!(frames.iter().map(Vec::len).collect::<Vec<_>>(), [35, 35, 5], "{kind}");
        assert!(samples[1].abs_diff(67_200) <= 1024, "{kind}: {samples:?}");
        assert_eq!(samples.iter().sum::<usize>(), contents(&whole, &names_in(&whole)).1, "{kind}");
        assert!(kind == "webm" || frames.concat() == original, "{kind}");
    }
}

#[test]
fn files_start_on_the_clock_play_after_sigkill_and_replace_nothing() {
    let folder = tempdir().unwrap();
    let (door, began) = (folder.path().join("door"), unix_time());
    // These are what a clock that has stepped back would find.
    fs::create_dir(&door).unwrap();
    let taken: Vec<_> = (began..began + 300).map(|time| format!("{time}.mp4")).collect();
    taken.iter().for_each(|name| fs::write(door.join(name), "precious").unwrap());
    let own = || Vec::from_iter(names_in(&door).into_iter().filter(|it| !taken.contains(it)));

    let command = format!("{PATTERN} --segment 2 -o door/%s.mp4 -o new/%Y/%m/%s.mkv");
    let mut live = Live::start(&folder, &command);
    live.wait_until("a third file", |_| own().len() >= 3);
    let was_calm = live.total("/frames_dropped") == 0;
    drop(live);
    let killed = own();
    let report = Live::start(&folder, &format!("{command} --duration 2.4")).ends();

    let second = |name: &String| name.split_once('_').unwrap().0.parse::<u64>().unwrap();
    assert!(!was_calm || killed[1..].iter().all(|it| second(it) % 2 == 0), "{killed:?}");
    assert!((began..=unix_time()).contains(&second(&killed[0])), "{killed:?}");
    let mut frames = 0;
    for name in own() {
        let recording = Recording::at(&door, &name);
        recording.assert_plays();
        assert_eq!(recording.times()[0], 0.0);
        frames += if killed.contains(&name) { 0 } else { recording.frame_count() };
    }
    assert_eq!(frames, count(&report["outputs"][0], "frames_out"));
    assert!(taken.iter().all(|name| fs::read(door.join(name)).unwrap() == b"precious"));
}

#[test]
fn keep_removes_the_oldest_of_the_patterns_files_and_nothing_else() {
    let folder = tempdir().unwrap();
    let plant = |name: &str, days: u64| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file = File::create(&path).unwrap();
        file.set_len(1_000_000).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
        path
    };
    let own =
        [("2001/0101-000000.mp4", 9), ("2002/0101-000000_2.mp4", 6), ("2002/0102-000000.mp4", 5)];
    let own = own.map(|(name, days)| plant(&format!("door/{name}"), days));
    let others = [
        "door/2002/holiday.mp4",
        "door/2002/0101-000000.mp4.bak",
        "door/0101-000000.mp4",
        "yard/0101-000000.mp4",
    ];
    let others = others.map(|name| plant(name, 100));
    std::os::unix::fs::symlink("../yard", folder.path().join("door/2003")).unwrap();
    for (keep, words, stays) in [
        ("7d", "older than 7 days", [false, true, true]),
        ("1.9M", "older than the newest 0.0019 GB", [false, false, true]),
    ] {
        let flags = format!("--duration 0.2 --segment 60 --keep {keep} -o door/%Y/%m%d-%H%M%S.mp4");
        assert!(run_in(&folder, &format!("{PATTERN} {flags}")).message(0).contains(words));
        assert_eq!(own.each_ref().map(|path| path.exists()), stays, "{keep}");
    }
    assert!(others.iter().all(|path| path.exists()) && !folder.path().join("door/2001").exists());
}

#[test]
fn a_folder_that_is_removed_is_reported_and_made_again() {
    let folder = tempdir().unwrap();
    let places = ["door", "web"].map(|name| folder.path().join(name));
    fs::create_dir(&places[1]).unwrap();
    let has_files = |_: &Live| places.iter().all(|it| it.exists() && !names_in(it).is_empty());
    let outputs = "--segment 3600 -o door/%s.mp4 -o web/live.m3u8";
    let mut live = Live::start(&folder, &format!("{PATTERN} {outputs}"));
    live.wait_until("files", has_files);
    // The playlist's writer may put a file in while the folder is being emptied.
    places.iter().for_each(|place| while fs::remove_dir_all(place).is_err() {});
    live.wait_for_message("removed while it was being written");
    live.wait_until("new files", has_files);
    live.wait_until("both worked", |live| live.messages().matches("works again").count() == 2);
    live.interrupt();
}

#[test]
fn a_time_lapse_is_cut_on_the_clock() {
    let folder = tempdir().unwrap();
    let flags = "-f setpts=PTS/20,fps=25 --segment 1 --duration 2.2 -o %s.mkv";
    Live::start(&folder, &format!("{PATTERN} {flags}")).exits_with(0);
    let names = names_in(&folder);
    assert!(names.iter().filter(|it| it.ends_with(".mkv")).count() >= 2, "{names:?}");
}

#[test]
fn sound_that_comes_only_after_a_reconnection_is_named_as_lost() {
    let (folder, port) = (tempdir().unwrap(), free_port());
    let camera = rtsp_server(port, &rtsp_video("smpte", (160, 120)), &[]);
    let input = format!("-i rtsp://127.0.0.1:{port}/camera --timeout 60");
    let mut live = Live::start(&folder, &format!("{input} --segment 60 -o %s.mkv"));
    live.record(1);
    drop(camera);
    let _camera = rtsp_camera(port, (160, 120), &[]);
    live.wait_for_message("is left out, because it had none when the job began");
}

#[test]
fn a_full_disk_is_reported_and_survived() {
    let folder = tempdir().unwrap();
    let (disk, flag) = (folder.path().join("disk"), folder.path().join("full"));
    fs::create_dir(&disk).unwrap();
    fs::write(&flag, "").unwrap();
    let outputs = "-o disk/a/%s.mp4 -o disk/b/%s.mkv -o disk/live.m3u8";
    let mut command = run_in(&folder, &format!("{PATTERN} --segment 3600 --timeout 2 {outputs}"));
    command
        .env("LD_PRELOAD", c_library("live/full_disk.c", "full_disk", &[]))
        .env("FULL_FLAG", &flag);
    let mut live = Live::of(&mut command);
    let said = |live: &Live, text: &str| live.messages().matches(text).count();
    let is_down =
        |live: &Live, index: usize| live.statistics()["outputs"][index]["error"].is_string();
    for round in 1..=2 {
        live.wait_until("all failed", |live| (0..3).all(|index| is_down(live, index)));
        live.wait_for_more("/frames_out", if round == 1 { 60 } else { 5 });
        fs::remove_file(&flag).unwrap();
        live.wait_until("all worked", |live| said(live, "works again") == 3 * round);
        live.record(25);
        if round == 1 {
            fs::write(&flag, "").unwrap();
        }
    }
    let report = live.interrupt();
    assert!(count(&report["outputs"][0], "frames_dropped") > 0, "{report}");
    assert!(said(&live, "No space left on device") >= 6, "{}", live.messages());
    for place in [disk.join("a"), disk.join("b")] {
        assert!(names_in(&place).len() >= 2);
        names_in(&place).iter().for_each(|name| Recording::at(&place, name).assert_plays());
    }
}
