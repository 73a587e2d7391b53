//! The filters that blur, sharpen or find edges.

use super::video::{Plane, Video};
use crate::support::{Run, clstream};

fn assert_near_ffmpeg(input: &Video, chain: &str, margin: usize, tolerance: i32) {
    let difference = input.ours(chain).difference(&input.ffmpegs(chain), margin);
    assert!(difference <= tolerance, "{chain} on {:?} is off by {difference}", input.shape);
}

fn noise_at_two_depths() -> [Video; 2] {
    [("yuv420p", 255), ("yuv420p10le", 1023)]
        .map(|(format, peak)| Video::noise((format, 97, 65), 1, 0..=peak))
}

#[test]
fn edge_filters_match_ffmpeg_inside_the_border() {
    let input = Video::noise(("yuv420p", 97, 65), 1, 0..=255);
    for chain in ["sobel=11:0.25:3", "prewitt=planes=1", "roberts=planes=1:scale=2"] {
        assert_near_ffmpeg(&input, chain, 1, 1);
    }
}

#[test]
fn unsharp_equals_ffmpeg_up_to_the_border() {
    // At 10 bits FFmpeg 5.1 applies only 1/256 of the amount.
    let input = Video::noise(("yuv420p", 97, 65), 1, 0..=255);
    for chain in ["unsharp", "unsharp=3:9:5:ca=-0.6"] {
        assert_near_ffmpeg(&input, chain, 0, 0);
    }
}

#[test]
fn avgblur_equals_ffmpeg_up_to_the_border() {
    for input in noise_at_two_depths() {
        for chain in ["avgblur=2:1:4", "avgblur=6:5:13"] {
            assert_near_ffmpeg(&input, chain, 0, 0);
        }
    }
}

#[test]
fn boxblur_matches_ffmpeg_inside_the_border() {
    let input = Video::generated("testsrc2", ("yuv420p", 160, 120), 1);
    for (chain, margin) in [("boxblur", 4), ("boxblur=min(h\\,w)/20:3:cr=cw/40:cp=1", 18)] {
        assert_near_ffmpeg(&input, chain, margin, 1);
    }
}

#[test]
fn median_equals_ffmpeg() {
    for input in noise_at_two_depths() {
        for chain in ["median", "median=2:percentile=0.25", "median=9:5:4:0.7"] {
            assert_near_ffmpeg(&input, chain, 9, 0);
        }
    }
}

#[test]
fn the_widest_median_counts_without_overflow() {
    let input = Video::from_fn(("gray", 600, 20), 1, |_, _, x, _| if x < 520 { 30 } else { 200 });
    assert_eq!(input.ours("median=127"), input);
}

#[test]
fn opencl_names_match_ffmpegs_opencl_filters() {
    let input = Video::noise(("yuv420p", 96, 64), 1, 0..=255);
    let filters = [
        ("sobel_opencl=1:0.5:-10", 0),
        ("unsharp_opencl=lx=7.5:ly=7.5:la=1.5", 0),
        ("avgblur_opencl=10", 10),
        ("boxblur_opencl=2:2", 4),
    ];
    for (filter, margin) in filters {
        let difference = input.ours(filter).difference(&input.ffmpegs_opencl(filter), margin);
        assert!(difference <= 1, "{filter} is off by {difference}");
    }
}

/// Blurs each row with an exact Gaussian and transposes, so that a second call blurs the columns.
fn blur_and_transpose(rows: &[Vec<f64>], sigma: f64) -> Vec<Vec<f64>> {
    let radius = (6.0 * sigma) as i32;
    let curve: Vec<_> =
        (-radius..=radius).map(|i| (i, (-0.5 * (f64::from(i) / sigma).powi(2)).exp())).collect();
    let total: f64 = curve.iter().map(|(_, weight)| weight).sum();
    let width = rows[0].len() as i32;
    let blurred = |row: &[f64], x: i32| {
        let terms =
            curve.iter().map(|(i, weight)| weight * row[(x + i).clamp(0, width - 1) as usize]);
        terms.sum::<f64>() / total
    };
    (0..width).map(|x| rows.iter().map(|row| blurred(row, x)).collect()).collect()
}

#[test]
fn gblur_is_a_true_gaussian_at_any_sigma() {
    for (format, peak) in [("gray", 255), ("gray16le", 65535)] {
        let checks = |_, _, x: usize, y: usize| peak * ((x / 13 + y / 21) % 2) as i32;
        let input = Video::from_fn((format, 48, 36), 1, checks);
        let Plane { width, values, .. } = &input.frames[0][0];
        let rows: Vec<Vec<f64>> =
            values.chunks(*width).map(|row| row.iter().map(|&v| v.into()).collect()).collect();
        for sigma in [0.5, 3.0, 6.0, 25.0, 1024.0] {
            let truth = blur_and_transpose(&blur_and_transpose(&rows, sigma), sigma);
            let truth = Video::from_fn(input.shape, 1, |_, _, x, y| truth[y][x].round() as i32);
            let difference = input.ours(&format!("gblur={sigma}")).difference(&truth, 0);
            assert!(difference <= 1, "sigma {sigma} on {format} is off by {difference}");
        }
    }
}

#[test]
fn a_flat_picture_stays_flat() {
    let chain = "gblur=3,gblur=200,avgblur=3,avgblur=1024,boxblur=4095:1,unsharp=23:23:5";
    for (format, value) in [("gray", 255), ("gray", 77), ("gray16le", 65535), ("gray16le", 40001)] {
        let input = Video::from_fn((format, 40, 20), 1, |_, _, _, _| value);
        assert_eq!(input.ours(chain), input, "{format} {value}");
    }
}

#[test]
fn impossible_options_are_refused_by_name() {
    let refusals = [
        ("unsharp=4", "must be odd"),
        ("boxblur=cr=-w", "chroma_radius"),
        ("boxblur=0/0", "luma_radius"),
        ("bilateral=500:0.001", "raise `sigmaR`"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let input = Video::noise(("yuv420p", 16, 16), 1, 0..=255).save(folder.path());
    for (chain, advice) in refusals {
        let message =
            clstream().args(["run", "-f", chain, "-o", "null", "-i"]).arg(&input).message(2);
        assert!(message.contains(advice), "{chain}: {message}");
    }
}
