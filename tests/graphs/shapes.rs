//! The graphs that people write, against FFmpeg: the same size, frames, times and pixels.

use rayon::prelude::*;

use self::Within::{Codes, Decibels};
use super::folder;
use crate::files::folder::{Folder, assert_says};
use crate::support::{Run, ffmpeg};

#[derive(Clone, Copy, Debug)]
enum Within {
    Codes(u8),
    /// For a graph with a filter that FFmpeg approximates, or one that resamples chroma.
    Decibels(f64),
}

/// FFmpeg's options that write a stream's size and times, and its pixels.
const DUMP: &str = "-vsync passthrough -enc_time_base 1/1000 -f framecrc NAME.txt \
    -map [second] -vsync passthrough -f rawvideo NAME.raw";

struct Dump {
    size: String,
    milliseconds: Vec<i64>,
    pixels: Vec<u8>,
}

fn dump(folder: &Folder, name: &str) -> Dump {
    let text = String::from_utf8(folder.read(&format!("{name}.txt"))).unwrap();
    let frames = text.lines().filter(|line| !line.starts_with('#'));
    Dump {
        size: text.lines().find(|line| line.starts_with("#dimensions")).unwrap().into(),
        milliseconds: frames
            .map(|line| line.split(',').nth(2).unwrap().trim().parse().unwrap())
            .collect(),
        pixels: folder.read(&format!("{name}.raw")),
    }
}

/// `inputs` are file names, and the graph's one output has no label.
fn difference(inputs: &str, graph: &str, within: Within) -> Option<String> {
    let (folder, flags) =
        (folder(), inputs.split(' ').map(|it| format!("-i {it} ")).collect::<String>());
    let options = |graph: &str, name| {
        format!(
            "-filter_complex \"{graph},split[first][second]\" -map [first] {}",
            DUMP.replace("NAME", name)
        )
    };
    // The cache gives FFmpeg only the files that follow an -i.
    let movie = if graph.contains("movie=") { "-i logo.png -i c.mp4" } else { "" };
    folder.ffmpeg(&format!("{flags} {movie} {}", options(graph, "theirs")));
    folder.run(&format!("{flags} -f \"{graph}\" --codec ffv1 --no-audio -o ours.mkv"));
    let ours = shlex::split(&format!("-copyts -i ours.mkv {}", options("null", "ours"))).unwrap();
    ffmpeg().current_dir(folder.path("")).args(ours).succeeds();

    let [ours, theirs] = ["ours", "theirs"].map(|name| dump(&folder, name));
    let times = ours.milliseconds.iter().zip(&theirs.milliseconds);
    let errors =
        Vec::from_iter(ours.pixels.iter().zip(&theirs.pixels).map(|(a, b)| a.abs_diff(*b)));
    let squares: f64 = errors.iter().map(|&error| f64::from(error).powi(2)).sum();
    let (worst, psnr) =
        (errors.iter().max(), 10.0 * (65025.0 * errors.len() as f64 / squares).log10());
    let fault = if ours.milliseconds.len() != theirs.milliseconds.len()
        || times.into_iter().any(|(a, b)| a.abs_diff(*b) > 1)
    {
        format!("the times are {:?}, not {:?}", ours.milliseconds, theirs.milliseconds)
    } else if (&ours.size, ours.pixels.len()) != (&theirs.size, theirs.pixels.len()) {
        format!(
            "{} in {} bytes, not {} in {}",
            ours.size,
            ours.pixels.len(),
            theirs.size,
            theirs.pixels.len()
        )
    } else {
        match within {
            Codes(limit) if worst <= Some(&limit) => return None,
            Decibels(limit) if psnr >= limit => return None,
            _ => {
                format!("it is off by up to {worst:?}, at {psnr:.1} dB, and not within {within:?}")
            }
        }
    };
    Some(format!("{inputs}: {graph}: {fault}"))
}

#[track_caller]
fn assert_match(cases: &[(&str, &str, Within)]) {
    let faults: Vec<_> = cases
        .par_iter()
        .filter_map(|&(inputs, graph, within)| difference(inputs, graph, within))
        .collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn the_usual_shapes() {
    assert_match(&[
        ("a.mp4 b.mp4", "[1:v]scale=iw/4:-2[small];[0:v][small]overlay=W-w-16:16", Decibels(40.0)),
        (
            "a.mp4",
            "split[a][b];[a]gblur=3:6[back];[b]scale=iw/2:-2[front];[back][front]overlay=(W-w)/2:(H-h)/2",
            Decibels(35.0),
        ),
        (
            "a.mp4 logo.png",
            "[1]scale=48:-1,colorchannelmixer=aa=0.5[mark];[0][mark]overlay=8:8",
            Decibels(40.0),
        ),
        ("a.mp4", "movie=logo.png[mark];[0][mark]overlay=W-w:H-h", Decibels(40.0)),
        ("a.mp4", "movie=c.mp4,crop=32:32[small];[0][small]overlay=4:4", Codes(0)),
        ("a.mp4", "[0:v]hflip[mirror];[0:v][mirror]hstack", Codes(0)),
        ("a.mp4 c.mp4", "overlay=48", Codes(0)),
        ("a.mp4 c.mp4", "[0] vflip [a] , [ 1:v ] hflip [b] , [a] [b] vstack", Codes(0)),
        (
            "logo.png c.mp4",
            "[0]scale=128:96,format=yuv420p[back];[back][1]overlay=16:16",
            Decibels(40.0),
        ),
        (
            "a.mp4 c.mp4",
            "color=navy:192x64[canvas];[canvas][0]overlay=shortest=1[left];[left][1]overlay=96:eof_action=pass:format=auto,format=yuv420p",
            Codes(1),
        ),
        (
            "a.mp4",
            "nullsrc=96x64:30[canvas];[canvas][0]overlay=shortest=1,format=yuv420p",
            Codes(0),
        ),
    ]);
}

#[test]
fn frames_of_other_rates_and_lengths_are_matched() {
    assert_match(&[
        ("a.mp4 b.mp4", "overlay=48", Codes(0)),
        ("b.mp4 c.mp4", "overlay=48:eof_action=endall", Codes(0)),
        ("b.mp4 c.mp4", "overlay=48:repeatlast=0", Codes(0)),
        ("c.mp4 b.mp4", "overlay=48:eof_action=pass", Codes(0)),
        (
            "a.mp4 c.mp4",
            "[1]setpts=PTS+0.2/TB[late];[0][late]overlay=x=t*40:enable='lt(t,0.7)'",
            Codes(0),
        ),
        ("a.mp4 c.mp4", "overlay=x='if(gte(t,0.3),48,NAN)'", Codes(0)),
        ("a.mp4 b.mp4", "hstack", Codes(0)),
        ("b.mp4 c.mp4", "[1]setpts=PTS+0.2/TB[late];[0][late]vstack=shortest=1", Codes(0)),
        ("a.mp4 b.mp4 c.mp4", "xstack=inputs=3:layout=0_0|w0_0|48_h0:fill=red", Codes(1)),
        ("a.mp4 c.mp4", "[0][1][1][0]xstack=grid=2x2", Codes(0)),
    ]);
}

#[test]
fn pictures_are_combined_and_taken_apart() {
    assert_match(&[
        ("a.mp4 c.mp4", "blend=all_expr='A*(1-T)+B*T*X/W'", Codes(1)),
        ("a.mp4 b.mp4", "blend=all_opacity=0.3", Codes(1)),
        ("a.mp4 c.mp4", "[0]vflip[mask];[0][1][mask]maskedmerge", Codes(1)),
        ("a.mp4 c.mp4", "[0][1]alphamerge", Codes(1)),
        ("logo.png", "alphaextract", Codes(0)),
        ("a.mp4", "extractplanes=u+v,hstack", Codes(0)),
        ("a.mp4", "tile=3x2:padding=2:margin=4:color=white", Codes(0)),
        ("a.mp4", "tile=4x1:overlap=2:init_padding=1", Codes(0)),
        ("a.mp4 c.mp4", "psnr", Codes(0)),
    ]);
}

/// One graph stacks the results of a filter with each of these options.
fn stacked(options: &str, filter: impl Fn(&str) -> String) -> String {
    let options = Vec::from_iter(options.split_whitespace());
    let branches = options.iter().map(|option| format!("{}[{option}];", filter(option)));
    let labels: String = options.iter().map(|option| format!("[{option}]")).collect();
    format!("{}{labels}vstack={}", branches.collect::<String>(), options.len())
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn every_blend_mode() {
    let modes = "addition and average burn darken difference grainextract divide dodge exclusion hardlight \
        lighten multiply negation or overlay phoenix pinlight reflect screen subtract vividlight xor \
        hardmix linearlight glow grainmerge multiply128 heat freeze extremity softdifference geometric harmonic";
    // FFmpeg truncates three quotients in this mode, which in 8 bits costs it up to 4 code values.
    let softlight = "[0]format=yuv420p10le[a];[1]format=yuv420p10le[b];\
        [a][b]blend=all_mode=softlight,format=yuv420p";
    assert_match(&[
        ("a.mp4 c.mp4", &stacked(modes, |mode| format!("[0][1]blend=all_mode={mode}")), Codes(2)),
        ("a.mp4 c.mp4", softlight, Codes(2)),
    ]);
}

#[test]
#[ignore = "slow: `make test-full` runs it"]
fn every_transition() {
    // FFmpeg's black and white are those of full range, and it works in 4:4:4.
    let xfade = |name: &str| {
        let full = |input| {
            format!("[{input}]extractplanes=y,scale=in_range=pc:out_range=pc[{name}{input}];")
        };
        let compared = match name {
            // In the first frame, FFmpeg reads a row that lies outside the picture.
            "slideup" => ",select='not(eq(n,5))'",
            // FFmpeg leaves a trace of these in the first frame after the transition's end.
            "radial" | "rectcrop" => ",select='not(eq(n,17))'",
            _ => "",
        };
        format!("{}{}[{name}0][{name}1]xfade={name}:0.47:0.2{compared}", full(0), full(1))
    };
    let smooth = "fade fadeblack fadewhite radial smoothleft smoothright smoothup smoothdown circleopen circleclose \
        vertopen vertclose horzopen horzclose diagtl diagtr diagbl diagbr fadefast fadeslow";
    let edged = "wipeleft wiperight wipeup wipedown slideleft slideright slideup slidedown circlecrop rectcrop \
        pixelize hlslice hrslice vuslice vdslice wipetl wipetr wipebl wipebr squeezeh squeezev zoomin";
    let graphs = Vec::from_iter(
        smooth
            .split_whitespace()
            .map(|it| (xfade(it), Codes(2)))
            .chain(edged.split_whitespace().map(|it| (xfade(it), Decibels(40.0)))),
    );
    assert_match(&Vec::from_iter(
        graphs.iter().map(|(graph, within)| ("a.mp4 c.mp4", graph.as_str(), *within)),
    ));
}

#[test]
fn time_is_cut_joined_and_moved() {
    assert_match(&[
        ("a.mp4 b.mp4 c.mp4", "concat=n=3", Codes(0)),
        (
            "a.mp4",
            "[0]trim=0.6:0.8,setpts=PTS-STARTPTS[b];[0]trim=end_frame=5[a];[b][a]concat",
            Codes(0),
        ),
        (
            "a.mp4 c.mp4",
            "[0]extractplanes=y[a];[1]extractplanes=y[b];[a][b]xfade=offset=0.6:duration=0.3",
            Codes(1),
        ),
        ("b.mp4", "trim=start=0.25:duration=0.5", Codes(0)),
        ("a.mp4", "setpts=0.5*PTS", Codes(0)),
        ("b.mp4", "setpts=2.5*PTS,fps=25", Codes(0)),
        ("a.mp4", "select='not(mod(n,4))',setpts=N/FRAME_RATE/TB", Codes(0)),
        ("b.mp4", "select='isnan(prev_selected_t)+gte(t-prev_selected_t,0.25)'", Codes(0)),
        ("a.mp4", "select='eq(pict_type,I)+eq(pict_type,B)*gt(prev_t,0.5)'", Codes(0)),
        ("a.mp4 c.mp4", "[0][1][0]concat=3,select='gt(scene,0.3)'", Codes(0)),
        ("c.mp4", "tpad=start=3:stop_mode=clone:stop_duration=0.2:color=white", Codes(0)),
        ("c.mp4", "loop=2:4:3,setpts=N/FRAME_RATE/TB", Codes(0)),
        ("c.mp4", "split[a][b];[b]reverse[back];[a][back]concat", Codes(0)),
        ("b.mp4", "thumbnail=10", Codes(0)),
        ("c.mp4", "fps=60,mpdecimate", Codes(0)),
        ("b.mp4", "mpdecimate=max=3:hi=4000:lo=900", Codes(0)),
    ]);
}

#[test]
fn psnr_and_ssim_give_ffmpegs_scores() {
    let folder = folder();
    let graph = "[0]erosion[worse];[worse][0]psnr[x];[x][0]ssim";
    let ours = folder.run(&format!("-i b.mp4 -f {graph} -o null"));
    let arguments =
        ["-v", "info", "-cpuflags", "0", "-i", "b.mp4", "-lavfi", graph, "-f", "null", "-"];
    let theirs = ffmpeg().current_dir(folder.path("")).args(arguments).message(0);
    let number = |text: &str, line: &str, key: &str| -> f64 {
        let rest = text.split_once(line).unwrap().1.split_once(key).unwrap().1;
        rest.split([' ', ',', '\n']).next().unwrap().parse().unwrap()
    };
    assert_says(&ours, "PSNR of 42 frames");
    for (line, own, key, slack) in [
        ("PSNR", " y ", "y:", 1e-3),
        ("PSNR", "avg ", "average:", 1e-3),
        ("SSIM", " u ", "U:", 1e-5),
        ("SSIM", "avg ", "All:", 1e-5),
    ] {
        assert!(
            (number(&ours, line, own) - number(&theirs, line, key)).abs() < slack,
            "{ours}\n{theirs}"
        );
    }
}

#[test]
fn scaling_an_alpha_that_is_not_there_gets_a_notice() {
    let said = |input| folder().run(&format!("-i {input} -f colorchannelmixer=aa=0.5 -o null"));
    assert_says(&said("c.mp4"), "put `format=rgba` first");
    assert!(!said("logo.png").contains("no alpha"));
}
