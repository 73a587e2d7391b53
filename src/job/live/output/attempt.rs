//! One attempt to write an output, as a pipeline of its own that can fail and be thrown away.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use gst::prelude::*;

use super::feeder::Feeder;
use super::outlet::Outlet;
use super::role::{Phase, Role};
use super::route::{Builder, Route};
use crate::job::live::stream::Frame;
use crate::job::live::{lock, spawn};
use crate::job::stillness::{Stillness, TICK};
use crate::job::time::nanos;
use crate::job::{faults, parts, session};

/// A sender that hangs up at once takes its last packets with it.
const LINGER: Duration = Duration::from_millis(500);

/// How long the user is kept waiting for an output that stores nothing, and is only slow.
const LONGEST_FINISH: Duration = Duration::from_secs(5);

pub struct Attempt {
    outlet: Arc<Outlet>,
    pipeline: gst::Pipeline,
    route: OnceLock<Route>,
    is_over: Arc<AtomicBool>,
}

impl Attempt {
    /// Writes `first` and the frames after it, until they end or the output wants no more.
    pub fn run(outlet: &Arc<Outlet>, first: Frame) -> Result<()> {
        let (pipeline, route, is_over) = Default::default();
        let attempt = Arc::new(Self { outlet: outlet.clone(), pipeline, route, is_over });
        // Opening and writing may block for ever, so the thread that does them is never joined.
        let writer = attempt.clone();
        spawn("output", move || {
            if let Err(error) = writer.write(first) {
                faults::post(&writer.pipeline, &error);
            }
        })?;
        let outcome = attempt.watch();
        attempt.is_over.store(true, Relaxed);
        attempt.close(outcome.is_ok());
        outcome
    }

    fn write(&self, first: Frame) -> Result<()> {
        let Outlet { output, settings, .. } = &*self.outlet;
        let route = Builder { pipeline: &self.pipeline, output, settings }.build(&first.caps)?;
        let route = self.route.get_or_init(|| route);
        self.measure(&route.arrival, first.pts());
        let feeder = Feeder::new(&self.outlet, route, &first)?;
        // If this fails, the bus has the reason ahead of ours.
        self.pipeline.set_state(gst::State::Playing)?;
        feeder.run(first, &self.is_over);
        Ok(())
    }

    /// Counts the frames that pass `arrival`, on a route whose running time starts at `start`.
    fn measure(&self, arrival: &gst::Pad, start: i64) {
        let (outlet, is_over) = (self.outlet.clone(), self.is_over.clone());
        arrival.add_probe(gst::PadProbeType::BUFFER, move |pad, info| {
            let running_time = pad.sticky_event::<gst::event::Segment>(0).and_then(|event| {
                let segment = event.segment().downcast_ref::<gst::ClockTime>()?;
                segment.to_running_time(info.buffer()?.pts())
            });
            if let Some(time) = running_time.filter(|_| !is_over.load(Relaxed)) {
                let delay = outlet.settings.stream.delay_of(start + nanos(time));
                lock(&outlet.meter).record(delay);
            }
            gst::PadProbeReturn::Ok
        });
    }

    fn watch(&self) -> Result<()> {
        let bus = self.pipeline.bus().context("the pipeline has no bus")?;
        let (mut stillness, mut last_tick) = (Stillness::default(), Instant::now());
        loop {
            let wait = gst::ClockTime::try_from(TICK.saturating_sub(last_tick.elapsed()))?;
            match bus.timed_pop(wait).as_ref().map(|message| message.view()) {
                Some(gst::MessageView::Eos(_)) => return Ok(()),
                Some(gst::MessageView::Error(error)) => return Err(explain(error)),
                _ if last_tick.elapsed() < TICK => continue,
                _ => last_tick = Instant::now(),
            }
            self.check_progress(&mut stillness)?;
        }
    }

    fn check_progress(&self, stillness: &mut Stillness) -> Result<()> {
        let Outlet { frames, meter, settings, role, .. } = &*self.outlet;
        let (counts, phase) = (frames.counts(), self.outlet.phase());
        let has_work = counts.queued() > 0 || frames.is_closed();
        let still_for = stillness.observe(counts.taken + lock(meter).frames, has_work);
        let limit = role.stall_limit(phase, settings.stream.nature().is_stored, settings.timeout);
        ensure!(still_for <= limit, "it took nothing for {limit:?}");
        let waited = self.outlet.hurried.get().map(Instant::elapsed).unwrap_or_default();
        ensure!(role.keeps_files_whole() || waited < LONGEST_FINISH, "it is too slow to finish");
        Ok(())
    }

    fn close(&self, has_succeeded: bool) {
        if let Some(window) = self.route.get().and_then(|route| route.window.as_ref()) {
            window.close();
        }
        if has_succeeded && self.outlet.role == Role::Network {
            std::thread::sleep(LINGER);
        }
        // A sink that is stuck would keep the user waiting, and the end of the process frees it.
        if has_succeeded || self.outlet.phase() == Phase::Running {
            session::shut_down(&self.pipeline);
        }
    }
}

/// A file's descriptor would mean nothing to the user.
fn explain(error: &gst::message::Error) -> anyhow::Error {
    match error.src().and_then(|source| source.downcast_ref()).map(parts::factory_name).as_deref() {
        Some("fdsink") => anyhow!(faults::system_reason(error)),
        _ => faults::explain(error),
    }
}
