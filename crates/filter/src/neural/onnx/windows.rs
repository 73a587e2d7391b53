//! Operators that slide a window: convolutions and poolings.

use anyhow::{Context, Result, bail, ensure};

use super::Array;
use super::call::{Call, LENGTHS, NCHW, Value, planar, role};
use crate::neural::graph::{Layer, MAX_CHANNELS, Shape};
use crate::neural::operator::{Border, Operator, Pooling, Window};

/// A kernel computes `position * stride + tap * dilation` in an `int`, and unrolls loops over the span.
const MAX_STEP: i64 = 64;

/// Returns the window with the padding after the last pixel. `same` gives an axis's total padding
/// under `auto_pad`.
fn window(
    call: &mut Call,
    kernel: [usize; 2],
    same: impl Fn(&Window, usize) -> i64,
) -> Result<(Window, [i64; 2])> {
    let stride = call.pair("strides", 1, 1..=MAX_STEP)?;
    let dilation = call.pair("dilations", 1, 1..=MAX_STEP)?;
    let window = Window { kernel, stride, dilation, pad: [0; 2] };
    let total = [0, 1].map(|axis| same(&window, axis).max(0));
    let (less, more) = (total.map(|it| it / 2), total.map(|it| it - it / 2));
    let pads = call.attribute("pads").map(|it| &it.ints[..]);
    let (pad, after) = match (call.text("auto_pad", "NOTSET"), pads) {
        ("SAME_UPPER", _) => (less, more),
        ("SAME_LOWER", _) => (more, less),
        ("VALID", _) | ("NOTSET" | "", None) => ([0; 2], [0; 2]),
        ("NOTSET" | "", Some(pads @ &[top, left, bottom, right]))
            if pads.iter().all(|it| (0..1024).contains(it)) =>
        {
            ([left, top], [right, bottom])
        }
        _ => bail!("its padding is not supported"),
    };
    Ok((Window { pad, ..window }, after))
}

/// As [`window`], for an operator that reads with a stride. It also returns the output's size.
fn sliding(
    call: &mut Call,
    kernel: [usize; 2],
    size: [usize; 2],
) -> Result<(Window, [i64; 2], [usize; 2])> {
    let same = |it: &Window, axis: usize| {
        ((size[axis] - 1) / it.stride[axis] * it.stride[axis] + it.extent(axis)) as i64
            - size[axis] as i64
    };
    let (window, after) = window(call, kernel, same)?;
    let rounds_up = call.int("ceil_mode", 0) != 0;
    let length = |axis: usize| {
        let (stride, end) = (window.stride[axis] as i64, window.pad[axis] + size[axis] as i64);
        let room = end + after[axis] - window.extent(axis) as i64;
        let last = room.div_euclid(stride);
        // One more window may hang over the end, if it starts before the padding there.
        (last + 1 + i64::from(rounds_up && last * stride < room && (last + 1) * stride < end))
            .max(0) as usize
    };
    Ok((window, after, [0, 1].map(length)))
}

struct Weights {
    array: Array,
    /// The two dimensions that count channels.
    channels: [usize; 2],
    kernel: [usize; 2],
    groups: usize,
}

impl Weights {
    fn new(call: &mut Call) -> Result<Self> {
        call.attribute("kernel_shape");
        let array = call.constant(1)?.context("it has no weights")?;
        let [first, second, rows, columns] =
            array.dims4().context("only 2-D convolutions are supported")?;
        let groups = call.int("group", 1).clamp(0, MAX_CHANNELS as i64 + 1) as usize;
        ensure!(groups > 0 && first.is_multiple_of(groups), "its groups do not fit its weights");
        Ok(Self { array, channels: [first, second], kernel: [columns, rows], groups })
    }

    /// The weight between two channels, which is 0 if they are in different groups.
    fn between(&self, first: usize, second: usize, [x, y]: [usize; 2]) -> f32 {
        let Self { channels, kernel: [columns, rows], groups, .. } = *self;
        if first / (channels[0] / groups) != second / channels[1] {
            return 0.0;
        }
        self.array.values[((first * channels[1] + second % channels[1]) * rows + y) * columns + x]
    }
}

fn bias(call: &Call, outputs: usize) -> Result<Vec<f32>> {
    ensure!(outputs <= MAX_CHANNELS, "it is past the limit of {MAX_CHANNELS} channels");
    let bias = call.constant(2)?.map_or_else(|| vec![0.0; outputs], |it| it.values.to_vec());
    ensure!(bias.len() == outputs, "its bias does not fit its weights");
    Ok(bias)
}

/// A convolution in groups becomes a dense one, unless each group is one channel.
pub fn conv(call: &mut Call) -> Result<Vec<Value>> {
    let (weights, input) = (Weights::new(call)?, call.picture()?);
    let (shape, [outputs, inputs]) = (call.graph.shape(input), weights.channels);
    ensure!(
        inputs * weights.groups == shape.channels,
        "its weights do not fit its input of {shape}"
    );
    let (window, _, size) = sliding(call, weights.kernel, shape.size)?;
    let is_depthwise = inputs == 1 && outputs == shape.channels;
    let weight = |to, tap, from| weights.between(to, if is_depthwise { to } else { from }, tap);
    let bias = bias(call, outputs)?;
    call.graph.conv(input, Layer { window, size, bias, is_depthwise }, weight).map(planar)
}

/// It becomes a convolution with channels for each phase of the stride, and then a DepthToSpace.
pub fn conv_transpose(call: &mut Call) -> Result<Vec<Value>> {
    let (weights, input) = (Weights::new(call)?, call.picture()?);
    let (shape, channels) = (call.graph.shape(input), weights.channels[1] * weights.groups);
    ensure!(weights.channels[0] == shape.channels, "its weights do not fit its input of {shape}");
    let extra = call.pair("output_padding", 0, 0..=MAX_STEP)?;
    let excess =
        |it: &Window, axis: usize| (it.extent(axis) + extra[axis]) as i64 - it.stride[axis] as i64;
    let (own, after) = window(call, weights.kernel, excess)?;
    ensure!(own.dilation == [1; 2], "dilation is not supported");
    let (block, stride) = (own.stride, own.stride.map(|it| it as i64));
    let size = [0, 1].map(|axis| {
        let full = shape.size[axis] as i64 * stride[axis] + excess(&own, axis);
        (full - own.pad[axis] - after[axis]).max(0) as usize
    });
    // A block of the output gets the input pixels from `pad` before its own to `last` after it.
    let pad =
        [0, 1].map(|axis| (own.kernel[axis] as i64 - 1 - own.pad[axis]).div_euclid(stride[axis]));
    let last = [0, 1].map(|axis| (stride[axis] - 1 + own.pad[axis]) / stride[axis]);
    let window =
        Window { pad, ..Window::dense([0, 1].map(|it| (pad[it] + last[it] + 1) as usize), [1; 2]) };
    let weight = |to: usize, tap: [usize; 2], from| {
        let phase = [to / channels % block[0], to / channels / block[0]];
        let tap = [0, 1]
            .map(|it| phase[it] as i64 + own.pad[it] - (tap[it] as i64 - pad[it]) * stride[it]);
        let exists = (0..2).all(|axis| (0..own.kernel[axis] as i64).contains(&tap[axis]));
        if exists { weights.between(from, to % channels, tap.map(|it| it as usize)) } else { 0.0 }
    };
    let bias = bias(call, channels)?.repeat(block[0] * block[1]);
    let blocks = [0, 1].map(|axis| size[axis].div_ceil(block[axis]));
    let phases = call.graph.conv(
        input,
        Layer { window, size: blocks, bias, is_depthwise: false },
        weight,
    )?;
    let shuffle = Operator::DepthToSpace { block, steps: [1, channels] };
    call.graph.add(shuffle, &[phases], Shape { channels, size }).map(planar)
}

fn pooling(call: &Call) -> Pooling {
    if call.operator().contains("Max") { Pooling::Max } else { Pooling::Mean }
}

pub fn pool(call: &mut Call) -> Result<Vec<Value>> {
    call.attribute("storage_order");
    let (mut input, kernel) = (call.picture()?, call.pair("kernel_shape", 1, LENGTHS)?);
    let shape = call.graph.shape(input);
    ensure!(kernel[0] * kernel[1] <= 1 << 16, "its window of {kernel:?} is too large");
    let (mut window, after, size) = sliding(call, kernel, shape.size)?;
    let is_padding_short =
        (0..2).all(|it| window.pad[it].max(after[it]) < window.extent(it) as i64);
    ensure!(is_padding_short, "its padding must be smaller than its window");
    if call.int("count_include_pad", 0) != 0 && (window.pad, after) != ([0; 2], [0; 2]) {
        let size = [0, 1].map(|axis| shape.size[axis] + (window.pad[axis] + after[axis]) as usize);
        let pad = Operator::Pad(Border::Zero, std::mem::take(&mut window.pad));
        input = call.graph.add(pad, &[input], Shape { size, ..shape })?;
    }
    let pool = Operator::Pool(pooling(call), window);
    call.graph.add(pool, &[input], Shape { size, ..shape }).map(planar)
}

pub fn pool_all(call: &mut Call) -> Result<Vec<Value>> {
    call.require("keepdims", 1)?;
    call.attribute("noop_with_empty_axes");
    let (input, axes) = call.tensor(0)?;
    let is_spatial = match call.list("axes", 1)?.as_deref() {
        Some(&[first, second]) => {
            matches!((role(first, axes)?, role(second, axes)?), (2, 3) | (3, 2))
        }
        None => call.operator() != "ReduceMean" && axes == NCHW,
        _ => false,
    };
    ensure!(is_spatial, "it must reduce the height and the width, and nothing else");
    Ok(vec![Value::Tensor { node: call.graph.pool_all(input, pooling(call))?, axes }])
}
