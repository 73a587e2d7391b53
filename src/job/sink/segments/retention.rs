//! Which files `--keep` does not keep.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use walkdir::WalkDir;

use crate::job::endpoint::Keep;
use crate::job::pattern::Pattern;

pub struct Recorded {
    path: PathBuf,
    modified: SystemTime,
    bytes: u64,
}

/// The regular files that have one of the pattern's names. No link is followed below the root.
pub fn files_of(pattern: &Pattern) -> Result<Vec<Recorded>> {
    let entries = WalkDir::new(pattern.root()).max_depth(pattern.depth()?).into_iter().flatten();
    let own = entries.filter(|it| it.file_type().is_file() && pattern.matches(it.path()));
    let describe = |entry: walkdir::DirEntry| {
        let about = entry.metadata().ok()?;
        Some(Recorded {
            modified: about.modified().ok()?,
            bytes: about.len(),
            path: entry.into_path(),
        })
    };
    Ok(own.filter_map(describe).collect())
}

/// The files to remove, the oldest first. A limit of size never takes the newest.
pub fn surplus(mut files: Vec<Recorded>, keep: Keep, now: SystemTime) -> Vec<PathBuf> {
    files.sort_by_cached_key(|file| Reverse((file.modified, file.path.clone())));
    let mut total = 0;
    let is_kept = |(index, file): &(usize, &Recorded)| {
        total += file.bytes;
        match keep {
            Keep::Age(age) => now.duration_since(file.modified).unwrap_or_default() <= age,
            Keep::Bytes(bytes) => total <= bytes || *index == 0,
        }
    };
    let kept = files.iter().enumerate().take_while(is_kept).count();
    files.drain(kept..).rev().map(|file| file.path).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// What goes of files of 10 bytes, each named for the second in which it was last written.
    fn removed(keep: Keep) -> Vec<String> {
        let at = |second| SystemTime::UNIX_EPOCH + Duration::from_secs(second);
        let file = |second: u64| Recorded {
            path: second.to_string().into(),
            modified: at(second),
            bytes: 10,
        };
        let paths = surplus([30, 10, 120, 20].map(file).into(), keep, at(100));
        paths.iter().map(|path| path.display().to_string()).collect()
    }

    #[test]
    fn the_oldest_go_first_and_one_from_before_a_clock_step_stays() {
        assert_eq!(removed(Keep::Age(Duration::from_secs(75))), ["10", "20"]);
        assert_eq!(removed(Keep::Bytes(30)), ["10"]);
        assert_eq!(removed(Keep::Bytes(1)), ["10", "20", "30"]);
    }
}
