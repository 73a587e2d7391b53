//! Constant tensors.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use half::f16;
use prost::Message;

use super::schema::{BOOL, FLOAT, FLOAT16, INT32, INT64, TensorProto};

/// Integers are held as floats too. They are sizes and indices, so those that matter are exact.
#[derive(Clone)]
pub struct Array {
    pub dims: Vec<usize>,
    pub values: Arc<[f32]>,
    pub is_integer: bool,
}

impl Array {
    pub fn list(values: impl IntoIterator<Item = f32>) -> Self {
        let values = Arc::from_iter(values);
        Self { dims: vec![values.len()], values, is_integer: false }
    }

    /// Reads a file of ONNX's test data.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::new(&TensorProto::decode(bytes)?)
    }

    pub(super) fn new(tensor: &TensorProto) -> Result<Self> {
        fn raw<const N: usize>(
            bytes: &[u8],
            value: fn([u8; N]) -> f32,
        ) -> impl Iterator<Item = f32> {
            bytes.as_chunks().0.iter().copied().map(value)
        }
        let TensorProto { name, raw_data: bytes, int32_data, .. } = tensor;
        ensure!(
            !tensor.is_external,
            "`{name}` is in another file. Save the model as one file, as with `external_data=False` in PyTorch"
        );
        let values: Arc<[f32]> = match tensor.data_type {
            FLOAT => {
                raw(bytes, f32::from_le_bytes).chain(tensor.float_data.iter().copied()).collect()
            }
            FLOAT16 => raw(bytes, |it| f16::from_le_bytes(it).into())
                .chain(int32_data.iter().map(|&it| f16::from_bits(it as u16).into()))
                .collect(),
            BOOL => {
                raw(bytes, |[it]| it.into()).chain(int32_data.iter().map(|&it| it as f32)).collect()
            }
            INT32 => raw(bytes, |it| i32::from_le_bytes(it) as f32)
                .chain(int32_data.iter().map(|&it| it as f32))
                .collect(),
            INT64 => raw(bytes, |it| i64::from_le_bytes(it) as f32)
                .chain(tensor.int64_data.iter().map(|&it| it as f32))
                .collect(),
            _ => {
                bail!("`{name}` is neither float32 nor float16. Use a model that is not quantized")
            }
        };
        let count = tensor
            .dims
            .iter()
            .try_fold(1usize, |count, &it| count.checked_mul(it.try_into().ok()?));
        ensure!(
            count == Some(values.len()),
            "`{name}` is damaged: its data does not fit its shape"
        );
        Ok(Self {
            dims: tensor.dims.iter().map(|&it| it as usize).collect(),
            values,
            is_integer: [INT32, INT64].contains(&tensor.data_type),
        })
    }

    pub fn ints(&self) -> Vec<i64> {
        self.values.iter().map(|&it| it as i32 as i64).collect()
    }

    /// The four dimensions of a tensor that is not empty.
    pub fn dims4(&self) -> Result<[usize; 4]> {
        let dims = self.dims[..].try_into().ok().filter(|_| !self.values.is_empty());
        dims.with_context(|| format!("a tensor of the shape {:?} is not supported here", self.dims))
    }

    /// Axis `i` of the result is axis `order[i]` of this.
    pub fn transposed(&self, order: [usize; 4]) -> Result<Self> {
        let old @ [_, a, b, c] = self.dims4()?;
        let (dims, steps) = (order.map(|it| old[it]), order.map(|it| [a * b * c, b * c, c, 1][it]));
        let source = |index: usize| {
            let add = |(rest, sum), axis: usize| {
                (rest / dims[axis], sum + rest % dims[axis] * steps[axis])
            };
            self.values[(0..4).rev().fold((index, 0), add).1]
        };
        Ok(Self {
            dims: dims.into(),
            values: (0..self.values.len()).map(source).collect(),
            ..*self
        })
    }
}
