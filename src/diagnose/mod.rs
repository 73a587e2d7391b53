//! `bench` and `doctor`.
mod harness;

pub mod bench;
pub mod doctor;
pub mod harness;
