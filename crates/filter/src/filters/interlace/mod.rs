//! Filters for interlaced and telecined video.

mod deinterlace;

use super::Filter;

pub static FILTERS: &[&Filter] = &[&deinterlace::BWDIF, &deinterlace::YADIF];
