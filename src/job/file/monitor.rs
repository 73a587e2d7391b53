//! Watching a file job: what it chose, how far it is, what holds it back, and how it stops.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use gst::prelude::*;

use super::assembly::Assembled;
use super::bottleneck::Stage;
use super::media::Media;
use super::outlet::Outlet;
use super::track::Track;
use super::{INPUT_PATIENCE, is_repeatable};
use crate::job::encode::TrackKind;
use crate::job::report::Report;
use crate::job::session::{Driver, Verdict};
use crate::job::{Job, Observer, Progress, faults, parts};

/// How long a job that has frames to work on may stand still: a slow encoder takes in many
/// before it gives one out.
const WORK_PATIENCE: Duration = Duration::from_secs(600);

pub struct Monitor<'a> {
    job: &'a Job,
    media: &'a Media,
    parts: &'a Assembled,
    observer: Arc<dyn Observer>,
    has_announced: bool,
    has_ended_subtitles: bool,
    warnings: HashSet<String>,
    frames: u64,
    pub has_failed_to_write: bool,
}

impl<'a> Monitor<'a> {
    pub fn new(
        job: &'a Job,
        media: &'a Media,
        parts: &'a Assembled,
        observer: Arc<dyn Observer>,
    ) -> Self {
        Self {
            job,
            media,
            parts,
            observer,
            has_announced: false,
            has_ended_subtitles: false,
            warnings: HashSet::new(),
            frames: 0,

            has_failed_to_write: false,
        }
    }

    /// Says what was chosen, once that is known or the job is over.
    pub fn announce(&mut self, report: &Report, is_over: bool) {
        let outputs =
            self.parts.outlets.iter().map(|outlet| {
                outlet.choices().or_else(|| is_over.then(|| outlet.output.to_string()))
            });
        let (Some(device), Some(outputs)) =
            (&report.filter.device, outputs.collect::<Option<Vec<_>>>())
        else {
            return;
        };
        if !std::mem::replace(&mut self.has_announced, true) {
            let (input, decoder, outputs) =
                (&self.job.input, &self.parts.decoder, outputs.join(", "));
            self.observer.info(&format!("{input} ({decoder}) -> {device} -> {outputs}"));
        }
    }

    /// Whether the job waits for its input. Before the first frame it may be compiling kernels.
    fn is_starved(&self) -> bool {
        self.frames > 0
            && parts::queue_level(&self.media.video.queue) == 0
            && self.parts.bottleneck.now() == Stage::Decoding
            && !self.parts.timeline.is_video_over()
    }

    pub fn summary(&self, report: &Report) -> String {
        let Report { filter, seconds, fps, .. } = report;
        let (frames_in, frames_out) = (filter.frames_in, filter.frames_out);
        let stage = self.parts.bottleneck.overall().name();
        let start_up = self.parts.bottleneck.long_start_up().map_or_else(String::new, |time| {
            format!(
                "{:.1} s went on starting up, such as compiling kernels, and then ",
                time.as_secs_f64()
            )
        });
        format!(
            "{frames_in} frames in, {frames_out} out, in {seconds:.1} s ({fps:.0} fps); \
             {start_up}the bottleneck was {stage}"
        )
    }
}

/// Ends tracks behind what has been read of them, without waiting for a source that is stuck.
fn end_tracks<'a>(tracks: impl Iterator<Item = &'a Track>) {
    for track in tracks {
        track.queue.call_async(|queue| {
            queue.static_pad("sink").map(|pad| pad.send_event(gst::event::Eos::new()));
        });
    }
}

impl Driver for Monitor<'_> {
    fn message(&mut self, message: &gst::Message) -> Result<Verdict> {
        match message.view() {
            gst::MessageView::Error(error) => {
                let is_source =
                    |outlet: &&Outlet| message.src().is_some_and(|it| outlet.writes_with(it));
                if let Some(outlet) = self.parts.outlets.iter().find(is_source) {
                    self.has_failed_to_write = true;
                    return Err(anyhow!(
                        "cannot write {}: {}",
                        outlet.output,
                        faults::system_reason(error)
                    ));
                }
            }
            gst::MessageView::Eos(_) => self.parts.bottleneck.finish(),
            // A damaged input gives the same warning at every frame.
            gst::MessageView::Warning(it) if !self.warnings.insert(it.error().message().into()) => {
                return Ok(Verdict::Ignore);
            }
            _ => {}
        }
        Ok(Verdict::Usual)
    }

    fn tick(&mut self, report: &Report) -> Result<()> {
        self.announce(report, false);
        self.frames = report.filter.frames_out;

        let timeline = &self.parts.timeline;
        if timeline.has_reached_end() && !std::mem::replace(&mut self.has_ended_subtitles, true) {
            // The next cue, which would end the track, may be hours away.
            let others = self.media.others.iter().map(|(_, track)| track);
            end_tracks(others.filter(|track| track.kind() == Some(TrackKind::Subtitle)));
        }
        let total = [self.media.duration, self.job.duration].into_iter().flatten().min();
        self.observer.progress(&Progress::Finite {
            frames: self.frames,
            fps: report.fps,
            done: timeline.position().into(),
            total: total.map(Into::into),
        });
        Ok(())
    }

    fn stop(&mut self, _: &gst::Pipeline) {
        self.parts.timeline.end_here();
        end_tracks(self.media.others.iter().map(|(_, track)| track).chain([&self.media.video]));
    }

    fn activity(&self) -> Option<(u64, Duration)> {
        let own = if self.is_starved() { INPUT_PATIENCE } else { WORK_PATIENCE };
        // The program at a pipe's other end may rest for as long as it likes.
        let patience = self.job.timeout.or(is_repeatable(self.job, self.media).then_some(own))?;
        Some((
            self.frames + self.parts.timeline.frames_seen() + self.media.packets_read(),
            patience,
        ))
    }

    fn extend_report(&self, report: &mut Report) {
        report.extra.insert("decoder".into(), self.parts.decoder.clone().into());
        report.extra.insert("bottleneck".into(), self.parts.bottleneck.overall().name().into());
    }
}
