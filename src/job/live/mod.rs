//! `run` with a live input or output.
//!
//! ```text
//! connection -> intake -> backlog -> clfilter -+-> backlog -> encoder -> muxer -> file
//!                  |                           +-> backlog -> window
//!                  '-- sound, to each output that has it
//! ```
//!
//! Each connection, the filter and each output is a pipeline of its own. So any but the filter can
//! fail, stall or be made again while the others go on.

mod address;
mod backlog;
mod feed;
mod filtering;
mod input;
mod output;
mod privacy;
mod retry;
mod stream;
mod supervisor;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result};

use self::filtering::Filtering;
pub use self::input::{Camera, cameras};
use self::input::{Intake, LiveSource, Receiver, Terms};
use self::output::Outputs;
pub use self::output::{PREVIEW_COMMAND, show_preview};
use self::retry::USUAL_TIMEOUT;
use self::stream::Stream;
use self::supervisor::Supervisor;
use super::parts::lock;
use super::{Ending, Job, Progress, Session, session};
use crate::job::time::nanos;

/// How long the filter may lag before frames are skipped. A network delivers in bursts.
const CAMERA_PATIENCE: Duration = Duration::from_millis(250);
const NETWORK_PATIENCE: Duration = Duration::from_secs(1);

pub fn run(job: &Job, session: &mut Session) -> Result<Ending> {
    output::check(job)?;
    privacy::censor_log(job);
    match LiveSource::open(job, session)? {
        Some(source) => run_from(source, job, session),
        None => Ok(Ending::Done),
    }
}

fn run_from(source: LiveSource, job: &Job, session: &mut Session) -> Result<Ending> {
    let (stream, observer) = (Arc::<Stream>::default(), session.observer.clone());
    let outputs = Outputs::new(job, &stream, &observer)?;
    let filtering = Arc::new(Filtering::new(job, outputs.clone())?);
    // A wrong chain or device is found before anything is connected to.
    let started = session::set_state(&filtering.pipeline, gst::State::Playing);
    started.inspect_err(|_| session::shut_down(&filtering.pipeline))?;

    let terms = Terms {
        duration: job.duration.map(nanos),
        patience: if source.is_camera() { CAMERA_PATIENCE } else { NETWORK_PATIENCE },
        keeps_files_whole: job.outputs.iter().any(output::keeps_files_whole),
    };
    let listeners = outputs.clone();
    let intake = Arc::new(Intake::new(stream, terms, move |sound| listeners.offer_sound(&sound)));
    let filter = filtering.clone();
    let prepare = move |caps: &gst::Caps| filter.prepare(caps);
    let receiver = Receiver::new(job, source, intake.clone(), observer.clone(), prepare);

    outputs.start()?;
    let (filter, queue) = (filtering.clone(), intake.clone());
    spawn("filter", move || filter.pump(&queue.frames))?;
    let receiver = spawn("input", move || receiver.run())?;
    let timeout = job.timeout.unwrap_or(USUAL_TIMEOUT);
    let supervisor = Supervisor::new(intake, outputs, observer, receiver, timeout);
    supervise(&filtering.pipeline, supervisor, session)
}

fn supervise(
    pipeline: &gst::Pipeline,
    mut supervisor: Supervisor,
    session: &mut Session,
) -> Result<Ending> {
    let filtered = session.supervise(pipeline, &mut supervisor);
    supervisor.wind_up(|| session.is_stopping());
    session.amend_report(|report| supervisor.report_outputs(report));
    if session.report().filter.frames_out > 0 {
        session.observer.progress(&Progress::Over);
        session.observer.info(&supervisor.summary(session.report()));
    }
    // A signal is how a live run is meant to end.
    filtered.and(supervisor.outcome()).map(|()| Ending::Done)
}

fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>> {
    std::thread::Builder::new().name(name.into()).spawn(work).context("cannot start a thread")
}
