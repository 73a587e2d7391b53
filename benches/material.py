"""The frames, clips and side files that every contender gets."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

FRAMES = 8


class Format(NamedTuple):
    pix_fmt: str
    bytes_per_pixel: float


FORMATS = {
    "I420": Format("yuv420p", 1.5),
    "NV12": Format("nv12", 1.5),
    "A420": Format("yuva420p", 2.5),
    "Y444": Format("yuv444p", 3),
    "RGBA": Format("rgba", 4),
    "RGBx": Format("rgb0", 4),
    "GBR": Format("gbrp", 3),
    "GRAY16_LE": Format("gray16le", 2),
    "I420_10LE": Format("yuv420p10le", 3),
    "P010_10LE": Format("p010le", 3),
}

# Frames of more than 8 bits are PQ, with white at 600 nits.
TO_HDR = (
    "setparams=color_primaries=bt709:color_trc=bt709:colorspace=bt709:range=tv,"
    "zscale=t=smpte2084:p=bt2020:m=bt2020nc:r=tv:npl=600,format=yuv420p10le"
)

VIGNETTE = """

#pragma clstream param strength default=0.7 min=0 max=1  // How much of the light the corners lose
#pragma clstream param radius default=0.35 min=0 max=0.99  // Where it starts; the corners are at 1

float4 pixel(Frame frame, int x, int y) {
    float dx = x + 0.5f - 0.5f * frame.width, dy = y + 0.5f - 0.5f * frame.height;
    float corner = 0.25f * (frame.width * frame.width + frame.height * frame.height);
    float start = frame.params.radius * frame.params.radius;
    float fade = ((dx * dx + dy * dy) * (1 / corner) - start) * (1 / (1 - start));

    float4 colour = read_pixel(frame, x, y);
    colour.xyz *= 1 - frame.params.strength * (fade > 0 ? fade * (2 - fade) : 0);
    return colour;
}
"""

INVERT = """
kernel void invert(write_only image2d_t out, uint index, read_only image2d_t in) {
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, 1.0f - read_imagef(in, at));
}
"""


@dataclass(frozen=True)
class Shape:
    width: int
    height: int
    format: str

    @staticmethod
    def parse(text: str) -> "Shape":
        size, name = text.split()
        width, height = size.split("x")
        return Shape(int(width), int(height), name)

    @property
    def size(self) -> str:
        return f"{self.width}x{self.height}"

    @property
    def pix_fmt(self) -> str:
        return FORMATS[self.format].pix_fmt

    @property
    def bytes(self) -> int:
        return int(self.width * self.height * FORMATS[self.format].bytes_per_pixel)

    @property
    def is_high_depth(self) -> bool:
        return self.format.endswith("LE")

    @property
    def is_rgb(self) -> bool:
        return self.format == "RGBA"

    def planar(self) -> "Shape":
        """Returns YUV as planar 4:2:0, on which software filters are fastest, and RGB as it is."""
        if self.is_rgb:
            return self
        return Shape(self.width, self.height, "I420_10LE" if self.is_high_depth else "I420")


def ffmpeg(*arguments: str) -> bytes:
    command = ["ffmpeg", "-v", "error", "-nostdin", "-y", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


class Material:
    """Makes the input files in the current folder, each when it is first asked for."""

    def __init__(self, video: Path | None) -> None:
        pattern = ["-f", "lavfi", "-i", "testsrc2=s=1280x720"]
        self.source = ["-stream_loop", "-1", "-i", str(video)] if video else pattern

    def frames(self, shape: Shape) -> str:
        name = f"{shape.size}.{shape.format}"
        if Path(name).exists():
            return name
        master = Shape(shape.width, shape.height, "I420")
        if shape == master:
            # Grain keeps a scaled-up picture from being easier than a camera's.
            graph = f"scale={shape.size},format=yuv420p,noise=alls=6:allf=t"
            arguments = [*self.source, "-vf", graph, "-frames:v", str(FRAMES)]
        else:
            arguments = self.as_input(master) + (["-vf", TO_HDR] if shape.is_high_depth else [])
        ffmpeg(*arguments, "-pix_fmt", shape.pix_fmt, "-f", "rawvideo", name)
        return name

    def as_input(self, shape: Shape) -> list[str]:
        name = self.frames(shape)
        return ["-f", "rawvideo", "-pix_fmt", shape.pix_fmt, "-s", shape.size, "-i", name]

    def one_frame_clip(self, size: str) -> str:
        """Returns the name of an H.264 MP4 file."""
        encoding = ["-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p"]
        ffmpeg(*self.source, "-an", "-s", size, "-frames:v", "1", *encoding, f"{size}.mp4")
        return f"{size}.mp4"


def clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def make_side_files(shape: Shape) -> None:
    """Writes the LUT, images, subtitles and kernels that the rows' chains read."""
    steps = np.linspace(0, 1, 33)
    points = (
        f"{r**0.9:.6f} {0.9 * g + 0.1 * r:.6f} {b**1.1:.6f}"
        for b in steps
        for g in steps
        for r in steps
    )
    Path("look.cube").write_text("LUT_3D_SIZE 33\n" + "\n".join(points) + "\n")

    rows, columns = np.mgrid[: shape.height, : shape.width]
    for name, own, other in (("x.pgm", columns, rows), ("y.pgm", rows, columns)):
        wavy = np.clip(own + 20 * np.sin(other / 100), 0, own.max())
        cv2.imwrite(name, wavy.astype(np.uint16))

    logo = np.full((270, 480, 4), 200, np.uint8)
    logo[..., 3] = np.arange(480) // 2
    cv2.imwrite("logo.png", logo)

    cues = (
        f"{n + 1}\n{clock(2 * n)},000 --> {clock(2 * n + 2)},000\n"
        f"This is subtitle number {n + 1}, and it has\na second line of the usual length.\n"
        for n in range(3600)
    )
    Path("film.srt").write_text("\n".join(cues))

    Path("invert.cl").write_text(INVERT)
    Path("vignette.cl").write_text(VIGNETTE)
