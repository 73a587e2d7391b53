//! `crop`, `pad`, the flips, `transpose`, `remap`, `rotate` and `zoompan`.

use super::video::{Shape, Video};
use crate::support::{Run, clstream};

fn assert_matches_ffmpeg(input: &Video, chain: &str, (width, height): (usize, usize)) {
    let shape = (input.shape.0, width, height);
    let ours = input.ours_as(shape, chain, &[]);
    assert_eq!(ours.difference(&input.ffmpegs_as(shape, chain), 0), 0, "{chain} on {shape:?}");
}

pub fn refusal(chain: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let input = Video::noise(("yuv420p", 32, 16), 1, 0..=255).save(folder.path());
    clstream().args(["run", "-o", "null", "-f", chain, "-i"]).arg(input).message(2)
}

#[test]
fn flips_and_turns_match_ffmpeg_at_an_odd_size() {
    let input = Video::noise(("yuv420p", 97, 65), 1, 0..=255);
    for chain in ["hflip", "vflip", "transpose=1:landscape"] {
        assert_matches_ffmpeg(&input, chain, (97, 65));
    }
    for chain in ["transpose", "transpose=clock", "transpose=cclock", "transpose=3:portrait"] {
        assert_matches_ffmpeg(&input, chain, (65, 97));
    }
}

#[test]
fn turned_422_chroma_stays_with_its_luma() {
    // Chroma is a slope over the picture, so any shift shows.
    let slope = |x: usize, y: usize| (100 + 8 * x + 12 * y) as i32;
    let input = Video::from_fn(("yuv422p10le", 32, 24), 1, |_, component, x, y| {
        slope(if component == 0 { x } else { 2 * x }, y)
    });
    let output = input.ours_as(("yuv422p10le", 24, 32), "transpose=clock", &[]);
    let [luma, u, _] = &output.frames[0][..] else { panic!("three planes") };
    for (x, y) in (1..11).flat_map(|x| (0..30).map(move |y| (x, y))) {
        assert_eq!(u.at(x, y), luma.at(2 * x, y), "at ({x}, {y})");
    }
}

#[test]
fn crop_and_pad_match_ffmpeg() {
    let input = Video::noise(("yuv420p", 96, 64), 6, 0..=255);
    for (chain, size) in [
        ("crop=51:ow/2", (50, 26)),
        ("crop=33:21:5:7:exact=1", (33, 21)),
        ("crop=40:30:x=n*13.5-10:y=x/4+t*100", (40, 30)),
        ("pad=131:81:7:9:red", (130, 80)),
        ("setsar=1,pad=aspect=1:x=-1:y=-1:color=0x336699", (96, 96)),
        ("pad=ih*2:0:(ow-iw)/2", (128, 64)),
    ] {
        assert_matches_ffmpeg(&input, chain, size);
    }
}

#[test]
fn padding_to_an_even_size_keeps_every_pixel() {
    let input = Video::noise(("yuv420p", 17, 9), 1, 0..=255);
    let chain = "pad=ceil(iw/2)*2:ceil(ih/2)*2";
    let padded = input.ours_as(("yuv420p", 18, 10), chain, &[]);
    assert_eq!(padded.frames[0][0].at(17, 9), 16);
    assert_eq!(padded.ours_as(input.shape, "crop=17:9:0:0:exact=1", &[]), input);
}

#[test]
fn the_pixel_aspect_follows_the_picture() {
    let folder = tempfile::tempdir().unwrap();
    let input = Video::noise(("yuv420p", 32, 16), 1, 0..=255).save(folder.path());
    for (chain, aspect) in
        [("crop=16:16:keep_aspect=1", " A2:1"), ("crop=16:16:keep_aspect=1,transpose", " A1:2")]
    {
        let run = clstream().args(["run", "-o", "-", "-f", chain, "-i"]).arg(&input).succeeds();
        let header = String::from_utf8_lossy(&run.stdout[..60]).into_owned();
        assert!(header.contains(aspect), "{chain}: {header}");
    }
}

#[test]
fn a_rectangle_that_cannot_be_is_refused() {
    for (chain, reason) in [
        ("crop=40:8", "room for 1 to 32"),
        ("crop=h=0/0", "room for 1 to 16"),
        ("crop=8:8:x=x+1", "its own value"),
        ("pad=30", "from the picture's 32"),
        ("pad=aspect=1e9", "to 16384"),
        ("rotate=1:ow=oh:oh=ow", "from 1 to 16384"),
        ("zoompan=z=0/0", "not finite"),
    ] {
        let message = refusal(chain);
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn remap_matches_ffmpeg_and_names_a_wrong_map() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, header: &str, entry: fn(usize) -> usize| {
        let entries: String = (0..40 * 30).map(|index| format!("{} ", entry(index))).collect();
        std::fs::write(folder.path().join(name), format!("P2 {header}\n{entries}")).unwrap();
        folder.path().join(name).display().to_string()
    };
    let x = write("x.pgm", "40 30 65535", |index| index * 7 % 36);
    let y = write("y.pgm", "40 30 65535", |index| index / 60);

    let input = Video::noise(("yuv444p", 32, 16), 1, 0..=255);
    let shape = ("yuv444p", 40, 30);
    let theirs =
        input.ffmpegs_as(shape, &format!("movie={x}[x];movie={y}[y];[in][x][y]remap=fill=white"));
    assert_eq!(input.ours_as(shape, &format!("remap=xmap={x}:ymap={y}:fill=white"), &[]), theirs);

    for (options, reason) in [
        (format!("xmap={x}"), "name both maps"),
        (
            format!("xmap={x}:ymap={}", write("tall.pgm", "30 40 65535", |_| 0)),
            "is 30x40, and `xmap` is 40x30",
        ),
        (
            format!("xmap={}:ymap={y}", write("shallow.pgm", "40 30 255", |_| 0)),
            "must be 16-bit gray",
        ),
    ] {
        let message = refusal(&format!("remap={options}"));
        assert!(message.contains(reason), "{message}");
    }
}

/// Waves with no sharp edge, which differ from frame to frame.
fn waves(shape: Shape, frames: usize) -> Video {
    Video::from_fn(shape, frames, |frame, component, x, y| {
        let phase = (frame + component) as f64;
        (128.0 + 50.0 * (x as f64 / 7.0 + phase).sin() + 50.0 * (y as f64 / 9.0).cos()) as i32
    })
}

#[test]
fn rotate_matches_ffmpeg() {
    let input = Video::noise(("yuv420p", 96, 64), 1, 0..=255);
    assert_matches_ffmpeg(&input, "rotate=PI/2:ih:iw", (64, 96));
    assert_matches_ffmpeg(&input, "rotate=PI:bilinear=0", (96, 64));

    // FFmpeg rounds down. In the first pixel outside the top and left edges, it also interpolates
    // between the wrong two.
    let input = waves(("yuv420p", 96, 64), 3);
    let (shape, chain) = (("yuv420p", 40, 40), "rotate=0.3+n:40:ow");
    assert!(input.ours_as(shape, chain, &[]).difference(&input.ffmpegs_as(shape, chain), 0) <= 1);
    let (shape, chain) = (("yuv420p", 115, 102), "rotate=0.5:rotw(0.5):roth(0.5):red");
    let psnr = input.ours_as(shape, chain, &[]).psnr(&input.ffmpegs_as(shape, chain));
    assert!(psnr > 48.0, "{psnr}");
}

#[test]
fn a_clear_fill_lets_the_picture_under_it_show() {
    let input = Video::from_fn(("yuv420p", 32, 32), 1, |_, _, _, _| 100);
    let luma = &input.ours("[0]negate,rotate=PI/4:c=none[top];[0][top]overlay").frames[0][0];
    assert_eq!([luma.at(0, 0), luma.at(16, 16)], [100, 155]);
}

#[test]
fn zoompan_matches_ffmpeg_where_its_window_is_whole_pixels() {
    let (input, shape) = (waves(("yuv444p", 120, 60), 3), ("yuv444p", 64, 48));
    for chain in [
        "zoompan=z=zoom+1:x=px+2*frame+in:y=y+on:d=3-in:s=64x48",
        "zoompan=z=pzoom+0.5:x=(iw-iw/zoom)/2:y=in_time*100+pduration:d=1:s=64x48:fps=30",
    ] {
        let (ours, theirs) = (input.ours_as(shape, chain, &[]), input.ffmpegs_as(shape, chain));
        // At the window's edge we read the pixels beyond it, where FFmpeg repeats the last.
        let difference = ours.difference(&theirs, 4);
        assert!(difference <= 1, "{chain} is {difference} off");
    }
}

#[test]
fn zoompan_makes_a_clip_of_a_still_and_moves_without_jitter() {
    let spot = Video::from_fn(("rgb24", 96, 64), 1, |_, _, x, y| {
        (250.0 * (-(x as f64 - 29.5).hypot(y as f64 - 31.5).powi(2) / 30.0).exp()) as i32
    });
    let chain = "zoompan=z=zoom+0.004:x=(iw-iw/zoom)/2:y=(ih-ih/zoom)/2:d=20:s=96x64";
    let clip = spot.ours(chain);
    assert_eq!(clip.frames.len(), 20);
    for (frame, step) in clip.frames.iter().zip(1..) {
        let values = frame[0].values.iter().map(|&value| f64::from(value));
        let moment: f64 = values.clone().zip((0..96).cycle()).map(|(v, x)| v * f64::from(x)).sum();
        let error = moment / values.sum::<f64>() - (47.5 - 18.0 * (1.0 + 0.004 * f64::from(step)));
        assert!(error.abs() < 0.03, "frame {step} is {error} pixels off");
    }
}
