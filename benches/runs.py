"""Checks and measures one row on one device."""

import re
from statistics import median
from typing import Any

import contenders
import numpy as np
from contenders import CUDA_ARGUMENTS, REPEATS, BusLimit, Clstream, on_device, output_of
from material import Material, Shape, ffmpeg
from rows import Row

CHECKED_FRAMES = 2

# The frames on the device at once. The default, 2, leaves a bus idle for a tenth of the time.
GPU_DEPTH = 4


class Run:
    def __init__(self, ours: Clstream, material: Material, limit_program: str | None) -> None:
        self.ours, self.material, self.limit_program = ours, material, limit_program
        probe = ours.bench("", Shape(64, 64, "I420"), "--only", "passes", seconds=0.01)
        self.device: str = probe["device"]
        self.is_gpu = any(step["name"] == "upload" for step in probe["passes"])
        self.shape = Shape(3840, 2160, "NV12") if self.is_gpu else Shape(1920, 1080, "I420")
        self.depth = GPU_DEPTH if self.is_gpu else 2
        self.limits: dict[tuple[int, int], BusLimit] = {}

    def shape_for(self, row: Row) -> Shape:
        deep = Shape(self.shape.width, self.shape.height, "P010_10LE")
        return self.shape if not row.is_hdr else deep if self.is_gpu else deep.planar()

    def make_frames(self) -> None:
        for is_hdr in (False, True):
            shape = self.shape_for(Row("", "", is_hdr=is_hdr))
            self.material.frames(shape)
            self.material.frames(shape.planar())

    def check(self, row: Row) -> Shape:
        """Checks our output against FFmpeg's, or else our reference, and returns its shape."""
        shape = self.shape_for(row)
        probe = self.ours.bench(row.chain, shape, "--only", "latency", seconds=0.001)
        output = Shape.parse(probe["output"])
        if not row.graph:
            output_of(self.ours.command("doctor", re.split("[=,]", row.chain)[0]))
            return output
        ours = self.ours.filter_frames(
            row.chain, self.material.frames(shape), shape, CHECKED_FRAMES
        )
        graph = f"trim=end_frame={CHECKED_FRAMES}"
        graph += f"[in];{row.graph}" if row.graph.startswith("movie") else f",{row.graph}"
        source = self.material.as_input(shape.planar())
        theirs = ffmpeg(
            *source, "-filter_complex", graph, "-pix_fmt", output.pix_fmt, "-f", "rawvideo", "-"
        )
        if len(ours) != len(theirs) or len(ours) != CHECKED_FRAMES * output.bytes:
            raise RuntimeError(
                f"{row.name}: {len(ours)} bytes came out, and {len(theirs)} of FFmpeg"
            )
        errors = np.frombuffer(ours, np.uint8).astype(np.float32) - np.frombuffer(theirs, np.uint8)
        psnr = 10 * np.log10(255**2 / max(float(np.mean(errors**2)), 1e-9))
        if psnr < row.min_psnr:
            raise RuntimeError(f"{row.name}: only {psnr:.1f} dB from FFmpeg's output")
        return output

    def bench(self, chain: str, shape: Shape, *more: str, seconds: float = 0) -> dict[str, Any]:
        more = ("--frames", self.material.frames(shape), *more)
        return self.ours.bench(chain, shape, *more, seconds=seconds)

    def medians(self, chain: str, shape: Shape, *more: str) -> dict[str, float]:
        runs = [self.bench(chain, shape, "--depth", str(self.depth), *more) for _ in range(REPEATS)]
        numbers = (key for key, value in runs[0].items() if isinstance(value, float))
        return {key: median(run[key] for run in runs) for key in numbers}

    def limit(self, chain: str, shape: Shape, output: Shape) -> BusLimit:
        key = (shape.bytes, output.bytes)
        if key not in self.limits and self.limit_program:
            self.limits[key] = contenders.bus_limit(self.limit_program, *key, self.device)
        elif key not in self.limits:
            own = self.medians(chain, shape, "--only", "limit")
            self.limits[key] = BusLimit(own["limit_fps"], own["round_trip_ms"])
        return self.limits[key]

    def ffmpeg_opencl_fps(self, graph: str, shape: Shape) -> float:
        arguments = contenders.opencl_arguments(self.device)
        return contenders.ffmpeg_fps(
            self.material, shape, on_device(graph, shape), self.ours.seconds, arguments
        )

    def measure(self, row: Row, output: Shape) -> dict[str, Any]:
        shape, material, seconds = self.shape_for(row), self.material, self.ours.seconds
        wanted = "pooled,foreign,passes" if self.is_gpu else "pooled,foreign"
        figures: dict[str, Any] = {
            "name": row.name,
            **self.medians(row.chain, shape, "--only", wanted),
        }
        if row.graph:
            result = output.planar() if output.format == "NV12" else output
            graph = f"{row.graph},format={result.pix_fmt}"
            figures["ffmpeg"] = contenders.ffmpeg_fps(material, shape.planar(), graph, seconds)
        if row.opencv:
            figures["opencv"] = contenders.opencv_fps(
                material, shape, row.opencv, row.opencv_planes, seconds
            )
        if not self.is_gpu:
            return figures

        limit = self.limit(row.chain, shape, output)
        figures |= {"limit": limit.fps, "copying_limit": limit.copying_fps}
        if row.opencl:
            figures["ffmpeg_gpu"] = self.ffmpeg_opencl_fps(row.opencl, shape)
        if row.cuda and "NVIDIA" in self.device:
            graph = on_device(row.cuda, shape)
            figures["ffmpeg_gpu"] = contenders.ffmpeg_fps(
                material, shape, graph, seconds, CUDA_ARGUMENTS
            )
        if row.opencv:
            figures["opencv_gpu"] = contenders.opencv_fps(
                material, shape, row.opencv, row.opencv_planes, seconds, self.device
            )
        return figures
