//! A bin whose contents are chosen when the stream's caps are known.

use std::sync::Mutex;

use anyhow::{Context, Result};
use gst::prelude::*;

use super::{faults, parts};

/// A bin with one sink and one source pad. `fit` sees each caps event first, and returns the row
/// of elements that the stream is to pass from then on, or `None` to keep the present one. A row
/// is replaced without being drained. An error from `fit` fails the pipeline.
pub fn bin(
    fit: impl FnMut(&gst::Caps) -> Result<Option<Vec<gst::Element>>> + Send + 'static,
) -> Result<gst::Element> {
    let bin = gst::Bin::new();
    let fit = Mutex::new(fit);
    let sink = gst::GhostPad::builder(gst::PadDirection::Sink)
        .name("sink")
        .query_function(|pad, parent, query| match query.view_mut() {
            // What the present row takes says nothing about the next one.
            gst::QueryViewMut::Caps(query) => {
                query.set_result(&query.filter_owned().unwrap_or_else(gst::Caps::new_any));
                true
            }
            gst::QueryViewMut::AcceptCaps(query) => {
                query.set_result(true);
                true
            }
            _ => gst::Pad::query_default(pad, parent, query),
        })
        .event_function(move |pad, parent, event| {
            let Some(bin) = parent.and_then(|parent| parent.downcast_ref::<gst::Bin>()) else {
                return false;
            };
            if let (gst::EventView::Caps(caps), Ok(mut fit)) = (event.view(), fit.lock()) {
                let row = fit(&caps.caps_owned());
                if let Err(error) = row.and_then(|row| row.map_or(Ok(()), |row| refill(bin, row))) {
                    faults::post(bin, &error);
                    return false;
                }
            }
            gst::Pad::event_default(pad, parent, event)
        })
        .build();
    bin.add_pad(&sink)?;
    bin.add_pad(&gst::GhostPad::builder(gst::PadDirection::Src).name("src").build())?;
    // Queries and the end of the stream must get through before any caps have come.
    refill(&bin, Vec::new())?;
    Ok(bin.upcast())
}

/// An element that takes any stream and passes it on, for `watch` to put probes on its sink pad.
pub fn passage(watch: impl FnOnce(&gst::Pad)) -> Result<gst::Element> {
    let passage = bin(|_| Ok(Some(Vec::new())))?;
    watch(&parts::pad(&passage, "sink")?);
    Ok(passage)
}

fn refill(bin: &gst::Bin, mut row: Vec<gst::Element>) -> Result<()> {
    if row.is_empty() {
        row.push(parts::make("identity")?);
    }
    for old in bin.children() {
        bin.remove(&old)?;
        old.set_state(gst::State::Null)?;
    }
    parts::add_row(bin, &row)?;
    for (name, element) in [("src", &row[row.len() - 1]), ("sink", &row[0])] {
        let ghost = bin.static_pad(name).and_downcast::<gst::GhostPad>();
        ghost.context("the bin has lost a pad")?.set_target(Some(&parts::pad(element, name)?))?;
    }
    Ok(())
}
