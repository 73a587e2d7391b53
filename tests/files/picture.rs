//! The right picture: its way up, shape, colour, depth and scan.

use super::folder::{Folder, PICTURE, assert_says};
use super::probe::mean_difference;
use crate::support::Run;

const COLOUR: &str = "pix_fmt color_range color_space color_primaries color_transfer";

/// Gives the first track of an MP4 a display matrix.
fn turn(folder: &Folder, name: &str, [a, b, c, d]: [i32; 4]) {
    let mut file = folder.read(name);
    let matrix = file.windows(4).position(|it| it == b"tkhd").unwrap() + 44;
    let values = [a, b, 0, c, d].map(|it| (it << 16).to_be_bytes()).concat();
    file[matrix..matrix + values.len()].copy_from_slice(&values);
    folder.write(name, file);
}

#[test]
fn all_eight_orientations_come_out_upright_once() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -frames 2 in.mp4"));
    for sign in [[1, 1], [1, -1], [-1, 1], [-1, -1]] {
        for matrix in [[sign[0], 0, 0, sign[1]], [0, sign[0], sign[1], 0]] {
            turn(&folder, "in.mp4", matrix);
            folder.run("-y -i in.mp4 -o out.raw -o out.mp4 --quality 0");
            let upright = folder.pixels("in.mp4", "null");
            assert!(folder.read("out.raw") == upright, "{matrix:?}");
            assert!(folder.pixels("out.mp4", "null") == upright, "{matrix:?}");
        }
    }
}

#[test]
fn turning_keeps_the_format_and_the_shape() {
    let folder = Folder::new();
    for format in ["yuv422p", "yuv422p10le"] {
        folder.ffmpeg(&format!("{PICTURE} -frames 2 -vf setsar=2 -pix_fmt {format} in.mp4"));
        turn(&folder, "in.mp4", [0, 1, -1, 0]);
        folder.run("-y -i in.mp4 -o out.y4m");
        assert_eq!(
            folder.video("out.y4m", "width pix_fmt sample_aspect_ratio"),
            format!("64 {format} 1:2")
        );
        folder.assert_alike("out.y4m", "in.mp4", "format=yuv420p");
    }
}

#[test]
fn the_display_aspect_is_kept() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -frames 2 -aspect 2:1 in.mp4"));
    folder.run("-i in.mp4 -o out.mp4 -o out.mkv -o out.webm -o out.ts -o out.y4m");
    for output in ["out.mp4", "out.mkv", "out.webm", "out.ts", "out.y4m"] {
        assert_eq!(folder.video(output, "display_aspect_ratio"), "2:1", "{output}");
    }
}

#[test]
fn colour_tags_and_depth_are_kept() {
    let folder = Folder::new();
    for (codec, options) in [
        (
            "h264",
            "-color_range pc -pix_fmt yuvj420p -colorspace bt709 -color_primaries bt709 -color_trc bt709",
        ),
        ("h264", "-colorspace bt470bg -color_primaries bt470bg -color_trc smpte170m"),
        (
            "hevc",
            "-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084",
        ),
        (
            "hevc",
            "-pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67",
        ),
    ] {
        folder.ffmpeg(&format!("{PICTURE} -frames 2 {options} in.mp4"));
        folder.run("-y -i in.mp4 -o out.mp4 -o out.mkv");
        // These are two names of one matrix.
        let expected = folder.video("in.mp4", COLOUR).replacen("tv bt470bg", "tv smpte170m", 1);
        for output in ["out.mp4", "out.mkv"] {
            assert_eq!(
                folder.video(output, &format!("codec_name {COLOUR}")),
                format!("{codec} {expected}")
            );
            folder.assert_alike(output, "in.mp4", "format=gray");
        }
    }
}

#[test]
fn the_bitstream_outranks_the_container_and_the_user_both() {
    let folder = Folder::new();
    let tags = "-color_range pc -colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084";
    folder.ffmpeg(&format!("{PICTURE} -frames 2 -pix_fmt yuv420p10le {tags} true.mp4"));
    let lies = "-color_range tv -colorspace bt709 -color_primaries bt709 -color_trc bt709";
    folder.ffmpeg(&format!("-i true.mp4 -c copy {lies} -movflags write_colr in.mp4"));
    folder.run("-i in.mp4 -o out.mp4");
    assert_eq!(folder.video("out.mp4", COLOUR), "yuv420p10le pc bt2020nc bt2020 smpte2084");
    folder.run("-y -i in.mp4 --input-color limited,transfer=hlg -o out.mp4");
    assert_eq!(folder.video("out.mp4", COLOUR), "yuv420p10le tv bt2020nc bt2020 arib-std-b67");
}

#[test]
fn hevc_of_two_frames_keeps_its_times_whatever_the_heap_held() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -frames 2 in.mp4"));
    for fill in ["1", "254"] {
        folder
            .command("-y -i in.mp4 --codec hevc -o out.mp4")
            .env("MALLOC_PERTURB_", fill)
            .message(0);
        assert_eq!(folder.times("out.mp4", "v:0"), folder.times("in.mp4", "v:0"));
    }
}

#[test]
fn untagged_video_gets_the_guess_for_its_size() {
    let folder = Folder::new();
    for (height, matrix) in [(576, "smpte170m"), (720, "bt709"), (2160, "bt709")] {
        folder.ffmpeg(&format!("{PICTURE} -frames 1 -s 32x{height} in.mp4"));
        folder.run("-y -i in.mp4 -o out.mp4");
        assert_eq!(folder.video("out.mp4", "color_range color_space"), format!("tv {matrix}"));
    }
}

#[test]
fn any_format_becomes_plain_h264() {
    let folder = Folder::new();
    for options in [
        "-pix_fmt yuv444p",
        "-c:v ffv1 -pix_fmt gray",
        "-c:v ffv1 -pix_fmt yuv411p",
        "-c:v libx264rgb",
        "-c:v mjpeg -q 2",
    ] {
        folder.ffmpeg(&format!("{PICTURE} -frames 2 {options} in.mkv"));
        folder.run("-y -i in.mkv -o out.mp4 --quality 8");
        assert_eq!(folder.video("out.mp4", "profile pix_fmt").replace('j', ""), "High yuv420p");
        folder.assert_alike("out.mp4", "in.mkv", "format=yuv420p");
    }
}

#[test]
fn an_odd_size_is_made_even() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc=161x121:d=0.08 -pix_fmt yuv420p in.webm");
    assert_says(&folder.run("-i in.webm -o out.mp4 -o out.raw"), "161x121 is cropped to 160x120");
    assert!(folder.read("out.raw") == folder.pixels("in.webm", "null"));
    let cropped = folder.pixels("in.webm", "crop=160:120:0:0");
    assert!(mean_difference(&folder.pixels("out.mp4", "null"), &cropped) < 2.0);
    folder.write("dot.y4m", "YUV4MPEG2 W1 H1\nFRAME\nabc");
    folder.refuses("-i dot.y4m -o dot.mp4", 1, "1x1 is too small");
    folder.refuses("-i dot.y4m -f scale=2:2 --codec hevc -o dot.ts", 1, "x265enc takes no video");
    folder.refuses("-i dot.y4m -f scale=2:20 -o dot.mp4", 1, "nearest size is 16x20");
}

#[test]
fn a_change_of_size_gives_one_size() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} a.h264 -s 192x128 b.h264 -vf scale=64:64,setsar=1 c.h264"));
    folder.write("in.h264", ["a.h264", "b.h264", "c.h264"].map(|name| folder.read(name)).concat());
    folder.run("-i in.h264 -o out.mp4 -o out.mkv -o out.y4m");
    for output in ["out.mp4", "out.mkv", "out.y4m"] {
        assert_eq!(folder.video(output, "width height nb_read_packets"), "96 64 75");
        let first_two =
            ["a.h264", "b.h264"].map(|name| folder.pixels(name, "scale=96:64")).concat();
        assert!(mean_difference(&folder.pixels(output, "trim=end_frame=50"), &first_two) < 4.0);
    }
    let bar = folder.pixels("out.y4m", "trim=start_frame=50,crop=14:64:0:0,format=gray");
    assert!(bar.iter().all(|&level| level == 0), "the square part is not between black bars");
}

#[test]
fn interlaced_video_is_flagged_and_reported() {
    let folder = Folder::new();
    for (order, codec, expected) in
        [("tff", "h264", "tt"), ("bff", "h264", "bb"), ("tff", "mpeg2video", "tt")]
    {
        folder.ffmpeg(&format!(
            "{PICTURE} -frames 4 -vf setfield={order} -flags +ildct+ilme -c:v {codec} in.ts"
        ));
        assert_says(&folder.run("-y -i in.ts -o out.mp4 -o out.y4m"), "interlaced");
        for output in ["out.mp4", "out.y4m"] {
            assert_eq!(folder.video(output, "field_order"), expected, "{order} {codec} {output}");
        }
    }
}
