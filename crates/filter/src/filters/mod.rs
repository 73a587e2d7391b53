//! The filters. Each has a file with its options, its plan and its scalar reference, and makes no
//! OpenCL call.

mod aspect;
mod avgblur;
mod bilateral;
mod box_mean;
mod boxblur;
mod colour;
mod components;
mod convolution;
mod declaration;
mod deinterlace;
mod edges;
mod eq;
mod format;
mod fps;
mod gaussian;
mod gblur;
mod geometry;
mod gray;
mod hue;
mod kernel;
mod key;
mod lut3d;
mod median;
mod morphology;
mod negate;
mod nlmeans;
mod normalize;
mod null;
mod overlay;
mod picture;
mod program_opencl;
mod ratio;
mod reduction;
mod resample;
mod scale;
mod separable;
mod setting;
mod similarity;
mod tdenoise;
mod tonemap;
mod unsharp;

pub use declaration::{Aspect, Filter, Fixture, Reference};
pub use picture::{Picture, Samples};

pub static ALL: &[&Filter] = &[
    &avgblur::AVGBLUR,
    &avgblur::AVGBLUR_OPENCL,
    &bilateral::BILATERAL,
    &boxblur::BOXBLUR,
    &boxblur::BOXBLUR_OPENCL,
    &key::CHROMAKEY,
    &key::COLORKEY,
    &key::COLORKEY_OPENCL,
    &convolution::CONVOLUTION,
    &convolution::CONVOLUTION_OPENCL,
    &deinterlace::BWDIF,
    &eq::EQ,
    &hue::HUE,
    &lut3d::LUT3D,
    &negate::NEGATE,
    &overlay::OVERLAY,
    &overlay::OVERLAY_OPENCL,
    &tonemap::TONEMAP,
    &tonemap::TONEMAP_OPENCL,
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
    &kernel::KERNEL,
    &morphology::DILATION,
    &morphology::DILATION_OPENCL,
    &morphology::EROSION,
    &morphology::EROSION_OPENCL,
    &gray::FOCUS,
    &format::FORMAT,
    &gblur::GBLUR,
    &gray::GRAYCONV,
    &null::HWDOWNLOAD,
    &null::HWUPLOAD,
    &median::MEDIAN,
    &nlmeans::NLMEANS,
    &nlmeans::NLMEANS_OPENCL,
    &normalize::NORMALIZE,
    &null::NULL,
    &edges::PREWITT,
    &edges::PREWITT_OPENCL,
    &edges::ROBERTS,
    &edges::ROBERTS_OPENCL,
    &program_opencl::PROGRAM_OPENCL,
    &scale::SCALE,
    &scale::SCALE_OPENCL,
    &aspect::SETDAR,
    &aspect::SETSAR,
    &edges::SOBEL,
    &edges::SOBEL_OPENCL,
    &tdenoise::TDENOISE,
    &unsharp::UNSHARP,
    &unsharp::UNSHARP_OPENCL,
];
