"""Draws docs/gallery.jpg and docs/banner.jpg from one moment of a video.

FFmpeg prepares the inputs and Pillow lays out the tiles. Every effect is clstream's.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

ROOT = Path(__file__).resolve().parent.parent
WIDTH, HEIGHT, GAP = 320, 180, 6
CAPTION_COLUMNS = 35
BACKGROUND = "#16181d"
FONT = "DejaVuSansMono.ttf"


class Clip(NamedTuple):
    """An input: its caption, FFmpeg's filters for it, its length and its colour tags."""

    caption: str
    filters: str
    frames: int = 1
    colour: str = "bt709"


class Tile(NamedTuple):
    """One picture of the gallery. A tile with no chain shows its input."""

    clip: Clip
    chain: str = ""


WIDE = f"crop=iw*0.8:ih*0.8:iw*0.05:ih*0.08,scale={WIDTH}:{HEIGHT}"
CLOSE = f"crop=iw/4:ih/4:iw*0.29:ih*0.3,scale={WIDTH // 2}:{HEIGHT // 2}"
TO_PQ = (
    "zscale=min=709:pin=709:tin=709:rin=tv:m=2020_ncl:p=2020:t=smpte2084:r=tv:npl=400,"
    "format=yuv420p10le"
)

PLAIN = Clip("Input", WIDE)
MOVING = Clip("Input in motion", WIDE, frames=3)
SECOND = Clip("Input for a second", WIDE, frames=25)
DETAIL = Clip("Input: a detail, at 2x", CLOSE)
TINY = Clip("Input: 40x22 pixels", f"{CLOSE},scale={WIDTH // 8}:-2")
NOISY = Clip("Input: noisy, at 2x", f"{CLOSE},loop=-1:1,noise=alls=24:allf=t", frames=40)
COMBED = Clip("Input: interlaced, at 2x", f"{CLOSE},format=yuv444p,interlace=lowpass=0", frames=3)
HDR = Clip("Input: HDR (PQ), as it is coded", f"{WIDE},{TO_PQ}", colour="bt2020,pq")
LOGO = Clip("Input: with a logo", f"{WIDE},drawtext=text=TV:fontcolor=white:fontsize=28:x=262:y=12")
BANDED = Clip("Input: banded", "geq='60+4*floor(hypot(X,Y)/90)':140:120,scale=320:180")
DEEP = Clip(
    "Input: a 10-bit gradient", "scale=160:90,format=yuv420p10le,geq=494+hypot(X\\,Y)/6:512:512"
)
TELECINED = Clip("Input: telecined, at 2x", f"{CLOSE},format=yuv444p,telecine", frames=5)
FLAT = Clip("Input: low contrast", f"{WIDE},eq=contrast=0.35")

SOBEL = Tile(PLAIN, "format=gray,sobel")
GRADE = Tile(PLAIN, "lut3d=warm.cube")
KEY = Tile(PLAIN, "chromakey=0x80a020:0.11:0.02,overlay=file=tiles.png:behind=1")
SQUARES = Tile(PLAIN, "kernel=pixelate.cl:size=12:right=0.6")
TITLE = "drawtext=fontsize=36:box=1:y=130"
# It stretches the middle levels, so that steps of one code value show.
STRETCH = "lut=val*24-2976"

CAPTIONS = {
    "arabic.txt": "الأرنب الكبير",
    "cjk.txt": "大雄兔 うさぎ 토끼",
    "film.srt": "1\n00:00:00,000 --> 00:00:09,000\nWhat a <i>fine</i> morning!\n",
    "sign.ass": "[Script Info]\nPlayResY: 180\n[Events]\nFormat: Start, End, Text\nDialogue: "
    r"0:00:00.00,0:00:09.00,{\pos(70,70)\frz20\fs36\c&H30D0FF&\bord3}Bunny",
}

GALLERY = [
    [Tile(PLAIN), Tile(PLAIN, "eq=gamma=1.5:saturation=1.7"), Tile(PLAIN, "hue=h=-70"), GRADE],
    [
        Tile(PLAIN, "curves=vintage"),
        Tile(PLAIN, "colorbalance=bs=.4:rm=.3"),
        Tile(PLAIN, "colorlevels=.2:.2:.2"),
        Tile(PLAIN, "despill"),
    ],
    [
        Tile(PLAIN, "lut=c1=negval"),
        Tile(PLAIN, "lutyuv=y=val-mod(val\\,48)"),
        Tile(PLAIN, "lutrgb=b=0"),
        Tile(PLAIN, "geq='p(X+9*SW*sin(Y/SH/9),Y)'"),
    ],
    [
        Tile(PLAIN, "colormatrix=bt601:bt2020"),
        Tile(PLAIN, "colorspace=bt709:iall=bt2020"),
        Tile(PLAIN, "setparams=range=pc"),
        Tile(PLAIN, "[0]palettegen=8[p];[0][p]paletteuse"),
    ],
    [
        Tile(PLAIN, "negate"),
        Tile(PLAIN, "format=gray"),
        KEY,
        Tile(PLAIN, "colorkey=0xa0b028:0.2:0.05,overlay=file=tiles.png:behind=1"),
    ],
    [
        Tile(PLAIN, "hflip"),
        Tile(PLAIN, "vflip"),
        Tile(PLAIN, "transpose=clock"),
        Tile(PLAIN, "crop=140:140:50:20"),
    ],
    [
        Tile(PLAIN, "pad=iw+64:ih+36:-1:-1:orange"),
        Tile(PLAIN, "overlay=file=logo.png:x=W-w-10:y=H-h-10"),
        Tile(PLAIN, "remap=xmap=x.png:ymap=y.png"),
        Tile(PLAIN, "convolution=-2 -1 0 -1 1 1 0 1 2"),
    ],
    [
        Tile(PLAIN, f"{TITLE}:text=Big Buck Bunny"),
        Tile(PLAIN, f"{TITLE}:textfile=arabic.txt"),
        Tile(PLAIN, f"{TITLE}:textfile=cjk.txt"),
        Tile(SECOND, "drawtext=timecode='01\\:00\\:00\\:00':box=1:boxborderw=6:x=12:y=12"),
    ],
    [
        Tile(PLAIN, "subtitles=film.srt:force_style=FontSize=32"),
        Tile(PLAIN, "ass=sign.ass"),
        Tile(PLAIN, "drawbox=60:30:120:130:red"),
        Tile(PLAIN, "drawgrid=w=iw/3:h=ih/3:c=white"),
    ],
    [
        Tile(PLAIN, "mask=.25 .15 .25 .4"),
        Tile(PLAIN, "mask=.25 .15 .25 .4:blur"),
        Tile(PLAIN, "mask=.1 .1 .6 .2 .4 .9:pixelate"),
        Tile(PLAIN, "pixelize=10:10"),
    ],
    [
        Tile(SECOND, "fade=out:c=white"),
        Tile(PLAIN, "vignette=PI/3"),
        Tile(PLAIN, "noise=alls=50"),
        Tile(PLAIN, "rotate=PI/12"),
    ],
    [
        Tile(PLAIN, "zoompan=z=zoom+.02:x=60:y=20"),
        SQUARES,
        Tile(LOGO),
        Tile(LOGO, "delogo=258:8:46:30"),
    ],
    [
        Tile(PLAIN, "avgblur=sizeX=10:sizeY=1"),
        Tile(PLAIN, "boxblur=3:1"),
        Tile(PLAIN, "gblur=sigma=4"),
        Tile(PLAIN, "bilateral=sigmaS=6:sigmaR=0.12"),
    ],
    [
        SOBEL,
        Tile(PLAIN, "prewitt=planes=1"),
        Tile(PLAIN, "format=gray,roberts=scale=3"),
        Tile(PLAIN, "grayconv=-1 0 1 -2 0 2 -1 0 1,normalize=depth=8"),
    ],
    [Tile(DETAIL, chain) for chain in ("", "unsharp=5:5:2", "erosion", "dilation")],
    [Tile(NOISY, chain) for chain in ("", "median", "nlmeans=s=10", "tdenoise=strength=0.9")],
    [Tile(NOISY, "hqdn3d=24"), Tile(DETAIL, "cas=0.7"), Tile(BANDED), Tile(BANDED, "deband")],
    [
        Tile(DEEP, f"format=yuv420p:dither=none,{STRETCH}"),
        Tile(DEEP, f"format=yuv420p,{STRETCH}"),
        Tile(TELECINED),
        Tile(TELECINED, "fieldmatch=tff"),
    ],
    [
        Tile(COMBED),
        Tile(COMBED, "yadif"),
        Tile(COMBED, "bwdif=send_frame"),
        Tile(MOVING, "kernel=motion.cl"),
    ],
    [Tile(HDR, chain) for chain in ("", "tonemap", "tonemap=bt2390", "tonemap=hable")],
    [
        Tile(TINY, "scale=iw*8:-2:flags=neighbor"),
        Tile(TINY, "zscale=iw*8:-2:f=lanczos"),
        Tile(FLAT),
        Tile(FLAT, "normalize"),
    ],
    [
        Tile(PLAIN, "[0]scale=120:-2[s];[0][s]overlay=8:8"),
        Tile(PLAIN, "[0]hflip[m];[0][m]hstack"),
        Tile(PLAIN, "[0]hflip[m];[0][m]blend=all_opacity=0.5"),
        Tile(PLAIN, "colorchannelmixer=.4:.8:.2:0:.35:.7:.15:0:.3:.5:.1"),
    ],
    [
        Tile(SECOND, "[0]negate[b];[0][b]xfade=circleopen"),
        Tile(SECOND, "[0]negate[b];[0][b]xfade=slideleft"),
        Tile(SECOND, "fps=6,tile=3x2:padding=12"),
        Tile(PLAIN, "extractplanes=u+v,hstack"),
    ],
]
BANNER = {
    "input": Tile(PLAIN),
    "sobel": SOBEL,
    "lut3d": GRADE,
    "chromakey": KEY,
    "your own kernel": SQUARES,
}


def write_side_inputs(folder: Path) -> None:
    """Writes the kernels, captions, images and LUT that the chains read."""
    shutil.copytree(ROOT / "kernels/examples", folder, dirs_exist_ok=True)
    for name, text in CAPTIONS.items():
        (folder / name).write_text(text, encoding="utf-8")
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    for name, coordinates, end in ("x", x + 9 * np.sin(y / 5), WIDTH), ("y", y, HEIGHT):
        whole = coordinates.round().clip(0, end - 1).astype(np.uint16)
        Image.fromarray(whole).save(folder / f"{name}.png")

    colours = np.array([[150, 40, 130], [235, 110, 170]], np.uint8)
    Image.fromarray(colours[(x // 20 + y // 20) % 2]).save(folder / "tiles.png")

    logo = Image.new("RGBA", (130, 44))
    draw = ImageDraw.Draw(logo)
    draw.rounded_rectangle((0, 0, 129, 43), radius=12, fill=(0, 0, 0, 150))
    draw.text((65, 22), "clstream", "white", ImageFont.truetype(FONT, 22), anchor="mm")
    logo.save(folder / "logo.png")

    blue, green, red = np.mgrid[0:1:17j, 0:1:17j, 0:1:17j].reshape(3, -1)
    graded = np.stack([(0.5 * red + 0.5 * green) ** 0.7, 0.5 * red + 0.3 * green, 0.7 * blue], 1)
    np.savetxt(folder / "warm.cube", graded, fmt="%.5f", header="LUT_3D_SIZE 17", comments="")


def write_clip(video: Path, at: str, clip: Clip, path: Path) -> None:
    command = ["ffmpeg", "-v", "error", "-ss", at, "-i", str(video), "-vf", clip.filters]
    subprocess.run([*command, "-frames:v", str(clip.frames), "-strict", "-1", path], check=True)


def filtered(binary: Path, tile: Tile, clip_path: Path) -> Image.Image:
    """Runs clstream on the clip, and returns the middle output frame, fitted to a tile."""
    with tempfile.TemporaryDirectory() as frames:
        flags = ["--input-color", tile.clip.colour, "-f", tile.chain, "-o", f"{frames}/%04d.png"]
        subprocess.run([binary, "run", "-i", clip_path, *flags], cwd=clip_path.parent, check=True)
        paths = sorted(Path(frames).iterdir())
        picture = Image.open(paths[len(paths) // 2]).convert("RGB")
    # A detail is enlarged without smoothing, so that its pixels show.
    is_detail = picture.width * 2 == WIDTH
    method = Image.Resampling.NEAREST if is_detail else Image.Resampling.LANCZOS
    return ImageOps.pad(picture, (WIDTH, HEIGHT), method, BACKGROUND)


def wrapped(caption: str) -> str:
    """Breaks a long chain between its filters, or else between options."""
    if len(caption) <= CAPTION_COLUMNS:
        return caption
    first_line = caption[:CAPTION_COLUMNS]
    after_filter = max(first_line.rfind(","), first_line.rfind(";"))
    end = (after_filter if after_filter >= 0 else first_line.rindex(":")) + 1
    return f"{caption[:end]}\n{caption[end:]}"


def sheet(rows: list[list[tuple[str, Image.Image]]], font_size: int, lines: int) -> Image.Image:
    """Lays out rows of pictures, each above its caption of at most `lines` lines."""
    step_x, step_y = WIDTH + GAP, HEIGHT + (font_size + 3) * lines + 2 * GAP
    page = Image.new("RGB", (step_x * len(rows[0]) + GAP, step_y * len(rows) + GAP), BACKGROUND)
    draw, font = ImageDraw.Draw(page), ImageFont.truetype(FONT, font_size)
    for row, tiles in enumerate(rows):
        for column, (caption, picture) in enumerate(tiles):
            left, top = GAP + column * step_x, GAP + row * step_y
            page.paste(picture, (left, top))
            colour = "#ffd479" if caption.lower().startswith("input") else "white"
            draw.text((left, top + HEIGHT + 2), wrapped(caption), colour, font, spacing=2)
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the clstream command")
    parser.add_argument("video", type=Path, help="a 16:9 video, in BT.709")
    parser.add_argument("--at", default="1.28", help="the moment to show, in seconds")
    args = parser.parse_args()

    tiles = [tile for row in GALLERY for tile in row]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_side_inputs(folder)
        clips = {tile.clip for tile in tiles}
        paths = {clip: folder / f"{index}.y4m" for index, clip in enumerate(clips)}
        for clip, path in paths.items():
            write_clip(args.video, args.at, clip, path)
        pictures = {tile: filtered(args.binary.resolve(), tile, paths[tile.clip]) for tile in tiles}

    rows = [[(tile.chain or tile.clip.caption, pictures[tile]) for tile in row] for row in GALLERY]
    banner = [(caption, pictures[tile]) for caption, tile in BANNER.items()]
    sheet(rows, 15, 2).save(ROOT / "docs/gallery.jpg", quality=82, optimize=True)
    sheet([banner], 22, 1).save(ROOT / "docs/banner.jpg", quality=82, optimize=True)


if __name__ == "__main__":
    main()
