//! What qtdemux does not tell of a file, or gets wrong.

use std::fs::File;

use gst::prelude::*;
use gst_video::VideoOrientationMethod as Turn;

use super::boxes::{
    Extent, after_dates, boxes, find, movie, number, only_edit, time_width, tracks, whole,
};
use crate::job::time::{Nanos, SECOND};

/// Whether the file ends within its media or its index.
pub fn is_cut_short(file: &File) -> bool {
    let length = whole(file).end;
    boxes(file, 0..length)
        .any(|(name, place)| matches!(&name, b"mdat" | b"moov" | b"moof") && place.end > length)
}

fn time(units: u64, scale: u64) -> Option<Nanos> {
    let time = i128::from(units) * i128::from(SECOND) / i128::from(scale);
    Nanos::try_from(time).ok().filter(|&time| time > 0)
}

pub fn duration(file: &File) -> Option<Nanos> {
    movie(file).and_then(|movie| time(movie.duration.value, movie.scale))
}

fn track_with_id(file: &File, id: u64) -> Option<Extent> {
    let id_of = |track: &Extent| after_dates(file, &find(file, track.clone(), &[b"tkhd"])?);
    tracks(file).find(|track| id_of(track) == Some(id))
}

/// Where a video track's edit list ends it, which `read_to_the_end` keeps from qtdemux.
pub fn edited_end(file: &File, id: u64) -> Option<Nanos> {
    let edit = only_edit(file, track_with_id(file, id)?).filter(|edit| edit.duration.value > 0)?;
    time(edit.wait.checked_add(edit.duration.value)?, movie(file)?.scale)
}

/// Changes two things in what `source`, the pad that reads `file`, gives to qtdemux.
/// The duration reads as unknown, or it would lose as much of the end as an edit list skips at the
/// start. A video's edit reads as longer, or it would lose frames that are decoded after the
/// edit's end and shown before it.
pub fn read_to_the_end(file: &File, source: &gst::Pad) {
    let Some(movie) = movie(file) else { return };
    let is_video =
        |track: &Extent| find(file, track.clone(), &[b"mdia", b"minf", b"vmhd"]).is_some();
    let edits = tracks(file).filter(is_video).filter_map(|track| only_edit(file, track));
    let durations = edits.map(|edit| edit.duration).filter(|duration| duration.value > 0);
    let longer = durations.map(|it| it.holding(it.value.saturating_add(movie.scale)));
    let fields = longer.chain([movie.duration.holding(0)]);
    let changes: Vec<(u64, u8)> =
        fields.flat_map(|field| (field.at..).zip(field.bytes())).collect();
    source.add_probe(gst::PadProbeType::BUFFER, move |_, probed| {
        if let Some(bytes) = probed.buffer_mut() {
            let held = bytes.offset()..bytes.offset().saturating_add(bytes.size() as u64);
            for (at, byte) in changes.iter().filter(|(at, _)| held.contains(at)) {
                let _ = bytes.make_mut().copy_from_slice((at - held.start) as usize, &[*byte]);
            }
        }
        gst::PadProbeReturn::Ok
    });
}

/// Makes the duration unknown in the first bytes of a pipe, where a readable MP4 has its header.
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
    let header = find(file, track_with_id(file, id)?, &[b"tkhd"])?;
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
