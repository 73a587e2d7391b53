//! The operators of a graph. Pairs are in the order x, y.

use std::ops::Range;

#[derive(Clone)]
pub enum Operator {
    Input,
    /// One value for each channel.
    Constant(Vec<f32>),
    /// An input with one channel, or with one pixel, is broadcast.
    Elementwise(&'static Function),
    /// The weights go by output channel, row, column and input channel.
    Conv(Convolution),
    /// The weights go by channel, row and column.
    Depthwise(Convolution),
    /// It leaves out the part of its window that lies in the padding.
    Pool(Pooling, Window),
    Resize(Resize),
    /// Adds this many pixels before the first, or removes them. The node's shape says where it ends.
    Pad(Border, [i64; 2]),
    /// Copies a run of channels from each input. All other channels are zero.
    Channels(Vec<Run>),
    /// Channel `c` of pixel `p` of a block comes from channel `c * steps[0] + p * steps[1]`.
    DepthToSpace {
        block: [usize; 2],
        steps: [usize; 2],
    },
    /// Writes its input to one of the model's outputs, pixel by pixel, from `offset` on.
    Output {
        index: usize,
        offset: usize,
    },
}

#[derive(Clone)]
pub struct Convolution {
    pub window: Window,
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

#[derive(Clone, Copy)]
pub struct Window {
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// The padding before the first pixel.
    pub pad: [i64; 2],
}

impl Window {
    pub fn dense(kernel: [usize; 2], stride: [usize; 2]) -> Self {
        Self { kernel, stride, dilation: [1; 2], pad: [0; 2] }
    }

    pub fn taps(&self) -> usize {
        self.kernel[0] * self.kernel[1]
    }

    /// The number of pixels from the first tap to the last.
    pub fn extent(&self, axis: usize) -> usize {
        (self.kernel[axis] - 1) * self.dilation[axis] + 1
    }

    /// Where a tap of the output at `position` lies in the input.
    pub fn source(&self, axis: usize, position: usize, tap: usize) -> i64 {
        (position * self.stride[axis] + tap * self.dilation[axis]) as i64 - self.pad[axis]
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pooling {
    Max,
    Mean,
}

/// The order is that of the kernel's numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Border {
    Zero,
    Edge,
    Reflect,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub from: usize,
    pub to: usize,
    pub count: usize,
}

#[derive(Clone, Copy)]
pub struct Resize {
    /// 1 for nearest, 2 for linear and 4 for cubic.
    pub taps: usize,
    /// The parameter of Keys's cubic.
    pub cubic_a: f32,
    pub axes: [Mapping; 2],
    /// Whether the mapping depends on the picture's size.
    pub aligns_corners: bool,
}

/// Output pixel `i` lies at `(i * step + offset) / unit` in the input, which is above -1.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub step: i64,
    pub offset: i64,
    pub unit: i64,
}

impl Resize {
    /// The input pixels that an output pixel reads, and how far it lies past the one just before it.
    pub fn source(&self, axis: usize, position: usize) -> (Range<i64>, f32) {
        let Mapping { step, offset, unit } = self.axes[axis];
        let place = position as i64 * step + offset;
        let first = place.div_euclid(unit) - (self.taps as i64 - 1) / 2;
        (first..first + self.taps as i64, place.rem_euclid(unit) as f32 / unit as f32)
    }
}

/// A function of one or two values. ONNX and `elementwise.cl` both know it by its `name`.
pub struct Function {
    pub name: &'static str,
    pub inputs: usize,
    pub reference: fn(f32, f32) -> f32,
}

impl Function {
    pub fn find(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|it| it.name == name)
    }
}

const fn function(name: &'static str, inputs: usize, reference: fn(f32, f32) -> f32) -> Function {
    Function { name, inputs, reference }
}

static FUNCTIONS: &[Function] = &[
    function("Abs", 1, |a, _| a.abs()),
    function("Erf", 1, |a, _| libm::erff(a)),
    function("Exp", 1, |a, _| a.exp()),
    function("HardSwish", 1, |a, _| a * (a / 6.0 + 0.5).clamp(0.0, 1.0)),
    function("Identity", 1, |a, _| a),
    function("Neg", 1, |a, _| -a),
    function("Relu", 1, |a, _| a.max(0.0)),
    function("Sigmoid", 1, |a, _| 1.0 / (1.0 + (-a).exp())),
    function("Softplus", 1, |a, _| a.max(0.0) + (-a.abs()).exp().ln_1p()),
    function("Sqrt", 1, |a, _| a.sqrt()),
    function("Tanh", 1, |a, _| a.tanh()),
    function("Add", 2, |a, b| a + b),
    function("Div", 2, |a, b| a / b),
    function("Elu", 2, |a, b| if a < 0.0 { b * a.exp_m1() } else { a }),
    function("Max", 2, f32::max),
    function("Min", 2, f32::min),
    function("Mul", 2, |a, b| a * b),
    function("Pow", 2, f32::powf),
    function("PRelu", 2, |a, b| if a < 0.0 { a * b } else { a }),
    function("Sub", 2, |a, b| a - b),
];
