//! `clstream run` on files and pipes, checked with FFmpeg.

mod conversion;
mod encoding;
pub mod folder;
mod frames;
mod habits;
mod media;
mod picture;
pub mod probe;
mod safety;
mod timing;
mod tracks;
