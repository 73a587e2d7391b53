//! The latency that the element reports to a live pipeline, and the time at which a frame is late.

use std::time::Duration;

use gst::prelude::*;
use gst::subclass::prelude::*;

use super::bin::ClFilter;
use crate::plan::Plan;
use crate::sync::lock;

const MIN_BUDGET: Duration = Duration::from_millis(10);
const MAX_BUDGET: Duration = Duration::from_secs(2);

/// The processing budget is raised when this many consecutive runs of the chain exceed it.
const MAX_OVERRUNS: u32 = 8;

/// The frame duration that is assumed for a stream with no fixed rate.
const DEFAULT_FRAME_DURATION: Duration = Duration::from_millis(40);

#[derive(Default)]
pub struct Latency {
    /// Upstream's latency, if it is live.
    upstream: Option<Duration>,
    /// Whether upstream has answered a latency query since the plan or the pipeline's latency last
    /// changed.
    upstream_is_known: bool,
    /// The latency that the pipeline has configured on its sinks.
    pipeline: Duration,
    frames_held: u32,
    held: Duration,
    /// The processing time that a slow chain was measured to need. It replaces `MIN_BUDGET`.
    raised_budget: Option<Duration>,
    last_run: Duration,
    overruns: Option<Overruns>,
}

/// The latest consecutive runs that took longer than the budget.
#[derive(Clone, Copy)]
struct Overruns {
    count: u32,
    shortest: Duration,
}

impl Latency {
    /// Resets the budget and the held frames for a new plan, and returns whether the element's
    /// latency has changed.
    pub fn adopt(&mut self, plan: &Plan) -> bool {
        let before = self.element_latency();
        let slowest_rate = plan.input().rate.into_iter().chain(plan.output().rate).min();
        let frame_duration = slowest_rate.map_or(DEFAULT_FRAME_DURATION, |rate| {
            Duration::from_secs_f64(*rate.denom() as f64 / *rate.numer() as f64)
        });
        let frames_held = plan.frames_held as u32;
        let held = frame_duration * frames_held;
        let Self { upstream, pipeline, .. } = *self;
        *self = Self { upstream, pipeline, frames_held, held, ..Self::default() };
        self.element_latency() != before
    }

    pub fn frames_held(&self) -> u32 {
        self.frames_held
    }

    pub fn set_pipeline(&mut self, latency: gst::ClockTime) {
        self.pipeline = latency.into();
        self.upstream_is_known = false;
    }

    /// Records how long a run of the chain took, and returns whether the element's latency has
    /// changed. The budget is raised for a chain that keeps exceeding it, or a display sink would
    /// find every frame late and show none.
    pub fn observe(&mut self, took: Duration) -> bool {
        self.last_run = took;
        if self.upstream.is_none() || took.min(MAX_BUDGET) <= self.budget() {
            self.overruns = None;
            return false;
        }
        let count = self.overruns.map_or(1, |earlier| earlier.count + 1);
        let shortest = self.overruns.map_or(took, |earlier| earlier.shortest.min(took));
        self.overruns = Some(Overruns { count, shortest }).filter(|_| count < MAX_OVERRUNS);
        if count == MAX_OVERRUNS {
            self.raised_budget = Some((shortest * 3 / 2).min(MAX_BUDGET));
        }
        count == MAX_OVERRUNS
    }

    fn budget(&self) -> Duration {
        self.raised_budget.unwrap_or(MIN_BUDGET)
    }

    fn element_latency(&self) -> Duration {
        self.budget() + self.held
    }

    /// How long after its running time a frame can reach the device and still be shown on time.
    /// `None` unless upstream is live.
    fn max_wait(&self) -> Option<Duration> {
        Some(self.pipeline.saturating_sub(self.held + self.last_run * 5 / 4).max(self.upstream?))
    }
}

impl ClFilter {
    pub(super) fn answer_latency(&self, query: &mut gst::query::Latency) -> bool {
        let Some((is_live, min, max)) = self.query_upstream_latency() else { return false };
        let element_latency =
            gst::ClockTime::try_from(lock(&self.latency).element_latency()).unwrap_or_default();
        query.set(
            is_live,
            min.saturating_add(element_latency),
            max.map(|max| max.saturating_add(element_latency)),
        );
        true
    }

    /// How long a frame may wait for the device before it is late; `None` unless upstream is live.
    pub(super) fn time_until_late(&self, running_time: Option<gst::ClockTime>) -> Option<Duration> {
        // Sinks with `sync=false` send no latency query, so upstream may not have been asked yet.
        if !lock(&self.latency).upstream_is_known {
            self.query_upstream_latency();
        }
        let max_wait = lock(&self.latency).max_wait()?;
        Some(match running_time.zip(self.obj().current_running_time()) {
            Some((due, now)) => (Duration::from(due) + max_wait).saturating_sub(now.into()),
            None => max_wait,
        })
    }

    fn query_upstream_latency(&self) -> Option<(bool, gst::ClockTime, Option<gst::ClockTime>)> {
        let mut query = gst::query::Latency::new();
        let (is_live, min, max) = self.sink_pad.peer_query(&mut query).then(|| query.result())?;
        let mut latency = lock(&self.latency);
        latency.upstream = is_live.then(|| min.into());
        latency.upstream_is_known = true;
        Some((is_live, min, max))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(milliseconds: u64) -> Duration {
        Duration::from_millis(milliseconds)
    }

    fn live() -> Latency {
        Latency { upstream: Some(ms(33)), ..Latency::default() }
    }

    fn changes(latency: &mut Latency, runs: &[u64]) -> usize {
        runs.iter().filter(|&&took| latency.observe(ms(took))).count()
    }

    #[test]
    fn a_slow_live_chain_raises_the_budget_once() {
        let mut latency = live();
        assert_eq!(changes(&mut latency, &[100, 110, 130, 120].repeat(10)), 1);
        assert_eq!(latency.element_latency(), ms(150));
    }

    #[test]
    fn hiccups_and_files_do_not() {
        assert_eq!(changes(&mut live(), &[500, 400, 300, 200, 100, 50, 20, 5].repeat(10)), 0);
        assert_eq!(changes(&mut Latency::default(), &[100; 20]), 0);
    }

    #[test]
    fn a_frame_may_wait_for_as_long_as_it_can_still_be_on_time() {
        let mut latency = Latency { pipeline: ms(200), held: ms(40), ..live() };
        latency.observe(ms(80));
        assert_eq!(latency.max_wait(), Some(ms(60)));
        latency.observe(ms(800));
        assert_eq!(latency.max_wait(), Some(ms(33)));
    }
}
