"""Conversions of format, depth and colour space."""

from .core import TONEMAP
from .row import Row

TO_BT709 = "colorspace=bt709:iall=bt601-6-625:irange=tv"

ROWS = [
    Row("format to 8 bits, dithered", "format=yuv420p", is_hdr=True),
    Row(
        "format to planar RGB, neighbor",
        "format=gbrp:flags=neighbor",
        "scale=in_color_matrix=bt709,format=gbrp",
        min_psnr=35,
    ),
    Row("colormatrix", "colormatrix=bt601:bt709"),
    Row("colorspace", TO_BT709),
    Row("colorspace, fast", f"{TO_BT709}:fast=1"),
    Row("zscale to 720p", "zscale=1280:720:f=spline36:cin=left:c=left"),
    Row("zscale and tonemap", TONEMAP, min_psnr=35, is_hdr=True),
    Row("tonemap, default", "tonemap", "", is_hdr=True),
]
