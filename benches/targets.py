"""The targets that are not one filter's rate."""

import os
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from contenders import wall_seconds
from material import Shape
from rows.core import FIVE, THREE
from rows.text import CAPTIONED
from runs import Run


class Target(NamedTuple):
    work: str
    measured: str
    wanted: str
    is_met: bool


FULL_HD = Shape(1920, 1080, "NV12")

LADDER = "split=3[a][b][c];[a]scale=-2:1080[high];[b]scale=-2:720[medium];[c]scale=-2:360[low]"
MOSAIC = "xstack=grid=2x2"
SMALL_MOSAIC = "".join(f"[{n}]scale=960:540[t{n}];" for n in range(4)) + f"[t0][t1][t2][t3]{MOSAIC}"
BLURRED_BACKGROUND = (
    "split[a][b];[a]gblur=30[back];[b]scale=iw/2:-2[front];[back][front]overlay=(W-w)/2:(H-h)/2"
)


def gpu_targets(run: Run) -> Iterator[Target]:
    shape = run.shape
    limit = run.limit(THREE, shape, shape)

    default = run.bench(THREE, shape, "--only", "pooled,latency", seconds=1)
    share, idle = default["fps"] / limit.fps, default["latency_ms"]["p50"]
    yield Target(
        "Three filters at the default depth of 2",
        f"{default['fps']:.0f} fps, {share:.0%} of the limit",
        "70%",
        share >= 0.7,
    )
    ratio = idle / limit.round_trip_ms
    yield Target(
        "A frame's time in the element, idle",
        f"{idle:.2f} ms, {ratio:.2f}x the round trip",
        "1.3x",
        ratio <= 1.3,
    )

    paced = run.bench(THREE, shape, "--only", "latency", "--fps", "60", seconds=5)["latency_ms"][
        "p99"
    ]
    yield Target("The same at 60 fps, 99th percentile", f"{paced:.2f} ms", "1.5 ms", paced <= 1.5)
    cores = run.medians(THREE, shape, "--only", "pooled")["cpu_cores"]
    yield Target("CPU use at the full rate", f"{cores:.0%} of a core", "60%", cores < 0.6)

    ours = run.medians("nlmeans", FULL_HD, "--only", "pooled")["fps"]
    theirs = run.ffmpeg_opencl_fps("nlmeans_opencl", FULL_HD.planar())
    yield Target(
        "nlmeans at 1080p",
        f"{ours:.0f} fps, {ours / theirs:.0f}x `nlmeans_opencl`",
        "20x",
        ours >= 20 * theirs,
    )

    streams = run.medians(THREE, FULL_HD, "--only", "pooled", "--streams", "8")["fps"]
    share = streams / run.limit(THREE, FULL_HD, FULL_HD).fps
    yield Target(
        "Eight 1080p streams", f"{streams:.0f} fps, {share:.0%} of the limit", "80%", share >= 0.8
    )

    yield graph_target(run, "Subtitles, a running clock and a fade", CAPTIONED, shape)
    yield graph_target(run, "A ladder of 1080p, 720p and 360p", LADDER, shape)
    yield graph_target(run, "Four 1080p inputs in a 2160p mosaic", MOSAIC, FULL_HD)
    yield graph_target(run, "The same, scaled to a 1080p mosaic", SMALL_MOSAIC, FULL_HD)

    kernels = run.medians(FIVE, shape, "--only", "passes")["kernel_ms"]
    yield Target("Kernel time of the chain of five", f"{kernels:.3f} ms", "0.25 ms", kernels < 0.25)
    small, large = (
        run.medians(FIVE, size, "--only", "pooled")["fps"]
        for size in (FULL_HD, Shape(7680, 4320, "NV12"))
    )
    ratio = small / (16 * large)
    yield Target("Its cost per pixel, 4320p against 1080p", f"{ratio:.2f}x", "1.5x", ratio <= 1.5)


def graph_target(run: Run, work: str, graph: str, shape: Shape) -> Target:
    rates = run.medians(graph, shape, "--only", "pooled,limit")
    share = rates["fps"] / rates["limit_fps"]
    return Target(work, f"{rates['fps']:.0f} fps, {share:.0%} of the limit", "85%", share >= 0.85)


def cpu_targets(run: Run) -> Iterator[Target]:
    ours = run.medians(BLURRED_BACKGROUND, run.shape, "--only", "pooled")["fps"]
    theirs = run.ffmpeg_fps([BLURRED_BACKGROUND], run.shape)
    yield Target(
        "A picture on its blurred background",
        f"{ours:.0f} fps, {ours / theirs:.1f}x FFmpeg",
        "3x",
        ours >= 3 * theirs,
    )

    clip = run.material.one_frame_clip(run.shape.size)
    job = run.ours.command("run", "-i", clip, "-f", THREE, "-o", "null")
    ours, bare = (median(wall_seconds(it) for _ in range(7)) for it in (job, bare_pipeline(clip)))
    yield Target(
        "A one-frame job",
        f"{ours:.2f} s, {ours - bare:.2f} s more than without `clfilter`",
        "0.3 s",
        ours - bare <= 0.3,
    )


def bare_pipeline(clip: str) -> list[str]:
    decoder = f"avdec_h264 max-threads={min(16, (os.cpu_count() or 1) + 1)}"
    rest = f"! parsebin ! queue ! {decoder} ! queue ! fakesink"
    return ["gst-launch-1.0", "-q", "filesrc", f"location={clip}", *rest.split()]
