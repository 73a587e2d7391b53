//! What a sink keeps from one attempt to the next: its playlist, its folder or its server.

use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};

use super::hls::{Playlist, SEGMENT_TIME};
use super::mux::Destination;
use super::segmenter::Segmenter;
use super::segments::Archive;
use super::state::Sink;
use super::target;
use crate::job::Output;
use crate::job::endpoint::Segments;
use crate::job::identity::folder_of;
use crate::job::parts::lock;
use crate::job::serve::{LatestFrame, Mount, Servers};
use crate::job::time::Nanos;

/// At most one of these is set. Those on the disk wait for the first frame.
#[derive(Default)]
pub struct Holding {
    playlist: OnceLock<Arc<Mutex<Playlist>>>,
    archive: OnceLock<Arc<Archive>>,
    mount: Option<Mount>,
    latest_frame: Option<LatestFrame>,
}

impl Holding {
    pub fn new(output: &Output, servers: &Servers) -> Result<Self> {
        Ok(match output {
            Output::Rtsp(url) => Self { mount: Some(servers.mount(url)?), ..Self::default() },
            Output::Http(url) => {
                Self { latest_frame: Some(servers.latest_frame(url)?), ..Self::default() }
            }
            _ => Self::default(),
        })
    }

    pub fn mount(&self) -> Result<Destination> {
        self.mount.clone().map(Destination::Rtsp).context("it has no server")
    }

    pub fn latest_frame(&self) -> Result<LatestFrame> {
        self.latest_frame.clone().context("it has no server")
    }

    /// Begins a run of segments, in which the timestamp `start` is 0.
    pub fn playlist(
        &self,
        sink: &Sink,
        path: &Path,
        start: Nanos,
    ) -> Result<(Destination, Segmenter)> {
        let (job, is_stored) = (&sink.stream.job, sink.stream.is_stored());
        if self.playlist.get().is_some() {
            // Someone may have removed it since the last run.
            std::fs::create_dir_all(folder_of(path))?;
        }
        target::check_room(&folder_of(path))?;
        let playlist =
            self.playlist.get_or_init(|| Arc::new(Playlist::open(path, job, is_stored).into()));
        let segmenter = Segmenter::by_stream(SEGMENT_TIME, start, !is_stored);
        Ok((Destination::Playlist(playlist.clone(), segmenter.cuts.clone()), segmenter))
    }

    /// Begins a run of files, in which the timestamp `start` is 0.
    pub fn segments(
        &self,
        sink: &Sink,
        segments: &Segments,
        start: Nanos,
    ) -> Result<(Destination, Segmenter)> {
        let (stream, length) = (&sink.stream, segments.length.as_nanos().try_into()?);
        if stream.is_stored() {
            stream.observer.notice(&format!(
                "{} is recorded as a live input would be: with one track of stereo sound at most, \
                 and no subtitles, chapters or tags",
                sink.output
            ));
        }
        let archive = match self.archive.get() {
            Some(archive) => archive,
            None => Archive::start(segments, stream).map(|it| self.archive.get_or_init(|| it))?,
        };
        archive.prepare()?;
        let segmenter = match stream.is_real_time() {
            true => Segmenter::by_clock(length, start, stream),
            false => Segmenter::by_stream(length, start, false),
        };
        Ok((Destination::Segments(archive.clone(), segmenter.cuts.clone()), segmenter))
    }

    /// Call when the sink has made its last attempt.
    pub fn close(&self, sink: &Sink, has_succeeded: bool) -> Result<()> {
        self.archive.get().inspect(|archive| archive.finish());
        let is_stopped = sink.hurried.get().is_some() && !sink.stream.is_stored();
        // A recorder is expected back, and its viewers would leave at the end of the list.
        let is_over = has_succeeded && !(is_stopped && sink.stream.job.is_recorder());
        self.playlist.get().filter(|_| is_over).map_or(Ok(()), |it| lock(it).end(is_stopped))
    }
}
