"""Drawing, fading, turning and zooming."""

from .row import Row

ROWS: list[Row] = []
