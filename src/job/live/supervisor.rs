//! Watching over a live run: when it ends, what the user sees, and the report's figures.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::json;

use super::input::Intake;
use super::output::{Delay, Figures, Outputs};
use crate::job::report::Report;
use crate::job::session::{Driver, SHUTDOWN_LIMIT};
use crate::job::stillness::TICK;
use crate::job::{Observer, Progress};

/// The status line's rate is the mean over this many ticks.
const RATE_TICKS: usize = 20;

/// How long after a signal the filter may go on with the frames that wait for it.
const LONGEST_DRAIN: Duration = Duration::from_secs(2);

pub struct Supervisor {
    intake: Arc<Intake>,
    outputs: Outputs,
    observer: Arc<dyn Observer>,
    receiver: Option<JoinHandle<Result<()>>>,
    timeout: Duration,
    /// The first reason to fail. The run still ends in order, so that its recordings are whole.
    failure: Option<anyhow::Error>,
    /// The failures of outputs that the user has been told of.
    told: Vec<String>,
    first_frame_out: Option<Instant>,
    stopped: Option<Instant>,
    /// The frames that had left the filter at each of the latest ticks.
    history: VecDeque<(Instant, u64)>,
}

impl Supervisor {
    pub fn new(
        intake: Arc<Intake>,
        outputs: Outputs,
        observer: Arc<dyn Observer>,
        receiver: JoinHandle<Result<()>>,
        timeout: Duration,
    ) -> Self {
        let (failure, told, first_frame_out, stopped, history) = Default::default();
        let receiver = Some(receiver);
        Self {
            intake,
            outputs,
            observer,
            receiver,
            timeout,
            failure,
            told,
            first_frame_out,
            stopped,
            history,
        }
    }

    /// Ends the input and the outputs, however the filter has ended, and waits for them.
    ///
    /// An SRT input can take over a second to close, and libsrt corrupts the heap if the process
    /// exits meanwhile.
    pub fn wind_up(&mut self, is_hurried: impl Fn() -> bool) {
        self.intake.frames.close();
        self.outputs.close();
        let began = Instant::now();
        while !self.outputs.have_ended()
            || (self.receiver.is_some() && began.elapsed() < SHUTDOWN_LIMIT)
        {
            if is_hurried() {
                self.outputs.hurry();
            }
            std::thread::sleep(TICK / 10);
            self.look_for_failures();
        }
        self.look_for_failures();
    }

    pub fn outcome(self) -> Result<()> {
        self.failure.map_or(Ok(()), Err)
    }

    fn end_on(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.failure.get_or_insert(error);
            self.intake.frames.close();
        }
    }

    fn look_for_failures(&mut self) {
        if let Some(receiver) = self.receiver.take_if(|receiver| receiver.is_finished()) {
            self.intake.frames.close();
            self.end_on(receiver.join().unwrap_or_else(|_| Err(anyhow!("the input has crashed"))));
        }
        let failures: Vec<_> = self.outputs.failures().map(|error| format!("{error:#}")).collect();
        self.end_on(self.outputs.check());
        let fatal = self.failure.as_ref().map(|error| format!("{error:#}"));
        for text in failures {
            if !self.told.contains(&text) && fatal.as_ref() != Some(&text) {
                self.observer.warning(&text);
                self.told.push(text);
            }
        }
    }

    fn status_line(&mut self, report: &Report) -> String {
        let (frames, now) = (report.filter.frames_out, Instant::now());
        self.history.truncate(RATE_TICKS);
        let rate = self.history.back().map_or(0.0, |&(then, earlier)| {
            frames.saturating_sub(earlier) as f64 / (now - then).as_secs_f64()
        });
        self.history.push_front((now, frames));
        let figures = self.outputs.figures();
        let pace = match self.intake.is_connected() {
            true => format!("{rate:.1} fps, delay {:.0} ms", worst_delay(&figures).recent),
            false => "waiting for the input".into(),
        };
        format!("{frames} frames, {pace}, {}", drops(report, &figures))
    }

    pub fn report_outputs(&self, report: &mut Report) {
        let figures = self.outputs.figures();
        report.extra.insert("delay_ms".into(), json!(worst_delay(&figures)));
        report.extra.insert("outputs".into(), json!(figures));
    }

    pub fn summary(&self, report: &Report) -> String {
        let (filter, figures) = (&report.filter, self.outputs.figures());
        let Delay { overall: delay, .. } = worst_delay(&figures);
        format!(
            "{} frames in, {} out, {}; delay {:.0} ms, at most {:.0} ms",
            filter.frames_in,
            filter.frames_out,
            drops(report, &figures),
            delay.p50,
            delay.max
        )
    }
}

fn worst_delay(figures: &[Figures]) -> Delay {
    figures.iter().map(|output| output.delay_ms).fold(Delay::default(), Delay::worst)
}

fn drops(report: &Report, figures: &[Figures]) -> String {
    let lossy = figures.iter().filter(|output| output.frames_dropped > 0);
    let others =
        lossy.map(|output| format!(", {} more at {}", output.frames_dropped, output.output));
    format!("{} dropped{}", report.filter.frames_dropped, others.collect::<String>())
}

impl Driver for Supervisor {
    fn tick(&mut self, report: &Report) -> Result<()> {
        if self.first_frame_out.is_none() && report.filter.frames_out > 0 {
            self.first_frame_out = Some(Instant::now());
            if let Some(device) = &report.filter.device {
                self.observer.info(&format!("Filtering on {device}"));
            }
        }
        self.look_for_failures();
        if self.first_frame_out.is_some_and(|since| since.elapsed() > self.timeout) {
            self.end_on(self.outputs.check_reached());
        }
        if self.intake.is_overdue() || self.outputs.have_ended() {
            self.intake.frames.close();
        }
        if self.stopped.is_some_and(|since| since.elapsed() > LONGEST_DRAIN) {
            self.intake.frames.discard();
        }
        let line = self.status_line(report);
        self.observer.progress(&Progress::Status(line));
        Ok(())
    }

    fn stop(&mut self, _: &gst::Pipeline) {
        self.stopped = Some(Instant::now());
        self.intake.frames.close();
        self.outputs.hurry();
    }

    fn extend_report(&self, report: &mut Report) {
        // The filter's own count starts after its backlog.
        let counts = self.intake.frames.counts();
        report.filter.frames_in = counts.offered;
        report.filter.frames_dropped += counts.dropped;
        self.report_outputs(report);
    }
}
