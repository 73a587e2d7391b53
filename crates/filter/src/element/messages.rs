//! What the element posts on the bus.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow};
use gst::glib;
use gst::prelude::*;
use serde_json::Value;

use super::core::Core;
use crate::device::Report;
use crate::error::is_usage;
use crate::plan::ReportFields;

/// Turns a panic into an error, since none may unwind into GStreamer.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let owned = panic.downcast_ref::<String>().map(String::as_str);
        let cause = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(anyhow!("a bug in clstream stopped the filter: {cause}"))
    })
}

/// Formats an error for GLib. NULs become spaces, because GLib's strings end at one and a
/// compiler's log may contain one.
pub fn text_of(error: &anyhow::Error) -> String {
    format!("{error:#}").replace('\0', " ")
}

impl Core {
    pub(super) fn post_error(&self, error: &anyhow::Error) {
        let kind =
            if is_usage(error) { gst::LibraryError::Settings } else { gst::LibraryError::Failed };
        self.post(|element| {
            gst::message::Error::builder(kind, &text_of(error)).src(element).build()
        });
    }

    pub(super) fn post_warning(&self, text: &str) {
        self.post(|element| {
            gst::message::Warning::builder(gst::LibraryError::Settings, text).src(element).build()
        });
    }

    pub(super) fn post_notice(&self, text: &str) {
        self.post_structure(gst::Structure::builder("clfilter-notice").field("text", text).build());
    }

    pub(super) fn post_report(&self, report: &Report) {
        self.post_structure(structure_of(report.name, &report.fields));
    }

    pub(super) fn post_latency(&self) {
        self.post(|element| gst::message::Latency::builder().src(element).build());
    }

    fn post_structure(&self, structure: gst::Structure) {
        self.post(|element| gst::message::Element::builder(structure).src(element).build());
    }

    fn post(&self, message: impl FnOnce(&gst::Element) -> gst::Message) {
        // An element outside a pipeline has no bus.
        let _ = self.element.upgrade().map(|element| element.post_message(message(&element)));
    }
}

fn structure_of(name: &str, fields: &ReportFields) -> gst::Structure {
    let mut structure = gst::Structure::new_empty(name);
    for (key, value) in fields {
        if let Some(value) = value_of(value) {
            structure.set_value(key, value);
        }
    }
    structure
}

fn value_of(json: &Value) -> Option<glib::SendValue> {
    Some(match json {
        Value::Null => return None,
        Value::Bool(flag) => flag.to_send_value(),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => integer.to_send_value(),
            None => number.as_f64()?.to_send_value(),
        },
        Value::String(text) => text.to_send_value(),
        Value::Array(items) => {
            gst::Array::from_values(items.iter().filter_map(value_of)).to_send_value()
        }
        Value::Object(fields) => structure_of("fields", fields).to_send_value(),
    })
}
