//! Writing GIF.

use super::folder::{Folder, PICTURE, assert_says};

const RECIPE: &str = "split[a][b];[a]palettegen[p];[b][p]paletteuse";

impl Folder {
    /// Each frame's delay as it is in the file, and the number of repeats if it has one.
    fn gif_timing(&self, name: &str) -> (Vec<u16>, Option<u16>) {
        let bytes = self.read(name);
        let mut decoder = gif::Decoder::new(&bytes[..]).unwrap();
        let delays = std::iter::from_fn(|| decoder.read_next_frame().unwrap().map(|it| it.delay));
        let repeats = bytes.windows(15).find(|it| it.starts_with(b"NETSCAPE2.0"));
        (delays.collect(), repeats.map(|it| u16::from_le_bytes([it[13], it[14]])))
    }
}

fn squared_error(one: &[u8], other: &[u8]) -> u64 {
    assert_eq!(one.len(), other.len());
    one.iter().zip(other).map(|(a, b)| u64::from(a.abs_diff(*b)).pow(2)).sum()
}

#[test]
fn a_gif_holds_the_colours_that_paletteuse_chose() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i mandelbrot=96x64 -frames:v 5 -c:v ffv1 in.mkv");
    let for_each_frame =
        "split[a][b];[a]palettegen=256:0:stats_mode=single[p];[b][p]paletteuse=new=1";
    for graph in [for_each_frame, RECIPE] {
        folder.run(&format!("-y -i in.mkv -f '{graph},format=rgba' -o out.gif -o out.raw"));
        assert!(folder.pixels("out.gif", "format=rgba") == folder.read("out.raw"), "{graph}");
    }

    folder.run("-i in.mkv -f palettegen -o ours.png");
    folder.run("-i in.mkv -i ours.png -f paletteuse -o two.gif");
    assert!(folder.read("two.gif") == folder.read("out.gif"));
    folder.run("-i out.gif -o again.gif");
    assert!(folder.read("again.gif") == folder.read("out.gif"));
}

#[test]
fn palettes_go_to_ffmpeg_and_come_from_it() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i mandelbrot=96x64 -frames:v 3 -c:v ffv1 in.mkv");
    folder.ffmpeg("-i in.mkv -vf palettegen theirs.png");
    folder.run("-i in.mkv -f palettegen -o ours.png");
    let input = folder.pixels("in.mkv", "format=rgb24");
    for palette in ["ours", "theirs"] {
        folder.run(&format!("-y -i in.mkv -i {palette}.png -f paletteuse=none -o out.gif"));
        folder.ffmpeg(&format!("-i in.mkv -i {palette}.png -lavfi paletteuse=none {palette}.gif"));
        // Of two colours that are as near, each may take another.
        let [ours, theirs] = ["out.gif", &format!("{palette}.gif")]
            .map(|name| squared_error(&folder.pixels(name, "format=rgb24"), &input));
        assert_eq!(ours, theirs, "{palette}");
    }
}

#[test]
fn a_plain_gif_is_smaller_and_nearer_than_ffmpegs_two_passes() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i mandelbrot=160x120 -f lavfi -i sine -t 0.4 -c:v ffv1 in.mkv");
    folder.ffmpeg(&format!("-i in.mkv -vf '{RECIPE}' theirs.gif"));
    assert_says(&folder.run("-i in.mkv -o ours.gif"), "the audio is left out of ours.gif");
    let input = folder.pixels("in.mkv", "format=rgb24");
    let [ours, theirs] = ["ours.gif", "theirs.gif"].map(|name| {
        (folder.read(name).len(), squared_error(&folder.pixels(name, "format=rgb24"), &input))
    });
    assert!(ours.0 < theirs.0 && ours.1 < theirs.1, "{ours:?}, against {theirs:?}");
}

#[test]
fn what_moves_over_a_transparent_background_leaves_no_trail() {
    let folder = Folder::new();
    // It is opaque at first, and too colourful for one palette.
    let alpha = "if(lt(N,2)+between(X,5*N,5*N+50),255,100)";
    let source =
        format!("mandelbrot=96x64,format=gbrap,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a='{alpha}'");
    folder.ffmpeg(&format!("-f lavfi -i \"{source}\" -frames:v 5 -pix_fmt bgra -c:v ffv1 in.mkv"));
    let input = folder.pixels("in.mkv", "format=rgba");
    for graph in ["null", RECIPE] {
        folder.run(&format!("-y -i in.mkv -f '{graph}' -o out.gif"));
        let output = folder.pixels("out.gif", "format=rgba");
        let is_right = |(new, old): (&[u8], &[u8])| match old[3] {
            255 => new[3] == 255 && squared_error(new, old) < 3 * 40 * 40,
            _ => new[3] == 0,
        };
        assert_eq!(output.len(), input.len());
        assert!(output.chunks(4).zip(input.chunks(4)).all(is_right), "{graph}");
    }
}

#[test]
fn delays_keep_the_videos_time() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -vf scale=16:8 in.y4m"));
    let cases: [(_, &[u16], _); 4] = [
        ("-f fps=12 --duration 0.5", &[8, 9, 8, 8, 9, 8], Some(0)),
        ("-f 'select=lt(n\\,2)+gt(n\\,22)' --loop 3", &[4, 88, 4, 4], Some(3)),
        ("-f trim=start_frame=23 --loop -1", &[4, 4], None),
        ("-f 'trim=end_frame=2,setpts=PTS+N*700/TB'", &[65533, 4471, 4], Some(0)),
    ];
    for (arguments, delays, repeats) in cases {
        assert!(!folder.run(&format!("-y -i in.y4m {arguments} -o out.gif")).contains("left out"));
        assert_eq!(folder.gif_timing("out.gif"), (delays.into(), repeats), "{arguments}");
    }
    assert_says(&folder.run("-y -i in.y4m -f fps=60 -o out.gif"), "at most 50 frames a second");
    assert_eq!(folder.gif_timing("out.gif").0, [2; 50]);
}

#[test]
fn a_picture_that_is_no_palette_is_refused() {
    let folder = Folder::with_clip();
    folder.refuses("-i in.mp4 -f 'split,paletteuse' -o out.gif", 2, "palette of 256 pixels");
}
