//! One command's dealings with the user: messages, signals, changes and the report.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use gst::prelude::*;

use super::control::Control;
use super::monitor::Monitor;
use super::parts::{factory_name, is_filter};
use super::report::{FilterStats, Report, Reporting, Status, filters_in};
use super::scores::Scores;
use super::signals::{INTERRUPTED_STATUS, StopRequest};
use super::{Observer, Progress, bus, faults};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    /// Stopped by a signal. A job that has no other end turns this into `Done`.
    Interrupted,
}

impl Ending {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Interrupted => INTERRUPTED_STATUS,
        }
    }
}

/// What the supervisor is to do about a bus message that its driver has seen.
pub enum Verdict {
    /// Fail on an error, end at the end of the stream, and pass on warnings and notices.
    Usual,
    Ignore,
    /// End the run now, without an error.
    End,
}

/// What one kind of job adds to supervision. Every method runs on the supervising thread, and
/// an error from any of them fails the run.
pub trait Driver {
    fn message(&mut self, _message: &gst::Message) -> Result<Verdict> {
        Ok(Verdict::Usual)
    }

    /// Called ten times a second, with the figures so far.
    fn tick(&mut self, _report: &Report) -> Result<()> {
        Ok(())
    }

    /// Called at the first signal. The run goes on until the stream has ended.
    fn stop(&mut self, pipeline: &gst::Pipeline) {
        bus::end_stream(pipeline);
    }

    /// Asked after each message and tick. True ends the run.
    fn is_over(&mut self) -> bool {
        false
    }

    /// Adds this kind of job's keys to the report and to each line of statistics.
    fn extend_report(&self, _report: &mut Report) {}
}

pub struct Session {
    pub observer: Arc<dyn Observer>,
    pub(super) monitor: Arc<Monitor>,
    reporting: Reporting,
    stop: StopRequest,
    report: Report,
    scores: Scores,
    control: Option<Control>,
}

impl Session {
    /// Starts GStreamer, runs `work`, and writes the report however that ends.
    pub fn conduct(
        reporting: &Reporting,
        observer: Arc<dyn Observer>,
        work: impl FnOnce(&mut Self) -> Result<Ending>,
    ) -> Result<Ending> {
        let (reporting, stop) = (reporting.clone(), StopRequest::listen()?);
        let mut session = Self {
            observer,
            monitor: Arc::default(),
            reporting,
            stop,
            report: Report::default(),
            scores: Scores::default(),
            control: None,
        };
        // A report that cannot be written should fail the job now, not after hours of work.
        session.reporting.check_file()?;
        session.write_report()?;
        let started = crate::element::register().map_err(Into::into);
        let outcome = started.and_then(|()| work(&mut session));
        session.observer.progress(&Progress::Over);
        session.scores.lines().for_each(|line| session.observer.info(&line));
        session.report.status = match outcome {
            Ok(Ending::Done) => Status::Done,
            Ok(Ending::Interrupted) => Status::Interrupted,
            Err(_) => Status::Failed,
        };
        session.report.error = outcome.as_ref().err().map(|error| format!("{error:#}"));
        let written = session.write_report();
        outcome.and_then(|ending| written.map(|()| ending))
    }

    /// Lets `clstream ctl` and saved files change the chains of the pipeline that is supervised.
    pub fn accept_changes(
        &mut self,
        socket: Option<&Path>,
        filter_file: Option<PathBuf>,
    ) -> Result<()> {
        self.control =
            Some(Control::open(socket, filter_file, self.observer.clone(), self.monitor.clone())?);
        Ok(())
    }

    /// Whether the user has asked the job to stop.
    pub fn is_stopping(&self) -> bool {
        self.stop.is_made()
    }

    /// The latest figures; after `supervise`, the final ones.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Plays the pipeline until it ends or fails, and shuts it down.
    pub fn supervise(
        &mut self,
        pipeline: &gst::Pipeline,
        driver: &mut dyn Driver,
    ) -> Result<Ending> {
        let started = Instant::now();
        self.measure(pipeline, driver, started);
        self.monitor.attach(pipeline);
        if self.control.as_ref().is_some_and(Control::has_socket) {
            self.monitor.keep_frames();
        }
        let outcome = bus::set_state(pipeline, gst::State::Playing)
            .and_then(|()| self.watch(pipeline, driver, started));
        self.measure(pipeline, driver, started);
        bus::shut_down(pipeline);
        self.monitor.release_frames();
        outcome
    }

    fn watch(
        &mut self,
        pipeline: &gst::Pipeline,
        driver: &mut dyn Driver,
        started: Instant,
    ) -> Result<Ending> {
        if let Some(control) = &self.control {
            control.attach(pipeline);
        }
        let (mut ending, mut last_statistics) = (Ending::Done, started);
        bus::watch(pipeline, |message| {
            if let Some(message) = message {
                return Ok(self.is_ended_by(message, driver)? || driver.is_over());
            }
            self.measure(pipeline, driver, started);
            if ending == Ending::Done && self.is_stopping() {
                ending = Ending::Interrupted;
                self.observer.info("Stopping; a second signal quits at once.");
                // A second signal leaves no time for the report.
                self.report.status = Status::Interrupted;
                let _ = self.write_report();
                driver.stop(pipeline);
            }
            driver.tick(&self.report)?;
            if let Some(every) = self.reporting.stats_every
                && last_statistics.elapsed() >= every
            {
                last_statistics += every;
                self.observer.statistics(&serde_json::to_string(&self.report)?);
            }
            Ok(driver.is_over())
        })?;
        Ok(ending)
    }

    fn is_ended_by(&mut self, message: &gst::Message, driver: &mut dyn Driver) -> Result<bool> {
        match driver.message(message)? {
            Verdict::Usual => {}
            Verdict::Ignore => return Ok(false),
            Verdict::End => return Ok(true),
        }
        match message.view() {
            gst::MessageView::Warning(warning) => {
                self.observer.warning(&faults::explain_warning(warning));
            }
            gst::MessageView::Element(element) => {
                let source = element.src().and_then(|source| source.downcast_ref());
                let is_ours = source.is_some_and(|it| is_filter(&factory_name(it)));
                element.structure().filter(|_| is_ours).inspect(|report| self.tell(report));
            }
            _ => {}
        }
        bus::is_end(message)
    }

    /// Passes on what a filter has to say to the user.
    fn tell(&mut self, report: &gst::StructureRef) {
        self.scores.note(report);
        let Ok(text) = report.get::<&str>("text") else { return };
        if report.name() == "clfilter-notice" {
            return self.observer.notice(text);
        }
        let filter = report.get::<&str>("instance").unwrap_or(report.name());
        text.lines().for_each(|line| self.observer.info(&format!("{filter}: {line}")));
    }

    fn measure(&mut self, pipeline: &gst::Pipeline, driver: &dyn Driver, started: Instant) {
        self.report = Report::new(FilterStats::of(&filters_in(pipeline)), started.elapsed());
        driver.extend_report(&mut self.report);
        self.monitor.update(&self.report);
    }

    fn write_report(&self) -> Result<()> {
        let Some(path) = &self.reporting.file else { return Ok(()) };
        std::fs::write(path, serde_json::to_string_pretty(&self.report)? + "\n")
            .with_context(|| format!("cannot write the report to {}", path.display()))
    }
}
