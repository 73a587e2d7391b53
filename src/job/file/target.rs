//! Where an output's bytes go: beside its target until the job has succeeded.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempDir};

use crate::error::usage;
use crate::job::Output;
use crate::job::endpoint::FileFormat;
use crate::job::frames::Numbering;

/// Dropping it removes what was written beside the target.
pub enum Target {
    Nowhere,
    /// A pipe or a device, which is written as it is.
    Stream(File),
    File {
        partial: NamedTempFile,
        path: PathBuf,
    },
    Numbered {
        partial: TempDir,
        numbering: Numbering,
    },
}

/// The numbering of an output that is a sequence of pictures.
pub fn numbering_of(output: &Output) -> Option<Numbering> {
    match output {
        Output::File(path, FileFormat::Png | FileFormat::Jpeg) => Numbering::of(path),
        _ => None,
    }
}

/// Whether the output is one picture, which the first frame completes.
pub fn is_still(output: &Output) -> bool {
    matches!(output, Output::File(_, FileFormat::Png | FileFormat::Jpeg))
        && numbering_of(output).is_none()
}

pub fn is_stream(output: &Output) -> bool {
    match output {
        Output::File(path, _) => path.metadata().is_ok_and(|it| !it.is_file()),
        output => *output == Output::Stdout,
    }
}

impl Target {
    pub fn open(output: &Output) -> Result<Self> {
        Self::try_open(output)
            .map_err(|error| usage(format!("cannot write {output}: {}", reason(&error))))
    }

    fn try_open(output: &Output) -> io::Result<Self> {
        let path = match output {
            Output::File(path, _) => path,
            Output::Stdout => {
                return Ok(Self::Stream(io::stdout().as_fd().try_clone_to_owned()?.into()));
            }
            _ => return Ok(Self::Nowhere),
        };
        if is_stream(output) {
            return Ok(Self::Stream(File::options().write(true).open(path)?));
        }
        let extension = format!(".{}", path.extension().unwrap_or_default().display());
        // Through a symbolic link, it is the linked file that is replaced.
        let path = path.canonicalize().ok().filter(|_| path.is_symlink()).unwrap_or(path.clone());
        let folder = path.parent().unwrap_or(&path);
        let mut builder = tempfile::Builder::new();
        if let Some(numbering) = numbering_of(output) {
            let partial = builder
                .prefix("partial-")
                .permissions(Permissions::from_mode(0o777))
                .tempdir_in(folder)?;
            return Ok(Self::Numbered { partial, numbering });
        }
        // Short enough for any file system, at four bytes a character.
        let stem: String =
            path.file_stem().unwrap_or_default().to_string_lossy().chars().take(50).collect();
        let prefix = format!("{stem}.partial-");
        builder.prefix(&prefix).suffix(&extension).permissions(Permissions::from_mode(0o666));
        let partial = builder.tempfile_in(folder)?;
        if let Ok(old) = path.metadata() {
            // Some file systems have no permissions to set.
            let _ = partial.as_file().set_permissions(old.permissions());
        }
        Ok(Self::File { partial, path })
    }

    pub fn file(&self) -> Result<&File> {
        match self {
            Self::Stream(file) => Some(file),
            Self::File { partial, .. } => Some(partial.as_file()),
            _ => None,
        }
        .context("the output is not one file")
    }

    /// Gives what was written its name. If that fails it is kept, and the error says where.
    pub fn commit(self, may_replace: bool) -> Result<()> {
        match self {
            Self::Nowhere | Self::Stream(_) => Ok(()),
            Self::File { partial, path } => {
                if path.exists() {
                    // A crash must leave the old file or the new one, not a name without data.
                    partial.as_file().sync_data()?;
                }
                let renamed = if may_replace {
                    partial.persist(path)
                } else {
                    partial.persist_noclobber(path)
                };
                let Err(failure) = renamed else { return Ok(()) };
                let (_, kept) = failure.file.keep()?;
                Err(failure.error).context(format!("it is kept as {}", kept.display()))
            }
            Self::Numbered { partial, numbering } => {
                let folder = partial.keep();
                move_pictures(&folder, &numbering, may_replace)
                    .with_context(|| format!("the rest is kept in {}", folder.display()))
            }
        }
    }

    /// Keeps what was written under its temporary name, and returns that.
    pub fn keep(self) -> Result<Option<PathBuf>> {
        Ok(match self {
            Self::Nowhere | Self::Stream(_) => None,
            Self::File { partial, .. } => Some(partial.keep()?.1),
            Self::Numbered { partial, .. } => Some(partial.keep()),
        })
    }
}

fn move_pictures(folder: &Path, numbering: &Numbering, may_replace: bool) -> io::Result<()> {
    let partial = numbering.in_folder(folder);
    for number in partial.existing()? {
        let path = numbering.path(number);
        if !may_replace && path.exists() {
            return Err(io::Error::other(format!("{} has appeared meanwhile", path.display())));
        }
        std::fs::rename(partial.path(number), path)?;
    }
    std::fs::remove_dir(folder)
}

/// The system's words, without the temporary name that `tempfile` adds.
fn reason(error: &io::Error) -> String {
    error.to_string().split(" at path ").next().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_that_appears_during_the_job_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let target = Target::open(&Output::File(folder.path().join("%d.png"), FileFormat::Png));
        let target = target.unwrap();
        let Target::Numbered { partial, .. } = &target else { panic!("it is not numbered") };
        let (ours, theirs) = (partial.path().join("1.png"), folder.path().join("1.png"));
        std::fs::write(&ours, "ours").unwrap();
        std::fs::write(&theirs, "theirs").unwrap();
        assert!(target.commit(false).is_err());
        let kept = [ours, theirs].map(|path| std::fs::read_to_string(path).unwrap());
        assert_eq!(kept, ["ours", "theirs"]);
    }
}
