//! The kernel that the harness runs, which uses the whole interface, and its reference.

use std::array::from_fn;

use anyhow::Result;

use super::{UserKernel, seconds};
use crate::filters::{Fixture, Picture, colour};
use crate::param::Args;

const CODE: &str = "
#pragma clstream param gain default=0.75 min=0 max=2
float4 pixel(Frame frame, int x, int y) {
    float4 sum = 4 * read_pixel(frame, x, y) + read_pixel(frame, x - 8, y + 2)
               + read_pixel(frame, x + 1, y - 1) + read_pixel(frame, frame.width - x, y - 3)
               + read_previous(frame, x + 1, y)
               + 2 * read_smooth(frame, 0.75f * x, frame.height - y - 1.5f);
    return sum * frame.params.gain / 10 + frame.time - 0.02f * frame.number;
}";

pub const FIXTURES: &[Fixture] = &[
    Fixture { name: "trial_rgb.cl", contents: |_| CODE.into() },
    Fixture {
        name: "trial_yuv.cl",
        contents: |_| format!("#pragma clstream space yuv{CODE}").into(),
    },
];

/// Computes what `CODE` does, whatever code the file holds.
pub fn reference(args: &Args, input: &[Picture]) -> Result<Vec<Picture>> {
    let UserKernel { header, values, .. } = UserKernel::read(args)?;
    let info = input[0].info;
    let (width, height, peak) =
        (info.width as i32, info.height as i32, f64::from(info.format.peak()));
    let (decode, encode) = header.space.maps(&info);
    let read = |picture: &Picture, x: i32, y: i32| -> [f64; 4] {
        let [a, b, c] = decode.apply(colour::pixel_at(picture, x, y));
        [a, b, c, picture.planes.get(3).map_or(1.0, |alpha| f64::from(alpha.at(x, y)) / peak)]
    };
    let codes = |current: &Picture, previous: &Picture, x: i32, y: i32| -> [f64; 4] {
        let (left, right) = (3 * x / 4, f64::from(3 * x % 4) / 4.0);
        let terms = [
            (4.0, read(current, x, y)),
            (1.0, read(current, x - 8, y + 2)),
            (1.0, read(current, x + 1, y - 1)),
            (1.0, read(current, width - x, y - 3)),
            (1.0, read(previous, x + 1, y)),
            (1.0 - right, read(current, left, height - y - 2)),
            (1.0 - right, read(current, left, height - y - 1)),
            (right, read(current, left + 1, height - y - 2)),
            (right, read(current, left + 1, height - y - 1)),
        ];
        let offset = f64::from(seconds(&current.moment)) - 0.02 * current.moment.number as f64;
        let [a, b, c, alpha] = from_fn(|channel| {
            let sum: f64 = terms.iter().map(|(weight, colour)| weight * colour[channel]).sum();
            let (own, min) = (terms[0].1[channel], f64::from(header.space.min()[channel]));
            (sum * f64::from(values[0]) / 10.0 + offset).clamp(min.min(own), own.max(min + 1.0))
        });
        let [a, b, c] = encode.apply([a, b, c]);
        [a, b, c, alpha * peak]
    };
    let filtered = |(index, current): (usize, &Picture)| {
        let previous = &input[index.saturating_sub(1)];
        let pixels: Vec<_> =
            (0..width * height).map(|i| codes(current, previous, i % width, i / width)).collect();
        Picture::from_fn(info, current.moment, |component, x, y| {
            let (hsub, vsub) = info.format.subsampling_of(component);
            let code = |(x, y): (i32, i32)| {
                pixels[(y.min(height - 1) * width + x.min(width - 1)) as usize][component]
            };
            let sum: f64 = colour::block_at((hsub, vsub), x, y).map(code).sum();
            current.rounded(sum / (hsub * vsub) as f64)
        })
    };
    Ok(input.iter().enumerate().map(filtered).collect())
}
