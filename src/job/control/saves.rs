//! Noticing that a file has been saved, and that the save is complete.
//!
//! Looking at the path finds a change however it was made: in place, by a rename, by turning a
//! symbolic link, or from another machine. The system's events add whether a writer is still at it.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use notify::event::{EventKind, EventKindMask, ModifyKind};
use notify::{Config, RecommendedWatcher, RecursiveMode, Watcher};

/// How long a file must stay the same. It spans the steps of a save in which no writer has it open.
const SETTLING: Duration = Duration::from_millis(200);

/// Tells two versions of a file apart. It is `None` for what is missing or not a plain file.
pub type Stamp = Option<(u64, u64, i64, i64)>;

pub fn stamp(path: &Path) -> Stamp {
    let file = path.metadata().ok().filter(|file| file.is_file())?;
    Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

struct Watched {
    stamp: Stamp,
    /// When the file took this stamp, until that has been reported.
    changed: Option<Instant>,
}

#[derive(Default)]
pub struct Saves {
    files: HashMap<PathBuf, Watched>,
    writers: Writers,
}

impl Saves {
    /// Watches `paths` from now on, and gives those that have been saved since the last call.
    pub fn among(&mut self, paths: &[PathBuf]) -> Vec<PathBuf> {
        self.files.retain(|path, _| paths.contains(path));
        paths.iter().filter(|path| self.is_saved(path)).cloned().collect()
    }

    /// Notes how files are now, unless they are watched already.
    pub fn note(&mut self, paths: &[PathBuf]) {
        for path in paths {
            if !self.files.contains_key(path) {
                self.is_saved(path);
            }
        }
    }

    /// Whether a file is still as it was when it was reported.
    pub fn is_unchanged(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|file| file.stamp == stamp(path))
    }

    fn is_saved(&mut self, path: &Path) -> bool {
        let stamp = stamp(path);
        match self.files.get_mut(path) {
            Some(file) if file.stamp == stamp => {
                let is_over =
                    |at: &mut Instant| at.elapsed() >= SETTLING && !self.writers.have(path);
                file.changed.take_if(is_over).is_some()
            }
            earlier => {
                let changed = earlier.map(|_| Instant::now());
                self.files.insert(path.to_owned(), Watched { stamp, changed });
                self.writers.follow(path);
                false
            }
        }
    }
}

/// The files that have been written to and not yet closed. Where the system gives no events, as on
/// a network file system, there seem to be none.
#[derive(Default)]
struct Writers {
    unfinished: Arc<Mutex<HashSet<PathBuf>>>,
    watcher: Option<RecommendedWatcher>,
}

impl Writers {
    /// Follows the file's folder, since a save may put a new file in its place.
    fn follow(&mut self, path: &Path) {
        let Ok(path) = path.canonicalize() else { return };
        self.watcher = self.watcher.take().or_else(|| self.new_watcher().ok());
        if let (Some(watcher), Some(folder)) = (&mut self.watcher, path.parent()) {
            let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
        }
    }

    fn have(&self, path: &Path) -> bool {
        let unfinished = self.unfinished.lock().unwrap_or_else(PoisonError::into_inner);
        path.canonicalize().is_ok_and(|path| unfinished.contains(&path))
    }

    fn new_watcher(&self) -> notify::Result<RecommendedWatcher> {
        let unfinished = Arc::clone(&self.unfinished);
        let note = move |event: notify::Result<notify::Event>| {
            let mut unfinished = unfinished.lock().unwrap_or_else(PoisonError::into_inner);
            match event.ok().filter(|event| !event.need_rescan()) {
                Some(event) if matches!(event.kind, EventKind::Modify(ModifyKind::Data(_))) => {
                    unfinished.extend(event.paths);
                }
                Some(event) => unfinished.retain(|path| !event.paths.contains(path)),
                // The event that ends a write may be among those that were lost.
                None => unfinished.clear(),
            }
        };
        let ends = EventKindMask::ACCESS_CLOSE | EventKindMask::MODIFY_NAME | EventKindMask::REMOVE;
        let kinds = EventKindMask::MODIFY_DATA | ends;
        RecommendedWatcher::new(note, Config::default().with_event_kinds(kinds))
    }
}
