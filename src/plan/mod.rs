//! A chain's work as plain data.
