//! Filters that blur or sharpen.

mod avgblur;
mod box_mean;
mod boxblur;
mod cas;
pub mod gaussian;
mod gblur;
mod separable;
mod unsharp;

use super::Filter;

pub static FILTERS: &[&Filter] = &[
    &avgblur::AVGBLUR,
    &avgblur::AVGBLUR_OPENCL,
    &boxblur::BOXBLUR,
    &boxblur::BOXBLUR_OPENCL,
    &cas::CAS,
    &gblur::GBLUR,
    &unsharp::UNSHARP,
    &unsharp::UNSHARP_OPENCL,
];
