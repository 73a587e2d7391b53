//! A cache of FFmpeg's results, for test inputs and reference outputs.
//!
//! FFmpeg spends over 0.1 s of CPU time loading its libraries, far more than it needs for a small
//! clip. The cache is in `target/tmp/ffmpeg`, and may be deleted between runs.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Run, ffmpeg};

const CACHE: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/ffmpeg");

/// The file of a cache entry that holds FFmpeg's standard output.
const STDOUT: &str = ".stdout";

/// Has the effect of running FFmpeg in `folder`, and returns its standard output.
///
/// The result must depend only on the arguments and on the files in `folder` that follow an `-i`.
/// Do not pass it clstream's outputs: most differ in each run, and would only fill the cache.
pub fn cached_ffmpeg(folder: impl AsRef<Path>, arguments: &[impl AsRef<str>]) -> Vec<u8> {
    let folder = folder.as_ref();
    let arguments: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
    let inputs: Vec<_> = arguments
        .windows(2)
        .filter(|pair| pair[0] == "-i")
        .filter_map(|pair| Some((pair[1], fs::read(folder.join(pair[1])).ok()?)))
        .collect();
    let mut hasher = DefaultHasher::new();
    (installation_times(), &arguments, &inputs).hash(&mut hasher);
    let entry = Path::new(CACHE).join(format!("{:016x}", hasher.finish()));
    if !entry.exists() {
        create_entry(&entry, &arguments, &inputs);
    }
    for file in entry.read_dir().unwrap().map(Result::unwrap) {
        if file.file_name() != STDOUT {
            fs::copy(file.path(), folder.join(file.file_name())).unwrap();
        }
    }
    fs::read(entry.join(STDOUT)).unwrap()
}

/// FFmpeg runs in a folder that holds only `inputs`, so it fails if it needs a file that is not
/// part of the key.
fn create_entry(entry: &Path, arguments: &[&str], inputs: &[(&str, Vec<u8>)]) {
    fs::create_dir_all(CACHE).unwrap();
    let scratch = tempfile::tempdir_in(CACHE).unwrap();
    for (name, bytes) in inputs {
        assert!(!name.contains('/'), "the input {name} must be a plain file name");
        fs::write(scratch.path().join(name), bytes).unwrap();
    }
    let stdout = ffmpeg().current_dir(&scratch).args(arguments).succeeds().stdout;
    fs::write(scratch.path().join(STDOUT), stdout).unwrap();
    for (name, _) in inputs {
        // An input that is named twice is already gone the second time.
        let _ = fs::remove_file(scratch.path().join(name));
    }
    // Another test may have created the same entry in the meantime.
    let outcome = fs::rename(&scratch, entry);
    assert!(entry.exists(), "cannot create {entry:?}: {outcome:?}");
}

/// Returns modification times that change when FFmpeg or any shared library is upgraded.
fn installation_times() -> [Option<SystemTime>; 2] {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let program = std::env::split_paths(&path).map(|it| it.join("ffmpeg")).find(|it| it.is_file());
    [program, Some(PathBuf::from("/etc/ld.so.cache"))]
        .map(|it| it?.metadata().ok()?.modified().ok())
}
