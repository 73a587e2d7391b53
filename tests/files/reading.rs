//! Whatever FFmpeg reads: rare formats, damage, and tracks of unequal length.

use super::folder::{Folder, PICTURE, assert_says};
use crate::support::Run;

#[test]
fn rare_formats_give_their_picture() {
    let folder = Folder::new();
    for (options, name) in [
        ("-c:v ffv1 -pix_fmt yuv422p16le", "in.mkv"),
        ("-c:v ffv1 -pix_fmt gbrp16le", "in.mkv"),
        ("-c:v ffv1 -pix_fmt gray10le", "in.nut"),
        ("-c:v ffv1 -pix_fmt yuv440p", "in.nut"),
        ("-c:v rawvideo -pix_fmt bgr24", "in.avi"),
        ("-c:v png -pix_fmt pal8", "in.mov"),
        ("-f apng", "in.png"),
        ("-s 256x128 -c:v dnxhd -profile:v dnxhr_hq -pix_fmt yuv422p", "in.mxf"),
    ] {
        folder.ffmpeg(&format!("{PICTURE} -frames 3 {options} {name}"));
        let message = folder.run(&format!("-y -i {name} --codec ffv1 -o out.mkv"));
        assert_eq!(message.contains("16-bit video is filtered at 10"), options.contains("16le"));
        folder.assert_alike("out.mkv", name, "format=yuv444p");
    }
}

#[test]
fn the_count_of_lost_frames_is_true() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=96x64:d=4 -g 10 -bf 0 -cluster_time_limit 200 in.mkv");
    folder.ffmpeg("-i in.mkv -c copy in.mp4");
    for name in ["in.mkv", "in.mp4"] {
        let mut file = folder.read(name);
        let middle = file.len() / 2;
        file[middle..middle + 3000].fill(0xaa);
        folder.write(name, file);
        let message = folder.run(&format!("-y -i {name} -o out.mp4"));
        let kept = folder.frame_count("out.mp4");
        assert!((50..100).contains(&kept) && folder.times("out.mp4", "v:0")[kept - 1] > 3.9);
        assert_says(&message, &format!("{} of 100 frames could not be decoded", 100 - kept));
    }
}

#[test]
fn audio_that_outlasts_the_video_waits_on_disk_and_comes_out_whole() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -f lavfi -i sine=d=30:r=48000 -ac 2 -c:a pcm_s32le in.mkv"));
    folder.run("-i in.mkv -o out.mkv");
    assert!(folder.decode("out.mkv", "-f s32le") == folder.decode("in.mkv", "-f s32le"));
    let mut command = folder.command("-i in.mkv -o none.mkv");
    assert_says(&command.env("TMPDIR", "absent").message(1), "TMPDIR");
}

#[test]
fn film_with_repeat_flags_is_progressive() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -r 24000/1001 film.m2v"));
    let (mut stream, mut pulldown) = (folder.read("film.m2v"), [0x82, 0, 2, 0x80].iter().cycle());
    for at in 0..stream.len() - 8 {
        match stream[at..at + 5] {
            // These say 29.97 frames a second, an interlaced sequence, and which fields repeat.
            [0, 0, 1, 0xb3, _] => stream[at + 7] = stream[at + 7] & 0xf0 | 4,
            [0, 0, 1, 0xb5, 0x10..0x20] => stream[at + 5] &= !8,
            [0, 0, 1, 0xb5, 0x80..0x90] => {
                stream[at + 7] = stream[at + 7] & 0x7d | pulldown.next().unwrap()
            }
            _ => {}
        }
    }
    folder.write("in.m2v", stream);
    assert!(!folder.run("-i in.m2v -o out.mp4").contains("interlaced"));
    let times = folder.times("out.mp4", "v:0");
    assert!((times[20] - 20.0 * 1.001 / 24.0).abs() < 0.001, "{times:?}");
}
