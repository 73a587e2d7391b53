//! What the tests share: running our command and FFmpeg's.

mod ffmpeg_cache;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub use self::ffmpeg_cache::cached_ffmpeg;

pub fn clstream() -> Command {
    Command::new(env!("CARGO_BIN_EXE_clstream"))
}

/// The plugin file, which `cargo test` does not build by itself.
pub fn plugin() -> PathBuf {
    let plugin = Path::new(env!("CARGO_BIN_EXE_clstream")).with_file_name("libclstream.so");
    assert!(plugin.exists(), "run `cargo build` first, as `make test` does");
    plugin
}

pub fn ffmpeg() -> Command {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error", "-nostdin", "-y"]);
    command
}

pub trait Run {
    /// Runs to the end and panics, showing standard error, unless the exit status is `code`.
    fn exits_with(&mut self, code: i32) -> Output;

    fn succeeds(&mut self) -> Output {
        self.exits_with(0)
    }

    /// Standard error of a run that must end with `code`.
    fn message(&mut self, code: i32) -> String {
        String::from_utf8_lossy(&self.exits_with(code).stderr).into_owned()
    }
}

impl Run for Command {
    fn exits_with(&mut self, code: i32) -> Output {
        let output = self.output().unwrap_or_else(|error| panic!("cannot start {self:?}: {error}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(code), "{self:?}\n{message}");
        output
    }
}
