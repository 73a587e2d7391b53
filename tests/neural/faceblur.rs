//! `faceblur`, mostly with a stand-in for YuNet that takes each white cell for a face.

use clstream_filter::neural::{Attribute, Writer};
use gst::prelude::*;
use gst_video::VideoRegionOfInterestMeta as Roi;
use serde_json::{Value, json};

use super::saved;
use crate::filters::video::{Shape, Video};

const SHAPE: Shape = ("gray", 256, 128);

/// A cell is 8 of the model's pixels, and 16 of the frame's. Its box is the cell itself.
fn faceblur(options: &str) -> String {
    let mut writer = Writer::default();
    let input = writer.input(&[1, 3, 128, 128]);
    let heads: [&[f32]; 4] = [&[0.0], &[0.0], &[0.5, 0.5, 0.0, 0.0], &[0.0; 10]];
    let mut table = |bias: &[f32], stride: i64| {
        let (columns, window) = (
            bias.len() as i64,
            ["kernel_shape", "strides"].map(|it| Attribute::ints(it, &[stride; 2])),
        );
        let gain = if columns == 1 && stride == 8 { 1.0 / 765.0 } else { 0.0 };
        let cells = writer.node("AveragePool", &[&input], window.into());
        let inputs = [
            cells,
            writer.floats(&[columns, 3, 1, 1], vec![gain; 3 * bias.len()]),
            writer.floats(&[columns], bias.to_vec()),
        ];
        let values = writer.node("Conv", &inputs, vec![]);
        writer.transpose(&values, [0, 2, 3, 1])
    };
    let outputs = heads.map(|bias| [8, 16, 32].map(|stride| table(bias, stride)));
    format!(
        "faceblur=model={}:{options}",
        saved("white.onnx", &writer.file(outputs.as_flattened()))
    )
}

/// A dark gray clip in which the cell from (64, 32) on is white in the chosen frames.
fn clip(frames: usize, is_shown: impl Fn(usize) -> bool) -> Video {
    Video::from_fn(SHAPE, frames, |frame, _, x, y| {
        if is_shown(frame) && (x / 16, y / 16) == (4, 2) { 255 } else { 40 }
    })
}

/// The edges of the black rectangle in each frame.
fn covered(video: &Video) -> Vec<Option<[usize; 4]>> {
    let bounds = |values: &[i32]| {
        let (first, last) =
            (values.iter().position(|&it| it == 0)?, values.iter().rposition(|&it| it == 0)?);
        Some([first % SHAPE.1, first / SHAPE.1, last % SHAPE.1 + 1, last / SHAPE.1 + 1])
    };
    video.frames.iter().map(|frame| bounds(&frame[0].values)).collect()
}

fn reported(input: &Video, chain: &str) -> (Video, Vec<Value>) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("faces.jsonl");
    let output = input.ours(&format!("{chain}:file={}", file.display()));
    let lines = std::fs::read_to_string(file).unwrap();
    (
        output,
        lines
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap()["faces"].take())
            .collect(),
    )
}

#[test]
fn a_face_is_covered_with_its_margin_and_held_while_it_is_missed() {
    let input = clip(7, |frame| [1, 3].contains(&frame));
    let (output, faces) = reported(&input, &faceblur("mode=fill:margin=0.25:hold=2"));
    let (found, held) = (Some([60, 28, 84, 52]), Some([59, 27, 85, 53]));
    assert_eq!(covered(&output), [None, found, held, found, held, held, None]);
    let face = |missed: u8| {
        json!([{
            "x": 64, "y": 32, "width": 16, "height": 16, "score": 0.95, "missed": missed
        }])
    };
    assert_eq!(faces, [json!([]), face(0), face(1), face(0), face(1), face(2), json!([])]);
}

#[test]
fn with_too_many_faces_the_whole_picture_is_hidden() {
    let crowd = |height| Video::from_fn(("gray", 256, height), 1, |_, _, _, _| 255);
    assert_eq!(reported(&crowd(128), &faceblur("mode=fill")).1[0].as_array().unwrap().len(), 128);
    let (output, faces) = reported(&crowd(256), &faceblur("mode=fill:margin=0"));
    assert_eq!(
        faces,
        [json!([{"x": 0, "y": 0, "width": 256, "height": 256, "score": 1.0, "missed": 0}])]
    );
    assert!(output.frames[0][0].values.iter().all(|&it| it == 0));
}

/// `clfilter` in a pipeline that the test feeds.
struct Element {
    pipeline: gst::Pipeline,
    frames: u64,
}

impl Element {
    fn new(chain: &str) -> Self {
        clstream::register().unwrap();
        let text =
            "appsrc name=in format=time ! clfilter name=filter ! appsink name=out sync=false";
        let element =
            Self { pipeline: gst::parse::launch(text).unwrap().downcast().unwrap(), frames: 0 };
        element.set_chain(chain);
        element.pipeline.set_state(gst::State::Playing).unwrap();
        element
    }

    fn part<T: IsA<gst::Element>>(&self, name: &str) -> T {
        self.pipeline.by_name(name).unwrap().downcast().unwrap()
    }

    fn set_chain(&self, chain: &str) {
        self.part::<gst::Element>("filter").set_property("chain", chain);
    }

    fn push(&mut self, video: &Video) {
        let (_, width, height) = video.shape;
        let caps = format!("video/x-raw,format=GRAY8,width={width},height={height},framerate=25/1");
        for frame in &video.frames {
            let mut buffer = gst::Buffer::from_mut_slice(Vec::from_iter(
                frame[0].values.iter().map(|&it| it as u8),
            ));
            buffer.make_mut().set_pts(gst::ClockTime::from_mseconds(40 * self.frames));
            self.frames += 1;
            let sample =
                gst::Sample::builder().buffer(&buffer).caps(&caps.parse().unwrap()).build();
            self.part::<gst_app::AppSrc>("in").push_sample(&sample).unwrap();
        }
    }

    /// The metas of the next frame.
    fn pull(&self) -> String {
        let describe = |roi: gst::MetaRef<Roi>| {
            let confidence: f64 = roi.param("detection").unwrap().get("confidence").unwrap();
            format!("{} {:?} {confidence:.2}", roi.roi_type(), roi.rect())
        };
        let sample =
            self.part::<gst_app::AppSink>("out").try_pull_sample(gst::ClockTime::from_seconds(300));
        sample.unwrap().buffer().unwrap().iter_meta().map(describe).collect()
    }
}

impl Drop for Element {
    fn drop(&mut self) {
        self.pipeline.set_state(gst::State::Null).unwrap();
    }
}

#[test]
fn the_boxes_become_metas_that_follow_later_filters() {
    let mut element = Element::new(&format!(
        "{},hflip,reverse,scale=128:64",
        faceblur("hold=0:enable='not(eq(n,2))'")
    ));
    element.push(&clip(4, |frame| frame > 0));
    element.part::<gst_app::AppSrc>("in").end_of_stream().unwrap();
    let face = "face (88, 16, 8, 8) 0.95";
    assert_eq!([(); 4].map(|()| element.pull()), [face, "", face, ""]);
}

#[test]
fn a_face_is_held_through_a_change_of_model_and_of_size() {
    let mut element = Element::new(&faceblur("hold=5"));
    element.push(&clip(1, |_| true));
    assert_eq!(element.pull(), "face (64, 32, 16, 16) 0.95");
    element.set_chain("faceblur=hold=5");
    element.push(&clip(1, |_| false));
    assert_eq!(element.pull(), "face (64, 32, 16, 16) 0.95");
    element.push(&Video::from_fn(("gray", 128, 64), 1, |_, _, _, _| 40));
    assert_eq!(element.pull(), "face (32, 16, 8, 8) 0.95");
}

/// A head and shoulders made of ellipses, which the default models take for a person.
pub fn portrait() -> Video {
    let (skin, dark) = ([205, 155, 125], [45, 30, 25]);
    let ellipses = [
        ([160, 260, 105, 85], [40, 60, 110]),
        ([160, 165, 22, 30], [180, 130, 105]),
        ([160, 85, 52, 60], dark),
        ([160, 105, 44, 58], skin),
        ([142, 83, 13, 3], dark),
        ([178, 83, 13, 3], dark),
        ([142, 95, 10, 5], [240; 3]),
        ([178, 95, 10, 5], [240; 3]),
        ([142, 95, 5, 5], dark),
        ([178, 95, 5, 5], dark),
        ([160, 119, 9, 4], [165, 110, 90]),
        ([160, 137, 17, 5], [160, 70, 70]),
    ];
    Video::from_fn(("rgb24", 320, 240), 1, |_, component, x, y| {
        let is_inside =
            |[cx, cy, rx, ry]: [f64; 4]| ((x as f64 - cx) / rx).hypot((y as f64 - cy) / ry) < 1.0;
        ellipses
            .iter()
            .rfind(|it| is_inside(it.0.map(f64::from)))
            .map_or(200 - y as i32 / 8, |it| it.1[component])
    })
}

#[test]
fn the_default_model_finds_a_drawn_face() {
    let (output, faces) = reported(&portrait(), "faceblur=fill");
    assert_eq!(faces[0].as_array().unwrap().len(), 1);
    let is_black = |(x, y)| output.frames[0].iter().all(|plane| plane.at(x, y) == 0);
    assert!([(116, 105), (204, 105), (160, 65), (160, 163)].into_iter().all(is_black), "{faces:?}");
    assert!(![(60, 105), (260, 105), (160, 230)].into_iter().any(is_black), "{faces:?}");
}
