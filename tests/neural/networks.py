"""Writes seeded test networks, and reference outputs from onnxruntime and LiteRT.

networks.py OUT [MODEL...]
    Writes OUT/operators, OUT/pictures and OUT/refused, and test data for each .onnx or .tflite
    MODEL in OUT/models/STEM. If an earlier MODEL has that stem, the whole file name is used.
networks.py --run MODEL WIDTH HEIGHT
    Runs an ONNX model on one planar 8-bit full-range picture, from stdin to stdout.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx import TensorProto, helper, numpy_helper

FLOAT = TensorProto.FLOAT
LUMA, RGB = (1, 1, "height", "width"), (1, 3, "height", "width")


class Net:
    """Builds a graph: `net.Add(x, 0.5)` appends a node and returns the name of its output."""

    def __init__(self, shape, opset=17):
        self.rng = np.random.default_rng(1)
        self.opset, self.nodes, self.weights = opset, [], []
        self.inputs = [helper.make_tensor_value_info("input", FLOAT, shape)]
        self.channels = {"input": shape[1]}

    def __getattr__(self, op):
        return partial(self.node, op)

    def node(self, op, *inputs, channels=None, outputs=1, **attributes):
        """The output has as many channels as the widest input, unless `channels` is given."""
        inputs = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        names = [f"{op}_{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        channels = channels or max((self.channels.get(x, 0) for x in inputs), default=0)
        self.channels.update(dict.fromkeys(names, channels))
        return names if outputs > 1 else names[0]

    def constant(self, value, raw=True):
        value, name = np.asarray(value), f"weight_{len(self.weights)}"
        value = value.astype("f4") if value.dtype == "f8" else value
        kind = helper.np_dtype_to_tensor_dtype(value.dtype)
        data = value.tobytes() if raw else value.ravel()
        self.weights.append(helper.make_tensor(name, kind, value.shape, data, raw))
        return name

    def normal(self, *shape):
        return self.rng.normal(size=shape)

    def positive(self, *shape):
        return self.rng.uniform(0.5, 1.5, shape)

    def conv(self, x, features, kernel=3, *, gain=1, bias=True, copies=0, **attributes):
        """Pads by half a kernel by default. The first `copies` features resemble channel 0."""
        h, w = (kernel, kernel) if isinstance(kernel, int) else kernel
        weights = self.normal(features, self.channels[x] // attributes.get("group", 1), h, w)
        if x == "input":
            # Input values are all positive; filters that sum to zero give both signs.
            weights = 2 * (weights - weights.mean((1, 2, 3), keepdims=True))
        weights *= gain / np.sqrt(weights[0].size)
        biases = 0.3 * gain * self.normal(features)
        weights[:copies] *= 0.1
        biases[:copies] *= 0.1
        weights[:copies, 0, h // 2, w // 2] += 1
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [h // 2, w // 2] * 2)
        inputs = [x, weights, biases] if bias else [x, weights]
        return self.Conv(*inputs, channels=features, kernel_shape=[h, w], **attributes)

    def deconv(self, x, features, kernel, stride, group=1, **attributes):
        weights = self.normal(self.channels[x], features // group, kernel, kernel)
        weights *= stride / kernel / np.sqrt(self.channels[x] / group)
        attributes.update(kernel_shape=[kernel] * 2, strides=[stride] * 2, group=group)
        return self.ConvTranspose(x, weights, 0.3 * self.normal(features), **attributes)

    def concat(self, *parts):
        return self.Concat(*parts, axis=1, channels=sum(self.channels[x] for x in parts))

    def resize(self, x, mode, transform, scale=None, size=None, **attributes):
        target = [[1.0, 1, scale, scale]] if scale else ["", [1, self.channels[x], *size]]
        attributes.update(mode=mode, coordinate_transformation_mode=transform)
        return self.Resize(x, "", *target, **attributes)

    def model(self, outputs):
        outputs = [helper.make_tensor_value_info(x, FLOAT, None) for x in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, outputs, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        # The checker requires output shapes. Inner shapes are left for the reader to work out.
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        model.graph.ClearField("value_info")
        onnx.checker.check_model(model)
        return model.SerializeToString()


# Each network takes a builder and its input's name, and yields its outputs in order.


def conv(n, x):
    x = n.conv(x, 5)
    yield n.conv(x, 20, 1)
    yield n.conv(x, 48, bias=False)
    yield n.conv(x, 3, 5, strides=[2, 2])
    yield n.conv(x, 1, (1, 3), strides=[1, 2])
    yield n.conv(x, 16, dilations=[2, 3], pads=[2, 3, 2, 3])
    yield n.conv(x, 5, pads=[0, 1, 2, 3])
    yield n.conv(x, 5, 2, auto_pad="SAME_UPPER")
    yield n.conv(x, 5, 2, auto_pad="SAME_LOWER", strides=[2, 2])
    yield n.conv(x, 32, auto_pad="VALID")


def conv_grouped(n, x):
    x = n.conv(x, 20)
    yield n.conv(x, 20, group=20)
    yield n.conv(x, 20, 5, group=20, strides=[2, 2])
    yield n.conv(x, 20, group=20, dilations=[2, 2], pads=[2] * 4)
    yield n.conv(x, 40, group=20)
    yield n.conv(x, 32, group=2)
    yield n.conv(x, 12, 1, group=4)


def conv_large(n, x):
    for features, kernel in (16, 3), (16, 3), (32, 3), (32, 3), (16, 1):
        x = n.Relu(n.conv(x, features, kernel, gain=1.4))
    yield n.conv(x, 4)
    yield n.conv(n.conv(x, 32, strides=[2, 2]), 4)


def conv_transpose(n, x):
    x = n.conv(x, 20)
    yield n.deconv(x, 16, 2, 2)
    yield n.deconv(x, 3, 4, 2, pads=[1] * 4)
    yield n.deconv(x, 5, 3, 2, pads=[1] * 4, output_padding=[1, 1])
    yield n.deconv(x, 5, 3, 1)
    yield n.deconv(x, 1, 9, 3, pads=[4] * 4)
    yield n.deconv(x, 12, 4, 2, group=4, pads=[1] * 4)
    yield n.deconv(x, 3, 3, 2, auto_pad="SAME_UPPER")


def activations(n, x):
    x = n.conv(x, 5, gain=2)
    yield from (n.Relu(x), n.LeakyRelu(x, alpha=0.2))
    yield from (n.PRelu(x, n.normal(5, 1, 1)), n.PRelu(x, [0.25]))
    yield from (n.Clip(x, -0.5, 0.75), n.Clip(x, -0.25))
    yield from (n.Sigmoid(x), n.HardSigmoid(x, alpha=0.3, beta=0.4), n.HardSwish(x))
    yield from (n.Tanh(x), n.Elu(x, alpha=0.7), n.Softplus(x), n.Erf(x))
    yield from (n.Exp(n.Neg(n.Abs(x))), n.Sqrt(n.Add(n.Abs(x), 0.1)), n.Mul(x, n.Sigmoid(x)))


def arithmetic(n, x):
    a, b, plane = n.conv(x, 5), n.conv(x, 5), n.conv(x, 1)
    mean, positive = n.GlobalAveragePool(b), n.Add(n.Abs(b), 0.5)
    yield n.Sub(n.normal(5, 1, 1), n.Mul(n.Add(a, 0.25), n.positive(1, 5, 1, 1)))
    yield n.Sub(n.Div(a, positive), n.Div(0.5, positive))
    yield n.Sub(n.Pow(positive, 0.7), n.Pow(n.Div(a, n.positive(5, 1, 1) + 1), 2.0))
    yield n.Max(-0.5, n.Min(a, b), n.normal(1, 5, 1, 1))
    yield n.Sum(a, b, n.normal(5, 1, 1))
    statistics = n.positive(5), n.normal(5) / 2, n.normal(5) / 2, n.positive(5)
    yield n.BatchNormalization(a, *statistics, epsilon=0.01)
    tensor = n.Constant(value=numpy_helper.from_array(n.normal(5, 1, 1).astype("f4")))
    same = n.Cast(n.Dropout(n.Identity(a)), to=FLOAT)
    yield n.Add(tensor, n.Mul(same, n.Constant(value_float=0.75)))
    yield n.Sub(mean, n.Mul(a, mean))
    yield n.Sub(plane, n.Mul(a, plane))
    for _ in range(10):
        a = n.LeakyRelu(n.Add(n.Mul(n.Sub(b, a), 0.9), n.normal(5, 1, 1) / 4), alpha=0.8)
    yield a


def pooling(n, x):
    x = n.conv(x, 20)
    two = dict(kernel_shape=[2, 2], strides=[2, 2])
    three = dict(kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    yield from (n.MaxPool(x, **two), n.MaxPool(x, **three), n.MaxPool(x, **two, ceil_mode=1))
    yield from (n.AveragePool(x, **three, count_include_pad=include) for include in (0, 1))
    yield n.AveragePool(x, **two, ceil_mode=1)
    yield from (n.GlobalAveragePool(x), n.GlobalMaxPool(x), n.ReduceMean(x, axes=[2, 3]))
    yield squeeze_and_excite(n, x)
    yield n.GlobalMaxPool(n.GlobalAveragePool(n.MaxPool(n.MaxPool(x, **two), **two)))
    # This window has as many taps as its input has pixels, but does not cover it.
    corner = n.Slice(x, [0, 0], [3, 3], [2, 3])
    yield n.MaxPool(corner, kernel_shape=[3, 3], dilations=[2, 2], pads=[0, 0, 2, 2])


def squeeze_and_excite(n, x):
    squeezed = n.Relu(n.conv(n.GlobalAveragePool(x), 5, 1, gain=2))
    return n.Mul(x, n.Sigmoid(n.conv(squeezed, n.channels[x], 1, gain=2)))


def resize(n, x):
    x = n.conv(x, 5)
    yield n.resize(x, "nearest", "asymmetric", 1.5, nearest_mode="floor")
    # At half size every position is a tie, which is where these two modes differ.
    yield n.resize(x, "nearest", "half_pixel", 0.5, nearest_mode="round_prefer_floor")
    yield n.resize(x, "nearest", "half_pixel", 0.5, nearest_mode="round_prefer_ceil")
    yield n.resize(x, "nearest", "half_pixel", 2, nearest_mode="ceil")
    yield n.resize(x, "linear", "half_pixel", 2)
    yield n.resize(x, "linear", "half_pixel", 0.5)
    # pytorch_half_pixel differs from half_pixel only on an axis of length 1.
    yield n.resize(x, "linear", "pytorch_half_pixel", size=(1, 50))
    yield n.resize(x, "linear", "align_corners", size=(30, 23))
    yield n.resize(x, "linear", "asymmetric", 1.5)
    yield n.resize(x, "cubic", "half_pixel", 2, cubic_coeff_a=-0.75)
    yield n.resize(x, "cubic", "half_pixel", size=(30, 50), cubic_coeff_a=-0.5)


def opset9(n, x):
    x = n.conv(x, 5)
    yield from (n.Upsample(x, [1.0, 1, 2, 2], mode=mode) for mode in ("nearest", "linear"))


def opset10(n, x):
    x = n.conv(x, 5)
    yield from (n.Resize(x, [1.0, 1, 2, 2], mode=mode) for mode in ("nearest", "linear"))
    yield from (n.Clip(x, min=-0.5, max=0.75), n.Pad(x, pads=[0, 0, 1, 2, 0, 0, 3, 0]))


def opset18(n, x):
    x = n.conv(x, 5)
    yield n.ReduceMean(x, [2, 3], keepdims=1)
    yield from n.Split(x, axis=1, num_outputs=2, outputs=2)


def concat_split(n, x):
    a, b = n.conv(x, 16), n.conv(x, 5)
    yield from (n.concat(a, n.Neg(a)), n.concat(b, a))
    parts = n.Split(a, [3, 5, 8], axis=1, outputs=3)
    yield n.concat(b, x, *parts, a, *reversed(parts), x)
    yield from parts


def slice_pad(n, x):
    x = n.conv(x, 20)
    yield from (n.Slice(x, [4], [12], [1]), n.Slice(x, [3], [-2], [1]))
    yield n.Slice(x, [2, -30], [-3, 2**63 - 1], [2, 3], [1, 1])
    yield from (n.Pad(x, [0, 0, 0, 0, 0, 12, 0, 0]), n.Pad(x, [0, 3, 0, 0, 0, 2, 0, 0]))
    for mode in "constant", "edge", "reflect":
        yield n.Pad(x, [0, 0, 1, 2, 0, 0, 3, 4], mode=mode)
    yield n.Pad(x, [0, 0, -1, 2, 0, 0, -2, -3], 0.0)


def depth_to_space(n, x):
    for mode, block, channels in (
        *(("DCR", 2, 1), ("DCR", 2, 5), ("DCR", 3, 3)),
        *(("CRD", 2, 3), ("CRD", 3, 1), ("CRD", 3, 5)),
    ):
        yield n.DepthToSpace(n.conv(x, channels * block**2), blocksize=block, mode=mode)
    yield n.SpaceToDepth(n.conv(x, 5, 2), blocksize=2)


def nhwc(n, x):
    x = n.Transpose(x, perm=[0, 3, 1, 2], channels=3)
    yield n.Transpose(n.conv(x, 5, gain=2), perm=[0, 2, 3, 1])


def detector_head(n, x):
    levels = [n.conv(x, 6, gain=2, strides=[stride] * 2) for stride in (1, 2)]
    rows = [n.Reshape(n.Transpose(level, perm=[0, 2, 3, 1]), [1, -1, 3]) for level in levels]
    yield from (rows[0], n.Concat(*map(n.Sigmoid, rows), axis=1))


def exported(n, x):
    """What tf2onnx and PyTorch write to transpose one channel, shuffle pixels and match sizes."""
    luma = n.Reshape(n.Unsqueeze(n.conv(x, 1), [0]), [1, 1, 0, 0, -1, 1])
    yield n.Reshape(n.Squeeze(luma, [0, 1]), [1, 0, -1, 1])
    x = n.Slice(n.conv(x, 8), [1, 1], [19, 37], [2, 3])
    folded = n.Transpose(n.Reshape(x, [1, 8, 9, 2, 18, 2]), perm=[0, 1, 3, 5, 2, 4])
    yield (folded := n.Reshape(folded, [1, -1, 9, 18]))
    spread = n.Transpose(n.Reshape(x, [1, 2, 2, 2, 18, 36]), perm=[0, 1, 4, 2, 5, 3])
    yield n.Reshape(spread, [1, 2, 36, 72])
    sizes = n.Concat(n.Slice(n.Shape(folded), [0], [2]), n.Shape(x, start=2), axis=0)
    yield n.Resize(folded, "", "", n.Cast(sizes, to=TensorProto.INT64), mode="linear")
    third = n.Unsqueeze(n.Div(n.Gather(n.Shape(x), 1), 3), [0])
    yield n.Add(n.Slice(x, third, n.Mul(third, [3]), [1]), np.zeros((1, 1, 1, 1)))


def weight_storage(n, x):
    for dtype, raw in ("f2", True), ("f2", False), ("f4", False):
        stored = [n.constant((n.normal(*s) / 4).astype(dtype), raw) for s in ((5, 3, 3, 3), (5,))]
        yield n.Conv(x, *(n.Cast(w, to=FLOAT) if dtype == "f2" else w for w in stored))


def upscaler(n, x, features):
    x = skip = n.conv(x, features, copies=1)
    for _ in range(4):
        x = n.Relu(n.conv(x, features, gain=1.2))
    x = n.conv(n.Add(n.conv(x, features, gain=0.08), skip), 4, copies=4)
    yield n.Clip(n.DepthToSpace(x, blocksize=2), 0.0, 1.0)


def small_upscaler(n, x, pad):
    for _ in range(2):
        x = n.Relu(n.conv(x, 8, copies=1, pads=[pad] * 4))
    yield n.DepthToSpace(n.conv(x, 4, copies=4, pads=[pad] * 4), blocksize=2)


def denoiser(n, x):
    yield n.Add(x, n.conv(n.Relu(n.conv(n.Relu(n.conv(x, 16)), 16)), 3, gain=0.15))


def unet(n, x):
    levels = [n.Relu(n.conv(x, 8))]
    for features in 16, 20:
        levels.append(n.Relu(n.conv(levels[-1], features, gain=1.4, strides=[2, 2])))
    y = levels.pop()
    for skip in reversed(levels):
        y = n.resize(y, "nearest", "asymmetric", 2, nearest_mode="floor")
        y = n.Relu(n.conv(n.concat(y, skip), n.channels[skip], gain=1.4))
    yield n.Add(x, n.conv(y, 3, gain=0.1))


def pyramid(n, x):
    """It has a level of a fixed size, which no tile would give."""
    coarse = n.resize(x, "linear", "half_pixel", size=(480, 480))
    fine = n.Resize(coarse, "", "", n.Shape(x), mode="linear")
    yield n.Add(x, n.conv(fine, 3, gain=0.2))


def attention(n, x):
    yield n.Add(x, n.conv(squeeze_and_excite(n, n.Relu(n.conv(x, 16))), 3, gain=0.2))


def quantized(n, x):
    scale = 1 / 255, np.uint8(0)
    yield n.DequantizeLinear(n.QuantizeLinear(n.conv(x, 1), *scale), *scale)


def two_inputs(n, x):
    n.inputs.append(helper.make_tensor_value_info("second", FLOAT, LUMA))
    yield n.Add(x, "second")


# Rows are a network, its input shape, and its opset if that is not 17.
SMALL = (1, 3, 19, 37)
OPERATORS = [
    *((f, RGB) for f in (conv, conv_transpose, pooling, slice_pad, depth_to_space)),
    *((f, SMALL) for f in (activations, arithmetic, resize, detector_head, weight_storage)),
    (conv_grouped, (1, 4, 19, 37)),
    (conv_large, (1, 1, 259, 261)),
    (concat_split, (1, 2, 19, 37)),
    (exported, SMALL),
    (nhwc, (1, 19, 37, 3)),
    (opset9, SMALL, 9),
    (opset10, SMALL, 10),
    (opset18, SMALL, 18),
]
FILES = {
    "pictures/upscaler16": (partial(upscaler, features=16), LUMA),
    "pictures/upscaler32": (partial(upscaler, features=32), LUMA),
    "pictures/denoiser": (denoiser, RGB),
    "pictures/unet": (unet, RGB),
    "pictures/unpadded": (partial(small_upscaler, pad=0), LUMA),
    "pictures/fixed": (partial(small_upscaler, pad=1), (1, 1, 32, 48)),
    "pictures/attention": (attention, RGB),
    "pictures/pyramid": (pyramid, RGB),
    "refused/softmax": (lambda n, x: [n.Softmax(n.conv(x, 3), axis=1)], RGB),
    "refused/batch": (denoiser, (2, *RGB[1:])),
    "refused/quantized": (quantized, LUMA),
    "refused/conv3d": (lambda n, x: [n.Conv(x, n.normal(1, 1, 3, 3, 3))], (1, 1, 5, 19, 37)),
    "refused/two_inputs": (two_inputs, LUMA),
}


def build(network, shape, opset=17):
    net = Net(shape, opset)
    return net.model(list(network(net, "input")))


def run_onnx(model, make_input):
    """Returns the input, which `make_input` makes from the declared shape, and the outputs."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    (declared,) = session.get_inputs()
    x = make_input(declared.shape).astype("f4")
    return x, session.run(None, {declared.name: x})


def run_tflite(model, make_input):
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=model)
    (declared,) = interpreter.get_input_details()
    x = make_input(declared["shape_signature"].tolist()).astype("f4")
    interpreter.resize_tensor_input(declared["index"], x.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(declared["index"], x)
    interpreter.invoke()
    return x, [interpreter.get_tensor(y["index"]) for y in interpreter.get_output_details()]


def concrete(shape, defaults):
    return [s if isinstance(s, int) and s > 0 else d for s, d in zip(shape, defaults, strict=True)]


def noise(shape):
    return np.random.default_rng(2).random(concrete(shape, SMALL))


def smooth_picture(shape):
    if shape[1] not in range(1, 5):
        return smooth_picture([shape[i] for i in (0, 3, 1, 2)]).transpose(0, 2, 3, 1)
    shape = concrete(shape, (1, 3, 96, 128))
    _, c, y, x = np.indices(shape)
    x, y = (x - shape[3] / 2) / shape[2], y / shape[2]
    picture = 0.7 + 0.2 * np.sin(9 * x + c) * np.cos(7 * y + 2 * c)
    # Ellipses for a torso, hair and a face: without a person, a selfie mask is zero everywhere.
    person = (1, 0.4, 0.42, 0.1 + 0.1 * c), (0.32, 0.18, 0.22, 0.1)
    for centre, rx, ry, colour in *person, (0.41, 0.15, 0.21, 0.75 - 0.15 * c):
        picture += (colour - picture) * np.clip(10 - 10 * np.hypot(x / rx, (y - centre) / ry), 0, 1)
    return picture + 0.05 * noise(shape)


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def write_test_data(folder, x, outputs):
    for name, array in [("input_0", x), *((f"output_{i}", y) for i, y in enumerate(outputs))]:
        write(folder / f"{name}.pb", numpy_helper.from_array(array).SerializeToString())


def write_all(out, paths):
    for network, *arguments in OPERATORS:
        folder, model = out / "operators" / network.__name__, build(network, *arguments)
        write(folder / "model.onnx", model)
        write_test_data(folder, *run_onnx(model, noise))
    for name, arguments in FILES.items():
        write(out / f"{name}.onnx", build(*arguments))
    for i, path in enumerate(paths):
        name = path.name if path.stem in (p.stem for p in paths[:i]) else path.stem
        run = run_tflite if path.suffix == ".tflite" else run_onnx
        write_test_data(out / "models" / name, *run(path.read_bytes(), smooth_picture))


def run_picture(model, width, height):
    planes = np.frombuffer(sys.stdin.buffer.read(), np.uint8)
    _, outputs = run_onnx(model, lambda shape: planes.reshape(1, shape[1], height, width) / 255)
    sys.stdout.buffer.write(np.rint(outputs[0] * 255).clip(0, 255).astype(np.uint8).tobytes())


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--run", model, width, height]:
            run_picture(model, int(width), int(height))
        case [out, *models] if not out.startswith("-"):
            write_all(Path(out), [Path(model) for model in models])
        case _:
            sys.exit(__doc__)
