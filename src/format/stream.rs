//! What describes a whole stream, and what describes one of its frames.

use std::fmt;

use anyhow::{Result, ensure};

use super::{Colour, PixelFormat};

pub type Fraction = num_rational::Ratio<i64>;

/// The limit for a frame's width and height.
pub const MAX_SIDE: usize = 16384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VideoInfo {
    pub format: PixelFormat,
    pub width: usize,
    pub height: usize,
    pub colour: Colour,
    pub pixel_aspect: Fraction,
    /// Frames a second; `None` when variable or unknown.
    pub rate: Option<Fraction>,
    /// Whether some or all frames are interlaced. Each frame's `Timing` says which.
    pub interlaced: bool,
}

impl VideoInfo {
    /// A progressive, untagged stream of square pixels at an unknown rate.
    pub fn new(format: PixelFormat, width: usize, height: usize) -> Self {
        Self {
            format,
            width,
            height,
            colour: Colour::guess(format, height),
            pixel_aspect: Fraction::ONE,
            rate: None,
            interlaced: false,
        }
    }

    pub fn check_size(&self) -> Result<()> {
        let allowed = 1..=MAX_SIDE;
        ensure!(
            allowed.contains(&self.width) && allowed.contains(&self.height),
            "a {}x{} frame is outside the limit of 1 to {MAX_SIDE} pixels a side",
            self.width,
            self.height
        );
        Ok(())
    }

    /// Width and height in samples. Subsampled chroma rounds up.
    pub fn component_size(&self, component: usize) -> (usize, usize) {
        let (horizontal, vertical) = self.format.subsampling_of(component);
        (self.width.div_ceil(horizontal), self.height.div_ceil(vertical))
    }

    /// Samples in a row, and rows, of a plane in memory.
    pub fn plane_size(&self, plane: usize) -> (usize, usize) {
        let sizes = self.format.components_in(plane).map(|(index, component)| {
            let (width, height) = self.component_size(index);
            (width * component.step, height)
        });
        sizes.max().unwrap_or_default()
    }

    /// The bytes of a plane's row that hold samples.
    pub fn row_bytes(&self, plane: usize) -> usize {
        self.plane_size(plane).0 * self.format.bytes_per_sample()
    }
}

impl fmt::Display for VideoInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{} {}", self.width, self.height, self.format)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Top,
    Bottom,
}

/// A frame's place on its segment's timeline, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    pub pts: Option<i64>,
    pub duration: Option<i64>,
    /// The field shown first; `None` for a progressive frame.
    pub first_field: Option<Field>,
}

/// What a filter can know about the frame in hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// Counts the frames that reached the filter, from 0.
    pub number: u64,
    pub timing: Timing,
    /// True for the second of two frames that a deinterlacer makes from one.
    pub second_field: bool,
}

impl Moment {
    /// The frame's time in seconds; NaN when it has none, as in FFmpeg's expressions.
    pub fn seconds(&self) -> f64 {
        self.timing.pts.map_or(f64::NAN, |pts| pts as f64 / 1e9)
    }
}
