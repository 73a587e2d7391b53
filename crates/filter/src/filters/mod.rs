//! The filters. Each has a file with its options, its plan and its scalar reference, and makes no
//! OpenCL call.

mod adjust;
mod blur;
mod colour;
mod components;
mod compose;
mod declaration;
mod denoise;
mod draw;
mod format;
mod formula;
mod geometry;
mod interlace;
mod kernel;
mod measure;
mod neighbourhood;
mod neural;
mod null;
mod palette;
mod picture;
mod ratio;
mod reduction;
mod resample;
mod scale;
mod setting;
mod text;
mod time;
mod tonemap;

use std::sync::LazyLock;

pub use compose::video_of_movie;
pub use declaration::{Aspect, Filter, Fixture, Junction, Pads, Reference};
pub use format::best_format;
pub use geometry::code_values;
pub use kernel::runs_users_kernel;
pub use picture::{Picture, Samples};
pub use scale::{adapt, fit};

pub static ALL: LazyLock<Vec<&Filter>> = LazyLock::new(|| {
    [
        adjust::FILTERS,
        blur::FILTERS,
        compose::FILTERS,
        denoise::FILTERS,
        draw::FILTERS,
        format::FILTERS,
        geometry::FILTERS,
        interlace::FILTERS,
        kernel::FILTERS,
        measure::FILTERS,
        neighbourhood::FILTERS,
        neural::FILTERS,
        null::FILTERS,
        palette::FILTERS,
        scale::FILTERS,
        text::FILTERS,
        time::FILTERS,
        tonemap::FILTERS,
    ]
    .concat()
});
