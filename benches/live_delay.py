#!/usr/bin/env python3
"""Checks that a live run's delay and memory stay flat when the filter is twice too slow.

It finds the number of blurs that takes two frame times on this device, runs them on a 30 fps
pattern, and compares the statistics after 5 s with those at the end. Use a quiet machine.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RATE = 30
SETTLED_SECONDS = 5
MAX_FILTERS = 256
MAX_GROWTH_MIB = 5.0
# How many times too slow the filter must turn out to be, for the run to prove anything.
SLOWNESS = (1.5, 3.0)


@dataclass
class Sample:
    statistics: dict[str, Any]
    memory_mib: float


def repeated(one_filter: str, count: int) -> str:
    return ",".join([one_filter] * count)


def calibrate(binary: Path, one_filter: str, size: str) -> int:
    """Returns how many copies of the filter make a chain that runs at half the source's rate."""
    count = 1
    for _ in range(3):
        chain = repeated(one_filter, count)
        options = ["-f", chain, "--size", size, "--format", "I420", "--json"]
        output = subprocess.check_output([str(binary), "bench", *options])
        count = max(1, round(count * float(json.loads(output)["fps"]) / (RATE / 2)))
        count = min(count, MAX_FILTERS)
    return count


def resident_mib(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) / 1024 for line in lines if line.startswith("VmRSS:"))


def run(binary: Path, chain: str, size: str, seconds: int) -> tuple[list[Sample], dict[str, Any]]:
    """Returns a sample for each second since the first frame, and the final report."""
    with tempfile.NamedTemporaryFile() as report:
        command = [str(binary), "run", "-i", "test", "--size", size, "--fps", str(RATE)]
        # The extra second keeps the last sample clear of the shutdown.
        command += ["-f", chain, "-o", "null", "--duration", str(seconds + 1)]
        command += ["--stats-every", "1", "--report", report.name]
        samples = []
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            for line in process.stderr or []:
                if not line.startswith("{"):
                    print(line, end="", file=sys.stderr)
                elif (statistics := json.loads(line))["frames_out"]:
                    samples.append(Sample(statistics, resident_mib(process.pid)))
        if process.returncode:
            sys.exit(f"clstream failed with status {process.returncode}")
        return samples[:seconds], json.load(report)


def checks(early: Sample, late: Sample, report: dict[str, Any]) -> list[tuple[bool, str]]:
    frames_in, out, dropped = (report[f"frames_{key}"] for key in ("in", "out", "dropped"))
    slowness = frames_in / out
    results = [
        (SLOWNESS[0] <= slowness <= SLOWNESS[1], f"the filter is {slowness:.2f} times too slow"),
        (frames_in == out + dropped, f"{frames_in} frames in, {out} out, {dropped} dropped"),
        (
            late.memory_mib - early.memory_mib <= MAX_GROWTH_MIB,
            f"memory {early.memory_mib:.1f} MiB, then {late.memory_mib:.1f} MiB",
        ),
    ]
    for key in ("recent", "p50"):
        before, after = (sample.statistics["delay_ms"][key] for sample in (early, late))
        is_flat = abs(after - before) <= 2 * 1000 / RATE
        results.append((is_flat, f"delay ({key}) {before:.0f} ms, then {after:.0f} ms"))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the clstream command")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--size", default="1920x1080", help="raise it for a fast device")
    parser.add_argument("--filter", default="gblur=sigma=8", help="the filter to repeat")
    arguments = parser.parse_args()
    if arguments.seconds <= SETTLED_SECONDS:
        parser.error(f"--seconds must be more than {SETTLED_SECONDS}")

    binary = arguments.binary.resolve()
    count = calibrate(binary, arguments.filter, arguments.size)
    chain = repeated(arguments.filter, count)
    samples, report = run(binary, chain, arguments.size, arguments.seconds)
    print(f"{count} x {arguments.filter} at {arguments.size} on {report['device']}")
    print(f"After {SETTLED_SECONDS} s and after {len(samples)} s:")
    results = checks(samples[SETTLED_SECONDS - 1], samples[-1], report)
    for holds, text in results:
        print(f"  {'ok    ' if holds else 'FAILED'} {text}")
    return 0 if all(holds for holds, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main())
