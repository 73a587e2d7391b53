//! Finding boxes and fields in an MP4 or MOV file.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// Where a box's contents lie in the file.
pub type Place = Range<u64>;

/// A big-endian number of up to 8 bytes.
pub fn number(file: &File, at: u64, bytes: usize) -> Option<u64> {
    let mut word = [0; 8];
    file.read_exact_at(&mut word[8 - bytes..], at).ok()?;
    Some(u64::from_be_bytes(word))
}

pub fn boxes(file: &File, within: Place) -> impl Iterator<Item = ([u8; 4], Place)> {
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

pub fn find(file: &File, within: Place, path: &[&[u8; 4]]) -> Option<Place> {
    path.iter().try_fold(within, |within, name| {
        boxes(file, within).find(|(own, _)| own == *name).map(|(_, place)| place)
    })
}

pub fn whole(file: &File) -> Place {
    0..file.metadata().map_or(0, |metadata| metadata.len())
}

pub fn tracks(file: &File) -> impl Iterator<Item = Place> {
    let movie = find(file, whole(file), &[b"moov"]).unwrap_or_default();
    boxes(file, movie).filter(|(name, _)| name == b"trak").map(|(_, place)| place)
}

/// The bytes of a time in a box, which its version decides.
pub fn time_width(file: &File, place: &Place) -> Option<u64> {
    Some(if number(file, place.start, 1)? == 1 { 8 } else { 4 })
}

/// The field after a header's two dates: a track's id, or a time scale.
pub fn after_dates(file: &File, header: &Place) -> Option<u64> {
    number(file, header.start + 4 + 2 * time_width(file, header)?, 4)
}

/// The movie's header and the place of its duration, unless fragments add to it.
pub fn duration_field(file: &File) -> Option<(Place, Place)> {
    let header = find(file, whole(file), &[b"moov", b"mvhd"])?;
    let width = time_width(file, &header)?;
    let at = header.start + 8 + 2 * width;
    find(file, whole(file), &[b"moov", b"mvex"]).is_none().then_some((header, at..at + width))
}
