//! Frames keep their order, times and metadata, and none is lost.

use gst::prelude::*;
use gst::{BufferFlags, ClockTime, FlowError};

use super::rig::*;

#[test]
fn every_frame_leaves_in_order_at_every_depth() {
    for depth in 1..=4 {
        for count in [0, 1, 2, 3, 100] {
            let rig = Rig::new(&adding(10)).with("depth", depth).start(GRAY);
            rig.push_gray(0..count);
            assert_eq!(rig.shades(), Vec::from_iter(10..10 + count), "depth {depth}");
            for (number, frame) in (0..).zip(rig.frames()) {
                let times = (frame.pts(), frame.duration(), frame.offset());
                assert_eq!(times, (Some(FRAME_TIME * number), Some(FRAME_TIME), number));
            }
            assert_eq!(rig.counts(), [count.into(), count.into(), 0]);
        }
    }
}

#[test]
fn a_frame_leaves_without_waiting_for_the_next() {
    let rig = Rig::new(&adding(10)).with("depth", 4).start(GRAY);
    for number in 0..3 {
        rig.push_gray([number]);
        rig.await_frames(usize::from(number) + 1);
    }
    let stats: gst::Structure = rig.filter.property("stats");
    let latency =
        ["p50", "p99", "max"].map(|key| stats.get::<f64>(format!("latency-{key}")).unwrap());
    assert!(latency[0] > 0.0 && latency.is_sorted(), "{stats}");
    assert!(stats.get::<f64>("busy-seconds").unwrap() > 0.0);
}

#[test]
fn a_stuck_sink_leaves_depth_frames_on_the_device_and_then_stops_upstream() {
    for depth in 1..=4 {
        let rig = Rig::new(&adding(10)).with("depth", depth).start(GRAY);
        rig.peers(|peers| peers.is_stuck = true);
        rig.push_gray(0..=depth);
        std::thread::scope(|scope| {
            let upstream = scope.spawn(|| rig.push_gray(depth + 1..20));
            let with_one_waiting = u64::from(depth) + 2;
            wait_until("a frame waits for room", || rig.counts()[0] >= with_one_waiting);
            std::thread::sleep(std::time::Duration::from_millis(20));
            let (counts, has_gone_on) = (rig.counts(), upstream.is_finished());
            rig.peers(|peers| peers.is_stuck = false);
            assert_eq!((counts, has_gone_on), ([with_one_waiting, 1, 0], false));
        });
        assert_eq!(rig.shades(), Vec::from_iter(10..30));
    }
}

#[test]
fn flags_and_metas_are_kept() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    rig.push_gray([0]);
    let mut buffer = gray_frame(1);
    let frame = buffer.make_mut();
    frame.set_flags(BufferFlags::DISCONT | BufferFlags::MARKER);
    frame.set_dts(ClockTime::from_mseconds(7));
    let clock = gst::Caps::new_empty_simple("timestamp/x-ntp");
    gst::ReferenceTimestampMeta::add(frame, &clock, ClockTime::SECOND, None);
    gst_video::VideoRegionOfInterestMeta::add(frame, "face", (1, 2, 3, 4));
    gst_video::VideoMeta::add(
        frame,
        gst_video::VideoFrameFlags::empty(),
        gst_video::VideoFormat::Gray8,
        16,
        8,
    )
    .unwrap();
    rig.push(buffer).unwrap();
    rig.push(gst::Buffer::from_mut_slice(vec![2; GRAY_BYTES])).unwrap();

    let [_, marked, untimed] = &rig.finish()[..] else { panic!("{:?}", rig.trace()) };
    assert_eq!(marked.flags(), BufferFlags::DISCONT | BufferFlags::MARKER);
    assert_eq!(marked.dts(), Some(ClockTime::from_mseconds(7)));
    assert_eq!(
        marked.meta::<gst::ReferenceTimestampMeta>().unwrap().timestamp(),
        ClockTime::SECOND
    );
    assert_eq!(marked.meta::<gst_video::VideoRegionOfInterestMeta>().unwrap().rect(), (1, 2, 3, 4));
    assert!(marked.meta::<gst_video::VideoMeta>().is_none(), "it describes the input's memory");
    assert_eq!((untimed.pts(), shade_of(untimed)), (None, 12));
}

#[test]
fn filters_see_stream_time() {
    let rig = Rig::new(&format!("{}:enable='gte(t,0.07)'", adding(10))).start(GRAY);
    let mut segment = gst::FormattedSegment::<ClockTime>::new();
    segment.set_start(FRAME_TIME * 50);
    rig.send(gst::event::Segment::new(&segment));
    rig.push_gray(50..54);
    assert_eq!(rig.shades(), [50, 51, 62, 63]);
    assert_eq!(rig.frames()[3].pts(), Some(FRAME_TIME * 53));
}

#[test]
fn a_refusal_downstream_stops_upstream_and_nothing_follows_it() {
    for refusal in [FlowError::Error, FlowError::NotNegotiated, FlowError::Eos] {
        let rig = Rig::new(&adding(10)).start(GRAY);
        rig.peers(|peers| peers.refusal = Some((10, refusal)));
        assert_eq!(rig.push_until_refused(), refusal);
        assert_eq!(rig.push(gray_frame(20)), Err(refusal));
        assert_eq!(rig.shades(), Vec::from_iter(10..20));
        let [frames_in, frames_out, dropped] = rig.counts();
        assert_eq!((frames_out, frames_in), (11, 11 + dropped));
        assert!(rig.errors().is_empty(), "upstream reports it");
    }
}

#[test]
fn a_refusal_of_the_last_frame_is_an_error() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    rig.peers(|peers| {
        (peers.is_stuck, peers.refusal) = (true, Some((1, FlowError::NotNegotiated)))
    });
    rig.push_gray(0..2);
    rig.peers(|peers| peers.is_stuck = false);
    rig.finish();
    assert!(rig.errors()[0].message().contains("refused downstream"));
}

#[test]
fn an_unlinked_output_can_be_linked_again() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    let output = rig.filter.static_pad("src").unwrap();
    output.unlink(&rig.sink).unwrap();
    assert_eq!(rig.push_until_refused(), FlowError::NotLinked);
    output.link(&rig.sink).unwrap();
    wait_until("frames flow again", || rig.push(gray_frame(50)).is_ok());
    rig.push_gray([51]);
    assert_eq!(rig.shades().last(), Some(&61));
}

#[test]
fn a_wrong_chain_or_device_fails_the_start_as_a_wrong_setting() {
    for (rig, named) in [
        (Rig::new("erosoin"), "Did you mean `erosion`?"),
        (Rig::new("").with("device", "no such device"), "no such device"),
    ] {
        assert!(rig.pipeline.set_state(gst::State::Playing).is_err());
        let error = &rig.errors()[0];
        assert!(
            error.matches(gst::LibraryError::Settings) && error.message().contains(named),
            "{error}"
        );
    }
}

#[test]
fn a_wrong_chain_set_when_ready_does_not_let_frames_through() {
    let rig = Rig::new("");
    rig.pipeline.set_state(gst::State::Ready).unwrap();
    rig.filter.set_property("chain", "erosoin");
    assert!(rig.pipeline.set_state(gst::State::Playing).is_err());
}

#[test]
fn it_starts_afresh_after_a_stop() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    rig.push_gray(0..5);
    rig.stop();
    let [frames_in, frames_out, dropped] = rig.counts();
    assert_eq!((frames_in, frames_out + dropped), (5, 5));
    rig.source.set_active(false).unwrap();
    rig.peers(|peers| peers.items.clear());

    let rig = rig.start(GRAY);
    rig.push_gray(5..7);
    assert_eq!((rig.shades(), rig.counts()), (vec![15, 16], [2, 2, 0]));
}
