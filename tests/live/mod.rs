//! Live inputs and outputs, against real servers and peers.

mod asking;
mod browser;
mod cameras;
mod endurance;
mod hardware;
mod hls;
mod http;
mod inputs;
mod mosaic;
mod network_outputs;
pub mod peers;
mod preview;
mod recordings;
mod rtsp;
pub mod running;
mod segments;
mod serving;
mod stored;

/// A pattern that costs a loaded machine next to nothing.
const PATTERN: &str = "-i test --size 160x120 --fps 25 --preset ultrafast";
