//! An input that a demuxer reads: seeking in it, and telling whether it is whole.

use std::fs::File;

use gst::prelude::*;

use super::mp4;
use super::survey::Survey;
use super::track::Track;
use crate::job::time::{Nanos, SECOND, clock_time, nanos};

/// The demuxers that have an index and seek exactly. Other input is decoded up to `--start`.
const INDEXED: [&str; 3] = ["qtdemux", "matroskademux", "avidemux"];

pub struct Demuxed {
    pub survey: Survey,
    /// `None` for a bare stream.
    pub demuxer: Option<String>,
    pub file: Option<File>,
    pub known_tracks: usize,
}

impl Demuxed {
    /// The file and a track's id in it, if it is an MP4 or MOV.
    pub fn mp4_track(&self, track: &Track) -> Option<(&File, u64)> {
        let file = self.file.as_ref().filter(|_| self.demuxer.as_deref() == Some("qtdemux"))?;
        Some((file, track.stream_id.as_ref()?.rsplit('/').next()?.parse().ok()?))
    }

    /// Goes to a running time, which is 0 from then on, if the input can.
    pub fn seek(&self, video: &Track, time: Nanos) -> bool {
        let is_indexed = self.demuxer.as_deref().is_some_and(|name| INDEXED.contains(&name));
        let target = clock_time(time + stream_time_skew(video));
        let flags = gst::SeekFlags::FLUSH | gst::SeekFlags::ACCURATE;
        let seek = gst::event::Seek::new(
            1.0,
            flags,
            gst::SeekType::Set,
            Some(target),
            gst::SeekType::Set,
            gst::ClockTime::NONE,
        );
        let pad = video.queue.static_pad("sink").filter(|_| is_indexed && self.file.is_some());
        pad.is_some_and(|pad| pad.push_event(seek))
    }

    pub fn is_cut_short(&self, tracks: &[Track], declared_end: Option<Nanos>) -> bool {
        const TRANSPORT_PACKETS: [u64; 3] = [188, 192, 204];
        let length = self.file.as_ref().and_then(|file| file.metadata().ok()).map(|it| it.len());
        match (self.demuxer.as_deref(), &self.file) {
            (Some("qtdemux"), Some(file)) => mp4::is_cut_short(file),
            (Some("tsdemux"), _) => {
                length.is_some_and(|length| TRANSPORT_PACKETS.iter().all(|size| length % size != 0))
            }
            (Some("qtdemux" | "matroskademux" | "avidemux" | "flvdemux" | "asfdemux"), _) => {
                let reached =
                    tracks.iter().map(|track| track.reached + track.interval().unwrap_or(SECOND));
                declared_end.is_some_and(|end| reached.max().unwrap_or(0) + SECOND / 10 < end)
            }
            _ => false,
        }
    }
}

/// What to add to a running time to get the time that seeks and durations speak of.
fn stream_time_skew(track: &Track) -> Nanos {
    track.segment.time().map_or(0, nanos) - track.segment.base().map_or(0, nanos)
}

/// The running time at which the input says that it ends.
pub fn declared_end(video: &Track) -> Option<Nanos> {
    let duration = video.queue.static_pad("sink")?.peer_query_duration::<gst::ClockTime>()?;
    Some(nanos(duration) - stream_time_skew(video)).filter(|&end| end > 0)
}
