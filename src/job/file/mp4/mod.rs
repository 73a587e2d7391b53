//! What GStreamer's MP4 elements leave undone.

mod boxes;
mod input;
mod output;

pub use input::{
    duration, edited_end, is_cut_short, orientation, read_to_the_end, withhold_piped_duration,
};
pub use output::{Edit, correct};
