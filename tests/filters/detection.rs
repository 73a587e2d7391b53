//! The filters that report on a video: `cropdetect`, `blackdetect`, `freezedetect`, `scdet` and `showinfo`.

use serde_json::{Value, json};

use super::video::Video;
use crate::files::folder::{Folder, assert_says};
use crate::support::{Run, ffmpeg};

/// Makes `in.y4m`, with five scenes of 8 frames: moving, black, moving and wider, still, and black.
/// Those that are not black have borders, and a bright line in the top one.
fn programme(format: &'static str, step: i32) -> Folder {
    let video = Video::from_fn((format, 150, 90), 40, |frame, component, x, y| {
        let (scene, left) = (frame / 8, if frame < 16 { 21 } else { 10 });
        let is_inside = (left..139).contains(&x) && (y == 3 || (13..80).contains(&y));
        let shift = if scene == 3 { 0 } else { frame };
        step * match component {
            0 if is_inside && scene % 3 != 1 => 60 + (x + y * scene + shift) % 150,
            0 => 16 + (x + y + frame) % 64 / 63,
            _ => 120 + component,
        } as i32
    });
    let folder = Folder::new();
    video.save(&folder.path(""));
    folder
}

/// What clstream and FFmpeg print for a chain on `in.y4m`.
pub fn both_logs(folder: &Folder, chain: &str) -> [String; 2] {
    let arguments = ["-v", "info", "-nostats", "-i", "in.y4m", "-vf", chain, "-f", "null", "-"];
    let theirs = ffmpeg().current_dir(folder.path("")).args(arguments).message(0);
    [folder.run(&format!("-i in.y4m -f {chain} -o null")), theirs]
}

/// The word or the bracketed list after each `key`, in the lines that mention `filter`.
pub fn values<'a>(log: &'a str, filter: &str, key: &str) -> Vec<&'a str> {
    let value = |line: &'a str| {
        let rest = line.split_once(key)?.1.trim_start();
        rest.split(if rest.starts_with('[') { &[']'][..] } else { &[' ', ','] }).next()
    };
    log.lines().filter(|line| line.contains(filter)).filter_map(value).collect()
}

#[test]
fn detectors_find_what_ffmpeg_finds() {
    let chain = "cropdetect@all,cropdetect@odd=0.12:3:5:0:max_outliers=1,blackdetect=d=0.2,\
        freezedetect=n=-50dB:d=0.2,scdet=t=8,showinfo";
    for (format, step) in [("yuv420p", 1), ("yuv422p10le", 4)] {
        let [ours, theirs] = both_logs(&programme(format, step), chain);
        for (filter, count) in [("cropdetect@all", 2), ("cropdetect@odd", 2)] {
            // FFmpeg prints for each frame, and a negative size while all is black.
            let mut crops = values(&theirs, filter, "crop=");
            crops.retain(|crop| !crop.starts_with('-'));
            crops.dedup();
            assert_eq!((values(&ours, filter, "crop="), crops.len()), (crops, count), "{format}");
        }
        for (filter, key, count) in [
            ("blackdetect", "black_start:", 2),
            ("freezedetect", "freeze_start:", 3),
            ("scdet", "time:", 4),
            ("scdet", "score:", 4),
            ("showinfo", " n:", 40),
            ("showinfo", " checksum:", 40),
            ("showinfo", "plane_checksum:", 40),
            ("showinfo", "mean:", 40),
            ("showinfo", "stdev:", 40),
        ] {
            let found = values(&ours, filter, key);
            assert_eq!(found, values(&theirs, filter, key), "{format} {key}");
            assert_eq!(found.len(), count, "{format} {key}");
        }
        // The last stretch ends with the video. FFmpeg ends it a frame early, or not at all.
        for (filter, key, last) in
            [("blackdetect", "black_end:", &["1.56"][..]), ("freezedetect", "freeze_end:", &[])]
        {
            let found = values(&ours, filter, key);
            let (end, earlier) = found.split_last().unwrap();
            assert_eq!((*end, [earlier, last].concat()), ("1.6", values(&theirs, filter, key)));
        }
    }
}

#[test]
fn reports_have_the_instances_name_and_a_stretch_ends_with_the_cut() {
    let folder = programme("yuv420p", 1);
    let chain = "trim=end=0.6,blackdetect@dark=d=0.1:file=black,focus@lens=file=focus,\
        split[a][b];[a][b]psnr@same";
    assert_says(&folder.run(&format!("-i in.y4m -f {chain} -o null")), "psnr@same of 15 frames");
    let reports = |name| -> Vec<Value> {
        serde_json::Deserializer::from_slice(&folder.read(name)).into_iter().flatten().collect()
    };
    assert_eq!(reports("focus")[0]["instance"], "focus@lens");
    assert_eq!(
        reports("black"),
        [
            json!({"instance": "blackdetect@dark", "pts": 440_000_000, "black_start": 0.32,
                "text": "black since 0.32 s"}),
            json!({"instance": "blackdetect@dark", "pts": 600_000_000, "black_start": 0.32,
                "black_end": 0.6, "black_duration": 0.28,
                "text": "black_start:0.32 black_end:0.6 black_duration:0.28"})
        ]
    );
}

#[test]
fn a_stretch_does_not_span_frames_that_were_not_looked_at() {
    let chain = "blackdetect=d=0.1:enable='not(between(n,12,35))'";
    let said = programme("yuv420p", 1).run(&format!("-i in.y4m -f \"{chain}\" -o null"));
    assert_eq!(values(&said, "blackdetect", "black_start:"), ["0.32", "1.44"]);
    assert_eq!(values(&said, "blackdetect", "black_end:"), ["0.48", "1.6"]);
}

#[test]
fn a_branch_that_leads_nowhere_still_reports() {
    let graph = "split[a][b];[b]idet,nullsink;[a]hflip";
    assert_says(
        &programme("yuv420p", 1).run(&format!("-i in.y4m -f {graph} -o null")),
        "idet: multiple",
    );
}

#[test]
fn a_change_of_size_does_not_restart_the_chain() {
    let folder = Folder::new();
    for (size, start) in [("64x48", 0.0), ("96x72", 0.2)] {
        folder.ffmpeg(&format!(
            "-f lavfi -i color=s={size}:d=0.2 -output_ts_offset {start} -c:v libvpx-vp9 {size}.ivf"
        ));
    }
    const HEADER_BYTES: usize = 32;
    let [first, second] = ["64x48.ivf", "96x72.ivf"].map(|name| folder.read(name));
    folder.write("both.ivf", [&first, &second[HEADER_BYTES..]].concat());
    let said = folder.run("-i both.ivf -f showinfo -o null");
    assert_eq!(values(&said, "showinfo", " n:"), Vec::from_iter((0..10).map(|n| n.to_string())));
}

#[test]
fn cropdetect_says_why_it_has_no_answer() {
    let chain = "cropdetect@late=skip=99,cropdetect=250";
    let said = programme("yuv420p", 1).run(&format!("-i in.y4m -f {chain} -o null"));
    assert_says(&said, "cropdetect@late: every frame was skipped");
    assert_says(&said, "cropdetect: every frame is black");
}

#[test]
fn scdet_can_pass_only_the_cuts() {
    let input = Video::from_fn(("gray", 8, 2), 9, |frame, _, _, _| (frame / 3 * 90 + frame) as i32);
    let output = input.ours("scdet=s=1");
    assert_eq!(output.frames, [3, 6].map(|frame| input.frames[frame].clone()));
    assert_eq!(output, input.ffmpegs("scdet=s=1"));
}
