//! Decoding, filtering and encoding audio.

mod decoder;
mod graph;
mod mixer;
mod transcoder;

pub use self::graph::check_audio_filters;
pub use self::mixer::{AudioMixer, Mixed};
pub use self::transcoder::{AudioTarget, AudioTranscoder};
