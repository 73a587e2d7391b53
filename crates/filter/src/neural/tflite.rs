//! Translates a TFLite model to ONNX. It knows the operators of MediaPipe's models of people and faces.
//!
//! Tensors stay in NHWC, and are transposed around each operator that wants NCHW, which costs nothing.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::MAX_FILE_BYTES;
use super::flatbuffer::{Table, Tables};
use super::graph::MAX_NODES;
use super::onnx::schema::{FLOAT, FLOAT16, INT32, TensorProto};
use super::onnx::{Attribute, ModelProto, Writer, unsupported};

/// The built-in operators, in the order of their codes.
const NAMES: &str = "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE \
    EMBEDDING_LOOKUP FLOOR FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D \
    LOCAL_RESPONSE_NORMALIZATION LOGISTIC LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE \
    RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM \
    EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE \
    MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT \
    LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER \
    GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG \
    SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND \
    LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE \
    RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N \
    GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE \
    NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL";

// The numbers of the fields that we read, by table.
const MODEL_CODES: usize = 1;
const MODEL_GRAPHS: usize = 2;
const MODEL_BUFFERS: usize = 4;
const CODE_OLD_BUILTIN: usize = 0;
const CODE_CUSTOM: usize = 1;
const CODE_BUILTIN: usize = 3;
const GRAPH_TENSORS: usize = 0;
const GRAPH_INPUTS: usize = 1;
const GRAPH_OUTPUTS: usize = 2;
const GRAPH_OPERATORS: usize = 3;
const TENSOR_SHAPE: usize = 0;
const TENSOR_TYPE: usize = 1;
const TENSOR_BUFFER: usize = 2;
const BUFFER_DATA: usize = 0;
const OPERATOR_CODE: usize = 0;
const OPERATOR_INPUTS: usize = 1;
const OPERATOR_OUTPUTS: usize = 2;
const OPERATOR_OPTIONS: usize = 4;
const OPERATOR_CUSTOM_OPTIONS: usize = 5;

pub fn to_onnx(bytes: &[u8]) -> Result<ModelProto> {
    translate(bytes).map_err(|error| match error.is::<planus::Error>() {
        true => anyhow::anyhow!("it is a damaged TFLite file. Download or export it again"),
        false => error,
    })
}

fn translate(bytes: &[u8]) -> Result<ModelProto> {
    let model = Table::root(bytes)?;
    let graph = model.required::<Tables>(MODEL_GRAPHS)?.at(0)?;
    let (codes, operators): (Tables, Tables) =
        (model.required(MODEL_CODES)?, graph.required(GRAPH_OPERATORS)?);
    ensure!(operators.count <= MAX_NODES, "it is past the limit of {MAX_NODES} operations");
    let mut translator = Translator {
        tensors: graph.required(GRAPH_TENSORS)?,
        buffers: model.required(MODEL_BUFFERS)?,
        writer: Writer::default(),
        names: HashMap::new(),
        bytes: 0,
    };
    for input in graph.ints(GRAPH_INPUTS)? {
        ensure!(
            translator.tensors.at(input)?.get::<u8>(TENSOR_TYPE)? == 0,
            "its input must be float32"
        );
        let name = translator.writer.input(&translator.shape(input)?);
        translator.names.insert(input, name);
    }
    let mut unknown = Vec::new();
    for index in 0..operators.count {
        let operator = operators.at(index)?;
        let name = name(codes.at(operator.get::<u32>(OPERATOR_CODE)?)?)?;
        match translator.operator(&name, operator) {
            Ok(true) => {}
            Ok(false) => unknown.push(name),
            // What follows an unknown operator lacks its input.
            Err(_) if !unknown.is_empty() => {}
            Err(error) => return Err(error.context(format!("operator {index}, {name}"))),
        }
    }
    unsupported(unknown.iter().map(String::as_str))?;
    let outputs = graph.ints(GRAPH_OUTPUTS)?.into_iter().map(|it| translator.tensor(it));
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    Ok(translator.writer.model(&outputs))
}

fn name(code: Table) -> Result<String> {
    let number = code.get::<i32>(CODE_BUILTIN)?.max(code.get::<u8>(CODE_OLD_BUILTIN)?.into());
    Ok(match NAMES.split(' ').nth(number as usize) {
        Some("CUSTOM") => format!("{:.60}", code.get::<&str>(CODE_CUSTOM)?),
        name => name.map_or_else(|| format!("built-in operator {number}"), Into::into),
    })
}

struct Translator<'a> {
    tensors: Tables<'a>,
    buffers: Tables<'a>,
    writer: Writer,
    /// The ONNX name of each tensor that has been translated.
    names: HashMap<i64, String>,
    /// The size of the constants so far. Many tensors may share one buffer.
    bytes: u64,
}

impl<'a> Translator<'a> {
    fn shape(&self, tensor: i64) -> Result<Vec<i64>> {
        Ok(self.tensors.at(tensor)?.ints(TENSOR_SHAPE)?)
    }

    fn data(&self, tensor: i64) -> Result<&'a [u8]> {
        Ok(self
            .buffers
            .at(self.tensors.at(tensor)?.get::<u32>(TENSOR_BUFFER)?)?
            .get(BUFFER_DATA)?)
    }

    /// Returns a tensor's name. One that no operator has made is a constant.
    fn tensor(&mut self, tensor: i64) -> Result<String> {
        if let Some(name) = self.names.get(&tensor) {
            return Ok(name.clone());
        }
        let kind = [FLOAT, FLOAT16, INT32]
            .get(usize::from(self.tensors.at(tensor)?.get::<u8>(TENSOR_TYPE)?));
        let data_type = *kind.context("it is quantized. Use a model in float32 or float16")?;
        let (dims, data) = (self.shape(tensor)?, self.data(tensor)?);
        self.bytes += data.len() as u64;
        ensure!(self.bytes <= MAX_FILE_BYTES, "its constants are larger than a model may be");
        let name = self.writer.constant(TensorProto {
            dims,
            data_type,
            raw_data: data.into(),
            ..TensorProto::default()
        });
        Ok(self.names.entry(tensor).or_insert(name).clone())
    }

    /// Returns false if the operator is unknown.
    fn operator(&mut self, name: &str, operator: Table) -> Result<bool> {
        let (tensors, options) =
            (operator.ints(OPERATOR_INPUTS)?, operator.optional::<Table>(OPERATOR_OPTIONS)?);
        let input = |index: usize| tensors.get(index).copied().context("it has too few inputs");
        let output = *operator.ints(OPERATOR_OUTPUTS)?.first().context("it has no output")?;
        let byte = |field| options.map_or(Ok(0), |it| it.get::<u8>(field));
        let int = |field| {
            anyhow::Ok(options.map_or(Ok(None), |it| it.optional::<i32>(field))?.map(i64::from))
        };
        // The options have a width and then a height.
        let pair = |name, field| {
            anyhow::Ok(Attribute::ints(
                name,
                &[int(field + 1)?.unwrap_or(1), int(field)?.unwrap_or(1)],
            ))
        };
        let padding = |is_same: bool| {
            Attribute::text("auto_pad", if is_same { "SAME_UPPER" } else { "VALID" })
        };
        let window =
            |more: Attribute| anyhow::Ok(vec![padding(byte(0)? == 0), pair("strides", 1)?, more]);
        let ints = |bytes: &[u8]| {
            Vec::from_iter(
                bytes.as_chunks().0.iter().take(8).map(|&it| i64::from(i32::from_le_bytes(it))),
            )
        };

        // The ONNX operator and its attributes, the order of its weights' axes, and the option for its activation.
        let (onnx, attributes, order, activation) = match name {
            "ADD" => ("Add", vec![], None, Some(0)),
            "MUL" => ("Mul", vec![], None, Some(0)),
            "DEQUANTIZE" => ("Identity", vec![], None, None),
            "HARD_SWISH" => ("HardSwish", vec![], None, None),
            "LOGISTIC" => ("Sigmoid", vec![], None, None),
            "RELU" => ("Relu", vec![], None, None),
            "CONCATENATION" => {
                ("Concat", vec![Attribute::int("axis", int(0)?.unwrap_or(0))], None, Some(1))
            }
            "MEAN" => ("ReduceMean", vec![Attribute::int("keepdims", byte(0)?.into())], None, None),
            "RESHAPE" => {
                ("Reshape", vec![Attribute::ints("shape", &self.shape(output)?)], None, None)
            }
            "PAD" => {
                let pads = ints(self.data(input(1)?)?);
                let pads = Vec::from_iter(
                    (0..2).flat_map(|end| pads.iter().skip(end).step_by(2).copied()),
                );
                ("Pad", vec![Attribute::ints("pads", &pads)], None, None)
            }
            "AVERAGE_POOL_2D"
                if self.shape(output)?.get(1..3) == Some(&[1, 1])
                    && self.is_spanned(input(0)?, [int(4)?, int(3)?])? =>
            {
                ("GlobalAveragePool", vec![], None, Some(5))
            }
            "AVERAGE_POOL_2D" => ("AveragePool", window(pair("kernel_shape", 3)?)?, None, Some(5)),
            "MAX_POOL_2D" => ("MaxPool", window(pair("kernel_shape", 3)?)?, None, Some(5)),
            "CONV_2D" => ("Conv", window(pair("dilations", 4)?)?, Some([0, 3, 1, 2]), Some(3)),
            "DEPTHWISE_CONV_2D" => {
                let mut attributes = window(pair("dilations", 5)?)?;
                attributes.push(Attribute::int("group", self.shape(input(0)?)?.pop().unwrap_or(0)));
                ("Conv", attributes, Some([3, 0, 1, 2]), Some(4))
            }
            "Convolution2DTransposeBias" => {
                let [kind, x, y] = ints(operator.get(OPERATOR_CUSTOM_OPTIONS)?)[..] else {
                    bail!("its options are damaged")
                };
                (
                    "ConvTranspose",
                    vec![padding(kind == 1), Attribute::ints("strides", &[y, x])],
                    Some([3, 0, 1, 2]),
                    None,
                )
            }
            "RESIZE_BILINEAR" => {
                let coordinates = match (byte(2)?, byte(3)?) {
                    (0, 0) => "asymmetric",
                    (0, _) => "half_pixel",
                    _ => "align_corners",
                };
                let attributes = vec![
                    Attribute::text("mode", "linear"),
                    Attribute::text("coordinate_transformation_mode", coordinates),
                ];
                ("Resize", attributes, None, None)
            }
            _ => return Ok(false),
        };

        let inputs = tensors.iter().filter(|&&it| it >= 0).map(|&it| self.tensor(it));
        let mut inputs = inputs.collect::<Result<Vec<_>>>()?;
        ensure!(inputs.len() > usize::from(order.is_some()), "it has too few inputs");
        if let Some(order) = order {
            inputs[1] = self.writer.transpose(&inputs[1], order);
        }
        if let ("Resize", &[batch, height, width, channels]) = (onnx, &self.shape(output)?[..]) {
            let sizes =
                self.writer.floats(&[4], [batch, channels, height, width].map(|it| it as f32));
            inputs.splice(1.., [String::new(), String::new(), sizes]);
        }
        let needs_nchw = order.is_some() || onnx.ends_with("Pool") || onnx == "Resize";
        if needs_nchw {
            inputs[0] = self.writer.transpose(&inputs[0], [0, 3, 1, 2]);
        }
        let mut result = self.writer.node(onnx, &inputs, attributes);
        if needs_nchw {
            result = self.writer.transpose(&result, [0, 2, 3, 1]);
        }
        match activation.map_or(Ok(0), byte)? {
            0 => {}
            1 => result = self.writer.node("Relu", &[result], vec![]),
            other => bail!("its fused activation, number {other}, is not supported"),
        }
        self.names.insert(output, result);
        Ok(true)
    }

    /// Whether a window of this height and width covers the tensor exactly.
    fn is_spanned(&self, tensor: i64, window: [Option<i64>; 2]) -> Result<bool> {
        Ok(self.shape(tensor)?.get(1..3) == Some(&window.map(Option::unwrap_or_default)))
    }
}
