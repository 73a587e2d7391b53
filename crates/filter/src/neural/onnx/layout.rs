//! Operators that only move values.

use anyhow::{Context, Result, bail, ensure};

use super::Array;
use super::call::{Axes, Call, NHWC, Value, planar, role};
use super::schema::{FLOAT, FLOAT16};
use crate::neural::graph::{MAX_CHANNELS, MAX_NODES, Shape};
use crate::neural::operator::{Border, Operator, Window};

/// All arithmetic is in 32 bits, so a cast between kinds of float does nothing.
pub fn identity(call: &mut Call) -> Result<Vec<Value>> {
    for name in ["ratio", "seed", "saturate"] {
        call.attribute(name);
    }
    let to = call.int("to", FLOAT.into());
    ensure!(
        [FLOAT, FLOAT16].map(i64::from).contains(&to),
        "only casts to float32 and float16 are supported"
    );
    Ok(vec![call.input(0)?])
}

pub fn constant(call: &mut Call) -> Result<Vec<Value>> {
    let name = call.node.attribute.first().map_or("", |it| &it.name);
    let array = match (name, call.attribute(name)) {
        ("value", Some(it)) => Array::new(it.t.as_ref().context("it has no value")?)?,
        ("value_float", Some(it)) => Array::list([it.f]),
        ("value_floats", Some(it)) => Array::list(it.floats.iter().copied()),
        ("value_ints", Some(it)) => Array::list(it.ints.iter().map(|&it| it as f32)),
        _ => bail!("a constant of the kind {name:?} is not supported"),
    };
    Ok(vec![Value::Constant(array)])
}

pub fn transpose(call: &mut Call) -> Result<Vec<Value>> {
    let order = call.attribute("perm").and_then(|it| <[i64; 4]>::try_from(&it.ints[..]).ok());
    let order = order.filter(|it| (0..4).all(|axis| it.contains(&axis)));
    let order = order.context("it must reorder four axes")?.map(|it| it as usize);
    if let Value::Constant(array) = call.input(0)? {
        call.graph.reserve(array.values.len())?;
        return Ok(vec![Value::Constant(array.transposed(order)?)]);
    }
    let (node, axes) = call.tensor(0)?;
    Ok(vec![Value::Tensor { node, axes: order.map(|it| axes[it]) }])
}

pub fn reshape(call: &mut Call) -> Result<Vec<Value>> {
    call.attribute("allowzero");
    let ((node, axes), dims) = (call.tensor(0)?, call.list("shape", 1)?.unwrap_or_default());
    let values = call.graph.shape(node).values() as i64;
    match dims[..] {
        [-1..=1, rows, columns @ (1..)]
            if axes == NHWC && values % columns == 0 && [-1, values / columns].contains(&rows) =>
        {
            Ok(vec![Value::Rows { nodes: vec![node], columns: columns as usize }])
        }
        _ => bail!("only a detector's reshape from NHWC to [1, rows, columns] is supported"),
    }
}

pub fn concat(call: &mut Call) -> Result<Vec<Value>> {
    let (axis, first) = (call.int("axis", 1), call.input(0)?);
    let mut all = Vec::new();
    for index in 0..call.inputs.len() {
        match (&first, call.input(index)?) {
            (&Value::Tensor { axes, .. }, Value::Tensor { node, axes: own })
                if own == axes && role(axis, axes)? == 1 =>
            {
                all.push(node);
            }
            (&Value::Rows { columns, .. }, Value::Rows { nodes, columns: own })
                if own == columns && axis == 1 =>
            {
                all.extend(nodes);
            }
            _ => bail!("it must join the channels of tensors, or the rows of a detector's tables"),
        }
        ensure!(all.len() <= MAX_NODES, "it joins too many tensors");
    }
    Ok(vec![match first {
        Value::Tensor { axes, .. } => Value::Tensor { node: call.graph.concat(&all)?, axes },
        Value::Rows { columns, .. } => Value::Rows { nodes: all, columns },
        Value::Constant(_) => unreachable!("the loop refuses it"),
    }])
}

pub fn split(call: &mut Call) -> Result<Vec<Value>> {
    call.attribute("num_outputs");
    let (input, axes) = call.tensor(0)?;
    ensure!(role(call.int("axis", 0), axes)? == 1, "it must split the channels");
    let (channels, parts) = (call.graph.shape(input).channels, call.node.output.len().max(1));
    let even = || {
        (0..channels)
            .step_by(channels.div_ceil(parts))
            .map(|it| (channels - it).min(channels.div_ceil(parts)) as i64)
    };
    let counts = call.list("split", 1)?.unwrap_or_else(|| even().collect());
    let (mut start, channels) = (0, channels as i64);
    ensure!(
        counts.iter().sum::<i64>() == channels,
        "its parts do not add up to {channels} channels"
    );
    let part = |count: i64| {
        start += count;
        let node = call.graph.pad_channels(input, [count - start, start - channels])?;
        Ok(Value::Tensor { node, axes })
    };
    counts.into_iter().map(part).collect()
}

/// Adds to each end of each axis of NCHW, or takes away from it.
fn padded(
    call: &mut Call,
    (mut node, axes): (usize, Axes),
    amounts: [[i64; 2]; 4],
    border: Border,
) -> Result<Vec<Value>> {
    let [batch, channels, y, x] = amounts;
    ensure!(batch == [0; 2], "it must leave the batch as it is");
    if channels != [0; 2] {
        ensure!(border == Border::Zero, "channels can be padded only with zeros");
        node = call.graph.pad_channels(node, channels)?;
    }
    if [x, y] != [[0; 2]; 2] {
        let shape = call.graph.shape(node);
        let length = |axis: usize| shape.size[axis] as i64;
        let max = |axis: usize| {
            if border == Border::Reflect { length(axis) - 1 } else { i16::MAX.into() }
        };
        let fits =
            |axis: usize| [x, y][axis].iter().all(|it| (-length(axis)..=max(axis)).contains(it));
        ensure!(fits(0) && fits(1), "its margins do not fit its input of {shape}");
        let size =
            [0, 1].map(|axis| (length(axis) + [x, y][axis].iter().sum::<i64>()).max(0) as usize);
        node = call.graph.add(
            Operator::Pad(border, [x[0], y[0]]),
            &[node],
            Shape { size, ..shape },
        )?;
    }
    Ok(vec![Value::Tensor { node, axes }])
}

pub fn pad(call: &mut Call) -> Result<Vec<Value>> {
    let border = match call.text("mode", "constant") {
        "constant" => Border::Zero,
        "edge" => Border::Edge,
        "reflect" => Border::Reflect,
        other => bail!("the mode {other:?} is not supported"),
    };
    ensure!(call.scalar("value", 2)?.unwrap_or(0.0) == 0.0, "its constant must be 0");
    let (input, pads) = (call.tensor(0)?, call.list("pads", 1)?.unwrap_or_default());
    let axes = call.list("axes", 3)?.unwrap_or(vec![0, 1, 2, 3]);
    ensure!(pads.len() == 2 * axes.len(), "it must have two margins for each axis");
    let mut amounts = [[0; 2]; 4];
    for (index, &axis) in axes.iter().enumerate() {
        amounts[role(axis, input.1)?] = [pads[index], pads[axes.len() + index]];
    }
    padded(call, input, amounts, border)
}

pub fn slice(call: &mut Call) -> Result<Vec<Value>> {
    let input = call.tensor(0)?;
    let (starts, ends) =
        (call.list("starts", 1)?.unwrap_or_default(), call.list("ends", 2)?.unwrap_or_default());
    let axes = call.list("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    ensure!(
        starts.len() == axes.len() && ends.len() == axes.len(),
        "it must have a start and an end for each axis"
    );
    ensure!(call.list("steps", 4)?.iter().flatten().all(|&step| step == 1), "its steps must be 1");
    let Shape { channels, size: [width, height] } = call.graph.shape(input.0);
    let mut amounts = [[0; 2]; 4];
    for (index, &axis) in axes.iter().enumerate() {
        let role = role(axis, input.1)?;
        let length = [1, channels, height, width][role] as i64;
        let place = |it: i64| if it < 0 { it + length } else { it }.clamp(0, length);
        amounts[role] = [-place(starts[index]), place(ends[index]) - length];
    }
    padded(call, input, amounts, Border::Zero)
}

fn block_size(call: &mut Call) -> Result<usize> {
    let block = call.int("blocksize", 0);
    ensure!((1..=16).contains(&block), "a block size of {block} is not supported");
    Ok(block as usize)
}

pub fn depth_to_space(call: &mut Call) -> Result<Vec<Value>> {
    let (input, block) = (call.picture()?, block_size(call)?);
    let (deep, area) = (call.graph.shape(input), block * block);
    ensure!(
        deep.channels.is_multiple_of(area),
        "blocks of {block}x{block} do not fit its input of {deep}"
    );
    let shape = Shape { channels: deep.channels / area, size: deep.size.map(|side| side * block) };
    let steps = match call.text("mode", "DCR") {
        "DCR" => [1, shape.channels],
        "CRD" => [area, 1],
        other => bail!("the mode {other:?} is not supported"),
    };
    call.graph.add(Operator::DepthToSpace { block: [block; 2], steps }, &[input], shape).map(planar)
}

/// It becomes a convolution whose weights are 0 and 1.
pub fn space_to_depth(call: &mut Call) -> Result<Vec<Value>> {
    let (input, block) = (call.picture()?, block_size(call)?);
    let shape @ Shape { channels, size } = call.graph.shape(input);
    let fits = size.iter().all(|side| side.is_multiple_of(block))
        && block * block * channels <= MAX_CHANNELS;
    ensure!(fits, "blocks of {block}x{block} do not fit its input of {shape}");
    let window = (Window::dense([block; 2], [block; 2]), size.map(|side| side / block));
    let weight = |to, [x, y]: [usize; 2], from| f32::from(to == (y * block + x) * channels + from);
    call.graph.conv(input, window, weight, (vec![0.0; block * block * channels], false)).map(planar)
}
