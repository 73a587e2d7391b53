//! Putting a `run` together, and running it.
//!
//! ```text
//! source -> backlog -> graph -+-> backlog -> sink
//!    |                        +-> backlog -> sink
//!    '-- packets or decoded audio, to each sink that takes them
//! ```
//!
//! The source, the graph and each sink have a thread and a pipeline of their own. So any but the
//! graph can fail, stall or be made again while the others go on.

mod bottleneck;
mod graph;
mod prepare;
mod status;
mod supervisor;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use self::bottleneck::Bottleneck;
use self::graph::Graph;
use self::supervisor::Supervisor;
use super::sink::{Closing, Sinks};
use super::source::Source;
use super::stream::Stream;
use super::{Ending, Job, Progress, Session, bus};
use crate::error::is_usage;

pub fn run(job: &Job, session: &mut Session) -> Result<Ending> {
    let stream = Arc::new(Stream::new(job.clone(), session.observer.clone()));
    match attempt(&stream, session) {
        Err(error)
            if stream.uses_hardware.load(Relaxed)
                && stream.is_repeatable()
                && !is_usage(&error)
                && !session.is_stopping() =>
        {
            session.observer.warning(&format!("{error:#}; starting again without hardware codecs"));
            run(&Job { hardware: false, ..job.clone() }, session)
        }
        outcome => outcome,
    }
}

fn attempt(stream: &Arc<Stream>, session: &mut Session) -> Result<Ending> {
    let sinks = Sinks::new(stream)?;
    let source = Arc::new(Source::new(stream, sinks.clone())?);
    let bottleneck = Arc::new(Bottleneck::new(source.clone(), sinks.clone()));
    let graph = Arc::new(Graph::new(stream, sinks.clone(), bottleneck.clone())?);
    // A wrong chain or device is found before anything is opened or connected to.
    let started = bus::set_state(&graph.pipeline, gst::State::Playing);
    started.inspect_err(|_| bus::shut_down(&graph.pipeline))?;

    sinks.start(graph.waker())?;
    graph.start(source.clone())?;
    source.start(graph.warm_up(), graph.waker())?;
    let mut supervisor = Supervisor::new(stream.clone(), source.clone(), sinks.clone(), bottleneck);
    let supervised = session.supervise(&graph.pipeline, &mut supervisor);
    stream.observer.progress(&Progress::Over);
    let (status, outcome) = supervisor.finish();
    status.announce_at_last(session.report());

    // Ctrl-C also ends the program that feeds a pipe, whose end then looks like the input's own.
    let is_stopped = session.is_stopping();
    let is_interrupted = is_stopped && sinks.are_cut_short_by_a_signal();
    let frames = &session.report().filter;
    let outcome = supervised.and(outcome).and_then(|()| {
        ensure!(
            frames.frames_out > 0 || is_stopped || !stream.is_stored(),
            "the chain has left none of the input's {} frames, so there is nothing to write",
            frames.frames_in
        );
        Ok(())
    });
    let closing = match outcome {
        Ok(()) if is_interrupted => Closing::Interrupted,
        Ok(()) => Closing::Done,
        Err(_) if source.has_broken_off() => Closing::BrokenOff,
        Err(_) => Closing::Failed,
    };
    let closed = sinks.close_files(closing);
    if outcome.is_ok() {
        // What fails from here on is no fault of a codec's.
        stream.uses_hardware.store(false, Relaxed);
    }
    let outcome = outcome.and(closed);
    if frames.frames_out > 0 && (outcome.is_ok() || stream.is_real_time()) {
        stream.observer.info(&status.summary(session.report()));
    }
    outcome.map(|()| if is_interrupted { Ending::Interrupted } else { Ending::Done })
}
