//! Frames in flight, plan swaps and statistics.
