"""Measuring, and the handling of fields."""

from .row import Row

ROWS: list[Row] = []
