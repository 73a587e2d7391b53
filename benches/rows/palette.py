"""Palettes."""

from .row import Row

ROWS: list[Row] = []
