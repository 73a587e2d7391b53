//! Filters through the command, against FFmpeg and against what they are for.

mod geometry;
mod blur;
mod denoise;
mod neighbourhood;
mod scale;
mod statistics;
mod time;
mod video;
