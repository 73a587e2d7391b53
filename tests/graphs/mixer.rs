//! The elements with graphs, in an application's pipeline.

use gst::ClockTime;
use gst::prelude::*;
use gst_app::AppSink;

const GRAY: &str = "video/x-raw,format=GRAY8,width=8,height=8";

/// Only a test that has hung waits this long.
const TIMEOUT: ClockTime = ClockTime::from_seconds(120);

struct Playing(gst::Pipeline);

/// A frame's time in milliseconds, and its first and last samples.
type Shown = (u64, u8, u8);

impl Playing {
    fn new(description: &str, state: gst::State) -> Self {
        clstream::register().unwrap();
        let pipeline: gst::Pipeline = gst::parse::launch(description).unwrap().downcast().unwrap();
        pipeline.set_state(state).unwrap();
        Self(pipeline)
    }

    fn element(&self, name: &str) -> gst::Element {
        self.0.by_name(name).unwrap()
    }

    fn next(&self, sink: &str) -> Option<Shown> {
        let sink: AppSink = self.element(sink).downcast().unwrap();
        let sample = sink.try_pull_sample(TIMEOUT);
        assert!(
            sample.is_some() || sink.is_eos(),
            "{:?}",
            self.0.bus().unwrap().pop_filtered(&[gst::MessageType::Error])
        );
        let buffer = sample?.buffer_owned()?;
        let bytes = buffer.map_readable().unwrap();
        Some((buffer.pts()?.mseconds(), bytes[0], bytes[bytes.len() - 1]))
    }

    fn rest(&self, sink: &str) -> Vec<Shown> {
        std::iter::from_fn(|| self.next(sink)).collect()
    }
}

impl Drop for Playing {
    fn drop(&mut self) {
        self.0.set_state(gst::State::Null).unwrap();
    }
}

/// A seekable source at 10 frames a second, each of whose samples is ten times its time in seconds.
fn counter(properties: &str) -> String {
    format!(
        "videotestsrc {properties} ! {GRAY},framerate=10/1 ! clfilter chain=\"split,blend=all_expr=T*10\""
    )
}

#[test]
fn a_seek_moves_every_input_and_output() {
    let (source, graph) = (counter(""), "[1]negate[b];[0][b]hstack,split[a][c];[c]hflip");
    let playing = Playing::new(
        &format!(
            "clmixer name=m chain=\"{graph}\" {source} ! m. {source} ! m. m.src ! queue ! appsink name=one sync=false max-buffers=1 m.src_1 ! queue ! appsink name=two sync=false max-buffers=50"
        ),
        gst::State::Paused,
    );
    for start in [30, 5, 12] {
        assert!(playing.0.state(TIMEOUT).0.is_ok());
        let [from, to] = [start, start + 3].map(|tenths| ClockTime::from_mseconds(100 * tenths));
        playing
            .0
            .seek(1.0, gst::SeekFlags::FLUSH, gst::SeekType::Set, from, gst::SeekType::Set, to)
            .unwrap();
        playing.0.set_state(gst::State::Playing).unwrap();
        let expected =
            Vec::from_iter((start..start + 3).map(|it| (100 * it, it as u8, 255 - it as u8)));
        assert_eq!(playing.rest("one")[..3], expected);
        assert_eq!(
            playing.rest("two")[..3],
            Vec::from_iter(expected.iter().map(|&(time, a, b)| (time, b, a)))
        );
    }
}

#[test]
fn a_seek_past_one_inputs_end_shows_the_other() {
    let folder = super::folder();
    let file = |name| {
        format!("filesrc location={} ! qtdemux ! avdec_h264 ! m.", folder.path(name).display())
    };
    let description = format!(
        "clmixer name=m chain=hstack ! appsink name=out sync=false {} {}",
        file("c.mp4"),
        file("a.mp4")
    );
    let playing = Playing::new(&description, gst::State::Paused);
    assert!(playing.0.state(TIMEOUT).0.is_ok());
    playing
        .0
        .seek_simple(
            gst::SeekFlags::FLUSH | gst::SeekFlags::ACCURATE,
            ClockTime::from_mseconds(880),
        )
        .unwrap();
    playing.0.set_state(gst::State::Playing).unwrap();
    let shown =
        Vec::from_iter(playing.rest("out").into_iter().map(|(time, first, _)| (time, first)));
    assert_eq!(shown, [(880, 16), (920, 16), (960, 16)]);
}

#[test]
fn a_flush_of_one_input_leaves_the_others_running() {
    let source = counter("num-buffers=20");
    let description = format!(
        "clmixer name=m chain=overlay ! appsink name=out sync=false max-buffers=1 {source} ! m. videotestsrc ! {GRAY},framerate=10/1 ! m."
    );
    let playing = Playing::new(
        &description.replace("overlay", "overlay=4:4:shortest=1"),
        gst::State::Playing,
    );
    playing.next("out").unwrap();
    let (flags, set, none) = (gst::SeekFlags::FLUSH, gst::SeekType::Set, gst::SeekType::None);
    let seek = gst::event::Seek::new(1.0, flags, set, ClockTime::ZERO, none, ClockTime::ZERO);
    let pad = playing.element("m").static_pad("sink_1").unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| assert!(pad.push_event(seek)));
        assert!(playing.rest("out").iter().map(|it| it.1).eq(1..20));
    });
}

#[test]
fn a_graph_that_moves_frames_seeks_only_to_its_start() {
    for element in ["clfilter", "clmixer"] {
        let description = format!(
            "{} ! {element} chain=trim=end=0.3,setpts=2*PTS ! appsink name=out sync=false",
            counter("")
        );
        let playing = Playing::new(&description, gst::State::Paused);
        assert!(playing.0.state(TIMEOUT).0.is_ok());
        assert_eq!(playing.0.query_duration(), Some(ClockTime::from_mseconds(600)));
        let seek = |time| {
            playing.0.seek_simple(gst::SeekFlags::FLUSH, ClockTime::from_mseconds(time)).is_ok()
        };
        assert_eq!([seek(200), seek(0)], [false, true]);
        playing.0.set_state(gst::State::Playing).unwrap();
        assert_eq!(playing.rest("out"), [(0, 0, 0), (200, 1, 1), (400, 2, 2)]);
    }
}

#[test]
fn an_output_that_ends_early_or_starts_late_holds_up_no_other() {
    for (graph, other) in
        [("split", "identity eos-after=3 !"), ("split[a][b];[a]trim=start=9[x];[b]null[y]", "")]
    {
        let description = format!(
            "{} ! clmixer name=m chain=\"{graph}\" m.src ! queue ! {other} fakesink m.src_1 ! queue ! appsink name=out sync=false",
            counter("num-buffers=40")
        );
        assert_eq!(
            Playing::new(&description, gst::State::Playing).rest("out").len(),
            40,
            "{graph}"
        );
    }
}

#[test]
fn a_live_branch_that_leaves_frames_out_holds_up_no_other() {
    let live = format!("videotestsrc is-live=true pattern=white ! {GRAY},framerate=20/1");
    let description = format!(
        "clmixer name=m chain=\"[1]select=not(n)[once];[0][once]hstack\" ! appsink name=out sync=false {live} ! m. {live} ! m."
    );
    let playing = Playing::new(&description, gst::State::Playing);
    let times = Vec::from_iter((0..5).map(|_| playing.next("out").unwrap().0));
    assert!(times.is_sorted_by(|a, b| a < b), "{times:?}");
}

#[test]
fn a_change_loses_no_frame_that_waits_for_a_slower_branch() {
    let graph =
        |filter| format!("split[a][b];[b]select=not(n)[once];[a]{filter}[c];[c][once]overlay=4:4");
    let description = format!(
        "{} ! identity name=gate ! clfilter name=f chain=\"{}\" ! appsink name=out sync=false",
        counter("num-buffers=20"),
        graph("hflip")
    );
    let playing = Playing::new(&description, gst::State::Ready);
    let filter = playing.element("f");
    playing.element("gate").connect("handoff", false, move |values| {
        if values[1].get::<gst::Buffer>().unwrap().pts() == Some(ClockTime::SECOND) {
            assert_eq!(
                filter.emit_by_name::<Option<String>>("change-chain", &[&graph("vflip")]),
                None
            );
        }
        None
    });
    playing.0.set_state(gst::State::Playing).unwrap();
    assert_eq!(Vec::from_iter(playing.rest("out").iter().map(|it| it.1)), Vec::from_iter(0..20));
}

#[test]
fn a_change_that_would_miss_a_held_picture_is_refused() {
    let graph = |before, after| {
        format!("eq=brightness={before},loop=-1:1,trim=end=999,eq=brightness={after}")
    };
    let description = format!(
        "{} ! clfilter name=f chain=\"{}\" ! appsink name=out sync=false max-buffers=1",
        counter(""),
        graph(0.1, 0.1)
    );
    let playing = Playing::new(&description, gst::State::Playing);
    playing.next("out").unwrap();
    let change = |graph: String| {
        playing.element("f").emit_by_name::<Option<String>>("change-chain", &[&graph])
    };
    assert!(change(graph(0.5, 0.1)).unwrap().contains("needs a restart"));
    assert_eq!(change(graph(0.1, 0.5)), None);
    assert!(std::iter::from_fn(|| playing.next("out")).any(|it| it.1 > 100));
}

#[test]
fn the_stream_ends_with_the_longest_input_or_the_shortest() {
    let (long, short) = (counter("num-buffers=4"), counter("num-buffers=2"));
    for (graph, expected) in [
        ("hstack", &[(0, 0, 0), (100, 1, 1), (200, 2, 1), (300, 3, 1)][..]),
        ("hstack=shortest=1", &[(0, 0, 0), (100, 1, 1)]),
        ("[1][0]concat,trim=end_frame=4", &[(0, 0, 0), (100, 1, 1), (200, 0, 0), (300, 1, 1)]),
    ] {
        let description = format!(
            "clmixer name=m chain=\"{graph}\" ! appsink name=out sync=false {long} ! m. {short} ! m."
        );
        assert_eq!(
            Playing::new(&description, gst::State::Playing).rest("out"),
            expected,
            "{graph}"
        );
    }
}

#[test]
fn clfilter_takes_a_graph_and_ends_an_endless_source() {
    let graph = "split[a][b];[b]reverse[c];[a][c]hstack";
    let description = format!(
        "{} ! clfilter chain=\"trim=end=0.3,{graph},setpts=2*PTS\" ! appsink name=out sync=false",
        counter("")
    );
    assert_eq!(
        Playing::new(&description, gst::State::Playing).rest("out"),
        [(0, 0, 2), (200, 1, 1), (400, 2, 0)]
    );
}

#[test]
fn a_live_input_that_stops_is_held_then_black_and_rejoins() {
    let live = format!("videotestsrc is-live=true pattern=white ! {GRAY},framerate=20/1");
    let description = format!(
        "clmixer name=m chain=hstack latency=200000000 ! appsink name=out sync=false {live} ! m. {live} ! valve name=valve drop=true ! m."
    );
    let playing = Playing::new(&description, gst::State::Playing);
    let until = |is_white: bool| {
        std::iter::from_fn(|| playing.next("out")).find(|it| (it.2 > 128) == is_white).unwrap()
    };
    assert!(matches!(playing.next("out"), Some((_, 200.., ..50))));
    let mut query = gst::query::Latency::new();
    assert!(playing.element("m").static_pad("src").unwrap().query(&mut query));
    assert!(
        matches!(query.result(), (true, latency, _) if (250..400).contains(&latency.mseconds())),
        "{query:?}"
    );

    playing.element("valve").set_property("drop", false);
    let (joined, ..) = until(true);
    playing.element("valve").set_property("drop", true);
    let (lost, first, _) = until(false);
    assert!(
        first > 128 && lost >= joined + 1000,
        "it was lost at {lost} ms, after joining at {joined}"
    );
    playing.element("valve").set_property("drop", false);
    until(true);
}

#[test]
fn an_input_may_be_linked_after_the_others_have_begun() {
    let source = counter("num-buffers=3");
    let description =
        format!("clmixer name=m chain=hstack ! appsink name=out sync=false {source} ! m.");
    let playing = Playing::new(&description, gst::State::Playing);
    std::thread::sleep(std::time::Duration::from_millis(500));
    let late = gst::parse::bin_from_description(&format!("{source} ! queue"), true).unwrap();
    playing.0.add(&late).unwrap();
    late.link(&playing.element("m")).unwrap();
    late.sync_state_with_parent().unwrap();
    assert_eq!(playing.rest("out"), [(0, 0, 0), (100, 1, 1), (200, 2, 2)]);
}

#[test]
fn a_running_graph_is_changed_with_its_still_picture_in_place() {
    let still = format!("videotestsrc num-buffers=1 pattern=black ! {GRAY},framerate=0/1");
    let description = format!(
        "clmixer name=m chain=overlay=4:4 ! appsink name=out sync=false max-buffers=1 {} ! m. {still} ! m.",
        counter("num-buffers=60")
    );
    let playing = Playing::new(&description, gst::State::Playing);
    let change = |graph: &str| {
        playing.element("m").emit_by_name::<Option<String>>("change-chain", &[&graph])
    };
    let mut frames = Vec::from_iter((0..3).flat_map(|_| playing.next("out")));
    let black = frames[0].2;
    assert!(change("hstack").unwrap().contains("size from 8x8 to 16x8"));
    assert!(change("overlay,trim=end=9").unwrap().contains("needs a restart"));
    assert_eq!(change("[1]negate,scale=6:6[b];[0][b]overlay=2:2"), None);
    frames.extend(playing.rest("out"));
    assert!(
        frames
            .iter()
            .map(|&(time, first, _)| (time, first))
            .eq((0..60).map(|it| (100 * it, it as u8))),
        "{frames:?}"
    );
    let mut corners = Vec::from_iter(frames.iter().map(|it| it.2));
    corners.dedup();
    assert_eq!(corners, [black, 255 - black]);
}
