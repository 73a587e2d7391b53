"""Checks and measures one row on one device."""

import re
from collections.abc import Sequence
from statistics import median
from typing import Any

import contenders
import numpy as np
from contenders import CUDA_ARGUMENTS, REPEATS, BusLimit, Clstream, Ffmpeg, on_device, output_of
from material import Material, Shape, ffmpeg
from rows import Row

CHECKED_FRAMES = 2

# The frames on the device at once. The default, 2, leaves a bus idle for a tenth of the time.
GPU_DEPTH = 4


class Run:
    def __init__(
        self, ours: Clstream, ffmpegs: list[Ffmpeg], material: Material, limit_program: str | None
    ) -> None:
        self.ours, self.ffmpegs = ours, ffmpegs
        self.material, self.limit_program = material, limit_program
        probe = ours.bench("", Shape(64, 64, "I420"), "--only", "passes", seconds=0.01)
        self.device: str = probe["device"]
        self.is_gpu = any(step["name"] == "upload" for step in probe["passes"])
        self.shape = Shape(3840, 2160, "NV12") if self.is_gpu else Shape(1920, 1080, "I420")
        self.depth = GPU_DEPTH if self.is_gpu else 2
        self.limits: dict[tuple[int, int], BusLimit] = {}
        self.copies: dict[tuple[int, int], float] = {}

    def shape_for(self, row: Row) -> Shape:
        if row.is_rgb:
            return Shape(self.shape.width, self.shape.height, "RGBA")
        deep = Shape(self.shape.width, self.shape.height, "P010_10LE")
        return self.shape if not row.is_hdr else deep if self.is_gpu else deep.planar()

    def make_frames(self, rows: list[Row]) -> None:
        for shape in map(self.shape_for, rows):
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

    def copy_fps(self, shape: Shape, output: Shape) -> float:
        key = (shape.bytes, output.bytes)
        if key not in self.copies:
            self.copies[key] = contenders.copy_fps(*key, self.ours.seconds)
        return self.copies[key]

    def ffmpeg_fps(self, graphs: list[str], shape: Shape, before: Sequence[str] = ()) -> float:
        """Returns the best rate of any of the graphs, in any FFmpeg that has its filters."""
        rates = [
            peer.fps(self.material, shape, graph, self.ours.seconds, before)
            for peer in self.ffmpegs
            for graph in graphs
            if peer.has_filters_of(graph)
        ]
        if not rates:
            raise RuntimeError(
                f"no FFmpeg has all the filters of {graphs[0]}; add one with --ffmpeg"
            )
        return max(rates)

    def ffmpeg_opencl_fps(self, graph: str, shape: Shape) -> float:
        arguments = contenders.opencl_arguments(self.device)
        return self.ffmpeg_fps([on_device(graph, shape)], shape, arguments)

    def measure(self, row: Row, output: Shape) -> dict[str, Any]:
        shape, material, seconds = self.shape_for(row), self.material, self.ours.seconds
        wanted = "pooled,foreign,passes" if self.is_gpu else "pooled,foreign"
        figures: dict[str, Any] = {
            "name": row.name,
            **self.medians(row.chain, shape, "--only", wanted),
        }
        if row.graph:
            result = output.planar() if output.format == "NV12" else output
            graphs = [f"{it},format={result.pix_fmt}" for it in (row.graph, row.alternative) if it]
            figures["ffmpeg"] = self.ffmpeg_fps(graphs, shape.planar())
        if row.opencv:
            figures["opencv"] = contenders.opencv_fps(
                material, shape, row.opencv, row.opencv_planes, seconds
            )
        if not self.is_gpu:
            return figures | {"copy": self.copy_fps(shape, output)}

        limit = self.limit(row.chain, shape, output)
        figures |= {"limit": limit.fps, "copying_limit": limit.copying_fps}
        if row.opencl:
            figures["ffmpeg_gpu"] = self.ffmpeg_opencl_fps(row.opencl, shape)
        if row.cuda and "NVIDIA" in self.device:
            graph = on_device(row.cuda, shape)
            figures["ffmpeg_gpu"] = self.ffmpeg_fps([graph], shape, CUDA_ARGUMENTS)
        if row.opencv:
            figures["opencv_gpu"] = contenders.opencv_fps(
                material, shape, row.opencv, row.opencv_planes, seconds, self.device
            )
        return figures
