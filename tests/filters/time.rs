//! `fps` and the deinterlacers.

use super::video::Video;
use crate::support::{Run, clstream, ffmpeg};

#[test]
fn fps_picks_the_same_frames_as_ffmpeg() {
    let input = Video::from_fn(("gray", 4, 2), 53, |frame, _, _, _| frame as i32);
    let numbers =
        |video: Video| -> Vec<_> { video.frames.iter().map(|it| it[0].at(0, 0)).collect() };
    for chain in [
        "fps=10",
        "fps=12.5",
        "fps=ntsc",
        "fps=60:round=down",
        "fps=7:round=up",
        "fps=1:eof_action=pass",
        "fps=50,fps=15:round=zero",
    ] {
        assert_eq!(numbers(input.ours(chain)), numbers(input.ffmpegs(chain)), "{chain}");
    }
}

#[test]
fn deinterlacers_match_ffmpeg() {
    for (format, peak, margin) in [("yuv420p", 255, 0), ("yuv420p10le", 1023, 7)] {
        // The columns are still, slowly changing or random, so that the filters take every branch.
        let noise = Video::noise((format, 150, 38), 4, 0..=peak);
        let input = Video::from_fn(noise.shape, 4, |frame, component, x, y| {
            let [first, own] = [0, frame].map(|frame| noise.frames[frame][component].at(x, y));
            [first, (first * 7 + own) / 8, own][x / 10 % 3]
        });
        for chain in ["yadif", "yadif=1:bff", "yadif=3", "bwdif", "bwdif=0:bff"] {
            assert_eq!(
                input.ours(chain).difference(&input.ffmpegs(chain), margin),
                0,
                "{format} {chain}"
            );
        }
    }
}

#[test]
fn fields_become_progressive_frames_in_their_marked_order() {
    let folder = tempfile::tempdir().unwrap();
    for (order, mark) in [("top", "tt"), ("bottom", "bb")] {
        // Each field is flat, and brighter than the one before.
        let path = folder.path().join(format!("{order}.y4m"));
        let source = format!(
            "nullsrc=s=16x16:r=50:d=0.16,format=gray,geq=N*30,tinterlace=interleave_{order}"
        );
        ffmpeg().args(["-f", "lavfi", "-i", &source, "-field_order", mark]).arg(&path).succeeds();
        let chain = "bwdif=deint=interlaced";
        let output =
            clstream().args(["run", "-f", chain, "-o", "-", "-i"]).arg(&path).succeeds().stdout;

        let (header, frames) =
            output.split_at(output.iter().position(|&byte| byte == b'\n').unwrap() + 1);
        let header = String::from_utf8_lossy(header);
        assert!(header.contains(" F50:1") && header.contains(" Ip"), "{header}");
        let middles: Vec<u8> =
            frames.chunks("FRAME\n".len() + 256).map(|frame| frame[140]).collect();
        assert_eq!(middles, [0, 30, 60, 90, 120, 150, 180, 210], "{order} field first");
    }
}
