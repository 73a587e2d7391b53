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

/// Runs ten frames of noise through `chain`, which becomes `changed` before the sixth.
fn frames_around(chain: &str, changed: &str) -> Vec<Vec<u8>> {
    let rig = Rig::new(chain).start(GRAY);
    let mut random = fastrand::Rng::with_seed(3);
    for number in 0..10 {
        if number == 5 && !changed.is_empty() {
            assert_eq!(rig.change(changed), None);
        }
        // A deinterlacer looks at the frames on either side only where little moves.
        let bytes =
            Vec::from_iter((0..GRAY_BYTES).map(|at| (at / 16 % 2 * 90) as u8 + random.u8(..60)));
        rig.push(timed(gst::Buffer::from_slice(bytes), number)).unwrap();
    }
    rig.finish().iter().map(bytes_of).collect()
}

#[test]
fn a_change_that_alters_no_value_alters_no_frame() {
    for chain in ["yadif", "bwdif,fps=30", "tdenoise=0.9:30,yadif=1,yadif", "fps=60,yadif"] {
        assert!(frames_around(chain, chain) == frames_around(chain, ""), "{chain}");
    }
}

#[test]
fn a_change_after_a_deinterlacer_leaves_its_frames_alone() {
    let [old, new] = ["yadif", "yadif,negate"].map(|chain| frames_around(chain, ""));
    assert!(frames_around("yadif", "yadif,negate") == [&old[..4], &new[4..]].concat());
}

#[test]
fn a_deinterlacer_does_not_mix_the_pictures_of_different_filters() {
    let frames = |chain: &str, changed: &str| {
        let rig = Rig::new(chain).start(GRAY);
        let stripes = Vec::from_iter((0..GRAY_BYTES).map(|at| (at / 16 % 2 * 20) as u8));
        for number in 0..6 {
            if number == 3 {
                assert_eq!(rig.change(changed), None);
            }
            rig.push(timed(gst::Buffer::from_slice(stripes.clone()), number)).unwrap();
        }
        Vec::from_iter(rig.finish().iter().map(bytes_of))
    };
    let [old, new] = ["yadif=2", "negate,yadif=2"].map(|chain| frames(chain, chain));
    assert!(frames("yadif=2", "negate,yadif=2") == [&old[..3], &new[3..]].concat());
}

#[test]
fn a_held_frame_does_not_slip_past_a_filter_that_moves() {
    let rig = Rig::new(&format!("yadif,{}", adding(10))).start(GRAY);
    rig.push_gray([5, 5]);
    assert_eq!(rig.change(&format!("{},yadif", adding(10))), None);
    rig.push_gray([5, 5]);
    assert_eq!(rig.shades(), [15; 4]);
}

#[test]
fn a_filter_keeps_only_its_own_previous_frame() {
    let folder = tempfile::tempdir().unwrap();
    let [delay, brighter] = [("delay.cl", 0), ("brighter.cl", 100)].map(|(name, amount)| {
        let text = format!(
            "#pragma clstream param extra default=0 min=0 max=9\n\
             float4 pixel(Frame f, int x, int y) {{\n\
                 return read_previous(f, x, y) + ({amount} + f.params.extra) / 255.0f;\n\
             }}"
        );
        std::fs::write(folder.path().join(name), text).unwrap();
        format!("kernel={}", folder.path().join(name).display())
    });
    let last_shade = |chain: String, changed: String| {
        let rig = Rig::new(&chain).start(&format!("{GRAY},colorimetry=1:4:0:0"));
        rig.push_gray([20, 30]);
        assert_eq!(rig.change(&changed), None);
        rig.push_gray([40]);
        rig.shades()[2]
    };
    // Filters that change places start afresh, with the current frame as the previous one.
    assert_eq!(last_shade(format!("{delay},{brighter}"), format!("{brighter},{delay}")), 140);
    assert_eq!(last_shade(format!("{brighter},{delay}"), delay.clone()), 120);
    assert_eq!(last_shade(delay.clone(), format!("null,{delay},null")), 30);
    let [plain, more] = [0, 5].map(|extra| format!("{delay}:extra={extra}"));
    assert_eq!(last_shade(format!("{plain},{more}"), format!("{more},{plain}")), 45);
    assert_eq!(last_shade(format!("{plain},{more}"), format!("{more},{more}")), 25);
    assert_eq!(last_shade(delay, brighter), 140);
}
