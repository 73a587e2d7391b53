//! The `clfilter` bin, the `clmixer` element, and the plugin that holds them.
//!
//! In the bin, frames go from an appsink through the stage to an appsrc. Upstream's thread is the stage's
//! producer and appsrc's thread its consumer, so a frame changes threads once. Events, queries and
//! flow returns bypass both children, because appsrc would otherwise generate its own.

mod allocation;
mod bin;
mod caps;
mod colour;
mod converter;
mod core;
mod downstream;
mod events;
mod flow;
mod frame;
mod latency;
mod memory;
mod messages;
mod metas;
mod mixer;
mod options;
mod outlet;
mod planning;
mod properties;
mod queries;
mod streaming;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use anyhow::Context;
use gst::glib;
use gst::prelude::*;

pub use self::allocation::{FramePool, propose as propose_pool};
pub use self::caps::{layout_of, output_caps, video_info};
pub use self::converter::Converter;
use self::core::Core;
pub use self::frame::picture_type_flags;
pub use self::memory::surface_buffer;
use crate::chain::Chain;
use crate::plan::Plan;
use crate::sync::lock;

const NAME: &str = "clfilter";

static LOG: LazyLock<gst::DebugCategory> = LazyLock::new(|| {
    gst::DebugCategory::new(NAME, gst::DebugColorFlags::empty(), Some("OpenCL video filter"))
});

glib::wrapper! {
    pub struct Element(ObjectSubclass<bin::ClFilter>) @extends gst::Bin, gst::Element, gst::Object, @implements gst::ChildProxy;
}

glib::wrapper! {
    pub struct Mixer(ObjectSubclass<mixer::ClMixer>) @extends gst_base::Aggregator, gst::Element, gst::Object, @implements gst::ChildProxy;
}

/// The plan with which one of our elements began its streams, once it has their caps.
pub fn plan_of(element: &gst::Element) -> Option<Plan> {
    lock(&Core::of(element)?.planning).as_ref()?.first_plan().cloned()
}

/// The chain that one of our elements runs, with what it has read of its files.
pub fn running_chain(element: &gst::Element) -> Chain {
    Core::of(element).map(|core| lock(&core.settings).chain.clone()).unwrap_or_default()
}

/// As the signal `change-chain`, but a file that the chain has read already is not read again.
pub fn change_chain(element: &gst::Element, chain: Chain) -> anyhow::Result<()> {
    let changed = Core::of(element).context("it is no clfilter")?.change_chain(|| Ok(chain));
    changed.map_err(|error| anyhow::anyhow!(messages::text_of(&error)))?;
    element.notify("chain");
    Ok(())
}

/// Has one of our elements accept a graph with audio filters, because the caller runs those.
pub fn leave_audio_to_caller(element: &gst::Element) {
    Core::of(element).inspect(|core| lock(&core.settings).drops_audio = true);
}

/// Tells one of our elements that no frame will carry boxes, so that it refuses a mask that follows them.
pub fn expect_no_boxes(element: &gst::Element) {
    Core::of(element).inspect(|core| lock(&core.settings).gets_no_boxes = true);
}

/// Ends the stream at once, even if the graph makes frames by itself.
pub fn halt(element: &gst::Element) {
    Core::of(element).inspect(|core| core.record(Err(gst::FlowError::Eos)));
}

/// Starts GStreamer if need be, and makes the elements `clfilter` and `clmixer` available in this process, with
/// no plugin file. It takes the place of an installed plugin. Calling it again does nothing.
pub fn register() -> Result<(), glib::BoolError> {
    static REGISTERED: LazyLock<Result<(), glib::BoolError>> = LazyLock::new(|| {
        gst::init().map_err(|error| glib::bool_error!("cannot start GStreamer: {error}"))?;
        plugin_register_static()
    });
    REGISTERED.clone()
}

fn plugin_init(plugin: &gst::Plugin) -> Result<(), glib::BoolError> {
    gst::Element::register(Some(plugin), NAME, gst::Rank::NONE, Element::static_type())?;
    gst::Element::register(Some(plugin), "clmixer", gst::Rank::NONE, Mixer::static_type())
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
