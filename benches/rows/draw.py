"""Drawing, fading, turning and zooming."""

from .row import Row

ROWS = [
    # It is so long that every frame is inside it: FFmpeg does no work on the others.
    Row("fade", "fade=out:0:30000"),
    Row("drawbox", "drawbox=iw/4:ih/4:iw/2:ih/2:white:4"),
    Row("drawbox, translucent band", "drawbox=y=ih*5/6:c=black@0.5:t=fill"),
    Row("drawgrid", "drawgrid=w=iw/3:h=ih/3:t=2:c=white@0.5"),
    Row("delogo", "delogo=40:40:240:100"),
    Row("vignette", "vignette"),
    # The random numbers differ, so the pictures are as far apart as two draws of the noise: 30 dB.
    Row("noise", "noise=alls=20:allf=t+u", min_psnr=29),
    Row("pixelize", "pixelize"),
    Row("mask, blur", "mask=0.1 0.1 0.2 0.4|0.5 0.4 0.9 0.5 0.8 0.9 0.6 0.8:blur", software=""),
    Row("rotate", "rotate=0.1"),
    Row("zoompan", "zoompan=z=1.25:x=iw/10:y=ih/10:d=1:s=1920x1080"),
]
