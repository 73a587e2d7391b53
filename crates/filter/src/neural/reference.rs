//! A slow and obvious evaluation of a graph on the host, which the kernels are tested against.

use super::graph::{Graph, Node, Shape};
use super::operator::{Border, Convolution, Operator, Pooling, Resize, Window};

#[derive(Clone, Copy)]
struct Tensor<'a> {
    shape: Shape,
    values: &'a [f32],
}

impl<'a> Tensor<'a> {
    /// Returns `None` outside the tensor.
    fn pixel(self, [x, y]: [i64; 2]) -> Option<&'a [f32]> {
        let Shape { channels, size: [width, height] } = self.shape;
        let is_inside = (0..width as i64).contains(&x) && (0..height as i64).contains(&y);
        is_inside.then(|| &self.values[(y as usize * width + x as usize) * channels..][..channels])
    }

    fn nearest(self, position: [i64; 2]) -> &'a [f32] {
        let inside = [0, 1].map(|axis| position[axis].clamp(0, self.shape.size[axis] as i64 - 1));
        self.pixel(inside).expect("a tensor is not empty")
    }

    /// Returns each tap's number with its pixel, except for those in the padding.
    fn taps(self, window: Window, [x, y]: [usize; 2]) -> impl Iterator<Item = (usize, &'a [f32])> {
        (0..window.taps()).filter_map(move |tap| {
            let (column, row) = (tap % window.kernel[0], tap / window.kernel[0]);
            Some((tap, self.pixel([window.source(0, x, column), window.source(1, y, row)])?))
        })
    }
}

impl Graph {
    /// Takes the input and gives the outputs in the order NHWC.
    pub fn reference(&self, input: &[f32]) -> Vec<Vec<f32>> {
        let (mut tensors, mut outputs) =
            (vec![input.to_vec()], vec![Vec::new(); self.outputs.len()]);
        for Node { operator, inputs, shape } in &self.nodes[1..] {
            let inputs =
                inputs.iter().map(|&it| Tensor { shape: self.shape(it), values: &tensors[it] });
            let inputs = Vec::from_iter(inputs);
            let values = Vec::from_iter((0..shape.values()).map(|index| {
                let pixel = index / shape.channels;
                let position = [pixel % shape.size[0], pixel / shape.size[0]];
                value(operator, &inputs, position, index % shape.channels)
            }));
            if let Operator::Output { index, .. } = operator {
                outputs[*index].extend(&values);
            }
            tensors.push(values);
        }
        outputs
    }
}

fn value(operator: &Operator, inputs: &[Tensor], position: [usize; 2], channel: usize) -> f32 {
    let here = position.map(|it| it as i64);
    match operator {
        Operator::Input => unreachable!("only the first node is the input"),
        Operator::Constant(values) => values[channel],
        Operator::Output { .. } => inputs[0].nearest(here)[channel],
        Operator::Elementwise(function) => {
            let operand = |it: Tensor| it.nearest(here)[channel.min(it.shape.channels - 1)];
            (function.reference)(operand(inputs[0]), operand(inputs[inputs.len() - 1]))
        }
        Operator::Conv(Convolution { window, weights, bias }) => {
            let products = inputs[0].taps(*window, position).flat_map(|(tap, pixel)| {
                let weights = &weights[(channel * window.taps() + tap) * pixel.len()..];
                pixel.iter().zip(weights).map(|(value, weight)| value * weight)
            });
            bias[channel] + products.sum::<f32>()
        }
        Operator::Depthwise(Convolution { window, weights, bias }) => {
            let product = |(tap, pixel): (usize, &[f32])| {
                pixel[channel] * weights[channel * window.taps() + tap]
            };
            bias[channel] + inputs[0].taps(*window, position).map(product).sum::<f32>()
        }
        Operator::Pool(pooling, window) => {
            let values = || inputs[0].taps(*window, position).map(|(_, pixel)| pixel[channel]);
            match pooling {
                Pooling::Max => values().fold(f32::NEG_INFINITY, f32::max),
                Pooling::Mean => values().sum::<f32>() / values().count() as f32,
            }
        }
        Operator::Resize(resize) => {
            let along = |y| -> f32 {
                weights(resize, 0, position[0])
                    .map(|(x, weight)| weight * inputs[0].nearest([x, y])[channel])
                    .sum()
            };
            weights(resize, 1, position[1]).map(|(y, weight)| weight * along(y)).sum()
        }
        Operator::Pad(border, before) => {
            let source = [0, 1].map(|axis| here[axis] - before[axis]);
            let last = inputs[0].shape.size.map(|side| side as i64 - 1);
            match border {
                Border::Zero => inputs[0].pixel(source).map_or(0.0, |pixel| pixel[channel]),
                Border::Edge => inputs[0].nearest(source)[channel],
                Border::Reflect => {
                    let mirrored =
                        |axis: usize| last[axis] - (last[axis] - source[axis].abs()).abs();
                    inputs[0].nearest([0, 1].map(mirrored))[channel]
                }
            }
        }
        Operator::Channels(runs) => {
            let found = runs
                .iter()
                .zip(inputs)
                .find(|(run, _)| (run.to..run.to + run.count).contains(&channel));
            found.map_or(0.0, |(run, input)| input.nearest(here)[channel - run.to + run.from])
        }
        Operator::DepthToSpace { block, steps } => {
            let within = position[1] % block[1] * block[0] + position[0] % block[0];
            let source = [0, 1].map(|axis| (position[axis] / block[axis]) as i64);
            inputs[0].nearest(source)[channel * steps[0] + within * steps[1]]
        }
    }
}

fn weights(resize: &Resize, axis: usize, position: usize) -> impl Iterator<Item = (i64, f32)> {
    let (Resize { taps, cubic_a: a, .. }, (sources, fraction)) =
        (*resize, resize.source(axis, position));
    let weight =
        move |tap: usize| match (taps, (tap as f32 - ((taps - 1) / 2) as f32 - fraction).abs()) {
            (1, _) => 1.0,
            (2, distance) => 1.0 - distance,
            (_, d @ ..=1.0) => ((a + 2.0) * d - (a + 3.0)) * d * d + 1.0,
            (_, d) => a * (((d - 5.0) * d + 8.0) * d - 4.0),
        };
    sources.zip((0..).map(weight))
}
