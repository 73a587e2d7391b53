//! Keeping time rising in a transport stream that a later run adds to.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};

use anyhow::Result;
use gst::prelude::*;

use crate::av::{self, Demuxer};
use crate::job::parts::factory_name;
use crate::job::time::{Nanos, SECOND};

/// The timestamp that `mpegtsmux` gives to running time zero.
const MUXER_START: Nanos = 3600 * SECOND;
/// Timestamps have 33 bits and count at 90 kHz, so they start again after this long.
const WRAP: Nanos = (1 << 33) * 100_000 / 9;
/// The last packet need not be the latest, and it has a length of its own.
const MARGIN: Nanos = SECOND / 2;
/// Several seconds of a camera's stream, so that the tables are in it.
const TAIL_BYTES: u64 = 4 << 20;

/// Has each `mpegtsmux ! filesink append=true` go on from where its file ends.
pub fn continue_files(pipeline: &gst::Pipeline) {
    for muxer in pipeline.iterate_all_by_element_factory_name("mpegtsmux").into_iter().flatten() {
        let Some(output) = muxer.static_pad("src") else { continue };
        let sink = output.peer().and_then(|pad| pad.parent_element());
        let sink = sink.filter(|it| factory_name(it) == "filesink" && it.property("append"));
        let path = sink.and_then(|sink| sink.property::<Option<String>>("location"));
        // A file that is new, or holds no transport stream, has no time to go on from.
        let Some(Ok(Some(end))) = path.map(|path| last_time(&path)) else { continue };
        let offset = (end + MARGIN - MUXER_START).rem_euclid(WRAP);
        muxer.sink_pads().iter().for_each(|pad| pad.set_offset(offset));
        // The sink would otherwise wait for the clock to get there.
        output.set_offset(-offset);
    }
}

fn last_time(path: &str) -> Result<Option<Nanos>> {
    // Opening a named pipe would wait for a writer.
    if !std::fs::metadata(path)?.is_file() {
        return Ok(None);
    }
    let (mut file, mut tail) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut tail)?;
    av::init()?;
    let io = av::Io::from_read(Cursor::new(tail))?;
    let (mut demuxer, mut last) = (Demuxer::open(io, b"", Some("mpegts"), &Vec::new())?, None);
    while let Some(packet) = demuxer.read()? {
        last = packet.time().or(last);
    }
    Ok(last)
}
