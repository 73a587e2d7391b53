//! An HLS playlist, with its segments beside it.

use std::path::Path;

use anyhow::{Context, Result};

use crate::error::usage;
use crate::job::frames::Numbering;
use crate::job::{Input, Job, parts};

const SEGMENT_SECONDS: &str = "2";
const LISTED_SEGMENTS: &str = "10";
/// A player may still ask for a segment that has left the list.
const KEPT_SEGMENTS: &str = "15";

/// The segments' name: the playlist's, in letters that need no escaping in a URL.
fn segment_pattern(playlist: &Path) -> String {
    let stem = playlist.file_stem().unwrap_or_default().to_string_lossy();
    stem.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_") + "-%05d.ts"
}

/// Refuses to replace a playlist or its segments without `-y`, and the input at all.
pub fn check_replaceable(playlist: &Path, job: &Job) -> Result<()> {
    let pattern = playlist.with_file_name(segment_pattern(playlist));
    let segments = Numbering::of(&pattern).context("the playlist has no name")?;
    let existing = segments.existing()?.into_iter().map(|number| segments.path(number));
    let is_input = |path: &Path| matches!(&job.input, Input::File(input) if input.canonicalize().ok() == path.canonicalize().ok());
    for path in std::iter::once(playlist.into()).chain(existing).filter(|path| path.exists()) {
        if !job.overwrite {
            return Err(usage(format!("{} exists: add -y to replace it", path.display())));
        }
        if is_input(&path) {
            return Err(usage(format!("{} is both input and output", path.display())));
        }
    }
    Ok(())
}

/// The playlist of a file keeps every segment, and that of a live input only the latest.
pub fn sink(playlist: &Path, is_stored: bool) -> Result<gst::Element> {
    let playlist = std::path::absolute(playlist)?;
    let location = playlist.to_str().context("the path is not UTF-8")?;
    // The sink reads the segments' path as a printf format.
    let folder = playlist.parent().unwrap_or(&playlist).to_string_lossy().replace('%', "%%");
    let (listed, kept) = if is_stored { ("0", "0") } else { (LISTED_SEGMENTS, KEPT_SEGMENTS) };
    let properties = [
        ("playlist-location", location),
        ("location", &format!("{folder}/{}", segment_pattern(&playlist))),
        ("target-duration", SEGMENT_SECONDS),
        ("playlist-length", listed),
        ("max-files", kept),
    ];
    parts::make_with("hlssink2", &properties)
}
