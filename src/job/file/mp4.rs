//! What GStreamer's MP4 elements leave undone: reading a mirrored picture's matrix, noticing a
//! file that is cut short, and hiding the start of an audio track.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use gst_video::VideoOrientationMethod as Turn;

use super::timeline::{Nanos, SECOND};

/// Where a box's contents lie in the file.
type Place = Range<u64>;

/// A big-endian number of up to 8 bytes.
fn number(file: &File, at: u64, bytes: usize) -> Option<u64> {
    let mut word = [0; 8];
    file.read_exact_at(&mut word[8 - bytes..], at).ok()?;
    Some(u64::from_be_bytes(word))
}

fn boxes(file: &File, within: Place) -> impl Iterator<Item = ([u8; 4], Place)> {
    let mut at = within.start;
    std::iter::from_fn(move || {
        let header = number(file, at, 8).filter(|_| at < within.end)?;
        let (header_size, size) = match header >> 32 {
            0 => (8, within.end - at),
            1 => (16, number(file, at + 8, 8)?),
            size => (8, size),
        };
        let place = at + header_size..at.checked_add(size).filter(|_| size >= header_size)?;
        at = place.end;
        Some(((header as u32).to_be_bytes(), place))
    })
}

fn find(file: &File, within: Place, path: &[&[u8; 4]]) -> Option<Place> {
    path.iter().try_fold(within, |within, name| {
        boxes(file, within).find(|(own, _)| own == *name).map(|(_, place)| place)
    })
}

fn whole(file: &File) -> Place {
    0..file.metadata().map_or(0, |metadata| metadata.len())
}

fn tracks(file: &File) -> impl Iterator<Item = Place> {
    let movie = find(file, whole(file), &[b"moov"]).unwrap_or_default();
    boxes(file, movie).filter(|(name, _)| name == b"trak").map(|(_, place)| place)
}

/// The bytes of a time in a box, which its version decides.
fn time_width(file: &File, place: &Place) -> Option<u64> {
    Some(if number(file, place.start, 1)? == 1 { 8 } else { 4 })
}

/// The field after a header's two dates: a track's id, or a time scale.
fn after_dates(file: &File, header: &Place) -> Option<u64> {
    number(file, header.start + 4 + 2 * time_width(file, header)?, 4)
}

/// Whether the file ends within its media or its index.
pub fn is_cut_short(file: &File) -> bool {
    let length = whole(file).end;
    boxes(file, 0..length)
        .any(|(name, place)| matches!(&name, b"mdat" | b"moov" | b"moof") && place.end > length)
}

/// How the track with this id is to be turned for display.
pub fn orientation(file: &File, id: u64) -> Option<Turn> {
    let mut headers = tracks(file).filter_map(|track| find(file, track, &[b"tkhd"]));
    let header = headers.find(|header| after_dates(file, header) == Some(id))?;
    let matrix = header.start + 28 + 3 * time_width(file, &header)?;
    let sign = |index: u64| number(file, matrix + 4 * index, 4).map(|it| (it as i32).signum());
    Some(match (sign(0)?, sign(1)?, sign(3)?, sign(4)?) {
        (0, 1, -1, 0) => Turn::_90r,
        (-1, 0, 0, -1) => Turn::_180,
        (0, -1, 1, 0) => Turn::_90l,
        (-1, 0, 0, 1) => Turn::Horiz,
        (1, 0, 0, -1) => Turn::Vert,
        (0, 1, 1, 0) => Turn::UlLr,
        (0, -1, -1, 0) => Turn::UrLl,
        _ => return None,
    })
}

/// Moves the start of each track's last edit on by its lead, in a file that the muxer has ended.
pub fn hide_leads(file: &File, leads: &[Nanos]) -> Result<()> {
    for (track, &lead) in tracks(file).zip(leads).filter(|&(_, &lead)| lead > 0) {
        // A track that stayed empty has no edit.
        for (at, bytes) in edited_fields(file, track, lead).unwrap_or_default() {
            file.write_all_at(&bytes, at).context("cannot write the edit list")?;
        }
    }
    Ok(())
}

fn edited_fields(file: &File, track: Place, lead: Nanos) -> Option<Vec<(u64, Vec<u8>)>> {
    let units = |header: Place| {
        Some((lead as u64 * after_dates(file, &header)? + SECOND as u64 / 2) / SECOND as u64)
    };
    let movie_units = units(find(file, whole(file), &[b"moov", b"mvhd"])?)?;
    let media_units = units(find(file, track.clone(), &[b"mdia", b"mdhd"])?)?;
    let edits = find(file, track, &[b"edts", b"elst"])?;
    let width = time_width(file, &edits)?;
    let last = number(file, edits.start + 4, 4)?.checked_sub(1)?;
    let at = edits.start + 8 + last * (2 * width + 4);
    let duration = number(file, at, width as usize)?.checked_sub(movie_units)?;
    let start = number(file, at + width, width as usize)? + media_units;
    let field = |at, value: u64| (at, value.to_be_bytes()[8 - width as usize..].to_vec());
    Some(vec![field(at, duration), field(at + width, start)])
}
