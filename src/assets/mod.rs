//! Readers of users' files.

mod text;

pub use text::{MAX_SOURCE_BYTES, read_text};
