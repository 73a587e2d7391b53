//! Filters' reports, such as those of `focus`, thinned to what a person can read.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use gst::prelude::*;

use crate::job::parts::{factory_name, is_filter};

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Reports {
    /// For each element and filter: when one was last shown, and its true-or-false fields.
    shown: HashMap<String, (Instant, Vec<bool>)>,
}

impl Reports {
    /// A line for one report a second, and for each whose verdict differs from the last. One with
    /// a `text` is left to the session.
    pub fn line_for(&mut self, message: &gst::message::Element) -> Option<String> {
        let filter = message.src()?.downcast_ref().filter(|it| is_filter(&factory_name(it)))?;
        let report = message.structure().filter(|report| !report.has_field("text"))?;
        let title = format!("{}: {}", filter.name(), report.name());
        let verdict: Vec<bool> = report.iter().filter_map(|(_, value)| value.get().ok()).collect();
        let key = format!("{title} {}", report.get::<&str>("instance").unwrap_or_default());
        let last = self.shown.get(&key);
        if last.is_some_and(|(at, shown)| at.elapsed() < INTERVAL && *shown == verdict) {
            return None;
        }
        let fields: String =
            report.iter().map(|(key, it)| format!(" {key}={}", brief(it))).collect();
        self.shown.insert(key, (Instant::now(), verdict));
        Some(title + &fields)
    }
}

/// A list of numbers is shown as its range.
fn brief(value: &gst::glib::SendValue) -> String {
    let Ok(list) = value.get::<gst::ArrayRef>() else {
        return value.get().or_else(|_| value.serialize().map(String::from)).unwrap_or_default();
    };
    let numbers = list.iter().filter_map(|it| it.transform::<f64>().ok()?.get::<f64>().ok());
    let (least, most) = (numbers.clone().reduce(f64::min), numbers.reduce(f64::max));
    least.zip(most).map(|(least, most)| format!("{least}..{most}")).unwrap_or_default()
}
