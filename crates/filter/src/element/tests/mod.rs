//! Tests through the element's pads. Those with stock programs are in `tests/plugin.rs`.

mod changes;
mod events;
mod frames;
mod live;
mod memory;
mod negotiation;
mod rig;
mod special_filters;
