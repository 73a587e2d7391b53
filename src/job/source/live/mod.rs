//! Live inputs: cameras, the test pattern and network streams.

mod camera;
mod connection;
mod hardware;
mod intake;
mod mode;
mod reception;
mod timeline;
mod tracks;

pub use self::camera::{Camera, cameras, candidates};
pub use self::connection::{connect, is_played_out};
pub use self::intake::Intake;
pub use self::reception::Reception;
pub use self::timeline::MIN_STEP;
