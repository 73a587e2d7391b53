//! YUV4MPEG2, with FFmpeg's extensions for depth and range.

mod reader;
mod writer;

pub use reader::Y4mReader;
pub use writer::Y4mWriter;

pub const Y4M_MAGIC: &[u8] = b"YUV4MPEG2";

const FRAME_MARK: &str = "FRAME";
