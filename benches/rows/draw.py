"""Drawing, fading, turning and zooming."""

from .row import Row

ROWS: list[Row] = [
    # It is so long that every frame is inside it: FFmpeg does no work on the others.
    Row("fade", "fade=out:0:30000", cpu_target=1),
]
