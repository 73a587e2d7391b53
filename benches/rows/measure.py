"""Measuring, and the handling of fields."""

from .row import Row

ROWS = [
    Row("cropdetect", "cropdetect"),
    Row("blackdetect", "blackdetect"),
    Row("freezedetect", "freezedetect"),
    Row("scdet", "scdet"),
    Row("showinfo", "showinfo"),
    Row("idet", "idet"),
    Row("fieldmatch", "fieldmatch"),
    Row("decimate", "decimate"),
    Row("setfield", "setfield=tff"),
    Row("fieldorder", "setfield=bff,fieldorder=tff"),
]
