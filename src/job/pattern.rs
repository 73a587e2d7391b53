//! File names with the time in them, such as `door/%Y%m%d-%H%M%S.mp4`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// A smaller `%s`, as in `1.mp4` or `20240101.mp4`, is somebody's number and no time of ours.
const MIN_UNIX_TIME: i64 = 1_000_000_000;
/// In UTC, 2031-01-01 01:01:01 and 2031-12-23 23:45:56: each field at its shortest and its longest.
const SAMPLE_TIMES: [i64; 2] = [1_924_995_661, 1_955_835_956];

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// The leading folders that have no `%`.
    root: PathBuf,
    /// The rest, in the syntax of `strftime`.
    format: String,
}

impl Pattern {
    /// Refuses a pattern that would give one name to two files that start `length` apart.
    pub fn new(path: &Path, length: Duration) -> Result<Self> {
        let is_plain =
            |part: &std::path::Component| !part.as_os_str().as_encoded_bytes().contains(&b'%');
        let root: PathBuf =
            path.parent().unwrap_or(path).components().take_while(is_plain).collect();
        let rest: PathBuf = path.components().skip(root.components().count()).collect();
        let pattern = Self { root, format: rest.to_str().context("it is not UTF-8")?.into() };
        let name = |time: Timestamp| pattern.path(&time.to_zoned_datetime(TimeZone::UTC), 1);
        let first = name(Timestamp::UNIX_EPOCH).context("write a plain % as %%")?;
        ensure!(
            first != name(Timestamp::UNIX_EPOCH.checked_add(length)?)?,
            "files that start {length:?} apart would get the same name. Put the time in it, as in \
             %Y%m%d-%H%M%S"
        );
        Ok(pattern)
    }

    pub fn root(&self) -> PathBuf {
        Path::new(".").join(&self.root)
    }

    /// The name for a time. If that is taken, `copy` 2 is the same with `_2` before the extension.
    pub fn path(&self, time: &ZonedDateTime, copy: u32) -> Result<PathBuf> {
        let mut name = strtime::format(&self.format, time)?;
        if copy > 1 {
            name.insert_str(name.rfind('.').unwrap_or(name.len()), &format!("_{copy}"));
        }
        Ok(self.root().join(name))
    }

    /// How many levels below the root the files are.
    pub fn depth(&self) -> Result<usize> {
        let path = self.path(&ZonedDateTime::now(), 1)?;
        Ok(path.strip_prefix(self.root())?.components().count())
    }

    /// Whether [`path`](Self::path) gives exactly this name for some time.
    pub fn matches(&self, path: &Path) -> bool {
        let Some(name) = path.strip_prefix(self.root()).ok().and_then(Path::to_str) else {
            return false;
        };
        let is_own = |name: &str| {
            BrokenDownTime::parse(&self.format, name).is_ok_and(|time| {
                time.timestamp().is_none_or(|it| it.as_second() >= MIN_UNIX_TIME)
                    && time.to_string(&self.format).is_ok_and(|again| again == name)
            })
        };
        let original = || {
            let (stem, extension) = name.rsplit_once('.')?;
            let (stem, copy) = stem.rsplit_once('_')?;
            let is_copy = copy.parse::<u32>().is_ok_and(|it| it > 1 && it.to_string() == copy);
            is_copy.then(|| format!("{stem}.{extension}"))
        };
        is_own(name) || original().is_some_and(|name| is_own(&name))
    }

    /// Whether the names can be read back, which those with `%Z` or `%c` cannot.
    pub fn is_recognisable(&self) -> bool {
        let name = |second| {
            self.path(&Timestamp::from_second(second)?.to_zoned_datetime(TimeZone::UTC), 1)
        };
        SAMPLE_TIMES.into_iter().all(|second| name(second).is_ok_and(|path| self.matches(&path)))
    }
}

/// Whether a name has a `%` before one of `letters`, perhaps with a width in between.
pub fn has_field(path: &Path, letters: &str) -> bool {
    let is_field = |after: &str| {
        let letter = after.trim_start_matches(|it: char| it.is_ascii_digit()).chars().next();
        letter.is_some_and(|letter| letters.contains(letter))
    };
    path.to_string_lossy().split('%').skip(1).any(is_field)
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.join(&self.format).display().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[test]
    fn a_pattern_knows_its_own_names_and_no_others() {
        let pattern = Pattern::new("door/%Y/%Y%m%d-%H%M%S.mp4".as_ref(), MINUTE).unwrap();
        let time = "2031-02-03T04:05:06Z".parse::<Timestamp>().unwrap();
        let name = |copy| pattern.path(&time.to_zoned_datetime(TimeZone::UTC), copy).unwrap();
        assert_eq!(name(1), Path::new("./door/2031/20310203-040506.mp4"));
        assert_eq!(name(12), Path::new("./door/2031/20310203-040506_12.mp4"));
        assert!(pattern.matches(&name(1)) && pattern.matches(&name(12)));
        assert_eq!(pattern.depth().unwrap(), 2);
        for other in [
            "door/2031/20310203-040506.mp4.bak",
            "door/2031/20310203-040506_kept.mp4",
            "door/2031/20310203-040506_02.mp4",
            "door/2031/20310203-040506.mkv",
            "door/2031/20311303-040506.mp4",
            "door/2031/20310203-04056.mp4",
            "door/2030/20310203-040506.mp4",
            "yard/2031/20310203-040506.mp4",
        ] {
            assert!(!pattern.matches(&Path::new(".").join(other)), "{other}");
        }
    }

    #[test]
    fn the_usual_fields_can_be_read_back() {
        for text in ["%s.ts", "/a/%F/%T.mkv", "100%%-%j_%H%M.mp4", "%a-%d-%b-%y %I.%M%p%z.mp4"] {
            assert!(Pattern::new(text.as_ref(), MINUTE).unwrap().is_recognisable(), "{text}");
        }
        for text in ["%H%M%Z.ts", "%-H%M%S.ts"] {
            assert!(!Pattern::new(text.as_ref(), MINUTE).unwrap().is_recognisable(), "{text}");
        }
    }

    #[test]
    fn a_small_number_is_no_unix_time() {
        let pattern = Pattern::new("%s.mp4".as_ref(), MINUTE).unwrap();
        let names = ["./1.mp4", "./20240101.mp4", "./1924995661.mp4"];
        assert_eq!(names.map(|name| pattern.matches(name.as_ref())), [false, false, true]);
    }
}
