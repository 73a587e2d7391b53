//! Filters that draw on the picture, or hide a part of it.

mod fade;

use super::Filter;

pub static FILTERS: &[&Filter] = &[&fade::FADE];
