//! Processes that run until they are stopped, and what they leave behind.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::support::{Run, clstream};

/// The timeout is generous, since only a failing test waits this long.
const TIMEOUT: Duration = Duration::from_secs(120);

/// Polls until `look` finds something, and panics with `context` if it never does.
pub fn eventually<T>(mut look: impl FnMut() -> Option<T>, context: impl Fn() -> String) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < TIMEOUT, "waited in vain for {}", context());
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A child process that is killed when the test ends.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}")))
    }

    pub fn signal(&self, name: &str) {
        Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).succeeds();
    }

    pub fn wait(&mut self) -> Option<i32> {
        eventually(|| self.0.try_wait().unwrap(), || "a process to end".into()).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// `clstream run`, with its messages and statistics collected.
pub struct Live {
    pub process: Process,
    log: NamedTempFile,
    report: NamedTempFile,
}

/// `clstream run` in `folder`, with arguments that hold no spaces.
pub fn run_in(folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = clstream();
    command.current_dir(folder).arg("run").args(arguments.split_whitespace());
    command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").env("no_proxy", "127.0.0.1");
    command
}

impl Live {
    pub fn start(folder: impl AsRef<Path>, arguments: &str) -> Self {
        Self::of(&mut run_in(folder, arguments))
    }

    /// Starts `command`, with a pipe that nobody reads as its standard output.
    pub fn of(command: &mut Command) -> Self {
        let (log, report) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.args(["--stats-every", "0.2", "--report"]).arg(report.path());
        command.stdout(Stdio::piped()).stderr(File::create(log.path()).unwrap());
        Self { process: Process::start(command), log, report }
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap()).into()
    }

    /// Standard error without the statistics.
    pub fn messages(&self) -> String {
        self.log().split_inclusive('\n').filter(|line| !line.starts_with('{')).collect()
    }

    /// Standard error and the report.
    pub fn all_text(&self) -> String {
        self.log() + &fs::read_to_string(self.report.path()).unwrap()
    }

    pub fn statistics(&self) -> Value {
        let log = self.log();
        log.lines().rev().find_map(|line| serde_json::from_str(line).ok()).unwrap_or_default()
    }

    pub fn wait_until(&mut self, what: &str, is_so: impl Fn(&Self) -> bool) {
        let look = || {
            let has_ended = self.process.0.try_wait().unwrap().is_some();
            assert!(is_so(self) || !has_ended, "it ended before {what}:\n{}", self.messages());
            is_so(self).then_some(())
        };
        eventually(look, || what.into());
    }

    pub fn wait_for_start(&mut self) {
        self.wait_until("it started", |live| !live.statistics().is_null());
    }

    pub fn wait_for_message(&mut self, text: &str) {
        self.wait_until(&format!("`{text}`"), |live| live.messages().contains(text));
    }

    /// The latest count at a JSON pointer into the statistics.
    pub fn total(&self, pointer: &str) -> u64 {
        self.statistics().pointer(pointer).and_then(Value::as_u64).unwrap_or(0)
    }

    pub fn wait_for_total(&mut self, pointer: &str, goal: u64) {
        self.wait_until(&format!("{pointer} = {goal}"), |live| live.total(pointer) >= goal);
    }

    pub fn wait_for_more(&mut self, pointer: &str, more: u64) {
        self.wait_for_total(pointer, self.total(pointer) + more);
    }

    /// Waits until the first output has taken `frames` more frames.
    pub fn record(&mut self, frames: u64) {
        self.wait_for_more("/outputs/0/frames_out", frames);
    }

    /// Waits for the exit status `code`, and gives the report.
    pub fn exits_with(&mut self, code: i32) -> Value {
        assert_eq!(self.process.wait(), Some(code), "{}", self.messages());
        serde_json::from_slice(&fs::read(self.report.path()).unwrap()).unwrap()
    }

    /// Waits for success, and checks that the report accounts for every frame up to the first output.
    pub fn ends(&mut self) -> Value {
        let report = self.exits_with(0);
        let handled = |figures| count(figures, "frames_out") + count(figures, "frames_dropped");
        assert_eq!(count(&report, "frames_in"), handled(&report), "{report}");
        let first = &report["outputs"][0];
        assert_eq!(handled(first), count(&report, "frames_out"), "{report}");
        report
    }

    pub fn interrupt(&mut self) -> Value {
        self.process.signal("INT");
        self.ends()
    }
}

pub fn count(figures: &Value, key: &str) -> u64 {
    figures[key].as_u64().unwrap_or_else(|| panic!("no {key} in {figures}"))
}

/// The names in a folder, in order.
pub fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// What FFmpeg decodes from a file.
pub struct Recording {
    path: PathBuf,
    probe: Value,
    /// The errors that FFmpeg printed while decoding.
    decoder_errors: String,
}

impl Recording {
    pub fn at(folder: impl AsRef<Path>, name: &str) -> Self {
        let path = folder.as_ref().join(name);
        let entries = "stream=codec_name,has_b_frames,sample_rate:frame=media_type,pts_time,width,height,nb_samples";
        let options = ["-v", "error", "-of", "json", "-show_entries", entries];
        let output = Command::new("ffprobe").args(options).arg(&path).succeeds();
        let decoder_errors = String::from_utf8_lossy(&output.stderr).into();
        Self { path, probe: serde_json::from_slice(&output.stdout).unwrap(), decoder_errors }
    }

    fn frames(&self, kind: &str) -> Vec<&Value> {
        let all = self.probe["frames"].as_array().unwrap();
        all.iter().filter(|frame| frame["media_type"] == kind).collect()
    }

    pub fn frame_count(&self) -> u64 {
        self.frames("video").len() as u64
    }

    pub fn times(&self) -> Vec<f64> {
        let time = |frame: &&Value| frame["pts_time"].as_str().unwrap().parse().unwrap();
        self.frames("video").iter().map(time).collect()
    }

    pub fn sizes(&self) -> Vec<(u64, u64)> {
        let size = |frame: &&Value| (count(frame, "width"), count(frame, "height"));
        let mut sizes: Vec<_> = self.frames("video").iter().map(size).collect();
        sizes.dedup();
        sizes
    }

    pub fn audio_seconds(&self) -> f64 {
        let samples: u64 = self.frames("audio").iter().map(|it| count(it, "nb_samples")).sum();
        let rate = self.streams().find_map(|it| it["sample_rate"].as_str()?.parse::<f64>().ok());
        rate.map_or(0.0, |rate| samples as f64 / rate)
    }

    fn streams(&self) -> impl Iterator<Item = &Value> {
        self.probe["streams"].as_array().unwrap().iter()
    }

    /// Returns the names of the codecs, in alphabetical order.
    pub fn codecs(&self) -> Vec<&str> {
        let mut codecs: Vec<_> =
            self.streams().filter_map(|it| it["codec_name"].as_str()).collect();
        codecs.sort_unstable();
        codecs
    }

    pub fn reorders_frames(&self) -> bool {
        self.streams().any(|stream| stream["has_b_frames"].as_u64() > Some(0))
    }

    /// Checks that the file decodes cleanly, with rising timestamps and the frame count in `figures`.
    pub fn assert_matches(&self, figures: &Value) {
        self.assert_plays();
        assert_eq!(self.frame_count(), count(figures, "frames_out"), "{figures}");
    }

    /// Checks that the file has frames, and decodes cleanly with rising timestamps.
    pub fn assert_plays(&self) {
        assert_eq!(self.decoder_errors, "", "{:?}", self.path);
        assert!(self.frame_count() > 0, "{:?}", self.path);
        let times = self.times();
        assert!(times.is_sorted_by(|earlier, later| earlier < later), "{times:?}");
    }
}
