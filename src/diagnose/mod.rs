//! `bench` and `doctor`.
mod harness;

pub mod bench;
