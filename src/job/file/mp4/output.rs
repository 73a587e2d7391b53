//! Corrections to a file that the muxer has ended.

use std::fs::File;
use std::os::unix::fs::FileExt;

use anyhow::Result;

use super::boxes::{Extent, Field, after_dates, find, movie, only_edit, time_width, tracks};
use crate::job::time::{Nanos, SECOND};

/// What is to be shown of a track.
pub struct Edit {
    /// How much of its start is only there for the decoder to warm up on.
    pub lead: Nanos,
    pub end: Nanos,
}

/// Writes true edit lists. The muxer hides no lead, and takes a track's length from its decoding
/// times, which loses the last of some uneven frames.
pub fn correct(file: &File, edits: &[Edit]) -> Result<()> {
    let Some(movie) = movie(file) else { return Ok(()) };
    // A track that stayed empty has no edit.
    let of_edits = tracks(file)
        .zip(edits)
        .filter_map(|(track, edit)| edit_fields(file, movie.scale, track, edit));
    let of_opus = tracks(file).filter_map(|track| opus_fields(file, track));
    let end = edits.iter().map(|edit| edit.end).max().and_then(|end| units(end, movie.scale));
    for field in of_edits.chain(of_opus).flatten().chain(end.map(|end| movie.duration.holding(end)))
    {
        file.write_all_at(&field.bytes(), field.at)?;
    }
    Ok(())
}

fn units(time: Nanos, scale: u64) -> Option<u64> {
    let scaled = i128::from(time) * i128::from(scale);
    u64::try_from((scaled + i128::from(SECOND / 2)) / i128::from(SECOND)).ok()
}

fn edit_fields(file: &File, movie_scale: u64, track: Extent, edit: &Edit) -> Option<[Field; 3]> {
    let media_scale = after_dates(file, &find(file, track.clone(), &[b"mdia", b"mdhd"])?)?;
    let (end, lead) = (units(edit.end, movie_scale)?, units(edit.lead, media_scale)?);
    let header = find(file, track.clone(), &[b"tkhd"])?;
    let (width, written) = (time_width(file, &header)?, only_edit(file, track)?);
    Some([
        Field::read(file, header.start + 12 + 2 * width, width)?.holding(end),
        written.duration.holding(end.checked_sub(written.wait)?),
        written.media_start.holding(written.media_start.value + lead),
    ])
}

/// GStreamer 1.22.0 writes an Opus header little-endian, so that players skip 0.3 s of sound.
fn opus_fields(file: &File, track: Extent) -> Option<[Field; 3]> {
    const HIGHEST_RATE: u64 = 768_000;
    let entries = find(file, track, &[b"mdia", b"minf", b"stbl", b"stsd"])?;
    let entry = find(file, entries.start + 8..entries.end, &[b"Opus"])?;
    let header = find(file, entry.start + 28..entry.end, &[b"dOps"])?.start;
    let field = |offset, width| Field::read(file, header + offset, width);
    let [skip, rate, gain] = [field(2, 2)?, field(4, 4)?, field(8, 2)?];
    let swapped = |field: Field| field.holding(field.value.swap_bytes() >> (64 - 8 * field.width));
    (rate.value > HIGHEST_RATE).then(|| [skip, rate, gain].map(swapped))
}
