//! Live inputs and outputs, against real servers and peers.

mod cameras;
mod hardware;
mod http;
mod inputs;
mod mosaic;
mod network_outputs;
pub mod peers;
mod preview;
mod recordings;
mod rtsp;
pub mod running;
mod stored;

/// A pattern that costs a loaded machine next to nothing.
const PATTERN: &str = "-i test --size 160x120 --fps 25 --preset ultrafast";
