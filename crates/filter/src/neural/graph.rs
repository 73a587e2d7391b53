//! A network for one size of input. Adding a node checks all that its kernel relies on.

use anyhow::{Result, ensure};

use super::operator::{Convolution, Function, Operator, Pooling, Run, Window};
use crate::format::MAX_SIDE;

pub const MAX_NODES: usize = 8192;
pub const MAX_CHANNELS: usize = 4096;
pub const MAX_WEIGHTS: usize = 32 << 20;

/// A tensor is never wider or higher. It leaves room for padding around the largest frame.
pub const MAX_LENGTH: usize = 2 * MAX_SIDE;

/// A convolution's kernel is at most this wide and high, since its loops are unrolled.
const MAX_KERNEL: usize = 16;

/// A CPU keeps the windows of this many adjacent pixels on its stack, in at most this many floats.
const STAGED_PIXELS: usize = 16;
const MAX_STAGED: usize = 128 << 10;

/// More inputs might not fit a kernel's arguments.
const MAX_RUNS: usize = 8;

/// The channels in the widest vector. Each pixel's channels are padded to whole vectors.
pub const MAX_LANES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub channels: usize,
    /// The width and the height.
    pub size: [usize; 2],
}

impl Shape {
    pub fn pixels(self) -> usize {
        self.size[0] * self.size[1]
    }

    pub fn values(self) -> usize {
        self.pixels() * self.channels
    }

    /// The most memory that it takes on any device.
    pub fn bytes(self) -> usize {
        self.pixels() * self.channels.next_multiple_of(MAX_LANES) * size_of::<f32>()
    }
}

/// Width, height and channels, as in `256x144x3`.
impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}x{}x{}", self.size[0], self.size[1], self.channels)
    }
}

pub struct Node {
    pub operator: Operator,
    pub inputs: Vec<usize>,
    pub shape: Shape,
}

/// A convolution without its weights.
pub struct Layer {
    pub window: Window,
    /// The output's width and height.
    pub size: [usize; 2],
    /// It has a value for each output channel.
    pub bias: Vec<f32>,
    pub is_depthwise: bool,
}

pub struct Output {
    pub name: String,
    /// The tensors that it holds, one after the other.
    pub parts: Vec<Shape>,
    /// Whether the model's own layout is NCHW. Ours is always NHWC.
    pub is_planar: bool,
}

impl Output {
    pub fn values(&self) -> usize {
        self.parts.iter().map(|it| it.values()).sum()
    }
}

/// A node follows its inputs, and the first is the model's input.
#[derive(Default)]
pub struct Graph {
    pub(super) nodes: Vec<Node>,
    pub outputs: Vec<Output>,
    weights: usize,
}

impl Graph {
    pub fn shape(&self, node: usize) -> Shape {
        self.nodes[node].shape
    }

    pub(super) fn add(
        &mut self,
        operator: Operator,
        inputs: &[usize],
        shape: Shape,
    ) -> Result<usize> {
        ensure!(
            (1..=MAX_CHANNELS).contains(&shape.channels)
                && shape.size.iter().all(|side| (1..=MAX_LENGTH).contains(side)),
            "it makes {shape}, but a tensor must have 1 to {MAX_LENGTH} pixels a side and 1 to \
             {MAX_CHANNELS} channels"
        );
        ensure!(
            self.nodes.len() < MAX_NODES,
            "the model is past the limit of {MAX_NODES} operations"
        );
        // The input and the constants have layouts of their own, so such an operator gets a copy.
        let mut inputs = inputs.to_vec();
        for input in inputs.iter_mut().filter(|_| operator.reads_stored_tensors()) {
            if self.nodes[*input].operator.is_leaf() {
                *input = self.elementwise("Identity", &[*input])?;
            }
        }
        self.nodes.push(Node { operator, inputs, shape });
        Ok(self.nodes.len() - 1)
    }

    /// Counts weights against the model's limit. Call it before they are allocated.
    pub(super) fn reserve(&mut self, weights: usize) -> Result<()> {
        self.weights = self.weights.saturating_add(weights);
        ensure!(
            self.weights <= MAX_WEIGHTS,
            "the model is past the limit of {MAX_WEIGHTS} weights"
        );
        Ok(())
    }

    pub(super) fn constant(&mut self, values: &[f32]) -> Result<usize> {
        let shape = Shape { channels: values.len(), size: [1; 2] };
        self.add(Operator::Constant(values.into()), &[], shape)
    }

    pub(super) fn elementwise(&mut self, name: &str, inputs: &[usize]) -> Result<usize> {
        let function = Function::find(name).expect("a known function");
        let (first, last) = (self.shape(inputs[0]), self.shape(inputs[function.inputs - 1]));
        // Before DepthToSpace the same values fill more of each vector.
        if let (1, Node { operator: shuffle @ Operator::DepthToSpace { .. }, inputs: deep, .. }) =
            (function.inputs, &self.nodes[inputs[0]])
        {
            let (shuffle, deep) = (shuffle.clone(), deep[0]);
            let deep = self.add(Operator::Elementwise(function), &[deep], self.shape(deep))?;
            return self.add(shuffle, &[deep], first);
        }
        let shape =
            Shape { channels: first.channels.max(last.channels), size: first.size.max(last.size) };
        let fits = |it: Shape| {
            [1, shape.channels].contains(&it.channels) && [[1; 2], shape.size].contains(&it.size)
        };
        ensure!(fits(first) && fits(last), "its inputs do not match: {first}, and {last}");
        self.add(Operator::Elementwise(function), inputs, shape)
    }

    /// `weight` gets the output channel, the tap and the input channel.
    pub(super) fn conv(
        &mut self,
        input: usize,
        layer: Layer,
        weight: impl Fn(usize, [usize; 2], usize) -> f32,
    ) -> Result<usize> {
        let Layer { window, size, bias, is_depthwise } = layer;
        let ([columns, rows], channels) = (window.kernel, self.shape(input).channels);
        let span = (STAGED_PIXELS - 1) * window.stride[0] + window.extent(0);
        ensure!(
            columns.max(rows) <= MAX_KERNEL
                && (is_depthwise
                    || rows * span * channels.next_multiple_of(MAX_LANES) <= MAX_STAGED),
            "its window of {}x{} pixels on {channels} channels is too large",
            window.extent(0),
            window.extent(1)
        );
        let (outputs, inputs) = (bias.len(), if is_depthwise { 1 } else { channels });
        self.reserve(outputs.next_multiple_of(MAX_LANES) * window.taps() * inputs)?;
        let weights = (0..outputs * window.taps() * inputs).map(|index| {
            let tap = index / inputs;
            weight(tap / window.taps(), [tap % columns, tap / columns % rows], index % inputs)
        });
        let conv = Convolution { window, weights: weights.collect(), bias };
        let operator = if is_depthwise { Operator::Depthwise(conv) } else { Operator::Conv(conv) };
        self.add(operator, &[input], Shape { channels: outputs, size })
    }

    /// Pools each row and then the column of results, so that rows are pooled in parallel.
    pub(super) fn pool_all(&mut self, input: usize, pooling: Pooling) -> Result<usize> {
        let Shape { channels, size: [width, height] } = self.shape(input);
        if [width, height] == [1; 2] {
            return Ok(input);
        }
        let pool = |kernel| Operator::Pool(pooling, Window::dense(kernel, kernel));
        let rows = self.add(pool([width, 1]), &[input], Shape { channels, size: [1, height] })?;
        self.add(pool([1, height]), &[rows], Shape { channels, size: [1; 2] })
    }

    /// In the order CRD, a block's pixels are adjacent channels. In DCR, a pixel's channels are.
    pub(super) fn depth_to_space(
        &mut self,
        input: usize,
        block: usize,
        is_crd: bool,
    ) -> Result<usize> {
        let (deep, area) = (self.shape(input), block.saturating_mul(block));
        ensure!(
            deep.channels.is_multiple_of(area),
            "blocks of {block}x{block} do not fit its input of {deep}"
        );
        let shape =
            Shape { channels: deep.channels / area, size: deep.size.map(|side| side * block) };
        let steps = if is_crd { [area, 1] } else { [1, shape.channels] };
        self.add(Operator::DepthToSpace { block: [block; 2], steps }, &[input], shape)
    }

    /// The inverse, as a convolution whose weights are 0 and 1.
    pub(super) fn space_to_depth(
        &mut self,
        input: usize,
        block: usize,
        is_crd: bool,
    ) -> Result<usize> {
        let shape @ Shape { channels, size } = self.shape(input);
        let fits = block <= MAX_KERNEL && size.iter().all(|side| side.is_multiple_of(block));
        ensure!(fits, "blocks of {block}x{block} do not fit its input of {shape}");
        let (window, area) = (Window::dense([block; 2], [block; 2]), block * block);
        let layer = Layer {
            window,
            size: size.map(|side| side / block),
            bias: vec![0.0; area * channels],
            is_depthwise: false,
        };
        let [channel_step, pixel_step] = if is_crd { [area, 1] } else { [1, channels] };
        self.conv(input, layer, |to, [x, y], from| {
            f32::from(to == from * channel_step + (y * block + x) * pixel_step)
        })
    }

    /// Adds this many channels of zeros at the start and at the end, or removes as many channels.
    pub(super) fn pad_channels(
        &mut self,
        input: usize,
        [before, after]: [i64; 2],
    ) -> Result<usize> {
        let shape = self.shape(input);
        let count = shape.channels as i64 + before.min(0) + after.min(0);
        ensure!(count > 0, "it leaves no channel");
        let [from, to, count] = [(-before).max(0), before.max(0), count].map(|it| it as usize);
        let channels = to + count + after.max(0) as usize;
        self.add(
            Operator::Channels(vec![Run { from, to, count }]),
            &[input],
            Shape { channels, ..shape },
        )
    }

    /// Joins the channels of one or more tensors.
    pub(super) fn concat(&mut self, inputs: &[usize]) -> Result<usize> {
        if inputs.len() > MAX_RUNS {
            let parts = inputs.chunks(MAX_RUNS).map(|part| self.concat(part));
            let parts = parts.collect::<Result<Vec<_>>>()?;
            return self.concat(&parts);
        }
        let (mut runs, mut shape) = (Vec::new(), Shape { channels: 0, ..self.shape(inputs[0]) });
        for &input in inputs {
            let (first, own) = (self.shape(inputs[0]), self.shape(input));
            ensure!(own.size == shape.size, "its inputs do not match: {first}, and {own}");
            runs.push(Run { from: 0, to: shape.channels, count: own.channels });
            shape.channels += own.channels;
        }
        self.add(Operator::Channels(runs), inputs, shape)
    }

    pub(super) fn output(&mut self, name: &str, parts: &[usize], is_planar: bool) -> Result<()> {
        let mut output = Output { name: name.into(), parts: Vec::new(), is_planar };
        for &part in parts {
            let operator = Operator::Output { index: self.outputs.len(), offset: output.values() };
            self.add(operator, &[part], self.shape(part))?;
            output.parts.push(self.shape(part));
        }
        self.outputs.push(output);
        Ok(())
    }

    /// Drops the nodes that no output needs.
    pub(super) fn pruned(mut self) -> Self {
        let mut is_needed = vec![false; self.nodes.len()];
        for (index, Node { operator, inputs, .. }) in self.nodes.iter().enumerate().rev() {
            is_needed[index] |= matches!(operator, Operator::Input | Operator::Output { .. });
            inputs.iter().for_each(|&input| is_needed[input] |= is_needed[index]);
        }
        let mut new_indices = Vec::new();
        for (mut node, is_needed) in std::mem::take(&mut self.nodes).into_iter().zip(is_needed) {
            node.inputs.iter_mut().for_each(|input| *input = new_indices[*input]);
            new_indices.push(self.nodes.len());
            self.nodes.extend(is_needed.then_some(node));
        }
        self
    }
}

impl Operator {
    /// Whether it needs no work: its values are in memory from the start.
    pub fn is_leaf(&self) -> bool {
        matches!(self, Self::Input | Self::Constant(_))
    }

    /// Whether its kernel takes each input as a plane that holds a whole tensor.
    pub fn reads_stored_tensors(&self) -> bool {
        matches!(
            self,
            Self::Depthwise(_)
                | Self::Resize(_)
                | Self::Pad(..)
                | Self::Channels(_)
                | Self::DepthToSpace { .. }
        )
    }
}
