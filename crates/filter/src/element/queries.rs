//! Query handling. The element answers caps and allocation queries itself, adds its latency to
//! latency queries, and forwards the others.

use gst::QueryViewMut;
use gst::prelude::*;

use super::bin::ClFilter;
use super::caps;
use crate::sync::lock;

impl ClFilter {
    pub(super) fn sink_query(&self, query: &mut gst::QueryRef) -> bool {
        let is_serialized = query.is_serialized();
        match query.view_mut() {
            QueryViewMut::Caps(_) | QueryViewMut::AcceptCaps(_) => {
                self.answer_caps(query, &self.src_pad)
            }
            QueryViewMut::Allocation(query) => self.settle().is_ok() && self.propose(query),
            QueryViewMut::Drain(_) => {
                let drained = self.pause(None).is_ok();
                self.release_last_input();
                drained && self.src_pad.peer_query(query)
            }
            _ => (!is_serialized || self.settle().is_ok()) && self.src_pad.peer_query(query),
        }
    }

    pub(super) fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        match query.view_mut() {
            QueryViewMut::Caps(_) | QueryViewMut::AcceptCaps(_) => {
                self.answer_caps(query, &self.sink_pad)
            }
            QueryViewMut::Latency(query) => self.answer_latency(query),
            QueryViewMut::Duration(query)
                if query.format() == gst::Format::Time
                    && let Some(plan) = self.positional_plan() =>
            {
                let length = plan.length().known().map(super::frame::clock_time);
                query.set(length);
                length.is_some()
            }
            // The element does not support pull mode.
            QueryViewMut::Scheduling(_) => false,
            _ => self.sink_pad.peer_query(query),
        }
    }

    fn answer_caps(&self, query: &mut gst::QueryRef, other_pad: &gst::GhostPad) -> bool {
        match query.view_mut() {
            QueryViewMut::Caps(query) => {
                query.set_result(&self.possible_caps(query.filter_owned().as_ref(), other_pad));
            }
            QueryViewMut::AcceptCaps(query) => {
                let caps = query.caps_owned();
                let is_supported = caps.is_subset(&other_pad.pad_template_caps());
                query.set_result(
                    is_supported && !self.possible_caps(Some(&caps), other_pad).is_empty(),
                );
            }
            _ => return false,
        }
        true
    }

    /// Returns the caps that one pad can accept, given what the peer of `other_pad` accepts.
    ///
    /// The element converts only as a last resort: caps that need that are left out if the asker has
    /// any that do not. So a source or a converter upstream still makes what downstream takes.
    fn possible_caps(&self, filter: Option<&gst::Caps>, other_pad: &gst::GhostPad) -> gst::Caps {
        let changed = caps::fields_changed_by(&lock(&self.settings).chain);
        let mut direct = caps_across(filter, other_pad, &changed);
        let open = [&changed, caps::SIZE_FIELDS, caps::FORMAT_FIELDS].concat();
        let converted = || caps_across(filter, other_pad, &open);
        // Some cameras ask without a filter. Before the stream starts, that is a check of a link.
        let is_from_source = *other_pad == self.src_pad
            && self.sink_pad.sticky_event::<gst::event::StreamStart>(0).is_some();
        let askers =
            filter.cloned().or_else(|| is_from_source.then(|| self.sink_pad.peer_query_caps(None)));
        match askers {
            Some(askers) if askers.can_intersect(&direct) => direct,
            Some(_) => converted(),
            None => {
                direct.merge(converted());
                direct
            }
        }
    }
}

/// The caps that the peer of `other_pad` accepts, with any values for the `open` fields.
fn caps_across(filter: Option<&gst::Caps>, other_pad: &gst::GhostPad, open: &[&str]) -> gst::Caps {
    let supported = other_pad.pad_template_caps();
    let intersect =
        |caps: &gst::Caps| caps.intersect_with_mode(&supported, gst::CapsIntersectMode::First);
    let transform = |caps: &gst::Caps| intersect(&caps::without(intersect(caps), open));
    caps::answer(filter, transform(&other_pad.peer_query_caps(filter.map(transform).as_ref())))
}
