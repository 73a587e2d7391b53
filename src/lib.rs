//! Real-time video filtering on any OpenCL device: the `clstream` command and the `clfilter`
//! GStreamer element.

#![deny(unsafe_code)]

// Each module imports only from those above it.
mod error;

mod sync;

mod format;

mod param;

mod assets;

mod plan;

mod filters;

mod chain;

#[allow(unsafe_code)]
mod device;

mod stage;

#[allow(unsafe_code)]
mod element;

mod job;

mod diagnose;

mod cli;

pub use cli::run_command;
pub use element::register;
