//! File names with a place for a number, such as `frame%04d.png`.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Numbering {
    folder: PathBuf,
    before: Vec<u8>,
    digits: usize,
    after: Vec<u8>,
}

impl Numbering {
    pub fn new(folder: &Path, before: &str, digits: usize, after: &str) -> Self {
        Self { folder: folder.into(), before: before.into(), digits, after: after.into() }
    }

    /// `None` unless the file's name holds `%d` or `%0Nd`. Any other `%` is only a character.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.as_bytes();
        (0..name.len()).find_map(|at| {
            let (digits, after) = match &name[at..] {
                [b'%', b'd', after @ ..] => (1, after),
                [b'%', b'0', digits @ b'1'..=b'9', b'd', after @ ..] => (digits - b'0', after),
                _ => return None,
            };
            Some(Self {
                folder: path.parent()?.into(),
                before: name[..at].into(),
                digits: digits.into(),
                after: after.into(),
            })
        })
    }

    pub fn in_folder(&self, folder: &Path) -> Self {
        Self { folder: folder.into(), ..self.clone() }
    }

    pub fn path(&self, number: u64) -> PathBuf {
        self.folder.join(self.name(number))
    }

    /// The numbers of the files that exist, in order.
    pub fn existing(&self) -> io::Result<Vec<u64>> {
        let mut numbers = Vec::new();
        for entry in Path::new(".").join(&self.folder).read_dir()? {
            numbers.extend(self.number_in(&entry?.file_name()));
        }
        numbers.sort_unstable();
        Ok(numbers)
    }

    /// The files that exist, in order; none if the folder cannot be read.
    pub fn existing_paths(&self) -> Vec<PathBuf> {
        self.existing().unwrap_or_default().into_iter().map(|number| self.path(number)).collect()
    }

    pub fn name(&self, number: u64) -> OsString {
        let number = format!("{number:0digits$}", digits = self.digits);
        OsString::from_vec([&self.before, number.as_bytes(), &self.after].concat())
    }

    fn number_in(&self, name: &OsStr) -> Option<u64> {
        let digits = name.as_bytes().strip_prefix(&*self.before)?.strip_suffix(&*self.after)?;
        str::from_utf8(digits).ok()?.parse().ok().filter(|&number| self.name(number) == name)
    }
}
