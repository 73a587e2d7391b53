//! An output in a container: the video's encoder, the other tracks and the muxer.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use gst::prelude::*;

use super::carry::{Carriage, carry};
use super::mp4::Edit;
use super::timeline::{Placing, Reach};
use super::{Assembly, tags};
use crate::job::encode::{self, Container, Pace, TrackKind};
use crate::job::time::Nanos;
use crate::job::{Output, parts};

/// The packets of each track that may wait for the muxer. A queue grows past this while another
/// is empty, so that neither an encoder's delay nor a gap in a track can stop the job.
const WAITING_PACKETS: &str = "32";

pub struct Muxed {
    /// Takes the raw video.
    pub encoder: gst::Element,
    pub sink: gst::Element,
    /// For each track of a file with edit lists: its lead, and where it has got to.
    spans: Vec<(Nanos, Reach)>,
    /// What became of the other tracks, in a few words each.
    pub tracks: Vec<String>,
}

impl Muxed {
    pub fn edits(&self) -> Vec<Edit> {
        self.spans
            .iter()
            .map(|(lead, reach)| Edit { lead: *lead, end: reach.load(Relaxed) })
            .collect()
    }
}

struct Muxer<'a> {
    assembly: &'a Assembly<'a>,
    container: Container,
    element: gst::Element,
    queues: gst::Element,
}

pub fn build(
    assembly: &Assembly,
    output: &Output,
    container: Container,
    file: &File,
) -> Result<Muxed> {
    let Assembly { pipeline, media, observer, .. } = assembly;
    let is_seekable = file.metadata()?.is_file();
    let limits =
        [("max-size-buffers", WAITING_PACKETS), ("max-size-bytes", "0"), ("max-size-time", "0")];
    let needs_fragments = container.has_edit_lists() && !is_seekable;
    let element = container.muxer(if needs_fragments { Pace::Live } else { Pace::File })?;
    let muxer =
        Muxer { assembly, container, element, queues: parts::make_with("multiqueue", &limits)? };
    let sink = parts::unpaced_sink("fdsink")?;
    sink.set_property("fd", file.as_raw_fd());
    let device = assembly.job.filtering.device.as_deref();
    let encoder =
        encode::video_encoder(&assembly.encoding, container, Pace::File, device, observer)?;
    pipeline.add_many([&encoder, &muxer.queues, &muxer.element, &sink])?;
    muxer.element.link(&sink)?;

    let carried = muxer.carried_tracks(output);
    let longest_lead = carried.iter().map(|(.., it)| it.placing.lead).max().unwrap_or(0);
    // Without an edit list to hide the audio's lead, everything starts that much later.
    let common_shift = (!container.has_edit_lists() || needs_fragments).then_some(longest_lead);
    let video_pad = muxer.join(&parts::pad(&encoder, "src")?, TrackKind::Video)?;
    parts::pad(&encoder, "src")?.set_offset(common_shift.unwrap_or(0));
    if container.has_edit_lists() {
        video_pad.set_property("trak-timescale", time_scale(media.pacing.rate));
    }
    let (tracks, mut spans) = (summary(&carried), vec![(0, assembly.timeline.video_reach())]);
    for (index, kind, carriage) in carried {
        let shift = common_shift.unwrap_or(carriage.placing.lead);
        let pad = muxer.join(&assembly.branch_of(index, &carriage.row)?, kind)?;
        let reach = assembly.timeline.time_side_track(&pad, Placing { shift, ..carriage.placing });
        spans.push((carriage.placing.lead, reach));
    }
    spans.retain(|_| common_shift.is_none());
    Ok(Muxed { encoder, sink, spans, tracks })
}

impl Muxer<'_> {
    /// The tracks that go into this output, by their index among the media's others. The user is
    /// told of the rest.
    fn carried_tracks(&self, output: &Output) -> Vec<(usize, TrackKind, Carriage)> {
        let Assembly { job, media, observer, .. } = self.assembly;
        let mut carried = Vec::new();
        for (index, (number, track)) in media.others.iter().enumerate() {
            let (name, outcome) = match track.kind() {
                Some(TrackKind::Audio) if !job.tracks.audio => continue,
                Some(TrackKind::Subtitle) if !job.tracks.subtitles => continue,
                Some(kind) => {
                    let carriage = carry(track, kind, self.container, media.zero);
                    (kind.name(), carriage.map(|carriage| (index, kind, carriage)))
                }
                None => ("data", Err(anyhow::anyhow!("it is not audio, video or subtitles"))),
            };
            match outcome {
                Ok(entry) => carried.push(entry),
                Err(reason) => observer.notice(&format!(
                    "{name} track {number} ({track}) is left out of {output}: {reason:#}"
                )),
            }
        }
        carried
    }

    /// Leads a stream through a queue into a new track, and returns the muxer's pad for it.
    fn join(&self, stream: &gst::Pad, kind: TrackKind) -> Result<gst::Pad> {
        let input = self.queues.request_pad_simple("sink_%u").context("no further queue")?;
        let output = parts::pad(&self.queues, &input.name().replace("sink", "src"))?;
        let pad = self.container.request_pad(&self.element, kind)?;
        tags::clean(&input, self.assembly.is_cut());
        stream.link_full(&input, gst::PadLinkCheck::HIERARCHY)?;
        output.link_full(&pad, gst::PadLinkCheck::HIERARCHY)?;
        Ok(pad)
    }
}

/// Units a second that make a frame a whole number of them, and hold uneven times closely too.
fn time_scale(rate: gst::Fraction) -> u32 {
    30_000_u32.next_multiple_of(rate.numer() as u32)
}

/// Such as `2 audio copied`.
fn summary(carried: &[(usize, TrackKind, Carriage)]) -> Vec<String> {
    let mut fates: Vec<_> =
        carried.iter().map(|(_, kind, it)| (kind.name(), it.converted_to)).collect();
    fates.sort_unstable();
    let describe = |same: &[(&str, Option<&str>)]| match same[0] {
        (kind, Some(format)) => format!("{} {kind} converted to {format}", same.len()),
        (kind, None) => format!("{} {kind} copied", same.len()),
    };
    fates.chunk_by(PartialEq::eq).map(describe).collect()
}
