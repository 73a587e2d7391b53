#!/usr/bin/env python3
"""Times whole commands from outside, against the fastest of FFmpeg's ways, and prints a table.

It needs a clstream binary and ffmpeg, and nothing outside Python's standard library.
"""

import argparse
import hashlib
import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

FPS = 24
# This much video is encoded, and then repeated. It is within one of x264's key intervals.
CLIP_SECONDS = 10

SCALE = "scale=1280:720"
CUDA_SCALE = "scale_cuda=1280:720:interp_algo=bicubic"
COLOUR = "eq=contrast=1.2:brightness=0.05:saturation=1.3,hue=h=30:s=1.2,negate"
SHARPEN = "0 -1 0 -1 5 -1 0 -1 0"
THREE = f"convolution={SHARPEN}:{SHARPEN}:{SHARPEN},erosion,dilation"
DETECTORS = "cropdetect,blackdetect,freezedetect,scdet,idet"

GIF_FPS = 12
GIF = f"fps={GIF_FPS},scale=480:-1:flags=lanczos"
CUDA_GIF = f"fps={GIF_FPS},scale_cuda=480:270:interp_algo=lanczos"
# FFmpeg needs these filters for a good GIF, and clstream none.
PALETTE = "split[a][b];[a]palettegen[p];[b][p]paletteuse"

PRESET, CRF = "veryfast", "23"
# How much larger or worse than FFmpeg's our file may be, and still count as the same.
MAX_SIZE_RATIO = 1.02
MAX_PSNR_LOSS = 0.1

SERIAL = ("--no-hwaccel", "--decoders", "1")


class Job(NamedTuple):
    name: str
    chain: str
    # The least ratio of FFmpeg's time to ours.
    target: float
    # The extension of the file that it writes, if any.
    extension: str = ""
    # Jobs that run side by side must also take no more CPU time than FFmpeg's.
    copies: int = 1
    fps: int = FPS


class Suite(NamedTuple):
    size: str
    bitrate: str
    minutes: float
    repeats: int
    jobs: list[Job]


GIF_JOB = Job(f"To a GIF of 480x270 at {GIF_FPS} fps", GIF, 1, "gif", fps=GIF_FPS)
GPU_JOBS = [
    Job("To 720p, `null`", SCALE, 3.5),
    Job(f"To 720p, x264 `{PRESET}`", SCALE, 2, "mp4"),
    Job("Eight at once, to 720p, `null`", SCALE, 0.9, copies=8),
    GIF_JOB,
]
CPU_JOBS = [
    Job("`eq,hue,negate`, `null`", COLOUR, 1),
    Job("To 720p, `null`", SCALE, 1),
    Job(f"To 720p, x264 `{PRESET}`", SCALE, 1, "mp4"),
    Job("Five detectors, `null`", DETECTORS, 1),
    Job("Sharpen, `erosion`, `dilation`, `null`", THREE, 3),
    GIF_JOB,
]
GPU_SUITE = Suite("3840x2160", "7.5M", minutes=3, repeats=1, jobs=GPU_JOBS)
CPU_SUITE = Suite("1920x1080", "4M", minutes=0.5, repeats=3, jobs=CPU_JOBS)


class Ours(NamedTuple):
    binary: str
    device: str
    name: str = "clstream"

    def command(self, job: Job, video: Path, output: str) -> list[str]:
        command = [self.binary, "run", "--device", self.device, "-y", "-i", str(video)]
        encoding = ["--preset", PRESET, "--quality", CRF] if job.extension == "mp4" else []
        return [*command, "-f", job.chain, *encoding, "-o", output]


class Way(NamedTuple):
    """One of FFmpeg's ways to do a job."""

    binary: str
    version: str
    uses_nvdec: bool

    @property
    def name(self) -> str:
        return f"{self.version} {'with NVDEC' if self.uses_nvdec else 'in software'}"

    def command(self, job: Job, video: Path, output: str) -> list[str]:
        command, chain = [self.binary, "-v", "error", "-y"], job.chain
        if self.uses_nvdec:
            command += ["-hwaccel", "cuda", "-hwaccel_output_format", "cuda"]
            chain = chain.replace(SCALE, CUDA_SCALE).replace(GIF, CUDA_GIF)
            chain += ",hwdownload,format=nv12" * bool(job.extension)
        chain += f",{PALETTE}" * (job.extension == "gif")
        x264 = ["-c:v", "libx264", "-preset", PRESET, "-crf", CRF]
        encoding = {"": ["-f", "null"], "mp4": x264, "gif": []}[job.extension]
        return [*command, "-i", str(video), "-vf", chain, *encoding, output]


class Timing(NamedTuple):
    name: str
    seconds: float
    cpu_seconds: float
    was_stopped: bool
    output: str


class Round(NamedTuple):
    ours: Timing
    # The fastest comes first.
    ways: list[Timing]

    @property
    def ratio(self) -> float:
        return self.ways[0].seconds / self.ours.seconds


def output_of(*command: str | Path) -> str:
    ended = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, text=True)
    if ended.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{ended.stderr}")
    return ended.stdout


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(who: Ours | Way, job: Job, video: Path, output: str, limit: float | None) -> Timing:
    """Runs the job's copies side by side, and stops them after `limit` seconds."""
    command, stopped = who.command(job, video, output), threading.Event()
    with tempfile.TemporaryFile("w+") as log:
        cpu_start, start = children_cpu_seconds(), time.perf_counter()
        processes = [
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            for _ in range(job.copies)
        ]

        def stop() -> None:
            stopped.set()
            for process in processes:
                process.kill()

        timer = threading.Timer(limit or threading.TIMEOUT_MAX, stop)
        timer.daemon = True
        timer.start()
        statuses = [process.wait() for process in processes]
        seconds = time.perf_counter() - start
        timer.cancel()
        if any(statuses) and not stopped.is_set():
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read()}")
    return Timing(who.name, seconds, children_cpu_seconds() - cpu_start, stopped.is_set(), output)


def digest_of(command: Sequence[str]) -> str:
    """Returns a hash of what a command writes to standard output."""
    digest = hashlib.sha1()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        while block := process.stdout.read(1 << 20):
            digest.update(block)
        errors = process.stderr.read().decode(errors="replace")
    if process.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{errors}")
    return digest.hexdigest()


class Bench:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.ours, self.folder = Ours(arguments.clstream, arguments.device), folder
        probe = ["--json", "--only", "passes", "--size", "64x64", "--seconds", "0.01", "-f", ""]
        found = json.loads(
            output_of(self.ours.binary, "bench", "--device", self.ours.device, *probe)
        )
        self.device: str = found["device"]
        is_gpu = any(step["name"] == "upload" for step in found["passes"])
        self.suite = GPU_SUITE if is_gpu else CPU_SUITE

        binaries = arguments.ffmpeg or ["ffmpeg"]
        self.versions = {it: output_of(it, "-version").split()[2].split("-")[0] for it in binaries}
        # NVDEC runs first: it tends to win, and the other ways are then stopped early.
        self.ways = [
            Way(binary, version, uses_nvdec)
            for uses_nvdec in ([True, False] if "NVIDIA" in self.device else [False])
            for binary, version in self.versions.items()
            if not uses_nvdec or "scale_cuda" in output_of(binary, "-filters")
        ]
        self.clip = self.encode_clip(arguments.video, arguments.keep or folder)
        loops = max(1, round((arguments.minutes or self.suite.minutes) * 60 / CLIP_SECONDS))
        self.seconds = loops * CLIP_SECONDS
        self.video, self.short = folder / "video.mp4", folder / "short.mp4"
        self.ffmpeg("-stream_loop", str(loops - 1), "-i", self.clip, "-c", "copy", self.video)
        self.ffmpeg("-i", self.clip, "-frames:v", "8", "-c", "copy", self.short)
        self.serial_digests: dict[str, str] = {}

    def ffmpeg(self, *arguments: str | Path) -> str:
        return output_of(self.ways[0].binary, "-v", "error", "-y", *arguments)

    def encode_clip(self, video: Path | None, folder: Path) -> Path:
        clip = folder / f"{video.stem if video else 'pattern'}-{self.suite.size}.mp4"
        if not clip.exists():
            folder.mkdir(parents=True, exist_ok=True)
            pattern = ["-f", "lavfi", "-i", "testsrc2=s=1280x720"]
            source = ["-stream_loop", "-1", "-i", str(video)] if video else pattern
            # Grain keeps a scaled-up picture from being easier than a camera's.
            chain = f"fps={FPS},scale={self.suite.size},format=yuv420p,noise=alls=6:allf=t"
            # Without tags, the programs would guess different colours.
            chain += ",setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=tv"
            encoding = ["-c:v", "libx264", "-preset", "veryfast", "-b:v", self.suite.bitrate]
            frames, partial = str(FPS * CLIP_SECONDS), clip.with_suffix(".part.mp4")
            self.ffmpeg(*source, "-an", "-vf", chain, "-frames:v", frames, *encoding, partial)
            partial.rename(clip)
        return clip

    def heading(self) -> str:
        megabits = self.video.stat().st_size * 8e-6 / self.seconds
        return (
            f"{self.device}, {len(os.sched_getaffinity(0))} host cores; {self.seconds} s of "
            f"{self.suite.size} H.264 at {megabits:.1f} Mbit/s; "
            f"FFmpeg {' and '.join(self.versions.values())}. Whole commands, start-up included.\n"
        )

    def output_for(self, job: Job, name: str) -> str:
        return str(self.folder / f"{name}.{job.extension}") if job.extension else "null"

    def measure(self, job: Job, repeats: int) -> Round:
        """Returns the round with the median ratio. A short run first fills the kernel caches."""
        contenders: list[Ours | Way] = [self.ours, *self.ways]
        for who in contenders:
            output_of(*who.command(job, self.short, self.output_for(job, "warm")))
        rounds = []
        for number in range(repeats):
            ours = timed(self.ours, job, self.video, self.output_for(job, f"{number}"), None)
            ways: list[Timing] = []
            for index, way in enumerate(self.ways):
                output = self.output_for(job, f"{number}-{index}")
                ways.append(timed(way, job, self.video, output, ways[0].seconds if ways else None))
                ways.sort(key=lambda it: (it.was_stopped, it.seconds))
            rounds.append(Round(ours, ways))
        return sorted(rounds, key=lambda it: it.ratio)[(repeats - 1) // 2]

    def psnr(self, job: Job, file: str) -> float:
        """Compares a file with the clip, as FFmpeg filters it in software."""
        reference, report = self.folder / f"{job.extension}.mkv", self.folder / "psnr.txt"
        pixels = "format=gbrp" if job.extension == "gif" else "null"
        if not reference.exists():
            chain = f"{job.chain},{pixels}"
            self.ffmpeg("-i", self.clip, "-vf", chain, "-c:v", "ffvhuff", reference)
        in_order = f"{pixels},settb=1/{job.fps},setpts=N"
        graph = f"[0]{in_order}[a];[1]{in_order}[b];[a][b]psnr=f={report}:shortest=1"
        inputs = ["-i", file, "-stream_loop", "-1", "-i", str(reference)]
        self.ffmpeg(*inputs, "-lavfi", graph, "-f", "null", "-")
        values = [float(value) for value in re.findall(r"psnr_avg:(\S+)", report.read_text())]
        if len(values) != job.fps * self.seconds:
            raise RuntimeError(f"{file} has {len(values)} frames, not {job.fps * self.seconds}")
        return sum(values) / len(values)

    def has_serial_frames(self, job: Job, output: str) -> bool:
        """Says whether a job gives the frames that it gives with one software decoder."""
        if job.extension:
            serial = self.output_for(job, "serial")
            output_of(*self.ours.command(job, self.video, serial), *SERIAL)
            return (
                len({self.ffmpeg("-i", it, "-f", "framemd5", "-") for it in (output, serial)}) == 1
            )
        command = self.ours.command(job, self.video, "-")
        if job.chain not in self.serial_digests:
            self.serial_digests[job.chain] = digest_of([*command, *SERIAL])
        with ThreadPoolExecutor(job.copies) as threads:
            digests = set(threads.map(digest_of, [command] * job.copies))
        return digests == {self.serial_digests[job.chain]}

    def row(self, job: Job, repeats: int, checks_frames: bool) -> list[str]:
        result = self.measure(job, repeats)
        ours, (best, *others) = result
        target, is_met, checks = f"{job.target}x", result.ratio >= job.target, []
        if job.copies > 1:
            target += ", no more CPU"
            is_met &= ours.cpu_seconds <= best.cpu_seconds
        if job.extension:
            size, their_size = (os.path.getsize(it.output) / 1e6 for it in (ours, best))
            psnr, their_psnr = (self.psnr(job, it.output) for it in (ours, best))
            checks.append(f"{size:.2f} MB at {psnr:.2f} dB")
            checks.append(f"FFmpeg {their_size:.2f} MB at {their_psnr:.2f} dB")
            is_met &= size <= MAX_SIZE_RATIO * their_size and psnr >= their_psnr - MAX_PSNR_LOSS
        if checks_frames:
            is_same = self.has_serial_frames(job, ours.output)
            checks.append("frames as in a serial decode" if is_same else "**frames differ**")
            is_met &= is_same
        slower = (f"{it.name}: {'over ' * it.was_stopped}{it.seconds:.1f} s" for it in others)
        return [
            job.name,
            *(f"{it.seconds:.2f} | {it.cpu_seconds:.1f}" for it in (ours, best)),
            f"{result.ratio:.2f}x",
            target,
            "yes" if is_met else "**no**",
            "; ".join([best.name, *slower]),
            "; ".join(checks),
        ]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clstream", type=located, help="the binary")
    parser.add_argument("--device", default="", help="as for clstream")
    parser.add_argument(
        "--ffmpeg",
        action="append",
        type=located,
        metavar="PATH",
        help="an FFmpeg to time, instead of the one on the PATH; may be repeated",
    )
    parser.add_argument("--video", type=Path, help="take the pictures from this file")
    parser.add_argument("--jobs", default="", help="only the whole jobs that this expression finds")
    parser.add_argument("--repeats", type=int, help="of each job: 1 on a GPU, and 3 on a CPU")
    parser.add_argument("--minutes", type=float, help="of video: 3 on a GPU, and 0.5 on a CPU")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the encoded clip here")
    parser.add_argument("--no-check", action="store_true", help="do not compare the jobs' frames")


def located(program: str) -> str:
    return os.path.abspath(shutil.which(program) or program)


def print_table(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        print(bench.heading())
        print(
            "| Job | Seconds | CPU seconds | FFmpeg, seconds | FFmpeg, CPU seconds | Against FFmpeg"
            " | Target | Met | FFmpeg's ways, the fastest first | Checks |\n"
            "|---|--:|--:|--:|--:|--:|---|---|---|---|",
            flush=True,
        )
        for job in bench.suite.jobs:
            if re.search(arguments.jobs, job.name):
                repeats = arguments.repeats or bench.suite.repeats
                cells = bench.row(job, repeats, not arguments.no_check)
                print(f"| {' | '.join(cells)} |", flush=True)
        print()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    print_table(parser.parse_args())
