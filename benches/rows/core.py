"""Convolution, blurs, scaling, geometry and the simple colour filters."""

from typing import Any

import cv2
import numpy as np

from .row import PlaneFilter, Row


def matrix(weights: str) -> Any:
    values = np.array(weights.split(), dtype=np.float32)
    side = round(len(values) ** 0.5)
    return values.reshape(side, side) / values.sum()


def dense(side: int) -> str:
    """Returns a matrix that has no zeros and is neither symmetric nor separable."""
    return " ".join(str(1 + index * 7 % 11) for index in range(side * side))


def convolution(weights: str, name: str = "convolution") -> str:
    gain = f"1/{sum(map(int, weights.split()))}"
    return f"{name}={weights}:{weights}:{weights}:0rdiv={gain}:1rdiv={gain}:2rdiv={gain}"


def filter2d(weights: str) -> PlaneFilter:
    kernel = matrix(weights)
    return lambda plane, out: cv2.filter2D(plane, -1, kernel, out, borderType=cv2.BORDER_REPLICATE)


def convolution_row(name: str, weights: str, cpu_target: float) -> Row:
    return Row(
        name,
        convolution(weights),
        opencl=convolution(weights, "convolution_opencl"),
        opencv=filter2d(weights),
        has_gpu_target=True,
        cpu_target=cpu_target,
    )


def erode(plane: Any, out: Any) -> Any:
    return cv2.erode(plane, SQUARE, out, borderType=cv2.BORDER_REPLICATE)


def dilate(plane: Any, out: Any) -> Any:
    return cv2.dilate(plane, SQUARE, out, borderType=cv2.BORDER_REPLICATE)


def sharpen_erode_dilate(plane: Any, out: Any) -> Any:
    out = erode(sharpen(plane, out), out if isinstance(out, np.ndarray) else None)
    return dilate(out, out if isinstance(out, np.ndarray) else None)


def gradient(horizontal: list[list[int]], vertical: list[list[int]]) -> PlaneFilter:
    first, second = (np.array(taps, dtype=np.float32) for taps in (horizontal, vertical))

    def magnitude(plane: Any, out: Any) -> Any:
        parts = [cv2.filter2D(plane, cv2.CV_32F, taps) for taps in (first, second)]
        return cv2.convertScaleAbs(cv2.magnitude(parts[0], parts[1]), out)

    return magnitude


def unsharp(plane: Any, out: Any) -> Any:
    out = cv2.GaussianBlur(plane, (5, 5), 0, out)
    return cv2.addWeighted(plane, 2, out, -1, 0, out)


def bilateral(diameter: int) -> PlaneFilter:
    """At BILATERAL's sigmas our exact window is 15 samples wide, and OpenCV's default one 7."""
    return lambda plane, out: cv2.bilateralFilter(plane, diameter, 25.5, 2, out)


def edge_row(name: str, horizontal: list[list[int]], vertical: list[list[int]]) -> Row:
    return Row(
        name,
        f"{name}=planes=7",
        min_psnr=35,
        opencl=f"{name}_opencl=planes=7",
        opencv=gradient(horizontal, vertical),
        has_gpu_target=name == "sobel",
    )


def scale_row(name: str, size: str, curve: str, cuda_size: str) -> Row:
    shape = ":param_a=0:param_b=0.6" if curve == "bicubic" else ""
    return Row(
        name,
        f"scale={size}:flags={curve}",
        f"zscale={size}:f={curve}{shape}",
        alternative=f"scale={size}:flags={curve}",
        cuda=f"scale_cuda={cuda_size}:interp_algo={curve}",
        has_gpu_target=True,
    )


SQUARE = np.ones((3, 3), np.uint8)
SHARPEN = "0 -1 0 -1 5 -1 0 -1 0"
sharpen = filter2d(SHARPEN)
THREE = f"{convolution(SHARPEN)},erosion,dilation"
THREE_OPENCL = f"{convolution(SHARPEN, 'convolution_opencl')},erosion_opencl,dilation_opencl"
FIVE = f"{convolution(SHARPEN)},erosion,dilation,unsharp,scale=iw/2:ih/2:flags=lanczos"
BILATERAL = "bilateral=sigmaS=2:sigmaR=0.1"
EQ = "eq=contrast=1.2:brightness=0.05:saturation=1.3"
HUE = "hue=h=30:s=1.2"
COLOURS = f"{EQ},{HUE},negate"
TONEMAP = (
    "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc:range=tv,"
    "zscale=t=linear:npl=100,format=gbrpf32le,zscale=p=bt709,tonemap=hable:desat=0:peak=10,"
    "zscale=t=bt709:m=bt709:r=tv,format=yuv420p"
)

ROWS = [
    convolution_row("3x3 sharpen", SHARPEN, cpu_target=3),
    convolution_row("dense 5x5", dense(5), cpu_target=3),
    convolution_row("dense 7x7", dense(7), cpu_target=2),
    Row("erosion", "erosion", opencl="erosion_opencl", opencv=erode, has_gpu_target=True),
    Row("dilation", "dilation", opencl="dilation_opencl", opencv=dilate, has_gpu_target=True),
    Row(
        "sharpen + erosion + dilation",
        THREE,
        opencl=THREE_OPENCL,
        opencv=sharpen_erode_dilate,
        has_gpu_target=True,
        cpu_target=3,
    ),
    Row("chain of five", FIVE, has_gpu_target=True),
    scale_row("scale 1/2 lanczos", "w=iw/2:h=ih/2", "lanczos", "iw/2:ih/2"),
    scale_row("scale 2/3 bicubic", "w=iw*2/3:h=ih*2/3", "bicubic", "iw*2/3:ih*2/3"),
    Row(
        "scale 1/2 area",
        "scale=iw/2:ih/2:flags=area",
        opencv=lambda plane, out: cv2.resize(plane, None, out, 0.5, 0.5, cv2.INTER_AREA),
    ),
    Row(
        "normalize",
        "normalize",
        "",
        opencv=lambda plane, out: cv2.normalize(plane, out, 16, 235, cv2.NORM_MINMAX),
        opencv_planes=1,
        has_gpu_target=True,
    ),
    Row(
        "grayconv",
        "grayconv",
        "",
        opencv=lambda plane, out: cv2.Laplacian(plane, cv2.CV_16S, out, ksize=1),
        opencv_planes=1,
        has_gpu_target=True,
    ),
    Row("focus", "focus", ""),
    Row(
        "format to RGBA",
        "format=rgba",
        "scale=in_color_matrix=bt709:flags=bilinear+full_chroma_int+accurate_rnd,format=rgba",
        35,
        alternative="zscale=min=bt709:rin=tv:f=bilinear,format=gbrp",
    ),
    Row(
        "format to RGBA, neighbor",
        "format=rgba:flags=neighbor",
        "scale=in_color_matrix=bt709,format=rgba",
    ),
    Row(
        "unsharp",
        "unsharp=5:5:1:5:5:1",
        opencl="unsharp_opencl=5:5:1:5:5:1",
        opencv=unsharp,
        has_gpu_target=True,
    ),
    edge_row("sobel", [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], [[-1, -2, -1], [0, 0, 0], [1, 2, 1]]),
    edge_row("prewitt", [[-1, 0, 1]] * 3, [[-1, -1, -1], [0, 0, 0], [1, 1, 1]]),
    edge_row("roberts", [[1, -1], [0, 0]], [[0, 0], [-1, 1]]),
    Row(
        "gblur",
        "gblur=sigma=2",
        min_psnr=35,
        opencv=lambda plane, out: cv2.GaussianBlur(plane, (0, 0), 2, out),
        has_gpu_target=True,
    ),
    Row(
        "avgblur",
        "avgblur=10",
        opencl="avgblur_opencl=10",
        opencv=lambda plane, out: cv2.blur(plane, (21, 21), out),
    ),
    Row(
        "boxblur",
        "boxblur=10:1",
        opencl="boxblur_opencl=10:1",
        opencv=lambda plane, out: cv2.blur(plane, (21, 21), out),
    ),
    Row("median", "median", opencv=lambda plane, out: cv2.medianBlur(plane, 3, out)),
    Row("nlmeans", "nlmeans", min_psnr=35),
    Row("bilateral", BILATERAL, "", opencv=bilateral(diameter=15), opencv_planes=1),
    Row(
        "bilateral, truncated",
        f"{BILATERAL}:method=truncated",
        "",
        opencv=bilateral(diameter=7),
        opencv_planes=1,
    ),
    Row("bilateral, recursive", f"{BILATERAL}:method=recursive", BILATERAL),
    Row("tdenoise", "tdenoise", ""),
    Row("crop", "crop=iw-64:ih-64", "crop=iw-64:ih-64,copy"),
    # FFmpeg 5.1's pad_opencl faults the device on NV12.
    Row("pad", "pad=iw+64:ih+64:32:32"),
    Row("hflip", "hflip", opencv=lambda plane, out: cv2.flip(plane, 1, out)),
    Row("vflip", "vflip", "vflip,copy"),
    Row("transpose", "transpose", opencv=cv2.transpose),
    Row(
        "remap",
        "format=yuv444p,remap=xmap=x.pgm:ymap=y.pgm",
        "format=yuv444p[in];movie=x.pgm[x];movie=y.pgm[y];[in][x][y]remap",
    ),
    Row("eq", EQ),
    Row("hue", HUE),
    Row("negate", "negate", opencv=cv2.bitwise_not),
    Row("eq + hue + negate", COLOURS),
    Row(
        "eq + hue + negate on RGBA",
        COLOURS,
        # We clip to RGB after each filter. FFmpeg is also timed staying in YUV, which is cheaper.
        f"format=yuv444p,{EQ},format=rgba,format=yuv444p,{HUE},format=rgba,negate",
        min_psnr=35,
        alternative=COLOURS,
        is_rgb=True,
    ),
    Row(
        "lut3d",
        "lut3d=look.cube",
        "scale=in_color_matrix=bt709,format=gbrp,lut3d=look.cube,scale=out_color_matrix=bt709",
        min_psnr=35,
        has_gpu_target=True,
    ),
    Row(
        "colorkey",
        "colorkey=green:0.2:0.1",
        "scale=in_color_matrix=bt709,format=rgba,colorkey=green:0.2:0.1,"
        "scale=out_color_matrix=bt709",
        min_psnr=30,
    ),
    Row("chromakey", "chromakey=green:0.1:0.1", min_psnr=30),
    Row("tonemap", "tonemap=hable:peak=10", TONEMAP, 35, is_hdr=True, has_gpu_target=True),
    Row("overlay", "overlay=file=logo.png:x=64:y=64", "movie=logo.png[top];[in][top]overlay=64:64"),
    Row("fps 30 to 15", "fps=15", ""),
    Row("yadif", "yadif"),
    Row("bwdif", "bwdif=send_frame"),
    Row("kernel (vignette)", "kernel=vignette.cl", ""),
    Row(
        "program_opencl",
        "program_opencl=invert.cl:invert",
        "",
        opencl="program_opencl=invert.cl:invert",
    ),
]
