//! The consumer's thread, and the source pads. `GstAggregator` has one of its own, for the graph's
//! first output. The others have request pads, which follow it.

use std::sync::Arc;

use anyhow::Result;
use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::prelude::*;

use super::{ClMixer, Outputs, pad_number};
use crate::chain::Chain;
use crate::element::downstream::ensure_downstream_takes;
use crate::element::frame::{Format, output_buffer};
use crate::error::usage;
use crate::stage::StageOutput;
use crate::sync::lock;

impl ClMixer {
    /// The source pads, in the order of the graph's outputs.
    pub(super) fn source_pads(&self) -> Vec<gst::Pad> {
        let mut pads = self.obj().src_pads();
        pads[1..].sort_by_key(pad_number);
        pads
    }

    pub(super) fn add_output(
        &self,
        template: &gst::PadTemplate,
        name: Option<&str>,
    ) -> Option<gst::Pad> {
        let next = format!("src_{}", self.source_pads().iter().map(pad_number).max()? + 1);
        let pad = gst::Pad::builder_from_template(template).name(name.unwrap_or(&next));
        let first = |parent: Option<&gst::Object>| {
            parent?.downcast_ref::<gst::Element>()?.static_pad("src")
        };
        let pad = pad
            .event_function(move |_, parent, event| {
                first(parent).is_some_and(|pad| pad.send_event(event))
            })
            .query_function(move |pad, parent, query| match query.view() {
                gst::QueryView::Caps(_) | gst::QueryView::AcceptCaps(_) => {
                    gst::Pad::query_default(pad, parent, query)
                }
                _ => first(parent).is_some_and(|pad| pad.query(query)),
            })
            .build();
        self.obj().add_pad(&pad).ok().map(|()| pad)
    }

    pub(super) fn mirror_events(&self) {
        let mixer = self.downgrade();
        let events = gst::PadProbeType::EVENT_DOWNSTREAM | gst::PadProbeType::EVENT_FLUSH;
        self.obj().src_pad().add_probe(events, move |_, probed| {
            use gst::EventType::{Eos, FlushStart, FlushStop, SegmentDone};
            let event = probed
                .event()
                .filter(|it| [Eos, FlushStart, FlushStop, SegmentDone].contains(&it.type_()));
            if let Some((mixer, event)) = mixer.upgrade().zip(event) {
                if event.type_() == FlushStart {
                    mixer.core.stage.discard();
                }
                mixer.source_pads()[1..].iter().for_each(|pad| _ = pad.push_event(event.clone()));
            }
            gst::PadProbeReturn::Ok
        });
    }

    pub(super) fn check_outputs(&self, chain: &Chain, formats: &[Arc<Format>]) -> Result<()> {
        let pads = self.source_pads();
        chain.check_outputs(pads.len(), "a `src_%u` pad")?;
        if let Some(spare) = pads.get(formats.len()) {
            return Err(usage(format!("the graph has no output for the pad {}", spare.name())));
        }
        pads.iter().zip(formats).try_for_each(|(pad, format)| ensure_downstream_takes(pad, format))
    }

    pub(super) fn send_caps(&self, formats: &[Arc<Format>]) {
        self.obj().set_src_caps(&formats[0].caps);
        for (pad, format) in self.source_pads().iter().zip(formats).skip(1) {
            pad.push_event(gst::event::StreamStart::new(&format!(
                "{}-{}",
                self.obj().name(),
                pad.name()
            )));
            pad.push_event(gst::event::Caps::new(&format.caps));
        }
    }

    pub(super) fn deliver(&self) {
        while self.core.attempt(|| self.deliver_next()) != Some(false) {}
    }

    /// Returns whether the stage is still open.
    fn deliver_next(&self) -> Result<bool> {
        let Some(output) = self.core.stage.next_output()? else { return Ok(false) };
        let StageOutput::Run(run) = output else { return Ok(true) };
        let (Outputs { formats, zero, .. }, pads) =
            (lock(&self.outputs).clone(), self.source_pads());
        for frame in self.core.conclude(run) {
            let (index, format) = (frame.output, &formats[frame.output]);
            let buffer = output_buffer(frame, format, -zero);
            let is_first = !lock(&self.outputs).started.contains(&index);
            if is_first {
                lock(&self.outputs).started.push(index);
            } else {
                self.preroll_idle_outputs(&pads);
            }
            let result = if index == 0 {
                self.obj().set_position(buffer.pts());
                self.obj().finish_buffer(buffer)
            } else {
                let Some(pad) = pads.get(index) else { continue };
                self.open_segment(pad);
                pad.push(buffer)
            };
            // As with a `tee`, the others go on when one branch has ended.
            let has_ended = matches!(result, Err(gst::FlowError::Eos | gst::FlowError::NotLinked));
            if !(has_ended && pads.iter().any(|pad| pad.last_flow_result().is_ok())) {
                self.core.record(result);
            }
        }
        Ok(true)
    }

    /// A pipeline plays only once every sink has had a frame or a gap, and until then the other
    /// outputs' queues would fill up.
    fn preroll_idle_outputs(&self, pads: &[gst::Pad]) {
        for (index, pad) in pads.iter().enumerate() {
            if !lock(&self.outputs).started.contains(&index) {
                lock(&self.outputs).started.push(index);
                self.open_segment(pad);
                pad.push_event(
                    gst::event::Gap::builder(self.segment().start().unwrap_or_default()).build(),
                );
            }
        }
    }

    fn open_segment(&self, pad: &gst::Pad) {
        if pad.sticky_event::<gst::event::Segment>(0).is_none() {
            pad.push_event(gst::event::Segment::new(&self.segment()));
        }
    }
}
