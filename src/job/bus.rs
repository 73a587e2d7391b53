//! Watching a pipeline's bus, and changing its state.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use gst::prelude::*;

use super::faults;

/// How often whatever runs is looked at.
pub const TICK: Duration = Duration::from_millis(100);

/// How long a pipeline may take to shut down before it is left to the end of the process.
pub const SHUTDOWN_LIMIT: Duration = Duration::from_secs(5);

/// Several elements may each fail one attempt to shut a pipeline down.
const SHUTDOWN_ATTEMPTS: usize = 10;

/// Hands `is_over` each message, and `None` at each tick, until it returns true or fails.
pub fn watch(
    pipeline: &gst::Pipeline,
    mut is_over: impl FnMut(Option<&gst::Message>) -> Result<bool>,
) -> Result<()> {
    let bus = pipeline.bus().context("the pipeline has no bus")?;
    let mut last_tick = Instant::now();
    loop {
        let wait = TICK.saturating_sub(last_tick.elapsed());
        let message =
            if wait.is_zero() { None } else { bus.timed_pop(gst::ClockTime::try_from(wait)?) };
        match message.as_ref().map(|message| message.type_()) {
            None => last_tick = Instant::now(),
            Some(gst::MessageType::Latency) => pipeline.call_async(|pipeline| {
                let _ = pipeline.recalculate_latency();
            }),
            Some(_) => {}
        }
        if is_over(message.as_ref())? {
            return Ok(());
        }
    }
}

/// Whether a message is the end of the stream. An error message becomes an error.
pub fn is_end(message: &gst::Message) -> Result<bool> {
    match message.view() {
        gst::MessageView::Error(error) => Err(faults::explain(error)),
        view => Ok(matches!(view, gst::MessageView::Eos(_))),
    }
}

/// Waits for the end of the stream.
pub fn wait_for_end(pipeline: &gst::Pipeline, limit: Duration) -> Result<()> {
    let mut timer = StallTimer::default();
    watch(pipeline, |message| match message {
        Some(message) => is_end(message),
        None if timer.observe(0, true) > limit => bail!("it has not finished in {limit:?}"),
        None => Ok(false),
    })
}

/// How long a count has stood still. It counts ticks rather than time, so that a suspended
/// process has not stalled when it resumes.
#[derive(Default)]
pub struct StallTimer {
    count: u64,
    time: Duration,
}

impl StallTimer {
    /// Call once a tick. Time counts only while `should_move`.
    pub fn observe(&mut self, count: u64, should_move: bool) -> Duration {
        let is_still = should_move && count == self.count;
        *self = Self { count, time: if is_still { self.time + TICK } else { Duration::ZERO } };
        self.time
    }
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
        // If an element posts an error meanwhile, GStreamer may stop halfway and leave the elements
        // upstream running. Freeing those would crash, so a pipeline that never stops is kept.
        if (0..SHUTDOWN_ATTEMPTS).any(|_| pipeline.set_state(gst::State::Null).is_ok()) {
            drop(pipeline);
        } else {
            std::mem::forget(pipeline);
        }
        let _ = done.send(());
    });
    let _ = is_done.recv_timeout(SHUTDOWN_LIMIT);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_during_the_shutdown_does_not_leave_the_source_running() {
        gst::init().unwrap();
        // The bin never finishes prerolling, like a decodebin that has yet to give a frame.
        let text =
            "videotestsrc name=source is-live=true ! ( valve name=failing drop=true ! fakesink )";
        let pipeline: gst::Pipeline = gst::parse::launch(text).unwrap().downcast().unwrap();
        set_state(&pipeline, gst::State::Playing).unwrap();
        let failing = pipeline.by_name("failing").unwrap().downgrade();
        let fail = move || {
            gst::element_error!(failing.upgrade().unwrap(), gst::StreamError::Failed, ["broken"]);
        };
        // The element fails once before the shutdown, and again as it is stopped.
        fail();
        pipeline.bus().unwrap().set_sync_handler(move |_, message| {
            if let gst::MessageView::StateChanged(change) = message.view()
                && change.current() == gst::State::Ready
                && message.src().is_some_and(|it| it.name() == "failing")
            {
                fail();
            }
            gst::BusSyncReply::Drop
        });
        shut_down(&pipeline);
        assert_eq!(pipeline.by_name("source").unwrap().current_state(), gst::State::Null);
    }
}
