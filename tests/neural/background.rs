//! `background`, mostly with a stand-in model that takes what is red for a person.

use clstream_filter::neural::{Attribute, Writer};

use super::saved;
use crate::filters::video::{Shape, Video};

const RGB: Shape = ("rgb24", 512, 288);
const GRAY: Shape = ("gray", 512, 288);

/// Its mask is as coarse as the real one: it knows the picture only in cells of 4 by 4 of its 256 by 144 pixels.
fn background(options: &str) -> String {
    let mut writer = Writer::default();
    let input = writer.input(&[1, 3, 144, 256]);
    let window = ["kernel_shape", "strides"].map(|name| Attribute::ints(name, &[4, 4]));
    let cells = writer.node("AveragePool", &[input], window.into());
    let (weights, bias) =
        (writer.floats(&[1, 3, 1, 1], [20.0, -20.0, 0.0]), writer.floats(&[1], [-8.0]));
    let logits = writer.node("Conv", &[cells, weights, bias], vec![]);
    let (mask, scales) =
        (writer.node("Sigmoid", &[logits], vec![]), writer.floats(&[4], [1.0, 1.0, 4.0, 4.0]));
    let mask = writer.node("Resize", &[&mask, "", &scales], vec![]);
    format!("background=model={}:{options}", saved("red.onnx", &writer.file(&[mask])))
}

/// A red disc before gray checks. `red` gives its red in each frame.
fn scene(frames: usize, red: impl Fn(usize) -> i32) -> Video {
    Video::from_fn(RGB, frames, |frame, component, x, y| match distance(x, y) < 0.0 {
        true => [red(frame), 20, 20 + 10 * (x % 2) as i32][component],
        false => 100 + 40 * ((x / 2 + y / 2) % 2) as i32,
    })
}

/// How far a pixel lies outside the disc.
fn distance(x: usize, y: usize) -> f64 {
    (x as f64 - 250.3).hypot(y as f64 - 140.6) - 110.0
}

fn pixels() -> impl Iterator<Item = (usize, usize)> {
    (0..RGB.2).flat_map(|y| (0..RGB.1).map(move |x| (x, y)))
}

fn matte(input: &Video, options: &str) -> Video {
    input.ours_as(
        GRAY,
        &format!("{},alphaextract", background(&format!("mode=alpha:{options}"))),
        &[],
    )
}

#[test]
fn the_person_stays_and_none_of_their_colour_gets_into_the_blur() {
    let input = scene(1, |_| 230);
    let output = input.ours(&background("strength=5"));
    for (x, y) in pixels() {
        let [before, after] =
            [&input, &output].map(|it| [0, 1, 2].map(|c| it.frames[0][c].at(x, y)));
        // The outline may be anywhere within half a cell.
        match distance(x, y) {
            ..-4.0 => assert_eq!(after, before, "({x}, {y})"),
            // A plain blur would be about 90 redder than green here.
            4.0.. => assert!(after.iter().all(|it| (it - 120).abs() <= 8), "({x}, {y}): {after:?}"),
            _ => {}
        }
    }
}

#[test]
fn the_room_is_blurred_under_alpha_and_at_the_widest_feather() {
    let input = scene(1, |_| 230);
    for options in ["mode=alpha:strength=5,format=rgb24", "feather=1:strength=5"] {
        let output = input.ours(&background(options));
        let is_even = |(x, y)| output.frames[0].iter().all(|it| (it.at(x, y) - 120).abs() <= 8);
        assert!(pixels().filter(|&(x, y)| distance(x, y) > 24.0).all(is_even), "{options}");
    }
}

#[test]
fn the_outline_follows_the_picture_and_not_the_coarse_mask() {
    let matte = &matte(&scene(1, |_| 230), "feather=0.5").frames[0][0];
    let is_wrong = |&(x, y): &(usize, usize)| (matte.at(x, y) > 127) != (distance(x, y) < 0.0);
    // The mask's own cells get about 1,300 pixels wrong.
    let wrong = pixels().filter(is_wrong).count();
    assert!(wrong < 200, "{wrong}");
}

#[test]
fn a_mask_that_flickers_on_a_still_picture_is_steadied_and_one_that_moves_is_not() {
    let swing = |input: &Video, options: &str| {
        let frames = matte(input, &format!("feather=1:certainty=0:{options}")).frames;
        (frames[7][0].at(250, 140) - frames[6][0].at(250, 140)).abs()
    };
    let flicker = scene(8, |frame| 120 + 4 * (frame % 2) as i32);
    let (raw, steadied) = (swing(&flicker, "steady=0"), swing(&flicker, "steady=0.8"));
    assert!(raw > 20 && steadied < raw / 3, "{raw}, {steadied}");
    assert_eq!(swing(&scene(8, |frame| if frame < 7 { 230 } else { 20 }), "steady=0.8"), 255);
}

#[test]
fn a_doubtful_mask_is_no_person_unless_one_was_just_there() {
    // These reds make certainties of 0.55, 0.76 and 1, and each frame counts half.
    let seen = |options: &str| {
        let input = scene(8, |frame| [153, 163, 230, 230, 163, 163, 153, 153][frame]);
        Vec::from_iter(matte(&input, options).frames.iter().map(|it| it[0].at(250, 140) > 127))
    };
    assert_eq!(seen("steady=0"), [false, false, true, true, true, true, true, false]);
    assert_eq!(seen("steady=0:certainty=0"), [true; 8]);
}

#[test]
fn the_background_becomes_a_colour_or_an_image() {
    let (input, image) = (scene(1, |_| 230), saved("halves.ppm", b"P3 2 1 9 0 0 9 9 9 0"));
    let at = |video: &Video, x| [0, 1, 2].map(|component| video.frames[0][component].at(x, 140));
    let coloured = input.ours(&background("color=0x102030"));
    assert_eq!([at(&coloured, 0), at(&coloured, 250)], [[16, 32, 48], at(&input, 250)]);
    let replaced = input.ours(&background(&format!("image={image}")));
    assert_eq!(
        [0, 250, 511].map(|x| at(&replaced, x)),
        [[0, 0, 255], at(&input, 250), [255, 255, 0]]
    );
}

#[test]
fn with_nobody_in_view_the_default_model_leaves_nothing_sharp() {
    for source in ["testsrc2", "mandelbrot", "smptebars"] {
        let input = Video::generated(source, ("yuv420p", 512, 288), 3);
        let frames = input.ours("background=color=black").frames;
        assert!(frames.iter().all(|it| it[0].values.iter().all(|&luma| luma == 16)), "{source}");
    }
}

#[test]
fn the_default_model_keeps_a_drawn_person() {
    let output = super::faceblur::portrait().ours("background=color=0x00ff00");
    let is_green = |x, y| [0, 1, 2].map(|c| output.frames[0][c].at(x, y)) == [0, 255, 0];
    assert_eq!(
        [is_green(20, 20), is_green(300, 100), is_green(160, 100), is_green(160, 220)],
        [true, true, false, false]
    );
}
