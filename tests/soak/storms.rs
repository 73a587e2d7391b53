//! Storms of seeks, caps changes and live changes, sent as fast as the pipeline accepts them.

use std::time::Duration;

use fastrand::Rng;
use gst::prelude::*;

use super::process::Usage;
use super::{CAPS, Player, TIMEOUT};

const FRAME_TIME: gst::ClockTime = gst::ClockTime::from_mseconds(40);

type Disturbance = fn(&Player, &mut Rng);

pub fn each_and_all(count: usize) {
    let storms: [(_, &[Disturbance]); 4] = [
        ("seeks", &[seek]),
        ("caps changes", &[change_caps]),
        ("live changes", &[change_chain]),
        ("of each at once", &[seek, change_caps, change_chain]),
    ];
    for (name, disturbances) in storms {
        let source =
            format!("videotestsrc ! capsfilter name=caps caps={CAPS} caps-change-mode=delayed");
        let player = Player::between(&source, 3, "fakesink name=sink");
        player.set_state(gst::State::Playing);
        player.await_frames(1);
        // The OpenCL compiler keeps memory, so each kernel is compiled before the measurement.
        for chain in CHAINS {
            assert_eq!(request(&player, chain), None);
        }
        run_storm(&player, disturbances, 10);
        let before = Usage::now();
        run_storm(&player, disturbances, count);
        before.await_return(&format!("{count} {name}"));
        if name.ends_with("changes") {
            assert_eq!(player.counts()[2], 0, "frames were dropped");
        }
        must_still_seek_exactly(&player);
        player.stop();
    }
}

/// Applies each disturbance `count` times, each kind from its own thread.
fn run_storm(player: &Player, disturbances: &[Disturbance], count: usize) {
    std::thread::scope(|scope| {
        for (seed, disturb) in (0..).zip(disturbances) {
            scope.spawn(move || {
                let mut random = Rng::with_seed(seed);
                for _ in 0..count {
                    disturb(player, &mut random);
                    if random.bool() {
                        player.await_frames(player.counts()[1] + 1);
                    }
                    std::thread::sleep(Duration::from_micros(random.u64(..500)));
                }
            });
        }
    });
    player.await_frames(player.counts()[1] + 10);
}

fn seek(player: &Player, random: &mut Rng) {
    player.pipeline.seek_simple(gst::SeekFlags::FLUSH, FRAME_TIME * random.u64(..1000)).unwrap();
}

fn change_caps(player: &Player, random: &mut Rng) {
    let mut caps: gst::Caps = CAPS.parse().unwrap();
    caps.make_mut().set("width", random.i32(1..=16));
    caps.make_mut().set("height", random.i32(1..=16));
    player.pipeline.by_name("caps").unwrap().set_property("caps", caps);
}

const CHAINS: [&str; 3] = ["", "dilation", "erosion"];

fn change_chain(player: &Player, random: &mut Rng) {
    match CHAINS.get(random.usize(..=CHAINS.len())) {
        Some(chain) => assert_eq!(request(player, chain), None),
        None => assert!(request(player, "erosion=nonsense=1").is_some()),
    }
}

fn request(player: &Player, chain: &str) -> Option<String> {
    player.filter.emit_by_name("change-chain", &[&chain])
}

fn must_still_seek_exactly(player: &Player) {
    let await_preroll = || {
        let (outcome, ..) = player.pipeline.state(gst::ClockTime::try_from(TIMEOUT).unwrap());
        assert_eq!(outcome, Ok(gst::StateChangeSuccess::Success));
    };
    player.set_state(gst::State::Paused);
    await_preroll();
    for target in [FRAME_TIME * 7, FRAME_TIME * 3] {
        player.pipeline.seek_simple(gst::SeekFlags::FLUSH, target).unwrap();
        await_preroll();
        let shown: gst::Sample = player.pipeline.by_name("sink").unwrap().property("last-sample");
        assert_eq!(shown.buffer().unwrap().pts(), Some(target));
    }
}
