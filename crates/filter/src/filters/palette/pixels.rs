//! Pictures as one plane of 8-bit RGBA pixels, each in an `int` with red in the lowest byte.
//!
//! The conversion is in integers. A level's difference can choose another colour, and dithering
//! spreads that over the picture, so only exact input gives the same result on every device.

use std::array::from_fn;

use crate::filters::format::{convert, convert_picture};
use crate::filters::{Picture, Samples, colour};
use crate::format::{Moment, PixelFormat, VideoInfo};
use crate::plan::{Image, KernelSource, Plane, Planner, Sample};

const PACK: KernelSource = KernelSource::File("palette/pack.cl");
const UNPACK: KernelSource = KernelSource::File("palette/unpack.cl");

const FRACTION_BITS: u32 = 20;

pub const OPAQUE: i32 = 255 << 24;

pub fn rgb(pixel: i32) -> [i32; 3] {
    from_fn(|component| pixel >> (8 * component) & 255)
}

pub fn alpha(pixel: i32) -> i32 {
    pixel >> 24 & 255
}

fn without_subsampling(info: &VideoInfo) -> VideoInfo {
    VideoInfo { format: PixelFormat { subsampling: (1, 1), ..info.format }, ..*info }
}

/// The gains and the offset that give red, green and blue.
fn matrix(info: &VideoInfo) -> [[i32; 4]; 3] {
    colour::to_rgb(info).0.map(|row| {
        let mut row = row.map(|it| (it * f64::from(255 << FRACTION_BITS)).round() as i32);
        row[3] += 1 << (FRACTION_BITS - 1);
        row
    })
}

pub fn plane_for(info: &VideoInfo, planner: &mut Planner) -> Plane {
    planner.plane(info.width, info.height, Sample::I32)
}

pub fn pack(input: &Image, to: Plane, planner: &mut Planner) {
    let mut planes = convert(input, without_subsampling(&input.info), planner).planes;
    planes.resize(planes.len().max(3), planes[0]);
    let [red, green, blue] = matrix(&input.info);
    planner.pass(&PACK, "pack").value(red).value(green).value(blue).pointwise(&planes, &[to]);
}

/// The reference for [`pack`].
pub fn packed(input: &Picture) -> Samples {
    let full = convert_picture(input, without_subsampling(&input.info));
    let (matrix, peak) = (matrix(&input.info), input.info.format.peak() as i32);
    Samples::from_fn(input.info.width, input.info.height, |x, y| {
        let codes = colour::pixel_at(&full, x, y).map(|it| it as i32);
        let [red, green, blue] = matrix.map(|row| {
            let sum = row[3] + (0..3).map(|it| row[it] * codes[it]).sum::<i32>();
            (sum >> FRACTION_BITS).clamp(0, 255) as u8
        });
        let alpha = full.planes.get(3).map_or(255, |it| (it.at(x, y) * 255 + peak / 2) / peak);
        i32::from_le_bytes([red, green, blue, alpha as u8])
    })
}

/// `info` must be 8-bit RGB, with or without alpha.
pub fn unpack(pixels: Plane, info: VideoInfo, planner: &mut Planner) -> Image {
    let image = planner.image(info);
    planner.pass(&UNPACK, "unpack").depth(8).pointwise(&[pixels], &image.planes);
    image
}

/// The reference for [`unpack`].
pub fn unpacked(pixels: &Samples, info: VideoInfo, moment: Moment) -> Picture {
    Picture::from_fn(info, moment, |component, x, y| pixels.at(x, y) >> (8 * component) & 255)
}
