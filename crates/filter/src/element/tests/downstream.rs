//! The output's size and format, where downstream chooses them.

use gst::FlowError;
use gst::prelude::*;

use super::rig::*;
use crate::chain::Chain;
use crate::element::downstream::Offer;
use crate::element::frame::Format;

const HD: &str = "format=I420,width=1280,height=720,framerate=25/1,pixel-aspect-ratio=1/1";

fn caps(fields: &str) -> gst::Caps {
    gst::init().unwrap();
    format!("video/x-raw,{}", fields.replace(';', ";video/x-raw,")).parse().unwrap()
}

fn accepting(chain: &str, fields: &str) -> Rig {
    let rig = Rig::new(chain);
    rig.peers(|peers| peers.accepts = Some(caps(fields)));
    rig
}

fn renegotiate(rig: &Rig, fields: &str) {
    rig.peers(|peers| peers.accepts = Some(caps(fields)));
    rig.sink.push_event(gst::event::Reconfigure::new());
}

/// The size, format and pixel aspect that a chain's frames get, if any.
fn chosen(input: &str, chain: &str, offer: &str) -> Option<String> {
    let (rig, chain) = (accepting("", offer), Chain::parse(chain).unwrap());
    let model = Format::new(&caps(input)).unwrap();
    let own = chain.plan(&model.info).unwrap().output();
    let offer = Offer::after(&rig.filter.static_pad("src").unwrap());
    offer.choose(&model, &own, chain.fixed(0)).map(|it| format!("{it} {}", it.pixel_aspect))
}

#[test]
fn as_little_is_changed_as_downstream_allows() {
    for (offer, expected) in [
        ("format=RGB,width=640;format=I420", "1280x720 I420 1"),
        ("format=RGB,width=640", "640x360 RGB 1"),
        ("height=180", "320x180 I420 1"),
        ("width=500", "500x282 I420 1"),
        ("width=500,format=RGB", "500x281 RGB 1"),
        ("width=[1,320],height=[1,320]", "320x180 I420 1"),
        ("width=640,height=480", "640x480 I420 4/3"),
        ("width=640,height=640,pixel-aspect-ratio=1/1", "640x640 I420 1"),
        ("pixel-aspect-ratio=2/1", "640x720 I420 2"),
        ("format={GRAY8,RGB,NV12}", "1280x720 NV12 1"),
        ("format=BGRx,width=200,height=100;format=BGRx", "1280x720 BGRx 1"),
        ("format=RGB,colorimetry=sRGB", "1280x720 RGB 1"),
    ] {
        assert_eq!(chosen(HD, "", offer).as_deref(), Some(expected), "{offer}");
    }
    for offer in ["framerate=30/1", "format=v210", "colorimetry=bt2100-pq"] {
        assert_eq!(chosen(HD, "", offer), None, "{offer}");
    }
    let anamorphic = "format=I420,width=720,height=576,pixel-aspect-ratio=64/45";
    assert_eq!(chosen(anamorphic, "", "pixel-aspect-ratio=1/1").unwrap(), "1024x576 I420 1");
}

#[test]
fn only_what_the_chain_leaves_open_follows() {
    let inset = "split[a][b];[b]scale=64:36[c];[a][c]overlay";
    for (chain, offer, expected) in [
        ("scale=320:180", "format=RGB", Some("320x180 RGB 1")),
        ("scale=320:180", "width=640", None),
        ("crop=320:180,hflip", "width=640", None),
        ("format=nv12", "width=640", Some("640x360 NV12 1")),
        ("format=nv12", "format=RGB", None),
        ("transpose", "format=RGB,width=360", Some("360x640 RGB 1")),
        ("chromakey", "format=RGBA", Some("1280x720 RGBA 1")),
        (inset, "width=640", Some("640x360 I420 1")),
    ] {
        assert_eq!(chosen(HD, chain, offer).as_deref(), expected, "{chain} to {offer}");
    }
}

#[test]
fn a_conflict_names_both_sides() {
    let rig = accepting("scale=8:4", "width=32").start(GRAY);
    assert_eq!(rig.push(gray_frame(0)), Err(FlowError::NotNegotiated));
    let error = rig.errors().remove(0);
    assert!(error.matches(gst::LibraryError::Settings));
    for part in ["makes 8x4 GRAY8", "It takes 32x16 GRAY8", "the chain sets its own size"] {
        assert!(error.message().contains(part), "{error}");
    }
}

#[test]
fn a_picture_that_cannot_keep_its_shape_gets_borders() {
    let rig = accepting("", "width=8,height=8,pixel-aspect-ratio=1/1");
    let rig = rig.start(&format!("{GRAY},pixel-aspect-ratio=1/1"));
    rig.push_gray([200]);
    assert_eq!(bytes_of(&rig.finish()[0]), [vec![0; 16], vec![200; 32], vec![0; 16]].concat());
}

#[test]
fn the_matrix_is_converted_for_the_tags_that_downstream_names() {
    let red = |y, u, v| [vec![y; 64], vec![u; 64], vec![v; 64]].concat();
    let rig = accepting("", "colorimetry=bt709");
    let rig = rig.start("video/x-raw,format=Y444,width=8,height=8,framerate=1/1,colorimetry=bt601");
    rig.push(gst::Buffer::from_slice(red(81u8, 90, 240))).unwrap();
    let made = bytes_of(&rig.finish()[0]);
    assert!(made.iter().zip(red(63, 102, 240)).all(|(a, b)| a.abs_diff(b) <= 1), "{made:?}");
    assert_eq!(rig.output_caps().get("colorimetry"), Ok("bt709"));
}

#[test]
fn new_caps_downstream_lose_no_frame_and_no_count() {
    let chain = format!("{}:enable='gte(n,5)'", adding(100));
    let rig = accepting(&chain, "width=16").with("depth", 4).start(GRAY);
    rig.peers(|peers| peers.is_stuck = true);
    rig.push_gray(0..4);
    rig.await_frames(1);
    renegotiate(&rig, "width=8");
    rig.peers(|peers| peers.is_stuck = false);
    rig.push_gray(4..7);
    rig.await_frames(7);
    renegotiate(&rig, "width=[4,64]");
    rig.push_gray([7]);
    let sizes = Vec::from_iter(rig.finish().iter().map(|frame| frame.size()));
    assert_eq!(sizes, [128, 32, 32, 32, 32, 32, 32, 128]);
    let expected = "stream-start caps segment 0 caps 1 2 3 4 105 106 caps 107 eos";
    assert_eq!(rig.trace().join(" "), expected);
}

#[test]
fn a_graph_that_cuts_keeps_its_place_when_downstream_changes() {
    let rig = accepting("trim=start_frame=2", "width=16").start(GRAY);
    rig.push_gray(0..4);
    rig.await_frames(2);
    renegotiate(&rig, "width=8");
    rig.push_gray(4..6);
    rig.finish();
    assert_eq!(rig.trace().join(" "), "stream-start caps segment 2 3 caps 4 5 eos");
}

#[test]
fn a_later_conflict_names_both_sides_too() {
    let rig = accepting("scale=8:4", "width=8").start(GRAY);
    rig.push_gray([0]);
    rig.await_frames(1);
    renegotiate(&rig, "width=32");
    assert_eq!(rig.push_until_refused(), FlowError::Error);
    assert!(rig.errors()[0].message().contains("It takes 32x16 GRAY8"));
}

#[test]
fn a_new_chain_is_adapted_as_the_old_one_was() {
    let rig = accepting("", "width=8").start(GRAY);
    rig.push_gray([1]);
    assert_eq!(rig.change(&adding(10)), None);
    rig.push_gray([2]);
    assert!(rig.change("scale=32:16").unwrap().contains("from 8x4 to 32x16"));
    assert_eq!(Vec::from_iter(rig.finish().iter().map(bytes_of)), [[1; 32], [12; 32]]);
}
