//! One attempt to write a sink, as a pipeline of its own that can fail and be thrown away.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use gst::prelude::*;

use super::policy::{Phase, Role};
use super::preview::Window;
use super::route::Route;
use super::state::Sink;
use crate::job::backlog::Next;
use crate::job::bus::{self, StallTimer, TICK};
use crate::job::retry::DEFAULT_TIMEOUT;
use crate::job::stream::Frame;
use crate::job::{faults, parts};

/// A sender that hangs up at once takes its last packets with it.
const LINGER: Duration = Duration::from_millis(500);

/// Frames may still come out of the graph for this long after the input has gone.
const SETTLING: Duration = Duration::from_millis(500);

/// How long the user is kept waiting for an output that stores nothing, and is only slow.
const MAX_FINISH: Duration = Duration::from_secs(5);

pub struct Attempt {
    pub sink: Arc<Sink>,
    pub pipeline: gst::Pipeline,
    pub window: OnceLock<Window>,
    pub is_over: Arc<AtomicBool>,
}

impl Attempt {
    /// Writes `first` and the frames after it, until they end or the output wants no more. A
    /// resumable sink also ends its attempt when the input is lost.
    pub fn run(sink: &Arc<Sink>, first: Frame) -> Result<()> {
        let (pipeline, window) = (gst::Pipeline::new(), OnceLock::new());
        let attempt =
            Arc::new(Self { sink: sink.clone(), pipeline, window, is_over: Arc::default() });
        // Opening and writing may block for ever, so the thread that does them is never joined.
        let (writer, pipeline) = (attempt.clone(), attempt.pipeline.clone());
        faults::spawn(
            "output",
            move || writer.write(first),
            move |outcome| {
                outcome.unwrap_or_else(|error| faults::post(&pipeline, &error));
            },
        )?;
        let (mut stall, mut is_stuck) = (StallTimer::default(), false);
        let outcome = bus::watch(&attempt.pipeline, |message| match message {
            Some(message) => bus::is_end(message).inspect_err(|_| {
                let element = message.src().and_then(|it| it.downcast_ref());
                let is_hardware = element.is_some_and(|it| parts::is_of_class(it, "Hardware"));
                sink.has_hardware_failed.fetch_or(is_hardware, Relaxed);
            }),
            None => {
                sink.mention_recovery();
                attempt.check_progress(&mut stall).inspect_err(|_| is_stuck = true)?;
                Ok(sink.is_abandoned.load(Relaxed))
            }
        });
        attempt.is_over.store(true, Relaxed);
        attempt.close(outcome.is_ok(), is_stuck);
        outcome
    }

    fn write(&self, first: Frame) -> Result<()> {
        let (sink, mut route) = (&self.sink, Route::build(self, &first)?);
        // If this fails, the bus has the reason ahead of ours.
        self.pipeline.set_state(gst::State::Playing)?;
        let (mut next, mut last_frame) = (Next::Frame(first), Instant::now());
        while !self.is_over.load(Relaxed) && !sink.is_abandoned.load(Relaxed) {
            let wants_more = match next {
                Next::Frame(frame) => {
                    last_frame = Instant::now();
                    route.push(frame)? && !sink.output.is_still()
                }
                Next::NothingYet if sink.is_cut_off() && last_frame.elapsed() > SETTLING => false,
                Next::NothingYet => route.idle().map(|()| true)?,
                Next::End => false,
            };
            sink.has_started.store(true, Relaxed);
            if !wants_more {
                self.mention_further_frames();
                return route.end();
            }
            next = sink.frames.pop(TICK);
        }
        Ok(())
    }

    fn mention_further_frames(&self) {
        let Sink { output, frames, stream, .. } = &*self.sink;
        if output.is_still()
            && stream.is_stored()
            && matches!(frames.pop(Duration::MAX), Next::Frame(_))
        {
            stream.observer.notice(&format!(
                "{output} holds the first frame only; a name with %04d numbers them all"
            ));
        }
    }

    fn check_progress(&self, stall: &mut StallTimer) -> Result<()> {
        let (sink, policy) = (&self.sink, self.sink.policy());
        let counts = sink.frames.counts();
        let has_work = counts.queued() > 0 || sink.frames.is_closed();
        let still_for = stall.observe(counts.taken + sink.delivered(), has_work);
        let timeout = sink.stream.job.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let limit = policy.stall_limit(sink.phase(), sink.has_started.load(Relaxed), timeout);
        ensure!(still_for <= limit, "it took nothing for {limit:?}");
        let waited = sink.hurried.get().map(Instant::elapsed).unwrap_or_default();
        ensure!(policy.is_waited_for() || waited < MAX_FINISH, "it is too slow to finish");
        Ok(())
    }

    fn close(&self, has_succeeded: bool, is_stuck: bool) {
        self.window.get().inspect(|window| window.close());
        if has_succeeded && self.sink.policy().role == Role::Network {
            std::thread::sleep(LINGER);
        }
        // A sink that is stuck would keep the user waiting, and the end of the process frees it.
        if !is_stuck || self.sink.phase() == Phase::Running {
            bus::shut_down(&self.pipeline);
        }
    }
}
