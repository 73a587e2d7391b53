//! `colorkey`, `chromakey` and `overlay`.

use super::video::Video;
use crate::support::{Run, clstream};

#[test]
fn keys_match_ffmpeg() {
    let rgba = Video::noise(("rgba", 97, 65), 1, 0..=255);
    for chain in ["colorkey=green:0.3:0.1", "colorkey=0x40c080:0.25"] {
        assert!(rgba.ours(chain).difference(&rgba.ffmpegs(chain), 0) <= 1, "{chain}");
    }
    let twin = "colorkey_opencl=green:0.5:0.2";
    assert!(rgba.ours(twin).difference(&rgba.ffmpegs_opencl(twin), 0) <= 1);

    let (yuv, keyed) = (Video::noise(("yuv420p", 96, 64), 1, 0..=255), ("yuva420p", 96, 64));
    for chain in ["chromakey=0x00ff00:0.2:0.15", "chromakey=0x506070:0.25:yuv=1"] {
        let ours = yuv.ours_as(keyed, chain, &[]);
        assert!(ours.difference(&yuv.ffmpegs_as(keyed, chain), 1) <= 1, "{chain}");
    }
}

/// Returns an image of one colour, with alpha that changes from each pixel to the next.
fn logo() -> Video {
    let pixel = |x, y| [200, 60, 90, (x * 37 + y * 11) as i32 % 256];
    Video::from_fn(("rgba", 24, 16), 1, |_, component, x, y| {
        if component == 3 && (x > 21 || y > 13) { 0 } else { pixel(x, y)[component] }
    })
}

#[test]
fn overlay_matches_ffmpeg_wherever_the_image_lies() {
    let folder = tempfile::tempdir().unwrap();
    let path = logo().save(folder.path()).display().to_string();
    let input = Video::noise(("yuv420p", 96, 64), 3, 60..=190);
    let places = ["x=W-w-10:y=11", "x=-7:y=H-h/2", "x=W+5:y=-1e9", "x=t*1000+1:y=x/4-3"];
    // FFmpeg's automatic conversion would dither the image's colour.
    let exact = "format=gbrap,zscale=m=170m:r=tv,format=yuva420p";
    for place in places {
        let ours = input.ours(&format!("overlay=file={path}:{place}"));
        let theirs =
            input.ffmpegs(&format!("movie={path},{exact}[logo];[in][logo]overlay={place}"));
        assert!(ours.difference(&theirs, 0) <= 1, "{place}");
    }
}

#[test]
fn an_image_behind_shows_where_the_key_was() {
    let folder = tempfile::tempdir().unwrap();
    let shape = ("rgba", 40, 20);
    let beach = Video::noise(("rgb24", 40, 20), 1, 0..=255);
    let studio =
        Video::from_fn(shape, 1, |_, c, x, _| [[0, 255, 0, 255], [200, 90, 80, 255]][x / 20][c]);
    let expected = Video::from_fn(shape, 1, |_, c, x, y| {
        if x < 20 && c < 3 { &beach } else { &studio }.frames[0][c].at(x, y)
    });
    let behind = format!("overlay=file={}:behind=1", beach.save(folder.path()).display());
    assert_eq!(studio.ours(&format!("colorkey=lime:0.1,{behind}")), expected);

    let opaque = Video::noise(("yuv420p", 8, 8), 1, 0..=255).save(folder.path());
    let message =
        clstream().args(["run", "-o", "null", "-f", &behind, "-i"]).arg(opaque).message(2);
    assert!(message.contains("Put `chromakey` or `colorkey` first"), "{message}");
}

#[test]
fn white_on_hdr_video_is_reference_white() {
    let folder = tempfile::tempdir().unwrap();
    let white = Video::from_fn(("rgb24", 8, 8), 1, |_, _, _, _| 255).save(folder.path());
    let (input, chain) = (
        Video::noise(("yuv420p10le", 8, 8), 1, 64..=940),
        format!("overlay=file={}", white.display()),
    );
    for (tags, code) in [("bt2020,pq", 573), ("bt2020,hlg", 721)] {
        let expected = Video::from_fn(input.shape, 1, |_, c, _, _| if c == 0 { code } else { 512 });
        assert_eq!(input.ours_as(input.shape, &chain, &["--input-color", tags]), expected);
    }
}
