//! Convolution, edges and morphology.

mod convolution;
mod edges;
mod gray;
mod morphology;

pub use self::gray::{luma, luma_of};
use super::Filter;

pub static FILTERS: &[&Filter] = &[
    &convolution::CONVOLUTION,
    &convolution::CONVOLUTION_OPENCL,
    &morphology::DILATION,
    &morphology::DILATION_OPENCL,
    &morphology::EROSION,
    &morphology::EROSION_OPENCL,
    &gray::FOCUS,
    &gray::GRAYCONV,
    &edges::PREWITT,
    &edges::PREWITT_OPENCL,
    &edges::ROBERTS,
    &edges::ROBERTS_OPENCL,
    &edges::SOBEL,
    &edges::SOBEL_OPENCL,
];
