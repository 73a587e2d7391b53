//! The caps on `clfilter`'s source pad, when downstream changes its mind while frames flow.
//!
//! The producer then swaps in a plan for the new caps. Frames that are already on the device come out
//! as they were planned, so the consumer converts those.

use std::sync::Arc;

use anyhow::{Context, Result};
use gst::prelude::*;

use super::Converter;
use super::bin::ClFilter;
use super::downstream::{Offer, ensure_downstream_takes};
use super::frame::{Format, Origin, output_buffer};
use crate::stage::Filtered;
use crate::sync::lock;

/// Downstream may change again while a converter is being built, but a frame does not wait for ever.
const MAX_ROUNDS: usize = 8;

pub struct Outlet {
    input: Arc<Format>,
    /// The format of the latest frame from the stage.
    made: Arc<Format>,
    /// It is there while downstream does not take `made`.
    converter: Option<Converter>,
}

impl Outlet {
    pub fn new(input: Arc<Format>, made: Arc<Format>) -> Self {
        Self { input, made, converter: None }
    }
}

impl ClFilter {
    /// Makes a frame's buffer, and sends its caps ahead if they are new.
    pub(super) fn prepare_output(
        &self,
        frame: Filtered<Origin>,
        shift: i64,
    ) -> Result<Option<gst::Buffer>> {
        let mut guard = lock(&self.outlet);
        let Some(outlet) = &mut *guard else { return Ok(None) };
        let is_new = frame.info != outlet.made.info;
        if is_new {
            outlet.made = outlet.input.changed_to(&frame.info)?.into();
        }
        let is_stale = |&round: &usize| self.src_pad.check_reconfigure() || (is_new && round == 0);
        for _ in (0..MAX_ROUNDS).take_while(is_stale) {
            outlet.converter = self.converter_for(&outlet.made)?;
        }
        let buffer = output_buffer(frame, &outlet.made, shift);
        let (buffer, caps) = match &mut outlet.converter {
            Some(converter) => (converter.convert(buffer)?, converter.output_caps().clone()),
            None => (buffer, outlet.made.caps.clone()),
        };
        drop(guard);
        if self.src_pad.current_caps().as_ref() != Some(&caps) {
            self.src_pad.push_event(gst::event::Caps::new(&caps));
        }
        Ok(Some(buffer))
    }

    /// An accept-caps query would ask only the next element, which often looks no further.
    fn downstream_takes(&self, format: &Format) -> bool {
        self.src_pad.peer_query_caps(Some(&format.caps)).can_intersect(&format.caps)
    }

    fn converter_for(&self, made: &Arc<Format>) -> Result<Option<Converter>> {
        if self.downstream_takes(made) {
            return Ok(None);
        }
        let (fixed, device) = {
            let settings = lock(&self.settings);
            (settings.chain.fixed(0), settings.device.clone().context("it has no device")?)
        };
        match Offer::after(&self.src_pad).choose(made, &made.info, fixed) {
            None => ensure_downstream_takes(self.src_pad.upcast_ref(), made).map(|()| None),
            Some(wanted) if wanted == made.info => Ok(None),
            Some(wanted) => Converter::adapting(&device, made, &wanted).map(Some),
        }
    }

    pub(super) fn push_downstream(&self, buffer: gst::Buffer) {
        let result = self.src_pad.push(buffer);
        if result == Err(gst::FlowError::NotNegotiated) {
            // Downstream has changed while this frame was on its way. The next one will suit it.
            if self.src_pad.needs_reconfigure() {
                return self.post_warning("a frame was lost to a change of downstream's caps");
            }
            let made = lock(&self.outlet).as_ref().map(|outlet| outlet.made.clone());
            if let Some(made) = made.filter(|it| !self.downstream_takes(it)) {
                self.post_error(&Offer::after(&self.src_pad).refusal(&self.src_pad, &made));
            }
        }
        self.record(result);
    }
}
