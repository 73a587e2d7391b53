//! `clstream run` on files and pipes, checked with FFmpeg.

mod encoding;
mod folder;
mod frames;
mod media;
mod picture;
mod probe;
mod safety;
mod timing;
mod tracks;
