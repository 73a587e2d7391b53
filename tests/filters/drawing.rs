//! The filters that draw on the picture, or hide a part of it.

use super::video::Video;

fn assert_near_ffmpeg(input: &Video, chain: &str, tolerance: i32) {
    let difference = input.ours(chain).difference(&input.ffmpegs(chain), 0);
    assert!(difference <= tolerance, "{chain} on {:?} is {difference} off", input.shape);
}

#[test]
fn fade_matches_ffmpeg_by_frame_and_by_time() {
    // FFmpeg rounds the times to its time base, which is a frame here.
    for (format, chain) in [
        ("yuv420p", "fade=in:1:4,fade=out:st=0.2:d=0.12"),
        ("yuv420p", "fade=in:s=1:d=0.12,fade=out:st=0.2:n=3"),
        ("rgba", "fade=in:0:4,fade=out:4:3:c=orange,format=rgba"),
        ("yuva420p", "fade=out:d=0.32:alpha=1"),
    ] {
        assert_near_ffmpeg(&Video::noise((format, 34, 18), 10, 0..=255), chain, 1);
    }
}
