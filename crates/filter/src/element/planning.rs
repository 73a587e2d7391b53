//! Building plans: for new caps, and for a new chain while the old one runs.

use std::sync::Arc;

use anyhow::{Result, ensure};
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::bin::ClFilter;
use super::frame::{Format, InputFrame};
use super::messages::catch_panic;
use super::{LOG, caps};
use crate::chain::{Chain, Link};
use crate::device::{Device, Executor};
use crate::error::is_usage;
use crate::plan::Plan;
use crate::stage::{Ticket, ensure_same_output};
use crate::sync::lock;

pub struct Planning {
    device: Device,
    format: Option<Arc<Format>>,
    /// The present plan's notices, which have already been posted.
    notices: Vec<String>,
}

/// The messages to post once no lock is held.
#[derive(Default)]
struct Announcements {
    notices: Vec<String>,
    latency_changed: bool,
}

impl Planning {
    pub fn new(device: Device) -> Self {
        Self { device, format: None, notices: Vec::new() }
    }

    /// Compiles the plan's kernels and runs them once, so that the first frame need not wait.
    fn build(&self, plan: &Plan, format: &Format) -> Result<Executor<Ticket<InputFrame>>> {
        gst::debug!(LOG, "plan for {} on {}:\n{plan}", plan.input, self.device.info().name);
        let profiling = LOG.above_threshold(gst::DebugLevel::Trace);
        Executor::new(&self.device, plan, format.output_layout.clone(), profiling)
    }

    /// Compiles the kernels that live changes are likely to need. A variation that cannot be built
    /// is left for the change that asks for it to report.
    fn warm_up(&self, chain: &Chain, format: &Format) {
        for variation in chain.warm_up_chains() {
            let _ = variation.plan(&format.input).and_then(|plan| self.build(&plan, format));
        }
    }
}

impl ClFilter {
    /// Makes a drained stage ready for frames with these caps.
    pub(super) fn configure(&self, caps: &gst::Caps) -> Result<Arc<Format>> {
        let mut planning = lock(&self.planning);
        let Some(state) = &mut *planning else { anyhow::bail!("caps came before the start") };
        state.format = None;
        self.stage.uninstall();
        let chain = lock(&self.settings).chain.clone();
        let plan = chain.plan(&caps::video_info(caps)?)?;
        let format = Arc::new(Format::new(caps, &plan)?);
        self.ensure_downstream_takes(&format)?;
        // Upstream sends refused caps again. After a device failure no frame may leave, even if that
        // second attempt works.
        let executor = state.build(&plan, &format).inspect_err(|error| {
            if !is_usage(error) {
                lock(&self.flow).fail();
            }
        })?;
        self.stage.install(executor)?;
        state.warm_up(&chain, &format);
        state.format = Some(format.clone());
        let announcements = self.adopt(state, plan);
        drop(planning);
        self.announce(announcements);
        Ok(format)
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
        let mut planning = lock(&self.planning);
        let mut announcements = Announcements::default();
        if let Some(state) = &mut *planning
            && let Some(format) = state.format.clone()
        {
            let plan = chain.plan(&format.input)?;
            ensure_same_output(&format.output, &plan.output)?;
            self.stage.swap(state.build(&plan, &format)?)?;
            announcements = self.adopt(state, plan);
            let titles = |chain: &Chain| Vec::from_iter(chain.links.iter().map(Link::title));
            let old_titles = titles(&lock(&self.settings).chain);
            if titles(&chain) != old_titles {
                state.warm_up(&chain, &format);
            }
        }
        self.store_chain(text, chain);
        drop(planning);
        self.announce(announcements);
        Ok(())
    }

    fn store_chain(&self, text: String, chain: Chain) {
        let mut settings = lock(&self.settings);
        settings.chain_text = text;
        settings.chain = chain;
    }

    fn adopt(&self, state: &mut Planning, plan: Plan) -> Announcements {
        let latency_changed = lock(&self.latency).adopt(&plan);
        let told = std::mem::replace(&mut state.notices, plan.notices);
        let notices = state.notices.iter().filter(|notice| !told.contains(notice));
        Announcements { notices: notices.cloned().collect(), latency_changed }
    }

    fn announce(&self, announcements: Announcements) {
        announcements.notices.iter().for_each(|text| self.post_notice(text));
        if announcements.latency_changed {
            self.post_latency();
        }
    }

    fn ensure_downstream_takes(&self, format: &Format) -> Result<()> {
        let mut query = gst::query::AcceptCaps::new(&format.output_caps);
        // An unlinked pad gives no answer, and may yet be linked.
        ensure!(
            !self.src_pad.peer_query(&mut query) || query.result(),
            "the chain makes {} frames, which the element after {} does not take; end the chain \
             with `format` or `scale`, or add videoconvert. The caps are: {}",
            format.output,
            self.obj().name(),
            format.output_caps
        );
        Ok(())
    }
}
