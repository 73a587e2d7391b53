//! Where a stream is cut for several encoders: at frames that one encoder would make key frames too.

use anyhow::Result;
use gst_video::prelude::*;
use gst_video::{VideoFrameRef, VideoInfo};

/// Frames are compared at this many points across, and as many down.
const GRID: usize = 32;

/// A scene starts where the mean change of luma, in 8-bit levels, is this much above twice the
/// recent change.
const SCENE_CHANGE: f32 = 12.0;

pub struct Cuts {
    key_interval: u32,
    frames_in_piece: u32,
    /// The frames since the last cut or change of scene.
    frames_since_key: u32,
    luma: Vec<f32>,
    /// The largest recent change, which fades. So a repeated frame does not make the next a scene.
    recent_change: f32,
}

impl Cuts {
    pub fn new(key_interval: u32) -> Self {
        Self {
            key_interval,
            frames_in_piece: 0,
            frames_since_key: 0,
            luma: vec![],
            recent_change: 255.0,
        }
    }

    /// Takes the next frame, and says whether it starts a piece. A piece lasts from half a key
    /// interval to one and a half.
    pub fn is_cut(&mut self, frame: &gst::BufferRef, video: &VideoInfo) -> Result<bool> {
        let luma = luma_grid(&VideoFrameRef::from_buffer_ref_readable(frame, video)?)?;
        let differences = luma.iter().zip(&self.luma).map(|(new, old)| (new - old).abs());
        let change = differences.sum::<f32>() / luma.len() as f32;
        let is_key = change > 2.0 * self.recent_change + SCENE_CHANGE
            || self.frames_since_key == self.key_interval;
        let is_cut =
            self.luma.is_empty() || (is_key && self.frames_in_piece >= self.key_interval / 2);
        self.frames_since_key = if is_key { 1 } else { self.frames_since_key + 1 };
        self.frames_in_piece = if is_cut { 1 } else { self.frames_in_piece + 1 };
        (self.luma, self.recent_change) = (luma, change.max(0.8 * self.recent_change));
        Ok(is_cut)
    }
}

/// The frame's luma is a plane of bytes, or of little-endian words.
fn luma_grid(frame: &VideoFrameRef<&gst::BufferRef>) -> Result<Vec<f32>> {
    let (plane, stride) = (frame.plane_data(0)?, frame.plane_stride()[0] as usize);
    let (bytes, format) = (frame.comp_pstride(0) as usize, frame.format_info());
    let level = (1 << (format.depth()[0] + format.shift()[0] - 8)) as f32;
    let place = |cell: usize, size: u32| (2 * cell + 1) * size as usize / (2 * GRID);
    let sample = |point: usize| {
        let (x, y) = (place(point % GRID, frame.width()), place(point / GRID, frame.height()));
        let sample = plane[y * stride + x * bytes..][..bytes].iter();
        sample.rfold(0.0, |high, &low| 256.0 * high + f32::from(low)) / level
    };
    Ok((0..GRID * GRID).map(sample).collect())
}
