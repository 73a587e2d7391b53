//! Program binaries on disk, for drivers that would otherwise compile at every start.
//!
//! An entry is a file named by the hash of the device, its driver, the build options and the
//! source. It holds a checksum, a line of JSON with the kernels' signatures and the compiler's log,
//! and the binary. The cache is only ever a shortcut: whatever goes wrong with it, the program is built from source.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use super::cl::DeviceProperties;

/// Beyond this, the entries that were used longest ago are removed.
const MAX_BYTES: u64 = 256 << 20;

const CHECKSUM_BYTES: usize = 32;

/// The parameter types of each kernel, by its name. A driver need not report them for a program
/// that was made from a binary.
pub type Signatures = BTreeMap<String, Vec<String>>;

#[derive(Default)]
pub struct CachedBinary {
    pub signatures: Signatures,
    pub log: String,
    /// It is empty in an entry that only keeps the log, for a driver with a cache of its own.
    pub binary: Vec<u8>,
}

/// The place of one program in the cache, whether or not it is there yet.
pub struct CacheEntry {
    folder: PathBuf,
    name: String,
}

impl CacheEntry {
    /// `None` if the user has no cache folder.
    pub fn new(device: &DeviceProperties, options: &str, source: &str) -> Option<Self> {
        let DeviceProperties { name, platform, version, driver_version, .. } = device;
        let name = digest(&[name, platform, version, driver_version, options, source].join("\n"));
        Some(Self { folder: dirs::cache_dir()?.join("clstream/programs"), name })
    }

    /// `None` if the entry is missing or damaged.
    pub fn load(&self) -> Option<CachedBinary> {
        let path = self.folder.join(&self.name);
        let bytes = fs::read(&path).ok()?;
        let (checksum, contents) = bytes.split_at_checked(CHECKSUM_BYTES)?;
        if checksum != self.checksum(contents) {
            return None;
        }
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        let (line, binary) =
            contents.split_at(contents.iter().position(|&byte| byte == b'\n')? + 1);
        let (signatures, log) = serde_json::from_slice(line).ok()?;
        Some(CachedBinary { signatures, log, binary: binary.to_vec() })
    }

    /// Other processes see the old entry or the new one, never part of one.
    pub fn store(&self, cached: &CachedBinary) -> Result<()> {
        let line = serde_json::to_vec(&(&cached.signatures, &cached.log))?;
        let contents = [&line[..], b"\n", &cached.binary].concat();
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&[&self.checksum(&contents)[..], &contents].concat())?;
        file.persist(self.folder.join(&self.name))?;
        evict(&self.folder, MAX_BYTES).context("cannot shrink the cache")
    }

    /// It covers the name too, so that one entry cannot pass for another.
    fn checksum(&self, contents: &[u8]) -> [u8; CHECKSUM_BYTES] {
        Sha256::new().chain_update(&self.name).chain_update(contents).finalize().into()
    }
}

pub fn digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Keeps the most recently used files, up to `max_bytes` in all.
fn evict(folder: &Path, max_bytes: u64) -> std::io::Result<()> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (path, metadata) = entry.and_then(|it| Ok((it.path(), it.metadata()?)))?;
        files.push((metadata.modified()?, metadata.len(), path));
    }
    files.sort();
    let mut total = 0;
    for (_, bytes, path) in files.into_iter().rev() {
        total += bytes;
        if total > max_bytes {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_entries_used_longest_ago_are_evicted() {
        let folder = tempfile::tempdir().unwrap();
        let entry = |name: &str| CacheEntry { folder: folder.path().into(), name: name.into() };
        for (name, seconds) in [("a", 1), ("b", 2), ("c", 3)] {
            let cached = CachedBinary { binary: vec![10; 1000], ..CachedBinary::default() };
            entry(name).store(&cached).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
            File::open(folder.path().join(name)).unwrap().set_modified(time).unwrap();
        }
        assert_eq!(entry("a").load().unwrap().binary, [10; 1000]);
        evict(folder.path(), 2500).unwrap();
        assert_eq!(["a", "b", "c"].map(|name| entry(name).load().is_some()), [true, false, true]);
    }
}
