//! The `clfilter` bin.
