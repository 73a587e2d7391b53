//! The filters. Each has a file with its options, its plan and its scalar reference, and makes no
//! OpenCL call.

mod aspect;
mod colour;
mod components;
mod convolution;
mod declaration;
mod format;
mod morphology;
mod null;
mod picture;
mod resample;
mod scale;

pub use declaration::{Aspect, Filter, Fixture, Reference};
pub use picture::{Picture, Samples};

pub static ALL: &[&Filter] = &[
    &convolution::CONVOLUTION,
    &convolution::CONVOLUTION_OPENCL,
    &morphology::DILATION,
    &morphology::DILATION_OPENCL,
    &morphology::EROSION,
    &morphology::EROSION_OPENCL,
    &format::FORMAT,
    &null::HWDOWNLOAD,
    &null::HWUPLOAD,
    &null::NULL,
    &scale::SCALE,
    &scale::SCALE_OPENCL,
    &aspect::SETDAR,
    &aspect::SETSAR,
];
