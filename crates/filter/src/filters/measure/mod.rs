//! Filters that compare two videos.

pub mod compare;
mod quality;

use super::Filter;

pub static FILTERS: &[&Filter] = &[&quality::PSNR, &quality::SSIM];
