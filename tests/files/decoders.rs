//! Several decoders at work on one file give exactly what one gives.

use super::folder::{Folder, assert_says};
use crate::support::Run;

const CLIP: &str = "-f lavfi -i testsrc2=64x64:d=14";
const OPEN_GOP: &str = "-x264-params open-gop=1:keyint=30:bframes=3:b-adapt=0";

/// Runs a job serially and in pieces, and compares the frames, their times and the warnings.
/// Returns how many pieces there were.
fn compare(folder: &Folder, arguments: &str) -> usize {
    let [serial, parallel] = [1, 3].map(|decoders| {
        let flags = format!("--no-hwaccel --decoders {decoders} --codec ffv1 -y -o {decoders}.mkv");
        folder
            .command(&format!("{arguments} {flags}"))
            .env("GST_DEBUG", "clstream-pieces:5")
            .message(0)
    });
    let frames = |name| folder.decode(name, "-vsync passthrough -enc_time_base -1 -f framemd5");
    assert!(frames("1.mkv") == frames("3.mkv"), "{arguments}");
    let warnings =
        |message: &str| message.lines().filter(|it| it.starts_with("warning")).collect::<String>();
    assert_eq!(warnings(&serial), warnings(&parallel), "{arguments}");
    assert!(!serial.contains("a piece begins"), "{serial}");
    parallel.matches("a piece begins").count()
}

#[test]
fn open_groups_edit_lists_and_filters_that_remember_give_the_same_frames() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{CLIP} {OPEN_GOP} whole.mp4"));
    folder.ffmpeg("-ss 1.7 -i whole.mp4 -c copy edited.mp4");
    assert!(compare(&folder, "-i edited.mp4 -f tdenoise,yadif") >= 3);
    assert_eq!(folder.frame_count("3.mkv"), folder.frame_count("edited.mp4"));
}

#[test]
fn parameter_sets_that_come_only_once_reach_later_pieces() {
    let folder = Folder::new();
    // The second part's sets differ from the container's, and only its first frame has them.
    let part = |options: &str, name: &str| {
        let no_sets = "-bsf:v filter_units=remove_types=7|8";
        folder.ffmpeg(&format!("-f lavfi -i testsrc2=64x64:d=1 -g 25 -bf 0 {options} head.h264"));
        folder.ffmpeg(&format!(
            "-f lavfi -i testsrc2=64x64:d=6 -g 25 -bf 0 {options} {no_sets} rest.h264"
        ));
        folder.write(name, [folder.read("head.h264"), folder.read("rest.h264")].concat());
    };
    part("-coder cabac", "a.h264");
    part("-coder cavlc", "b.h264");
    folder.write("both.h264", [folder.read("a.h264"), folder.read("b.h264")].concat());
    folder.ffmpeg("-i both.h264 -c copy -bsf:v setts=ts=N/25/TB in.mkv");
    assert!(compare(&folder, "-i in.mkv") >= 3);
    assert_eq!(folder.frame_count("3.mkv"), 350);
}

#[test]
fn times_in_the_order_of_decoding_prevent_cuts() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{CLIP} {OPEN_GOP} bare.h264"));
    folder.ffmpeg("-i bare.h264 -c copy in.mp4");
    assert_eq!(compare(&folder, "-i in.mp4"), 1);
}

#[test]
fn a_gradual_refresh_is_not_cut_although_it_has_key_frames() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=256x32:d=6 -x264-params intra-refresh=1:keyint=12 in.mp4");
    assert!(
        String::from_utf8(folder.decode("in.mp4", "-c copy -f framecrc"))
            .unwrap()
            .lines()
            .filter(|it| !it.contains("F=0x0") && !it.starts_with('#'))
            .count()
            > 5
    );
    assert_eq!(compare(&folder, "-i in.mp4"), 1);
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn every_codec_and_container_that_is_cut_gives_the_same_frames() {
    let folder = Folder::new();
    let x265 = "-c:v libx265 -preset ultrafast -x265-params keyint=30:log-level=none";
    let uneven =
        "-vf settb=1/1000,setpts=N*40+500*floor(N/70) -vsync passthrough -enc_time_base 1/1000";
    for (name, options, flags) in [
        ("closed.mp4", "-g 30", "--start 3.1 --duration 9"),
        ("open.ts", &format!("-c:v h264 {OPEN_GOP}"), ""),
        ("open.mkv", &format!("{OPEN_GOP} {uneven}"), ""),
        ("fields.mp4", "-g 30 -flags +ildct+ilme", "-f yadif=send_field"),
        ("cra.mp4", &format!("{x265} -pix_fmt yuv420p10le"), ""),
        ("idr.ts", &format!("{x265}:open-gop=0"), ""),
        ("vp9.webm", "-deadline realtime -g 30", ""),
        ("av1.mkv", "-c:v libaom-av1 -usage realtime -cpu-used 8 -g 30", ""),
    ] {
        folder.ffmpeg(&format!("{CLIP} {options} {name}"));
        assert!(compare(&folder, &format!("-i {name} {flags}")) >= 2, "{name}");
    }
    for (name, options) in [("untimed.avi", "-c:v h264 -g 30"), ("other.mkv", "-c:v mpeg4")] {
        folder.ffmpeg(&format!("{CLIP} {options} {name}"));
        assert!(compare(&folder, &format!("-i {name}")) <= 1, "{name}");
    }
}

#[test]
fn damage_in_a_later_piece_is_reported() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{CLIP} -g 30 -movflags faststart in.mp4"));
    let mut file = folder.read("in.mp4");
    let late = file.len() * 4 / 5;
    file[late..late + 1500].fill(0xaa);
    folder.write("in.mp4", file);
    let message = folder.run("-i in.mp4 --no-hwaccel --decoders 3 -o null");
    assert_says(&message, "of 350 frames could not be decoded");
    assert!(!folder.run("-i in.mp4 --duration 9 --decoders 3 -o null").contains("warning"));
    assert_says(&folder.command("-i in.mp4 --decoders 0 -o null").message(2), "1..=64");
}
