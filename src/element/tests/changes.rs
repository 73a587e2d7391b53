//! Changing the chain while it runs.

use std::sync::atomic::{AtomicBool, Ordering};

use gst::prelude::*;

use super::rig::*;

/// Chains of two filters, with what they add. No half of one makes a sum with half of another.
fn whole_chains() -> [(String, u8); 3] {
    [(1, 10), (2, 20), (4, 40)].map(|(a, b)| (format!("{},{}", adding(a), adding(b)), a + b))
}

#[test]
fn a_change_takes_effect_at_the_next_frame() {
    let rig = Rig::new(&adding(10)).with("depth", 4).start(GRAY);
    rig.peers(|peers| peers.is_stuck = true);
    rig.push_gray(0..3);
    rig.filter.set_property("chain", adding(20));
    rig.push_gray([3]);
    assert_eq!([rig.change(&adding(10)), rig.change("")], [None, None]);
    rig.push_gray([4]);
    rig.peers(|peers| peers.is_stuck = false);
    assert_eq!(rig.shades(), [10, 11, 12, 23, 4]);
    assert_eq!(rig.filter.property::<String>("chain"), "");
}

#[test]
fn a_hundred_changes_lose_no_frame_and_each_frame_shows_one_chain() {
    let chains = whole_chains();
    let rig = Rig::new(&chains[0].0).with("depth", 3).start(GRAY);
    let is_over = AtomicBool::new(false);
    let mut accepted = vec![chains[0].1];
    let sent = std::thread::scope(|scope| {
        let upstream = scope.spawn(|| {
            let mut sent = 0;
            while !is_over.load(Ordering::Relaxed) {
                rig.push(timed(gray_frame((sent % 100) as u8), sent)).unwrap();
                sent += 1;
                std::thread::sleep(std::time::Duration::from_micros(200));
            }
            sent
        });
        let mut wrong_answers = 0;
        for change in 0..100 {
            let (chain, sum) = &chains[accepted.len() % 3];
            let is_valid = change % 3 != 1;
            let answer =
                rig.change(&if is_valid { chain.clone() } else { format!("{chain}:nonsense=1") });
            wrong_answers += usize::from(answer.is_none() != is_valid);
            accepted.extend(is_valid.then_some(sum));
            let frames_in = rig.counts()[0];
            wait_until("another frame came", || rig.counts()[0] > frames_in);
        }
        is_over.store(true, Ordering::Relaxed);
        assert_eq!(wrong_answers, 0);
        upstream.join().unwrap()
    });

    let frames = rig.finish();
    assert_eq!(Vec::from_iter(frames.iter().map(|frame| frame.offset())), Vec::from_iter(0..sent));
    let mut shown =
        Vec::from_iter(frames.iter().map(|it| shade_of(it) - (it.offset() % 100) as u8));
    shown.dedup();
    // The first change may come before the first frame.
    assert!(shown == accepted || shown == accepted[1..], "{shown:?}");
    assert_eq!(rig.counts(), [sent, sent, 0]);
}

#[test]
fn a_wrong_chain_set_while_playing_is_a_warning() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    rig.filter.set_property("chain", "erosoin");
    let warnings = rig.messages(gst::MessageType::Warning);
    let gst::MessageView::Warning(warning) = warnings[0].view() else { unreachable!() };
    assert!(warning.error().message().contains("Did you mean `erosion`?"));
    assert_eq!(rig.filter.property::<String>("chain"), adding(10));
    rig.push_gray([1]);
    assert_eq!(rig.shades(), [11]);
}

#[test]
fn a_change_survives_a_seek_and_new_caps() {
    let rig = Rig::new(&adding(10)).start(GRAY);
    assert_eq!(rig.change(&adding(20)), None);
    rig.send(gst::event::FlushStart::new());
    rig.send(gst::event::FlushStop::new(true));
    rig.send(segment_from(gst::ClockTime::ZERO));
    rig.push_gray([1]);
    assert_eq!(rig.change(&adding(40)), None);
    rig.set_caps("video/x-raw,format=GRAY8,width=8,height=16,framerate=25/1");
    rig.push_gray([2]);
    assert_eq!(rig.shades(), [21, 42]);
}

#[test]
fn frames_go_on_being_counted_across_a_change() {
    let from_the_third = |amount| format!("{}:enable='gte(n,2)'", adding(amount));
    let rig = Rig::new(&from_the_third(10)).start(GRAY);
    rig.push_gray(0..3);
    assert_eq!(rig.change(&from_the_third(20)), None);
    rig.push_gray([3]);
    assert_eq!(rig.shades(), [0, 1, 12, 23]);
}

#[test]
fn a_filter_remembers_across_a_change_of_its_options_but_not_of_its_name_or_a_seek() {
    let rig = Rig::new("tdenoise=0.75:20").with("depth", 4).start(GRAY);
    // The stuck sink keeps the old plan's frames in flight while the new plan takes over.
    rig.peers(|peers| peers.is_stuck = true);
    rig.push_gray([100, 108]);
    assert_eq!(rig.change("tdenoise=0.5:20"), None);
    rig.push_gray([110]);
    assert_eq!(rig.change("tdenoise@other=0.5:20"), None);
    rig.push_gray([100]);
    rig.peers(|peers| peers.is_stuck = false);
    rig.push_gray([108]);
    rig.await_frames(5);
    rig.send(gst::event::FlushStart::new());
    rig.send(gst::event::FlushStop::new(true));
    rig.send(segment_from(gst::ClockTime::ZERO));
    rig.push_gray([100]);
    assert_eq!(rig.shades(), [100, 102, 106, 100, 104, 100]);
}
