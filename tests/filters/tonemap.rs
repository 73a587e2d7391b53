//! `tonemap`.

use std::process::Command;

use super::video::{Shape, Video};
use crate::support::{Run, clstream};

const HDR: Shape = ("yuv420p10le", 192, 128);
const SDR: Shape = ("yuv420p", HDR.1, HDR.2);

/// Every hue, from black at the top to about 1000 nits, with some grain.
fn scene(brightest: f64) -> Video {
    let mut random = fastrand::Rng::with_seed(1);
    Video::from_fn(HDR, 1, |_, component, x, y| {
        let (angle, radius) = (x as f64 / 15.0, y as f64 * 1.2);
        let value = match component {
            0 => 64.0 + 876.0 * brightest * y as f64 / HDR.2 as f64,
            1 => 512.0 + radius * angle.cos(),
            _ => 512.0 + radius * angle.sin() * 0.6,
        };
        value as i32 + random.i32(-2..=2)
    })
}

fn tagged(transfer: &str, chain: &str) -> String {
    format!("setparams=color_primaries=bt2020:color_trc={transfer}:colorspace=bt2020nc,{chain}")
}

fn recipe(tonemap: &str) -> String {
    format!(
        "zscale=t=linear:npl=100,format=gbrpf32le,zscale=p=bt709,{tonemap},\
         zscale=t=bt709:m=bt709:r=tv,format=yuv420p"
    )
}

#[test]
fn ffmpegs_curves_match_the_zscale_chain() {
    let cases = [
        ("smpte2084", 0.7, "hable:desat=0"),
        ("smpte2084", 0.7, "reinhard:param=0.4:desat=0"),
        ("smpte2084", 0.7, "mobius:desat=1.5"),
        ("arib-std-b67", 0.85, "hable:desat=0"),
        ("arib-std-b67", 0.85, "mobius:desat=0"),
    ];
    for (transfer, brightest, curve) in cases {
        let (input, filter) = (scene(brightest), format!("tonemap={curve}:peak=10"));
        let ours = input.ours_as(SDR, &tagged(transfer, &filter), &[]);
        let psnr = ours.psnr(&input.ffmpegs_as(SDR, &tagged(transfer, &recipe(&filter))));
        assert!(psnr >= 40.0, "{transfer} {curve}: {psnr} dB");
    }
}

#[test]
fn pasted_recipes_give_ffmpegs_picture() {
    let input = scene(0.7);
    for (transfer, chain) in [
        ("smpte2084", &*recipe("tonemap=tonemap=hable:desat=0")),
        ("arib-std-b67", &recipe("tonemap=reinhard")),
        ("smpte2084", "zscale=transfer=linear,tonemap=clip,zscale=transfer=bt709,format=yuv420p"),
        (
            "smpte2084",
            "zscale=t=linear:npl=250,tonemap=mobius:desat=0:peak=5,\
             zscale=p=709:t=709:m=709:r=limited:d=error_diffusion,format=yuv420p",
        ),
    ] {
        let chain = tagged(transfer, chain);
        let psnr = input.ours_as(SDR, &chain, &[]).psnr(&input.ffmpegs_as(SDR, &chain));
        assert!(psnr >= 48.0, "{chain}: {psnr} dB");
    }
}

#[test]
fn the_default_keeps_highlights_apart() {
    // 300, 400, 500, 650 and 800 nits.
    let signals = [609, 636, 657, 682, 701];
    let input = Video::from_fn(HDR, 1, |_, c, x, _| if c == 0 { signals[x / 40] } else { 512 });
    let ours = input.ours_as(SDR, &tagged("smpte2084", "tonemap=dither=none"), &[]);
    let levels = [0, 40, 80, 120, 160].map(|x| ours.frames[0][0].at(x, 0));
    assert!(levels.is_sorted_by(|a, b| a + 4 <= *b) && levels[4] <= 230, "{levels:?}");
}

#[test]
fn colours_beyond_the_gamut_stay_apart_and_keep_their_hue_and_luminance() {
    // Two dim greens in BT.2020, which both have negative red in BT.709.
    let greens = [[60, 110, 60], [20, 110, 20]];
    let input = Video::from_fn(("rgb24", 2, 1), 1, |_, c, x, _| greens[x][c]);
    let light = |chain| {
        let ours =
            input.ours_as(input.shape, chain, &["--input-color", "primaries=bt2020,transfer=pq"]);
        [0, 1].map(|x| [0, 1, 2].map(|c| (f64::from(ours.frames[0][c].at(x, 0)) / 255.0).powf(2.4)))
    };
    assert_eq!(light("tonemap=bt2390:gamut=clip").map(|[red, ..]| red), [0.0; 2]);
    let [pale, deep] = light("tonemap=bt2390");
    assert!(pale[0] > deep[0] && deep[0] > 0.0, "{pale:?} {deep:?}");
    // By the standards' formulas, the deep one has 30.9 nits, and its blue is 0.283 of the way from
    // its red to its green.
    let [red, green, blue] = deep;
    let nits = 203.0 * (0.2126 * red + 0.7152 * green + 0.0722 * blue);
    assert!(
        (nits - 30.9).abs() < 0.5 && ((blue - red) / (green - red) - 0.283).abs() < 0.01,
        "{nits} {deep:?}"
    );
}

#[test]
fn the_default_keeps_mid_gray_and_takes_the_peak_to_white() {
    // Black, 18% gray (26 nits) and 1000 nits in PQ. On a 203-nit display, 26 nits is code 109.
    let (signals, expected) = ([64, 397, 723], [16, 109, 235]);
    let input = Video::from_fn(HDR, 1, |_, c, x, _| if c == 0 { signals[x / 64] } else { 512 });
    let wanted = Video::from_fn(SDR, 1, |_, c, x, _| if c == 0 { expected[x / 64] } else { 128 });
    let ours = input.ours_as(SDR, "tonemap", &["--input-color", "bt2020,pq"]);
    assert!(
        ours.difference(&wanted, 0) <= 1,
        "{:?}",
        [0, 64, 128].map(|x| ours.frames[0][0].at(x, 0))
    );
}

#[test]
fn rgb_and_gray_become_bt709_yuv_in_the_asked_range() {
    // The `clip` curve takes PQ's brightest red and white to SDR's. By BT.601, red's luma would be
    // 81 or 76.
    let cases = [
        ("rgb24", [255, 0, 0], "tv", [63, 102, 240]),
        ("rgb24", [255, 0, 0], "pc", [54, 99, 255]),
        ("gray", [255; 3], "tv", [235, 128, 128]),
        ("gray", [255; 3], "pc", [255, 128, 128]),
    ];
    let shape = ("yuv444p", 16, 16);
    for (format, pixel, range, expected) in cases {
        let input = Video::from_fn((format, 16, 16), 1, |_, c, _, _| pixel[c]);
        let chain = format!("tonemap_opencl=clip:r={range}:format=yuv444p");
        let ours = input.ours_as(shape, &chain, &["--input-color", "primaries=bt709,transfer=pq"]);
        let expected = Video::from_fn(shape, 1, |_, c, _, _| expected[c]);
        assert!(ours.difference(&expected, 0) <= 1, "{format}, {range}");
    }
}

#[test]
fn sdr_passes_unchanged() {
    let input = scene(1.0);
    assert_eq!(input.ours("tonemap"), input);
}

#[test]
fn an_encoded_file_is_tagged_as_8_bit_bt709() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (scene(0.9).save(folder.path()), folder.path().join("out.mp4"));
    let mut run = clstream();
    run.args(["run", "-f", "tonemap", "--input-color", "bt2020,hlg", "-i"]).arg(input);
    run.arg("-o").arg(&output).succeeds();
    let fields = "stream=pix_fmt,color_range,color_space,color_transfer,color_primaries";
    let mut probe = Command::new("ffprobe");
    let tags =
        probe.args(["-show_entries", fields, "-of", "csv=p=0"]).arg(output).succeeds().stdout;
    assert_eq!(String::from_utf8_lossy(&tags).trim(), "yuv420p,tv,bt709,bt709,bt709");
}
