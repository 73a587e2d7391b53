//! The conversions that outputs make of the chain's frames.

use super::folder::{Folder, PICTURE, assert_says};

/// Colours as RGB, and as limited-range BT.601.
const COLOURS: [([u8; 3], [u8; 3]); 4] = [
    ([255, 255, 255], [235, 128, 128]),
    ([128, 128, 128], [126, 128, 128]),
    ([0, 0, 0], [16, 128, 128]),
    ([179, 76, 77], [108, 113, 173]),
];

/// Returns the planes of a flat frame that has one chroma sample for every `share` luma samples.
fn planes([y, u, v]: [u8; 3], pixels: usize, share: usize) -> Vec<u8> {
    [vec![y; pixels], vec![u; pixels / share], vec![v; pixels / share]].concat()
}

#[test]
fn pictures_have_the_exact_colours_to_the_last_row() {
    let folder = Folder::new();
    for scan in ["p", "t"] {
        let frames = COLOURS.map(|(_, yuv)| [b"FRAME\n", &*planes(yuv, 16 * 18, 4)].concat());
        let header = format!("YUV4MPEG2 W16 H18 F25:1 I{scan} C420mpeg2\n");
        folder.write("in.y4m", [header.into_bytes(), frames.concat()].concat());
        folder.run("-y -i in.y4m -o %d.png");
        let expected = COLOURS.map(|(rgb, _)| rgb.repeat(16 * 18)).concat();
        assert_eq!(folder.pixels("%d.png", "null"), expected, "{scan}");

        folder.run("-y -i in.y4m -f format=yuv420p10le -o deep.png -o deep.jpg");
        for name in ["deep.png", "deep.jpg"] {
            let white = folder.pixels(name, "format=rgb24");
            assert!(white.iter().all(|&it| it >= 254), "{name} {scan}: {white:?}");
        }
    }
    let messages = folder.run("-i in.y4m -o out.mp4");
    assert_says(&messages, "a multiple of 4: 16x18 is cropped to 16x16");
}

#[test]
fn rgb_reaches_encoders_and_y4m_exactly() {
    let folder = Folder::new();
    folder.write("in.raw", COLOURS.map(|(rgb, _)| rgb.repeat(256)).concat());
    folder.run("-i in.raw --size 16x16 --input-format rgb24 -o out.y4m -o out.mp4 --quality 0");
    for (name, share) in [("out.y4m", 1), ("out.mp4", 4)] {
        let expected = COLOURS.map(|(_, yuv)| planes(yuv, 256, share)).concat();
        assert_eq!(folder.pixels(name, "null"), expected, "{name}");
    }
}

#[test]
fn fields_keep_their_own_colours_on_the_way_to_an_encoder() {
    let folder = Folder::new();
    let chroma = [[64; 16], [192; 16]].concat().repeat(16);
    let header = b"YUV4MPEG2 W16 H16 F25:1 It C444\nFRAME\n";
    folder.write("in.y4m", [header.as_slice(), &[128; 256], &chroma].concat());
    folder.run("-i in.y4m -f format=rgb24 -o out.mp4 --quality 0");
    let blue = &folder.pixels("out.mp4", "null")[256..];
    assert!(blue[16] < 96 && blue[24] > 160, "{blue:?}");
}

#[test]
fn lost_alpha_is_mentioned() {
    let folder = Folder::with_clip();
    let outputs = "-o a.mp4 -o a.webm -o a.jpg -o a.png -o a.raw";
    let messages = folder.run(&format!("-i in.mp4 --duration 0.1 -f format=rgba {outputs}"));
    assert_eq!(messages.matches("holds no alpha").count(), 3, "{messages}");
}

#[test]
fn a_job_of_single_pictures_ends_early() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -f lavfi -i sine=d=20 -vf loop=19:25 in.mp4"));
    for outputs in ["-o a.png", "--start 5 -o a.png -o b.jpg"] {
        folder.run(&format!("-y -i in.mp4 {outputs} --report report.json"));
        let report: serde_json::Value =
            serde_json::from_slice(&folder.read("report.json")).unwrap();
        assert!(report["frames_in"].as_u64().unwrap() < 50, "{report}");
    }
}
