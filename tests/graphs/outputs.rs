//! `--map`, and how a graph's job is refused or ends.

use super::folder;
use crate::files::folder::assert_says;
use crate::live::running::Live;
use crate::support::Run;

const LADDER: &str = "-i b.mp4 -f split[high][rest];[rest]scale=-2:32[low]";

#[test]
fn each_output_has_its_own_picture_and_encoding() {
    let folder = folder();
    folder.run(&format!("{LADDER} --quality 30 --map [high] -o high.mp4 --map low:codec=vp9:bitrate=50k:audio-codec=opus -o low.mkv --map high -o high.y4m"));
    assert_eq!(folder.streams("high.mp4", "codec_name height"), ["h264 64", "aac -"]);
    assert_eq!(folder.streams("low.mkv", "codec_name height"), ["vp9 32", "opus -"]);
    assert_eq!([folder.frame_count("high.mp4"), folder.frame_count("low.mkv")], [42; 2]);
    assert_eq!(folder.audio_digests("high.mp4"), folder.audio_digests("b.mp4"));
    assert!(folder.pixels("high.y4m", "null") == folder.pixels("b.mp4", "null"));
}

#[test]
fn each_input_frame_is_uploaded_once_and_only_if_it_is_shown() {
    let folder = folder();
    let transfers = |arguments: &str| {
        let mut command = crate::device::through_shim();
        command
            .current_dir(folder.path(""))
            .env("SHIM_DISCRETE", "1")
            .env("GST_DEBUG", "clfilter:TRACE");
        let log = command.arg("run").args(arguments.split(' ')).message(0);
        ["upload: ns", "download: ns"].map(|label| log.matches(label).count())
    };
    assert_eq!(transfers(&format!("{LADDER} --map high -o a.raw --map low -o b.raw")), [42, 84]);
    assert_eq!(
        transfers("-i a.mp4 -i logo.png -i c.mp4 -f overlay[x];[x][2]hstack -o c.raw"),
        [25 + 1 + 15, 25]
    );
    assert_eq!(transfers("-i b.mp4 -f erosion,trim=1:1.2,setpts=2*PTS,fps=60 -o d.raw"), [6, 24]);
}

#[test]
fn wrong_maps_and_inputs_are_refused_before_any_output() {
    let folder = folder();
    for (arguments, status, expected) in [
        (format!("{LADDER} -o a.mkv"), 2, "`[low]` is not used"),
        (format!("{LADDER} --map low -o a.mkv"), 2, "`[high]` is not used"),
        (format!("{LADDER} --map hihg -o a.mkv"), 2, "no output `hihg`. Did you mean `high`?"),
        (format!("{LADDER} --map low --map high -o a.mkv"), 2, "only one video"),
        (format!("{LADDER} --map low:crf=3 -o a.mkv"), 2, "Its keys are codec, quality"),
        (format!("{LADDER} -o a.mkv --map low"), 2, "needs an -o after it"),
        ("-i a.mp4 -f overlay -o a.mkv".into(), 2, "this takes input 1"),
        ("-i - -i - -f hstack -o a.mkv".into(), 2, "standard input can be read only once"),
        ("-i a.mp4 -i absent.mp4 -f hstack -o a.mkv".into(), 2, "cannot read absent.mp4"),
        (
            "-i a.mp4 -f movie=absent.mp4[b];[0][b]hstack -o a.mkv".into(),
            2,
            "cannot read absent.mp4",
        ),
        (
            "-i a.mp4 -i logo.png -f concat -o a.mkv".into(),
            2,
            "the first is 96x64 and number 2 is 32x16",
        ),
        ("-i a.mp4 -i c.mp4 -f hstack -y -o c.mp4".into(), 2, "both input and output"),
        (
            "-i a.mp4 -f movie=http\\\\\\\\://127.0.0.1/a.mp4[b];[0][b]hstack -o a.mkv".into(),
            2,
            "give the URL with -i",
        ),
        ("-i a.mp4 -f setpts=0 -o a.mkv".into(), 1, "setpts: frame 1 gets the time 0 s"),
        (
            "-i a.mp4 -f split[a][b];[b]select=0[c] --map a -o a.mkv --map c -o c.mkv".into(),
            1,
            "nothing to write to c.mkv",
        ),
    ] {
        folder.refuses(&arguments, status, expected);
    }
}

#[test]
fn times_that_depend_on_the_time_base_get_a_notice() {
    let folder = folder();
    let has_notice =
        |chain| folder.run(&format!("-i c.mp4 -f {chain} -o null")).contains("counts in frames");
    assert_eq!(
        ["settb=1/50,setpts=N", "setpts=PTS+9", "setpts=2*PTS+1/TB"].map(has_notice),
        [true, true, false]
    );
}

#[test]
fn stacked_videos_of_one_rate_keep_it_though_they_are_out_of_step() {
    let folder = folder();
    folder.run("-i a.mp4 -i a.mp4 -f [1]setpts=PTS+0.013/TB[late];[0][late]hstack -o out.mkv");
    assert_eq!(folder.frame_count("out.mkv"), 25);
}

#[test]
fn stored_frames_have_a_limit() {
    let folder = folder();
    let message = |graph: &str| {
        let mut command = crate::device::through_shim();
        command.current_dir(folder.path("")).env("SHIM_MEMORY", (64 << 20).to_string());
        command.args(["run", "-i", "b.mp4", "-f", graph, "-o", "out.mkv"]).message(1)
    };
    assert_says(
        &message("scale=1280:720,reverse"),
        "reverse would store 42 frames, which takes 56 MiB. The limit is 32 MiB",
    );
    assert_says(
        &message("scale=1280:720,split,concat"),
        "the frames that wait in the graph are past the limit of 32 MiB",
    );
    assert!(!folder.path("out.mkv").exists());
}

#[test]
fn a_signal_stops_a_graph_that_makes_frames_by_itself() {
    let folder = folder();
    let second = "-i a.mp4 -f split[a][b];[a]tpad=stop=2000000000[x];[b]tpad=stop=2000000000[y] --map x -o null --map y";
    for graph in [
        "-i a.mp4 -f loop=100000000:25",
        second,
        "-i a.mp4 -i b.mp4 -f hstack,tpad=stop=2000000000",
    ] {
        let mut job = Live::of(&mut folder.command(&format!("{graph} -o null")));
        job.record(200);
        job.process.signal("INT");
        job.exits_with(130);
    }
}
