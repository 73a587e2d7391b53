//! Tests through the element's pads. Those with stock programs are in `tests/plugin`.

mod changes;
mod downstream;
mod events;
mod frames;
mod live;
mod memory;
mod metas;
mod negotiation;
mod options;
mod rig;
mod special_filters;
