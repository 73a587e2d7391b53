//! `format`, dither, and the filters that convert or tag colours.

use super::video::Video;
use crate::files::folder::{Folder, assert_says};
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

#[test]
fn a_gradient_keeps_its_levels_wherever_the_depth_falls() {
    // Each 8x8 block is a quarter of an 8-bit step above the last.
    let ramp = |format| {
        Video::from_fn(
            (format, 128, 8),
            1,
            |_, c, x, _| if c == 0 { 400 + x as i32 / 8 } else { 512 },
        )
    };
    let worst_block = |input: &Video, format, chain: &str, exact: &dyn Fn(f64) -> f64| {
        let plane = &input.ours_as((format, 128, 8), chain, &[]).frames[0][0];
        let error = |block: usize| {
            let sum: i32 = (0..64).map(|i| plane.at(8 * block + i % 8, i / 8)).sum();
            (f64::from(sum) / 64.0 - exact(400.0 + block as f64)).abs()
        };
        (0..16).map(error).fold(0.0, f64::max)
    };
    let (input, luma) = (ramp("yuv420p10le"), |code| code / 4.0);
    assert!(
        worst_block(&input, "rgb24", "format=rgb24", &|code| (code - 64.0) * 255.0 / 876.0) < 0.02
    );
    let pq = "setparams=color_trc=smpte2084,tonemap";
    let deep = input.ours(&format!("{pq}=format=yuv420p10le")).frames.remove(0);
    let toned = |code: f64| f64::from(deep[0].at(8 * (code as usize - 400), 0)) / 4.0;
    assert!(worst_block(&input, "yuv420p", pq, &toned) < 0.15);
    for (chain, error) in [
        ("format=yuv420p", 0.0),
        ("colormatrix=bt601:bt709,format=yuv420p", 0.0),
        ("split[a][b];[a]format=yuv420p:dither=none[a];[a][b]overlay", 0.0),
        ("format=yuv420p:dither=none", 0.5),
        ("scale=sws_dither=none,format=yuv420p", 0.5),
    ] {
        assert_eq!(worst_block(&input, "yuv420p", chain, &luma), error, "{chain}");
    }
}

/// Smooth colours, most of them within the gamut.
fn colours(format: &'static str) -> Video {
    let scale = if format.ends_with("10le") { 4.0 } else { 1.0 };
    Video::from_fn((format, SIZE.0, SIZE.1), 1, |_, c, x, y| {
        let wave = (x as f64 / 16.0 + 2.0 * c as f64).sin();
        (scale * if c == 0 { 70.0 + 3.5 * y as f64 } else { 128.0 + 30.0 * wave }) as i32
    })
}

#[test]
fn changes_of_colour_match_ffmpeg() {
    const BT709: &str = "setparams=auto:tv:bt709:bt709:bt709";
    for (format, chain) in [
        ("yuv420p", "colormatrix=bt601:bt709"),
        ("yuv420p", "colorspace=bt709:iall=bt601-6-625:irange=tv"),
        ("yuv420p", "colorspace=bt709:iall=bt2020:irange=tv:range=pc:fast=1"),
        ("yuv420p", "colorspace=bt709:trc=srgb:iall=bt470m:irange=tv:wpadapt=vonkries"),
        ("yuv444p10le", "colorspace=bt2020:iall=bt709:irange=tv"),
        ("yuv444p10le", &format!("{BT709},zscale=m=170m:r=pc")),
        ("yuv444p10le", &format!("{BT709},zscale=min=170m:rin=pc")),
        ("yuv444p10le", &format!("{BT709},zscale=p=2020:t=smpte2084:m=2020_ncl:npl=203")),
        ("yuv444p10le", &format!("{BT709},zscale=p=2020:t=arib-std-b67:m=2020_ncl")),
        ("yuv444p10le", &format!("{BT709},zscale=p=smpte432:t=iec61966-2-1")),
    ] {
        let input = colours(format);
        let difference = input.ours(chain).difference(&input.ffmpegs(chain), 0);
        assert!(difference <= 1, "{chain}: {difference}");
    }
}

#[test]
fn what_a_conversion_cannot_do_gets_a_notice() {
    let folder = Folder::new();
    colours("yuv420p").save(&folder.path(""));
    let said = |chain| folder.run(&format!("-i in.y4m -f {chain} -o null"));
    assert_says(&said("zscale=t=linear,gblur,zscale=t=709"), "bands the shadows");
    assert!(!said("zscale=t=linear,format=rgba64le,gblur,zscale=t=709").contains("zscale:"));
    assert_says(&said("format=gbrpf32le"), "the format stays");
    assert_says(&said("format=rgba,setparams=colorspace=bt709"), "RGB has no matrix");
    assert_says(&said("pad=iw+8:color=black@0"), "the video has no alpha");
}

#[test]
fn tags_that_are_set_or_converted_reach_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (mid_range("yuv420p").save(folder.path()), folder.path().join("out.mkv"));
    for (chain, expected) in [
        (
            "setrange=pc,copy,setparams=color_primaries=9:color_trc=bt2020-10:colorspace=bt2020nc",
            "pc,bt2020nc,bt2020-10,bt2020",
        ),
        ("colorspace=bt601-6-625,setparams=color_trc=bt709", "tv,smpte170m,bt709,bt470bg"),
    ] {
        clstream()
            .args(["run", "-y", "-f", chain, "--codec", "ffv1", "-i"])
            .arg(&input)
            .arg("-o")
            .arg(&output)
            .succeeds();
        let fields = "stream=color_range,color_space,color_transfer,color_primaries";
        let mut probe = std::process::Command::new("ffprobe");
        let tags =
            probe.args(["-show_entries", fields, "-of", "csv=p=0"]).arg(&output).succeeds().stdout;
        assert_eq!(String::from_utf8_lossy(&tags).trim(), expected);
    }
}
