//! Where a sink's bytes go: to the file itself, or beside it until the job has succeeded.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use tempfile::{TempDir, TempPath};

use crate::job::Output;
use crate::job::frames::Numbering;
use crate::job::identity::folder_of;
use crate::job::parts::lock;

/// How a job has ended, which decides what becomes of its partial files.
#[derive(Clone, Copy, PartialEq)]
pub enum Closing {
    Done,
    Interrupted,
    /// A download has failed. What came of it is worth keeping, but not worth an older file.
    BrokenOff,
    Failed,
}

pub struct Target {
    /// It is `None` for numbered pictures.
    file: Option<Arc<File>>,
    /// Where the file or the pictures are being written.
    pub path: Option<PathBuf>,
    numbering: Option<Numbering>,
    may_replace: bool,
    partial: Mutex<Option<Partial>>,
}

/// What is written beside the target, and the target. Dropping it removes the former.
enum Partial {
    File(TempPath, PathBuf),
    Pictures(TempDir, Numbering),
}

impl Target {
    pub fn open(output: &Output, is_renamed: bool, may_replace: bool) -> Result<Self> {
        let mut target = Self {
            file: None,
            path: None,
            numbering: output.numbering(),
            may_replace,
            partial: None.into(),
        };
        let file = match (output, &mut target.numbering) {
            (Output::File(path, _), Some(numbering)) if is_renamed => {
                let folder = builder(0o777).prefix("partial-").tempdir_in(folder_of(path))?;
                let wanted = std::mem::replace(numbering, numbering.in_folder(folder.path()));
                target.partial = Some(Partial::Pictures(folder, wanted)).into();
                return Ok(target);
            }
            (_, Some(_)) => return Ok(target),
            (Output::File(path, _), None) if output.is_pipe() => {
                File::options().write(true).open(path)?
            }
            (Output::File(path, _), None) if is_renamed => {
                let (file, partial, wanted) = create_beside(path)?;
                target.path = Some(partial.to_path_buf());
                target.partial = Some(Partial::File(partial, wanted)).into();
                file
            }
            (Output::File(path, _), None) => create(path, may_replace)?,
            _ => io::stdout().as_fd().try_clone_to_owned()?.into(),
        };
        Ok(Self { file: Some(file.into()), ..target })
    }

    pub fn file(&self) -> Result<Arc<File>> {
        self.file.clone().context("the output is not one file")
    }

    /// Writes a picture, whose number counts from 1 if the output is numbered.
    pub fn write_picture(&self, number: u64, picture: &[u8]) -> Result<()> {
        let Some(numbering) = &self.numbering else { return Ok(self.file()?.write_all(picture)?) };
        let mut file = create(&numbering.path(number), self.may_replace)?;
        file.write_all(picture)?;
        Ok(nix::unistd::close(file).map_err(io::Error::from)?)
    }

    /// Gets what was written onto the disk, and gives it its name if the job was done. Returns
    /// where it has been left, if it is not whole.
    pub fn close(&self, closing: Closing) -> Result<Option<PathBuf>> {
        let partial = lock(&self.partial).take();
        if closing == Closing::Failed && partial.is_some() {
            return Ok(None);
        }
        if let Some(file) =
            self.file.as_ref().filter(|it| it.metadata().is_ok_and(|it| it.is_file()))
        {
            // A crash must leave the old file or the new one, not a name without data.
            sync_and_close(file.try_clone()?)?;
        }
        match partial {
            None => Ok(None),
            Some(Partial::File(partial, path)) => {
                let takes_name =
                    closing == Closing::Done || (closing == Closing::BrokenOff && !path.exists());
                if !takes_name {
                    return Ok(Some(partial.keep()?.components().collect()));
                }
                let renamed = if self.may_replace {
                    partial.persist(&path)
                } else {
                    partial.persist_noclobber(&path)
                };
                if let Err(failure) = renamed {
                    let kept = failure.path.keep()?;
                    return Err(failure.error).context(format!("it is kept as {}", kept.display()));
                }
                sync_folder(&path);
                Ok((closing != Closing::Done).then_some(path))
            }
            Some(Partial::Pictures(folder, _)) if closing != Closing::Done => {
                Ok(Some(folder.keep().components().collect()))
            }
            Some(Partial::Pictures(folder, numbering)) => {
                let folder = folder.keep();
                let moved = self.move_pictures(&folder, &numbering);
                moved
                    .map(|()| None)
                    .with_context(|| format!("the rest is kept in {}", folder.display()))
            }
        }
    }

    fn move_pictures(&self, folder: &Path, numbering: &Numbering) -> Result<()> {
        let partial = numbering.in_folder(folder);
        for number in partial.existing()? {
            let (from, to) = (partial.path(number), numbering.path(number));
            ensure!(self.may_replace || !to.exists(), "{} has appeared meanwhile", to.display());
            let file = File::open(&from)?;
            inherit_access(&file, &to);
            sync_and_close(file)?;
            std::fs::rename(from, to)?;
        }
        std::fs::remove_dir(folder)?;
        sync_folder(folder);
        Ok(())
    }
}

/// Makes temporary files that get the permissions of ordinary ones.
pub fn builder<'a>(mode: u32) -> tempfile::Builder<'a, 'a> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(mode));
    builder
}

/// Fails if the disk is full, before an encoder is started and a file begun in vain.
pub fn check_room(folder: &Path) -> Result<()> {
    const TRIAL_BYTES: usize = 256 << 10;
    Ok(tempfile::tempfile_in(folder)?.write_all(&vec![0; TRIAL_BYTES])?)
}

/// A file may have appeared since the outputs were checked.
fn create(path: &Path, may_replace: bool) -> io::Result<File> {
    if may_replace { File::create(path) } else { File::create_new(path) }
}

/// Returns a new file, its name, and the name that it is to get.
fn create_beside(path: &Path) -> io::Result<(File, TempPath, PathBuf)> {
    let extension = format!(".{}", path.extension().unwrap_or_default().display());
    // Through a symbolic link, it is the linked file that is replaced.
    let path = path.canonicalize().ok().filter(|_| path.is_symlink()).unwrap_or(path.into());
    // This is short enough for any file system, at four bytes a character.
    let stem: String =
        path.file_stem().unwrap_or_default().to_string_lossy().chars().take(50).collect();
    let prefix = format!("{stem}.partial-");
    let (file, partial) = builder(0o666)
        .prefix(&prefix)
        .suffix(&extension)
        .tempfile_in(folder_of(&path))?
        .into_parts();
    inherit_access(&file, &path);
    Ok((file, partial, path))
}

/// Gives a file the owner, group and permissions of the one that it replaces, as far as the user
/// and the file system allow.
fn inherit_access(file: &File, replaced: &Path) {
    if let Ok(old) = replaced.metadata() {
        let _ =
            fchown(file, Some(old.uid()), Some(old.gid())).or(fchown(file, None, Some(old.gid())));
        let _ = file.set_permissions(old.permissions());
    }
}

/// A network file system may report a failed write only now.
pub fn sync_and_close(file: File) -> io::Result<()> {
    file.sync_data()?;
    Ok(nix::unistd::close(file)?)
}

/// Not every file system can do this, and the data is safe already.
pub fn sync_folder(entry: &Path) {
    let _ = File::open(folder_of(entry)).and_then(|folder| folder.sync_all());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::endpoint::FileFormat;

    #[test]
    fn a_picture_that_appears_during_the_job_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let output = Output::File(folder.path().join("%d.png"), FileFormat::Png);
        let target = Target::open(&output, true, false).unwrap();
        let (ours, theirs) =
            (target.numbering.as_ref().unwrap().path(1), folder.path().join("1.png"));
        target.write_picture(1, b"ours").unwrap();
        std::fs::write(&theirs, "theirs").unwrap();
        assert!(target.close(Closing::Done).is_err());
        let kept = [ours, theirs].map(|path| std::fs::read_to_string(path).unwrap());
        assert_eq!(kept, ["ours", "theirs"]);
    }
}
