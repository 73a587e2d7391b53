//! `bench` and `doctor`.
mod harness;
