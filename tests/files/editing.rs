//! What each codec keeps of the picture, with those that editors and archives use.

use super::folder::{Folder, assert_says};

const WIDE: &str = "-f lavfi -i testsrc2=256x128:d=0.08";

#[test]
fn subsampling_depth_and_alpha_are_kept() {
    let folder = Folder::new();
    for (format, codec, output, expected) in [
        ("yuv422p10le", "prores", "out.mov", "HQ yuv422p10le"),
        ("yuv444p10le", "prores", "out.mkv", "4444 yuv444p12le"),
        ("yuva444p10le", "prores", "out.mov", "4444 yuva444p12le"),
        ("yuv420p", "dnxhr", "out.mov", "DNXHR HQ yuv422p"),
        ("yuv422p10le", "dnxhr", "out.mkv", "DNXHR HQX yuv422p10le"),
        ("yuv444p10le", "dnxhr", "out.mov", "DNXHR 444 yuv444p10le"),
        ("yuva444p10le", "ffv1", "out.mkv", "- yuva444p10le"),
    ] {
        let shade = "format=rgba,colorchannelmixer=aa=0.5,scale=out_color_matrix=bt709";
        folder.ffmpeg(&format!(
            "{WIDE} -vf {shade} -colorspace bt709 -pix_fmt {format} -c:v ffv1 in.mkv"
        ));
        folder.run(&format!("-y -i in.mkv --codec {codec} -o {output}"));
        assert_eq!(folder.video(output, "profile pix_fmt"), expected);
        folder.assert_alike(output, "in.mkv", "format=yuva444p");
    }
    assert!(folder.pixels("out.mkv", "null") == folder.pixels("in.mkv", "null"));
    folder.run("-i in.mkv -o out.png");
    assert!(
        folder.pixels("out.png", "format=rgba,alphaextract").iter().all(|it| it.abs_diff(128) <= 1)
    );
    folder.refuses("-i in.mkv --codec ffv1 --quality 3 -o a.mkv", 2, "lossless");
    folder.refuses("-i in.mkv --codec prores -o a.mp4", 2, "MP4 cannot hold ProRes");
}

#[test]
fn planar_rgb_and_deep_alpha_lose_no_bit() {
    let folder = Folder::new();
    let fade = "format=gbrap16le,geq=r=X*999:g=Y*2111:b=X*Y*31:a=X*1021+Y";
    for (format, codec, output) in [
        ("gbrp", "rawvideo", "out.mkv"),
        ("argb", "rawvideo", "out.png"),
        ("gbrap10le", "ffv1", "out.mkv"),
        ("yuva420p10le", "ffv1", "out.mkv"),
        ("rgba64le", "ffv1", "out.mkv"),
        ("rgba64le", "ffv1", "out.png"),
    ] {
        let source = format!("-f lavfi -i color=s=63x30:d=0.04 -vf {fade}");
        folder.ffmpeg(&format!("{source} -pix_fmt {format} -c:v {codec} in.nut"));
        let codec = if output == "out.mkv" { "--codec ffv1" } else { "" };
        folder.run(&format!("-y -i in.nut -f hflip {codec} -o {output} -o out.raw"));
        let expected = folder.pixels("in.nut", &format!("hflip,format={format}"));
        assert!(folder.read("out.raw") == expected, "{format}");
        assert!(folder.pixels(output, &format!("format={format}")) == expected, "{format}");
    }
    folder.run("-i out.png -o again.png");
    assert!(folder.read("again.png") == folder.read("out.png"));
    assert_says(&folder.run("-i out.png -o plain.mp4"), "filtered at 8 bits");
    assert_eq!(folder.video("plain.mp4", "codec_name pix_fmt"), "h264 yuv420p");
    folder.ffmpeg("-i out.png -pix_fmt gbrp12le -c:v ffv1 opaque.mkv");
    assert_says(&folder.run("-i opaque.mkv --codec ffv1 -o ten.mkv"), "filtered at 10 bits");
    assert_eq!(folder.video("ten.mkv", "pix_fmt"), "gbrp10le");
    folder.run("-i out.png --codec prores -o out.mov");
    assert_eq!(folder.video("out.mov", "profile pix_fmt"), "4444 yuva444p12le");
    folder.assert_alike("out.mov", "out.png", "format=rgba");
    // ProRes 4444 is decoded to 12 bits, and FFV1 holds them in 16.
    folder.run("-i out.mov --codec ffv1 -o deep.mkv");
    folder.run("-i deep.mkv --codec ffv1 -o again.mkv");
    assert_eq!(folder.video("again.mkv", "pix_fmt"), "yuva444p16le");
    assert!(folder.pixels("again.mkv", "null") == folder.pixels("out.mov", "format=yuva444p16le"));
}

#[test]
fn every_codec_keeps_hdr_and_full_range_or_converts() {
    let folder = Folder::new();
    let keys = "color_range color_space color_primaries color_transfer";
    let tags = "-color_range pc -colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084";
    let convert = "scale=out_range=pc:out_color_matrix=bt2020,format=yuv420p10le";
    folder.ffmpeg(&format!("{WIDE} -vf {convert} {tags} -c:v ffv1 in.mkv"));
    for (codec, output, expected) in [
        ("h264", "out.mp4", "pc bt2020nc"),
        ("vp9", "out.webm", "pc bt2020nc"),
        ("av1", "out.mp4", "pc bt2020nc"),
        ("ffv1", "out.mkv", "pc bt2020nc"),
        ("prores", "out.mov", "tv bt2020nc"),
        ("dnxhr", "out.mkv", "tv bt709"),
    ] {
        folder.run(&format!("-y -i in.mkv --codec {codec} --preset ultrafast -o {output}"));
        assert_eq!(folder.video(output, keys), format!("{expected} bt2020 smpte2084"), "{codec}");
        assert_says(&folder.video(output, "pix_fmt"), "p10");
        folder.assert_alike(output, "in.mkv", "scale=32:16:flags=area,format=rgb24");
    }
}

#[test]
fn the_field_order_is_in_each_frame_or_its_loss_is_named() {
    let folder = Folder::new();
    for (order, top_first) in [("tff", 1), ("bff", 0)] {
        folder.ffmpeg(&format!(
            "{WIDE} -vf setfield={order} -flags +ildct+ilme -top {top_first} in.ts"
        ));
        for (codec, output) in [("h264", "out.mp4"), ("prores", "out.mov"), ("ffv1", "out.mkv")] {
            folder.run(&format!("-y -i in.ts --codec {codec} -o {output}"));
            let probe =
                folder.ffprobe(output, "-show_entries frame=interlaced_frame,top_field_first");
            for frame in probe["frames"].as_array().unwrap() {
                assert_eq!(
                    [&frame["interlaced_frame"], &frame["top_field_first"]],
                    [1, top_first],
                    "{codec}"
                );
            }
        }
    }
    assert_says(&folder.run("-i in.ts --codec vp9 -o out.webm"), "VP9 cannot flag interlacing");
}

#[test]
fn quality_sets_the_size_of_a_jpeg() {
    let folder = Folder::with_clip();
    let sizes = [0, 23, 51].map(|quality| {
        folder.run(&format!("-y -i in.mp4 --quality {quality} -o out.jpg"));
        folder.read("out.jpg").len()
    });
    assert!(sizes[0] > 2 * sizes[1] && 2 * sizes[1] > 3 * sizes[2], "{sizes:?}");
}
