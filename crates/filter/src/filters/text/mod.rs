//! Filters that draw text. The host paints a sprite whenever the text changes, and the device blends
//! it into each frame.

mod drawing;
mod drawtext;
mod sub2video;
mod subtitles;

use super::Filter;

pub static FILTERS: &[&Filter] =
    &[&drawtext::DRAWTEXT, &subtitles::SUBTITLES, &subtitles::ASS, &sub2video::SUB2VIDEO];
