//! `bench` and `doctor`.

pub mod bench;
pub mod doctor;
