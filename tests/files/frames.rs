//! Y4M, raw frames, pictures and GIF: the formats that keep every sample.

use super::folder::{Folder, PICTURE, assert_says};
use super::probe::{assert_same_times, mean_difference};
use crate::support::Run;

const ODD: &str = "-f lavfi -i testsrc=161x121:d=0.12";

#[test]
fn y4m_passes_between_two_ffmpegs_unchanged() {
    let folder = Folder::new();
    let cases = [
        ("yuv420p", 161),
        ("yuv422p", 1),
        ("yuv444p10le", 161),
        ("yuv420p10le", 162),
        ("gray", 161),
        ("gray16le", 161),
    ];
    for (format, width) in cases {
        let source = format!("-f lavfi -i testsrc={width}x121:d=0.12 -pix_fmt {format}");
        let script = format!(
            "ffmpeg -v error {source} -strict -1 -f yuv4mpegpipe - | $RUN -i - -o - -y -o out.raw \
             | ffmpeg -v error -i - -f rawvideo -"
        );
        let expected = folder.ffmpeg(&format!("{source} -f rawvideo -"));
        assert!(folder.shell(&script).succeeds().stdout == expected, "{format}");
        assert!(folder.read("out.raw") == expected, "{format}");
    }
}

#[test]
fn raw_frames_are_exact_and_y4m_is_their_planar_form() {
    let folder = Folder::new();
    for (format, planar) in [
        ("nv12", "yuv420p"),
        ("yuyv422", "yuv422p"),
        ("p010le", "yuv420p10le"),
        ("yuva420p", "yuv420p"),
    ] {
        let size = if format == "p010le" { "162x122" } else { "161x121" };
        folder.ffmpeg(&format!(
            "{ODD} -s {size} -vf format={planar} -pix_fmt {format} -f rawvideo in.raw"
        ));
        folder.run(&format!(
            "-y -i in.raw --size {size} --input-format {format} -o out.raw -o out.y4m"
        ));
        assert!(folder.read("out.raw") == folder.read("in.raw"), "{format}");
        assert_eq!(folder.video("out.y4m", "pix_fmt nb_read_packets"), format!("{planar} 3"));
        let source =
            format!("-f rawvideo -s {size} -pix_fmt {format} -i in.raw -sws_flags neighbor");
        let expected = folder.ffmpeg(&format!("{source} -pix_fmt {planar} -f rawvideo -"));
        assert!(folder.pixels("out.y4m", "null") == expected, "{format}");
    }
    folder.refuses("-i in.raw -o other.y4m", 2, "--size");
}

#[test]
fn y4m_keeps_its_header() {
    let folder = Folder::new();
    let header = "YUV4MPEG2 W2 H4 F30000:1001 Ib A10:11 C420mpeg2 XCOLORRANGE=FULL\n";
    folder.write("in.y4m", format!("{header}FRAME\n0123456789ab"));
    folder.run("-i in.y4m -o out.y4m");
    assert_eq!(folder.read("out.y4m"), folder.read("in.y4m"));
}

#[test]
fn deeper_y4m_is_rounded_to_ten_bits() {
    let folder = Folder::new();
    let words = |values: [u16; 3]| values.map(u16::to_le_bytes).concat();
    folder.write(
        "in.y4m",
        [b"YUV4MPEG2 W1 H1 C420p16\nFRAME\n", &*words([4096, 32800, 65535])].concat(),
    );
    assert_says(&folder.run("-i in.y4m -o out.raw"), "16-bit video is filtered at 10 bits");
    assert_eq!(folder.read("out.raw"), words([64, 513, 1023]));
}

#[test]
fn wrong_y4m_is_refused() {
    let folder = Folder::new();
    for (text, expected) in [
        ("YUV4MPEG2 W2\n", "lacks a width or a height"),
        ("YUV4MPEG2 W0 H2\n", "outside the limit"),
        ("YUV4MPEG2 W99999 H2\n", "16384"),
        ("YUV4MPEG2 W2 H2 C410\n", "`C410`"),
        ("YUV4MPEG2 W2 H2", "no end"),
        ("YUV4MPEG2 W2 H2\n", "no frame"),
        ("YUV4MPEG2 W2 H2\nFRAME\n0123456789FRAME\n", "not of the size"),
    ] {
        folder.write("in.y4m", text);
        folder.refuses("-i in.y4m -o out.y4m", 1, expected);
    }
}

#[test]
fn stills_keep_their_pixels() {
    let folder = Folder::new();
    for format in ["rgb24", "rgba", "gray", "gray16be"] {
        folder.ffmpeg(&format!("{ODD} -frames 1 -pix_fmt {format} in.png"));
        folder.run("-y -i in.png -o out.png -o out.jpg");
        assert!(folder.pixels("out.png", "null") == folder.pixels("in.png", "null"), "{format}");
        folder.assert_alike("out.jpg", "in.png", "format=rgb24");
    }
    folder.ffmpeg(&format!("{ODD} -frames 1 -q 2 in.jpg"));
    assert_says(&folder.run("-i in.jpg --input-color hlg -o hdr.png"), "no HDR tags");
    assert_says(&folder.run("-i in.jpg -o out.y4m"), "converted to 4:4:4");
    folder.assert_alike("out.y4m", "in.jpg", "format=rgb24");
}

#[test]
fn a_photo_is_turned_as_its_exif_says() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{ODD} -frames 1 -q 2 plain.jpg"));
    let exif =
        b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let plain = folder.read("plain.jpg");
    folder.write("in.jpg", [&plain[..2], exif, &plain[2..]].concat());
    folder.run("-i in.jpg -o out.png");
    let expected = folder.pixels("plain.jpg", "format=rgb24,transpose=clock");
    assert!(mean_difference(&folder.pixels("out.png", "null"), &expected) < 3.0);
}

#[test]
fn numbered_pictures_are_written_and_read() {
    let folder = Folder::with_clip();
    folder.run("-i in.mp4 --duration 0.4 -o 'f%02d.png'");
    assert_eq!(
        folder.names()[..10],
        (1..=10).map(|it| format!("f{it:02}.png")).collect::<Vec<_>>()
    );
    folder.refuses("-i in.mp4 -o 'f%02d.png'", 2, "f01.png exists");
    folder.refuses("-y -i 'f%02d.png' -o 'f%02d.png'", 2, "both input and output");
    folder.run("-i 'f%02d.png' --fps 5 -o out.mp4");
    assert_eq!(folder.video("out.mp4", "nb_read_packets duration"), "10 2.000000");
    folder.assert_alike("out.mp4", "f%02d.png", "format=gray");
    assert_says(&folder.run("-i in.mp4 -o 100%.png"), "first frame only");
    assert_eq!(folder.read("100%.png"), folder.read("f01.png"));
}

#[test]
fn an_animated_gif_ends() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -vf 'select=lt(n\\,4)+gt(n\\,19)' -vsync vfr in.gif"));
    folder.run("-i in.gif -o out.mp4 -o out.raw");
    assert_same_times(&folder.times("out.mp4", "v:0"), &folder.times("in.gif", "v:0"));
    assert!(folder.read("out.raw") == folder.pixels("in.gif", "format=rgba"));
}

#[test]
fn containers_come_through_pipes() {
    let folder = Folder::with_clip();
    folder.shell("ffmpeg -v error -i in.mp4 -c copy -f matroska - | $RUN -i - -o a.mp4").succeeds();
    folder.shell("$RUN -i <(cat in.mp4) -o b.mp4 && $RUN -i - -o c.mp4 < in.mp4").succeeds();
    folder
        .shell("mkfifo pipe.mp4; cat pipe.mp4 > d.mp4 & $RUN -i in.mp4 -o pipe.mp4 && wait")
        .succeeds();
    for name in ["a.mp4", "b.mp4", "c.mp4", "d.mp4"] {
        assert_eq!(folder.frame_count(name), 25, "{name}");
        assert_eq!(folder.audio_digests(name), folder.audio_digests("in.mp4"), "{name}");
    }
}

#[test]
fn a_rate_that_would_overflow_the_timeline_is_refused() {
    let folder = Folder::new();
    folder.write("slow.y4m", "YUV4MPEG2 W1 H1 F1:2000000000\nFRAME\nabc");
    folder.refuses("-i slow.y4m -o null", 1, "one an hour");
    folder.refuses("-i slow.y4m --fps 2000000000/1 -o null", 2, "a million a second");
}
