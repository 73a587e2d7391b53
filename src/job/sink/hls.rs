//! An HLS playlist, with its segments beside it.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::mux::Destination;
use super::target;
use crate::av;
use crate::job::endpoint::segments_of;
use crate::job::identity::folder_of;
use crate::job::parts::lock;
use crate::job::time::{Nanos, SECOND};

const SEGMENT_TIME: Nanos = 2 * SECOND;
/// A key frame that is due at a segment's end may come this much sooner.
const SLACK: Nanos = SECOND / 20;
const LISTED_SEGMENTS: usize = 10;
/// A player may still ask for a segment that has left the list.
const KEPT_SEGMENTS: u64 = 15;

pub struct Playlist {
    path: PathBuf,
    /// The playlist of a stored source keeps every segment, and that of a live one only the latest.
    is_stored: bool,
    /// The segment that is being written, its number and its start.
    file: Segment,
    number: u64,
    start: Nanos,
    /// The lengths of the listed segments.
    listed: VecDeque<Nanos>,
}

#[derive(Clone)]
struct Segment(Arc<Mutex<File>>);

impl Write for Segment {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        lock(&self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn open(path: &Path, is_stored: bool) -> Result<Destination> {
    let file = Segment(Arc::new(File::create(segments_of(path).path(0))?.into()));
    let mut destination = Destination::stream(av::Io::from_write(file.clone())?);
    destination.playlist = Some(Playlist {
        path: path.into(),
        is_stored,
        file,
        number: 0,
        start: 0,
        listed: [].into(),
    });
    Ok(destination)
}

impl Playlist {
    /// Whether a key frame at `time` is to start a segment.
    pub fn is_due(&self, time: Nanos) -> bool {
        time + SLACK >= self.start + SEGMENT_TIME
    }

    /// Lists the segment that ends at `time`, and starts another unless that was the last.
    pub fn end_segment(&mut self, time: Nanos, is_last: bool) -> Result<()> {
        let names = segments_of(&self.path);
        self.listed.push_back(time - std::mem::replace(&mut self.start, time));
        self.number += 1;
        if !self.is_stored {
            self.listed.drain(..self.listed.len().saturating_sub(LISTED_SEGMENTS));
            // Someone else may have removed it.
            let _ =
                self.number.checked_sub(KEPT_SEGMENTS).map(|old| fs::remove_file(names.path(old)));
        }
        if !is_last {
            *lock(&self.file.0) = File::create(names.path(self.number))?;
        }
        let first = self.number - self.listed.len() as u64;
        let target =
            (self.listed.iter().fold(SEGMENT_TIME, |a, &b| a.max(b)) + SECOND / 2) / SECOND;
        let mut text = format!(
            "#EXTM3U\n#EXT-X-VERSION:3\n#EXT-X-MEDIA-SEQUENCE:{first}\n#EXT-X-TARGETDURATION:{target}\n"
        );
        for (number, &length) in (first..).zip(&self.listed) {
            text += &format!(
                "#EXTINF:{:.3},\n{}\n",
                length as f64 / SECOND as f64,
                names.name(number).display()
            );
        }
        text += if is_last { "#EXT-X-ENDLIST\n" } else { "" };
        // A player must never read half a list.
        let mut list = target::builder(0o666).tempfile_in(folder_of(&self.path))?;
        list.write_all(text.as_bytes())?;
        list.persist(&self.path)?;
        Ok(())
    }
}
