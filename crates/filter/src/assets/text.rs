//! Reading text files, whichever byte-order mark and line ends an editor saved them with.

use std::path::Path;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8};

use super::read_bytes;

/// The limit for a kernel or pipeline file.
pub const MAX_SOURCE_BYTES: u64 = 1 << 20;

/// Reads a file of at most `limit` bytes, without its byte-order mark and with `\n` line ends.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    Ok(read_encoded(path, limit, UTF_8)?.0)
}

/// As [`read_text`], in `encoding` unless the file has a byte-order mark. It also tells whether any
/// bytes were invalid, and so were replaced.
pub fn read_encoded(
    path: &Path,
    limit: u64,
    encoding: &'static Encoding,
) -> Result<(String, bool)> {
    let bytes = read_bytes(path, limit)?;
    let (text, _, is_invalid) = encoding.decode(&bytes);
    Ok((text.replace("\r\n", "\n").replace('\r', "\n"), is_invalid))
}
