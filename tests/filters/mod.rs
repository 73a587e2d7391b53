//! Filters through the command, against FFmpeg and against what they are for.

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
