//! `bench` and `doctor`.
