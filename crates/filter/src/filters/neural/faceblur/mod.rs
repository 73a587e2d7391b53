//! `faceblur`.
//!
//! The device finds the faces, holds them and lays out the table that `mask`'s kernels draw from. So
//! a frame never waits for the host, which only reads the boxes back for reports and metas.

mod detector;
mod faces;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use self::detector::{Detector, Kind, Table};
use self::faces::{FACE_FLOATS, Face, GROWTH, MAX_FACES, SAME_FACE};
use super::{MODEL, fixtures, with_model};
use crate::filters::draw::mask::{self, CELLS, COLOUR, Cover, Mode};
use crate::filters::{Filter, Picture, Reference};
use crate::param::{Args, Param};
use crate::plan::{
    Grid, Image, KernelSource, Lanes, PassBuilder, Planner, ReportFields, Sample, float_literal,
};

const SOURCE: KernelSource = KernelSource::File("neural/faces.cl");

const MODE: Param<Mode> = Param::choice("mode", "How to hide a face", "blur", mask::MODES);
const MARGIN: Param<f64> = Param::float(
    "margin",
    "What to add on each side of a face, as a fraction of its width or height",
    0.35,
    0.0..=10.0,
);
const THRESHOLD: Param<f64> = Param::float(
    "threshold",
    "The score from which a face counts; less finds more faces, and more that are none",
    0.5,
    0.05..=0.99,
);
const HOLD: Param<i64> = Param::int(
    "hold",
    "For how many frames a face stays hidden after it was last found",
    15,
    0..=300,
);
const FILE: Param<Option<PathBuf>> =
    Param::output_file("file", "Where to write a line of JSON for each frame");

pub static FACEBLUR: Filter = Filter {
    name: "faceblur",
    about: "Finds faces, and blurs, pixelates or covers them.",
    details: "**The default model finds only faces within about 2 m of the camera**, and every model \
        misses some: read [what each misses](models.md#faceblur), and check the result. It needs the \
        [default models](install.md#models), or `model`. A face is hidden as by [`mask`](#mask), and \
        its box grows while it is held. The input's cover picture is left out of the output.\n\n\
        Each frame gets a region-of-interest meta of the type `face` for each box, without the margin. It \
        also gives an element message named `faceblur` and, with `file`, a line such as \
        `{\"pts\":40000000,\"faces\":[{\"x\":96,\"y\":40,\"width\":64,\"height\":64,\"score\":0.93,\"missed\":0}]}`. \
        `missed` counts the frames for which a face has been held. FFmpeg has no such filter.",
    params: &[&MODE, &MARGIN, &CELLS, &COLOUR, &THRESHOLD, &HOLD, &MODEL, &FILE],
    examples: &[
        "faceblur",
        "faceblur=pixelate:margin=0.5",
        "faceblur=model=yunet.onnx:file=faces.jsonl",
    ],
    hides: true,
    plan,
    reference: Reference::Reports(reference),
    max_error: 1,
    trials: &[
        "faceblur=model=blazeface.onnx:margin=0.13:threshold=0.8:hold=2",
        "faceblur=pixelate:cells=3:model=yunet.onnx:threshold=0.7",
        "faceblur=fill:color=orange:model=blazeface.onnx:threshold=0.9:hold=0",
    ],
    fixtures: &[fixtures::BLAZEFACE, fixtures::YUNET],
    ..Filter::PLAIN
};

fn detector(args: &Args) -> Result<Arc<Detector>> {
    with_model(args, Some("face_detection_short_range.tflite"), (), Detector::new)
}

fn pass<'a>(planner: &'a mut Planner, entry: &str, detector: &Detector) -> PassBuilder<'a> {
    planner
        .pass(&SOURCE, entry)
        .depth(8)
        .lanes(Lanes::One)
        .define("IS_YUNET", u8::from(detector.kind == Kind::YuNet))
        .define("MAX_FACES", MAX_FACES)
        .define("SAME_FACE", float_literal(SAME_FACE))
        .define("GROWTH", float_literal(GROWTH))
        .define("MIN_CELL", float_literal(mask::MIN_CELL))
}

fn plan(args: &Args, input: &Image, planner: &mut Planner) -> Result<Image> {
    let (info, detector) = (input.info, detector(args)?);
    let cover = Cover::new(args, &info, args.get(&MODE))?;
    let thumbnail = detector.thumbnail(&info);
    let [tensor, _] = thumbnail.plan(input, planner);
    let tables = Table::ALL
        .map(|it| planner.plane(detector.columns(it) * detector.anchors.len(), 1, Sample::F32));
    let mut filled = [0; 4];
    let outputs =
        detector.networks.graph.outputs.iter().zip(detector.tables()).map(|(output, table)| {
            let start = filled[table as usize];
            filled[table as usize] += output.values();
            tables[table as usize].cropped(start, 0, output.values(), 1)
        });
    detector.networks.run(planner, tensor, &Vec::from_iter(outputs));

    let [classes, objects, boxes, _] = tables;
    let faces = planner.state(FACE_FLOATS, 1 + MAX_FACES, Sample::F32);
    planner.keep_across_caps(faces);
    pass(planner, "track_faces", &detector)
        .grid(Grid::Groups { count: [1, 1], size: [1, 1] })
        .output(faces.next)
        .input(faces.previous)
        .fresh(faces)
        .inputs(&[classes, if detector.kind == Kind::YuNet { objects } else { classes }, boxes])
        .table(&detector.anchors)
        .value(thumbnail.filled.map(|it| it as f32))
        .float(args.get(&THRESHOLD))
        .int(args.get(&HOLD))
        .run();
    planner.find_boxes(
        faces.next,
        "faceblur",
        args.get(&FILE),
        move |bytes, moment| faces::report(&faces::read(bytes), &info, moment),
        |bytes| faces::read(bytes).iter().map(Face::detection).collect(),
    );

    let layout = cover.layout(&[]);
    let table = planner.plane(layout.capacity(MAX_FACES), 1, Sample::I32);
    pass(planner, "lay_out_faces", &detector)
        .grid(Grid::Groups { count: [1, 1], size: [256, 1] })
        .output(table)
        .input(faces.next)
        .value([info.width, info.height, layout.unit[0], layout.unit[1]].map(|it| it as i32))
        .float(args.get(&MARGIN))
        .int(cover.cells)
        .int(cover.measured(MAX_FACES))
        .run();
    Ok(cover.plan(input, MAX_FACES, &|pass| pass.input(table), planner))
}

fn reference(args: &Args, clip: &[Picture]) -> Result<(Vec<Picture>, Vec<ReportFields>)> {
    let (info, detector) = (clip[0].info, detector(args)?);
    let (cover, thumbnail) = (Cover::new(args, &info, args.get(&MODE))?, detector.thumbnail(&info));
    let mut faces = Vec::new();
    let frame = |input: &Picture| {
        let candidates = detector.candidates(&thumbnail.reference(input).0, thumbnail.filled);
        let likely = candidates.into_iter().filter(|&(score, _)| score >= args.get(&THRESHOLD));
        faces = faces::track(likely, &faces, args.get(&HOLD) as u32);
        let boxes = Vec::from_iter(faces.iter().map(|face| face.hidden(args.get(&MARGIN))));
        (cover.reference(input, &cover.layout(&boxes)), faces::report(&faces, &info, &input.moment))
    };
    Ok(clip.iter().map(frame).unzip())
}
