"""Text and subtitles."""

from .row import Row

ROWS: list[Row] = []
