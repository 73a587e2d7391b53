//! Whether two paths name one file.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// What tells one regular file from another, whatever links lead to it. The file is not opened,
/// which a pipe would notice.
fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()))
}

/// The folder that a file is in, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> PathBuf {
    Path::new(".").join(path.parent().unwrap_or(path))
}

/// The first of `paths` that is an existing file among `others`.
pub fn first_shared<'a>(paths: &'a [PathBuf], others: &[PathBuf]) -> Option<&'a PathBuf> {
    let others: HashSet<_> = others.iter().filter_map(|it| identity(it)).collect();
    paths.iter().find(|path| identity(path).is_some_and(|it| others.contains(&it)))
}

/// Whether two paths name one regular file, which need not exist yet.
pub fn is_same(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| {
        let folder = folder_of(path).canonicalize().ok()?;
        Some(folder.join(path.file_name()?))
    };
    match (identity(one), identity(other)) {
        (None, None) => !one.exists() && place(one).is_some_and(|it| Some(it) == place(other)),
        (one, other) => one == other,
    }
}
