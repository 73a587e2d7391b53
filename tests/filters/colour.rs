//! `eq`, `hue`, `negate` and `lut3d`.

use std::path::Path;

use super::video::Video;

#[test]
fn adjustments_match_ffmpeg() {
    let input = Video::noise(("yuv420p", 64, 48), 4, 0..=255);
    let cases = [
        ("eq=1.3:0.06:1.7", 2),
        ("eq=contrast=-0.7:brightness=-0.123:saturation=0", 2),
        ("eq=contrast=9:saturation=5", 2),
        ("eq=1.2:0.1:1.5:gamma=1.6:gamma_r=0.8:gamma_g=1.1:gamma_b=1.3:gamma_weight=0.7", 2),
        ("eq=brightness=t*2:saturation=1+n/2:eval=frame", 2),
        ("eq=brightness=0.1+t*2", 2),
        ("hue=h=50*n:s=1.4:b=t*10-1", 1),
        ("hue=H=-1:s=-0.5", 1),
        ("negate", 0),
        ("negate=components=y+v", 0),
    ];
    for (chain, tolerance) in cases {
        let difference = input.ours(chain).difference(&input.ffmpegs(chain), 0);
        assert!(difference <= tolerance, "{chain}: {difference}");
    }
}

#[test]
fn no_saturation_is_exactly_gray() {
    let yuv = Video::noise(("yuv420p10le", 16, 16), 1, 0..=1023).ours("eq=saturation=0");
    assert!(yuv.frames[0][1..].iter().flat_map(|plane| &plane.values).all(|&value| value == 512));

    let input = Video::noise(("rgba", 16, 16), 1, 0..=255);
    let rgba = &input.ours("hue=s=0").frames[0];
    assert_eq!((&rgba[0], &rgba[1], &rgba[3]), (&rgba[2], &rgba[2], &input.frames[0][3]));
}

#[test]
fn rgb_is_not_clipped_between_adjustments() {
    let input = Video::noise(("rgba", 67, 16), 1, 0..=255);
    assert!(input.ours("eq=saturation=1.12,hue=s=1/1.12").difference(&input, 0) <= 1);
}

/// Writes a `.cube` file that applies `grade`, and returns the `lut3d` filter that reads it.
fn cube(folder: &Path, header: &str, side: usize, grade: fn([f64; 3]) -> [f64; 3]) -> String {
    let mut text = format!("LUT_3D_SIZE {side}\n{header}\n");
    for index in 0..side.pow(3) {
        let input =
            [1, side, side * side].map(|step| (index / step % side) as f64 / (side - 1) as f64);
        let [red, green, blue] = grade(input);
        text += &format!("{red:.6} {green:.6} {blue:.6}\n");
    }
    let path = folder.join("look.cube");
    std::fs::write(&path, text).unwrap();
    format!("lut3d={}", path.display())
}

#[test]
fn lut3d_matches_ffmpeg() {
    let folder = tempfile::tempdir().unwrap();
    let look = |[r, g, b]: [f64; 3]| [1.2 * r * g - 0.1, (g * 9.0).sin().abs(), (b * r).sqrt()];
    let filter = cube(folder.path(), "", 9, look);
    let input = Video::noise(("rgba", 97, 65), 1, 0..=255);
    for interpolation in ["tetrahedral", "trilinear", "nearest"] {
        let chain = format!("{filter}:interp={interpolation}");
        assert!(input.ours(&chain).difference(&input.ffmpegs(&chain), 0) <= 1, "{interpolation}");
    }
}

#[test]
fn an_identity_table_leaves_any_yuv_picture_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let filter = cube(folder.path(), "", 17, |rgb| rgb);
    for (format, peak) in [("yuv420p", 255), ("yuv420p10le", 1023)] {
        let input = Video::noise((format, 97, 65), 1, 0..=peak);
        assert_eq!(input.ours(&filter).difference(&input, 0), 0, "{format}");
    }
}

#[test]
fn tables_follow_their_domain_and_may_be_curves() {
    let folder = tempfile::tempdir().unwrap();
    let input = Video::noise(("rgba", 32, 8), 1, 0..=255);
    let wide =
        cube(folder.path(), "LUT_3D_INPUT_RANGE -1 2", 4, |rgb| rgb.map(|it| it * 3.0 - 1.0));
    assert_eq!(input.ours(&wide), input);

    let path = folder.path().join("curves.cube");
    std::fs::write(&path, "LUT_1D_SIZE 3\n1 1 1\n.5 .5 .5\n0 0 0\n").unwrap();
    assert_eq!(input.ours(&format!("lut3d={}", path.display())), input.ffmpegs("negate"));
}
