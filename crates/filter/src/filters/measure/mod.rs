//! Filters that compare two videos.

pub mod compare;
mod quality;

pub use self::quality::{PSNR, SSIM};
