//! One node while it is imported: its inputs and attributes, with their checks.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};

use super::Array;
use super::schema::{Attribute, NodeProto};
use crate::neural::graph::{Graph, MAX_LENGTH, Shape};

/// What each of a tensor's axes holds, by its place in NCHW.
pub type Axes = [usize; 4];
pub const NCHW: Axes = [0, 1, 2, 3];
pub const NHWC: Axes = [0, 2, 3, 1];

#[derive(Clone)]
pub enum Value {
    Constant(Array),
    /// The graph has one layout, so a transposition only changes `axes`.
    Tensor {
        node: usize,
        axes: Axes,
    },
    /// The values of these tensors, one after the other and each in the order `axes`, under other
    /// dimensions. A detector's table is one.
    Flat {
        nodes: Vec<usize>,
        axes: Axes,
        dims: Vec<usize>,
    },
}

impl Value {
    pub fn dims(&self, graph: &Graph) -> Vec<usize> {
        match self {
            Self::Constant(Array { dims, .. }) | Self::Flat { dims, .. } => dims.clone(),
            Self::Tensor { node, axes } => lengths(graph.shape(*node), *axes).into(),
        }
    }
}

pub fn lengths(Shape { channels, size: [width, height] }: Shape, axes: Axes) -> [usize; 4] {
    axes.map(|role| [1, channels, height, width][role])
}

/// The outputs of a node that makes one tensor in NCHW.
pub fn planar(node: usize) -> Vec<Value> {
    vec![Value::Tensor { node, axes: NCHW }]
}

pub struct Call<'a> {
    pub graph: &'a mut Graph,
    pub node: &'a NodeProto,
    pub opset: i64,
    /// An optional input that is left out is `None`.
    pub inputs: Vec<Option<Value>>,
    /// The attributes that have not been read.
    attributes: HashMap<&'a str, &'a Attribute>,
}

impl<'a> Call<'a> {
    pub fn new(
        graph: &'a mut Graph,
        node: &'a NodeProto,
        opset: i64,
        values: &HashMap<&str, Value>,
    ) -> Result<Self> {
        let input = |name: &String| match values.get(&**name) {
            None if !name.is_empty() => {
                bail!("its input {name:?} is missing, or is an output that is not supported")
            }
            found => Ok(found.cloned()),
        };
        let inputs = node.input.iter().map(input).collect::<Result<_>>()?;
        let attributes = node.attribute.iter().map(|it| (&*it.name, it)).collect();
        Ok(Self { graph, node, opset, inputs, attributes })
    }

    /// Fails if an attribute was not read, since it might have changed the result.
    pub fn finish(self) -> Result<()> {
        self.attributes
            .keys()
            .min()
            .map_or(Ok(()), |name| bail!("its attribute {name:?} is not supported"))
    }

    pub fn operator(&self) -> &'a str {
        &self.node.op_type
    }

    pub fn input(&self, index: usize) -> Result<Value> {
        self.inputs.get(index).cloned().flatten().context("it has too few inputs")
    }

    pub fn tensor(&self, index: usize) -> Result<(usize, Axes)> {
        match self.input(index)? {
            Value::Tensor { node, axes } => Ok((node, axes)),
            other => bail!(
                "its input of the shape {:?} is a constant or has been reshaped, which is not supported here",
                other.dims(self.graph)
            ),
        }
    }

    /// The first input, which must be in NCHW.
    pub fn picture(&self) -> Result<usize> {
        let (node, axes) = self.tensor(0)?;
        ensure!(axes == NCHW, "its input must be in the order NCHW");
        Ok(node)
    }

    /// An input that must be constant. It is `None` if it is left out or empty.
    pub fn constant(&self, index: usize) -> Result<Option<Array>> {
        match self.inputs.get(index) {
            Some(Some(Value::Constant(array))) => {
                Ok(Some(array.clone()).filter(|it| !it.values.is_empty()))
            }
            Some(Some(_)) => bail!("its input {index} must be a constant"),
            _ => Ok(None),
        }
    }

    pub fn attribute(&mut self, name: &str) -> Option<&'a Attribute> {
        self.attributes.remove(name)
    }

    pub fn int(&mut self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |it| it.i)
    }

    pub fn float(&mut self, name: &str, default: f32) -> f32 {
        self.attribute(name).map_or(default, |it| it.f)
    }

    pub fn text(&mut self, name: &str, default: &'a str) -> &'a str {
        self.attribute(name).map_or(default, |it| &it.s)
    }

    /// Accepts an attribute only with this value.
    pub fn require(&mut self, name: &str, value: i64) -> Result<()> {
        ensure!(self.int(name, value) == value, "its attribute {name:?} must be {value}");
        Ok(())
    }

    /// A list that is an attribute in old operator sets, and an input in new ones.
    pub fn list(&mut self, name: &str, index: usize) -> Result<Option<Vec<i64>>> {
        let clamped = |it: &Attribute| {
            it.ints.iter().map(|&it| it.clamp(i32::MIN.into(), i32::MAX.into())).collect()
        };
        Ok(self.attribute(name).map(clamped).or(self.constant(index)?.map(|it| it.ints())))
    }

    /// As `list`, for a float.
    pub fn scalar(&mut self, name: &str, index: usize) -> Result<Option<f32>> {
        Ok(self.attribute(name).map(|it| it.f).or(self.constant(index)?.map(|it| it.values[0])))
    }

    /// An attribute with a value for y and one for x, in the order x, y.
    pub fn pair(
        &mut self,
        name: &str,
        default: usize,
        range: RangeInclusive<i64>,
    ) -> Result<[usize; 2]> {
        match self.attribute(name).map(|it| &it.ints[..]) {
            None => Ok([default; 2]),
            Some(&[y, x]) if range.contains(&x) && range.contains(&y) => {
                Ok([x as usize, y as usize])
            }
            Some(other) => {
                bail!("its {name} of {:?} are not supported", &other[..other.len().min(8)])
            }
        }
    }
}

/// What an axis holds, by its place in NCHW. A negative one counts from the end.
pub fn role(axis: i64, axes: Axes) -> Result<usize> {
    ensure!((-4..4).contains(&axis), "it names axis {axis} of a tensor of four dimensions");
    Ok(axes[axis.rem_euclid(4) as usize])
}

pub const LENGTHS: RangeInclusive<i64> = 1..=MAX_LENGTH as i64;
