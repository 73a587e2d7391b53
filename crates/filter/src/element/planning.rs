//! Building plans: for new caps, and for a new chain while the old one runs.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use gst::prelude::*;

use super::LOG;
use super::core::Core;
use super::frame::{Format, Origin};
use super::messages::catch_panic;
use crate::chain::{Chain, Link};
use crate::device::{Device, Executor};
use crate::error::{is_usage, usage};
use crate::plan::{Inputs, Plan};
use crate::stage::{Ticket, ensure_same_output};
use crate::sync::lock;

pub struct Planning {
    device: Device,
    running: Option<Running>,
    /// The present plan's notices, which have already been posted.
    notices: Vec<String>,
}

struct Running {
    /// The plan with which the streams began. Later ones go on with its paces.
    first: Plan,
    /// The latest plan, as lowered.
    latest: Plan,
    outputs: Vec<Arc<Format>>,
}

/// The messages to post once no lock is held.
#[derive(Default)]
struct Announcements {
    notices: Vec<String>,
    latency_changed: bool,
}

impl Planning {
    pub fn new(device: Device) -> Self {
        Self { device, running: None, notices: Vec::new() }
    }

    pub fn first_plan(&self) -> Option<&Plan> {
        self.running.as_ref().map(|running| &running.first)
    }
}

/// Compiles the plan's kernels and runs them once, so that the first frame need not wait.
fn build(
    device: &Device,
    plan: &Plan,
    outputs: &[Arc<Format>],
) -> Result<Executor<Ticket<Origin>>> {
    gst::debug!(LOG, "plan for {} on {}:\n{plan}", plan.input(), device.info().name);
    let layouts = Vec::from_iter(outputs.iter().map(|format| format.layout.clone()));
    Executor::new(device, plan, &layouts, LOG.above_threshold(gst::DebugLevel::Trace))
}

/// Compiles the kernels that live changes are likely to need. A variation that cannot be built
/// is left for the change that asks for it to report.
fn warm_up(device: &Device, chain: &Chain, Running { latest, outputs, .. }: &Running) {
    for variation in chain.warm_up_chains() {
        let _ = variation.plan_graph(&latest.inputs).and_then(|plan| build(device, &plan, outputs));
    }
}

impl Core {
    /// Makes a drained stage ready for these streams, and returns the outputs' formats. Their caps
    /// are made from those in `formats`. `check` may refuse them before anything is compiled.
    pub(super) fn configure(
        &self,
        inputs: &Inputs,
        formats: &[Arc<Format>],
        check: impl Fn(&Chain, &[Arc<Format>]) -> Result<()>,
    ) -> Result<Vec<Arc<Format>>> {
        let mut planning = lock(&self.planning);
        let state = planning.as_mut().context("caps came before the start")?;
        state.running = None;
        self.stage.uninstall();
        let chain = lock(&self.settings).chain.clone();
        let plan = chain.plan_graph(inputs)?;
        let outputs = plan.outputs.iter().map(|output| {
            let model = formats
                .iter()
                .find(|it| it.info.colour == output.info.colour)
                .unwrap_or(&formats[0]);
            model.changed_to(&output.info).map(Arc::new)
        });
        let outputs = outputs.collect::<Result<Vec<_>>>()?;
        check(&chain, &outputs)?;
        // Upstream sends refused caps again. After a device failure no frame may leave, even if that
        // second attempt works.
        let executor = build(&state.device, &plan, &outputs).inspect_err(|error| {
            if !is_usage(error) {
                lock(&self.flow).fail();
            }
        })?;
        let running = Running {
            first: plan.clone(),
            latest: executor.plan().clone(),
            outputs: outputs.clone(),
        };
        self.stage.install(executor)?;
        warm_up(&state.device, &chain, &running);
        state.running = Some(running);
        let announcements = self.adopt(state, plan);
        drop(planning);
        self.announce(announcements);
        Ok(outputs)
    }

    /// Sets the `chain` property. Before the start, an invalid chain is stored and makes the start
    /// fail. After the start, it is refused with a warning.
    pub(super) fn set_chain(&self, text: String) {
        let planning = lock(&self.planning);
        if planning.is_none() {
            let chain = catch_panic(|| Chain::parse(&text)).unwrap_or_default();
            return self.store_chain(text, chain);
        }
        drop(planning);
        if let Err(error) = self.change_chain(text) {
            self.post_chain_rejected(&error);
        }
    }

    /// On success, the next input frame goes through the new chain. On failure, nothing has changed.
    pub(super) fn change_chain(&self, text: String) -> Result<()> {
        catch_panic(|| self.swap_in(Chain::parse(&text)?, text))
    }

    pub(super) fn swap_in(&self, chain: Chain, text: String) -> Result<()> {
        self.check_pads(&chain)?;
        let mut planning = lock(&self.planning);
        let mut announcements = Announcements::default();
        if let Some(state) = planning.as_mut().filter(|state| state.running.is_some()) {
            let old = lock(&self.settings).chain.clone();
            ensure!(
                chain.wiring.audio_outline() == old.wiring.audio_outline(),
                usage("a change of the audio branches needs a restart")
            );
            announcements = self.replan(state, &chain, None)?;
            let titles = |chain: &Chain| Vec::from_iter(chain.links.iter().map(Link::title));
            let running = state.running.as_ref().filter(|_| titles(&chain) != titles(&old));
            running.inspect(|running| warm_up(&state.device, &chain, running));
        }
        self.store_chain(text, chain);
        drop(planning);
        self.announce(announcements);
        Ok(())
    }

    /// Goes on with the same chain for other inputs, if that leaves the outputs as they are.
    pub(super) fn change_inputs(&self, inputs: &Inputs) -> Result<()> {
        let mut planning = lock(&self.planning);
        let chain = lock(&self.settings).chain.clone();
        let announcements =
            self.replan(planning.as_mut().context("it has stopped")?, &chain, Some(inputs))?;
        drop(planning);
        self.announce(announcements);
        Ok(())
    }

    fn replan(
        &self,
        state: &mut Planning,
        chain: &Chain,
        inputs: Option<&Inputs>,
    ) -> Result<Announcements> {
        let Running { latest, outputs, .. } = state.running.as_mut().context("it has no plan")?;
        let plan = chain.plan_graph(inputs.unwrap_or(&latest.inputs))?;
        ensure!(
            plan.outputs.len() == outputs.len(),
            usage("another number of outputs needs a restart")
        );
        outputs
            .iter()
            .zip(&plan.outputs)
            .try_for_each(|(old, new)| ensure_same_output(&old.info, &new.info))?;
        let executor = build(&state.device, &plan, outputs)?;
        ensure!(
            !(plan.is_positional() || latest.is_positional())
                || executor.plan().can_take_held_frames(latest),
            usage(
                "this change needs a restart: the graph cuts, joins or moves frames, and would lose its \
                 place or go on showing pictures from before the change"
            )
        );
        let lowered = executor.plan().clone();
        self.stage.swap(executor)?;
        *latest = lowered;
        Ok(self.adopt(state, plan))
    }

    /// `clfilter` has one pad on each side, and `clmixer` as many as it is asked for.
    pub(super) fn check_pads(&self, chain: &Chain) -> Result<()> {
        let (has_fixed_pads, drops_audio) = {
            let settings = lock(&self.settings);
            (settings.has_fixed_pads, settings.drops_audio)
        };
        if has_fixed_pads {
            chain.check_inputs(&[0])?;
            chain.check_outputs(1, "`nullsink`")?;
        }
        let audio = chain.first_audio_pad().filter(|_| !drops_audio);
        audio.map_or(Ok(()), |pad| {
            Err(chain
                .error_at(pad, "the element takes only video; `clstream run` filters audio too"))
        })
    }

    fn store_chain(&self, text: String, chain: Chain) {
        let mut settings = lock(&self.settings);
        settings.chain_text = text;
        settings.chain = chain;
    }

    fn adopt(&self, state: &mut Planning, plan: Plan) -> Announcements {
        let latency_changed = lock(&self.latency).adopt(&plan);
        // The executor's plan has the compiler's warnings too.
        let notices = state.running.as_ref().map_or(plan.notices, |it| it.latest.notices.clone());
        let told = std::mem::replace(&mut state.notices, notices);
        let notices = state.notices.iter().filter(|notice| !told.contains(notice));
        Announcements { notices: notices.cloned().collect(), latency_changed }
    }

    fn announce(&self, announcements: Announcements) {
        announcements.notices.iter().for_each(|text| self.post_notice(text));
        if announcements.latency_changed {
            self.post_latency();
        }
    }
}
