//! The filters. Each has a file with its options, its plan and its scalar reference, and makes no
//! OpenCL call.

mod aspect;
mod colour;
mod components;
mod convolution;
mod declaration;
mod deinterlace;
mod format;
mod fps;
mod geometry;
mod gray;
mod morphology;
mod normalize;
mod null;
mod picture;
mod reduction;
mod resample;
mod scale;

pub use declaration::{Aspect, Filter, Fixture, Reference};
pub use picture::{Picture, Samples};

pub static ALL: &[&Filter] = &[
    &convolution::CONVOLUTION,
    &convolution::CONVOLUTION_OPENCL,
    &deinterlace::BWDIF,
    &deinterlace::YADIF,
    &fps::FPS,
    &geometry::CROP,
    &geometry::HFLIP,
    &geometry::PAD,
    &geometry::PAD_OPENCL,
    &geometry::REMAP,
    &geometry::REMAP_OPENCL,
    &geometry::TRANSPOSE,
    &geometry::TRANSPOSE_OPENCL,
    &geometry::VFLIP,
    &morphology::DILATION,
    &morphology::DILATION_OPENCL,
    &morphology::EROSION,
    &morphology::EROSION_OPENCL,
    &gray::FOCUS,
    &format::FORMAT,
    &gray::GRAYCONV,
    &null::HWDOWNLOAD,
    &null::HWUPLOAD,
    &normalize::NORMALIZE,
    &null::NULL,
    &scale::SCALE,
    &scale::SCALE_OPENCL,
    &aspect::SETDAR,
    &aspect::SETSAR,
];
