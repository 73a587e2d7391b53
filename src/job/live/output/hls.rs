//! An HLS playlist, with its segments beside it.

use std::path::Path;

use anyhow::{Context, Result};

use crate::job::endpoint::segment_pattern;
use crate::job::parts;

const SEGMENT_SECONDS: &str = "2";
const LISTED_SEGMENTS: &str = "10";
/// A player may still ask for a segment that has left the list.
const KEPT_SEGMENTS: &str = "15";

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
