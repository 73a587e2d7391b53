//! `normalize`, `grayconv` and `focus`.

use serde_json::{Value, json};

use super::video::Video;
use crate::support::{Run, clstream};

/// A gray clip of one row a frame.
fn rows(format: &'static str, frames: &[&[i32]]) -> Video {
    Video::from_fn((format, frames[0].len(), 1), frames.len(), |frame, _, x, _| frames[frame][x])
}

#[test]
fn each_norm_gives_opencvs_values() {
    let input = rows("gray", &[&[10, 20, 20, 40]]);
    for (options, expected) in [
        ("minmax:200:50", [50, 100, 100, 200]),
        ("inf:10", [2, 5, 5, 10]),
        ("l1:180", [20, 40, 40, 80]),
        ("l2:150", [30, 60, 60, 120]),
        ("none:scale=10:delta=-105", [0, 95, 95, 255]),
    ] {
        assert_eq!(input.ours(&format!("normalize={options}")), rows("gray", &[&expected]));
    }
}

#[test]
fn the_default_fills_lumas_range_and_spares_a_flat_frame() {
    let clip = |luma: [[i32; 4]; 2]| {
        Video::from_fn(("yuv444p", 4, 1), 2, |frame, component, x, _| {
            [luma[frame][x], 90, 170][component]
        })
    };
    assert_eq!(
        clip([[60, 70, 80, 90], [77; 4]]).ours("normalize"),
        clip([[16, 89, 162, 235], [77; 4]])
    );
}

#[test]
fn smoothing_averages_the_extremes_of_recent_frames() {
    let input = rows("gray", &[&[0, 50, 100], &[40, 50, 140], &[40, 50, 140]]);
    assert_eq!(
        input.ours("normalize=alpha=0:beta=200:smoothing=1"),
        rows("gray", &[&[0, 100, 200], &[40, 60, 240], &[0, 20, 200]])
    );
}

#[test]
fn a_mask_limits_what_counts_and_what_changes() {
    let folder = tempfile::tempdir().unwrap();
    let mask = folder.path().join("mask.png");
    let chain = format!("normalize=depth=16:mask={}", mask.display());
    let input = rows("gray", &[&[5, 100, 101, 105, 250]]);

    image::GrayImage::from_raw(5, 1, vec![0, 1, 255, 9, 0]).unwrap().save(&mask).unwrap();
    let expected = rows("gray16le", &[&[5, 0, 13107, 65535, 250]]);
    assert_eq!(input.ours_as(expected.shape, &chain, &[]), expected);

    image::GrayImage::new(4, 2).save(&mask).unwrap();
    let video = input.save(folder.path());
    let message = clstream().args(["run", "-f", &chain, "-o", "null", "-i"]).arg(video).message(2);
    assert!(message.contains("the mask is 4x2, and must have the frame's size, 5x1"), "{message}");
}

#[test]
fn sums_of_a_bright_16_bit_frame_do_not_overflow() {
    let flat = |value| Video::from_fn(("gray16le", 1024, 256), 1, |_, _, _, _| value);
    assert_eq!(flat(65535).ours("normalize=l1:1000*1024*256"), flat(1000));
    assert_eq!(flat(65535).ours("normalize=l2:1000*512"), flat(1000));
}

#[test]
fn grayconv_keeps_the_sign_of_the_sum() {
    let dot = Video::from_fn(("rgb24", 5, 1), 1, |_, component, x, _| {
        [200, 101, 50][component] * i32::from(x == 2)
    });
    let shape = ("gray16le", 5, 1);
    let sums = |chain| {
        let output = dot.ours_as(shape, chain, &[]);
        output.frames[0][0].values.iter().map(|value| value - 32768).collect::<Vec<_>>()
    };
    assert_eq!(sums("grayconv"), [0, 125, -250, 125, 0]);
    assert_eq!(sums("grayconv=0 0 0 -300 2 300 0 0 0:fast"), [0, 32767, 242, -32768, 0]);
}

/// The lines of the report file. The picture must come through unchanged.
fn focus_reports(input: &Video, options: &str) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("focus.jsonl");
    assert!(input.ours(&format!("focus={options}file={}", file.display())) == *input);
    let text = std::fs::read_to_string(file).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn focus_tells_a_frame_from_its_blurred_copy() {
    let clip = Video::generated("mandelbrot", ("yuv420p", 320, 240), 3);
    let reports = focus_reports(&clip.ffmpegs("gblur=sigma=4:steps=3:enable='eq(n,1)'"), "");
    let column = |key: &str| reports.iter().map(|report| report[key].clone()).collect::<Value>();
    assert_eq!(column("blurred"), json!([false, true, false]));
    assert_eq!(column("pts"), json!([0, 40_000_000, 80_000_000]));
    assert_eq!(reports[0]["scores"].as_array().unwrap().len(), 48);
}

#[test]
fn focus_scores_tiles_row_by_row_and_alike_at_every_depth() {
    for (format, step) in [("yuv444p", 1), ("yuv444p10le", 4)] {
        let dot = Video::from_fn((format, 20, 20), 1, |_, _, x, y| {
            50 * step * i32::from((x, y) == (15, 5))
        });
        // The Laplacian is -200 at the dot and 50 at four places beside it, in a tile of 100 pixels.
        let score = 5 * (200 * 200 + 4 * 50 * 50) / 100 + 50;
        assert_eq!(
            focus_reports(&dot, "2:2:"),
            [json!({"pts": 0, "scores": [0, score, 0, 0], "blurred": false})]
        );
    }
}

#[test]
fn a_focus_report_replaces_only_an_earlier_report() {
    let folder = tempfile::tempdir().unwrap();
    let video = rows("gray", &[&[1, 2]]).save(folder.path());
    let contents = |name| std::fs::read(folder.path().join(name)).unwrap();
    let original = contents("in.y4m");
    std::fs::copy(&video, folder.path().join("other.y4m")).unwrap();
    let run = |file: &str, status| {
        let chain = format!("focus=file={file}");
        let arguments = ["run", "-y", "-i", "in.y4m", "-f", &chain, "-o", "out.y4m"];
        clstream().current_dir(folder.path()).args(arguments).message(status)
    };
    assert!(run("./in.y4m", 2).contains("would overwrite"));
    assert!(run("out.y4m", 2).contains("would overwrite"));
    assert!(run("other.y4m", 1).contains("something other than reports"));
    assert!(contents("in.y4m") == original && contents("other.y4m") == original);

    run("focus.jsonl", 0);
    let first = contents("focus.jsonl");
    run("focus.jsonl", 0);
    assert_eq!(contents("focus.jsonl"), first);
}
