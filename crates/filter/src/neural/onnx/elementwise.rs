//! Operators that work on each value by itself.

use anyhow::{Context, Result, bail, ensure};

use super::call::{Axes, Call, Value, planar};
use super::fold;
use crate::neural::operator::Function;

/// An operator that is one of our functions. With more than two inputs, it folds them.
pub fn function(call: &mut Call, name: &str) -> Result<Vec<Value>> {
    let function = Function::find(name).context("it is not supported")?;
    let is_unary = function.inputs == 1;
    if let Some(arrays) = fold::constants(call) {
        return fold::function(call, function, &arrays);
    }
    if let (Value::Flat { nodes, axes, dims }, true) = (call.input(0)?, is_unary) {
        let nodes = nodes.iter().map(|&node| call.graph.elementwise(name, &[node]));
        return Ok(vec![Value::Flat { nodes: nodes.collect::<Result<_>>()?, axes, dims }]);
    }
    let tensor = (0..call.inputs.len()).find_map(|index| call.tensor(index).ok());
    let (_, axes) = tensor.context("it is not supported on a tensor that has been reshaped")?;
    let mut node = operand(call, 0, axes)?;
    if is_unary {
        node = call.graph.elementwise(name, &[node])?;
    }
    for index in (1..call.inputs.len()).filter(|_| !is_unary) {
        let next = operand(call, index, axes)?;
        node = call.graph.elementwise(name, &[node, next])?;
    }
    Ok(vec![Value::Tensor { node, axes }])
}

fn operand(call: &mut Call, index: usize, axes: Axes) -> Result<usize> {
    match call.input(index)? {
        Value::Tensor { node, axes: own } if own == axes => Ok(node),
        Value::Constant(array) => {
            // Broadcasting lines up the last axes.
            let mut dims = array.dims.iter().rev().zip(axes.iter().rev());
            ensure!(
                array.dims.len() <= 4 && dims.all(|(&length, &role)| length == 1 || role == 1),
                "a constant of the shape {:?} is not supported: it may vary only by channel",
                array.dims
            );
            call.graph.constant(&array.values)
        }
        _ => bail!("its inputs have their axes in different orders"),
    }
}

/// Applies binary functions in turn to the first input, each with a constant.
fn with_constants(call: &mut Call, steps: &[(&str, f32)]) -> Result<Vec<Value>> {
    let (mut node, axes) = call.tensor(0)?;
    for &(name, value) in steps {
        let constant = call.graph.constant(&[value])?;
        node = call.graph.elementwise(name, &[node, constant])?;
    }
    Ok(vec![Value::Tensor { node, axes }])
}

pub fn clip(call: &mut Call) -> Result<Vec<Value>> {
    let (min, max) = (call.scalar("min", 1)?, call.scalar("max", 2)?);
    let steps = [min.map(|it| ("Max", it)), max.map(|it| ("Min", it))];
    with_constants(call, &Vec::from_iter(steps.into_iter().flatten()))
}

pub fn leaky(call: &mut Call) -> Result<Vec<Value>> {
    let (name, default) = if call.operator() == "Elu" { ("Elu", 1.0) } else { ("PRelu", 0.01) };
    let alpha = call.float("alpha", default);
    with_constants(call, &[(name, alpha)])
}

pub fn hard_sigmoid(call: &mut Call) -> Result<Vec<Value>> {
    let (alpha, beta) = (call.float("alpha", 0.2), call.float("beta", 0.5));
    with_constants(call, &[("Mul", alpha), ("Add", beta), ("Max", 0.0), ("Min", 1.0)])
}

pub fn batch_normalization(call: &mut Call) -> Result<Vec<Value>> {
    call.attribute("momentum");
    call.require("spatial", 1)?;
    call.require("training_mode", 0)?;
    let (input, epsilon) = (call.picture()?, call.float("epsilon", 1e-5));
    let channels = 0..call.graph.shape(input).channels;
    let by_channel = |index| {
        let values =
            call.constant(index)?.map(|it| it.values).filter(|it| it.len() == channels.end);
        values.context("its constants must have a value for each channel")
    };
    let (scale, bias, mean, variance) =
        (by_channel(1)?, by_channel(2)?, by_channel(3)?, by_channel(4)?);
    let gain =
        Vec::from_iter(channels.clone().map(|it| scale[it] / (variance[it] + epsilon).sqrt()));
    let offset = Vec::from_iter(channels.map(|it| bias[it] - mean[it] * gain[it]));
    let (gain, offset) = (call.graph.constant(&gain)?, call.graph.constant(&offset)?);
    let scaled = call.graph.elementwise("Mul", &[input, gain])?;
    call.graph.elementwise("Add", &[scaled, offset]).map(planar)
}
