//! The memory, threads, descriptors and GStreamer objects that this process holds.

use std::time::{Duration, Instant};

use gst::prelude::*;

/// Only a leak keeps the usage up for this long.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(30);

/// The heap varies with the frames and messages in flight, which do not depend on the length of the
/// soak. This slack is 7 bytes a frame in the shortest soak, and malloc's smallest block has 32.
const HEAP_SLACK_BYTES: usize = 64 << 10;

/// Resident memory also shows leaks that bypass malloc, but varies with the heap's fragmentation.
const RESIDENT_SLACK_BYTES: usize = 4 << 20;

/// GLib keeps idle threads for a while, and threads that have ended are listed a moment longer.
const THREAD_SLACK: usize = 4;

#[derive(Debug)]
pub struct Usage {
    /// The bytes that malloc has handed out and not got back.
    heap_bytes: usize,
    resident_bytes: usize,
    threads: usize,
    descriptors: usize,
}

impl Usage {
    pub fn now() -> Self {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        let entries = |folder| std::fs::read_dir(folder).unwrap().count();
        // SAFETY: the call takes no arguments, and locks the arenas that it reads.
        let heap = unsafe { libc::mallinfo2() };
        Self {
            heap_bytes: heap.uordblks + heap.hblkhd,
            resident_bytes: resident.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10,
            threads: entries("/proc/self/task"),
            descriptors: entries("/proc/self/fd"),
        }
    }

    /// Names the first resource that has grown by more than its slack.
    pub fn growth_since(&self, before: &Self) -> Option<&'static str> {
        [
            ("the heap", self.heap_bytes > before.heap_bytes + HEAP_SLACK_BYTES),
            ("resident memory", self.resident_bytes > before.resident_bytes + RESIDENT_SLACK_BYTES),
            ("the thread count", self.threads > before.threads + THREAD_SLACK),
            ("the descriptor count", self.descriptors > before.descriptors),
        ]
        .into_iter()
        .find_map(|(resource, has_grown)| has_grown.then_some(resource))
    }

    /// Checks that the usage returns to this level. Other threads may still be releasing a pipeline
    /// or a chain that has just been replaced.
    pub fn await_return(&self, activity: &str) {
        let (start, mut now) = (Instant::now(), Self::now());
        while now.growth_since(self).is_some() && start.elapsed() < RELEASE_TIMEOUT {
            std::thread::sleep(Duration::from_millis(10));
            now = Self::now();
        }
        now.assert_flat_since(self, activity);
    }

    pub fn assert_flat_since(&self, before: &Self, activity: &str) {
        let summary = format!("{activity}: from {before:?} to {self:?}");
        if let Some(resource) = self.growth_since(before) {
            panic!("{resource} grew during {summary}");
        }
        if std::env::var_os("SOAK_PERCENT").is_some() {
            eprintln!("{summary}");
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
