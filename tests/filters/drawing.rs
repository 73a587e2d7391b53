//! The filters that draw on the picture, or hide a part of it.

use std::collections::HashSet;

use super::geometry::refusal;
use super::video::Video;
use crate::files::folder::{Folder, assert_says};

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

#[test]
fn boxes_and_grids_match_ffmpeg() {
    let input = Video::noise(("yuva420p", 66, 38), 1, 0..=255);
    let opaque = "drawbox=x=(iw-w)/2:y=3:w=31:h=w/2:c=red,drawbox=-4:25:21:fill:teal@0.3:fill:1,\
        drawgrid=3:-1:iw/3:9:invert:2";
    assert_near_ffmpeg(&input, opaque, 0);
    // FFmpeg rounds down at each of the four times that it blends a chroma sample.
    assert_near_ffmpeg(&input, "drawbox=5:3:41:27:yellow@0.4:6", 3);
}

#[test]
fn delogo_matches_ffmpeg_and_also_works_in_a_corner() {
    let input = Video::noise(("yuv420p", 66, 38), 3, 0..=255);
    assert_near_ffmpeg(&input, "delogo=4+n:3:40-n*3:20+n,delogo=50:26:9:8:1", 1);

    let flat = |logo| {
        Video::from_fn(("gray", 32, 16), 1, |_, _, x, y| if x >= 20 && y < 6 { logo } else { 90 })
    };
    assert_eq!(flat(255).ours("delogo=iw-12:0:12:6"), flat(90));
}

#[test]
fn vignette_matches_ffmpeg() {
    let input = Video::noise(("gray", 66, 38), 3, 0..=255);
    assert_near_ffmpeg(&input, "vignette", 1);
    assert_near_ffmpeg(&input, "vignette=PI/4+n/5:w/3:h-t*99:eval=frame:aspect=16/9", 1);
    assert_near_ffmpeg(&input, "vignette=mode=backward:dither=0", 1);
    // FFmpeg takes 127 for neutral chroma.
    assert_near_ffmpeg(&Video::noise(("yuv420p", 66, 38), 1, 0..=255), "vignette=PI/4", 2);
}

#[test]
fn pixelize_matches_ffmpeg() {
    let input = Video::noise(("yuv420p", 67, 39), 1, 0..=255);
    for chain in ["pixelize", "pixelize=7:5:min:1,pixelize=w=3:h=20:m=max:p=6"] {
        assert_near_ffmpeg(&input, chain, 0);
    }
}

/// Returns the standard deviation of a component in the last frame, and its correlations with the
/// samples two to the right, in the row below, and in the frame before.
fn statistics(video: &Video, component: usize) -> [f64; 4] {
    let [.., before, last] = &video.frames[..] else { panic!("two frames") };
    let (before, last, width) = (&before[component].values, &last[component].values, video.shape.1);
    let mean = f64::from(last.iter().sum::<i32>()) / last.len() as f64;
    let covariance = |other: &[i32]| {
        let product = |(&a, &b)| (f64::from(a) - mean) * (f64::from(b) - mean);
        last.iter().zip(other).map(product).sum::<f64>() / other.len() as f64
    };
    let variance = covariance(last);
    let [right, below, earlier] = [&last[2..], &last[width..], before].map(covariance);
    [variance.sqrt(), right / variance, below / variance, earlier / variance]
}

#[test]
fn noise_has_the_statistics_of_ffmpegs() {
    let input = Video::from_fn(("yuv444p", 1024, 64), 8, |_, _, _, _| 100);
    for chain in ["noise=alls=20:c1f=t+u:c2f=p", "noise=c0s=4:c0f=t:c1s=60:c1f=a:c2s=50:c2f=a+t"] {
        let (ours, theirs) = (input.ours(chain), input.ffmpegs(chain));
        for component in 0..3 {
            let [ours, theirs] = [&ours, &theirs].map(|video| statistics(video, component));
            let is_near = (ours[0] / theirs[0] - 1.0).abs() < 0.05
                && (1..4).all(|index| (ours[index] - theirs[index]).abs() < 0.1);
            assert!(is_near, "{chain}, component {component}: {ours:?}, not {theirs:?}");
        }
    }
}

/// Whether a ray from the point crosses the outline an odd number of times.
fn is_inside(corners: &[(f64, f64)], (x, y): (f64, f64)) -> bool {
    let edges = corners.iter().zip(corners.iter().cycle().skip(1));
    let crosses = |&(a, b): &(&(f64, f64), &(f64, f64))| {
        (a.1 > y) != (b.1 > y) && x < a.0 + (b.0 - a.0) * (y - a.1) / (b.1 - a.1)
    };
    edges.filter(crosses).count() % 2 == 1
}

#[test]
fn a_mask_fills_every_sample_that_it_touches_and_no_other() {
    let shapes: [&[(f64, f64)]; 3] = [
        &[(0.11, 0.13), (0.33, 0.13), (0.33, 0.4), (0.11, 0.4)],
        &[(0.5, -0.1), (1.1, 0.3), (0.7, 0.42), (0.93, 0.9), (0.45, 0.6)],
        &[(0.02, 0.7), (0.4, 0.97), (0.02, 0.71)],
    ];
    let chain = "mask=0.11 0.13 0.22 0.27|0.5 -0.1 1.1 0.3 0.7 0.42 0.93 0.9 0.45 0.6|\
        '0.02,0.7 0.4,0.97 0.02,0.71':color=white";
    let output = Video::from_fn(("yuv420p", 67, 39), 1, |_, _, _, _| 50).ours(chain);
    // A chroma sample's block is touched if its centre is inside, or a point of an outline is in it.
    let block_of = |x: f64, y: f64| ((x * 33.5).floor() as i32, (y * 19.5).floor() as i32);
    let mut outlines = HashSet::new();
    for (a, b) in shapes.iter().flat_map(|it| it.iter().zip(it.iter().cycle().skip(1))) {
        let parts = (0..=10_000).map(|step| f64::from(step) / 1e4);
        outlines.extend(parts.map(|it| block_of(a.0 + (b.0 - a.0) * it, a.1 + (b.1 - a.1) * it)));
    }
    let expected = Video::from_fn(output.shape, 1, |_, component, x, y| {
        let (x, y) = if component == 0 { (x / 2, y / 2) } else { (x, y) };
        let centre = ((x as f64 + 0.5) / 33.5, (y as f64 + 0.5) / 19.5);
        let is_touched = outlines.contains(&(x as i32, y as i32))
            || shapes.iter().any(|shape| is_inside(shape, centre));
        if is_touched { [235, 128, 128][component] } else { 50 }
    });
    assert_eq!(output, expected);
}

#[test]
fn a_blurred_or_pixelated_region_shows_no_detail_at_any_size() {
    for (side, mode) in [(48, "blur"), (384, "blur"), (384, "pixelate")] {
        // Two checkerboards of 12 squares a side, each the other's negative, on a slope.
        let input = Video::from_fn(("yuv420p", side, side), 2, |frame, component, x, y| {
            let side = if component == 0 { side } else { side / 2 };
            (20 + 100 * ((x * 12 / side + y * 12 / side + frame) % 2) + x * 100 / side) as i32
        });
        let output = input.ours(&format!("mask=0 0 1 1:{mode}"));
        assert_eq!(output.frames[0], output.frames[1], "{mode} at {side}");
        let luma = &output.frames[0][0];
        assert!(luma.at(side - 1, 0) - luma.at(0, 0) > 75, "the slope stays");
    }
}

#[test]
fn a_region_inside_another_shows_no_more() {
    let input = Video::noise(("yuv420p", 128, 128), 1, 0..=255);
    assert_eq!(
        input.ours("mask=0 0 1 1|0.3 0.3 0.4 0.4:pixelate"),
        input.ours("mask=0 0 1 1:pixelate")
    );
}

#[test]
fn a_mask_leaves_out_the_cover_picture() {
    let folder = Folder::with_clip();
    folder.ffmpeg("-i in.mp4 -frames:v 1 a.png");
    folder.ffmpeg("-i in.mp4 -i a.png -map 0:v -map 1 -c copy -disposition:v:1 attached_pic a.mp4");
    folder.run("-i a.mp4 -o kept.mp4");
    assert_says(
        &folder.run("-i a.mp4 -f 'mask=0 0 1 1' -o hidden.mp4"),
        "cover picture is left out",
    );
    let tracks = |name| folder.ffprobe(name, "-show_streams")["streams"].as_array().unwrap().len();
    assert_eq!(["kept.mp4", "hidden.mp4"].map(tracks), [2, 1]);
}

#[test]
fn a_random_number_is_one_for_each_frame() {
    let input = Video::from_fn(("yuv444p", 16, 16), 12, |_, _, _, _| 200);
    let frames = input.ours("vignette='PI/5+random(1)*PI/8':eval=frame:dither=0").frames;
    assert!(frames.iter().all(|planes| planes[1] == planes[2]));
    assert!(HashSet::<i32>::from_iter(frames.iter().map(|it| it[0].at(3, 3))).len() > 6);
}

#[test]
fn wrong_options_are_refused_with_the_cause() {
    for (chain, reason) in [
        ("mask", "say what to hide"),
        ("mask=regions=", "region 1 has 0 numbers"),
        ("mask=0 0 1 1|10 10 64 48", "region 2 has 10, but takes fractions"),
        ("mask=0 0 1 1 0.5", "has 5 numbers"),
        ("mask=0.5 0.5 -0.1 0.2", "a width and a height above 0"),
        ("mask=0.1:0.1:0.5:0.5", "not colons"),
        ("mask=0.1 0.1 0.3 0.3 0.6 0.5 0.3 0.3", "Put `|` between regions"),
        ("mask=0.1 0.1 0.9 0.1 0.1 0.9 0.9 0.9", "meets itself"),
        ("mask=0.1 0.1 0.9 0.9 0.5 0.5", "meets itself"),
        ("mask=0 0 0.1 0.1:regions=0.5 0.5 0.1 0.1", "given twice"),
        ("mask=0 0 1 1:color=black@0.9", "translucent"),
        ("delogo=x=1:y=1:w=4", "place and size"),
        ("delogo=40:1:4:4", "outside the picture"),
        ("drawbox=w=h:h=w", "depend on itself"),
        ("noise=allf=t+x", "no flag `x`"),
    ] {
        let message = refusal(chain);
        assert!(message.contains(reason), "{message}");
    }
}
