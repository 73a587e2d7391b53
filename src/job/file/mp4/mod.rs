//! What GStreamer's MP4 elements leave undone.

mod boxes;
mod input;
mod output;

pub use input::{duration, is_cut_short, orientation, withhold_duration, withhold_piped_duration};
pub use output::{Edit, correct};
