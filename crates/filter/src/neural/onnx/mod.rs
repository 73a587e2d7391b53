//! Reads an ONNX model into a graph.

mod array;
mod call;
mod elementwise;
mod fold;
mod layout;
mod reshape;
mod resize;
pub mod schema;
mod windows;
mod writer;

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, bail, ensure};

pub use self::array::Array;
use self::call::{Call, NCHW, NHWC, Value};
pub use self::schema::{Attribute, ModelProto};
use self::schema::{FLOAT, FLOAT16, GraphProto, NodeProto, ValueInfo};
pub use self::writer::Writer;
use super::Input;
use super::graph::{Graph, MAX_NODES, Shape};
use super::operator::{Function, Operator};

/// Adds a node's work to the graph, and returns its outputs.
type Import = fn(&mut Call) -> Result<Vec<Value>>;

fn importer(node: &NodeProto) -> Option<Import> {
    Some(match &*node.op_type {
        _ if !is_standard(&node.domain) => return None,
        "AveragePool" | "MaxPool" => windows::pool,
        "BatchNormalization" => elementwise::batch_normalization,
        "Cast" | "Dropout" | "Identity" => layout::identity,
        "Clip" => elementwise::clip,
        "Concat" => layout::concat,
        "Constant" => layout::constant,
        "Conv" => windows::conv,
        "ConvTranspose" => windows::conv_transpose,
        "DepthToSpace" | "SpaceToDepth" => layout::shuffle,
        "Elu" | "LeakyRelu" => elementwise::leaky,
        "Gather" => fold::gather,
        "GlobalAveragePool" | "GlobalMaxPool" | "ReduceMean" => windows::pool_all,
        "HardSigmoid" => elementwise::hard_sigmoid,
        "Pad" => layout::pad,
        "Reshape" | "Squeeze" | "Unsqueeze" => reshape::reshape,
        "Resize" | "Upsample" => resize::resize,
        "Shape" => fold::shape,
        "Slice" => layout::slice,

        "Split" => layout::split,
        "Sum" => |call| elementwise::function(call, "Add"),
        "Transpose" => reshape::transpose,
        name if Function::find(name).is_some() => {
            |call| elementwise::function(call, call.operator())
        }
        _ => return None,
    })
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

/// The error for a model that has these operators.
pub fn unsupported<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let names = BTreeSet::from_iter(
        names.into_iter().map(|name| format!("{:.60}", name.escape_debug().to_string())),
    );
    let advice = match names.contains("ConstantOfShape") {
        true => "Export it with `dynamo=True`, or simplify it with onnxslim",
        false => "docs/models.md lists those that are",
    };
    let list = Vec::from_iter(names.into_iter().take(20)).join(", ");
    ensure!(list.is_empty(), "it has operators that are not supported: {list}. {advice}");
    Ok(())
}

fn graph_and_input(model: &ModelProto) -> Result<(&GraphProto, &ValueInfo)> {
    let graph = model.graph.as_ref().context("it has no graph")?;
    // Old files list their weights as inputs too.
    let weights = BTreeSet::from_iter(graph.initializer.iter().map(|it| &it.name));
    match Vec::from_iter(graph.input.iter().filter(|it| !weights.contains(&it.name)))[..] {
        [input] => Ok((graph, input)),
        ref inputs => {
            bail!("it has {} inputs, and must have one, which is the picture", inputs.len())
        }
    }
}

/// Checks what does not depend on the input's size, and describes the input.
pub fn check(model: &ModelProto) -> Result<Input> {
    let (graph, input) = graph_and_input(model)?;
    ensure!(graph.node.len() <= MAX_NODES, "it is past the limit of {MAX_NODES} operations");
    unsupported(
        graph
            .node
            .iter()
            .filter(|it| importer(it).is_none() || it.op_type.is_empty())
            .map(|it| &*it.op_type),
    )?;
    ensure!(!graph.output.is_empty(), "it has no output");
    let tensor = &input.r#type.tensor_type;
    ensure!([FLOAT, FLOAT16].contains(&tensor.elem_type), "its input must be float32 or float16");
    let dims = Vec::from_iter(tensor.shape.dim.iter().map(|it| it.dim_value));
    let (channels, size, is_planar) = match dims[..] {
        [..=1, channels @ 1..=4, height, width] => (channels, [width, height], true),
        [..=1, height, width, channels @ 1..=4] => (channels, [width, height], false),
        _ => bail!(
            "its input has the shape {dims:?}, and must be a batch of one picture with 1 to 4 \
             channels, in NCHW or NHWC"
        ),
    };
    let size = size.map(|side| (side > 0).then_some(side as usize));
    Ok(Input { channels: channels as usize, size, is_planar })
}

pub fn import(model: &ModelProto, input: Input, size: [usize; 2]) -> Result<Graph> {
    let (proto, ValueInfo { name, .. }) = graph_and_input(model)?;
    let opset = model.opset_import.iter().find(|it| is_standard(&it.domain));
    let opset = opset.context("the model is damaged: it names no operator set")?.version;
    let mut graph = Graph::default();
    let node = graph
        .add(Operator::Input, &[], Shape { channels: input.channels, size })
        .context("the model's input")?;
    let axes = if input.is_planar { NCHW } else { NHWC };
    let mut values = HashMap::from([(&**name, Value::Tensor { node, axes })]);
    for tensor in &proto.initializer {
        values.insert(&tensor.name, Value::Constant(Array::new(tensor)?));
    }
    for node in &proto.node {
        let import = |graph| {
            let mut call = Call::new(graph, node, opset, &values)?;
            let outputs = importer(node).context("it is not supported")?(&mut call)?;
            call.finish().map(|()| outputs)
        };
        let name = node.output.first().map_or("", |name| name);
        let outputs =
            import(&mut graph).with_context(|| format!("the model's {} {name:?}", node.op_type))?;
        values.extend(node.output.iter().map(String::as_str).zip(outputs));
    }
    for ValueInfo { name, .. } in &proto.output {
        match values.get(&**name) {
            Some(&Value::Tensor { node, axes: axes @ (NCHW | NHWC) }) => {
                graph.output(name, &[node], axes == NCHW)?
            }
            Some(Value::Flat { nodes, axes: NHWC, .. }) => graph.output(name, nodes, false)?,
            _ => {
                bail!("the model's output {name:?} is missing, or is not a tensor in NCHW or NHWC")
            }
        }
    }
    Ok(graph.pruned())
}
