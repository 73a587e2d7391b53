//! The folder of a segmented recording. Its slow work has a thread, so that no frame waits for it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use jiff::ZonedDateTime;

use super::retention;
use crate::job::endpoint::Segments;
use crate::job::identity::{folder_of, is_same};
use crate::job::parts::lock;
use crate::job::sink::target;
use crate::job::stream::Stream;

/// Files also grow old, and the open one grows large, while none is closed.
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// How long the end of the job waits for the last file to reach the disk.
const MAX_FINISH: Duration = Duration::from_secs(10);

pub struct Archive {
    segments: Segments,
    stream: Arc<Stream>,
    /// The file that is being written. Folders are made and removed only under this lock.
    open: Mutex<Option<PathBuf>>,
    tasks: Sender<Task>,
}

enum Task {
    Sync(File, PathBuf),
    /// The sender is dropped when all is done.
    Finish(Sender<()>),
}

impl Archive {
    pub fn start(segments: &Segments, stream: &Arc<Stream>) -> Result<Arc<Self>> {
        if let Some(keep) = segments.keep {
            stream
                .observer
                .info(&format!("Removing files of {} that are {keep}", segments.pattern));
        }
        let ((tasks, inbox), open) = (mpsc::channel(), Mutex::default());
        let archive =
            Arc::new(Self { segments: segments.clone(), stream: stream.clone(), open, tasks });
        let worker = archive.clone();
        std::thread::Builder::new().name("archive".into()).spawn(move || worker.work(&inbox))?;
        Ok(archive)
    }

    /// Makes the folder, and fails if there is no room in it.
    pub fn prepare(&self) -> Result<()> {
        let root = self.segments.pattern.root();
        fs::create_dir_all(&root)?;
        target::check_room(&root)
    }

    /// Makes a file for this time under a name that nothing has.
    pub fn create(&self, date: &ZonedDateTime) -> Result<(File, PathBuf)> {
        let (mut open, mut copy) = (lock(&self.open), 1);
        loop {
            let path = self.segments.pattern.path(date, copy)?;
            fs::create_dir_all(folder_of(&path))?;
            match File::create_new(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => copy += 1,
                file => return Ok((file?, open.insert(path).clone())),
            }
        }
    }

    pub fn close(&self, file: File, path: PathBuf) {
        lock(&self.open).take_if(|open| *open == path);
        let _ = self.tasks.send(Task::Sync(file, path));
    }

    /// Returns once the closed files are on the disk, and the oldest are removed.
    pub fn finish(&self) {
        let (done, is_done) = mpsc::channel();
        let _ = self.tasks.send(Task::Finish(done));
        let _ = is_done.recv_timeout(MAX_FINISH);
    }

    fn work(&self, inbox: &Receiver<Task>) {
        let (warn, mut last_complaint) = (|text: &str| self.stream.observer.warning(text), None);
        let mut finished = None;
        loop {
            let complaint = self.sweep().err().map(|error| format!("--keep: {error:#}"));
            complaint.as_deref().filter(|_| complaint != last_complaint).inspect(|it| warn(it));
            last_complaint = complaint;
            if finished.is_some() {
                return;
            }
            for task in inbox.recv_timeout(SWEEP_INTERVAL).into_iter().chain(inbox.try_iter()) {
                match task {
                    Task::Sync(file, path) => match target::sync_and_close(file) {
                        Ok(()) => target::sync_folder(&path),
                        Err(error) => warn(&format!("{} may be damaged: {error}", path.display())),
                    },
                    Task::Finish(done) => finished = Some(done),
                }
            }
        }
    }

    /// Removes what `--keep` does not keep. One file that stays does not save the others.
    fn sweep(&self) -> Result<()> {
        let Segments { pattern, keep: Some(keep), .. } = &self.segments else { return Ok(()) };
        let (root, inputs) = (pattern.root(), self.stream.job.files_read());
        let remove = |path: PathBuf| {
            let open = lock(&self.open);
            if open.iter().chain(&inputs).any(|needed| is_same(needed, &path)) {
                return Ok(());
            }
            // Removing a large file can take seconds, and the next file must not wait for that.
            drop(open);
            match fs::remove_file(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => removed.with_context(|| format!("cannot remove {}", path.display()))?,
            }
            let _open = lock(&self.open);
            // Only an empty folder can be removed.
            let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != root);
            let _ = folders.try_for_each(fs::remove_dir);
            Ok(())
        };
        let surplus = retention::surplus(retention::files_of(pattern)?, *keep, SystemTime::now());
        surplus.into_iter().map(remove).fold(Ok(()), Result::and)
    }
}
