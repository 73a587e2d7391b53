//! The opened input: its video, its other tracks and its times.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use gst::prelude::*;
use gst_video::VideoOrientationMethod as Turn;

use super::demuxed::{Demuxed, declared_end};
use super::rate::pacing_of;
use super::source::{self, FrameSource, Request, StoredSource};
use super::survey::Survey;
use super::timeline::{Pacing, frame_time};
use super::track::Track;
use super::{decode, mp4};
use crate::error::usage;
use crate::job::encode::TrackKind;
use crate::job::frames::{self, DEFAULT_RATE};
use crate::job::time::{Nanos, SECOND, clock_time, nanos};
use crate::job::{Job, Observer, Session, parts};

/// A seek aims this far before the start, so that the audio and subtitles which span it are read.
const SEEK_MARGIN: Nanos = SECOND;

pub struct Media {
    pub video: Track,
    /// The tracks that are not video, each with its number among those of its kind.
    pub others: Vec<(usize, Track)>,
    /// What to call the video's format, if we read it ourselves.
    pub reader: Option<&'static str>,
    pub pacing: Pacing,
    pub turn: Option<Turn>,
    /// The running time at which the output starts.
    pub zero: Nanos,
    /// From `zero` on.
    pub duration: Option<gst::ClockTime>,
    /// Whether the input could be read a second time.
    pub is_regular_file: bool,
    demuxed: Option<Demuxed>,
}

impl Media {
    /// `None` means that the user stopped the job first.
    pub fn open(
        job: &Job,
        pipeline: &gst::Pipeline,
        session: &Session,
        patience: Duration,
    ) -> Result<Option<Self>> {
        let (request, observer) = (Request::of(job), Arc::clone(&session.observer));
        let opening = move || StoredSource::open(&request, observer.as_ref());
        let Some(source) = session.wait_for(opening, job.timeout)?.transpose()? else {
            return Ok(None);
        };
        let (element, file) = match source {
            StoredSource::Frames(source) => {
                return Self::of_frames(source, job, pipeline, session).map(Some);
            }
            StoredSource::File(file) => {
                let element = source::file_element(&file)?;
                mp4::read_to_the_end(&file, &parts::pad(&element, "src")?);
                pipeline.add(&element)?;
                (element, Some(file))
            }
            StoredSource::Pipe(pipe) => {
                let element = source::app_source(pipeline)?;
                source::pour(pipe, element.clone())?;
                (element.upcast(), None)
            }
        };
        let patience = job.timeout.or(file.as_ref().map(|_| patience));
        let surveyed = Survey::begin(pipeline, &element)
            .and_then(|survey| Ok((survey.tracks(pipeline, session, patience)?, survey)));
        let (tracks, survey) = surveyed.map_err(|error| unreadable(job, file.as_ref(), error))?;
        let Some(tracks) = tracks else { return Ok(None) };
        let demuxed =
            Demuxed { demuxer: survey.demuxer(), survey, file, known_tracks: tracks.len() };
        Self::of_tracks(tracks, demuxed, job, session.observer.as_ref()).map(Some)
    }

    fn of_frames(
        source: FrameSource,
        job: &Job,
        pipeline: &gst::Pipeline,
        session: &Session,
    ) -> Result<Self> {
        check_track_number(job, 1)?;
        let (element, queue) = (source::app_source(pipeline)?, parts::queue(1)?);
        pipeline.add(&queue)?;
        element.link(&queue)?;
        frames::feed(element, source.reader, job.input.to_string(), Arc::clone(&session.observer))?;
        let counted_rate = job.rate.or(source.rate);
        let rate = counted_rate.unwrap_or(DEFAULT_RATE.into());
        let zero = job.start.map_or(0, nanos);
        Ok(Self {
            video: Track::new(queue, None),
            others: Vec::new(),
            reader: Some(source.kind),
            pacing: Pacing { rate, is_counted: counted_rate.is_some(), end: None },
            turn: None,
            zero,
            duration: source.count.map(|count| clock_time(frame_time(count, rate) - zero)),
            is_regular_file: source.count.is_some(),
            demuxed: None,
        })
    }

    fn of_tracks(
        mut tracks: Vec<Track>,
        demuxed: Demuxed,
        job: &Job,
        observer: &dyn Observer,
    ) -> Result<Self> {
        // The demuxers' own order, which parsebin has changed.
        tracks.sort_by(|a, b| a.stream_id.cmp(&b.stream_id));
        let (videos, others): (Vec<_>, Vec<_>) =
            tracks.into_iter().partition(|track| track.kind() == Some(TrackKind::Video));
        let video = choose_video(videos, &others, job, observer)?;
        let pacing = pacing_of(&video, demuxed.demuxer.is_some(), job, observer);
        let audio = others.iter().filter(|track| track.kind() == Some(TrackKind::Audio));
        let origin = audio.chain([&video]).filter_map(Track::begins).min().unwrap_or(0).max(0);
        let start = job.start.map_or(0, nanos);
        let zero = if pacing.is_counted { start } else { origin + start };
        let declared = demuxed
            .file
            .as_ref()
            .and_then(mp4::duration)
            .or_else(|| declared_end(&video))
            .filter(|_| !pacing.is_counted);
        let in_mp4 = demuxed.mp4_track(&video);
        let edited_end = in_mp4.and_then(|(file, id)| mp4::edited_end(file, id));
        let is_sought = start > 2 * SEEK_MARGIN && demuxed.seek(&video, zero - SEEK_MARGIN);
        let number = |index: usize| {
            others[..index].iter().filter(|it| it.kind() == others[index].kind()).count()
        };
        Ok(Self {
            turn: in_mp4.and_then(|(file, id)| mp4::orientation(file, id)).or(turn_in(&video.tags)),
            zero: if is_sought { SEEK_MARGIN } else { zero },
            duration: declared.map(|end| clock_time(end - zero)),
            others: others
                .iter()
                .enumerate()
                .map(|(index, it)| (number(index), it.clone()))
                .collect(),
            video,
            reader: None,
            pacing: Pacing { end: edited_end.map(|end| end - zero), ..pacing },
            is_regular_file: demuxed.file.is_some(),
            demuxed: Some(demuxed),
        })
    }

    /// Lets the packets flow into what has been linked to the tracks' queues.
    pub fn release(&self) {
        self.demuxed.iter().for_each(|demuxed| demuxed.survey.release(&self.video));
    }

    pub fn packets_read(&self) -> u64 {
        self.demuxed.as_ref().map_or(0, |demuxed| demuxed.survey.packets() as u64)
    }

    /// Warns if the video, read from its start to its end, gave fewer frames than it should have.
    pub fn warn_of_damage(&self, frames: u64, observer: &dyn Observer) {
        let tracks = self.demuxed.iter().flat_map(|demuxed| demuxed.survey.latest());
        let mut video =
            tracks.filter(|it| it.queue == self.video.queue && it.has_a_frame_a_packet());
        if let Some(due) = video.next().map(|it| it.shown_packets).filter(|&due| due > frames) {
            let lost = due - frames;
            observer
                .warning(&format!("{lost} of {due} frames could not be decoded, and are left out"));
        }
    }

    /// Warns of what went missing from an input that was read to its end.
    pub fn warn_of_losses(&self, observer: &dyn Observer) {
        let Some(demuxed) = &self.demuxed else { return };
        for caps in demuxed.survey.unknown_formats() {
            observer.warning(&format!("a track is left out: {}", decode::missing_decoder(&caps)));
        }
        let tracks = demuxed.survey.latest();
        for track in &tracks[demuxed.known_tracks..] {
            observer.warning(&format!(
                "a track ({track}) begins too far into the input, and is left out"
            ));
        }
        if demuxed.is_cut_short(&tracks, self.duration.map(|duration| self.zero + nanos(duration)))
        {
            observer.warning(
                "the input is truncated or damaged; the output has the frames that could be read",
            );
        }
    }
}

fn unreadable(job: &Job, file: Option<&File>, error: anyhow::Error) -> anyhow::Error {
    let is_mp4_cut = file.is_some_and(mp4::is_cut_short);
    let error = if is_mp4_cut { anyhow!("it is truncated, and its index is lost") } else { error };
    error.context(format!("cannot read {}", job.input))
}

fn check_track_number(job: &Job, count: usize) -> Result<()> {
    let wanted = job.tracks.video;
    if wanted >= count {
        let input = &job.input;
        return Err(usage(format!(
            "there is no video track {wanted}: {input} has {count}, counted from 0"
        )));
    }
    Ok(())
}

fn choose_video(
    mut videos: Vec<Track>,
    others: &[Track],
    job: &Job,
    observer: &dyn Observer,
) -> Result<Track> {
    let count = videos.len();
    if count == 0 {
        let has_cover = others.iter().any(|track| track.tags.get::<gst::tags::Image>().is_some());
        let rest = if has_cover { ", only cover art" } else { "" };
        bail!("{} has no video track{rest}", job.input);
    }
    check_track_number(job, count)?;
    let chosen = job.tracks.video;
    if count > 1 {
        observer.notice(&format!(
            "video track {chosen} of {count} is filtered, and the rest left out; --video-track chooses"
        ));
    }
    Ok(videos.swap_remove(chosen))
}

/// The turn that a stream's tags ask for.
pub fn turn_in(tags: &gst::TagListRef) -> Option<Turn> {
    match tags.get::<gst::tags::ImageOrientation>()?.get() {
        "rotate-90" => Some(Turn::_90r),
        "rotate-180" => Some(Turn::_180),
        "rotate-270" => Some(Turn::_90l),
        "flip-rotate-0" => Some(Turn::Horiz),
        "flip-rotate-90" => Some(Turn::UlLr),
        "flip-rotate-180" => Some(Turn::Vert),
        "flip-rotate-270" => Some(Turn::UrLl),
        _ => None,
    }
}
