//! `format`.

use super::video::Video;
use crate::support::{Run, clstream};

const SIZE: (usize, usize) = (200, 32);

fn mid_range(format: &'static str) -> Video {
    let scale = if format.ends_with("10le") { 4 } else { 1 };
    Video::noise((format, SIZE.0, SIZE.1), 1, 96 * scale..=160 * scale)
}

#[test]
fn conversions_match_zscale() {
    // Y4M says that 8-bit chroma is centre-sited. Untagged chroma and new chroma are left-sited.
    let cases = [
        ("yuv420p", "bt709", "rgb24", "min=709:rin=tv:cin=center,format=gbrp"),
        ("yuv420p10le", "bt2020,full", "rgb24", "min=2020_ncl:rin=pc:cin=left,format=gbrp"),
        ("yuv420p", "bt601", "yuv444p10le", "cin=center"),
        ("yuv444p10le", "bt709", "yuv420p", "c=left"),
        ("yuv444p", "bt709,full", "yuv422p10le", "rin=pc:r=pc:c=left"),
        ("yuv420p", "bt601", "rgba", "min=170m:rin=tv:cin=center,format=gbrp"),
        ("rgba", "full", "yuv420p", "m=170m:r=tv:c=left"),
        ("rgb24", "full", "yuv420p", "m=170m:r=tv:c=left"),
    ];
    for (from, tags, to, zscale) in cases {
        let (input, shape) = (mid_range(from), (to, SIZE.0, SIZE.1));
        let planar = if from.starts_with("rgb") { "format=gbrp," } else { "" };
        let ours = input.ours_as(shape, &format!("format={to}"), &["--input-color", tags]);
        let theirs = input.ffmpegs_as(shape, &format!("{planar}zscale={zscale},format={to}"));
        assert!(ours.difference(&theirs, 0) <= 1, "{from} to {to}");
    }
}

#[test]
fn gray_and_the_yuvj_names_have_full_range() {
    let input = mid_range("yuv420p");
    for (format, name) in [("gray", "GRAY8"), ("yuvj420p", "pix_fmts=yuvj420p")] {
        let shape = (format, SIZE.0, SIZE.1);
        let ours = input.ours_as(shape, &format!("format={name}"), &[]);
        assert!(ours.difference(&input.ffmpegs_as(shape, "null"), 0) <= 1, "{format}");
    }
}

#[test]
fn layouts_and_greater_depth_lose_nothing() {
    let input = Video::noise(("yuv420p", 33, 17), 1, 0..=255);
    let chain = "format=nv12,hwupload,format=opencl,format=p010,format=yuva420p,format=gray|I420";
    assert_eq!(input.ours(chain), input);
}

#[test]
fn the_output_carries_its_range() {
    let folder = tempfile::tempdir().unwrap();
    let input = mid_range("yuv420p").save(folder.path());
    let mut command = clstream();
    command.args(["run", "-f", "format=yuvj444p", "-o", "-", "-i"]).arg(input);
    let output = command.succeeds().stdout;
    let header = String::from_utf8_lossy(output.split(|&byte| byte == b'\n').next().unwrap());
    assert!(header.contains("C444") && header.contains("XCOLORRANGE=FULL"), "{header}");
}

#[test]
fn deep_video_gets_deep_alpha() {
    let ramp = |format| Video::from_fn((format, 256, 4), 1, |_, _, x, y| (4 * x + y) as i32);
    let (opaque, faded) = (ramp("yuv420p10le"), ramp("yuva420p10le"));
    let full = ["--input-color", "full"];
    assert_eq!(opaque.ours_as(faded.shape, "split,alphamerge", &full), faded);

    let keyed = opaque.ours_as(faded.shape, "chromakey=0x000000:0.00001:1:yuv=1", &[]);
    assert_eq!(keyed.frames[0][..3], opaque.frames[0]);
    assert!(keyed.frames[0][3].values.iter().any(|&alpha| alpha > 255));

    // White over black gives the alpha itself.
    let white =
        Video::from_fn(faded.shape, 1, |_, c, x, y| [1023, 512, 512, (4 * x + y) as i32][c]);
    let blend = "split[a][b];[a]format=yuv420p10,negate[black];[black][b]overlay";
    assert_eq!(white.ours_as(opaque.shape, blend, &full).frames[0][0], opaque.frames[0][0]);
}
