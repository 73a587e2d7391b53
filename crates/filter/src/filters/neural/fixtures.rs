//! Tiny seeded models, with which the harness tries the neural filters. Between them they use
//! every template of the engine's kernels.

use fastrand::Rng;

use crate::filters::Fixture;
use crate::neural::{Attribute, Writer};

pub const UPSCALER: Fixture = Fixture { name: "upscaler.onnx", contents: |_| upscaler() };
pub const DENOISER: Fixture = Fixture { name: "denoiser.onnx", contents: |_| denoiser() };
pub const SEGMENTER: Fixture = Fixture { name: "segmenter.onnx", contents: |_| segmenter() };
pub const BLAZEFACE: Fixture = Fixture { name: "blazeface.onnx", contents: |_| blazeface() };
pub const YUNET: Fixture = Fixture { name: "yunet.onnx", contents: |_| yunet() };

struct Builder {
    writer: Writer,
    random: Rng,
}

impl Builder {
    /// Returns the model's input too.
    fn new(dims: [i64; 4]) -> (Self, String) {
        let mut writer = Writer::default();
        let input = writer.input(&dims);
        (Self { writer, random: Rng::with_seed(1) }, input)
    }

    /// A convolution with weights of the shape `dims`, which are up to `gain` divided by the
    /// root of their number.
    fn conv(
        &mut self,
        input: &str,
        dims: [i64; 4],
        gain: f32,
        mut attributes: Vec<Attribute>,
    ) -> String {
        let limit = gain / ((dims[1] * dims[2] * dims[3]) as f32).sqrt();
        let weights = (0..dims.iter().product()).map(|_| (2.0 * self.random.f32() - 1.0) * limit);
        let weights = self.writer.floats(&dims, weights);
        attributes.push(Attribute::text("auto_pad", "SAME_UPPER"));
        self.writer.node("Conv", &[input, &weights], attributes)
    }

    fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.writer.node(operator, inputs, Vec::new())
    }

    /// A detector's table of `columns`, from `channels` values for each cell of this size in pixels.
    fn table(
        &mut self,
        input: &str,
        cell: i64,
        [channels, columns]: [i64; 2],
        [gain, offset]: [f32; 2],
    ) -> String {
        let window = ["kernel_shape", "strides"].map(|name| Attribute::ints(name, &[cell; 2]));
        let cells = self.writer.node("MaxPool", &[input], window.into());
        let (values, offset) = (
            self.conv(&cells, [channels, 3, 1, 1], gain, vec![]),
            self.writer.floats(&[], [offset]),
        );
        let values = self.apply("Add", &[&values, &offset]);
        let values = self.writer.transpose(&values, [0, 2, 3, 1]);
        self.writer.node("Reshape", &[values], vec![Attribute::ints("shape", &[1, -1, columns])])
    }
}

fn upscaler() -> Vec<u8> {
    let (mut model, input) = Builder::new([1, 1, 0, 0]);
    let features = model.conv(&input, [9, 1, 3, 3], 1.0, vec![]);
    let features = model.conv(&features, [6, 9, 1, 3], 1.5, vec![]);
    let features = model.apply("Relu", &[&features]);
    let detail = model.conv(&features, [4, 6, 3, 3], 0.5, vec![]);
    let phases = model.apply("Add", &[&detail, &input]);
    let output = model.writer.node("DepthToSpace", &[phases], vec![Attribute::int("blocksize", 2)]);
    model.writer.file(&[output])
}

fn denoiser() -> Vec<u8> {
    let (mut model, input) = Builder::new([1, 3, 0, 0]);
    let coarse = model.conv(&input, [2, 3, 3, 3], 1.0, vec![Attribute::ints("strides", &[2, 2])]);
    let scales = model.writer.floats(&[4], [1.0, 1.0, 2.0, 2.0]);
    let fine = model.writer.node(
        "Resize",
        &[&coarse, "", &scales],
        vec![Attribute::text("mode", "linear")],
    );
    let both = model.writer.node("Concat", &[&fine, &input], vec![Attribute::int("axis", 1)]);
    let noise = model.conv(&both, [3, 5, 1, 1], 0.3, vec![]);
    let output = model.apply("Sub", &[&input, &noise]);
    model.writer.file(&[output])
}

fn segmenter() -> Vec<u8> {
    let (mut model, input) = Builder::new([1, 3, 12, 20]);
    let means = model.apply("GlobalAveragePool", &[&input]);
    let contrast = model.apply("Sub", &[&input, &means]);
    let gate = model.conv(&means, [3, 3, 1, 1], 1.0, vec![]);
    let gate = model.apply("Sigmoid", &[&gate]);
    let features = model.conv(&contrast, [3, 1, 3, 3], 4.0, vec![Attribute::int("group", 3)]);
    let features = model.apply("Mul", &[&features, &gate]);
    let logits = model.conv(&features, [1, 3, 1, 1], 16.0, vec![]);
    let output = model.apply("Sigmoid", &[&logits]);
    model.writer.file(&[output])
}

fn blazeface() -> Vec<u8> {
    let (mut model, input) = Builder::new([1, 3, 32, 32]);
    let outputs = [(16, [2.0, 6.3]), (1, [3.0, -0.4])].map(|(columns, levels)| {
        let tables = [(8, 2), (16, 6)]
            .map(|(cell, anchors)| model.table(&input, cell, [anchors * columns, columns], levels));
        model.writer.node("Concat", &tables, vec![Attribute::int("axis", 1)])
    });
    model.writer.file(&outputs)
}

fn yunet() -> Vec<u8> {
    let (mut model, input) = Builder::new([1, 3, 32, 64]);
    let heads = [(1, [0.002, 0.6]), (1, [0.002, 0.6]), (4, [0.002, 0.1]), (10, [0.002, 0.0])];
    let outputs = heads.map(|(columns, levels)| {
        [8, 16, 32].map(|cell| model.table(&input, cell, [columns; 2], levels))
    });
    model.writer.file(outputs.as_flattened())
}
