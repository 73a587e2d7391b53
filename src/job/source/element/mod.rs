//! `clsource`: a [`Source`](super::Source) as a GStreamer element, and the plugin that holds it.
//!
//! ```text
//! source -+-> backlog -> video task -> video pad
//!         '-> backlog -> audio task -> audio pad
//! ```
//!
//! Each connection is a pipeline apart from the application's, which never sees it fail.

mod audio;
mod imp;
mod outlet;
mod playout;
mod settings;
mod timing;
mod video;

use std::sync::LazyLock;

use gst::glib;
use gst::prelude::*;

pub use self::outlet::Outlet;

pub const NAME: &str = "clsource";

glib::wrapper! {
    pub struct Element(ObjectSubclass<imp::ClSource>) @extends gst::Element, gst::Object;
}

/// Starts GStreamer if need be, and makes the elements `clfilter`, `clmixer` and `clsource`
/// available in this process, with no plugin file. They take the place of installed plugins.
/// Calling it again does nothing.
pub fn register() -> Result<(), glib::BoolError> {
    static REGISTERED: LazyLock<Result<(), glib::BoolError>> =
        LazyLock::new(|| crate::element::register().and_then(|()| plugin_register_static()));
    REGISTERED.clone()
}

fn plugin_init(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(Some(plugin), NAME, gst::Rank::NONE, Element::static_type())
}

gst::plugin_define!(
    clsource,
    "A camera or a live stream that reconnects",
    plugin_init,
    env!("CARGO_PKG_VERSION"),
    "MIT/X11",
    "clstream",
    "clstream",
    "Unknown package origin"
);
