//! The kernels that the harness runs, which between them use the whole interface, and their references.

use std::array::from_fn;

use anyhow::Result;

use super::header::ColourSpace;
use super::{UserKernel, passes, seconds};
use crate::filters::time::xfade;
use crate::filters::{Fixture, Picture, colour};
use crate::format::Moment;
use crate::param::Args;

type Colour = [f64; 4];

const CODE: &str = "
#pragma clstream param gain default=0.75 min=0 max=2
float4 pixel(Frame frame, int x, int y) {
    float4 sum = 4 * read_pixel(frame, x, y) + read_pixel(frame, x - 8, y + 2)
               + read_pixel(frame, x + 1, y - 1) + read_pixel(frame, frame.width - x, y - 3)
               + read_previous(frame, x + 1, y)
               + 2 * read_smooth(frame, 0.75f * x, frame.height - y - 1.5f);
    return sum * frame.params.gain / 10 + frame.time - 0.02f * frame.number;
}";

/// `marks` holds only values that are exact in a `half`.
const WITH_PICTURES: &str = "
#pragma clstream input other wrap=mirror
#pragma clstream texture tile wrap=repeat
#pragma clstream pass marks width=3 height=h/2 precision=half
#pragma clstream pass sum
#pragma clstream feedback last_sum of=sum
#pragma clstream feedback last
float4 marks_pixel(Frame frame, int x, int y) {
    return (float4)(x, y % 4, marks(frame).width, 1) / 4;
}
float4 sum_pixel(Frame frame, int x, int y) {
    return (read_pixel(frame, x + 1, y) + read_pixel(last_sum(frame), x, y)) / 2;
}
float4 pixel(Frame frame, int x, int y) {
    return (read_pixel(frame, x, y) + read_pixel(other(frame), x - 2, y + 1)
          + read_smooth(tile(frame), x - 0.5f, -y) + read_pixel(marks(frame), x - 1, y / 2)
          + read_scaled(sum(frame), x, y)) / 6 + read_pixel(last(frame), x, y + 1) / 32;
}";

const TRANSITION: &str = "
#pragma clstream transition to
float4 pixel(Frame frame, int x, int y) {
    return read_pixel(frame, x, y) * (1 - frame.progress) + read_pixel(to(frame), x + 1, y) * frame.progress;
}";

/// A texture of 3 by 2 pixels.
const TILE: [[u8; 3]; 6] =
    [[255, 0, 0], [0, 200, 0], [0, 0, 150], [10, 20, 30], [255, 255, 255], [90, 0, 70]];

pub const FIXTURES: &[Fixture] = &[
    Fixture { name: "trial_rgb.cl", contents: |_| CODE.into() },
    Fixture {
        name: "trial_yuv.cl",
        contents: |_| format!("#pragma clstream space yuv{CODE}").into(),
    },
    Fixture { name: "trial_pictures.cl", contents: |_| WITH_PICTURES.into() },
    Fixture { name: "trial_transition.cl", contents: |_| TRANSITION.into() },
    Fixture {
        name: "trial_tile.ppm",
        contents: |_| [b"P6 3 2 255 ", TILE.as_flattened()].concat(),
    },
];

/// Computes what `CODE` does, or with two inputs `WITH_PICTURES`, whatever code the file holds.
pub fn reference(args: &Args, clips: &[Vec<Picture>]) -> Result<Vec<Vec<Picture>>> {
    Ok(vec![match clips {
        [input, other] => with_pictures(input, other),
        _ => plain(&UserKernel::read(args)?, &clips[0]),
    }])
}

fn plain(UserKernel { header, values, .. }: &UserKernel, input: &[Picture]) -> Vec<Picture> {
    let (width, height) = (input[0].info.width as i32, input[0].info.height as i32);
    let filtered = |(index, picture): (usize, &Picture)| {
        let [current, previous] =
            [picture, &input[index.saturating_sub(1)]].map(|it| reader(it, header.space));
        let offset = f64::from(seconds(&picture.moment)) - 0.02 * picture.moment.number as f64;
        render(picture, header.space, |x, y| {
            let (left, right) = (3 * x / 4, f64::from(3 * x % 4) / 4.0);
            let sum = weighted(&[
                (4.0, current(x, y)),
                (1.0, current(x - 8, y + 2)),
                (1.0, current(x + 1, y - 1)),
                (1.0, current(width - x, y - 3)),
                (1.0, previous(x + 1, y)),
                (1.0 - right, current(left, height - y - 2)),
                (1.0 - right, current(left, height - y - 1)),
                (right, current(left + 1, height - y - 2)),
                (right, current(left + 1, height - y - 1)),
            ]);
            sum.map(|sum| sum * f64::from(values[0]) / 10.0 + offset)
        })
    };
    input.iter().enumerate().map(filtered).collect()
}

fn with_pictures(input: &[Picture], other: &[Picture]) -> Vec<Picture> {
    const RGB: ColourSpace = ColourSpace::Rgb;
    let (width, height) = (input[0].info.width as i32, input[0].info.height as i32);
    let mirrored = |at: i32, size: i32| {
        let at = at.rem_euclid(2 * size);
        at.min(2 * size - 1 - at)
    };
    let tile = |x: i32, y: i32| -> Colour {
        let pixel = TILE[(3 * y.rem_euclid(2) + x.rem_euclid(3)) as usize];
        from_fn(|channel| pixel.get(channel).map_or(1.0, |&code| f64::from(code) / 255.0))
    };
    let (mut sums, mut output) = (vec![[0.0; 4]; (width * height) as usize], Vec::new());
    for (picture, other) in input.iter().zip(other) {
        let [current, other] = [picture, other].map(|it| reader(it, RGB));
        for (sum, index) in sums.iter_mut().zip(0..) {
            *sum = weighted(&[(0.5, current(index % width + 1, index / width)), (0.5, *sum)]);
        }
        let last_output = output.last().cloned();
        let last = last_output.as_ref().map(|it| reader(it, RGB));
        output.push(render(picture, RGB, |x, y| {
            let sum = weighted(&[
                (1.0, current(x, y)),
                (1.0, other(mirrored(x - 2, width), mirrored(y + 1, height))),
                (0.5, tile(x - 1, -y)),
                (0.5, tile(x, -y)),
                (0.25, [(x - 1).clamp(0, 2), y / 2 % 4, 3, 1].map(f64::from)),
                (1.0, sums[(y * width + x) as usize]),
            ]);
            let last = last.as_ref().map_or([0.0; 4], |last| last(x, y + 1));
            weighted(&[(1.0 / 6.0, sum), (1.0 / 32.0, last)])
        }));
    }
    output
}

/// Computes what `TRANSITION` does, whatever code the file holds.
pub fn transition_reference(args: &Args, clips: &[Vec<Picture>]) -> Result<Vec<Vec<Picture>>> {
    xfade::crossed(args, clips, |first, second, elapsed| {
        let moment = Moment { elapsed, ..first.moment };
        let progress = f64::from(passes::progress(&moment, args.get(&xfade::DURATION)));
        let [from, to] = [first, second].map(|it| reader(it, ColourSpace::Rgb));
        Ok(render(first, ColourSpace::Rgb, |x, y| {
            weighted(&[(1.0 - progress, from(x, y)), (progress, to(x + 1, y))])
        }))
    })
}

fn weighted(terms: &[(f64, Colour)]) -> Colour {
    from_fn(|channel| terms.iter().map(|(weight, colour)| weight * colour[channel]).sum())
}

/// `read_pixel` for this picture.
fn reader(picture: &Picture, space: ColourSpace) -> impl Fn(i32, i32) -> Colour {
    let (decode, peak) = (space.maps(&picture.info).0, f64::from(picture.info.format.peak()));
    move |x, y| {
        let [a, b, c] = decode.apply(colour::pixel_at(picture, x, y));
        [a, b, c, picture.planes.get(3).map_or(1.0, |alpha| f64::from(alpha.at(x, y)) / peak)]
    }
}

/// The output of a kernel with this `pixel`.
fn render(input: &Picture, space: ColourSpace, pixel: impl Fn(i32, i32) -> Colour) -> Picture {
    let (info, read) = (input.info, reader(input, space));
    let (width, height, encode) = (info.width as i32, info.height as i32, space.maps(&info).1);
    let codes = |x: i32, y: i32| -> Colour {
        let (result, own, min) = (pixel(x, y), read(x, y), space.min().map(f64::from));
        let [a, b, c, alpha] =
            from_fn(|it| result[it].clamp(min[it].min(own[it]), own[it].max(min[it] + 1.0)));
        let [a, b, c] = encode.apply([a, b, c]);
        [a, b, c, alpha * f64::from(info.format.peak())]
    };
    let pixels: Vec<_> = (0..width * height).map(|i| codes(i % width, i / width)).collect();
    Picture::from_fn(info, input.moment, |component, x, y| {
        let (hsub, vsub) = info.format.subsampling_of(component);
        let code = |(x, y): (i32, i32)| {
            pixels[(y.min(height - 1) * width + x.min(width - 1)) as usize][component]
        };
        let sum: f64 = colour::block_at((hsub, vsub), x, y).map(code).sum();
        input.rounded(sum / (hsub * vsub) as f64)
    })
}
