//! Real-time video filtering on any OpenCL device: the `clstream` command and its GStreamer
//! elements.

#![deny(unsafe_code)]

use clstream_filter::{
    assets, chain, device, element, error, filters, format, harness, neural, param, plan, stage,
    sync,
};

// Each module imports only from those above it.
#[allow(unsafe_code)]
mod av;
#[allow(unsafe_code)]
mod heap;

mod job;

mod diagnose;

mod cli;

pub use cli::run_command;
pub use job::register;
