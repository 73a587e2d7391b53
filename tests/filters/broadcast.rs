//! `idet`, `fieldmatch`, `decimate`, `setfield` and `fieldorder`.

use super::detection::{both_logs, values};
use super::video::Video;
use crate::files::folder::{Folder, assert_says};

/// Smooth shapes that move a few pixels in each frame, with a cut after 10 frames.
fn film(format: &'static str, frames: usize) -> Video {
    let step = if format.ends_with("le") { 4.0 } else { 1.0 };
    Video::from_fn((format, 100, 60), frames, |frame, component, x, y| {
        let phase = (x + 5 * frame + 30 * (frame / 10)) as f64 / 9.0 + component as f64;
        (step * (128.0 + 100.0 * phase.sin() * (y as f64 / 11.0).cos())) as i32
    })
}

/// Film that is telecined, then true video, and then film as it is. Some noise makes close calls.
fn mixture(format: &'static str, first_field: usize) -> Video {
    let (film, mut random) = (film(format, 50), fastrand::Rng::with_seed(1));
    Video::from_fn(film.shape, 30, |frame, component, x, y| {
        let field = 2 * frame + (y + first_field) % 2;
        let source = [(2 * field + 1) / 5, field - 15.min(field), frame + 16][frame / 12];
        film.frames[source][component].at(x, y) + random.i32(-12..=12) * i32::from(x > 70)
    })
}

#[test]
fn inverse_telecine_gives_back_the_film_with_its_sound_in_step() {
    let (folder, film) = (Folder::new(), film("yuv420p", 24));
    film.save(&folder.path(""));
    folder.ffmpeg(
        "-r 24000/1001 -i in.y4m -f lavfi -i sine=d=1.001 -vf telecine -c:v ffv1 -field_order tt \
         -c:a flac dvd.mkv",
    );
    let chain = "fieldmatch,yadif=deint=interlaced,decimate";
    let said = folder.run(&format!("-i dvd.mkv -f {chain} --codec ffv1 -o film.mkv"));
    assert!(!said.contains("interlaced"), "{said}");
    let pixels = folder.decode("film.mkv", "-an -vsync passthrough -f rawvideo");
    assert!(Video::parse(film.shape, &pixels) == film);
    assert_eq!(folder.video("film.mkv", "r_frame_rate field_order"), "24000/1001 progressive");
    assert_eq!(folder.audio_digests("film.mkv"), folder.audio_digests("dvd.mkv"));
    assert_eq!(folder.times("film.mkv", "a:0")[0], 0.0);
    for (number, time) in folder.times("film.mkv", "v:0").into_iter().enumerate() {
        assert!(
            (time - number as f64 * 1.001 / 24.0).abs() < 0.0015,
            "frame {number} is at {time}"
        );
    }
}

#[test]
fn fieldmatch_and_decimate_choose_as_ffmpeg_does() {
    for (first_field, chain) in [
        (0, "fieldmatch,yadif=deint=interlaced,decimate"),
        (1, "fieldmatch=bff:pcn_ub:field=top:mchroma=0:y0=9:y1=30:scthresh=1:chroma=1"),
        (1, "fieldmatch=tff:pc_n_ub:scthresh=0:blockx=32:blocky=8,yadif=deint=interlaced"),
        (0, "decimate=4:0.1:5:8:16:chroma=0"),
        // With two inputs, FFmpeg loses the last frame.
        (0, "split[a][b];[a]hflip[a];[a][b]fieldmatch=ppsrc=1,trim=end_frame=29"),
    ] {
        let input = mixture("yuv420p", first_field);
        assert!(input.ours(chain) == input.ffmpegs(chain), "{chain}");
    }
}

#[test]
fn decimate_does_not_close_a_gap_in_the_video() {
    let folder = Folder::new();
    film("gray", 20).save(&folder.path(""));
    let said =
        folder.run("-i in.y4m -f \"select='not(between(n,5,14))',decimate,showinfo\" -o null");
    assert_eq!(
        values(&said, "showinfo", "pts_time:"),
        ["0.0", "0.05", "0.1", "0.15", "0.6", "0.65", "0.7", "0.75"]
    );
}

#[test]
fn idet_counts_as_ffmpeg_does_and_its_verdict_reaches_yadif() {
    for (format, first_field) in [("yuv420p", 0), ("yuv422p10le", 1)] {
        let (folder, input) = (Folder::new(), mixture(format, first_field));
        input.save(&folder.path(""));
        let [ours, theirs] = both_logs(&folder, "idet,showinfo=0");
        assert!(!ours.contains("stays so"), "{ours}");
        let marks = values(&ours, "showinfo", " i:");
        assert_eq!(marks, values(&theirs, "showinfo", " i:"));
        assert!(marks.contains(&["T", "B"][first_field]) && marks.contains(&"P"), "{marks:?}");
        let theirs = theirs.to_lowercase();
        let scans = ["tff:", "bff:", "progressive:", "undetermined:"];
        for (line, keys) in [
            ("repeated", &["neither:", "top:", "bottom:"][..]),
            ("single", &scans),
            ("multi", &scans),
        ] {
            for key in keys {
                assert_eq!(values(&ours, line, key), [*values(&theirs, line, key).last().unwrap()]);
            }
        }
    }
    let (input, chain) = (mixture("yuv420p", 1), "idet,yadif=deint=interlaced");
    assert!(input.ours(chain) == input.ffmpegs(chain));
}

#[test]
fn fieldorder_moves_the_rows_as_ffmpeg_does() {
    let input = Video::noise(("yuv422p", 20, 8), 2, 0..=255);
    for chain in ["setfield=bff,fieldorder=tff", "setfield=tff,fieldorder=bff,fieldorder=bff"] {
        assert_eq!(input.ours(chain).difference(&input.ffmpegs(chain), 1), 0, "{chain}");
    }
    // The row that comes in is the nearest of its own field.
    let rows = |rows: [i32; 4]| Video::from_fn(("gray", 2, 4), 1, |_, _, _, y| rows[y]);
    assert_eq!(rows([1, 2, 3, 4]).ours("setfield=bff,fieldorder"), rows([2, 3, 4, 3]));
}

#[test]
fn the_marks_reach_the_output() {
    let folder = Folder::new();
    film("yuv420p", 2).save(&folder.path(""));
    folder.run("-i in.y4m -f setfield=tff -o top.y4m -o top.mp4");
    folder.run("-i top.y4m -f fieldorder=bff -o bottom.y4m -o bottom.mp4");
    folder.run("-i bottom.mp4 -f setfield=prog -o plain.y4m");
    for (name, mark) in [("top.y4m", " It "), ("bottom.y4m", " Ib "), ("plain.y4m", " Ip ")] {
        assert_says(&String::from_utf8_lossy(&folder.read(name)[..60]), mark);
    }
    for (name, is_top_first) in [("top.mp4", 1), ("bottom.mp4", 0)] {
        let frame = &folder.ffprobe(name, "-show_frames")["frames"][0];
        assert_eq!([&frame["interlaced_frame"], &frame["top_field_first"]], [1, is_top_first]);
    }
    folder.refuses("-i in.y4m -f setfield=tff:enable=n -o null", 2, "cannot be switched");
    folder.refuses("-i in.y4m -f decimate=blockx=24 -o null", 2, "a power of two");
}
