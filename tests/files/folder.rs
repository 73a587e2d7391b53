//! A scratch folder, and commands that run in it.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Run, clstream, ffmpeg};

/// FFmpeg inputs: a second of moving picture, and of a tone.
pub const PICTURE: &str = "-f lavfi -i testsrc2=96x64:d=1";
pub const TONE: &str = "-f lavfi -i sine=d=1:r=48000";

pub struct Folder(tempfile::TempDir);

fn words(line: &str) -> Vec<String> {
    shlex::split(line).expect("quotes are closed")
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Creates a folder that holds `in.mp4`, with 25 frames of H.264 and an AAC track.
    pub fn with_clip() -> Self {
        let folder = Self::new();
        folder.ffmpeg(&format!("{PICTURE} {TONE} -movflags faststart in.mp4"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    /// Returns a `clstream run` command in which GLib's warnings are fatal.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = clstream();
        command
            .current_dir(&self.0)
            .env("G_DEBUG", "fatal-warnings")
            .arg("run")
            .args(words(arguments));
        command
    }

    /// Runs a job that must succeed, and returns its standard error.
    pub fn run(&self, arguments: &str) -> String {
        self.command(arguments).message(0)
    }

    /// Checks the exit status and the message of a run, and that it leaves no file behind.
    pub fn refuses(&self, arguments: &str, status: i32, expected: &str) {
        let before = self.names();
        assert_says(&self.command(arguments).message(status), expected);
        assert_eq!(self.names(), before, "{arguments}");
    }

    /// A shell script in which `$RUN` is `clstream run`.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.current_dir(&self.0).env("CLSTREAM", clstream().get_program());
        command.args(["-o", "pipefail", "-c", &script.replace("$RUN", "\"$CLSTREAM\" run")]);
        command
    }

    /// FFmpeg's standard output.
    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        ffmpeg().current_dir(&self.0).args(words(arguments)).succeeds().stdout
    }

    pub fn ffprobe(&self, arguments: &str) -> serde_json::Value {
        let mut command = Command::new("ffprobe");
        command.current_dir(&self.0).args(["-v", "error", "-of", "json"]).args(words(arguments));
        serde_json::from_slice(&command.succeeds().stdout).unwrap()
    }
}

#[track_caller]
pub fn assert_says(message: &str, expected: &str) {
    assert!(message.contains(expected), "`{expected}` is not in:\n{message}");
}
