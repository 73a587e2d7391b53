//! One file of a segmented recording. Whenever it exists, it plays.

use std::fs::{self, File};
use std::io::{self, Cursor, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use jiff::ZonedDateTime;

use super::Archive;
use crate::av::{self, Muxer, Packet};
use crate::job::parts::lock;
use crate::job::sink::mux::Header;
use crate::job::time::Nanos;

/// Large enough that a fragment usually goes out in one system call, which no signal can split.
const BUFFER_BYTES: usize = 1 << 20;

pub struct SegmentFile {
    archive: Arc<Archive>,
    date: ZonedDateTime,
    /// The time in the output that is 0 in this file.
    start: Nanos,
    muxer: Option<Muxer>,
    store: Store,
    /// The length up to the last write that succeeded, which at first is the header alone.
    whole: u64,
    path: Option<PathBuf>,
}

/// The bytes stay in memory until they hold a picture, so that a kill leaves no file without one.
#[derive(Clone, Default)]
struct Store(Arc<Mutex<Bytes>>);

#[derive(Default)]
struct Bytes {
    memory: Cursor<Vec<u8>>,
    file: Option<File>,
}

impl Write for Store {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut *lock(&self.0) {
            Bytes { file: Some(file), .. } => file.write(bytes),
            Bytes { memory, .. } => memory.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Store {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut *lock(&self.0) {
            Bytes { file: Some(file), .. } => file.seek(to),
            Bytes { memory, .. } => memory.seek(to),
        }
    }
}

impl SegmentFile {
    pub fn open(
        archive: &Arc<Archive>,
        header: &Header,
        date: ZonedDateTime,
        start: Nanos,
    ) -> Result<Self> {
        let (mut store, mut header) = (Store::default(), header.clone());
        header.contents.tags.push(("creation_time".into(), format!("{:.6}", date.timestamp())));
        let io = av::Io::from_write_seek_with_capacity(store.clone(), BUFFER_BYTES)?;
        let (muxer, whole) = (Some(header.open(io, None)?), store.stream_position()?);
        Ok(Self { archive: archive.clone(), date, start, muxer, store, whole, path: None })
    }

    pub fn write(&mut self, mut packet: Packet) -> Result<()> {
        packet.shift(-self.start);
        self.muxer.as_mut().context("it is closed")?.write(&packet)?;
        self.commit()
    }

    pub fn finish(mut self) -> Result<()> {
        self.muxer.take().context("it is closed")?.finish()?;
        self.commit()
    }

    /// Notes that all the bytes so far are whole, and makes the file if they are the first to play.
    fn commit(&mut self) -> Result<()> {
        let Bytes { memory, file } = &mut *lock(&self.store.0);
        if let Some(file) = file {
            let about = file.metadata()?;
            // Some file systems count no links at all.
            let has_name = about.nlink() > 0 || self.path.as_ref().is_some_and(|it| it.exists());
            ensure!(has_name, "the file was removed while it was being written");
            self.whole = about.len();
        } else if memory.get_ref().len() as u64 > self.whole {
            let (created, path) = self.archive.create(&self.date)?;
            let (file, bytes) = (file.insert(created), std::mem::take(memory).into_inner());
            (self.path, self.whole) = (Some(path), 0);
            file.write_all(&bytes)?;
            self.whole = bytes.len() as u64;
        }
        Ok(())
    }
}

impl Drop for SegmentFile {
    /// Takes away what a failed write has left, and hands the file to the archive.
    fn drop(&mut self) {
        self.muxer = None;
        let Some((file, path)) = lock(&self.store.0).file.take().zip(self.path.take()) else {
            return;
        };
        if self.whole == 0 {
            let _ = fs::remove_file(&path);
        } else if file.metadata().is_ok_and(|it| it.len() > self.whole) {
            let _ = file.set_len(self.whole);
        }
        self.archive.close(file, path);
    }
}
