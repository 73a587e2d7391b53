//! Readers of users' files.

mod cube;
mod file;
mod image;
pub mod subtitles;
mod text;

pub use self::image::read_image;
pub use cube::{Lut, Table, read_cube};
pub use file::read_bytes;
pub use text::{MAX_SOURCE_BYTES, read_encoded, read_text};
