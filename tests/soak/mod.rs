//! Long and rough use of the element, which must leave memory, threads and descriptors flat.
//!
//! `SOAK_PERCENT` sets the length: 100 for `make soak`, and 1 among the ordinary tests.

mod process;
mod storms;

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use gst::prelude::*;

use self::process::{Usage, live_objects};
use crate::support::Run;

const FRAMES: usize = 1_000_000;
const CYCLES: usize = 1_000;
const DISTURBANCES: usize = 3_000;

const CAPS: &str = "video/x-raw,format=GRAY8,width=16,height=16,framerate=25/1";

/// Only a pipeline that has hung takes this long over one step.
const TIMEOUT: Duration = Duration::from_secs(120);

/// This variable is set in the child process in which a test of this module does its work.
const CHILD_VARIABLE: &str = "SOAK_CHILD";

/// Runs the current test again in a child process, which calls `body`.
///
/// The measurements cover a whole process, and the tracer and malloc are configured at its start.
fn in_child_process(body: impl FnOnce()) {
    if std::env::var_os(CHILD_VARIABLE).is_some() {
        clstream::register().unwrap();
        return body();
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            std::thread::current().name().unwrap(),
            "--include-ignored",
            "--nocapture",
        ])
        .env(CHILD_VARIABLE, "1")
        .env("GST_TRACERS", "leaks")
        .env("G_DEBUG", "fatal-warnings")
        // With an arena for each thread, resident memory would vary as threads start and end.
        .env("MALLOC_ARENA_MAX", "1")
        // Free blocks in GLib's slices and in malloc's per-thread caches would count as in use.
        .env("G_SLICE", "always-malloc")
        .env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")
        .stderr(std::process::Stdio::inherit())
        .succeeds();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
}

#[test]
fn leaves_nothing_behind() {
    in_child_process(soak);
}

/// Any leak is a whole block of malloc's, so even one byte a frame is found. This test uses fewer
/// frames than the shortest soak, which only makes the leak harder to find.
#[test]
fn a_leak_in_each_frame_fails_the_shortest_soak() {
    in_child_process(|| {
        for bytes in [400, 1] {
            let [before, after] = usage_around_frames(FRAMES / 200, move || {
                std::hint::black_box(Vec::<u8>::with_capacity(bytes).leak());
            });
            assert_eq!(after.growth_since(&before), Some("the heap"), "{before:?} to {after:?}");
        }
    });
}

fn soak() {
    let registry = live_objects();
    let percent = std::env::var("SOAK_PERCENT").map_or(1, |text| text.parse().unwrap());
    let share = |count: usize| count * percent / 100;
    many_frames(share(FRAMES));
    starts_and_stops(share(CYCLES));
    storms::each_and_all(share(DISTURBANCES));
    // A `GstTask`'s thread drops its reference to the task shortly after the task is joined.
    let stopped = Instant::now();
    while live_objects() != registry && stopped.elapsed() < TIMEOUT {
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!(live_objects(), registry);

    let leak = gst::Buffer::new();
    assert_eq!(live_objects().len(), registry.len() + 1, "the tracer must be able to see {leak:?}");
}

struct Player {
    pipeline: gst::Pipeline,
    filter: gst::Element,
}

impl Player {
    /// The sink sets the caps. A capsfilter that is stopped while an event passes it can make its
    /// source post an error, with or without `clfilter` behind it.
    fn new(source: &str, depth: u32) -> Self {
        let sink =
            format!("appsink caps={CAPS} sync=false max-buffers=1 drop=true wait-on-eos=false");
        Self::between(&format!("videotestsrc {source}"), depth, &sink)
    }

    fn between(upstream: &str, depth: u32, downstream: &str) -> Self {
        let description =
            format!("{upstream} ! clfilter name=filter chain=erosion depth={depth} ! {downstream}");
        let pipeline: gst::Pipeline = gst::parse::launch(&description).unwrap().downcast().unwrap();
        Self { filter: pipeline.by_name("filter").unwrap(), pipeline }
    }

    fn set_state(&self, state: gst::State) {
        let outcome = self.pipeline.set_state(state);
        self.check();
        outcome.unwrap();
    }

    /// Empties the bus, whose messages would otherwise pile up.
    fn check(&self) {
        let bus = self.pipeline.bus().unwrap();
        // A capsfilter warns when a flush overtakes its new caps. Caps that are really refused make
        // the source post an error.
        let is_from_capsfilter = |message: &gst::Message| {
            message.type_() == gst::MessageType::Warning
                && message.src().is_some_and(|source| source.name() == "caps")
        };
        let mut faults = bus.iter_filtered(&[gst::MessageType::Error, gst::MessageType::Warning]);
        let fault = faults.find(|message| !is_from_capsfilter(message));
        assert!(fault.is_none(), "{fault:?}");
    }

    /// Returns the numbers of frames that entered the filter, left it, and were dropped.
    fn counts(&self) -> [usize; 3] {
        let stats: gst::Structure = self.filter.property("stats");
        ["frames-in", "frames-out", "frames-dropped"]
            .map(|key| stats.get::<u64>(key).unwrap() as usize)
    }

    fn await_frames(&self, count: usize) {
        let (mut last, mut since) = (0, Instant::now());
        while last < count {
            self.check();
            let now = self.counts()[1];
            if now > last {
                (last, since) = (now, Instant::now());
            }
            assert!(since.elapsed() < TIMEOUT, "stuck at frame {last}");
            std::thread::sleep(Duration::from_millis(if count > last + 100 { 20 } else { 1 }));
        }
    }

    /// Stops the pipeline, checks that every frame is accounted for, and returns the number dropped.
    fn stop(&self) -> usize {
        self.set_state(gst::State::Ready);
        self.set_state(gst::State::Null);
        let [frames_in, frames_out, dropped] = self.counts();
        assert_eq!(frames_in, frames_out + dropped);
        dropped
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        let _ = self.pipeline.set_state(gst::State::Null);
    }
}

fn many_frames(count: usize) {
    let [before, after] = usage_around_frames(count, || {});
    after.assert_flat_since(&before, &format!("{count} frames"));
}

/// Filters `count` frames, calling `on_frame` for each. Returns the usage after the first 5% of
/// the frames, and at the last one.
fn usage_around_frames(count: usize, on_frame: impl Fn() + Send + Sync + 'static) -> [Usage; 2] {
    let player = Player::new(&format!("num-buffers={count}"), 2);
    let (sender, receiver) = mpsc::sync_channel(2);
    let frames = AtomicUsize::new(0);
    // The streaming thread measures, because a polling thread could miss any number of frames.
    let pad = player.filter.static_pad("src").unwrap();
    pad.add_probe(gst::PadProbeType::BUFFER, move |_, _| {
        on_frame();
        if [count / 20, count].contains(&(frames.fetch_add(1, Ordering::Relaxed) + 1)) {
            sender.send(Usage::now()).unwrap();
        }
        gst::PadProbeReturn::Ok
    });
    player.set_state(gst::State::Playing);
    player.await_frames(count);
    let usage = [(); 2].map(|()| receiver.recv_timeout(TIMEOUT).unwrap());
    assert_eq!((player.stop(), player.counts()[0]), (0, count));
    usage
}

/// Starts pipelines and stops them at random moments, alternating a new one with a reused one.
fn starts_and_stops(count: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let reused = Player::new("", 4);
    let mut cycle = |number: usize| {
        let source = format!("is-live={}", number % 4 == 1);
        let new = (number % 2 == 1).then(|| Player::new(&source, 1));
        let player = new.as_ref().unwrap_or(&reused);
        player.set_state(if number % 8 == 2 { gst::State::Paused } else { gst::State::Playing });
        if number.is_multiple_of(3) {
            player.await_frames(1);
        }
        std::thread::sleep(Duration::from_micros(random.u64(..3000)));
        player.stop();
    };
    (0..8).for_each(&mut cycle);
    let before = Usage::now();
    (0..count).for_each(cycle);
    before.await_return(&format!("{count} starts and stops"));
}
