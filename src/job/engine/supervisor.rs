//! Deciding when a job ends, and whether it has failed.
//!
//! A job always ends from the front: the source's backlog is closed, the graph drains, and then the
//! sinks finish. That holds after a failure too, so that recordings are whole.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::bottleneck::Stage;
use super::status::Status;
use crate::job::Input;
use crate::job::bus::{self, StallTimer};
use crate::job::report::Report;
use crate::job::retry::DEFAULT_TIMEOUT;
use crate::job::session::{Driver, Verdict};

/// How long after a signal the filter may go on with the frames that wait for it.
const MAX_DRAIN: Duration = Duration::from_secs(2);

/// How long a regular file may give nothing.
const INPUT_TIMEOUT: Duration = Duration::from_secs(30);

/// How long a job with frames to work on may stand still. A slow encoder takes in many before it
/// gives one out.
const WORK_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Supervisor {
    status: Status,
    filter: gst::Element,
    /// The first reason to fail.
    failure: Option<anyhow::Error>,
    /// The failures of sinks that the user has been told of.
    told: Vec<String>,
    stall: StallTimer,
    first_frame_in: Option<Instant>,
    first_frame_out: Option<Instant>,
    stopped: Option<Instant>,
    /// When the graph gave its last frame, or failed.
    drained: Option<Instant>,
}

impl Supervisor {
    pub fn new(status: Status, filter: gst::Element) -> Self {
        Self {
            status,
            filter,
            failure: None,
            told: Vec::new(),
            stall: StallTimer::default(),
            first_frame_in: None,
            first_frame_out: None,
            stopped: None,
            drained: None,
        }
    }

    pub fn finish(self) -> (Status, Result<()>) {
        (self.status, self.failure.map_or(Ok(()), Err))
    }

    fn end_on(&mut self, outcome: Result<()>) {
        let Err(error) = outcome else { return };
        self.failure.get_or_insert(error);
        self.status.sources.close();
        if !self.status.sources.have_broken_off() {
            self.status.sinks.abandon_partial_files();
        }
    }

    fn end_sinks(&mut self) {
        self.status.sources.close();
        self.status.sinks.close();
        self.drained.get_or_insert_with(Instant::now);
    }

    fn look_for_failures(&mut self) {
        self.end_on(self.status.sources.check());
        let failures: Vec<_> = self.status.sinks.failures().map(|it| format!("{it:#}")).collect();
        self.end_on(self.status.sinks.check());
        let fatal = self.failure.as_ref().map(|error| format!("{error:#}"));
        for text in failures {
            if !self.told.contains(&text) && fatal.as_ref() != Some(&text) {
                self.status.stream.observer.warning(&text);
                self.told.push(text);
            }
        }
    }

    /// Ends a stored job that stands still. A live source and its sinks have limits of their own.
    fn check_progress(&mut self, report: &Report) {
        let Status { stream, sources, bottleneck, .. } = &self.status;
        let is_starved = sources.counts().offered == 0 || bottleneck.now() == Stage::Decoding;
        let own = if is_starved { INPUT_TIMEOUT } else { WORK_TIMEOUT };
        // The program at a pipe's other end may rest for as long as it likes, and a server that
        // does so fails the source.
        let limit = stream.job.timeout.or(stream.is_repeatable().then_some(own));
        let limit = limit.filter(|_| {
            sources.are_stored() && (stream.job.inputs.iter().all(Input::is_local) || !is_starved)
        });
        let count = stream.activity.load(Relaxed) + report.filter.frames_out;
        let still_for = self.stall.observe(count, limit.is_some());
        if let Some(limit) = limit.filter(|&limit| still_for > limit) {
            self.end_on(Err(anyhow!(
                "no progress for {limit:?}; if the job is only slow, raise --timeout"
            )));
            self.status.sinks.hurry();
            self.end_sinks();
        }
    }
}

impl Driver for Supervisor {
    fn message(&mut self, message: &gst::Message) -> Result<Verdict> {
        let is_end = bus::is_end(message);
        if matches!(is_end, Ok(false)) {
            return Ok(Verdict::Usual);
        }
        self.end_on(is_end.map(drop));
        self.end_sinks();
        Ok(Verdict::Ignore)
    }

    fn tick(&mut self, report: &Report) -> Result<()> {
        if report.filter.frames_out > 0 {
            let timeout = self.status.stream.job.timeout.unwrap_or(DEFAULT_TIMEOUT);
            if self.first_frame_out.get_or_insert_with(Instant::now).elapsed() > timeout {
                self.end_on(self.status.sinks.check_reached());
            }
        }
        self.check_progress(report);
        self.first_frame_in =
            self.first_frame_in.or((report.filter.frames_in > 0).then(Instant::now));
        let sources = &self.status.sources;
        let is_lost = !sources.are_stored() && !sources.iter().any(|it| it.is_connected());
        self.status.sinks.set_input_lost(is_lost);
        // The frames that leave end a live mix on time, but a graph may leave out all of them.
        let limit =
            self.status.stream.job.duration.filter(|_| sources.len() > 1 && !sources.are_stored());
        let is_late = |(since, limit): (Instant, gst::ClockTime)| {
            since.elapsed() > Duration::from(limit) + MAX_DRAIN
        };
        if self.first_frame_in.zip(limit).is_some_and(is_late)
            || sources.iter().any(|source| source.is_overdue())
        {
            sources.close();
        }
        if self.stopped.is_some_and(|since| since.elapsed() > MAX_DRAIN) {
            crate::element::halt(&self.filter);
            sources.iter().filter(|it| !it.stream.is_stored()).for_each(|it| it.frames.discard());
        }
        self.status.show(report);
        Ok(())
    }

    fn stop(&mut self, _: &gst::Pipeline) {
        self.stopped = Some(Instant::now());
        self.status.sources.close();
        self.status.sinks.hurry();
    }

    fn is_over(&mut self) -> bool {
        self.status.bottleneck.observe();
        // This is read first, so that no sink ends unseen between the two looks.
        let have_sinks_ended = self.status.sinks.have_ended();
        self.look_for_failures();
        if have_sinks_ended {
            crate::element::halt(&self.filter);
            self.status.sources.close();
        }
        let has_closed =
            |since: Instant| self.status.sources.iter().all(|it| it.has_closed(since.elapsed()));
        have_sinks_ended && self.drained.is_some_and(has_closed)
    }

    fn extend_report(&self, report: &mut Report) {
        self.status.extend_report(report);
    }
}
