//! What qtdemux does not tell of a file, or gets wrong.

use std::fs::File;

use gst::prelude::*;
use gst_video::VideoOrientationMethod as Turn;

use super::boxes::{after_dates, boxes, duration_field, find, number, time_width, tracks, whole};
use crate::job::file::timeline::{Nanos, SECOND};

/// Whether the file ends within its media or its index.
pub fn is_cut_short(file: &File) -> bool {
    let length = whole(file).end;
    boxes(file, 0..length)
        .any(|(name, place)| matches!(&name, b"mdat" | b"moov" | b"moof") && place.end > length)
}

pub fn duration(file: &File) -> Option<Nanos> {
    let (header, field) = duration_field(file)?;
    let units = number(file, field.start, (field.end - field.start) as usize)?;
    let time =
        (i128::from(units) * i128::from(SECOND)).checked_div(after_dates(file, &header)?.into())?;
    Nanos::try_from(time).ok().filter(|&time| time > 0)
}

/// Makes the duration read as unknown through `source`, the pad that reads `file`. qtdemux ends
/// when a track's media time reaches it, so it loses as much of the end as an edit list skips.
pub fn withhold_duration(file: &File, source: &gst::Pad) {
    let Some((_, field)) = duration_field(file) else { return };
    source.add_probe(gst::PadProbeType::BUFFER, move |_, probed| {
        if let Some(bytes) = probed.buffer_mut() {
            let held = bytes.offset()..bytes.offset().saturating_add(bytes.size() as u64);
            for at in field.clone().filter(|at| held.contains(at)) {
                let _ = bytes.make_mut().copy_from_slice((at - held.start) as usize, &[0]);
            }
        }
        gst::PadProbeReturn::Ok
    });
}

/// The same for the first bytes of a pipe, where a readable MP4 has its header.
pub fn withhold_piped_duration(start: &mut [u8]) {
    let is_mp4 = start.get(4..8) == Some(b"ftyp");
    let header = start.windows(4).position(|name| name == b"mvhd").filter(|_| is_mp4);
    let field = header.and_then(|name| {
        let width = if *start.get(name + 4)? == 1 { 8 } else { 4 };
        let at = name + 12 + 2 * width;
        start.get_mut(at..at + width)
    });
    field.unwrap_or_default().fill(0);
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
