"""Conversions of format, depth and colour space."""

from .row import Row

ROWS: list[Row] = []
