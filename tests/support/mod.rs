//! What the tests share: running our command and FFmpeg's.

mod ffmpeg_cache;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use gst::prelude::*;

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

/// Links both plugin files into `folder`.
pub fn link_plugins(folder: &Path) {
    for name in ["libclstream.so", "libclsource.so"] {
        std::os::unix::fs::symlink(plugin().with_file_name(name), folder.join(name)).unwrap();
    }
}

/// A GStreamer program that runs in `folder`, and finds our plugins.
pub fn with_plugins(program: &str, folder: &Path) -> Command {
    let plugins = folder.join("plugins");
    if std::fs::create_dir(&plugins).is_ok() {
        link_plugins(&plugins);
    }
    let mut command = Command::new(program);
    command.current_dir(folder).env("GST_PLUGIN_PATH", plugins).env("G_DEBUG", "fatal-criticals");
    command
}

/// Makes a folder, in `parent`, that has only the plugins that every job needs.
pub fn core_plugins(parent: &Path) -> PathBuf {
    gst::init().unwrap();
    let folder = parent.join("core");
    std::fs::create_dir(&folder).unwrap();
    for element in ["identity", "appsink", "videoconvert"] {
        let plugin = gst::ElementFactory::find(element).and_then(|it| it.plugin());
        let file = plugin.and_then(|plugin| plugin.filename()).unwrap();
        std::os::unix::fs::symlink(&file, folder.join(file.file_name().unwrap())).unwrap();
    }
    folder
}

/// Compiles a C file under `tests/` to `lib{name}.so`, in a folder of its own. `packages` are for
/// pkg-config.
pub fn c_library(source: &str, name: &str, packages: &[&str]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&folder).unwrap();
    let flags = |package: &&str| {
        Command::new("pkg-config").args(["--cflags", "--libs", package]).succeeds().stdout
    };
    let flags = String::from_utf8(packages.iter().flat_map(flags).collect()).unwrap();
    let built = tempfile::NamedTempFile::new_in(&folder).unwrap().into_temp_path();
    let mut command = Command::new("cc");
    command
        .args(["-shared", "-fPIC"])
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(source));
    command.args(flags.split_whitespace()).args(["-ldl", "-o"]).arg(&built).succeeds();
    let library = folder.join(format!("lib{name}.so"));
    built.persist(&library).unwrap();
    library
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
