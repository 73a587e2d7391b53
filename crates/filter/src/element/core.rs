//! What `clfilter` and `clmixer` share: the stage, its settings and its plan.

use std::sync::Mutex;

use anyhow::Result;
use gst::glib::WeakRef;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::flow::FlowState;
use super::frame::Origin;
use super::latency::Latency;
use super::messages::catch_panic;
use super::metas::Audit;
use super::options::Children;
use super::planning::Planning;
use super::properties::ElementSettings;
use super::{Element, LOG, Mixer, allocation};
use crate::device::{EventTimes, Span};
use crate::filters::Aspect;
use crate::param::Kept;
use crate::plan::Plan;
use crate::stage::{CompletedRun, Filtered, Stage};
use crate::sync::lock;

/// Only `planning` and `children` may be held while another lock is taken. No lock may be held while a
/// message is posted or anything is pushed.
#[derive(Default)]
pub struct Core {
    pub(super) element: WeakRef<gst::Element>,
    pub(super) stage: Stage<Origin, gst::Event>,
    pub(super) settings: Mutex<ElementSettings>,
    /// This is `Some` while paused or playing. The lock is held while a plan is built, so the frame
    /// path takes it only to build one itself.
    pub(super) planning: Mutex<Option<Planning>>,
    pub(super) flow: Mutex<FlowState>,
    pub(super) latency: Mutex<Latency>,
    pub(super) children: Mutex<Children>,
    pub(super) audit: Mutex<Audit>,
}

impl Core {
    pub(super) fn of(element: &gst::Element) -> Option<&Self> {
        let filter = element.downcast_ref::<Element>().map(|filter| &filter.imp().core);
        filter.or_else(|| element.downcast_ref::<Mixer>().map(|mixer| &mixer.imp().core))
    }

    /// Does what a change of state needs before the element's parent class makes it.
    pub(super) fn prepare_for(
        &self,
        transition: gst::StateChange,
    ) -> Result<(), gst::StateChangeError> {
        let prepared = catch_panic(|| match transition {
            gst::StateChange::NullToReady => self.check_settings().map(drop),
            gst::StateChange::ReadyToPaused => self.start(),
            _ => Ok(()),
        });
        if transition == gst::StateChange::PausedToReady {
            // Deactivating the pads waits for both threads.
            lock(&self.flow).begin_flush();
            self.stage.close();
        }
        prepared.inspect_err(|error| self.post_error(error)).map_err(|_| gst::StateChangeError)
    }

    fn start(&self) -> Result<()> {
        let mut planning = lock(&self.planning);
        let device = self.check_settings()?;
        *planning = Some(Planning::new(device));
        *lock(&self.flow) = FlowState::default();
        *lock(&self.latency) = Latency::default();
        *lock(&self.audit) = Audit::default();
        // Each run reads the filters' files afresh.
        lock(&self.settings).chain.links.iter_mut().for_each(|it| it.args.kept = Kept::default());
        let depth = lock(&self.settings).depth;
        self.stage.open(depth);
        Ok(())
    }

    /// Frees the plan and the frames, once the stage is closed and its threads have returned.
    pub(super) fn clear(&self) {
        let cleared = catch_panic(|| {
            *lock(&self.planning) = None;
            self.stage.clear();
            Ok(())
        });
        cleared.unwrap_or_else(|error| self.post_error(&error));
    }

    /// An error or a panic in `work` fails the stream: no frame may leave after it.
    pub(super) fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let report = |error: &anyhow::Error| {
            self.stage.discard();
            // Our error must be on the bus before upstream sees the failure and posts a vague one.
            if !lock(&self.flow).has_failed() {
                self.post_error(error);
            }
            lock(&self.flow).fail();
        };
        catch_panic(work).inspect_err(report).ok()
    }

    /// Posts what a run has to say, and returns its frames.
    pub(super) fn conclude(&self, run: CompletedRun<Origin>) -> Vec<Filtered<Origin>> {
        for Span { label, times: EventTimes { queued_ns, start_ns, end_ns } } in run.spans {
            gst::trace!(LOG, "{label}: ns {queued_ns} {start_ns} {end_ns}");
        }
        run.reports.iter().for_each(|report| self.post_report(report));
        if lock(&self.latency).observe(run.took) {
            self.post_latency();
        }
        for frame in &run.frames {
            let warnings = lock(&self.audit).observe(&frame.sightings);
            warnings.iter().for_each(|text| self.post_warning(text));
        }
        run.frames
    }

    /// Posts what is left to say about boxes, at the end of the stream.
    pub(super) fn conclude_audit(&self) {
        let warnings = lock(&self.audit).conclude();
        warnings.iter().for_each(|text| self.post_warning(text));
    }

    /// Takes downstream's answer to a frame.
    pub(super) fn record(&self, result: Result<gst::FlowSuccess, gst::FlowError>) {
        let mut flow = lock(&self.flow);
        flow.record(result);
        if flow.is_stopped() {
            drop(flow);
            self.stage.discard();
        }
    }

    /// The plan, if it must see its stream from the start.
    pub(super) fn positional_plan(&self) -> Option<Plan> {
        let changes_time = lock(&self.settings).chain.changes(Aspect::Time);
        let plan = || super::plan_of(&self.element.upgrade()?);
        changes_time.then(plan)?.filter(Plan::is_positional)
    }

    /// Whether an upstream event may pass. A positional plan can only be played again as a whole.
    pub(super) fn can_follow(&self, event: &gst::Event) -> bool {
        let gst::EventView::Seek(seek) = event.view() else { return true };
        let (rate, _, _, start, _, stop) = seek.get();
        (rate > 0.0 && start.value() == 0 && stop.value() < 0) || self.positional_plan().is_none()
    }

    pub(super) fn resume(&self) {
        self.stage.resume();
        lock(&self.flow).clear_downstream_error();
    }

    pub(super) fn propose(&self, query: &mut gst::query::Allocation) -> bool {
        let (device, depth) = {
            let settings = lock(&self.settings);
            (settings.device.clone(), settings.depth)
        };
        // Besides the `depth` frames on the device, one frame waits for room and upstream fills
        // another.
        let buffers = depth + 2 + lock(&self.latency).frames_held();
        let owner = self.element.upgrade();
        device.is_some_and(|device| {
            allocation::propose(query, owner.as_ref(), device, buffers).is_ok()
        })
    }
}
