//! Filters that draw on the picture, or hide a part of it.

use super::Filter;

pub static FILTERS: &[&Filter] = &[];
