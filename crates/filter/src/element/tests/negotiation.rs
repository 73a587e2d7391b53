//! Caps, on their way through and back.

use gst::FlowError;
use gst::prelude::*;

use super::rig::*;
use crate::element::{output_caps, video_info};
use crate::format::{
    Colour, Fraction, Matrix, PixelFormat, Primaries, Range, Siting, Transfer, VideoInfo,
};

const HDR: &str = "format=P010_10LE,width=64,height=64,colorimetry=bt2100-pq,\
    mastering-display-info=(string)35400:14600:8500:39850:6550:2300:15635:16450:40000000:50";

fn caps(fields: &str) -> gst::Caps {
    gst::init().unwrap();
    format!("video/x-raw,{fields}").parse().unwrap()
}

fn info(fields: &str) -> VideoInfo {
    video_info(&caps(fields)).unwrap()
}

/// The output's caps, for a chain that does `change`.
fn after(fields: &str, change: impl FnOnce(&mut VideoInfo)) -> gst::Structure {
    let (input, mut output) = (info(fields), info(fields));
    change(&mut output);
    output_caps(&caps(fields), &input, &output).unwrap().structure(0).unwrap().to_owned()
}

fn text<'a>(fields: &'a gst::Structure, key: &str) -> Option<&'a str> {
    fields.get(key).ok()
}

#[test]
fn new_caps_follow_the_old_frames() {
    let rig = Rig::new(&adding(10)).with("depth", 4).start(GRAY);
    rig.push_gray(0..3);
    rig.set_caps(GRAY);
    rig.push_gray([3]);
    rig.set_caps("video/x-raw,format=GRAY8,width=32,height=32,framerate=25/1,custom=(int)7");
    rig.push(gst::Buffer::from_slice([4; 32 * 32])).unwrap();
    assert_eq!(rig.finish().last().map(bytes_of), Some(vec![14; 32 * 32]));
    assert_eq!(rig.trace().join(" "), "stream-start caps segment 10 11 12 13 caps 14 eos");
    assert_eq!(["width", "custom"].map(|key| rig.output_caps().get(key)), [Ok(32), Ok(7)]);
}

#[test]
fn upstream_is_asked_for_what_downstream_takes() {
    let rig = Rig::new("erosion");
    rig.peers(|peers| peers.accepts = Some(caps("format={v210,NV12},width=64")));
    let wanted = rig.source.peer_query_caps(None);
    let direct = caps("format=NV12,width=64");
    assert!(wanted.structure(0).unwrap().is_subset(direct.structure(0).unwrap()), "{wanted}");
    let wanted = rig.source.peer_query_caps(Some(&caps("format={RGB,NV12}")));
    assert!(!wanted.is_empty() && wanted.is_subset(&direct), "{wanted}");
    let accepts = |fields| {
        rig.source.peer_query_accept_caps(&caps(&format!("{fields},height=8,framerate=1/1")))
    };
    assert_eq!(
        ["format=NV12,width=64", "format=NV12,width=32", "format=v210,width=64"].map(accepts),
        [true, true, false]
    );
}

#[test]
fn separate_fields_are_refused_with_the_fix() {
    let rig = Rig::new("").start(&format!("{GRAY},interlace-mode=fields"));
    assert_eq!(rig.push(gray_frame(0)), Err(FlowError::NotNegotiated));
    assert!(rig.errors()[0].message().contains("add `deinterlace`"));
}

#[test]
fn caps_are_read() {
    let fields = "format=NV12,width=720,height=576,framerate=30000/1001,pixel-aspect-ratio=16/11,\
        interlace-mode=mixed,colorimetry=(string)1:3:7:11,chroma-site=jpeg";
    let colour = Colour {
        range: Range::Full,
        matrix: Matrix::Bt709,
        primaries: Primaries::DisplayP3,
        transfer: Transfer::Srgb,
        siting: Siting::CENTRE,
        peak_nits: None,
    };
    let (pixel_aspect, rate) = (Fraction::new(16, 11), Some(Fraction::new(30000, 1001)));
    let plain = VideoInfo::new(PixelFormat::NV12, 720, 576);
    assert_eq!(info(fields), VideoInfo { colour, pixel_aspect, rate, interlaced: true, ..plain });
    assert_eq!(
        info("format=NV12,width=720,height=576,framerate=0/1,colorimetry=(string)0:0:0:0"),
        plain
    );
}

#[test]
fn the_peak_is_the_contents_or_else_the_displays() {
    let peak = |level: &str| info(&format!("{HDR}{level}")).colour.peak_nits;
    let levels = ["", ",content-light-level=(string)0:0", ",content-light-level=(string)1200:400"];
    assert_eq!(levels.map(peak), [Some(4000), Some(4000), Some(1200)]);
}

#[test]
fn untagged_input_is_tagged_by_its_own_size() {
    let to_360 =
        after("format=I420,width=1280,height=720", |it| (it.width, it.height) = (640, 360));
    assert_eq!(
        ["colorimetry", "chroma-site"].map(|key| text(&to_360, key)),
        [Some("bt709"), Some("mpeg2")]
    );
    let to_720 =
        after("format=I420,width=640,height=360", |it| (it.width, it.height) = (1280, 720));
    assert_eq!(text(&to_720, "colorimetry"), Some("bt601"));
}

#[test]
fn tags_that_the_chain_leaves_alone_keep_their_names() {
    for tags in
        ["bt601", "bt709", "bt2020", "bt2020-10", "bt2100-hlg", "smpte240m", "1:4:7:1", "1:4:0:0"]
    {
        let fields = format!("format=I420,width=8,height=8,colorimetry=(string){tags}");
        assert_eq!(text(&after(&fields, |_| ()), "colorimetry"), Some(tags));
    }
}

#[test]
fn hdr_fields_go_when_the_picture_becomes_sdr() {
    assert!(after(HDR, |it| it.width = 32).has_field("mastering-display-info"));
    let sdr = after(HDR, |it| {
        it.colour = Colour { peak_nits: it.colour.peak_nits, ..Colour::guess(it.format, 1080) }
    });
    assert_eq!(
        ["colorimetry", "mastering-display-info"].map(|key| text(&sdr, key)),
        [Some("bt709"), None]
    );
}

#[test]
fn rgb_made_from_yuv_has_no_chroma_site() {
    let rgb = after("format=I420,width=8,height=8,colorimetry=bt709,chroma-site=mpeg2", |it| {
        *it = VideoInfo::new(PixelFormat::RGBA, 8, 8);
    });
    assert_eq!(
        ["format", "colorimetry", "chroma-site"].map(|key| text(&rgb, key)),
        [Some("RGBA"), Some("sRGB"), None]
    );
}
