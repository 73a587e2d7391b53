//! Generated pictures, and their layout in memory with guard bytes all around.

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::device::{Device, HostFrame};
use crate::filters::Picture;
use crate::format::{Field, Layout, Moment, PlaneLayout, Timing, VideoInfo};

const FRAME_NANOSECONDS: i64 = 40_000_000;
const GUARD_BYTES: usize = 66;

/// A kernel that reads an input's padding gives a wrong result.
const INPUT_PADDING: u8 = 0xA5;

/// Frames of noise, of extremes, and of a slope with a little noise, which is what edge-aware and
/// temporal filters need to do anything.
pub fn generate(info: &VideoInfo, frames: usize, seed: u64) -> Vec<Picture> {
    let mut random = Rng::with_seed(seed);
    let peak = info.format.peak() as i32;
    let first_field = info.interlaced.then_some([Field::Top, Field::Bottom][seed as usize % 2]);
    let picture = |number: usize| {
        let (pts, duration) = (Some(number as i64 * FRAME_NANOSECONDS), Some(FRAME_NANOSECONDS));
        let moment = Moment {
            number: number as u64,
            timing: Timing { pts, duration, first_field, ..Timing::default() },
            ..Moment::default()
        };
        Picture::from_fn(*info, moment, |component, x, y| match number {
            0 if x / 8 % 3 == 1 => peak * random.i32(0..=1),
            0 if x / 8 % 6 == 2 => peak * (y / 8 % 2),
            0 | 4 => random.i32(0..=peak),
            _ => {
                (40 + 30 * component as i32 + (x + 2 * y) % 100) * peak / 255
                    + random.i32(0..=peak / 24)
            }
        })
    };
    (0..frames).map(picture).collect()
}

/// Most seeds give a stride with odd padding, and some give tightly packed rows.
pub fn padded_layout(info: &VideoInfo, seed: u64) -> Layout {
    let padding = [3, 0, 1, 32][seed as usize % 4] * info.format.bytes_per_sample();
    let mut size = GUARD_BYTES;
    let planes = (0..info.format.planes()).map(|plane| {
        let place = PlaneLayout { offset: size, stride: info.row_bytes(plane) + padding };
        size += place.stride * info.plane_size(plane).1 + GUARD_BYTES;
        place
    });
    Layout { planes: planes.collect(), size }
}

pub struct PaddedFrame {
    memory: Box<dyn AsRef<[u8]> + Send + Sync>,
    layout: Layout,
}

impl PaddedFrame {
    /// Puts the picture in a block of the device `pool`, or without one in ordinary memory.
    pub fn new(picture: &Picture, pool: Option<&Device>, seed: u64) -> Result<Self> {
        let (format, layout) = (picture.info.format, padded_layout(&picture.info, seed + 1));
        let mut bytes = vec![INPUT_PADDING; layout.size];
        for (component, plane) in picture.planes.iter().enumerate() {
            for (index, value) in plane.values.iter().enumerate() {
                let start = position(
                    &picture.info,
                    &layout,
                    component,
                    index % plane.width,
                    index / plane.width,
                );
                let stored = (value << format.shift).to_le_bytes();
                bytes[start..][..format.bytes_per_sample()]
                    .copy_from_slice(&stored[..format.bytes_per_sample()]);
            }
        }
        let Some(device) = pool else { return Ok(Self { memory: Box::new(bytes), layout }) };
        let mut block = device.block(layout.size)?;
        block.as_mut().copy_from_slice(&bytes);
        Ok(Self { memory: Box::new(block), layout })
    }
}

impl HostFrame for PaddedFrame {
    fn plane(&self, index: usize) -> (&[u8], usize) {
        let PlaneLayout { offset, stride } = self.layout.planes[index];
        (&(*self.memory).as_ref()[offset..], stride)
    }

    fn is_exclusive(&self) -> bool {
        true
    }
}

/// Reads an output frame, whose padding must still be zero.
pub fn unpack(bytes: &[u8], layout: &Layout, info: VideoInfo, moment: Moment) -> Result<Picture> {
    let mut padding = bytes.to_vec();
    for (plane, PlaneLayout { offset, stride }) in layout.planes.iter().enumerate() {
        for row in 0..info.plane_size(plane).1 {
            padding[offset + row * stride..][..info.row_bytes(plane)].fill(0);
        }
    }
    let stray = padding.iter().position(|&byte| byte != 0);
    ensure!(stray.is_none(), "a kernel wrote outside the frame, at byte {}", stray.unwrap_or(0));

    Ok(Picture::from_fn(info, moment, |component, x, y| {
        let start = position(&info, layout, component, x as usize, y as usize);
        let high = if info.format.bytes_per_sample() == 2 { bytes[start + 1] } else { 0 };
        i32::from(u16::from_le_bytes([bytes[start], high]) >> info.format.shift)
    }))
}

fn position(info: &VideoInfo, layout: &Layout, component: usize, x: usize, y: usize) -> usize {
    let place = info.format.components[component];
    let PlaneLayout { offset, stride } = layout.planes[place.plane];
    offset + y * stride + (place.offset + x * place.step) * info.format.bytes_per_sample()
}
