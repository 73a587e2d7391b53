"""Grading, expressions, and the repair of pictures."""

from .row import Row

ROWS: list[Row] = []
