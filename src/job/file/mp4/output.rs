//! Corrections to a file that the muxer has ended.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::boxes::{Place, after_dates, duration_field, find, number, time_width, tracks};
use crate::job::file::timeline::{Nanos, SECOND};

/// What is to be shown of a track.
pub struct Edit {
    /// How much of its start is only there for the decoder to warm up on.
    pub lead: Nanos,
    pub end: Nanos,
}

/// Writes true edit lists. The muxer hides no lead, and takes a track's length from its decoding
/// times, which loses the last of some uneven frames.
pub fn correct(file: &File, edits: &[Edit]) -> Result<()> {
    let Some((movie, length)) = duration_field(file) else { return Ok(()) };
    // A track that stayed empty has no edit.
    let of_tracks =
        tracks(file).zip(edits).filter_map(|(track, edit)| edit_fields(file, &movie, track, edit));
    let end = edits.iter().map(|edit| edit.end).max().and_then(|end| units(file, &movie, end));
    let length =
        end.map(|value| Field { at: length.start, width: length.end - length.start, value });
    let of_opus = tracks(file).filter_map(|track| opus_fields(file, track));
    for Field { at, width, value } in of_tracks.chain(of_opus).flatten().chain(length) {
        file.write_all_at(&value.to_be_bytes()[8 - width as usize..], at)?;
    }
    Ok(())
}

struct Field {
    at: u64,
    width: u64,
    value: u64,
}

/// A time in the scale that a header gives.
fn units(file: &File, header: &Place, time: Nanos) -> Option<u64> {
    let scaled = i128::from(time) * i128::from(after_dates(file, header)?);
    u64::try_from((scaled + i128::from(SECOND / 2)) / i128::from(SECOND)).ok()
}

/// A track has one edit, after an empty one if it starts late.
fn edit_fields(file: &File, movie: &Place, track: Place, edit: &Edit) -> Option<[Field; 3]> {
    let end = units(file, movie, edit.end)?;
    let lead = units(file, &find(file, track.clone(), &[b"mdia", b"mdhd"])?, edit.lead)?;
    let (header, list) =
        (find(file, track.clone(), &[b"tkhd"])?, find(file, track, &[b"edts", b"elst"])?);
    let (header_width, width) = (time_width(file, &header)?, time_width(file, &list)?);
    let first = list.start + 8;
    let (at, wait) = match number(file, list.start + 4, 4)? {
        1 => (first, 0),
        2 => (first + 2 * width + 4, number(file, first, width as usize)?),
        _ => return None,
    };
    Some([
        Field { at: header.start + 12 + 2 * header_width, width: header_width, value: end },
        Field { at, width, value: end.checked_sub(wait)? },
        Field { at: at + width, width, value: number(file, at + width, width as usize)? + lead },
    ])
}

/// GStreamer 1.22.0 writes an Opus header little-endian, so that players skip 0.3 s of sound.
fn opus_fields(file: &File, track: Place) -> Option<[Field; 3]> {
    const HIGHEST_RATE: u64 = 768_000;
    let entries = find(file, track, &[b"mdia", b"minf", b"stbl", b"stsd"])?;
    let entry = find(file, entries.start + 8..entries.end, &[b"Opus"])?;
    let header = find(file, entry.start + 28..entry.end, &[b"dOps"])?.start;
    let swapped = |at, width: u64| {
        let value = number(file, at, width as usize)?.swap_bytes() >> (64 - 8 * width);
        Some(Field { at, width, value })
    };
    let fields = [swapped(header + 2, 2)?, swapped(header + 4, 4)?, swapped(header + 8, 2)?];
    (number(file, header + 4, 4)? > HIGHEST_RATE).then_some(fields)
}
