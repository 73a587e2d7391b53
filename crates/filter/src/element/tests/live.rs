//! Latency, and dropping frames that cannot be kept up with.

use gst::ClockTime;
use gst::prelude::*;

use super::rig::*;

fn with_stuck_sink(drop_mode: &str, source_latency: Option<ClockTime>) -> Rig {
    let rig = Rig::new(&adding(10)).with("drop", drop_mode);
    rig.peers(|peers| (peers.is_stuck, peers.source_latency) = (true, source_latency));
    let rig = rig.start(GRAY);
    rig.push_gray([0]);
    rig.await_frames(1);
    rig
}

/// The frame's running time has already passed, though by less than an hour.
fn stale_frame(number: u8) -> gst::Buffer {
    timed(gray_frame(number), 0)
}

#[test]
fn the_newest_waiting_frame_replaces_older_ones() {
    for rig in [with_stuck_sink("oldest", None), with_stuck_sink("auto", Some(ClockTime::ZERO))] {
        for number in 1..50 {
            rig.push(stale_frame(number)).unwrap();
        }
        rig.peers(|peers| peers.is_stuck = false);
        // The last frame must come out without a later frame or event to push it along.
        rig.await_frames(4);
        assert_eq!((rig.shades(), rig.counts()), (vec![10, 11, 12, 59], [50, 4, 46]));
    }
}

#[test]
fn frames_are_not_dropped_unless_they_are_live_and_late() {
    let hour = ClockTime::from_seconds(3600);
    for (drop_mode, latency) in
        [("auto", None), ("auto", Some(hour)), ("never", Some(ClockTime::ZERO))]
    {
        let rig = with_stuck_sink(drop_mode, latency);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (1..20).for_each(|number| assert!(rig.push(stale_frame(number)).is_ok()))
            });
            wait_until("a frame waits for room", || rig.counts()[0] >= 4);
            std::thread::sleep(std::time::Duration::from_millis(20));
            rig.peers(|peers| peers.is_stuck = false);
        });
        assert_eq!(rig.shades(), Vec::from_iter(10..30), "{drop_mode} {latency:?}");
    }
}

#[test]
fn events_and_changes_among_dropped_frames_are_kept() {
    let rig = with_stuck_sink("oldest", None);
    rig.push_gray(1..5);
    rig.send(gst::event::CustomDownstream::new(gst::Structure::new_empty("note")));
    assert_eq!(rig.change(&adding(20)), None);
    rig.push_gray(5..9);
    rig.peers(|peers| peers.is_stuck = false);
    rig.finish();
    assert_eq!(rig.trace()[3..].join(" "), "10 11 12 custom-downstream 28 eos");
}

#[test]
fn the_processing_budget_is_added_to_upstreams_latency() {
    let rig = Rig::new("").start(GRAY);
    rig.peers(|peers| peers.source_latency = Some(FRAME_TIME));
    let mut query = gst::query::Latency::new();
    assert!(rig.sink.peer_query(&mut query));
    let sum = FRAME_TIME + ClockTime::from_mseconds(10);
    assert_eq!(query.result(), (true, sum, Some(sum)));
}
