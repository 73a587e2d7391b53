//! Building plans: for new caps, and for a changed chain while the old one runs.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use gst::prelude::*;

use super::LOG;
use super::core::Core;
use super::downstream::Offer;
use super::frame::{Format, Origin};
use super::messages::{catch_panic, text_of};
use crate::chain::{Chain, Link};
use crate::device::{Device, Executor, Scratch};
use crate::error::{is_usage, usage};
use crate::format::VideoInfo;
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
    ends: Ends,
    outputs: Vec<Output>,
    scratch: Scratch,
}

/// What the element's neighbours have said.
pub struct Ends {
    /// The inputs' formats. An output's caps are made from one of them.
    pub models: Vec<Arc<Format>>,
    /// What each output's consumer takes.
    pub offers: Vec<Offer>,
}

struct Output {
    /// What the chain makes, before that is adapted to downstream.
    own: VideoInfo,
    format: Arc<Format>,
}

/// Why a running plan is replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Chain,
    Options,
    /// The producer gives one frame its values. It may do so for every frame.
    Animation,
    /// Downstream wants other caps, so only here may the outputs change.
    Renegotiation,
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

impl Ends {
    fn model_for(&self, own: &VideoInfo) -> &Format {
        self.models.iter().find(|it| it.info.colour == own.colour).unwrap_or(&self.models[0])
    }

    fn choose(&self, chain: &Chain, output: usize, own: &VideoInfo) -> Option<VideoInfo> {
        self.offers.get(output)?.choose(self.model_for(own), own, chain.fixed(output))
    }

    /// An output that cannot be adapted to its consumer stays as the chain makes it.
    fn plan(&self, chain: &Chain, inputs: &Inputs) -> Result<(Plan, Vec<Output>)> {
        let mut made = Vec::new();
        let plan = chain.plan_adapted(inputs, |output, own| {
            made.push(own);
            self.choose(chain, output, &own).unwrap_or(own)
        })?;
        let outputs = made.into_iter().zip(&plan.outputs).map(|(own, planned)| {
            Ok(Output { own, format: self.model_for(&own).changed_to(&planned.info)?.into() })
        });
        let outputs = outputs.collect::<Result<_>>()?;
        Ok((plan, outputs))
    }
}

/// Compiles the plan's kernels. Unless it is given another plan's `scratch`, it also runs them once, so
/// that the first frame need not wait.
fn build(
    device: &Device,
    plan: &Plan,
    outputs: &[Output],
    scratch: Option<Scratch>,
) -> Result<Executor<Ticket<Origin>>> {
    gst::debug!(LOG, "plan for {} on {}:\n{plan}", plan.input(), device.info().name);
    let layouts = Vec::from_iter(outputs.iter().map(|output| output.format.layout.clone()));
    let profiling = LOG.above_threshold(gst::DebugLevel::Trace);
    match scratch {
        Some(scratch) => Executor::reusing(scratch, device, plan, &layouts, profiling),
        None => Executor::new(device, plan, &layouts, profiling),
    }
}

/// Compiles the kernels that live changes are likely to need. A variation that cannot be built
/// is left for the change that asks for it to report.
fn warm_up(device: &Device, chain: &Chain, Running { latest, ends, .. }: &Running) {
    for variation in chain.warm_up_chains() {
        let planned = ends.plan(&variation, &latest.inputs);
        let _ = planned.and_then(|(plan, outputs)| build(device, &plan, &outputs, None));
    }
}

impl Core {
    /// Makes a drained stage ready for these streams, and returns the outputs' formats. `check` may
    /// refuse them before anything is compiled.
    pub(super) fn configure(
        &self,
        inputs: &Inputs,
        ends: Ends,
        check: impl Fn(&Chain, &[Arc<Format>]) -> Result<()>,
    ) -> Result<Vec<Arc<Format>>> {
        let mut planning = lock(&self.planning);
        let state = planning.as_mut().context("caps came before the start")?;
        state.running = None;
        // The old plan's memory is freed first, unless the new plan needs some of it.
        let mut old = self
            .stage
            .uninstall()
            .filter(|it| it.plan().states.iter().any(|state| state.outlasts_caps));
        let chain = lock(&self.settings).chain.clone();
        let (plan, outputs) = ends.plan(&chain, inputs)?;
        let formats = Vec::from_iter(outputs.iter().map(|output| output.format.clone()));
        check(&chain, &formats)?;
        // Upstream sends refused caps again. After a device failure no frame may leave, even if that
        // second attempt works.
        let mut executor = build(&state.device, &plan, &outputs, None).inspect_err(|error| {
            if !is_usage(error) {
                lock(&self.flow).fail();
            }
        })?;
        old.iter_mut().for_each(|old| executor.inherit_states(old, |state| state.outlasts_caps));
        let (latest, scratch) = (executor.plan().clone(), executor.scratch());
        let running = Running { first: plan.clone(), latest, ends, outputs, scratch };
        self.stage.install(executor)?;
        warm_up(&state.device, &chain, &running);
        state.running = Some(running);
        let announcements = self.adopt(state, plan, Edit::Chain);
        drop(planning);
        self.announce(announcements);
        Ok(formats)
    }

    /// Sets the `chain` property. Before the start, an invalid chain is stored and makes the start
    /// fail. After the start, it is refused with a warning.
    pub(super) fn set_chain(&self, text: String) {
        let planning = lock(&self.planning);
        if planning.is_none() {
            let chain = catch_panic(|| Chain::parse(&text)).unwrap_or_default();
            self.store_chain(text, chain);
            lock(&self.settings).refused_options.clear();
            drop(planning);
            return self.update_children();
        }
        drop(planning);
        if let Err(error) = self.change_chain(|| Chain::parse(&text)) {
            self.post_warning(&format!("the chain was not changed: {}", text_of(&error)));
        }
    }

    /// On success, the next input frame goes through the new chain. On failure, nothing has changed.
    pub(super) fn change_chain(&self, make: impl FnOnce() -> Result<Chain>) -> Result<()> {
        catch_panic(|| {
            self.edit_chain(Edit::Chain, |_| Ok(self.with_bound_values(make()?)))?;
            lock(&self.settings).refused_options.clear();
            self.update_children();
            Ok(())
        })
    }

    /// `change` makes the new chain of the present one. No other edit comes in between.
    pub(super) fn edit_chain(
        &self,
        edit: Edit,
        change: impl FnOnce(&Chain) -> Result<Chain>,
    ) -> Result<()> {
        let mut planning = lock(&self.planning);
        let old = lock(&self.settings).chain.clone();
        let chain = change(&old)?;
        self.check_pads(&chain)?;
        let mut announcements = Announcements::default();
        if let Some(state) = planning.as_mut().filter(|state| state.running.is_some()) {
            ensure!(
                chain.wiring.audio_outline() == old.wiring.audio_outline(),
                usage("a change of the audio branches needs a restart")
            );
            announcements = self.replan(state, &chain, None, edit)?;
            let titles = |chain: &Chain| Vec::from_iter(chain.links.iter().map(Link::title));
            let running = state.running.as_ref().filter(|_| titles(&chain) != titles(&old));
            running.inspect(|running| warm_up(&state.device, &chain, running));
        }
        self.store_chain(chain.text().into(), chain);
        drop(planning);
        self.announce(announcements);
        Ok(())
    }

    /// Goes on with the same chain for other inputs, if that leaves the outputs as they are.
    pub(super) fn change_inputs(&self, inputs: &Inputs) -> Result<()> {
        let mut planning = lock(&self.planning);
        let (state, chain) =
            (planning.as_mut().context("it has stopped")?, lock(&self.settings).chain.clone());
        let announcements = self.replan(state, &chain, Some(inputs), Edit::Chain)?;
        drop(planning);
        self.announce(announcements);
        Ok(())
    }

    /// Has the next frames of the only output suit a new offer, and keeps what the filters remember.
    /// Where that cannot be done, the frames are converted or refused as they leave.
    pub(super) fn follow_downstream(&self, offer: Offer) -> Result<()> {
        let mut planning = lock(&self.planning);
        let chain = lock(&self.settings).chain.clone();
        let Some(state) = planning.as_mut() else { return Ok(()) };
        let Some(Running { ends, outputs, .. }) = &mut state.running else { return Ok(()) };
        let (earlier, output) = (std::mem::replace(&mut ends.offers, vec![offer]), &outputs[0]);
        let outcome = match ends.choose(&chain, 0, &output.own) {
            Some(wanted) if wanted == output.format.info => return Ok(()),
            Some(_) => self.replan(state, &chain, None, Edit::Renegotiation).map(Some),
            None => Ok(None),
        };
        // The offer must stay the one that the plan suits, or any later edit would change the output.
        if let (Ok(None) | Err(_), Some(running)) = (&outcome, &mut state.running) {
            running.ends.offers = earlier;
        }
        drop(planning);
        match outcome {
            Err(error) if !is_usage(&error) => return Err(error),
            outcome => self.announce(outcome.ok().flatten().unwrap_or_default()),
        }
        Ok(())
    }

    fn replan(
        &self,
        state: &mut Planning,
        chain: &Chain,
        inputs: Option<&Inputs>,
        edit: Edit,
    ) -> Result<Announcements> {
        let running = state.running.as_mut().context("it has no plan")?;
        let latest = &running.latest;
        let (plan, outputs) = running.ends.plan(chain, inputs.unwrap_or(&latest.inputs))?;
        ensure!(
            outputs.len() == running.outputs.len(),
            usage("another number of outputs needs a restart")
        );
        for (old, new) in
            running.outputs.iter().zip(&outputs).filter(|_| edit != Edit::Renegotiation)
        {
            ensure_same_output(&old.format.info, &new.format.info)?;
        }
        let scratch = (edit == Edit::Animation).then(|| running.scratch.clone());
        let executor = build(&state.device, &plan, &outputs, scratch)?;
        ensure!(
            !(plan.is_positional() || latest.is_positional())
                || executor.plan().can_take_held_frames(latest),
            usage(
                "this change needs a restart: the graph cuts, joins or moves frames, and would lose its \
                 place or go on showing pictures from before the change"
            )
        );
        let (lowered, scratch) = (executor.plan().clone(), executor.scratch());
        self.stage.swap(executor)?;
        (running.latest, running.outputs, running.scratch) = (lowered, outputs, scratch);
        Ok(self.adopt(state, plan, edit))
    }

    /// `clfilter` has one pad on each side, and `clmixer` as many as it is asked for.
    pub(super) fn check_pads(&self, chain: &Chain) -> Result<()> {
        let (has_fixed_pads, drops_audio, gets_no_boxes) = {
            let settings = lock(&self.settings);
            (settings.has_fixed_pads, settings.drops_audio, settings.gets_no_boxes)
        };
        if gets_no_boxes {
            chain.refuse_boxes()?;
        }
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

    fn adopt(&self, state: &mut Planning, plan: Plan, edit: Edit) -> Announcements {
        // A budget that was reset with each frame could never be raised.
        let keeps_latency = edit == Edit::Animation
            && lock(&self.latency).frames_held() as usize == plan.frames_held;
        let latency_changed = !keeps_latency && lock(&self.latency).adopt(&plan);
        lock(&self.audit).adopt(&plan);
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
