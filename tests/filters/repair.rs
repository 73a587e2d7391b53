//! `deband`, `cas` and `hqdn3d`.

use super::video::{Shape, Video};

/// A noisy slope with a step in it, so that thresholds are both met and missed.
fn noisy_slope(shape: Shape, frames: usize, peak: i32) -> Video {
    let mut random = fastrand::Rng::with_seed(1);
    Video::from_fn(shape, frames, |frame, _, x, y| {
        let level = (x + y / 2 + frame) as i32 + if x > 40 { 130 } else { -10 };
        (level * peak / 255 + random.i32(0..=peak / 25)).clamp(0, peak)
    })
}

fn assert_matches(input: &Video, chain: &str, tolerance: i32) {
    let theirs = input.ffmpegs(chain);
    assert!(theirs.difference(input, 0) > tolerance + 1, "{chain} does too little to tell");
    let difference = input.ours(chain).difference(&theirs, 0);
    assert!(difference <= tolerance, "{chain} on {:?}: {difference}", input.shape);
}

#[test]
fn deband_matches_ffmpeg() {
    assert_matches(&noisy_slope(("yuv420p", 98, 66), 1, 255), "deband", 0);
    assert_matches(&noisy_slope(("gray16le", 98, 66), 1, 65535), "deband=.05:r=-5:d=2:b=0", 0);
    assert_matches(&noisy_slope(("yuv444p", 98, 66), 1, 255), "deband=r=40:d=-1:coupling=1", 0);
}

#[test]
fn cas_matches_ffmpeg() {
    assert_matches(&noisy_slope(("yuv420p", 98, 66), 1, 255), "cas=0.8", 1);
    assert_matches(&noisy_slope(("yuv420p10le", 98, 66), 1, 1023), "cas=planes=5", 1);
}

#[test]
fn hqdn3d_matches_ffmpeg() {
    assert_matches(&noisy_slope(("yuv420p", 98, 66), 4, 255), "hqdn3d", 0);
    assert_matches(&noisy_slope(("yuv420p10le", 98, 66), 4, 1023), "hqdn3d=9:luma_tmp=20", 0);
}
