//! The list of an HLS output's segments, which outlasts an outage and a restart.

use std::collections::VecDeque;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::job::endpoint::segments_of;
use crate::job::identity::folder_of;
use crate::job::sink::segmenter::MAX_OVERRUN;
use crate::job::sink::target;
use crate::job::time::{Nanos, SECOND};
use crate::job::{Input, Job};

pub const SEGMENT_TIME: Nanos = 2 * SECOND;
const LISTED_SEGMENTS: usize = 10;
/// A player may still ask for a segment that has left the list.
const KEPT_SEGMENTS: u64 = 15;

const SEQUENCE: &str = "#EXT-X-MEDIA-SEQUENCE:";
const TARGET: &str = "#EXT-X-TARGETDURATION:";
const BREAKS: &str = "#EXT-X-DISCONTINUITY-SEQUENCE:";
const BREAK: &str = "#EXT-X-DISCONTINUITY";
const LENGTH: &str = "#EXTINF:";
const END: &str = "#EXT-X-ENDLIST";
/// A comment, by which a later job knows that it may carry on.
const STOPPED: &str = "# Stopped by a signal";

#[derive(Default)]
pub struct Playlist {
    path: PathBuf,
    /// The playlist of a stored source keeps every segment, and that of a live one only the latest.
    is_stored: bool,
    /// The number of the first listed segment, and how many breaks have left the list.
    first: u64,
    breaks: u64,
    /// The longest segment so far, in whole seconds.
    target: Nanos,
    listed: VecDeque<Listed>,
    is_broken: bool,
    /// The playlist's file stays locked, so that a second job can tell that it is in use.
    file: Option<File>,
}

struct Listed {
    length: Nanos,
    follows_break: bool,
}

impl Playlist {
    pub fn open(path: &Path, job: &Job, is_stored: bool) -> Self {
        let playlist = Self::left_for(job, path).unwrap_or_default();
        Self { path: path.into(), is_stored, ..playlist }
    }

    pub fn is_in_use(path: &Path) -> bool {
        let is_locked =
            |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
        path.is_file() && File::open(path).is_ok_and(is_locked)
    }

    /// The playlist of an earlier live job that this one carries on, if there is one.
    pub fn left_for(job: &Job, path: &Path) -> Option<Self> {
        let is_live = !job.inputs.iter().all(Input::is_local);
        let text = (is_live && path.is_file()).then(|| fs::read_to_string(path))?.ok()?;
        let is_over = text.contains(END) && !text.contains(STOPPED) && !job.is_recorder();
        Self::parse(path, &text).filter(|_| !is_over)
    }

    /// Takes only what [`text`](Self::text) gives for a live source.
    fn parse(path: &Path, text: &str) -> Option<Self> {
        let number =
            |tag| text.lines().find_map(|line| line.strip_prefix(tag)?.parse::<u32>().ok());
        let mut playlist = Self {
            path: path.into(),
            first: number(SEQUENCE)?.into(),
            breaks: number(BREAKS)?.into(),
            target: number(TARGET)?.into(),
            ..Self::default()
        };
        for (before, line) in text.lines().zip(text.lines().skip(1)) {
            if let Some(seconds) = line.strip_prefix(LENGTH) {
                let seconds: f64 = seconds.strip_suffix(',')?.parse().ok()?;
                let length = (seconds * SECOND as f64) as Nanos;
                playlist.listed.push_back(Listed { length, follows_break: before == BREAK });
            }
        }
        text.starts_with(&playlist.text()).then_some(playlist)
    }

    fn next_number(&self) -> u64 {
        self.first + self.listed.len() as u64
    }

    /// Marks a break if any segment has come before, and returns a time that is after them all.
    pub fn start_run(&mut self) -> Nanos {
        self.is_broken = self.next_number() > 0;
        self.next_number() as Nanos * SEGMENT_TIME
    }

    /// The next segment's name until it is whole. What a killed job leaves there is nobody's.
    fn unfinished(&self) -> PathBuf {
        segments_of(&self.path).path(self.next_number()).with_added_extension("tmp")
    }

    pub fn create_segment(&self) -> Result<File> {
        Ok(File::create(self.unfinished())?)
    }

    /// Lists the segment that was created last.
    pub fn add_segment(&mut self, length: Nanos) -> Result<()> {
        fs::rename(self.unfinished(), segments_of(&self.path).path(self.next_number()))?;
        self.listed
            .push_back(Listed { length, follows_break: std::mem::take(&mut self.is_broken) });
        self.target = self.target.max((length.max(SEGMENT_TIME) + SECOND / 2) / SECOND);
        if !self.is_stored && self.listed.len() > LISTED_SEGMENTS {
            self.breaks += u64::from(self.listed.pop_front().is_some_and(|it| it.follows_break));
            self.first += 1;
            // Someone else may have removed it.
            let old = self.next_number().checked_sub(KEPT_SEGMENTS);
            let _ = old.map(|old| fs::remove_file(segments_of(&self.path).path(old)));
        }
        self.save(&self.text())
    }

    /// Lists the segment that ends a run. A live playlist must keep its target duration, however long
    /// the last frame is meant to show.
    pub fn add_last_segment(&mut self, length: Nanos) -> Result<()> {
        let longest = if self.is_stored { length } else { SEGMENT_TIME + MAX_OVERRUN };
        self.add_segment(length.min(longest))
    }

    /// Tells players that no more is to come.
    pub fn end(&mut self, is_stopped: bool) -> Result<()> {
        let reason = if is_stopped { format!("{STOPPED}\n") } else { String::new() };
        self.save(&format!("{}{reason}{END}\n", self.text()))
    }

    fn text(&self) -> String {
        let Self { first, target, breaks, .. } = self;
        let mut text = format!("#EXTM3U\n#EXT-X-VERSION:3\n{SEQUENCE}{first}\n{TARGET}{target}\n");
        if !self.is_stored {
            text += &format!("{BREAKS}{breaks}\n");
        }
        let names = segments_of(&self.path);
        for (number, Listed { length, follows_break }) in (*first..).zip(&self.listed) {
            if *follows_break {
                text += &format!("{BREAK}\n");
            }
            let seconds = *length as f64 / SECOND as f64;
            text += &format!("{LENGTH}{seconds:.3},\n{}\n", names.name(number).display());
        }
        text
    }

    /// A player must never read half a list.
    fn save(&mut self, text: &str) -> Result<()> {
        let mut list = target::builder(0o666).tempfile_in(folder_of(&self.path))?;
        list.as_file_mut().write_all(text.as_bytes())?;
        // Not every file system has locks, and the playlist works without.
        let _ = list.as_file().try_lock();
        self.file = Some(list.persist(&self.path)?);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_breaks_go_on_after_each_restart() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.m3u8");
        let mut playlist = Playlist { path: path.clone(), ..Playlist::default() };
        for run in 0..5 {
            assert_eq!(playlist.start_run(), run * 4 * SEGMENT_TIME);
            for length in [2002, 1969, 2002, 333] {
                playlist.create_segment().unwrap();
                playlist.add_segment(length * SECOND / 1000).unwrap();
            }
            playlist = Playlist::parse(&path, &fs::read_to_string(&path).unwrap()).unwrap();
        }
        let text = playlist.text();
        assert!(text.contains(&format!("{SEQUENCE}10\n{TARGET}2\n{BREAKS}2\n")), "{text}");
        assert!(text.contains(&format!("{BREAK}\n{LENGTH}2.002,\na-00012.ts\n")), "{text}");
        assert_eq!(text.lines().filter(|line| *line == BREAK).count(), 2);
        assert_eq!(segments_of(&path).existing().unwrap(), Vec::from_iter(6..20));
        assert!(Playlist::parse(&path, &text.replace("a-00012", "theirs")).is_none());
    }
}
