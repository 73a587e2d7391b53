//! A scratch folder, and commands that run in it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use crate::support::{Run, cached_ffmpeg, clstream};

/// FFmpeg inputs: a second of moving picture, and of a tone.
pub const PICTURE: &str = "-f lavfi -i testsrc2=96x64:d=1";
pub const TONE: &str = "-f lavfi -i sine=d=1:r=48000";

/// A command line, and the contents of the file that it reads.
type Inspection = (String, Vec<u8>);

pub struct Folder {
    root: tempfile::TempDir,
    /// The results of `inspect` so far.
    inspections: Mutex<HashMap<Inspection, Vec<u8>>>,
}

fn words(line: &str) -> Vec<String> {
    shlex::split(line).expect("quotes are closed")
}

impl Folder {
    pub fn new() -> Self {
        Self { root: tempfile::tempdir().unwrap(), inspections: Mutex::default() }
    }

    /// Creates a folder that holds `in.mp4`, with 25 frames of H.264 and an AAC track.
    pub fn with_clip() -> Self {
        let folder = Self::new();
        folder.ffmpeg(&format!("{PICTURE} {TONE} -movflags faststart in.mp4"));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn names(&self) -> Vec<String> {
        let entries = self.root.path().read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    /// Returns a `clstream run` command in which GLib's warnings are fatal.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = clstream();
        command
            .current_dir(&self.root)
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
        command.current_dir(&self.root).env("CLSTREAM", clstream().get_program());
        command.args(["-o", "pipefail", "-c", &script.replace("$RUN", "\"$CLSTREAM\" run")]);
        command
    }

    /// Makes test inputs with FFmpeg, through the cache, and returns FFmpeg's standard output.
    pub fn ffmpeg(&self, arguments: &str) -> Vec<u8> {
        cached_ffmpeg(&self.root, &words(arguments))
    }

    /// Returns what FFmpeg writes to standard output for the file `name` and these output options.
    pub fn decode(&self, name: &str, options: &str) -> Vec<u8> {
        self.inspect(name, &format!("ffmpeg -v error -nostdin -i '{name}' {options} -"))
    }

    pub fn ffprobe(&self, name: &str, options: &str) -> serde_json::Value {
        let output = self.inspect(name, &format!("ffprobe -v error -of json {options} '{name}'"));
        serde_json::from_slice(&output).unwrap()
    }

    /// Returns the standard output of a command that only reads the file `name`. The command is run
    /// again only if the file's contents have changed.
    fn inspect(&self, name: &str, command_line: &str) -> Vec<u8> {
        let run = || {
            let words = words(command_line);
            Command::new(&words[0]).current_dir(&self.root).args(&words[1..]).succeeds().stdout
        };
        // A pattern such as `%d.png` names no single file.
        let Ok(contents) = std::fs::read(self.path(name)) else { return run() };
        let mut inspections = self.inspections.lock().unwrap();
        inspections.entry((command_line.into(), contents)).or_insert_with(run).clone()
    }
}

#[track_caller]
pub fn assert_says(message: &str, expected: &str) {
    assert!(message.contains(expected), "`{expected}` is not in:\n{message}");
}
