//! Events keep their places among the frames, and seeks leave nothing behind.

use gst::prelude::*;
use gst::{ClockTime, FlowError};

use super::rig::*;

fn title(text: &str) -> gst::Event {
    let mut tags = gst::TagList::new();
    tags.make_mut().add::<gst::tags::Title>(&text, gst::TagMergeMode::Replace);
    gst::event::Tag::new(tags)
}

#[test]
fn events_leave_in_their_places_and_unchanged() {
    let rig = Rig::new(&adding(10)).with("depth", 4).start(GRAY);
    let events = [
        title("first"),
        gst::event::CustomDownstream::new(gst::Structure::new_empty("note")),
        gst::event::Gap::new(FRAME_TIME * 6, FRAME_TIME),
        segment_from(ClockTime::SECOND),
    ];
    for (pair, event) in (0..).zip(&events) {
        rig.push_gray([2 * pair, 2 * pair + 1]);
        assert!(rig.send(event.clone()));
    }
    rig.push_gray([8]);
    rig.finish();
    let expected = "stream-start caps segment 10 11 tag 12 13 custom-downstream 14 15 gap 16 17 segment 18 eos";
    assert_eq!(rig.trace().join(" "), expected);
    for event in &events {
        let is_it = |item: &Item| matches!(item, Item::Event(it) if it.as_ptr() == event.as_ptr());
        assert!(rig.peers(|peers| peers.items.iter().any(is_it)), "{event:?}");
    }
}

#[test]
fn a_tag_does_not_wait_for_the_frames_before_it() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    rig.peers(|peers| peers.is_stuck = true);
    rig.push_gray(0..2);
    assert!(rig.send(title("while the sink is stuck")));
    rig.push_gray([2]);
    rig.peers(|peers| peers.is_stuck = false);
    rig.finish();
    assert_eq!(rig.trace()[3..].join(" "), "10 11 tag 12 eos");
}

#[test]
fn a_seek_frees_upstream_and_discards_the_old_frames_but_not_their_tags() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    rig.peers(|peers| peers.is_stuck = true);
    rig.push_gray(0..3);
    rig.send(title("among discarded frames"));
    std::thread::scope(|scope| {
        let upstream = scope.spawn(|| rig.push(gray_frame(3)));
        wait_until("a frame waits for room", || rig.counts()[0] == 4);
        rig.await_frames(1);
        rig.send(gst::event::FlushStart::new());
        assert_eq!(upstream.join().unwrap(), Err(FlowError::Flushing));
    });
    rig.send(gst::event::FlushStop::new(true));
    rig.peers(|peers| peers.is_stuck = false);
    rig.send(segment_from(FRAME_TIME * 50));
    rig.push_gray(50..52);
    rig.finish();
    assert_eq!(rig.trace()[3..].join(" "), "10 flush-start flush-stop segment tag 60 61 eos");
    assert_eq!(rig.counts(), [6, 3, 3]);
}

#[test]
fn a_seek_revives_a_stream_that_has_ended() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    rig.peers(|peers| peers.refusal = Some((1, FlowError::Eos)));
    assert_eq!(rig.push_until_refused(), FlowError::Eos);
    rig.finish();
    rig.send(gst::event::FlushStart::new());
    rig.send(gst::event::FlushStop::new(true));
    rig.send(segment_from(ClockTime::ZERO));
    rig.push_gray(0..2);
    assert_eq!(rig.shades(), [10, 10, 11]);
}

#[test]
fn a_stop_frees_a_waiting_upstream_without_an_error() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    rig.peers(|peers| peers.is_stuck = true);
    rig.push_gray(0..3);
    std::thread::scope(|scope| {
        let upstream = scope.spawn(|| rig.push(gray_frame(3)));
        wait_until("a frame waits for room", || rig.counts()[0] == 4);
        scope.spawn(|| rig.filter.set_state(gst::State::Ready).unwrap());
        let heard = upstream.join().unwrap();
        rig.peers(|peers| peers.is_stuck = false);
        assert_eq!(heard, Err(FlowError::Flushing));
    });
    assert!(rig.errors().is_empty());
}

#[test]
fn a_drain_query_gets_every_buffer_back() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    let buffers = [0, 1, 2].map(gray_frame);
    buffers.iter().for_each(|buffer| assert!(rig.push(buffer.clone()).is_ok()));
    assert!(rig.source.peer_query(&mut gst::query::Drain::new()));
    assert!(buffers.iter().all(|buffer| buffer.is_writable()));
    assert_eq!(rig.shades(), [10, 11, 12]);
}
