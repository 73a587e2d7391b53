//! The filters. Each has a file with its options, its plan and its scalar reference, and makes no
//! OpenCL call.

mod aspect;
mod avgblur;
mod bilateral;
mod box_mean;
mod boxblur;
mod colorchannelmixer;
mod colour;
mod components;
mod compose;
mod convolution;
mod declaration;
mod deinterlace;
mod edges;
mod eq;
mod format;
mod formula;
mod gaussian;
mod gblur;
mod geometry;
mod gray;
mod hue;
mod kernel;
mod key;
mod lut3d;
mod measure;
mod median;
mod morphology;
mod negate;
mod nlmeans;
mod normalize;
mod null;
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
mod time;
mod tonemap;
mod unsharp;

pub use compose::video_of_movie;
pub use declaration::{Aspect, Filter, Fixture, Junction, Pads, Reference};
pub use geometry::code_values;
pub use picture::{Picture, Samples};
pub use scale::fit;

pub static ALL: &[&Filter] = &[
    &avgblur::AVGBLUR,
    &avgblur::AVGBLUR_OPENCL,
    &bilateral::BILATERAL,
    &boxblur::BOXBLUR,
    &boxblur::BOXBLUR_OPENCL,
    &key::CHROMAKEY,
    &colorchannelmixer::COLORCHANNELMIXER,
    &key::COLORKEY,
    &key::COLORKEY_OPENCL,
    &convolution::CONVOLUTION,
    &convolution::CONVOLUTION_OPENCL,
    &deinterlace::BWDIF,
    &eq::EQ,
    &hue::HUE,
    &lut3d::LUT3D,
    &negate::NEGATE,
    &compose::ALPHAEXTRACT,
    &compose::ALPHAMERGE,
    &compose::BLEND,
    &compose::COLOR,
    &compose::EXTRACTPLANES,
    &compose::HSTACK,
    &compose::MASKEDMERGE,
    &compose::MOVIE,
    &compose::NULLSINK,
    &compose::NULLSRC,
    &compose::OVERLAY,
    &compose::OVERLAY_OPENCL,
    &compose::SPLIT,
    &compose::TILE,
    &compose::VSTACK,
    &compose::XSTACK,
    &measure::PSNR,
    &measure::SSIM,
    &tonemap::TONEMAP,
    &tonemap::TONEMAP_OPENCL,
    &deinterlace::YADIF,
    &time::CONCAT,
    &time::FPS,
    &time::LOOP,
    &time::MPDECIMATE,
    &time::REVERSE,
    &time::SELECT,
    &time::SETPTS,
    &time::SETTB,
    &time::THUMBNAIL,
    &time::TPAD,
    &time::TRIM,
    &time::XFADE,
    &time::XFADE_OPENCL,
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
