"""One line of the table: our chain, and the same job for each peer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Takes a plane and the array to write into, if there is one yet, and returns the result.
PlaneFilter = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Row:
    name: str
    chain: str
    # The FFmpeg graph whose output ours is checked against, and timed beside.
    # None stands for the chain itself, and "" for no such filter.
    software: str | None = None
    min_psnr: float = 40
    # Another FFmpeg graph for the same job, which is only timed.
    alternative: str = ""
    opencl: str = ""
    cuda: str = ""
    opencv: PlaneFilter | None = None
    # The planes that OpenCV is given; it need not copy the others.
    opencv_planes: int = 3
    is_hdr: bool = False
    is_rgb: bool = False
    has_gpu_target: bool = False
    cpu_target: float = 2

    @property
    def graph(self) -> str:
        return self.chain if self.software is None else self.software
