"""Times clstream, FFmpeg, OpenCV, a plain copy and the bare bus. Start-up is never counted."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from statistics import mean, median
from typing import Any

import cv2
import numpy as np
from material import FRAMES, Material, Shape
from rows import PlaneFilter

REPEATS = 3


@dataclass(frozen=True)
class Clstream:
    binary: str
    device: str
    seconds: float

    def command(self, verb: str, *arguments: str) -> list[str]:
        return [self.binary, verb, "--device", self.device, *arguments]

    def bench(self, chain: str, shape: Shape, *more: str, seconds: float = 0) -> dict[str, Any]:
        colour = "bt2020,pq" if shape.is_high_depth else "bt709"
        arguments = ["-f", chain, "--size", shape.size, "--format", shape.format]
        arguments += ["--input-color", colour, "--seconds", str(seconds or self.seconds), *more]
        results: dict[str, Any] = json.loads(output_of(self.command("bench", "--json", *arguments)))
        return results

    def filter_frames(self, chain: str, frames: str, shape: Shape, count: int) -> bytes:
        pipeline = (
            "filesrc location=${FRAMES} blocksize=${BYTES} num-buffers=${COUNT}"
            " ! rawvideoparse width=${WIDTH} height=${HEIGHT} format=${FORMAT}"
            " colorimetry=${COLOUR} ! clfilter chain=${CHAIN} ! fdsink"
        )
        values = {
            "FRAMES": frames,
            "BYTES": shape.bytes,
            "COUNT": count,
            "WIDTH": shape.width,
            "HEIGHT": shape.height,
            "FORMAT": shape.format.lower().replace("_", "-"),
            "COLOUR": "bt2100-pq" if shape.is_high_depth else "sRGB" if shape.is_rgb else "bt709",
            "CHAIN": chain,
        }
        return output_of(self.command("launch", pipeline, *(f"{k}={v}" for k, v in values.items())))


def output_of(command: Sequence[str]) -> bytes:
    ended = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    if ended.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{ended.stderr.decode(errors='replace')}")
    return ended.stdout


def wall_seconds(command: Sequence[str]) -> float:
    start = time.perf_counter()
    output_of(command)
    return time.perf_counter() - start


def opencl_arguments(device: str) -> list[str]:
    """Returns FFmpeg's flags for this OpenCL device. FFmpeg fails if no device has the name."""
    return ["-init_hw_device", f"opencl=gpu:,device_name={device}", "-filter_hw_device", "gpu"]


CUDA_ARGUMENTS = ["-init_hw_device", "cuda=gpu", "-filter_hw_device", "gpu"]


def on_device(graph: str, shape: Shape) -> str:
    return f"hwupload,{graph},hwdownload,format={shape.pix_fmt}"


class Ffmpeg:
    def __init__(self, binary: str) -> None:
        self.binary = binary
        self.version = output_of([binary, "-version"]).decode().split()[2]
        listing = output_of([binary, "-filters"]).decode()
        self.filters = set(re.findall(r"(\w+) +\S+->\S+", listing))

    def has_filters_of(self, graph: str) -> bool:
        return set(re.findall(r"(?:^|[,;])(?:\[\w+\])*([a-z]\w*)", graph)) <= self.filters

    def fps(
        self, material: Material, shape: Shape, graph: str, seconds: float, before: Sequence[str]
    ) -> float:
        """Has FFmpeg loop the frames in memory, and reads the rate from its progress reports."""
        loop = f"loop=loop=-1:size={FRAMES}"
        graph = f"{loop}[in];{graph}" if graph.startswith("movie") else f"{loop},{graph}"
        command = [self.binary, "-v", "error", "-nostdin", *before, *material.as_input(shape)]
        command += ["-filter_complex", graph, "-fps_mode", "passthrough", "-f", "null", "-"]
        command += ["-progress", "pipe:1", "-stats_period", str(seconds)]
        samples: list[tuple[float, int]] = []
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            assert process.stdout and process.stderr
            for line in process.stdout:
                now, frames = time.perf_counter(), re.fullmatch(r"frame=(\d+)\n", line)
                if frames and int(frames[1]) > (samples[-1][1] if samples else 0):
                    samples.append((now, int(frames[1])))
                # The first interval is not counted: FFmpeg reads the frames from disk in it.
                if len(samples) == REPEATS + 2:
                    process.kill()
                    break
            else:
                raise RuntimeError(f"{command} failed:\n{process.stderr.read()}")
        intervals = zip(samples[1:], samples[2:], strict=False)
        return median(
            (later[1] - earlier[1]) / (later[0] - earlier[0]) for earlier, later in intervals
        )


def opencv_fps(
    material: Material, shape: Shape, work: PlaneFilter, planes: int, seconds: float, gpu: str = ""
) -> float:
    """With `gpu`, each plane is uploaded as a `UMat`, filtered and downloaded."""
    cv2.ocl.setUseOpenCL(bool(gpu))
    if gpu and cv2.ocl.Device.getDefault().name() != gpu:
        raise RuntimeError(f"OpenCV would not use {gpu}; set OPENCV_OPENCL_DEVICE")
    luma = shape.width * shape.height
    samples = np.fromfile(material.frames(shape.planar()), np.uint8).reshape(FRAMES, -1)
    frames = [
        [frame[:luma].reshape(shape.height, -1), *frame[luma:].reshape(2, shape.height // 2, -1)]
        for frame in samples
    ]
    outputs: list[list[Any]] = [[None] * planes for _ in range(2)]

    def rate() -> float:
        start, count = time.perf_counter(), 0
        while count < len(outputs) or time.perf_counter() - start < seconds:
            frame, output = frames[count % FRAMES], outputs[count % len(outputs)]
            for index in range(planes):
                output[index] = work(cv2.UMat(frame[index]) if gpu else frame[index], output[index])
            for plane in output if gpu else []:
                plane.get()
            count += 1
        return count / (time.perf_counter() - start)

    return median([rate() for _ in range(REPEATS + 1)][1:])


def copy_fps(bytes_in: int, bytes_out: int, seconds: float) -> float:
    """Returns the rate of a copy that reads and writes as many bytes in all, on all cores.

    Each core has a process that copies its share of every frame, and none waits for another.
    """
    cores = sorted(os.sched_getaffinity(0))
    words = (bytes_in + bytes_out) // 2 // len(cores) // 8
    with ProcessPoolExecutor(len(cores)) as processes:

        def rate(copy: Callable[..., Any]) -> float:
            share = partial(copy_share_fps, copy, words, seconds, time.monotonic() + 0.1)
            return mean(processes.map(share, cores))

        # Which of memmove and a vector loop is faster depends on the processor and the size.
        return max(median(rate(copy) for _ in range(REPEATS)) for copy in (memmove, vector_copy))


def memmove(source: Any, target: Any) -> None:
    np.copyto(target, source)


def vector_copy(source: Any, target: Any) -> None:
    np.bitwise_or(source, 0, target)


def copy_share_fps(
    copy: Callable[..., Any], words: int, seconds: float, start: float, core: int
) -> float:
    """Warms up until `start`, which all cores share. Two outputs take turns, as for OpenCV."""
    os.sched_setaffinity(0, [core])
    sources, targets = (list(np.ones((count, words), np.uint64)) for count in (FRAMES, 2))
    for end in (start, start + seconds):
        began, count = time.monotonic(), 0
        while count < FRAMES or time.monotonic() < end:
            copy(sources[count % FRAMES], targets[count % 2])
            count += 1
    return count / (time.monotonic() - began)


@dataclass(frozen=True)
class BusLimit:
    fps: float
    round_trip_ms: float
    # The rate when four threads first copy the input from ordinary memory.
    copying_fps: float | None = None


def bus_limit(program: str, bytes_in: int, bytes_out: int, device: str) -> BusLimit:
    """Measures the bus with `program`.

    The program prints the device's name and then three rates, one on each line: with one frame in
    flight, with three in flight, and with the input copied from ordinary memory.
    """
    name, *lines = output_of([program, str(bytes_in), str(bytes_out)]).decode().splitlines()
    if name.strip() != device:
        raise RuntimeError(f"{program} measured {name}, not {device}")
    alone, pipelined, copying = (float(line.split(" fps")[0].split()[-1]) for line in lines)
    return BusLimit(pipelined, 1e3 / alone, copying)
