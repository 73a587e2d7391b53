//! Operators that change a tensor's dimensions. They add no work, except for the two forms in which
//! PyTorch writes a pixel shuffle.

use anyhow::{Context, Result, bail, ensure};

use super::Array;
use super::call::{Axes, Call, NCHW, NHWC, Value, lengths};
use crate::neural::graph::Graph;

const MAX_RANK: usize = 8;

/// Reshape, Squeeze and Unsqueeze.
pub fn reshape(call: &mut Call) -> Result<Vec<Value>> {
    call.attribute("allowzero");
    let input = call.input(0)?;
    let old = input.dims(call.graph);
    let list = call
        .list(if call.operator() == "Reshape" { "shape" } else { "axes" }, 1)?
        .unwrap_or_default();
    ensure!(
        list.len().max(old.len()) <= MAX_RANK,
        "a tensor may have at most {MAX_RANK} dimensions"
    );
    let is_listed = |axis: usize, rank: usize| {
        list.contains(&(axis as i64)) || list.contains(&(axis as i64 - rank as i64))
    };
    let mut dims: Vec<usize> = match call.operator() {
        "Squeeze" => {
            let stays = |&axis: &usize| {
                if list.is_empty() { old[axis] != 1 } else { !is_listed(axis, old.len()) }
            };
            (0..old.len()).filter(stays).map(|axis| old[axis]).collect()
        }
        "Unsqueeze" => {
            let (rank, mut rest) = (old.len() + list.len(), old.iter().copied());
            (0..rank)
                .map(|axis| if is_listed(axis, rank) { 1 } else { rest.next().unwrap_or(0) })
                .collect()
        }
        _ => {
            let length = |(axis, &it): (usize, &i64)| {
                if it == 0 { old.get(axis).copied().unwrap_or(0) } else { it.max(1) as usize }
            };
            list.iter().enumerate().map(length).collect()
        }
    };
    let product = |dims: &[usize]| dims.iter().fold(1usize, |all, &it| all.saturating_mul(it));
    if let Some(open) =
        list.iter().position(|&it| it == -1).filter(|_| call.operator() == "Reshape")
    {
        dims[open] = product(&old) / product(&dims).max(1);
    }
    ensure!(product(&dims) == product(&old), "it cannot turn the shape {old:?} into {dims:?}");
    Ok(vec![match input {
        Value::Constant(array) => Value::Constant(Array { dims, ..array }),
        Value::Tensor { node, axes } => view(call.graph, vec![node], axes, dims),
        Value::Flat { nodes, axes, .. } => view(call.graph, nodes, axes, dims),
    }])
}

/// The values of `nodes`, in the order `axes`, under new dimensions. It is still a tensor if only axes of
/// length 1 have moved, which is how tf2onnx transposes a picture with one channel.
fn view(graph: &Graph, nodes: Vec<usize>, axes: Axes, dims: Vec<usize>) -> Value {
    let shape = graph.shape(nodes[0]);
    let long_axes =
        |axes: Axes| axes.into_iter().filter(move |&role| lengths(shape, NCHW)[role] > 1);
    let fits = |&new: &Axes| {
        nodes.len() == 1 && lengths(shape, new) == dims[..] && long_axes(new).eq(long_axes(axes))
    };
    match [NCHW, NHWC, axes].into_iter().find(fits) {
        Some(axes) => Value::Tensor { node: nodes[0], axes },
        None => Value::Flat { nodes, axes, dims },
    }
}

pub fn transpose(call: &mut Call) -> Result<Vec<Value>> {
    let order = &call.attribute("perm").context("it must list its axes")?.ints[..];
    let four = <[i64; 4]>::try_from(order).ok().filter(|it| (0..4).all(|axis| it.contains(&axis)));
    Ok(vec![match (call.input(0)?, four.map(|it| it.map(|it| it as usize))) {
        (Value::Tensor { node, axes }, Some(order)) => {
            Value::Tensor { node, axes: order.map(|it| axes[it]) }
        }
        (Value::Constant(array), Some(order)) => {
            call.graph.reserve(array.values.len())?;
            Value::Constant(array.transposed(order)?)
        }
        (Value::Flat { nodes, axes: NCHW, dims }, None) if nodes.len() == 1 => {
            let own = lengths(call.graph.shape(nodes[0]), NCHW);
            let node = match (order, &dims[..]) {
                ([0, 1, 3, 5, 2, 4], &[1, channels, rows, block, _, same])
                    if [channels, rows * block, same] == [own[1], own[2], block] =>
                {
                    call.graph.space_to_depth(nodes[0], block, true)?
                }
                ([0, 1, 4, 2, 5, 3], &[1, _, block, same, height, width])
                    if [height, width, same] == [own[2], own[3], block] =>
                {
                    call.graph.depth_to_space(nodes[0], block, true)?
                }
                _ => bail!("in the shape {dims:?}, only a pixel shuffle or unshuffle is supported"),
            };
            Value::Flat {
                nodes: vec![node],
                axes: NCHW,
                dims: order.iter().map(|&it| dims[it as usize]).collect(),
            }
        }
        _ => bail!("it must reorder the four axes of a tensor"),
    }])
}
