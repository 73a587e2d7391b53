//! Builds an ONNX model, for TFLite's translation and for the models that filters are tried with.

use prost::Message;

use super::schema::{
    Attribute, Dimension, FLOAT, GraphProto, ModelProto, NodeProto, OperatorSet, TensorProto,
    ValueInfo,
};

/// Each method that adds a tensor returns its name.
#[derive(Default)]
pub struct Writer(GraphProto);

impl Attribute {
    pub fn int(name: &str, i: i64) -> Self {
        Self { name: name.into(), i, ..Self::default() }
    }

    pub fn ints(name: &str, ints: &[i64]) -> Self {
        Self { name: name.into(), ints: ints.into(), ..Self::default() }
    }

    pub fn text(name: &str, text: &str) -> Self {
        Self { name: name.into(), s: text.into(), ..Self::default() }
    }
}

impl Writer {
    /// A dimension of 0 is left open.
    pub fn input(&mut self, dims: &[i64]) -> String {
        let mut input =
            ValueInfo { name: format!("input{}", self.0.input.len()), ..ValueInfo::default() };
        input.r#type.tensor_type.elem_type = FLOAT;
        input.r#type.tensor_type.shape.dim =
            dims.iter().map(|&dim_value| Dimension { dim_value }).collect();
        self.0.input.push(input);
        self.0.input[self.0.input.len() - 1].name.clone()
    }

    pub fn floats(&mut self, dims: &[i64], values: impl IntoIterator<Item = f32>) -> String {
        let float_data = values.into_iter().collect();
        self.constant(TensorProto {
            dims: dims.into(),
            data_type: FLOAT,
            float_data,
            ..TensorProto::default()
        })
    }

    pub(in crate::neural) fn constant(&mut self, tensor: TensorProto) -> String {
        let name = format!("constant{}", self.0.initializer.len());
        self.0.initializer.push(TensorProto { name: name.clone(), ..tensor });
        name
    }

    pub fn node(
        &mut self,
        operator: &str,
        inputs: &[impl AsRef<str>],
        attributes: Vec<Attribute>,
    ) -> String {
        let name = format!("node{}", self.0.node.len());
        self.0.node.push(NodeProto {
            input: inputs.iter().map(|it| it.as_ref().into()).collect(),
            output: vec![name.clone()],
            op_type: operator.into(),
            attribute: attributes,
            domain: String::new(),
        });
        name
    }

    pub fn transpose(&mut self, input: &str, order: [i64; 4]) -> String {
        self.node("Transpose", &[input], vec![Attribute::ints("perm", &order)])
    }

    pub(in crate::neural) fn model(mut self, outputs: &[String]) -> ModelProto {
        self.0.output.extend(
            outputs.iter().map(|name| ValueInfo { name: name.clone(), ..ValueInfo::default() }),
        );
        ModelProto {
            graph: Some(self.0),
            opset_import: vec![OperatorSet { domain: String::new(), version: 18 }],
        }
    }

    pub fn file(self, outputs: &[String]) -> Vec<u8> {
        self.model(outputs).encode_to_vec()
    }
}
