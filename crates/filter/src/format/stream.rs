//! The properties of a video stream, and the timing of its frames.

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
    /// The frame rate, or `None` if it is variable or unknown.
    pub rate: Option<Fraction>,
    /// Whether some or all frames are interlaced. Each frame's `Timing` says which.
    pub interlaced: bool,
    pub field_marks: FieldMarks,
}

/// What filters have made of the frames' [`Timing::first_field`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldMarks {
    Unchanged,
    /// Each frame is marked by its content, even in a stream that counts as progressive.
    Detected,
    /// This field comes first in every interlaced frame.
    First(Field),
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
            field_marks: FieldMarks::Unchanged,
        }
    }

    /// Whether any frame can be marked as interlaced.
    pub fn may_be_interlaced(&self) -> bool {
        self.interlaced || self.field_marks == FieldMarks::Detected
    }

    /// The stream once no frame is marked as interlaced.
    pub fn progressive(self) -> Self {
        Self { interlaced: false, field_marks: FieldMarks::Unchanged, ..self }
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

    /// The width and height of a component in samples. The size of subsampled chroma is rounded up.
    pub fn component_size(&self, component: usize) -> (usize, usize) {
        let (horizontal, vertical) = self.format.subsampling_of(component);
        (self.width.div_ceil(horizontal), self.height.div_ceil(vertical))
    }

    /// The width and height of a plane in memory. The width counts the samples of all the
    /// components that are interleaved in the plane.
    pub fn plane_size(&self, plane: usize) -> (usize, usize) {
        let sizes = self.format.components_in(plane).map(|(index, component)| {
            let (width, height) = self.component_size(index);
            (width * component.step, height)
        });
        sizes.max().unwrap_or_default()
    }

    /// The length of a plane's row in bytes, without padding.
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
    pub picture_type: PictureType,
}

/// How a frame was coded. One that was not, or whose decoder does not tell, counts as `I`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PictureType {
    #[default]
    I = 1,
    P,
    B,
}

/// The number and timing of the frame that a filter is processing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moment {
    /// The frame's index among those that have reached the filter, from 0.
    pub number: u64,
    pub timing: Timing,
    /// True for the second of two frames that a deinterlacer makes from one.
    pub second_field: bool,
    /// For a filter that marks fields: whether it has changed this frame's mark.
    pub has_new_marking: bool,
    /// For a filter that reads several frames: the slots that have one, unless all do.
    pub present: Option<Slots>,
    /// The time since a transition began.
    pub elapsed: i64,
    pub repeat: Repeat,
}

/// For a filter that makes several frames of each: the input frame's number and time, and which of
/// how many frames this is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Repeat {
    pub number: u64,
    pub pts: Option<i64>,
    pub index: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slots {
    pub first: usize,
    pub end: usize,
    /// A bit for each of the first 64 slots that is empty. Only matched inputs leave such gaps.
    pub gaps: u64,
}

impl Slots {
    pub fn of<T>(frames: &[Option<T>]) -> Self {
        let first = frames.iter().position(Option::is_some).unwrap_or(0);
        let end = frames.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let gaps = frames.iter().zip(0..64).map(|(it, slot)| u64::from(it.is_none()) << slot).sum();
        Self { first, end, gaps }
    }
}

impl Moment {
    /// Whether the filter has a frame in this slot. If not, the slot's pixels mean nothing.
    pub fn has(&self, slot: usize) -> bool {
        self.present.is_none_or(|Slots { first, end, gaps }| {
            (first..end).contains(&slot) && (slot >= 64 || gaps & (1 << slot) == 0)
        })
    }

    /// The frame's time in seconds; NaN when it has none, as in FFmpeg's expressions.
    pub fn seconds(&self) -> f64 {
        self.timing.pts.map_or(f64::NAN, |pts| pts as f64 / 1e9)
    }
}
