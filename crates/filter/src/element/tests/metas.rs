//! Region-of-interest metas, and the mask that follows them. Analytics metas need a newer GStreamer, and
//! are in `tests/plugin`.

use gst_video::VideoRegionOfInterestMeta as Roi;

use super::rig::*;
use crate::chain::Chain;
use crate::filters;
use crate::format::{PixelFormat, VideoInfo};

const CAPS: &str = "video/x-raw,format=GRAY8,width=64,height=48,framerate=25/1";

type Pixels = (u32, u32, u32, u32);

const FACE: Pixels = (10, 6, 16, 12);

fn contains((left, top, width, height): Pixels, index: usize) -> bool {
    (left..left + width).contains(&(index as u32 % 64))
        && (top..top + height).contains(&(index as u32 / 64))
}

/// A black frame with a white rectangle under each box.
fn frame(number: u64, boxes: &[(&str, Pixels)]) -> gst::Buffer {
    let shade = |index| if boxes.iter().any(|it| contains(it.1, index)) { 255u8 } else { 0 };
    let mut frame = gst::Buffer::from_mut_slice(Vec::from_iter((0..64 * 48).map(shade)));
    boxes.iter().for_each(|&(label, pixels)| _ = Roi::add(frame.make_mut(), label, pixels));
    timed(frame, number)
}

/// Runs three frames, in which the face moves.
fn run(chain: &str) -> Rig {
    let rig = Rig::new(chain).start(CAPS);
    for number in 0..3 {
        let face = (FACE.0 + 4 * number, FACE.1, FACE.2, FACE.3);
        assert!(rig.push(frame(number.into(), &[("face", face)])).is_ok(), "{:?}", rig.errors());
    }
    rig
}

fn boxes_of(frame: &gst::Buffer) -> Vec<Pixels> {
    frame.iter_meta::<Roi>().map(|roi| roi.rect()).collect()
}

/// The edges of the rectangle around the bright pixels.
fn bright_part(rig: &Rig, frame: &gst::Buffer) -> Option<[u32; 4]> {
    let stride = rig.output_caps().get::<i32>("width").unwrap().cast_unsigned().next_multiple_of(4);
    let bright = (0..).zip(bytes_of(frame)).filter(|it| it.1 > 127);
    let pixels = bright.map(|(at, _)| [at % stride, at / stride, at % stride + 1, at / stride + 1]);
    pixels.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
}

fn warnings(rig: &Rig) -> Vec<String> {
    let text = |message: &gst::Message| match message.view() {
        gst::MessageView::Warning(warning) => warning.error().to_string(),
        _ => unreachable!(),
    };
    rig.messages(gst::MessageType::Warning).iter().map(text).collect()
}

/// Each chain, and by how many pixels resampling may move the edge of the bright part.
const MOVES: &[(&str, u32)] = &[
    ("hflip", 0),
    ("vflip,hflip=enable='eq(n,1)'", 0),
    ("transpose=clock", 0),
    ("transpose=cclock", 0),
    ("transpose=clock_flip", 0),
    ("crop=20:20:16:10,pad=40:40:8:12", 0),
    ("crop=16:16:40:30,pad=64:48:40:30", 0),
    ("crop=32:24:x=n*7:y=n", 0),
    ("scale=32:96", 0),
    ("scale=44:36,hflip", 1),
    ("rotate=0.2+n/2:80:80", 2),
    ("zoompan=z=2:x=8+on:y=3:d=2:s=64x48", 1),
    ("hflip,yadif,vflip", 0),
    ("vflip,fps=50,hflip,reverse", 0),
    ("split[a][b];[a]crop=8:48:0:0[c];[b]vflip[d];[c][d]hstack", 0),
    (
        "color=black:96x64[back];[0]hflip[inset];[back][inset]overlay=x=n*4:y=8:shortest=1,format=gray",
        0,
    ),
    ("geq='p(X,Y)'", 0),
];

#[test]
fn a_box_stays_on_its_pixels() {
    for &(chain, tolerance) in MOVES {
        let rig = run(chain);
        let frames = rig.finish();
        assert!(frames.len() >= 3, "{chain}");
        for frame in &frames {
            let edges =
                Vec::from_iter(boxes_of(frame).iter().map(|&(x, y, w, h)| [x, y, x + w, y + h]));
            let is_right = match (bright_part(&rig, frame), &edges[..]) {
                (None, []) => true,
                (Some(bright), [edges]) => {
                    (0..4).all(|it| bright[it].abs_diff(edges[it]) <= tolerance)
                }
                _ => false,
            };
            assert!(is_right, "{chain}: {edges:?} for {:?}", bright_part(&rig, frame));
        }
    }
}

#[test]
fn a_mask_finds_each_box_at_its_place_in_the_chain() {
    let twice = [("split[a][b];[b]hflip[c];[a][c]vstack", 0), ("tile=2x1", 0)];
    for (chain, _) in MOVES.iter().chain(&twice) {
        // `enable` keeps the mask from being fused with each chain's last kernel, which saves compiling.
        let rig = run(&format!("{chain},mask=roi=face:enable=1"));
        let frames = rig.finish();
        assert!(
            !frames.is_empty() && frames.iter().all(|it| bright_part(&rig, it).is_none()),
            "{chain}"
        );
        assert_eq!(warnings(&rig), [""; 0], "{chain}");
    }
}

#[test]
fn all_of_a_box_survives_the_scaling_that_downstream_asks_for() {
    let rig = Rig::new("hflip");
    rig.peers(|peers| peers.accepts = Some("video/x-raw,width=32".parse().unwrap()));
    let (rig, mut buffer) = (rig.start(CAPS), frame(0, &[]));
    let detection = gst::Structure::builder("detection").field("confidence", 0.5).build();
    let mut roi = Roi::add(buffer.make_mut(), "face", FACE);
    roi.set_id(7);
    roi.set_parent_id(3);
    roi.add_param(detection.clone());
    Roi::add(buffer.make_mut(), "edge", ((-4i32).cast_unsigned(), 40, 8, 100));
    gst_video::VideoCropMeta::add(buffer.make_mut(), (0, 0, 8, 8));
    rig.push(buffer).unwrap();

    let output = rig.finish().remove(0);
    assert_eq!(boxes_of(&output), [(19, 3, 8, 6), (30, 20, 2, 4)]);
    let roi = output.meta::<Roi>().unwrap();
    assert_eq!((roi.roi_type(), roi.id(), roi.parent_id()), ("face", 7, 3));
    assert_eq!(Vec::from_iter(roi.params().map(|it| it.to_owned())), [detection]);
    assert!(output.meta::<gst_video::VideoCropMeta>().is_none(), "it would be wrong");
}

#[test]
fn a_filter_that_cannot_tell_drops_boxes_and_refuses_a_mask_after_it() {
    let rig = run("geq='p(W-X,Y)'");
    let across_planes = "format=yuv420p,geq=lum=0:cb='lum(X,Y)',mask=roi=all,format=gray";
    assert!(rig.change(across_planes).unwrap().contains("Put `mask` before"));
    assert!(rig.change("geq='p(W-X,Y)',yadif,mask=roi=all").unwrap().contains("Put `mask` before"));
    assert!(rig.finish().iter().all(|frame| boxes_of(frame).is_empty()));
    let [warning] = &warnings(&rig)[..] else { panic!() };
    assert!(warning.starts_with("`geq` may put a pixel anywhere"), "{warning}");
}

#[test]
fn boxes_stay_after_a_users_kernel_but_no_mask_relies_on_them() {
    let chain =
        concat!("kernel=", env!("CARGO_MANIFEST_DIR"), "/../../kernels/examples/vignette.cl");
    let rig = run(chain);
    assert!(rig.change(&format!("{chain},mask=roi=all")).unwrap().contains("Put `mask` before"));
    assert_eq!(boxes_of(&rig.finish()[0]), [FACE]);
}

#[test]
fn every_other_filter_knows_where_boxes_are() {
    let input = VideoInfo { rate: Some(25.into()), ..VideoInfo::new(PixelFormat::I420, 640, 480) };
    let mut lost = Vec::new();
    for filter in filters::ALL.iter() {
        let refuses = |example: &&str| {
            let chain = Chain::parse(&format!("{example},mask=roi=all")).ok()?;
            let inputs =
                chain.inputs(crate::chain::Media::Video).into_iter().map(|it| (it, input.into()));
            Some(chain.plan_graph(&inputs.collect()).err()?.to_string().contains("anywhere"))
        };
        lost.extend(
            filter.examples.iter().any(|it| refuses(it) == Some(true)).then_some(filter.name),
        );
    }
    assert_eq!(lost, ["geq"]);
}

#[test]
fn a_mask_hides_the_chosen_boxes_with_their_margin() {
    let rig = Rig::new("mask=0 0 1 1/48:roi=FACE|plate:margin=0.25:color=0x808080").start(CAPS);
    let (car, plate, unnamed) = ((40, 30, 8, 8), (4, 32, 8, 4), (56, 8, 4, 4));
    let mut buffer = frame(0, &[("face", FACE), ("car", car), ("", unnamed)]);
    let label = gst::Structure::builder("detection").field("label", "plate").build();
    Roi::add(buffer.make_mut(), "object", plate).add_param(label);
    rig.push(buffer).unwrap();
    rig.push(frame(1, &[])).unwrap();

    let expected = |hidden: &[Pixels], shown: &[Pixels]| {
        let within = |all: &[Pixels], index| all.iter().any(|&it| contains(it, index));
        let shade = |it| if within(hidden, it) { 128 } else { 255 * u8::from(within(shown, it)) };
        Vec::from_iter((0..64 * 48).map(shade))
    };
    let hidden = [(0, 0, 64, 1), (6, 3, 24, 18), (2, 31, 12, 6), (55, 7, 6, 6)];
    let frames = rig.finish();
    assert!(bytes_of(&frames[0]) == expected(&hidden, &[car]));
    assert!(bytes_of(&frames[1]) == expected(&hidden[..1], &[]));
    assert_eq!(boxes_of(&frames[0]).len(), 4);
}

#[test]
fn a_mask_hides_a_box_also_where_its_picture_has_become_alpha() {
    let rig =
        run("split[a][b];[b]hflip[c];[a][c]alphamerge,mask=roi=face:margin=0.25,alphaextract");
    assert_eq!(bright_part(&rig, &rig.finish()[0]), Some([6, 3, 58, 21]));
}

#[test]
fn boxes_past_the_hundredth_are_filled() {
    let rig = Rig::new("mask=roi=all:mode=pixelate:color=0x404040").start(CAPS);
    // Each box is half white.
    let halves = Vec::from_iter((0..192).map(|it| ("", (it % 16 * 4, it / 16 * 4, 2, 4))));
    let mut buffer = frame(0, &halves);
    buffer.make_mut().iter_meta_mut::<Roi>().for_each(|mut roi| {
        let (x, y, ..) = roi.rect();
        roi.set_rect((x, y, 4, 4));
    });
    rig.push(buffer).unwrap();
    let bytes = bytes_of(&rig.finish()[0]);
    let boxes_with = |shade| bytes.iter().filter(|&&it| it == shade).count() / 16;
    assert_eq!([128, 64].map(boxes_with), [100, 92]);
}

#[test]
fn a_mask_that_matches_nothing_says_so() {
    let rig = run("mask=roi=faces");
    rig.finish();
    let [warning] = &warnings(&rig)[..] else { panic!() };
    assert!(warning.contains("no box in 3 frames") && warning.contains("`face`"), "{warning}");
    assert!(Chain::parse("mask=roi=face|").is_err() && Chain::parse("mask=roi=").is_err());
}
