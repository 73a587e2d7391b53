#!/usr/bin/env python3
"""Times the neural filters, with onnxruntime beside them on a CPU and PyTorch on a GPU.

It needs the packages of tests/neural/requirements.txt, the default models, and on a GPU PyTorch.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnxruntime

NETWORKS = Path(__file__).resolve().parent.parent / "tests/neural/networks.py"
ROUNDS = 3
SECONDS = 1.5


def ours(binary: Path, device: str, chain: str, size: str, pixels: str = "NV12") -> float:
    """Frames a second through the element, with both transfers."""
    options = ["--device", device, "-f", chain, "--size", size, "--format", pixels]
    command = [str(binary), "bench", *options, "--only=pooled", f"--seconds={SECONDS}", "--json"]
    return float(json.loads(subprocess.check_output(command))["fps"])


def rate(run: Callable[[], Any], finish: Callable[[], Any] = lambda: None) -> float:
    for _ in range(3):
        run()
    finish()
    start, runs = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        run()
        runs += 1
    finish()
    return runs / (time.perf_counter() - start)


def onnxruntime_rate(model: Path, shape: list[int]) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    picture = np.random.default_rng(0).random(shape, np.float32)
    return rate(lambda: session.run(None, {session.get_inputs()[0].name: picture}))


def pytorch_rate(features: int, precision: str) -> float:
    """The upscaler on a frame that is already on the GPU, in the faster of the two layouts."""
    import torch

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = precision == "tf32"
    dtype = torch.float16 if precision == "fp16" else torch.float32
    widths = [1, *[features] * 6, 4]
    layers = torch.nn.ModuleList(
        torch.nn.Conv2d(*widths[i : i + 2], 3, padding=1) for i in range(7)
    )

    def upscale(frame: Any) -> Any:
        skip = values = layers[0](frame)
        for index in range(1, 5):
            values = layers[index](values).relu_()
        return torch.pixel_shuffle(layers[6](layers[5](values).add_(skip)), 2).clamp_(0, 1)

    rates = []
    for layout in torch.contiguous_format, torch.channels_last:
        layers.to("cuda", dtype, memory_format=layout)
        frame = torch.rand(1, 1, 1080, 1920).to("cuda", dtype, memory_format=layout)
        with torch.inference_mode():
            rates.append(rate(partial(upscale, frame), torch.cuda.synchronize))
    return max(rates)


def report(name: str, contenders: dict[str, Callable[[], float]]) -> None:
    """The contenders take turns, so that a change in the machine's load reaches all of them."""
    rounds = [[measure() for measure in contenders.values()] for _ in range(ROUNDS)]
    rates = map(median, zip(*rounds, strict=True))
    cells = (f"{who} {fps:.1f}" for who, fps in zip(contenders, rates, strict=True))
    print(f"{name}, fps: {', '.join(cells)}", flush=True)


def compare_on_cpu(bench: Callable[..., float], model: Path) -> None:
    """A model with several outputs is a face detector. An open size becomes 960x540."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    declared = zip(session.get_inputs()[0].shape, (1, 1, 540, 960), strict=True)
    shape = [given if isinstance(given, int) else usual for given, usual in declared]
    chain = f"{'faceblur' if len(session.get_outputs()) > 1 else 'dnn'}=model='{model}'"
    size, pixels = f"{shape[3]}x{shape[2]}", "GRAY8" if shape[1] == 1 else "GBR"
    contenders: dict[str, Callable[[], float]] = {
        "clstream": partial(bench, chain, size, pixels),
        "onnxruntime": partial(onnxruntime_rate, model, shape),
    }
    report(f"{model.name} at {size}", contenders)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clstream", type=Path)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("models", type=Path, nargs="*", help="more ONNX files to compare on a CPU")
    arguments = parser.parse_args()
    bench = partial(ours, arguments.clstream, arguments.device)
    size = "1920x1080" if arguments.device == "gpu" else "1280x720"
    for chain in "background", "faceblur":
        report(f"{chain} at {size}", {"clstream": partial(bench, chain, size)})
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, NETWORKS, folder], check=True)
        if arguments.device == "cpu":
            for model in *arguments.models, Path(folder, "pictures/upscaler16.onnx"):
                compare_on_cpu(bench, model)
            return
        for features in 16, 32:
            chain = f"dnn={folder}/pictures/upscaler{features}.onnx"
            contenders: dict[str, Callable[[], float]] = {"clstream": partial(bench, chain, size)}
            for precision in "fp32", "tf32", "fp16":
                contenders[f"PyTorch {precision}"] = partial(pytorch_rate, features, precision)
            report(f"{features} features, 1080p to 2160p", contenders)


if __name__ == "__main__":
    main()
