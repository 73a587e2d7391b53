//! The memory, threads, descriptors and GStreamer objects that this process holds.

use gst::prelude::*;

/// Less than the smallest leak would add over a million frames.
const KILOBYTES_OF_SLACK: usize = 4096;

/// GLib keeps idle threads for a while, and threads that have ended are listed a moment longer.
const THREADS_OF_SLACK: usize = 4;

#[derive(Debug)]
pub struct Usage {
    kilobytes: usize,
    threads: usize,
    descriptors: usize,
}

impl Usage {
    pub fn now() -> Self {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        let entries = |folder| std::fs::read_dir(folder).unwrap().count();
        Self {
            kilobytes: resident.trim_end_matches("kB").trim().parse().unwrap(),
            threads: entries("/proc/self/task"),
            descriptors: entries("/proc/self/fd"),
        }
    }

    pub fn must_have_stayed_flat(&self, through: &str) {
        let now = Self::now();
        let story = format!("{through}: from {self:?} to {now:?}");
        let is_flat = now.kilobytes <= self.kilobytes + KILOBYTES_OF_SLACK
            && now.threads <= self.threads + THREADS_OF_SLACK
            && now.descriptors <= self.descriptors;
        assert!(is_flat, "{story}");
        if std::env::var_os("SOAK_PERCENT").is_some() {
            eprintln!("{story}");
        }
    }
}

/// The types of the GStreamer objects that the leaks tracer knows to be alive.
pub fn live_objects() -> Vec<String> {
    let is_leaks = |tracer: &gst::Tracer| tracer.type_().name() == "GstLeaksTracer";
    let tracer = gst::active_tracers().into_iter().find(is_leaks).expect("GST_TRACERS=leaks");
    // The list holds no references of its own, yet would release them.
    let live =
        std::mem::ManuallyDrop::new(tracer.emit_by_name::<gst::Structure>("get-live-objects", &[]));
    let list: gst::ListRef = live.get("live-objects-list").unwrap();
    let kind = |entry: &gst::glib::SendValue| {
        entry.get::<&gst::StructureRef>().unwrap().value("object").unwrap().type_().to_string()
    };
    let mut kinds: Vec<_> = list.iter().map(kind).collect();
    kinds.sort();
    kinds
}
