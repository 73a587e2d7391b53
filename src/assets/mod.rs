//! Readers of users' files.

mod image;
mod text;

pub use self::image::read_image;
pub use text::{MAX_SOURCE_BYTES, read_text};
