//! `scale`, `scale_opencl`, `setsar` and `setdar`.

use super::video::Video;
use crate::support::{Run, clstream, ffmpeg};

/// Scales an 8-bit 4:2:0 clip whose chroma lies on its first luma column.
fn left_sited(input: &Video, (width, height): (usize, usize), flags: &str) -> Video {
    let folder = tempfile::tempdir().unwrap();
    let [sited, output] = ["left.y4m", "out.raw"].map(|name| folder.path().join(name));
    let plain = input.save(folder.path());
    ffmpeg().arg("-i").arg(plain).args(["-chroma_sample_location", "left"]).arg(&sited).succeeds();
    let chain = format!("scale={width}:{height}:{flags}");
    clstream().args(["run", "-f", &chain, "-i"]).arg(sited).arg("-o").arg(&output).succeeds();
    Video::parse(("yuv420p", width, height), &std::fs::read(output).unwrap())
}

#[test]
fn curves_match_zscale_at_either_siting_up_to_the_border() {
    let input = Video::noise(("yuv420p", 96, 64), 1, 64..=192);
    let curves = [
        ("bilinear", "bilinear", (64, 44)),
        ("bicubic", "bicubic:param_a=0:param_b=0.6", (150, 38)),
        ("lanczos+accurate_rnd", "lanczos", (22, 100)),
    ];
    for (flags, filter, (width, height)) in curves {
        let shape = ("yuv420p", width, height);
        let zscale = |site: &str| {
            let sites = format!("chromalin={site}:chromal={site}");
            input.ffmpegs_as(shape, &format!("zscale={width}:{height}:f={filter}:{sites}"))
        };
        let centred = input.ours_as(shape, &format!("scale={width}:{height}:{flags}"), &[]);
        let left = left_sited(&input, (width, height), flags);
        assert!(centred.difference(&zscale("center"), 0) <= 1, "{flags}");
        assert!(left.difference(&zscale("left"), 0) <= 1, "{flags}");
        assert!(left.difference(&centred, 0) > 1, "{flags}");
    }
}

#[test]
fn other_algorithms_and_options_match_ffmpeg() {
    let cases = [
        ("gray", 0..=255, "scale=70x90:flags=neighbor", "zscale=70:90:f=point", (70, 90), 0, 0),
        ("gray", 0..=255, "scale=40:25:area", "scale=40:25:area+accurate_rnd", (40, 25), 0, 1),
        ("gray", 64..=192, "scale=70:90:gauss", "scale=70:90:gauss+accurate_rnd", (70, 90), 5, 1),
        ("gray", 64..=192, "scale=70:90:spline", "scale=70:90:spline+accurate_rnd", (70, 90), 9, 1),
        ("gray", 64..=192, "scale_opencl=w=50", "zscale=50:65:f=bilinear", (50, 65), 0, 1),
        (
            "yuv444p10le",
            256..=768,
            "sws_flags=lanczos;scale=s=61x40:param0=4",
            "zscale=61:40:f=lanczos:param_a=4",
            (61, 40),
            0,
            1,
        ),
    ];
    for (format, values, chain, oracle, (width, height), margin, tolerance) in cases {
        let (input, shape) = (Video::noise((format, 97, 65), 1, values), (format, width, height));
        let difference =
            input.ours_as(shape, chain, &[]).difference(&input.ffmpegs_as(shape, oracle), margin);
        assert!(difference <= tolerance, "{chain} is off by {difference}");
    }
}

#[test]
fn an_axis_that_keeps_its_size_is_not_blurred() {
    let columns = |shape| Video::from_fn(shape, 1, |_, _, x, _| [30, 220][x % 2]);
    let rows = |shape| Video::from_fn(shape, 1, |_, _, _, y| [30, 220][y % 2]);
    let (square, wide, tall) = (("gray", 32, 32), ("gray", 32, 20), ("gray", 20, 32));
    for flags in ["gauss", "bicubic:param0=1:param1=0"] {
        for (input, expected, shape) in
            [(columns(square), columns(wide), wide), (rows(square), rows(tall), tall)]
        {
            let chain = format!("scale={}:{}:{flags}", shape.1, shape.2);
            assert_eq!(input.ours_as(shape, &chain, &[]), expected, "{chain}");
            assert_eq!(input.ffmpegs_as(shape, &chain), expected, "FFmpeg's {chain}");
        }
    }
}

#[test]
fn halving_by_area_keeps_chroma_on_the_left() {
    let input = Video::noise(("yuv420p", 300, 8), 1, 0..=255);
    let ours = left_sited(&input, (150, 4), "area");
    let chroma = &input.frames[0][1];
    for (x, y) in (0..75).flat_map(|x| [(x, 0), (x, 1)]) {
        let column = |x: usize| chroma.at(x, 2 * y) + chroma.at(x, 2 * y + 1);
        let sum = column((2 * x).max(1) - 1) + 4 * column(2 * x) + 3 * column(2 * x + 1);
        assert_eq!(ours.frames[0][1].at(x, y), (sum + 8) / 16, "at {x}, {y}");
    }
}

#[test]
fn halving_by_area_gives_each_blocks_mean() {
    for (format, peak) in [("gray", 255), ("gray16le", 65535)] {
        let (input, shape) = (Video::noise((format, 150, 6), 1, 0..=peak), (format, 75, 3));
        let at = |x, y| input.frames[0][0].at(x, y);
        let sum = |x, y| at(x, y) + at(x + 1, y) + at(x, y + 1) + at(x + 1, y + 1);
        let means = Video::from_fn(shape, 1, |_, _, x, y| (sum(2 * x, 2 * y) + 2) / 4);
        assert_eq!(input.ours_as(shape, "scale=iw/2:-1:area", &[]), means);
    }
}

#[test]
fn range_and_matrix_are_converted_as_by_zscale() {
    let input = Video::noise(("yuv444p", 32, 16), 1, 64..=192);
    let ours =
        input.ours("scale=in_range=pc:out_range=tv:in_color_matrix=bt601:out_color_matrix=bt709");
    assert!(ours.difference(&input.ffmpegs("zscale=rin=full:r=limited:min=170m:m=709"), 0) <= 1);
}

#[test]
fn extreme_ratios_give_the_mean_and_a_flat_picture() {
    let wide = Video::from_fn(("gray16le", 16384, 1), 1, |_, _, x, _| 60001 + 2 * (x as i32 % 2));
    let tall = wide.ours_as(("gray16le", 1, 4096), "scale=1:4096:lanczos", &[]);
    assert!(tall.frames[0][0].values.iter().all(|&value| value == 60002));
    assert_eq!(
        tall.ours_as(("gray16le", 4096, 1), "scale=4096:1", &[]).frames[0][0].values,
        [60002; 4096]
    );
}

#[test]
fn interl_keeps_the_fields_apart() {
    let comb = |shape| Video::from_fn(shape, 1, |_, _, _, y| [30, 220][y % 2]);
    let shape = ("yuv420p", 20, 28);
    assert_eq!(comb(("yuv420p", 32, 48)).ours_as(shape, "scale=20:28:interl=1", &[]), comb(shape));
}

#[test]
fn sizes_and_pixel_shapes_are_ffmpegs() {
    let folder = tempfile::tempdir().unwrap();
    let plain = Video::noise(("gray", 96, 64), 1, 0..=255).save(folder.path());
    let geometry = |y4m: &[u8]| {
        let header = String::from_utf8_lossy(y4m.split(|&byte| byte == b'\n').next().unwrap());
        let fields = header.split(' ').filter(|field| field.starts_with(['W', 'H', 'A']));
        fields.map(str::to_owned).collect::<Vec<_>>()
    };
    for chain in [
        "scale=50:-1",
        "scale=50:-2,scale=-4:ih/5",
        "scale=oh*a:'min(ih,30)',scale=h=ow,scale=0:-1",
        "scale=qcif,scale=-1:-1",
        "scale=75:75:force_original_aspect_ratio=decrease:force_divisible_by=8",
        "scale=75:75:force_original_aspect_ratio=increase:force_divisible_by=8",
        "setdar=2.35,scale=iw*sar:ih",
        "setsar=PI:max=1000",
    ] {
        let chain = format!("setsar=1,{chain}");
        let ours = clstream().args(["run", "-f", &chain, "-o", "-", "-i"]).arg(&plain).succeeds();
        let theirs = ffmpeg()
            .arg("-i")
            .arg(&plain)
            .args(["-vf", &chain, "-f", "yuv4mpegpipe", "-"])
            .succeeds();
        assert_eq!(geometry(&ours.stdout), geometry(&theirs.stdout), "{chain}");
    }
}

#[test]
fn zscale_resizes_as_ffmpegs_does() {
    let input = Video::noise(("yuv420p", 64, 48), 1, 64..=192);
    let linear = "setparams=auto:tv:bt709:bt709:bt709,zscale=t=linear,format=gbrpf32le";
    let gray = Video::from_fn(("yuv444p", 64, 48), 1, |_, c, x, y| {
        if c == 0 { input.frames[0][0].at(x, y) } else { 128 }
    });
    for (input, (width, height), chain) in [
        (&input, (40, 30), "zscale=40:-2:cin=left:c=left"),
        (&input, (96, 64), "zscale=s=96x64:f=spline36:cin=left:c=left"),
        (&input, (40, 30), "zscale=w=40:h=30:f=spline16:cin=left:c=topleft"),
        (&input, (96, 64), "zscale=96:64:f=bicubic:cin=center:c=center"),
        (&input, (64, 48), "zscale=f=lanczos:param_a=4:cin=center:c=left"),
        (&gray, (32, 24), &format!("{linear},zscale=32:24,zscale=t=709:m=709:r=tv,format=yuv444p")),
    ] {
        let shape = (input.shape.0, width, height);
        let difference =
            input.ours_as(shape, chain, &[]).difference(&input.ffmpegs_as(shape, chain), 0);
        assert!(difference <= 1, "{chain}: {difference}");
    }
}
