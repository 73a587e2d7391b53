"""Text and subtitles."""

from .row import Row

STYLE = "font=DejaVu Sans Mono:fontsize=h/20:fontcolor=white:x=h/20:y=h/20"
CLOCK = rf"drawtext=text='%{{pts\:hms}}':{STYLE}:box=1:boxcolor=black@0.5:boxborderw=8"
SUBTITLES = "subtitles=film.srt:force_style=FontName=DejaVu Sans"
# The fade lasts longer than any run, so that it works on every frame.
CAPTIONED = f"{SUBTITLES},{CLOCK},fade=out:d=7200"

ROWS = [
    Row("drawtext", f"drawtext=text=The same on every frame:{STYLE}:borderw=3"),
    Row("drawtext, a clock", CLOCK),
    Row("subtitles", SUBTITLES),
]
