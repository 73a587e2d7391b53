//! The inference engine and its filters, on seeded networks and on the default models.

mod background;
mod damaged;
mod dnn;
mod faceblur;
mod operators;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::Run;

const DEFAULT_MODELS: [&str; 3] =
    ["selfie_segmentation", "selfie_segmentation_landscape", "face_detection_short_range"];

fn default_model(name: &str) -> PathBuf {
    gst::glib::user_data_dir().join(format!("clstream/models/{name}.tflite"))
}

/// `networks.py`, in the environment that `make test` installs.
fn script() -> Command {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new(root.join("target/test-venv/bin/python"));
    command.arg(root.join("tests/neural/networks.py"));
    command
}

/// A path in the folder that `networks.py` fills.
fn generated(path: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("networks");
        let _ = std::fs::remove_dir_all(&folder);
        script().arg(&folder).args(DEFAULT_MODELS.map(default_model)).succeeds();
        folder
    });
    FOLDER.join(path)
}

/// The paths in one of its folders, in order.
fn generated_in(folder: &str) -> Vec<PathBuf> {
    let mut paths =
        Vec::from_iter(generated(folder).read_dir().unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    assert!(!paths.is_empty());
    paths
}

/// Saves a model that a test has built.
fn saved(name: &str, bytes: &[u8]) -> String {
    let (folder, path) =
        (env!("CARGO_TARGET_TMPDIR"), format!("{}/{name}", env!("CARGO_TARGET_TMPDIR")));
    let file = tempfile::NamedTempFile::new_in(folder).unwrap();
    std::fs::write(&file, bytes).unwrap();
    file.persist(&path).unwrap();
    path
}
