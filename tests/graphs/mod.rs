//! Filter graphs through `clstream run` and `clmixer`.

mod mixer;
mod outputs;
mod random;
mod shapes;
mod sound;

use crate::files::folder::Folder;

/// Makes a folder with these inputs. All are 96x64.
///
/// | File | Picture | Sound |
/// |---|---|---|
/// | `a.mp4` | 25 frames in 1 s | mono |
/// | `b.mp4` | 42 frames in 1.4 s | stereo |
/// | `c.mp4` | 15 frames in 0.6 s | none |
/// | `logo.png` | 32x16, with alpha | |
fn folder() -> Folder {
    let folder = Folder::new();
    let (mono, stereo) = ("-f lavfi -i sine=440:r=44100", "-f lavfi -i sine=880:r=48000 -ac 2");
    folder.ffmpeg(&format!("-f lavfi -i testsrc2=96x64:25 {mono} -t 1 -vf gblur=1.5 -g 10 a.mp4"));
    folder.ffmpeg(&format!("-f lavfi -i mandelbrot=96x64:30:end_pts=20 {stereo} -t 1.4 -vf gblur=1.5,format=yuv420p b.mp4"));
    folder.ffmpeg(
        "-f lavfi -i testsrc=96x64:25 -t 0.6 -vf scroll=0.03,gblur=1.5,format=yuv420p c.mp4",
    );
    folder.ffmpeg("-f lavfi -i color=s=32x16,format=rgba,geq=r=8*X:g=200:b=12*Y:a=60+6*X -frames:v 1 logo.png");
    folder
}
