//! Pixel formats, the geometry of their planes, and what else describes a video stream.

mod boxes;
mod colour;
mod layout;
mod pixel;
mod stream;

pub use boxes::{Annotations, Detection, Detections, LabelledBox, Motion, Rect, Sighting};
pub use colour::{Colour, Matrix, Primaries, Range, Siting, Transfer};
pub use layout::{Layout, PlaneLayout};
pub use pixel::{Component, Family, PixelFormat};
pub use stream::{
    Field, FieldMarks, Fraction, MAX_SIDE, Moment, PictureType, Repeat, Slots, Timing, VideoInfo,
};
