//! `clstream run` on files and pipes, checked with FFmpeg.

mod audio;
mod conversion;
mod decoders;
mod editing;
mod encoding;
pub mod folder;
mod frames;
mod gif;
mod habits;
mod media;
mod metadata;
mod picture;
mod pieces;
pub mod probe;
mod reading;
mod safety;
mod timing;
mod tracks;
