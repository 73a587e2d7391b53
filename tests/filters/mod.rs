//! Runs filters through the command, and compares them with FFmpeg and with known results.

mod blur;
mod broadcast;
mod colour;
mod compositing;
mod denoise;
mod detection;
mod drawing;
mod format;
mod geometry;
mod grading;
mod kernel_files;
mod kernel_pictures;
mod neighbourhood;
mod own_kernels;
mod palette;
mod repair;
mod scale;
mod statistics;
mod text;
mod time;
mod tonemap;
pub mod video;
