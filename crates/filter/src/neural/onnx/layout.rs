//! Operators that only move values.

use anyhow::{Context, Result, bail, ensure};

use super::call::{Axes, Call, NCHW, NHWC, Value, lengths, planar, role};
use super::schema::{FLOAT, FLOAT16, INT32, INT64};
use super::{Array, fold};
use crate::neural::graph::{Graph, MAX_NODES, Shape};
use crate::neural::operator::{Border, Operator};

/// All arithmetic is in 32 bits, so a cast between kinds of float does nothing.
pub fn identity(call: &mut Call) -> Result<Vec<Value>> {
    for name in ["ratio", "seed", "saturate"] {
        call.attribute(name);
    }
    let (input, to) = (call.input(0)?, call.attribute("to").map(|it| it.i as i32));
    Ok(vec![match (input, to) {
        (input, None) => input,
        (Value::Constant(array), Some(to @ (FLOAT | FLOAT16 | INT32 | INT64))) => {
            call.graph.reserve(if matches!(to, INT32 | INT64) { array.values.len() } else { 0 })?;
            Value::Constant(fold::cast(&array, matches!(to, INT32 | INT64)))
        }
        (input, Some(FLOAT | FLOAT16)) => input,
        _ => bail!("only casts to float32 and float16 are supported"),
    }])
}

pub fn constant(call: &mut Call) -> Result<Vec<Value>> {
    let name = call.node.attribute.first().map_or("", |it| &it.name);
    let array = match (name, call.attribute(name)) {
        ("value", Some(it)) => Array::new(it.t.as_ref().context("it has no value")?)?,
        ("value_float", Some(it)) => Array { dims: Vec::new(), ..Array::list([it.f]) },
        ("value_floats", Some(it)) => Array::list(it.floats.iter().copied()),
        ("value_int", Some(it)) => {
            fold::cast(&Array { dims: Vec::new(), ..Array::list([it.i as f32]) }, true)
        }
        ("value_ints", Some(it)) => {
            fold::cast(&Array::list(it.ints.iter().map(|&it| it as f32)), true)
        }
        _ => bail!("a constant of the kind {name:?} is not supported"),
    };
    Ok(vec![Value::Constant(array)])
}

pub fn concat(call: &mut Call) -> Result<Vec<Value>> {
    if let Some(arrays) = fold::constants(call) {
        return fold::concat(call, &arrays);
    }
    let (axis, first) = (call.int("axis", 1), call.input(0)?);
    let (mut all, mut rows) = (Vec::new(), 0);
    for index in 0..call.inputs.len() {
        match (&first, call.input(index)?) {
            (&Value::Tensor { axes, .. }, Value::Tensor { node, axes: own })
                if own == axes && role(axis, axes)? == 1 =>
            {
                all.push(node);
            }
            (Value::Flat { dims: like, .. }, Value::Flat { nodes, axes: NHWC, dims })
                if axis == 1
                    && matches!((&like[..], &dims[..]), ([1, _, a], [1, _, b]) if a == b) =>
            {
                all.extend(nodes);
                rows += dims[1];
            }
            _ => bail!("it must join the channels of tensors, or the rows of a detector's tables"),
        }
        ensure!(all.len() <= MAX_NODES, "it joins too many tensors");
    }
    Ok(vec![match first {
        Value::Tensor { axes, .. } => Value::Tensor { node: call.graph.concat(&all)?, axes },
        Value::Flat { axes, dims, .. } => {
            Value::Flat { nodes: all, axes, dims: vec![1, rows, dims[2]] }
        }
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
    let (starts, ends) =
        (call.list("starts", 1)?.unwrap_or_default(), call.list("ends", 2)?.unwrap_or_default());
    let axes = call.list("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    ensure!(
        starts.len() == axes.len() && ends.len() == axes.len(),
        "it must have a start and an end for each axis"
    );
    ensure!(call.list("steps", 4)?.iter().flatten().all(|&step| step == 1), "its steps must be 1");
    if let (Value::Constant(array), &[start], &[end]) = (call.input(0)?, &starts[..], &ends[..]) {
        return fold::slice(call, &array, [start, end]);
    }
    let (input, mut amounts) = (call.tensor(0)?, [[0; 2]; 4]);
    for (index, &axis) in axes.iter().enumerate() {
        let role = role(axis, input.1)?;
        let length = lengths(call.graph.shape(input.0), NCHW)[role];
        let [start, end] = [starts[index], ends[index]].map(|it| fold::position(it, length) as i64);
        amounts[role] = [-start, end - length as i64];
    }
    padded(call, input, amounts, Border::Zero)
}

/// DepthToSpace and SpaceToDepth.
pub fn shuffle(call: &mut Call) -> Result<Vec<Value>> {
    let (input, block) = (call.picture()?, call.int("blocksize", 0).max(0) as usize);
    let is_crd = match call.text("mode", "DCR") {
        "DCR" => false,
        "CRD" => true,
        other => bail!("the mode {other:?} is not supported"),
    };
    let shuffle = if call.operator() == "DepthToSpace" {
        Graph::depth_to_space
    } else {
        Graph::space_to_depth
    };
    shuffle(call.graph, input, block, is_crd).map(planar)
}
