"""The work that is compared."""

from . import adjust, convert, core, draw, measure, palette, text
from .row import PlaneFilter, Row

__all__ = ["ROWS", "PlaneFilter", "Row"]

GROUPS = (core, adjust, convert, draw, measure, palette, text)
ROWS = [row for group in GROUPS for row in group.ROWS]
