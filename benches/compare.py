#!/usr/bin/env python3
"""Runs clstream and its peers in turn on the same frames, and prints Markdown tables.

It needs a clstream binary, ffmpeg, gst-launch-1.0, NumPy and OpenCV, and builds nothing.
docs/performance.md explains the method.
"""

import argparse
import json
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jobs
import tables
from contenders import Clstream, Ffmpeg
from material import Material, make_side_files
from rows import ROWS
from runs import Run
from targets import cpu_targets, gpu_targets


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs.add_arguments(parser)
    parser.add_argument("--transfer-limit", help="a program that measures the bus independently")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each measurement")
    parser.add_argument("--rows", default="", help="only the rows that this expression finds")
    parser.add_argument("--no-rows", action="store_true", help="leave out the table of filters")
    parser.add_argument("--no-targets", action="store_true", help="leave out all other tables")
    parser.add_argument("--json", type=Path, help="also write the figures here, for chart.py")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if not arguments.no_targets:
        jobs.print_table(arguments)
    ours = Clstream(arguments.clstream, arguments.device, arguments.seconds)
    ffmpegs = [Ffmpeg(binary) for binary in arguments.ffmpeg or ["ffmpeg"]]
    material = Material(arguments.video and arguments.video.resolve())
    limit_program = arguments.transfer_limit and jobs.located(arguments.transfer_limit)
    figures_file = arguments.json and arguments.json.resolve()
    rows = [row for row in ROWS if not arguments.no_rows and re.search(arguments.rows, row.name)]

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run = Run(ours, ffmpegs, material, limit_program)
        print(tables.heading(run), flush=True)
        make_side_files(run.shape)
        run.make_frames(rows)
        with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2)) as threads:
            outputs = list(threads.map(run.check, rows))

        figures = []
        print(tables.columns(run.is_gpu), flush=True)
        for row, output in zip(rows, outputs, strict=True):
            figures.append(run.measure(row, output))
            print(tables.line(row, figures[-1], run.is_gpu), flush=True)
            if figures_file:
                figures_file.write_text(json.dumps({"device": run.device, "rows": figures}))

        if not arguments.no_targets:
            print("\n| Work | Measured | Target | Met |\n|---|---|---|---|")
            for target in gpu_targets(run) if run.is_gpu else cpu_targets(run):
                verdict = tables.verdict(target.is_met)
                print(
                    tables.cells(target.work, target.measured, target.wanted, verdict), flush=True
                )


if __name__ == "__main__":
    main()
