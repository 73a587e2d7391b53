//! Filters that reduce video to a palette, as for GIF.

use super::Filter;

pub static FILTERS: &[&Filter] = &[];
