//! Running a pipeline to its end: the bus, signals, stalls, progress and the report.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use gst::prelude::*;

use super::control::Control;
use super::report::{FilterStats, Report, Reporting, Status, filters_in};
use super::signals::{INTERRUPTED_STATUS, StopRequest};
use super::stillness::{Stillness, TICK};
use super::{Observer, Progress, faults};

/// How long a pipeline may take to shut down before it is left to the end of the process.
pub(super) const SHUTDOWN_LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    /// Stopped by a signal. A live job, which has no other end, turns this into `Done`.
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
        end_stream(pipeline);
    }

    /// A count that rises while the job gets on, and how long it may stand still.
    fn activity(&self) -> Option<(u64, Duration)> {
        None
    }

    /// Adds this kind of job's keys to the report and to each line of statistics.
    fn extend_report(&self, _report: &mut Report) {}
}

/// One command's dealings with the user: messages, signals and the report.
pub struct Session {
    pub observer: Arc<dyn Observer>,
    reporting: Reporting,
    stop: StopRequest,
    report: Report,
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
        let mut session =
            Self { observer, reporting, stop, report: Report::default(), control: None };
        // A report that cannot be written should fail the job now, not after hours of work.
        session.write_report()?;
        let outcome = start_gstreamer().and_then(|()| work(&mut session));
        session.observer.progress(&Progress::Over);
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
        self.control = Some(Control::open(socket, filter_file, Arc::clone(&self.observer))?);
        Ok(())
    }

    /// Whether the user has asked the job to stop.
    pub fn is_stopping(&self) -> bool {
        self.stop.is_made()
    }

    /// Runs work that may block for ever on a thread of its own. `None` means that the user asked
    /// the job to stop first.
    pub fn wait_for<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
        limit: Option<Duration>,
    ) -> Result<Option<T>> {
        let (done, outcome) = mpsc::channel();
        std::thread::Builder::new().spawn(move || done.send(work()).is_ok())?;
        let mut stillness = Stillness::default();
        while !self.is_stopping() {
            match outcome.recv_timeout(TICK) {
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    check_progress(&mut stillness, limit.map(|it| (0, it)))?
                }
                outcome => return Ok(Some(outcome?)),
            }
        }
        Ok(None)
    }

    /// The latest figures; after `supervise`, the final ones.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Brings a driver's keys up to date, for work that outlasts its pipeline.
    pub fn amend_report(&mut self, amend: impl FnOnce(&mut Report)) {
        amend(&mut self.report);
    }

    /// Plays the pipeline until it ends, fails or stalls, and shuts it down.
    pub fn supervise(
        &mut self,
        pipeline: &gst::Pipeline,
        driver: &mut dyn Driver,
    ) -> Result<Ending> {
        let started = Instant::now();
        let outcome = set_state(pipeline, gst::State::Playing)
            .and_then(|()| self.watch(pipeline, driver, started));
        self.measure(pipeline, driver, started);
        shut_down(pipeline);
        outcome
    }

    fn watch(
        &mut self,
        pipeline: &gst::Pipeline,
        driver: &mut dyn Driver,
        started: Instant,
    ) -> Result<Ending> {
        let bus = pipeline.bus().context("the pipeline has no bus")?;
        if let Some(control) = &self.control {
            control.attach(pipeline);
        }
        let mut ending = Ending::Done;
        let mut stillness = Stillness::default();
        let (mut last_tick, mut last_statistics) = (started, started);
        loop {
            let wait = gst::ClockTime::try_from(TICK.saturating_sub(last_tick.elapsed()))?;
            if let Some(message) = bus.timed_pop(wait)
                && self.is_ended_by(&message, pipeline, driver)?
            {
                return Ok(ending);
            }
            if last_tick.elapsed() < TICK {
                continue;
            }
            last_tick = Instant::now();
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
            check_progress(&mut stillness, driver.activity())?;
            if let Some(every) = self.reporting.stats_every
                && last_statistics.elapsed() >= every
            {
                last_statistics += every;
                self.observer.statistics(&serde_json::to_string(&self.report)?);
            }
        }
    }

    fn is_ended_by(
        &self,
        message: &gst::Message,
        pipeline: &gst::Pipeline,
        driver: &mut dyn Driver,
    ) -> Result<bool> {
        match driver.message(message)? {
            Verdict::Usual => {}
            Verdict::Ignore => return Ok(false),
            Verdict::End => return Ok(true),
        }
        match message.view() {
            gst::MessageView::Eos(_) => return Ok(true),
            gst::MessageView::Error(error) => return Err(faults::explain(error)),
            gst::MessageView::Warning(warning) => {
                self.observer.warning(&faults::explain_warning(warning));
            }
            gst::MessageView::Latency(_) => pipeline.call_async(|pipeline| {
                let _ = pipeline.recalculate_latency();
            }),
            gst::MessageView::Element(element) => {
                let notice = element.structure().filter(|it| it.name() == "clfilter-notice");
                if let Some(text) = notice.and_then(|notice| notice.get::<&str>("text").ok()) {
                    self.observer.notice(text);
                }
            }
            _ => {}
        }
        Ok(false)
    }

    fn measure(&mut self, pipeline: &gst::Pipeline, driver: &dyn Driver, started: Instant) {
        self.report = Report::new(FilterStats::of(&filters_in(pipeline)), started.elapsed());
        driver.extend_report(&mut self.report);
    }

    fn write_report(&self) -> Result<()> {
        let Some(path) = &self.reporting.file else { return Ok(()) };
        std::fs::write(path, serde_json::to_string_pretty(&self.report)? + "\n")
            .with_context(|| format!("cannot write the report to {}", path.display()))
    }
}

fn start_gstreamer() -> Result<()> {
    Ok(crate::element::register()?)
}

/// Changes a pipeline's state. If that fails, the error is the one that its element posted.
pub fn set_state(pipeline: &gst::Pipeline, state: gst::State) -> Result<()> {
    if pipeline.set_state(state).is_ok() {
        return Ok(());
    }
    check_bus(pipeline)?;
    bail!("the pipeline did not start, and gave no reason")
}

/// The first error that a pipeline has posted. Other messages are discarded.
pub fn posted_error(pipeline: &gst::Pipeline) -> Option<gst::Message> {
    pipeline.bus()?.pop_filtered(&[gst::MessageType::Error])
}

/// Fails with the [`posted_error`], if there is one.
pub fn check_bus(pipeline: &gst::Pipeline) -> Result<()> {
    match posted_error(pipeline).as_ref().map(|message| message.view()) {
        Some(gst::MessageView::Error(error)) => Err(faults::explain(error)),
        _ => Ok(()),
    }
}

/// Has the sources end the stream, so that the muxers finish their files.
pub fn end_stream(pipeline: &gst::Pipeline) {
    // Sending takes the sources' stream locks, which a stuck pipeline never gives up.
    pipeline.call_async(|pipeline| {
        pipeline.send_event(gst::event::Eos::new());
    });
}

/// Brings a pipeline to the null state, without waiting for ever on a stuck element.
pub fn shut_down(pipeline: &gst::Pipeline) {
    let (done, is_done) = mpsc::channel();
    let pipeline = pipeline.clone();
    // The thread gives up its reference first, so that it never frees elements while the process exits.
    let _ = std::thread::Builder::new().name("shutdown".into()).spawn(move || {
        let outcome = pipeline.set_state(gst::State::Null);
        drop(pipeline);
        let _ = done.send(outcome);
    });
    let _ = is_done.recv_timeout(SHUTDOWN_LIMIT);
}

/// Call once a tick, with what [`Driver::activity`] gives.
fn check_progress(stillness: &mut Stillness, activity: Option<(u64, Duration)>) -> Result<()> {
    let (count, limit) = activity.unwrap_or_default();
    let still_for = stillness.observe(count, activity.is_some());
    ensure!(
        still_for <= limit,
        "no progress for {limit:?}; if the job is only slow, raise --timeout"
    );
    Ok(())
}
