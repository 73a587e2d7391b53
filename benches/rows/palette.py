"""Palettes. Ours has other colours than FFmpeg's, so the pictures differ by both their errors."""

from .row import Row

FIRST_FRAMES = "split[a][b];[a]trim=end_frame=1,palettegen[p];[b][p]paletteuse"
EACH_FRAME = "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"

ROWS = [
    Row("paletteuse", FIRST_FRAMES, min_psnr=25),
    Row("paletteuse=bayer", f"{FIRST_FRAMES}=bayer", min_psnr=25),
    Row("palettegen and paletteuse, for each frame", EACH_FRAME, min_psnr=25),
]
