//! Compares a model's outputs on a device with recorded ones, or with the scalar reference's.

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use super::{clip, run};
use crate::assets::read_bytes;
use crate::device::Device;
use crate::format::{PixelFormat, VideoInfo};
use crate::neural::{Array, Graph, Model, Networks, Shape};
use crate::plan::{Planner, ReportFields, Sample};
use crate::sync::lock;

/// The error that is allowed, relative to the value or to 1, whichever is more.
const TOLERANCE: f32 = 1e-3;

/// The size of the seeded input, for a model that leaves it open. Every usual stride divides it.
const SIZE: [usize; 2] = [128, 64];

const MAX_DATA_BYTES: u64 = 1 << 30;

/// An input and the outputs that it should give, in the order NHWC.
pub struct ModelCase {
    networks: Networks,
    input: Vec<f32>,
    outputs: Vec<Vec<f32>>,
}

impl ModelCase {
    /// Takes seeded noise, and what the reference makes of it.
    pub fn seeded(model: &Model) -> Result<Self> {
        let networks =
            Networks::new(model.graph([0, 1].map(|it| model.input.size[it].unwrap_or(SIZE[it])))?)?;
        let mut random = fastrand::Rng::with_seed(0);
        let input = Vec::from_iter((0..networks.graph.shape(0).values()).map(|_| random.f32()));
        Ok(Self { outputs: networks.graph.reference(&input), input, networks })
    }

    /// Reads ONNX's test data: `input_0.pb`, and `output_0.pb` and so on.
    pub fn recorded(model: &Model, folder: &Path) -> Result<Self> {
        let read = |name: String, is_planar: bool| {
            let path = folder.join(name);
            let array = Array::parse(&read_bytes(&path, MAX_DATA_BYTES)?);
            let array =
                array.and_then(|it| if is_planar { it.transposed([0, 2, 3, 1]) } else { Ok(it) });
            array.with_context(|| format!("cannot read the tensor {}", path.display()))
        };
        let input = read("input_0.pb".into(), model.input.is_planar)?;
        let [batch, height, width, channels] = input.dims4()?;
        ensure!(
            batch == 1 && channels == model.input.channels,
            "input_0.pb does not fit the model's input"
        );
        let networks = Networks::new(model.graph([width, height])?)?;
        let outputs = networks.graph.outputs.iter().enumerate();
        let outputs = outputs.map(|(index, it)| {
            Ok(read(format!("output_{index}.pb"), it.is_planar)?.values.to_vec())
        });
        Ok(Self {
            input: input.values.to_vec(),
            outputs: outputs.collect::<Result<_>>()?,
            networks,
        })
    }

    pub fn graph(&self) -> &Graph {
        &self.networks.graph
    }

    /// Runs the model, and returns its largest error.
    pub fn check(&self, device: &Device) -> Result<f32> {
        let (info, mut planner) = (VideoInfo::new(PixelFormat::GRAY8, 1, 1), Planner::default());
        let picture = planner.input(0, info.into());
        let Shape { channels, size: [width, height] } = self.graph().shape(0);
        // Nothing may come of the lanes that the model has no channels for.
        let pixels = self
            .input
            .chunks(channels)
            .flat_map(|it| it.iter().copied().chain([f32::NAN; 3]).take(4));
        let input = planner.constant(4 * width, height, Sample::F32, &Vec::from_iter(pixels));
        let outputs = self.networks.output_planes(&mut planner);
        self.networks.run(&mut planner, input, &outputs);
        let results = Arc::new(Mutex::new(Vec::new()));
        for plane in outputs {
            let results = results.clone();
            planner.read_back(plane, "model", None, move |bytes, _| {
                lock(&results).push(bytemuck::cast_slice(&bytes[..plane.row_bytes()]).to_vec());
                ReportFields::new()
            });
        }
        run(device, &planner.finish(&[picture]), &[clip::generate(&info, 1, 0)], 0)?;
        self.compare(&lock(&results))
    }

    /// Returns the largest error in these outputs, or fails at the first that is too large.
    fn compare(&self, outputs: &[Vec<f32>]) -> Result<f32> {
        ensure!(outputs.len() == self.outputs.len(), "{} outputs came back", outputs.len());
        let mut largest = 0f32;
        for ((actual, expected), output) in
            outputs.iter().zip(&self.outputs).zip(&self.graph().outputs)
        {
            let name = &output.name;
            ensure!(
                actual.len() == expected.len(),
                "output {name:?} has {} values, not {}",
                actual.len(),
                expected.len()
            );
            for (index, (got, wanted)) in actual.iter().zip(expected).enumerate() {
                let error = (got - wanted).abs() / wanted.abs().max(1.0);
                ensure!(
                    error <= TOLERANCE,
                    "output {name:?} has {got} at index {index} in NHWC, not {wanted}"
                );
                largest = largest.max(error);
            }
        }
        Ok(largest)
    }

    /// As [`check`](Self::check), for the scalar reference.
    pub fn check_reference(&self) -> Result<f32> {
        self.compare(&self.graph().reference(&self.input))
    }
}
