//! Rasterising text on the host: Fontconfig finds fonts, Pango shapes, libass renders subtitles, and
//! Cairo paints.
//!
//! Each `unsafe` block here uses objects that those libraries made, while their wrapper lives.

mod ass;
mod canvas;
mod date;
mod fonts;
mod subtitles;
mod typeset;

use std::ffi::CString;

pub use self::ass::AssSettings;
pub use self::canvas::{Canvas, Colour, Rect, Sprite};
pub use self::date::strftime;
pub use self::fonts::{Face, Fonts};
pub use self::subtitles::{SubtitleRenderer, font_notices};
pub use self::typeset::{Line, TextLayout, Typesetter};

/// Leaves out any NUL, which C would take for the end.
fn c_string(bytes: impl AsRef<[u8]>) -> CString {
    let bytes = bytes.as_ref().iter().copied().filter(|&byte| byte != 0);
    CString::new(Vec::from_iter(bytes)).expect("there is no NUL")
}
