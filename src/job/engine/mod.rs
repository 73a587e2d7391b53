//! Putting a `run` together, and running it.
//!
//! ```text
//! source -> backlog -+-> graph -+-> programme -+-> backlog -> sink
//! source -> backlog -'          |              '-> backlog -> sink
//!    |                          '-> programme ---> backlog -> sink
//!    '-- packets or decoded audio, to the sinks or to each programme's relay
//! ```
//!
//! Each source, the graph and each sink have a thread and a pipeline of their own. So any but the
//! graph can fail, stall or be made again while the others go on.

mod bottleneck;
mod graph;
mod prepare;
mod programme;
mod routing;
mod status;
mod supervisor;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use self::bottleneck::Bottleneck;
use self::graph::Graph;
use self::programme::Programme;
use self::routing::Routing;
use self::status::Status;
use self::supervisor::Supervisor;
use super::serve::Servers;
use super::sink::{Closing, Sinks};
use super::source::{Audience, Source, Sources};
use super::stream::Stream;
use super::{Ending, Input, Job, Progress, Session, bus};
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

/// Makes the job's two ends. With one input and nothing done to time, they share one stream.
fn assemble(
    stream: &Arc<Stream>,
    routing: &Routing,
    servers: &Servers,
) -> Result<(Sources, Vec<Arc<Programme>>)> {
    let (is_direct, count) = (routing.is_direct(), routing.inputs.len());
    let programme = |route| match is_direct {
        true => Programme::new(route, stream.clone(), 0, servers).map(Arc::new),
        false => Programme::new(route, stream.sibling().into(), count, servers).map(Arc::new),
    };
    let programmes = routing.routes.iter().map(programme).collect::<Result<Vec<_>>>()?;
    let source = |(index, (number, input)): (usize, &(usize, Input))| {
        let (stream, audience) = match is_direct {
            true => (stream.clone(), Audience::Sinks(programmes[0].sinks.clone())),
            false => (
                stream.of_input(*number, input).into(),
                Audience::Relays(programmes.iter().map(|it| it.spools[index].clone()).collect()),
            ),
        };
        Source::new(&stream, *number, routing.shown.contains(number), count == 1, audience)
            .map(Arc::new)
    };
    Ok((
        Sources::new(routing.inputs.iter().enumerate().map(source).collect::<Result<_>>()?),
        programmes,
    ))
}

fn attempt(stream: &Arc<Stream>, session: &mut Session) -> Result<Ending> {
    let routing = Routing::new(&stream.job)?;
    let servers = Servers::open(&stream.job, &session.monitor, stream.observer.as_ref())?;
    let (sources, programmes) = assemble(stream, &routing, &servers)?;
    let (stream, sinks) =
        (&programmes[0].stream, Sinks::all(programmes.iter().map(|it| &it.sinks)));
    let bottleneck = Arc::new(Bottleneck::new(sources.clone(), sinks.clone()));
    let graph = Arc::new(Graph::new(&sources, &programmes, &bottleneck)?);
    // Files are opened while the driver starts. A wrong chain or device is found before anything
    // else is read or connected to.
    let (files, others): (Vec<_>, _) = sources.iter().partition(|it| it.stream.input.is_file());
    let start = |source: &Arc<Source>| source.start(graph.warm_up(), graph.waker());
    files.iter().copied().try_for_each(start)?;
    bus::set_state(&graph.pipeline, gst::State::Playing).inspect_err(|_| {
        sources.close();
        bus::shut_down(&graph.pipeline);
        files.iter().for_each(|source| source.wait_for_end());
    })?;

    sinks.start(graph.waker())?;
    graph.start()?;
    others.into_iter().try_for_each(start)?;
    let status = Status::new(stream.clone(), sources.clone(), sinks.clone(), bottleneck);
    let mut supervisor = Supervisor::new(status, graph.filter.clone());
    let supervised = session.supervise(&graph.pipeline, &mut supervisor);
    stream.observer.progress(&Progress::Over);
    let (status, outcome) = supervisor.finish();
    status.announce_at_last(session.report());

    // Ctrl-C also ends the program that feeds a pipe, whose end then looks like the input's own.
    let is_stopped = session.is_stopping();
    let is_interrupted = is_stopped && sinks.are_cut_short_by_a_signal();
    let frames = &session.report().filter;
    let outcome = supervised.and(outcome).and_then(|()| {
        let empty = sinks.find_empty().filter(|_| !is_stopped && sources.are_stored());
        let place = empty
            .filter(|_| programmes.len() > 1)
            .map(|it| format!(" to {it}"))
            .unwrap_or_default();
        ensure!(
            empty.is_none(),
            "the chain has left none of the input's {} frames, so there is nothing to write{place}",
            frames.frames_in
        );
        Ok(())
    });
    let closing = match outcome {
        Ok(()) if is_interrupted => Closing::Interrupted,
        Ok(()) => Closing::Done,
        Err(_) if sources.have_broken_off() => Closing::BrokenOff,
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
