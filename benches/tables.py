"""The figures as Markdown."""

import os
from typing import Any

import cv2
from rows import Row
from runs import Run

POOLED_SHARE = 0.9
FOREIGN_SHARE = 0.8
# On a CPU, a row that is this near a plain copy need only match its peers.
COPY_SHARE = 0.8


def heading(run: Run) -> str:
    ffmpeg = " and ".join(peer.version for peer in run.ffmpegs)
    return (
        f"{run.device}, {os.cpu_count()} host cores; {run.shape.size} {run.shape.format}, "
        f"depth {run.depth}; FFmpeg {ffmpeg}, OpenCV {cv2.__version__}. Frames a second.\n"
    )


def cells(*texts: str) -> str:
    return f"| {' | '.join(texts)} |"


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def columns(is_gpu: bool) -> str:
    names = ["Work", "Pooled", "Foreign", "FFmpeg", "OpenCV", "Against the faster"]
    names += ["Copy", "Of the copy", "Target", "Met"]
    if is_gpu:
        names = ["Work", "Pooled", "Of the limit", "Kernels, ms", "Foreign", "Of the copying limit"]
        names += ["FFmpeg GPU", "OpenCV GPU", "FFmpeg CPU", "OpenCV CPU", "Met"]
    return f"{cells(*names)}\n|---|{'--:|' * (len(names) - 1)}"


def line(row: Row, figures: dict[str, Any], is_gpu: bool) -> str:
    return cells(row.name, *(gpu_cells if is_gpu else cpu_cells)(row, figures))


def rates(figures: dict[str, Any], *keys: str) -> list[str]:
    values = (figures.get(key) for key in keys)
    return ["" if value is None else f"{value:.{1 if value < 10 else 0}f}" for value in values]


def fastest(figures: dict[str, Any], *keys: str) -> float:
    return float(max(figures.get(key, 0) for key in keys))


def cpu_cells(row: Row, figures: dict[str, Any]) -> list[str]:
    texts = rates(figures, "fps", "foreign_fps", "ffmpeg", "opencv")
    peer = fastest(figures, "ffmpeg", "opencv")
    share = figures["fps"] / figures["copy"]
    copy = [*rates(figures, "copy"), f"{share:.0%}"]
    if not peer:
        return [*texts, "", *copy, "", ""]
    ratio = figures["fps"] / peer
    is_met = ratio >= row.cpu_target or (ratio >= 1 and share >= COPY_SHARE)
    return [*texts, f"{ratio:.2f}x", *copy, f"{row.cpu_target}x", verdict(is_met)]


def gpu_cells(row: Row, figures: dict[str, Any]) -> list[str]:
    pooled, foreign = figures["fps"] / figures["limit"], figures["foreign_fps"]
    copying = figures["copying_limit"]
    is_met = pooled >= POOLED_SHARE and foreign > fastest(figures, "ffmpeg_gpu", "opencv_gpu")
    is_met = is_met and foreign >= FOREIGN_SHARE * (copying or 0)
    return [
        *rates(figures, "fps"),
        f"{pooled:.0%}",
        f"{figures['kernel_ms']:.3f}",
        *rates(figures, "foreign_fps"),
        f"{foreign / copying:.0%}" if copying else "",
        *rates(figures, "ffmpeg_gpu", "opencv_gpu", "ffmpeg", "opencv"),
        verdict(is_met) if row.has_gpu_target else "",
    ]
