//! `palettegen` and `paletteuse`.

use super::video::{Shape, Video};
use crate::support::{Run, clstream};

const PALETTE: Shape = ("rgba", 16, 16);
const RECIPE: &str = "split[a][b];[a]palettegen=32[p];[b][p]paletteuse";

/// Six levels of each component, and then transparent entries. No colour lies midway between two
/// of them, where FFmpeg's choice depends on the shape of its search tree.
fn web_palette() -> Video {
    Video::from_fn(PALETTE, 1, |_, component, x, y| match (16 * y + x, component) {
        (216.., _) => 0,
        (_, 3) => 255,
        (index, _) => (index / [36, 6, 1][component] % 6 * 51) as i32,
    })
}

/// Slopes with a patch that moves, and a corner that fades out.
fn slopes(shape: Shape, frames: usize) -> Video {
    Video::from_fn(shape, frames, |frame, component, x, y| {
        let is_patch = (10..20).contains(&y) && (9 * frame..9 * frame + 12).contains(&x);
        let values = [3 * x + y, 255 - 2 * y, x + y + 90 * usize::from(is_patch), 9 * (x + y)];
        values[component].min(255) as i32
    })
}

#[test]
fn paletteuse_gives_ffmpegs_pixels_in_its_first_band() {
    let (input, folder) = (slopes(("rgba", 70, 56), 3), tempfile::tempdir().unwrap());
    let palette = web_palette().save(folder.path());
    let options = [
        "",
        "dither=none:alpha_threshold=200",
        "bayer",
        "bayer:0",
        "heckbert",
        "floyd_steinberg:diff_mode=rectangle",
        "sierra2",
    ];
    let uses = options.iter().enumerate().map(|(n, options)| {
        format!(
            "movie={}[p{n}];[v{n}][p{n}]paletteuse={options},format=rgba[o{n}];",
            palette.display()
        )
    });
    let count = options.len();
    let [inputs, outputs] =
        ["v", "o"].map(|it| String::from_iter((0..count).map(|n| format!("[{it}{n}]"))));
    let graph = format!("split={count}{inputs};{}{outputs}vstack={count}", String::from_iter(uses));
    let shape = ("rgba", 70, 56 * count);
    assert_eq!(
        input.ours_as(shape, &graph, &[]).difference(&input.ffmpegs_as(shape, &graph), 0),
        0
    );
}

#[test]
fn no_row_shows_where_a_band_begins() {
    let shape = ("rgb24", 256, 120);
    let (input, folder) = (Video::from_fn(shape, 1, |_, _, _, _| 57), tempfile::tempdir().unwrap());
    let palette = web_palette().save(folder.path());
    let output =
        input.ours(&format!("movie={}[p];[0][p]paletteuse,format=rgb24", palette.display()));
    // A row that started without errors would be all 51.
    for (y, rows) in output.frames[0][0].values.chunks(4 * 256).enumerate().skip(2) {
        let mean = f64::from(rows.iter().sum::<i32>()) / rows.len() as f64;
        assert!((mean - 57.0).abs() < 2.0, "{mean} from row {}", 4 * y);
    }
}

#[test]
fn few_colours_give_ffmpegs_palette_even_if_one_is_rare() {
    let input =
        Video::from_fn(("rgb24", 300, 20), 9, |frame, component, x, y| match (frame, x, y) {
            (4, 7, 7) => 1,
            _ => ((x / 3 + component) * (2 + component) % 256) as i32,
        });
    for chain in ["palettegen=transparency_color=red", "palettegen=128:0"] {
        assert_eq!(input.ours_as(PALETTE, chain, &[]), input.ffmpegs_as(PALETTE, chain), "{chain}");
    }
}

#[test]
fn many_colours_give_a_palette_that_is_nearer_than_ffmpegs() {
    let input = Video::generated("mandelbrot", ("rgb24", 320, 80), 4);
    for (generated, used) in [("", ""), (":stats_mode=single", ":new=1")] {
        let graph = format!(
            "split[a][b];[a]palettegen=64{generated}[p];[b][p]paletteuse=none{used},format=rgb24"
        );
        let [ours, theirs] = [input.ours(&graph), input.ffmpegs(&graph)].map(|it| it.psnr(&input));
        assert!(ours > theirs, "{graph}: {ours} dB, against {theirs}");
    }
}

#[test]
fn stats_mode_diff_spends_the_colours_on_what_moves() {
    // The still half is red, and the other blue.
    let input =
        Video::from_fn(("rgb24", 64, 64), 20, |frame, component, x, y| match (y < 32, component) {
            (true, 0) => 4 * x as i32,
            (false, 2) => (4 * x + 50 * frame) as i32 % 256,
            _ => 0,
        });
    let blues = |mode: &str| {
        let palette = input.ours_as(PALETTE, &format!("palettegen=33:stats_mode={mode}"), &[]);
        palette.frames[0][2].values[..32].iter().filter(|&&blue| blue > 8).count()
    };
    let (full, diff) = (blues("full"), blues("diff"));
    assert!((14..=18).contains(&full) && diff >= 22, "{full} and {diff}");
}

#[test]
fn frames_that_wait_on_disk_come_back_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let input = slopes(("yuv444p", 70, 56), 4).save(folder.path());
    // Each frame takes 12 MiB while it waits, and a device of 1 GiB keeps 32.
    let graph =
        "split[a][b];[a]palettegen=32[p];[b]pad=2048:2048[c];[c][p]paletteuse=none,crop=70:56:0:0";
    let run = |graph: &str, temporary: &str| {
        let mut command = clstream();
        command.current_dir(&folder).env("POCL_MEMORY_LIMIT", "1").env("TMPDIR", temporary);
        command
            .args(["run", "--device", "cpu", "-y", "-o", "out.raw", "-f", graph, "-i"])
            .arg(&input);
        command
    };
    let [waited, direct] = [graph, &format!("{RECIPE}=none")].map(|graph| {
        run(graph, ".").succeeds();
        std::fs::read(folder.path().join("out.raw")).unwrap()
    });
    assert!(waited == direct);
    let message = run(graph, "missing").message(1);
    assert!(message.contains("frames that wait in missing: set TMPDIR"), "{message}");
}
