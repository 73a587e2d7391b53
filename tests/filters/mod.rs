//! Runs filters through the command, and compares them with FFmpeg and with known results.

mod blur;
mod colour;
mod compositing;
mod denoise;
mod format;
mod geometry;
mod neighbourhood;
mod own_kernels;
mod scale;
mod statistics;
mod time;
mod tonemap;
mod video;
