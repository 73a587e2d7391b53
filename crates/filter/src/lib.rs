//! The filters, the OpenCL stage and the `clfilter` element.
//!
//! The modules are public for the `clstream` crate alone, and may change in any release.

#![deny(unsafe_code)]

// Each module imports only from those above it.
pub mod error;

pub mod sync;

pub mod format;

pub mod param;

pub mod assets;

pub mod plan;

pub mod neural;

#[allow(unsafe_code)]
mod text;

pub mod filters;

pub mod chain;

#[allow(unsafe_code)]
pub mod device;

pub mod stage;

#[allow(unsafe_code)]
pub mod element;

pub mod harness;
