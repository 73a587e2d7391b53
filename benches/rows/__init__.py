"""The work that is compared."""

from dataclasses import replace

from . import adjust, convert, core, draw, measure, palette, text
from .row import PlaneFilter, Row

__all__ = ["ROWS", "PlaneFilter", "Row"]

# On a CPU the core filters are to beat their peers, and these to match FFmpeg.
OTHERS = (text, draw, adjust, convert, measure, palette)
ROWS = core.ROWS + [replace(row, cpu_target=1) for group in OTHERS for row in group.ROWS]
