"""Grading, expressions, and the repair of pictures."""

from .row import Row


def rgb_row(name: str, chain: str, pix_fmt: str = "rgb24") -> Row:
    """FFmpeg converts to RGB for these filters, and we give back the input's YUV."""
    graph = f"scale=in_color_matrix=bt709,format={pix_fmt},{chain},scale=out_color_matrix=bt709"
    return Row(name, chain, f"{graph},format=yuv420p", min_psnr=35)


SEPIA = "colorchannelmixer=.393:.769:.189:0:.349:.686:.168:0:.272:.534:.131"

ROWS = [
    Row("lut", "lut=negval:val/2+64:val/2+64"),
    Row("lutyuv", "lutyuv=y=gammaval(0.7)"),
    rgb_row("lutrgb", "lutrgb=r=negval:b=val/2"),
    rgb_row("curves", "curves=vintage"),
    Row("curves on RGBA", "curves=vintage", is_rgb=True),
    rgb_row("colorlevels", "colorlevels=0.06:0.06:0.06:bimax=0.9"),
    rgb_row("colorbalance", "colorbalance=bs=0.2:rh=0.1"),
    Row("colorchannelmixer on RGBA", SEPIA, is_rgb=True),
    rgb_row("despill", "despill", "rgba"),
    Row("geq", "geq='p(X+8*sin(Y/20),Y)'", min_psnr=35),
    Row("deband", "deband"),
    Row("cas", "cas=0.7"),
    Row("hqdn3d", "hqdn3d"),
]
