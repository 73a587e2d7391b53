//! Filters that draw text and subtitles.

use super::Filter;

pub static FILTERS: &[&Filter] = &[];
