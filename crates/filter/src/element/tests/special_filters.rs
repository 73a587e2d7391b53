//! Filters that hold frames back, change the stream, report or fail, each as small as can be.

use std::cell::RefCell;
use std::path::PathBuf;

use gst::prelude::*;
use gst::subclass::prelude::*;
use gst::{BufferFlags, ClockTime, FlowError};
use gst_video::VideoBufferFlags;
use gst_video::prelude::*;
use serde_json::{Value, json};

use super::rig::*;
use crate::chain::Chain;
use crate::element::Element;
use crate::element::planning::Edit;
use crate::filters::{Aspect, Filter};
use crate::format::{Moment, VideoInfo};
use crate::plan::{Fields, Image, Plane};

/// Holds one frame back, and then shows the frame after it twice.
static NEXT_TWICE: Filter = Filter {
    changes: &[Aspect::Rate],
    plan: |_, input, planner| {
        let next = planner.window(input, Fields::Always).next;
        let rate = input.info.rate.map(|rate| rate * 2);
        Ok(Image { info: VideoInfo { rate, interlaced: false, ..input.info }, ..next })
    },
    ..Filter::PLAIN
};

static TOP_HALF: Filter = Filter {
    changes: &[Aspect::Size],
    plan: |_, input, planner| {
        planner.notice("the bottom half is lost");
        let height = input.info.height / 2;
        let planes = vec![Plane { height, ..input.planes[0] }];
        Ok(Image { info: VideoInfo { height, ..input.info }, planes })
    },
    ..Filter::PLAIN
};

static PANICS_AT_FRAME_3: Filter = Filter {
    plan: |_, input, planner| {
        let describe = |_: &[u8], moment: &Moment| {
            assert!(moment.number != 3, "as planned");
            Default::default()
        };
        planner.read_back(input.planes[0], "never", None, describe);
        Ok(input.clone())
    },
    ..Filter::PLAIN
};

thread_local!(static REPORT_FILE: RefCell<PathBuf> = RefCell::default());

static REPORTS_ITS_SHADE: Filter = Filter {
    plan: |_, input, planner| {
        let describe = |bytes: &[u8], _: &Moment| {
            let fields = json!({"shade": bytes[0], "halves": [0.5], "is_odd": bytes[0] % 2 == 1});
            fields.as_object().unwrap().clone()
        };
        let file = REPORT_FILE.with_borrow(PathBuf::clone);
        planner.read_back(input.planes[0], "shade", Some(file), describe);
        Ok(input.clone())
    },
    ..Filter::PLAIN
};

/// A chain's text cannot name these test filters, so the filter is swapped in for a `null`.
fn swap_in(rig: &Rig, filter: &'static Filter) -> anyhow::Result<()> {
    let mut chain = Chain::parse("null")?;
    chain.links[0].filter = filter;
    rig.filter.downcast_ref::<Element>().unwrap().imp().edit_chain(Edit::Chain, |_| Ok(chain))
}

fn rig_with(filter: &'static Filter) -> Rig {
    let rig = Rig::new("");
    swap_in(&rig, filter).unwrap();
    rig
}

#[test]
fn a_filter_can_hold_one_frame_back_and_emit_two() {
    for depth in 1..=4 {
        for count in [1, 2, 3, 100] {
            let rig = rig_with(&NEXT_TWICE).with("depth", depth).start(GRAY);
            rig.push_gray(0..count);
            let expected = (0..count).flat_map(|number| [(number + 1).min(count - 1); 2]);
            assert_eq!(rig.shades(), Vec::from_iter(expected));
            for (number, frame) in (0..).zip(rig.frames()) {
                assert_eq!(
                    (frame.pts(), frame.duration()),
                    (Some(FRAME_TIME / 2 * number), Some(FRAME_TIME / 2))
                );
                assert_eq!(frame.flags().contains(BufferFlags::DISCONT), number == 0);
            }
            assert_eq!(rig.counts(), [count.into(), 2 * u64::from(count), 0]);
        }
    }
}

#[test]
fn a_deinterlacer_clears_the_marks_of_interlacing_and_adds_its_latency() {
    let rig = rig_with(&NEXT_TWICE)
        .start(&format!("{GRAY},interlace-mode=interleaved,field-order=top-field-first"));
    assert_eq!(rig.messages(gst::MessageType::Latency).len(), 1);
    let mut query = gst::query::Latency::new();
    assert!(rig.sink.peer_query(&mut query));
    assert_eq!(query.result().1, FRAME_TIME + ClockTime::from_mseconds(10));

    let mut buffer = gray_frame(0);
    buffer.make_mut().set_video_flags(VideoBufferFlags::INTERLACED | VideoBufferFlags::TFF);
    rig.push(buffer).unwrap();
    assert!(rig.finish().iter().all(|frame| frame.video_flags().is_empty()));
    let caps = rig.output_caps();
    assert_eq!(caps.get("framerate"), Ok(gst::Fraction::new(50, 1)));
    assert_eq!(
        (caps.get("interlace-mode"), caps.has_field("field-order")),
        (Ok("progressive"), false)
    );
}

#[test]
fn a_held_frame_is_given_up_for_new_caps_and_forgotten_at_a_seek() {
    let rig = rig_with(&NEXT_TWICE).start(GRAY);
    rig.push_gray([1]);
    rig.set_caps("video/x-raw,format=GRAY8,width=8,height=16,framerate=25/1");
    rig.push_gray([2]);
    rig.send(gst::event::FlushStart::new());
    rig.send(gst::event::FlushStop::new(true));
    rig.send(segment_from(ClockTime::ZERO));
    rig.push_gray([3]);
    rig.finish();
    assert_eq!(rig.trace()[3..].join(" "), "1 1 caps flush-start flush-stop segment 3 3 eos");
    assert_eq!(rig.counts(), [3, 4, 1]);
}

#[test]
fn a_held_frame_stays_held_through_an_allocation_query_and_a_segments_update() {
    let rig = rig_with(&NEXT_TWICE).start(GRAY);
    rig.push_gray([1]);
    assert!(
        rig.source.peer_query(&mut gst::query::Allocation::new(Some(&GRAY.parse().unwrap()), true))
    );
    rig.send(segment_from(ClockTime::ZERO));
    rig.push_gray([2]);
    assert_eq!(rig.shades(), [2; 4]);
}

#[test]
fn a_change_of_the_outputs_size_or_rate_is_refused() {
    for (filter, reason, shades) in [
        (&TOP_HALF, "size from 16x4 to 16x8", &[5][..]),
        (&NEXT_TWICE, "rate from 50 fps to 25 fps", &[5, 5]),
    ] {
        let rig = rig_with(filter).start(GRAY);
        assert!(rig.change(&adding(10)).unwrap().contains(reason));
        rig.push_gray([5]);
        assert_eq!(rig.shades(), shades);
    }
}

#[test]
fn a_chain_that_changes_the_size_negotiates_the_rest() {
    let rig = rig_with(&TOP_HALF);
    rig.peers(|peers| peers.accepts = "video/x-raw,format=GRAY8,height=4".parse().ok());
    let wanted = rig.source.peer_query_caps(None);
    assert!(wanted.can_intersect(&GRAY.parse::<gst::Caps>().unwrap()), "{wanted}");
    assert_eq!(wanted.structure(0).unwrap().get("format"), Ok("GRAY8"));

    let rig = rig.start(GRAY);
    let notices = rig.messages(gst::MessageType::Element);
    assert_eq!(
        notices[0].structure().unwrap().to_string(),
        r#"clfilter-notice, text=(string)"the\ bottom\ half\ is\ lost";"#
    );
    let mut buffer = gray_frame(1);
    gst_video::VideoRegionOfInterestMeta::add(buffer.make_mut(), "face", (1, 5, 2, 2));
    rig.push(buffer).unwrap();
    rig.await_frames(1);
    assert_eq!(
        (bytes_of(&rig.frames()[0]), rig.frames()[0].iter_meta::<gst::Meta>().count()),
        (vec![1; 16 * 4], 0)
    );

    rig.set_caps("video/x-raw,format=GRAY8,width=8,height=16,framerate=25/1");
    rig.push_gray([2]);
    assert_eq!(bytes_of(&rig.finish()[1]), [2; 4 * 4]);
}

#[test]
fn a_panic_fails_the_stream_and_no_later_frame_leaves() {
    let rig = rig_with(&PANICS_AT_FRAME_3).start(GRAY);
    assert_eq!(rig.push_until_refused(), FlowError::Error);
    assert_eq!(rig.shades(), [0, 1, 2]);
    let errors = rig.errors();
    assert!(errors.len() == 1 && errors[0].message().contains("as planned"), "{errors:?}");
}

#[test]
fn a_live_change_hands_over_the_held_frame() {
    let rig = rig_with(&NEXT_TWICE).start(GRAY);
    rig.push_gray(0..2);
    swap_in(&rig, &NEXT_TWICE).unwrap();
    rig.push_gray(2..4);
    assert_eq!(rig.shades(), [1, 1, 2, 2, 3, 3, 3, 3]);
    let times = rig.frames().into_iter().map(|frame| frame.pts().unwrap());
    assert!(times.eq((0..8).map(|number| FRAME_TIME / 2 * number)));
}

#[test]
fn reports_go_to_the_bus_and_to_a_file_that_changes_do_not_empty() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "{\"pts\":0,\"shade\":9}\n").unwrap();
    REPORT_FILE.set(file.path().into());
    let rig = rig_with(&REPORTS_ITS_SHADE).start(GRAY);
    rig.push_gray([1]);
    assert_eq!(rig.change(""), None);
    rig.push_gray([2]);
    swap_in(&rig, &REPORTS_ITS_SHADE).unwrap();
    rig.push_gray([3]);
    rig.set_caps("video/x-raw,format=GRAY8,width=8,height=16,framerate=25/1");
    rig.push_gray([4]);
    assert_eq!(rig.shades(), [1, 2, 3, 4]);

    let lines = std::fs::read_to_string(&file).unwrap();
    let shade = |line| serde_json::from_str::<Value>(line).unwrap()["shade"].clone();
    assert_eq!(Vec::from_iter(lines.lines().map(shade)), [1, 3, 4]);
    let messages = rig.messages(gst::MessageType::Element);
    let first: gst::Structure = "shade,shade=(gint64)1,halves=<0.5>,is_odd=true".parse().unwrap();
    assert_eq!((messages.len(), messages[0].structure()), (3, Some(&*first)));
}

#[test]
fn a_change_whose_report_cannot_be_written_is_refused() {
    let folder = tempfile::TempDir::new().unwrap();
    REPORT_FILE.set(folder.path().join("missing/report.jsonl"));
    let rig = Rig::new(&adding(10)).start(GRAY);
    let refusal = swap_in(&rig, &REPORTS_ITS_SHADE).unwrap_err().to_string();
    assert!(refusal.contains("cannot write") && refusal.contains("report.jsonl"), "{refusal}");
    rig.push_gray([1]);
    assert_eq!(rig.shades(), [11]);
}

#[test]
fn a_detector_remembers_through_a_live_change_and_reports_at_the_end() {
    let rig = Rig::new("blackdetect@dark=d=0.1").start(GRAY);
    rig.push_gray([1, 2]);
    assert_eq!(rig.change("blackdetect@dark=d=0.05,hflip"), None);
    rig.push_gray([3, 4]);
    rig.finish();
    let messages = rig.messages(gst::MessageType::Element);
    let last = messages.last().unwrap().structure().unwrap();
    assert_eq!((messages.len(), last.name().as_str()), (2, "blackdetect"));
    assert_eq!(last.get("instance"), Ok("blackdetect@dark"));
    assert_eq!((last.get("black_start"), last.get("black_end")), (Ok(0.04), Ok(0.2)));
}
