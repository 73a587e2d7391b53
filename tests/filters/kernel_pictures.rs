//! The pictures that a user's kernel declares: passes, feedback, textures and further videos.

use super::own_kernels::{File, KERNELS};
use super::video::Video;
use crate::files::folder::assert_says;

const FULL: [&str; 2] = ["--input-color", "full"];

fn gray(size: (usize, usize), frames: usize, value: impl Fn(usize, usize, usize) -> i32) -> Video {
    Video::from_fn(("gray", size.0, size.1), frames, |frame, _, x, y| value(frame, x, y))
}

/// Filters `input` with `others` as the further inputs.
fn filtered(input: &Video, others: &[&Video], chain: &str) -> Video {
    let folders = Vec::from_iter(others.iter().map(|_| tempfile::tempdir().unwrap()));
    let paths = Vec::from_iter(others.iter().zip(&folders).map(|(it, at)| it.save(at.path())));
    let inputs = paths.iter().flat_map(|path| ["-i", path.to_str().unwrap()]);
    input.ours_as(input.shape, chain, &Vec::from_iter(inputs.chain(FULL)))
}

fn column(video: &Video, x: usize) -> Vec<i32> {
    video.frames.iter().map(|planes| planes[0].at(x, 0)).collect()
}

#[test]
fn a_pass_has_its_own_size_and_precision_and_is_not_clipped() {
    let file = File::new(
        "#pragma clstream pass fine width=\"w / 3\" height=1
        #pragma clstream pass coarse width=2 height=h*2 precision=half
        float4 fine_pixel(Frame frame, int x, int y) { return x ? NAN : -4097; }
        float4 coarse_pixel(Frame frame, int x, int y) { return x ? 4097 : 0; }
        float4 pixel(Frame frame, int x, int y) {
            float coarse = read_pixel(coarse(frame), 9, 9).x;
            float facts[] = {fine(frame).width, coarse(frame).height, coarse - 4000,
                             -4000 - read_pixel(fine(frame), 0, 0).x, 5 + read_pixel(fine(frame), 1, 0).x,
                             read_scaled(coarse(frame), 3, 0).x / 32, frame.is_empty};
            return facts[x] / 255;
        }",
    );
    let output = filtered(&gray((7, 4), 1, |_, _, _| 0), &[], &file.chain("kernel=mine.cl"));
    assert_eq!(output.frames[0][0].values[..7], [3, 8, 96, 97, 5, 64, 0]);
}

#[test]
fn feedback_is_empty_at_first_and_after_the_filter_was_off() {
    let file = File::new(
        "#pragma clstream feedback last
        #pragma clstream feedback before of=count
        #pragma clstream pass count width=1 height=1
        float4 count_pixel(Frame frame, int x, int y) { return read_pixel(before(frame), 0, 0) + 1; }
        float4 pixel(Frame frame, int x, int y) {
            if (x == 0) return read_pixel(frame, x, y) + read_pixel(last(frame), x, y);
            return x == 1 ? read_pixel(count(frame), 0, 0) / 255 : (float4)(last(frame).is_empty);
        }",
    );
    let chain = file.chain("kernel=mine.cl:enable='n-3'");
    let output = filtered(&gray((3, 2), 6, |_, _, _| 10), &[], &chain);
    assert_eq!(column(&output, 0), [10, 20, 30, 10, 10, 20]);
    assert_eq!(column(&output, 1), [1, 2, 3, 10, 1, 2]);
    assert_eq!(column(&output, 2), [255, 0, 0, 10, 255, 0]);
}

#[test]
fn textures_keep_their_depth_wrap_and_can_be_set_in_the_chain() {
    let file = File::new(
        "#pragma clstream space yuv
        #pragma clstream texture a file=\"my maps/a.pgm\"
        #pragma clstream texture b file=\"my maps/a.pgm\" wrap=repeat
        #pragma clstream texture c file=absent.png wrap=mirror
        float4 pixel(Frame frame, int x, int y) {
            return read_pixel(y == 0 ? a(frame) : y == 1 ? b(frame) : c(frame), x - 2, y);
        }",
    );
    let file = file.with("my maps/a.pgm", b"P5 2 1 65535 \x01\x02\xff\xfe");
    let file = file.with("mine.cl.pgm", b"P5 2 1 255 \x01\x02");
    let input = Video::from_fn(("gray16le", 6, 3), 1, |_, _, _, _| 0);
    let output = filtered(&input, &[], &file.chain("kernel=mine.cl:c=mine.cl.pgm"));
    let (p, q, r, s) = (0x0102, 0xfffe, 257, 514);
    let expected = [[p, p, p, q, q, q], [p, q, p, q, p, q], [s, r, r, s, s, r]];
    assert_eq!(output.frames[0][0].values, expected.as_flattened());
}

#[test]
fn further_inputs_keep_their_size_and_format_and_are_empty_until_they_start() {
    let file = File::new(
        "#pragma clstream input late
        #pragma clstream input brief
        float4 pixel(Frame frame, int x, int y) {
            if (x == 0) return late(frame).is_empty ? 1 : read_pixel(late(frame), 0, 0);
            return x == 1 ? read_pixel(brief(frame), 8, 0) : (float4)(brief(frame).width / 255.0f);
        }",
    );
    let late = gray((2, 2), 2, |frame, _, _| 50 + frame as i32);
    let brief = Video::from_fn(("yuv444p10le", 9, 5), 2, |frame, component, x, _| {
        if component == 0 { 40 * x as i32 + 400 * frame as i32 } else { 512 }
    });
    let chain = file.chain("[1]setpts=PTS+0.08/TB[late];[0][late][2]kernel=mine.cl");
    let output = filtered(&gray((3, 2), 4, |_, _, _| 0), &[&late, &brief], &chain);
    assert_eq!(column(&output, 0), [255, 255, 50, 51]);
    assert_eq!(column(&output, 1), [80, 179, 179, 179]);
    assert_eq!(column(&output, 2), [9; 4]);
}

#[test]
fn mistakes_with_pictures_are_explained() {
    for (pragma, chain, reason) in [
        ("input b", "kernel=mine.cl", "has 2 inputs, and is given 1. Give each a label"),
        ("space rgb", "[0][0]kernel=mine.cl", "has 1 input, and is given 2"),
        ("transition b", "kernel=mine.cl", "run it as `[0][1]xfade_kernel="),
        ("input b", "[0][0]xfade_kernel=mine.cl", "needs a line `#pragma clstream transition"),
        ("texture b file=no.png", "kernel=mine.cl", "mine.cl:1: cannot read the image no.png"),
        ("texture b", "kernel=mine.cl", "name one in the chain: `b=IMAGE.png`"),
        ("pass b width=w*999", "kernel=mine.cl", "mine.cl:1: `w*999` gives 63936"),
    ] {
        let function = |name| format!("float4 {name}(Frame f, int x, int y) {{ return 0; }}\n");
        let text =
            format!("#pragma clstream {pragma}\n{}{}", function("b_pixel"), function("pixel"));
        assert_says(&File::new(&text).refusal(chain), reason);
    }
}

#[test]
fn bloom_spreads_only_bright_light_and_evenly() {
    let is_near = |at: usize, centre: usize| (centre - 4..centre + 4).contains(&at);
    let input =
        gray((128, 64), 1, |_, x, y| match (is_near(x, 32), is_near(x, 96), is_near(y, 32)) {
            (true, _, true) => 255,
            (_, true, true) => 150,
            _ => 0,
        });
    let output =
        filtered(&input, &[], &format!("kernel={KERNELS}/examples/bloom.cl:radius=20:strength=3"));
    let at = |x, y| output.frames[0][0].at(x, y);
    assert!(at(37, 32) > at(42, 32) && at(42, 32) > 0);
    assert_eq!([at(26, 32), at(32, 37), at(32, 26)], [at(37, 32); 3]);
    assert_eq!([at(96, 32), at(101, 32)], [150, 0]);
}

#[test]
fn trails_fade_by_their_decay_down_to_black() {
    let input = gray((4, 2), 70, |frame, _, _| if frame == 0 { 200 } else { 0 });
    let output = filtered(&input, &[], &format!("kernel={KERNELS}/examples/trails.cl:decay=0.9"));
    let expected = (0..70).map(|frame| (200.0 * 0.9f64.powi(frame)).round() as i32);
    assert_eq!(column(&output, 0), Vec::from_iter(expected));
}

#[test]
fn ripple_opens_from_the_centre_and_leaves_other_frames_alone() {
    let [first, second] =
        [10, 200].map(|level| gray((33, 1), 8, |frame, _, _| level + frame as i32));
    let chain =
        format!("[0][1]xfade_kernel={KERNELS}/examples/ripple.cl:duration=0.16:offset=0.08");
    let output = filtered(&first, &[&second], &chain);
    let (centre, edge) = (column(&output, 16), column(&output, 0));
    assert_eq!(
        (&centre[..3], &centre[4..]),
        (&[10, 11, 12][..], &[202, 203, 204, 205, 206, 207][..])
    );
    assert_eq!((&edge[..5], &edge[6..]), (&[10, 11, 12, 13, 14][..], &[204, 205, 206, 207][..]));
}
