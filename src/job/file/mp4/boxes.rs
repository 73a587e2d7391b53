//! Finding boxes and fields in an MP4 or MOV file.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

/// Where a box's contents lie in the file.
pub type Extent = Range<u64>;

/// A big-endian number of up to 8 bytes.
pub fn number(file: &File, at: u64, bytes: usize) -> Option<u64> {
    let mut word = [0; 8];
    file.read_exact_at(&mut word[8 - bytes..], at).ok()?;
    Some(u64::from_be_bytes(word))
}

pub fn boxes(file: &File, within: Extent) -> impl Iterator<Item = ([u8; 4], Extent)> {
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

pub fn find(file: &File, within: Extent, path: &[&[u8; 4]]) -> Option<Extent> {
    path.iter().try_fold(within, |within, name| {
        boxes(file, within).find(|(own, _)| own == *name).map(|(_, place)| place)
    })
}

pub fn whole(file: &File) -> Extent {
    0..file.metadata().map_or(0, |metadata| metadata.len())
}

pub fn tracks(file: &File) -> impl Iterator<Item = Extent> {
    let movie = find(file, whole(file), &[b"moov"]).unwrap_or_default();
    boxes(file, movie).filter(|(name, _)| name == b"trak").map(|(_, place)| place)
}

/// The bytes of a time in a box, which its version decides.
pub fn time_width(file: &File, place: &Extent) -> Option<u64> {
    Some(if number(file, place.start, 1)? == 1 { 8 } else { 4 })
}

/// The field after a header's two dates: a track's id, or a time scale.
pub fn after_dates(file: &File, header: &Extent) -> Option<u64> {
    number(file, header.start + 4 + 2 * time_width(file, header)?, 4)
}

/// A number in the file.
#[derive(Clone, Copy)]
pub struct Field {
    pub at: u64,
    pub width: u64,
    pub value: u64,
}

impl Field {
    pub fn read(file: &File, at: u64, width: u64) -> Option<Self> {
        Some(Self { at, width, value: number(file, at, width as usize)? })
    }

    /// With another value, or the largest that fits.
    pub fn holding(self, value: u64) -> Self {
        Self { value: value.min(u64::MAX >> (64 - 8 * self.width)), ..self }
    }

    pub fn bytes(self) -> Vec<u8> {
        self.value.to_be_bytes()[8 - self.width as usize..].to_vec()
    }
}

pub struct Movie {
    /// Units a second.
    pub scale: u64,
    pub duration: Field,
}

/// `None` also for a movie that fragments add to.
pub fn movie(file: &File) -> Option<Movie> {
    let header = find(file, whole(file), &[b"moov", b"mvhd"])?;
    let width = time_width(file, &header)?;
    let scale = after_dates(file, &header).filter(|&scale| scale > 0)?;
    let duration = Field::read(file, header.start + 8 + 2 * width, width)?;
    find(file, whole(file), &[b"moov", b"mvex"]).is_none().then_some(Movie { scale, duration })
}

pub struct OnlyEdit {
    /// The length of the empty edit before it, in the movie's units as `duration` is.
    pub wait: u64,
    pub duration: Field,
    pub media_start: Field,
}

/// The edit of a track that shows one stretch of its media.
pub fn only_edit(file: &File, track: Extent) -> Option<OnlyEdit> {
    let list = find(file, track, &[b"edts", b"elst"])?;
    let width = time_width(file, &list)?;
    let entry = |index: u64| {
        let at = list.start + 8 + index * (2 * width + 4);
        Field::read(file, at, width).zip(Field::read(file, at + width, width))
    };
    let (first_duration, first_start) = entry(0)?;
    let is_empty = first_start.value == first_start.holding(u64::MAX).value;
    let (wait, (duration, media_start)) = match (number(file, list.start + 4, 4)?, is_empty) {
        (1, false) => (0, entry(0)?),
        (2, true) => (first_duration.value, entry(1)?),
        _ => return None,
    };
    Some(OnlyEdit { wait, duration, media_start })
}
