//! Models that are damaged, unsupported or too large.

use std::sync::LazyLock;

use clstream_filter::neural::{Attribute, Model, Networks, Tiling, Writer};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{DEFAULT_MODELS, default_model, generated, generated_in, saved};
use crate::filters::video::Video;
use crate::support::{Run, clstream};

/// Each model's bytes, and the places in them that hold its structure and not its weights.
static MODELS: LazyLock<Vec<(Vec<u8>, Vec<usize>)>> = LazyLock::new(|| {
    let operators = generated_in("operators").into_iter().map(|it| it.join("model.onnx"));
    let paths = operators.chain(generated_in("pictures")).chain(DEFAULT_MODELS.map(default_model));
    let with_places = |bytes: Vec<u8>| {
        let places = bytes.windows(8).enumerate().filter(|(_, near)| near.is_ascii());
        // A changed name is only a missing name, and zeros are mostly padding.
        let places = Vec::from_iter(
            places.map(|it| it.0 + 4).filter(|&it| !bytes[it].is_ascii_alphabetic()),
        );
        (bytes, places)
    };
    paths.map(|path| with_places(std::fs::read(path).unwrap())).collect()
});

/// Does all that the host does with a model. The reference reads what the kernels read, with checked indices.
fn prepare(bytes: &[u8]) -> anyhow::Result<()> {
    let model = Model::parse(bytes)?;
    if let Ok(tiling) = Tiling::new(&model) {
        let _ = tiling.tiles(&model, [301, 97], [64, 64]);
    }
    let graph = Networks::new(model.graph(model.input.size.map(|it| it.unwrap_or(12)))?)?.graph;
    let mut tensors = graph.outputs.iter().flat_map(|it| it.parts.clone()).chain([graph.shape(0)]);
    if tensors.all(|it| it.pixels() < 3000) {
        graph.reference(&vec![0.5; graph.shape(0).values()]);
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn changed_bytes_cause_no_panic(
        model: Index,
        changes in prop::collection::vec((any::<Index>(), prop_oneof![0..9u8, any::<u8>()]), 1..3),
    ) {
        let (mut bytes, places) = model.get(&MODELS).clone();
        changes.iter().for_each(|(place, byte)| bytes[*place.get(&places)] = *byte);
        let _ = prepare(&bytes);
    }

    #[test]
    fn a_model_that_is_cut_short_is_refused(model: Index, length: Index) {
        let bytes = &model.get(&MODELS).0;
        prop_assert!(prepare(&bytes[..length.index(bytes.len())]).is_err());
    }
}

/// The message with which `run` refuses a chain. It must not have touched the output.
fn refusal(chain: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (
        Video::noise(("gray", 64, 48), 1, 0..=255).save(folder.path()),
        folder.path().join("out.mp4"),
    );
    std::fs::write(&output, "earlier").unwrap();
    let mut command = clstream();
    command.env("XDG_DATA_HOME", folder.path()).env("XDG_DATA_DIRS", folder.path());
    let message =
        command.args(["run", "-y", "-f", chain, "-i"]).arg(input).arg("-o").arg(&output).message(2);
    assert_eq!(std::fs::read(output).unwrap(), b"earlier");
    message
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let mut tflite = std::fs::read(default_model(DEFAULT_MODELS[0])).unwrap();
    let custom = tflite.windows(11).position(|it| it == b"Convolution").unwrap();
    tflite[custom] = b'K';
    let file = |name: &str| generated(&format!("{name}.onnx")).display().to_string();
    for (chain, reason) in [
        (format!("dnn={}", file("refused/softmax")), "not supported: Softmax"),
        (format!("dnn={}", file("refused/quantized")), "DequantizeLinear, QuantizeLinear"),
        (format!("dnn={}", file("refused/batch")), "the shape [2, 3,"),
        (format!("dnn={}", file("refused/conv3d")), "the shape [1, 1, 5, 19, 37]"),
        (format!("dnn={}", file("refused/two_inputs")), "it has 2 inputs"),
        (format!("dnn={}", file("operators/conv/model")), "must have one output"),
        (
            format!("dnn={}", saved("custom.tflite", &tflite)),
            "not supported: Konvolution2DTransposeBias",
        ),
        (format!("dnn={}", saved("short.tflite", &tflite[..100_000])), "damaged TFLite"),
        (
            format!("dnn={}", saved("page.onnx", b"<html>Not found</html>")),
            "is not an ONNX or TFLite file",
        ),
        (
            format!("dnn={}", default_model(DEFAULT_MODELS[0]).display()),
            "Put `scale=256:256` before it",
        ),
        (format!("background=model={}", file("pictures/denoiser")), "a fixed input size"),
        (
            format!("background=model={}", default_model(DEFAULT_MODELS[2]).display()),
            "a mask of 128x128x1",
        ),
        (
            format!("faceblur=model={}", default_model(DEFAULT_MODELS[0]).display()),
            "BlazeFace or of YuNet",
        ),
        ("dnn".into(), "name a file"),
        ("background".into(), "Run `make models`"),
        ("faceblur".into(), "Run `make models`"),
    ] {
        let message = refusal(&chain);
        assert!(message.contains(reason), "{chain}: {message}");
    }
}

#[test]
fn a_model_past_a_limit_is_refused() {
    let model = |name: &str, layers: usize, layer: &dyn Fn(&mut Writer, &str) -> String| {
        let mut writer = Writer::default();
        let input = writer.input(&[1, 1, 0, 0]);
        let output = (0..layers).fold(input, |last, _| layer(&mut writer, &last));
        format!("dnn={}", saved(name, &writer.file(&[output])))
    };
    let enlarge = |writer: &mut Writer, input: &str| {
        let scales = writer.floats(&[4], [1.0, 1.0, 16.0, 16.0]);
        writer.node("Resize", &[input, "", &scales], vec![])
    };
    let widen = |writer: &mut Writer, input: &str| {
        writer.node("Concat", &[input; 8], vec![Attribute::int("axis", 1)])
    };
    let grouped = |writer: &mut Writer, input: &str| {
        let wide = (0..4).fold(input.to_owned(), |last, _| widen(writer, &last));
        let weights = writer.floats(&[4096, 2, 1, 3], [0.0; 4096 * 6]);
        writer.node("Conv", &[wide, weights], vec![Attribute::int("group", 2048)])
    };
    let huge = saved("huge.onnx", b"");
    std::fs::File::create(&huge).unwrap().set_len(65 << 20).unwrap();
    for (chain, reason) in [
        (format!("dnn={huge}"), "limit of 64.00 MiB"),
        (
            model("long.onnx", 9000, &|writer, last| writer.node("Relu", &[last], vec![])),
            "8192 operations",
        ),
        (model("wide.onnx", 5, &widen), "4096 channels"),
        (model("heavy.onnx", 1, &grouped), "weights"),
        (model("large.onnx", 2, &enlarge), "32768 pixels a side"),
        (format!("scale=1280:720,{}", model("larger.onnx", 1, &enlarge)), "16384 a side"),
        (
            format!("scale=500:500,{}:tile=500", model("larger.onnx", 1, &enlarge)),
            "1 GiB for a tensor",
        ),
    ] {
        let message = refusal(&chain);
        assert!(message.contains(reason), "{chain}: {message}");
    }
}
