//! `dnn`, against onnxruntime on the whole picture.

use std::io::{Seek, Write};

use super::{generated, script};
use crate::filters::video::{Shape, Video};
use crate::support::Run;

fn dnn(model: &str) -> String {
    format!("dnn={}", generated(&format!("pictures/{model}.onnx")).display())
}

/// onnxruntime's samples for the first frame, plane after plane.
fn onnxruntime(model: &str, input: &Video) -> Vec<i32> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&Vec::from_iter(samples(input).into_iter().map(|it| it as u8))).unwrap();
    file.rewind().unwrap();
    let mut command = script();
    command.arg("--run").arg(generated(&format!("pictures/{model}.onnx")));
    let output = command
        .args([input.shape.1, input.shape.2].map(|it| it.to_string()))
        .stdin(file)
        .succeeds();
    output.stdout.into_iter().map(i32::from).collect()
}

fn samples(video: &Video) -> Vec<i32> {
    video.frames[0].iter().flat_map(|plane| plane.values.clone()).collect()
}

fn assert_near(ours: &Video, theirs: &[i32], what: &str) {
    let ours = samples(ours);
    let errors = Vec::from_iter(ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()));
    assert_eq!(ours.len(), theirs.len(), "{what}");
    // Only a value that is next to a half may be rounded the other way.
    assert!(
        errors.iter().all(|&it| it <= 1) && errors.iter().sum::<i32>() * 100 < ours.len() as i32,
        "{what}"
    );
}

#[test]
fn tiles_give_what_onnxruntime_makes_of_the_whole_picture() {
    let cases: [(&str, Shape, usize); 4] = [
        ("upscaler16", ("gray", 101, 67), 2),
        ("unet", ("rgb24", 132, 92), 1),
        ("attention", ("rgb24", 75, 51), 1),
        ("pyramid", ("rgb24", 120, 96), 1),
    ];
    for (model, shape @ (format, width, height), scale) in cases {
        let input = Video::noise(shape, 1, 30..=220);
        let ours = input.ours_as(
            (format, scale * width, scale * height),
            &format!("{}:tile=40", dnn(model)),
            &[],
        );
        assert_near(&ours, &onnxruntime(model, &input), model);
    }
}

#[test]
fn a_model_without_padding_gets_the_edge_repeated() {
    let input = Video::noise(("gray", 61, 45), 1, 30..=220);
    let edge = |at: usize, length: usize| at.saturating_sub(3).min(length - 1);
    let padded = Video::from_fn(("gray", 67, 51), 1, |_, _, x, y| {
        input.frames[0][0].at(edge(x, 61), edge(y, 45))
    });
    let ours = input.ours_as(("gray", 122, 90), &format!("{}:tile=30", dnn("unpadded")), &[]);
    assert_near(&ours, &onnxruntime("unpadded", &padded), "unpadded");
}

#[test]
fn a_model_of_a_fixed_size_takes_any_frame_without_a_seam() {
    let input = Video::noise(("gray", 131, 75), 1, 30..=220);
    let ours = input.ours_as(("gray", 262, 150), &dnn("fixed"), &[]);
    // These windows straddle the joins of the 48x32 tiles. Each is compared but for the model's reach of 3.
    for (left, top) in [(20, 12), (64, 38)] {
        let window = Video::from_fn(("gray", 48, 32), 1, |_, _, x, y| {
            input.frames[0][0].at(left + x, top + y)
        });
        let theirs = onnxruntime("fixed", &window);
        let inner = Video::from_fn(("gray", 84, 52), 1, |_, _, x, y| {
            ours.frames[0][0].at(2 * left + 6 + x, 2 * top + 6 + y)
        });
        assert_near(
            &inner,
            &Vec::from_iter((0..84 * 52).map(|it| theirs[(it / 84 + 6) * 96 + it % 84 + 6])),
            "fixed",
        );
    }
}

#[test]
fn chroma_is_scaled_beside_a_luma_model_and_an_odd_size_is_padded_for_strides() {
    let input = Video::generated("testsrc2", ("yuv420p", 96, 64), 1);
    let [ours, scaled] = [&dnn("upscaler16"), "scale=192:128"]
        .map(|it| input.ours_as(("yuv420p", 192, 128), it, &[]));
    assert_eq!(ours.frames[0][1..], scaled.frames[0][1..]);
    assert_ne!(ours.frames[0][0], scaled.frames[0][0]);

    let odd = Video::noise(("rgb24", 129, 91), 1, 30..=220);
    assert_eq!(odd.ours(&format!("{}:tile=40", dnn("unet"))), odd.ours(&dnn("unet")));
}
