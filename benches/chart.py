#!/usr/bin/env python3
"""Draws the figures that compare.py wrote with --json: chart.py OUT.png FIGURES.json..."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from rows import ROWS

SHOWN = {row.name for row in ROWS if row.has_gpu_target}
BARS = [
    ("clstream, pooled input", ["fps"], "#0b6bcb"),
    ("clstream, foreign input", ["foreign_fps"], "#8cbcec"),
    ("FFmpeg, at its best", ["ffmpeg", "ffmpeg_gpu"], "#d9822b"),
    ("OpenCV, at its best", ["opencv", "opencv_gpu"], "#6b7280"),
]


def draw(axes: Any, figures: dict[str, Any]) -> None:
    rows = [row for row in figures["rows"] if row["name"] in SHOWN]
    for place, (label, keys, colour) in enumerate(BARS):
        rates = [max(row.get(key, 0) for key in keys) for row in rows]
        positions = [index + (place - 1.5) / 5 for index in range(len(rows))]
        axes.barh(positions, rates, height=1 / 5, label=label, color=colour)
    if "limit" in rows[0]:
        limits = [row["limit"] for row in rows]
        axes.plot(limits, range(len(rows)), "k|", markersize=20, label="bus limit")
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_title(f"{figures['device']}, {'2160p' if 'limit' in rows[0] else '1080p'}")
    axes.set_xlabel("frames a second")
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    picture, *files = sys.argv[1:]
    figure, panels = plt.subplots(
        1, len(files), figsize=(6 * len(files), 8), squeeze=False, layout="constrained"
    )
    for axes, file in zip(panels[0], files, strict=True):
        draw(axes, json.loads(Path(file).read_text()))
    figure.legend(
        *panels[0][0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=5,
        frameon=False,
    )
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main()
