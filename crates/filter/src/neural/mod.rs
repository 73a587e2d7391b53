//! A small inference engine: it reads a model into a graph, and lowers that to a plan's passes.
//!
//! ```text
//! TFLite -> ONNX -> Graph, for one input size -> stages, by fusion -> a Network of kernels -> passes
//! ```

mod flatbuffer;
mod fusion;
mod graph;
mod kernel;
mod network;
mod onnx;
mod operator;
mod reference;
mod tflite;
mod tiles;

use std::path::Path;

use anyhow::{Context, Result};
use prost::Message;

pub use self::graph::{Graph, Shape};
pub use self::network::{Network, Networks, input_plane};
pub use self::onnx::{Array, Attribute, Writer};
pub use self::tiles::{Span, Tiles, Tiling};
use crate::assets::read_bytes;

const MAX_FILE_BYTES: u64 = 64 << 20;

/// A model whose operators are all known. It has one input, which is a picture.
pub struct Model {
    onnx: onnx::ModelProto,
    pub input: Input,
}

#[derive(Clone, Copy)]
pub struct Input {
    pub channels: usize,
    /// The width and the height, where the model fixes them.
    pub size: [Option<usize>; 2],
    /// Whether the model's own layout is NCHW, and not NHWC.
    pub is_planar: bool,
}

impl Model {
    /// Reads an ONNX or TFLite file, whatever its extension.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path, MAX_FILE_BYTES)?;
        Self::parse(&bytes).with_context(|| format!("cannot use the model {}", path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let onnx = match bytes.get(4..8) {
            Some(b"TFL3") => tflite::to_onnx(bytes)?,
            _ => onnx::ModelProto::decode(bytes).ok().filter(|it| it.graph.is_some()).context(
                "it is damaged, or is not an ONNX or TFLite file. Download or export it again",
            )?,
        };
        Ok(Self { input: onnx::check(&onnx)?, onnx })
    }

    /// The graph for an input of this width and height.
    pub fn graph(&self, size: [usize; 2]) -> Result<Graph> {
        onnx::import(&self.onnx, self.input, size)
    }
}
