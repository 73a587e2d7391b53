//! Demuxing the start of the input to learn its tracks. Their packets wait in queues meanwhile,
//! so the input is read once and may be a pipe.

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use gst::prelude::*;

use super::track::{SAMPLED_PACKETS, Track};
use super::{decode, parsing};
use crate::job::encode::TrackKind;
use crate::job::time::{Nanos, SECOND};
use crate::job::{Session, faults, parts, session};

/// The most that is held of one track while we wait for the others to begin.
const HELD_BYTES: u32 = 64 << 20;

/// What is held of the video once the job runs. It is what keeps the demuxer back.
const RUNNING_PACKETS: u32 = 16;

/// A program stream declares its tracks only as they come, so this much video is always seen.
const LEAST_SPAN: Nanos = 2 * SECOND;

/// After this much video, an audio track whose format is known is taken to start late.
const AUDIO_WAIT: Nanos = 10 * SECOND;

const NOT_VIDEO: &str = "it is not in a video format that GStreamer knows";

const POLL: Duration = Duration::from_millis(20);

#[derive(Default)]
struct Findings {
    tracks: Vec<Track>,
    /// The probes that keep the packets in their queues.
    holds: Vec<(gst::Pad, gst::PadProbeId)>,
    /// The formats for which nothing is installed.
    unknown: Vec<gst::Caps>,
    is_full: bool,
    is_closed: bool,
}

pub struct Survey {
    parser: gst::Element,
    shared: Arc<(Mutex<Findings>, Condvar)>,
}

impl Survey {
    /// Starts to demux `source`, which is in the pipeline.
    pub fn begin(pipeline: &gst::Pipeline, source: &gst::Element) -> Result<Self> {
        let survey = Self { parser: parts::make("parsebin")?, shared: Arc::default() };
        parsing::keep_whole(&survey.parser);
        let shared = Arc::clone(&survey.shared);
        survey.parser.connect("unknown-type", false, move |arguments| {
            parts::lock(&shared.0).unknown.extend(arguments[2].get::<gst::Caps>().ok());
            None
        });
        let shared = Arc::clone(&survey.shared);
        survey.parser.connect_pad_added(move |parser, pad| {
            if let Err(error) = hold(parser, pad, &shared) {
                faults::post(parser, &error);
            }
        });
        pipeline.add(&survey.parser)?;
        source.link(&survey.parser)?;
        session::set_state(pipeline, gst::State::Paused)?;
        Ok(survey)
    }

    /// Waits until the tracks are known. `None` means that the user stopped the job first.
    pub fn tracks(
        &self,
        pipeline: &gst::Pipeline,
        session: &Session,
        patience: Option<Duration>,
    ) -> Result<Option<Vec<Track>>> {
        let (findings, changed) = &*self.shared;
        let mut progress = (0, Instant::now());
        loop {
            let posted = session::check_bus(pipeline);
            self.check_formats(posted.is_err())?;
            posted?;
            let waited =
                changed.wait_timeout_while(parts::lock(findings), POLL, |it| !it.suffice());
            let (mut findings, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if findings.suffice() {
                findings.is_closed = true;
                let tracks = findings.tracks.clone();
                drop(findings);
                return self.check_formats(false).map(|()| Some(tracks));
            }
            if session.is_stopping() {
                return Ok(None);
            }
            if findings.packets() != progress.0 {
                progress = (findings.packets(), Instant::now());
            } else if let Some(patience) = patience.filter(|&it| progress.1.elapsed() > it) {
                bail!("no progress for {patience:?}; if the input is only slow, raise --timeout");
            }
        }
    }

    /// Fails if there is video that cannot be read, or if that is why the demuxing has failed.
    fn check_formats(&self, has_failed: bool) -> Result<()> {
        let unknown = self.unknown_formats();
        if let Some(caps) =
            unknown.iter().find(|caps| caps.iter().any(|it| it.name().starts_with("video/")))
        {
            return Err(decode::missing_decoder(caps));
        }
        ensure!(!has_failed || self.demuxer().is_some() || self.packets() > 0, NOT_VIDEO);
        Ok(())
    }

    pub fn unknown_formats(&self) -> Vec<gst::Caps> {
        parts::lock(&self.shared.0).unknown.clone()
    }

    /// Lets the packets go. A track that nothing is linked to is discarded.
    pub fn release(&self, video: &Track) {
        video.queue.set_property("max-size-buffers", RUNNING_PACKETS);
        let holds = std::mem::take(&mut parts::lock(&self.shared.0).holds);
        for (pad, hold) in holds {
            if !pad.is_linked() {
                discard(&pad);
            }
            pad.remove_probe(hold);
        }
    }

    /// The tracks as they stand now, with those that began too late for `tracks`.
    pub fn latest(&self) -> Vec<Track> {
        parts::lock(&self.shared.0).tracks.clone()
    }

    pub fn packets(&self) -> usize {
        parts::lock(&self.shared.0).packets()
    }

    /// The name of the container's demuxer; `None` for a bare stream.
    pub fn demuxer(&self) -> Option<String> {
        let children = self.parser.downcast_ref::<gst::Bin>()?.children();
        children.iter().find(|child| parts::is_of_class(child, "Demuxer")).map(parts::factory_name)
    }
}

impl Findings {
    fn packets(&self) -> usize {
        self.tracks.iter().map(|track| track.packets).sum()
    }

    fn suffice(&self) -> bool {
        let of_kind = |kind| self.tracks.iter().filter(move |track| track.kind() == Some(kind));
        let span = |track: &Track| track.reached - track.begins().unwrap_or(0);
        let longest = of_kind(TrackKind::Video).map(span).max().unwrap_or(0);
        let has_begun = |track: &Track| track.is_over || !track.decoded_at.is_empty();
        let is_sampled = |track: &Track| track.is_over || track.packets >= SAMPLED_PACKETS;
        let is_known = |track: &Track| match track.kind() {
            Some(TrackKind::Video) => track.is_over || track.packets > 0,
            Some(TrackKind::Audio) => {
                has_begun(track) || (longest > AUDIO_WAIT && track.field::<i32>("rate").is_some())
            }
            _ => true,
        };
        let is_all_read = !self.tracks.is_empty() && self.tracks.iter().all(|track| track.is_over);
        let has_video = longest >= LEAST_SPAN
            || of_kind(TrackKind::Video).any(|it| is_sampled(it) && it.packets > 1);
        self.is_full || is_all_read || (has_video && self.tracks.iter().all(is_known))
    }
}

/// Gives a new track its queue, and watches what goes in.
fn hold(
    parser: &gst::Element,
    pad: &gst::Pad,
    shared: &Arc<(Mutex<Findings>, Condvar)>,
) -> Result<()> {
    let Some(pipeline) = parser.parent().and_downcast::<gst::Bin>() else { return Ok(()) };
    let queue = parts::queue(0)?;
    queue.set_property("max-size-bytes", HELD_BYTES);
    let (input, output) = (parts::pad(&queue, "sink")?, parts::pad(&queue, "src")?);
    let stream_id = pad.stream_id().map(Into::into);
    let caps = pad.current_caps().unwrap_or_else(|| pad.query_caps(None));
    let mut findings = parts::lock(&shared.0);
    let index = findings.tracks.len();
    findings.tracks.push(Track { stream_id, ..Track::new(queue.clone(), Some(caps)) });
    if findings.is_closed {
        discard(&output);
    } else {
        let block = gst::PadProbeType::BLOCK_DOWNSTREAM;
        let hold = output.add_probe(block, |_, _| gst::PadProbeReturn::Ok);
        findings.holds.extend(hold.map(|hold| (output, hold)));
    }
    drop(findings);
    let watched = Arc::clone(shared);
    let kinds = gst::PadProbeType::DATA_DOWNSTREAM
        | gst::PadProbeType::QUERY_DOWNSTREAM
        | gst::PadProbeType::EVENT_FLUSH;
    input.add_probe(kinds, move |_, probed| {
        let mut findings = parts::lock(&watched.0);
        match &probed.data {
            Some(gst::PadProbeData::Buffer(packet)) => findings.tracks[index].note_packet(packet),
            Some(gst::PadProbeData::Event(event)) => findings.tracks[index].note_event(event),
            // It would wait for the queue to empty, and the other tracks with it.
            Some(gst::PadProbeData::Query(query)) if query.is_serialized() => {
                return gst::PadProbeReturn::Drop;
            }
            _ => {}
        }
        watched.1.notify_one();
        gst::PadProbeReturn::Ok
    });
    let watched = Arc::clone(shared);
    queue.connect("overrun", false, move |_| {
        parts::lock(&watched.0).is_full = true;
        None
    });
    parts::add_row(&pipeline, &[queue])?;
    pad.link(&input)?;
    Ok(())
}

fn discard(pad: &gst::Pad) {
    pad.add_probe(gst::PadProbeType::DATA_DOWNSTREAM, |_, _| parts::DISCARD);
}
