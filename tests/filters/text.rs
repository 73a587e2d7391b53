//! Text and subtitles against FFmpeg's, in the DejaVu fonts.

use std::process::Command;

use tempfile::TempDir;

use super::video::{Shape, Video};
use crate::support::{Run, cached_ffmpeg, clstream, ffmpeg};

const SHAPE: Shape = ("yuv420p", 320, 180);
const SUBRIP: &str =
    "1\n00:00:00,040 --> 00:00:00,110\nCafé <i>déjà</i> vu\n<font color=\"#ffc040\">again</font>\n";
const SCRIPT: &str = "[Script Info]\nScriptType: v4.00+\nPlayResX: 320\nPlayResY: 180\n\n[V4+ Styles]\n\
    Format: Name, Fontname, Fontsize, PrimaryColour, OutlineColour, BorderStyle, Outline, Shadow, Alignment\n\
    Style: Sign,DejaVu Serif,40,&H0040FF20,&H40800000,1,2,2,5\n\n[Events]\n\
    Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n\
    Dialogue: 0,0:00:00.00,0:00:00.15,Sign,,0,0,0,,{\\move(100,60,200,120)\\frz20\\blur2}Sign\n";

/// A folder with a grey clip as `in.y4m`.
struct Studio {
    folder: TempDir,
    grey: Video,
}

impl Studio {
    fn new() -> Self {
        let (folder, grey) =
            (tempfile::tempdir().unwrap(), Video::from_fn(SHAPE, 4, |_, _, _, _| 128));
        grey.save(folder.path());
        Self { folder, grey }
    }

    fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.folder.path().join(name), contents).unwrap();
        self
    }

    /// Makes `in.mkv` of the clip and of further inputs.
    fn mux(self, arguments: &str) -> Self {
        let arguments = format!("-i in.y4m {arguments} -c copy -c:v ffv1 in.mkv");
        cached_ffmpeg(&self.folder, &Vec::from_iter(arguments.split(' ')));
        self
    }

    fn command(&self, input: &str, chain: &str) -> Command {
        let mut command = clstream();
        command
            .current_dir(&self.folder)
            .args(["run", "-y", "-i", input, "-f", chain, "-o", "out.raw"]);
        command
    }

    fn result(&self, command: &mut Command) -> Video {
        command.succeeds();
        Video::parse(SHAPE, &std::fs::read(self.folder.path().join("out.raw")).unwrap())
    }

    fn ours(&self, input: &str, chain: &str) -> Video {
        self.result(&mut self.command(input, chain))
    }

    fn ffmpegs(&self, input: &str, graph: &str) -> Video {
        let arguments =
            ["-i", input, "-filter_complex", graph, "-frames:v", "4", "-f", "rawvideo", "-"];
        Video::parse(SHAPE, &ffmpeg().current_dir(&self.folder).args(arguments).succeeds().stdout)
    }

    /// Returns our result and FFmpeg's, and checks that something was drawn.
    fn both(&self, input: &str, graph: &str) -> (Video, Video) {
        let ours = self.ours(input, graph);
        assert!(ours.psnr(&self.grey) < 42.0, "{graph} draws nothing");
        (ours, self.ffmpegs(input, graph))
    }
}

fn font_file(name: &str) -> String {
    String::from_utf8(Command::new("fc-match").args(["-f", "%{file}", name]).succeeds().stdout)
        .unwrap()
}

/// The columns in which a frame's luma is not that of its first pixel.
fn inked_columns(video: &Video, frame: usize) -> Vec<usize> {
    let luma = &video.frames[frame][0];
    (0..luma.width).filter(|&x| (0..luma.height).any(|y| luma.at(x, y) != luma.at(0, 0))).collect()
}

#[test]
fn drawtext_draws_ffmpegs_text() {
    let (video, serif) = (Video::generated("testsrc2", SHAPE, 3), font_file("DejaVu Serif"));
    for options in [
        r"font=DejaVu Sans Mono:text='%{n} %{pts\:hms} %{eif\:n*7\:x\:3}':fontsize=25:x=w/40+n*3:y=h-th-9",
        r"font=DejaVu Sans Mono:timecode='00\:00\:59;28':r=30000/1001:fontsize=h/6:box=1:boxcolor=navy@0.6:boxborderw=5:x=(w-tw)/2:y=(h-th)/2",
        r"font=DejaVu Sans Mono:text=Edges:fontsize=60:borderw=3:bordercolor=black:x=-10:y=-8",
        r"font=DejaVu Sans Mono:text=Shade:fontsize=40:shadowx=3:shadowy=-2:x=w:y=h:fix_bounds=1",
        &format!("fontfile={serif}:text=mind:fontsize=48:alpha=t*10:y=20"),
    ] {
        let chain = format!("drawtext=fontcolor=yellow:{options}");
        let (ours, theirs) = (video.ours(&chain), video.ffmpegs(&chain));
        assert!(ours.psnr(&theirs) > 55.0, "{chain}: {} dB", ours.psnr(&theirs));
        assert!(ours.psnr(&video) < 35.0, "{chain}");
    }
}

#[test]
fn arabic_letters_join_and_other_fonts_supply_chinese() {
    let studio = Studio::new();
    let drawn = |text: &str| {
        let mut command = studio.command(
            "in.y4m",
            &format!("drawtext=font=DejaVu Sans:fontsize=50:x=9:y=9:text={text}"),
        );
        (
            command.message(0),
            inked_columns(
                &Video::parse(SHAPE, &std::fs::read(studio.folder.path().join("out.raw")).unwrap()),
                0,
            ),
        )
    };
    let is_unbroken = |columns: Vec<usize>| columns.windows(2).all(|pair| pair[1] == pair[0] + 1);
    assert!(is_unbroken(drawn("سعيد").1));
    assert!(!is_unbroken(drawn("س\u{200c}ع\u{200c}ي\u{200c}د").1));

    let (message, columns) = drawn("一\u{10fffd}");
    assert!(message.contains("no installed font has `\u{10fffd}`"), "{message}");
    assert!(columns.len() > 40);
}

#[test]
fn white_is_203_nits_on_hdr() {
    let black =
        Video::from_fn(("yuv420p10le", 64, 32), 1, |_, component, _, _| [64, 512, 512][component]);
    for (transfer, white) in [("pq", 573), ("hlg", 721)] {
        let tags = ["--input-color", &format!("bt2020,{transfer}")];
        let drawn =
            black.ours_as(black.shape, "drawtext=text=H:fontsize=40:fontcolor=white", &tags);
        let brightest = drawn.frames[0][0].values.iter().max().unwrap();
        assert!((brightest - white).abs() <= 1, "{transfer}: {brightest}");
    }
}

#[test]
fn a_text_larger_than_the_frame_scrolls() {
    let studio = Studio::new().with("credits.txt", "H\n".repeat(10_000));
    let chain = |y: &str| format!("drawtext=textfile=credits.txt:fontsize=20:x=9:y={y}");
    let (near, far) =
        (studio.ours("in.y4m", &chain("-lh")), studio.ours("in.y4m", &chain("-lh*(1+n*3000)")));
    assert!(near == far && near != studio.grey);
}

#[test]
fn a_random_position_stays_until_it_is_drawn_again() {
    let chain = "drawtext=text=I:x='if(mod(n,2),x,rand(n*60,n*60+100))'";
    let video = Studio::new().ours("in.y4m", chain);
    let [a, b, c, d] = [0, 1, 2, 3].map(|frame| inked_columns(&video, frame)[0]);
    assert!(a == b && c == d && a < 105 && (120..225).contains(&c), "{a} {b} {c} {d}");
}

#[test]
fn subtitle_files_give_ffmpegs_picture() {
    let webvtt = "WEBVTT\n\n00:00.000 --> 00:00.100\n<b>Bold</b> &amp; plain\n";
    let studio = Studio::new().with("a.srt", SUBRIP).with("a.ass", SCRIPT).with("a.vtt", webvtt);
    let studio = studio.with("a.sub", "{1}{1}25\n{1}{3}MicroDVD|format\n{8}{9}Later\n");
    for chain in [
        "subtitles=a.srt:force_style='FontName=DejaVu Serif,FontSize=40,PrimaryColour=&H20FFFF00,MarginV=40'",
        "subtitles=a.vtt:original_size=320x240",
        "subtitles=a.sub",
        "ass=a.ass",
    ] {
        let (ours, theirs) = studio.both("in.y4m", chain);
        assert!(ours.psnr(&theirs) > 50.0, "{chain}: {} dB", ours.psnr(&theirs));
    }
}

#[test]
fn every_encoding_gives_the_same_picture_or_is_named() {
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{SUBRIP}").encode_utf16().flat_map(order))
    };
    let studio = Studio::new()
        .with("a.srt", SUBRIP)
        .with("windows.srt", format!("\u{feff}{}", SUBRIP.replace('\n', "\r\n")))
        .with("mac.srt", SUBRIP.replace('\n', "\r"))
        .with("little.srt", utf16(u16::to_le_bytes))
        .with("big.srt", utf16(u16::to_be_bytes))
        .with("latin.srt", Vec::from_iter(SUBRIP.chars().map(|it| it as u8)));
    let expected = studio.ours("in.y4m", "subtitles=a.srt");
    for file in ["windows.srt", "mac.srt", "little.srt", "big.srt", "latin.srt:charenc=cp1252"] {
        assert!(studio.ours("in.y4m", &format!("subtitles={file}")) == expected, "{file}");
    }
    let studio = studio.with("a.ass", SCRIPT).with("web.ass", SCRIPT.replace(' ', "\u{a0}"));
    assert!(studio.ours("in.y4m", "ass=web.ass") == studio.ours("in.y4m", "ass=a.ass"));
    let message = studio.command("in.y4m", "subtitles=latin.srt").message(2);
    assert!(message.contains("is not in UTF-8") && message.contains("charenc="), "{message}");
}

#[test]
fn the_inputs_own_track_brings_its_font_and_follows_a_cut() {
    let font = format!("-attach {} -metadata:s:t mimetype=font/ttf", font_file("DejaVu Serif"));
    let studio = Studio::new()
        .with("a.srt", SUBRIP)
        .with("a.ass", SCRIPT)
        .with("none.conf", "<fontconfig/>");
    let studio = studio.mux(&format!("-i a.srt -i a.ass -map 0 -map 1 -map 2 {font}"));
    let (expected, no_fonts) =
        (studio.ours("in.y4m", "ass=a.ass"), studio.folder.path().join("none.conf"));
    assert!(
        studio.result(studio.command("in.mkv", "subtitles=si=1").env("FONTCONFIG_FILE", no_fonts))
            == expected
    );

    let whole = studio.ours("in.y4m", "subtitles=a.srt");
    let cut = studio.result(studio.command("in.mkv", "subtitles").args(["--start", "0.08"]));
    assert!(cut.frames == whole.frames[2..] && cut.frames[0] != cut.frames[1]);
}

/// A Blu-ray track that shows a white bar of 64x8 at (40, 150), from 0.03 s to 0.11 s.
fn presentation_graphics() -> Vec<u8> {
    let segment = |ticks: u32, kind: u8, body: &[u8]| {
        [b"PG", &ticks.to_be_bytes()[..], &[0; 4], &[kind, 0, body.len() as u8], body].concat()
    };
    let screen = |objects: &[u8]| [&[1, 64, 0, 180, 0x10, 0, 0, 0x80, 0, 0][..], objects].concat();
    let rows = [0, 0xc0, 64, 1, 0, 0].repeat(8);
    [
        segment(2700, 0x16, &screen(&[1, 0, 0, 0, 0, 0, 40, 0, 150])),
        segment(2700, 0x14, &[0, 0, 1, 235, 128, 128, 255]),
        segment(
            2700,
            0x15,
            &[&[0, 0, 0, 0xc0, 0, 0, 4 + rows.len() as u8, 0, 64, 0, 8][..], &rows].concat(),
        ),
        segment(2700, 0x80, &[]),
        segment(9900, 0x16, &screen(&[0])),
        segment(9900, 0x80, &[]),
    ]
    .concat()
}

#[test]
fn bitmap_subtitles_are_overlaid_as_by_ffmpeg() {
    let studio =
        Studio::new().with("a.sup", presentation_graphics()).mux("-i a.sup -map 0 -map 1 -copyts");
    let (ours, theirs) = studio.both("in.mkv", "[0:v][0:s]overlay");
    assert!(ours.difference(&theirs, 0) <= 1, "{}", ours.difference(&theirs, 0));
    let burnt = studio.ours("in.mkv", "subtitles");
    assert_eq!([0, 1, 2, 3].map(|frame| inked_columns(&burnt, frame).len()), [0, 64, 64, 0]);

    let halved = studio.ours("in.mkv", "scale=160:90,subtitles,pad=320:180:0:0:0x828282");
    let bar = (0..160).filter(|&x| halved.frames[1][0].at(x, 77) > 200);
    assert_eq!(Vec::from_iter(bar), Vec::from_iter(20..52));
}

#[test]
fn subtitles_stay_in_step_with_late_video_and_after_a_clock_jump() {
    let studio = Studio::new().with("a.sup", presentation_graphics());
    let inputs = "-itsoffset 0.04 -i in.y4m -f lavfi -i sine=d=0.2 -fix_sub_duration -i a.sup -map 0 -map 1 -map 2 -copyts";
    let broadcast = "-vf tpad=stop=60 -af apad=pad_dur=2.4 -c:v mpeg2video -c:s dvbsub part.ts";
    for output in ["-c:v ffv1 -c:a flac -c:s copy late.mkv", broadcast] {
        cached_ffmpeg(&studio.folder, &Vec::from_iter(inputs.split(' ').chain(output.split(' '))));
    }
    let part = std::fs::read(studio.folder.path().join("part.ts")).unwrap();
    let studio = studio.with("twice.ts", part.repeat(2));
    let has_bar = |input| {
        let video = studio.result(studio.command(input, "subtitles").arg("--no-audio"));
        Vec::from_iter(video.frames.iter().map(|frame| frame[0].at(70, 154) > 200))
    };
    assert_eq!(has_bar("late.mkv"), [true, true, false, false]);
    let once = has_bar("part.ts");
    assert_eq!(once[..3], [true, true, false]);
    assert_eq!(has_bar("twice.ts"), once.repeat(2));
}

#[test]
fn empty_text_draws_no_box() {
    let studio = Studio::new();
    assert!(studio.ours("in.y4m", "drawtext=text=:box=1:boxborderw=9") == studio.grey);
}

#[test]
fn mistakes_name_their_cause() {
    let studio = Studio::new()
        .with("a.srt", SUBRIP)
        .with("a.ass", SCRIPT.replace("DejaVu Serif", "Lost Sans"));
    let studio = studio.with("timeless.ass", SCRIPT.replace("0:00:00.", "0:00:00,"));
    for (chain, status, cause) in [
        ("drawtext=text=a:font=Lost Sans", 0, "the font `Lost Sans` is not installed"),
        ("ass=a.ass", 0, "the font `Lost Sans` is not installed"),
        ("drawtext=text=a:fontfile=lost.ttf", 2, "cannot read lost.ttf"),
        ("drawtext=text=a:fontfile=a.srt", 2, "holds no TrueType or OpenType font"),
        ("drawtext=text=a:x=text_width", 2, "`text_width` is not a number or a variable"),
        ("drawtext=text=a:y=h/0", 2, "this comes to inf"),
        ("drawtext=text=a:fontsize=-h", 2, "must be above 0"),
        ("drawtext=text=%{pts:hms}", 2, "hms}"),
        ("drawtext=text=a:fontcolor_expr=%{n}", 2, "no such colour"),
        ("drawtext=x=1", 2, "give `text`"),
        ("subtitles=a.srt:force_style=BackColour=#ffff00", 2, "&HAABBGGRR"),
        ("ass=timeless.ass", 0, "1 of the 1 `Dialogue` lines are left out"),
        ("subtitles=lost.srt", 2, "cannot read lost.srt"),
        ("subtitles", 2, "in.y4m has no subtitles"),
        ("subtitles=a.srt:force_style=PrimaryColor=1", 2, "`PrimaryColour`"),
    ] {
        let message = studio.command("in.y4m", chain).message(status);
        assert!(message.contains(cause), "{chain}: {message}");
    }
}
