//! The `clfilter` bin, and the plugin that holds it.
//!
//! Frames go from an appsink through the stage to an appsrc. Upstream's thread is the stage's
//! producer and appsrc's thread its consumer, so a frame changes threads once. Events, queries and
//! flow returns bypass both children, because appsrc would otherwise generate its own.

mod allocation;
mod bin;
mod caps;
mod colour;
mod converter;
mod events;
mod flow;
mod frame;
mod latency;
mod messages;
mod planning;
mod properties;
mod queries;
mod streaming;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use gst::glib;
use gst::prelude::*;

pub use self::allocation::{FramePool, propose as propose_pool};
pub use self::caps::{layout_of, output_caps, video_info};
pub use self::converter::Converter;

const NAME: &str = "clfilter";

static LOG: LazyLock<gst::DebugCategory> = LazyLock::new(|| {
    gst::DebugCategory::new(NAME, gst::DebugColorFlags::empty(), Some("OpenCL video filter"))
});

glib::wrapper! {
    pub struct Element(ObjectSubclass<bin::ClFilter>) @extends gst::Bin, gst::Element, gst::Object;
}

/// Starts GStreamer if need be, and makes the element `clfilter` available in this process, with
/// no plugin file. It takes the place of an installed plugin. Calling it again does nothing.
pub fn register() -> Result<(), glib::BoolError> {
    static REGISTERED: LazyLock<Result<(), glib::BoolError>> = LazyLock::new(|| {
        gst::init().map_err(|error| glib::bool_error!("cannot start GStreamer: {error}"))?;
        plugin_register_static()
    });
    REGISTERED.clone()
}

fn plugin_init(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(Some(plugin), NAME, gst::Rank::NONE, Element::static_type())
}

gst::plugin_define!(
    clstream,
    "Video filtering on any OpenCL device",
    plugin_init,
    env!("CARGO_PKG_VERSION"),
    "MIT/X11",
    "clstream",
    "clstream",
    "Unknown package origin"
);
