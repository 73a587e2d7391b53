//! The sound, subtitles and chapters beside a graph's picture.

use super::folder;
use crate::files::folder::{Folder, assert_says};

/// Makes a clip that is white, and beeps, for the tenth of a second from each of `times`. Its sound
/// lasts `excess` seconds longer than its picture.
fn clapper(folder: &Folder, name: &str, seconds: f64, times: &[f64], excess: f64) {
    let during = Vec::from_iter(
        times.iter().map(|time| format!("between(t,{},{})", time - 0.001, time + 0.099)),
    )
    .join("+");
    let picture = format!("color=s=96x64:r=50:d={seconds},negate=enable='{during}'");
    let sound =
        format!("aevalsrc='0.8*sin(2*PI*1000*t)*({during})':s=48000:d={}", seconds + excess);
    folder.ffmpeg(&format!("-f lavfi -i \"{picture}\" -f lavfi -i \"{sound}\" -c:a flac {name}"));
}

fn samples(folder: &Folder, name: &str) -> Vec<i8> {
    let bytes =
        folder.decode(name, "-map 0:a:0 -af aresample=async=1:first_pts=0 -ac 1 -ar 48000 -f s8");
    bytes.into_iter().map(|byte| byte as i8).collect()
}

/// The first and last of each run of times that has no gap of more than 0.09 s.
fn bursts(times: impl Iterator<Item = f64>) -> Vec<(f64, f64)> {
    let times = Vec::from_iter(times);
    times.chunk_by(|a, b| b - a <= 0.09).map(|run| (run[0], run[run.len() - 1])).collect()
}

#[track_caller]
fn assert_in_step(folder: &Folder, arguments: &str, expected: &[f64]) {
    let message = folder.run(&format!("{arguments} -y -o out.mp4"));
    let (shades, times, samples) = (
        folder.pixels("out.mp4", "scale=1:1,format=gray"),
        folder.times("out.mp4", "v:0"),
        samples(folder, "out.mp4"),
    );
    let lit = times.iter().zip(shades).filter(|&(_, shade)| shade > 60);
    let lit = bursts(lit.map(|(time, _)| *time));
    let loud = samples.iter().zip(0..).filter(|(sample, _)| sample.unsigned_abs() > 20);
    let loud = bursts(loud.map(|(_, index)| f64::from(index) / 48000.0));
    // `atempo` smears a beep's edges, so its middle is compared with that of the five lit frames.
    let half = lit.first().map_or(0.0, |(first, last)| (last - first) * 5.0 / 8.0);
    let flashes = Vec::from_iter(lit.iter().map(|&(first, _)| first));
    let beeps = Vec::from_iter(loud.iter().map(|(first, last)| (first + last) / 2.0 - half));
    let is_near = |found: &[f64], slack: f64| {
        found.len() == expected.len()
            && found.iter().zip(expected).all(|(a, b)| (a - b).abs() < slack)
    };
    // `atempo` moves a sound by up to one of its windows.
    let slack =
        if arguments.contains("*PTS") || arguments.contains("PTS/") { 0.045 } else { 0.005 };
    assert!(
        is_near(&flashes, 0.005) && is_near(&beeps, slack),
        "{arguments}: flashes {flashes:?}, beeps {beeps:?}\n{message}"
    );
    let excess = samples.len() as f64 / 48000.0 - times[times.len() - 1];
    assert!(excess.abs() < 0.1, "{arguments}: the sound is {excess} s longer");
}

#[test]
fn sound_follows_cuts_joins_and_speed() {
    let folder = Folder::new();
    clapper(&folder, "a.mkv", 2.0, &[0.4, 1.4], 0.0);
    clapper(&folder, "long.mkv", 1.0, &[0.2], 0.3);
    clapper(&folder, "short.mkv", 1.0, &[0.2], -0.4);
    folder.ffmpeg("-f lavfi -i color=s=96x64:r=25:d=0.6 silent.mp4");
    let joined = "[0:v][0:a][1:v][1:a][2:v][2:a]concat=n=3:v=1:a=1[v][a]";
    for (arguments, expected) in [
        ("-i a.mkv -f trim=1:1.8,setpts=PTS-STARTPTS".into(), &[0.4][..]),
        ("-i a.mkv -f setpts=PTS/2".into(), &[0.2, 0.7]),
        ("-i a.mkv -f trim=start=1.01,setpts=PTS-STARTPTS,setpts=3*PTS".into(), &[1.14]),
        ("-i a.mkv -f setpts=PTS/2 -af atempo=2".into(), &[0.2, 0.7]),
        ("-i a.mkv -f tpad=start_duration=0.5 -af volume=0.9".into(), &[0.9, 1.9]),
        ("-i long.mkv -i silent.mp4 -i short.mkv -i a.mkv -f concat=4".into(), &[0.2, 1.8, 3.0, 4.0]),
        (format!("-i long.mkv -i short.mkv -i a.mkv -f {joined} --map [v] --map [a]"), &[0.2, 1.2, 2.4, 3.4]),
        ("-i a.mkv -f [0]trim=1:2,setpts=PTS-STARTPTS[late];[0]trim=0.2:0.8,setpts=PTS-STARTPTS[early];[late][early]concat".into(), &[0.4, 1.2]),
        ("-i a.mkv -i a.mkv -f xfade=offset=0.8:duration=0.2".into(), &[0.4, 1.2, 2.2]),
        ("-i silent.mp4 -i a.mkv -f xfade=offset=0.4:duration=0.2".into(), &[0.8, 1.8]),
        ("-i a.mkv -i a.mkv -f concat --start 1".into(), &[0.4, 1.4]),
    ] {
        let arguments: String = arguments;
        assert_in_step(&folder, &arguments, expected);
    }
}

#[test]
fn a_change_of_speed_keeps_the_pitch() {
    let folder = folder();
    folder.run("-i b.mp4 -f setpts=PTS/3,fps=30 -o out.mkv");
    let middle = &samples(&folder, "out.mkv")[4800..19200];
    let crossings = middle.windows(2).filter(|pair| pair[0] < 0 && pair[1] >= 0).count();
    assert!(crossings.abs_diff(264) < 6, "{crossings} cycles of 880 Hz in 0.3 s");
}

#[test]
fn otherwise_the_first_sound_is_copied_and_the_rest_named() {
    let folder = folder();
    let message = folder.run("-i c.mp4 -i b.mp4 -i a.mp4 -f hstack=3 -o out.mp4");
    assert_eq!(folder.audio_digests("out.mp4"), folder.audio_digests("b.mp4"));
    assert_says(&message, "the sound of a.mp4 is left out of out.mp4");
    assert_says(
        &folder.run("-i a.mp4 -f reverse -o back.mp4"),
        "the sound does not follow `reverse`",
    );
    assert!(!folder.run("-i a.mp4 -f reverse -af areverse -y -o back.mp4").contains("note"));
    folder.run("-i a.mp4 -i b.mp4 -f concat -o both.mp4");
    assert_eq!(folder.streams("both.mp4", "channels sample_rate")[1], "2 48000");
}

#[test]
fn audio_filters_take_bare_labels_and_know_their_channels() {
    let folder = folder();
    folder.run("-i a.mp4 -i b.mp4 -f [0][1]hstack;[0][1]amerge --audio-codec flac -o out.mkv");
    assert_eq!(folder.streams("out.mkv", "channels")[1], "3");
}

#[test]
fn sound_with_filters_of_its_own_gets_a_notice_if_they_miss_a_cut() {
    let (folder, cut) = (folder(), "-i a.mp4 -y -o out.mkv -f [0]trim=0.4,setpts=PTS-STARTPTS");
    for (rest, has_notice) in [
        (" -af atempo=1.1", true),
        (";[0:a]volume=2", true),
        (";[0:a]atrim=0.4,asetpts=PTS-STARTPTS", false),
    ] {
        let message = folder.run(&format!("{cut}{rest}"));
        assert_eq!(
            message.contains("does not follow `trim`; add `atrim`"),
            has_notice,
            "{message}"
        );
    }
}

#[test]
fn a_picture_lasts_as_long_as_its_music_or_its_trim() {
    let folder = folder();
    folder.ffmpeg("-f lavfi -i sine=220:d=2 music.flac");
    for (arguments, frames) in [
        ("-i logo.png -i music.flac", 50),
        ("-i logo.png -i music.flac --duration 1 --fps 10", 10),
        (
            "-i logo.png -i a.mp4 -f [0]scale=96:64,setsar=1,format=yuv420p,trim=duration=2[card];[card][1]concat",
            75,
        ),
        (
            "-i logo.png -i a.mp4 -f [0]scale=96:64,setsar=1,format=yuv420p[card];[card][1]xfade=offset=1:duration=0.4",
            50,
        ),
        ("-i a.mp4 -i c.mp4 -f xfade=offset=0.8:duration=0.2", 35),
        ("-i a.mp4 -f movie=c.mp4[intro];[intro][0]concat --start 0.8", 20),
    ] {
        folder.run(&format!("{arguments} -y -o out.mkv"));
        let times = folder.times("out.mkv", "v:0");
        let excess = samples(&folder, "out.mkv").len() as f64 / 48000.0 - times[times.len() - 1];
        assert!(times.len() == frames && excess.abs() < 0.15, "{arguments}: {excess}, {times:?}");
    }
}

#[test]
fn sound_passes_many_branches_that_meet_again() {
    let folder = folder();
    let stages = (0..40)
        .map(|it| format!("split[a{it}][b{it}];[b{it}]trim=end=0.5[c{it}];[a{it}][c{it}]overlay"));
    folder.run(&format!("-i a.mp4 -f {} -o out.mp4", Vec::from_iter(stages).join(",")));
    assert_eq!(folder.audio_digests("out.mp4"), folder.audio_digests("a.mp4"));
}

#[test]
fn audio_branches_go_to_libavfilter() {
    let folder = folder();
    folder.ffmpeg("-f lavfi -i sine=220:d=5 music.flac");
    let graph = "[0:v]hflip[v];[1:a]volume=0.5[low];[0:a][low]amix=duration=first[a]";
    folder.run(&format!("-i a.mp4 -i music.flac -filter_complex {graph} -map [v] -map [a] --audio-codec flac -o ours.mkv"));
    folder.ffmpeg(&format!(
        "-i a.mp4 -i music.flac -filter_complex {graph} -map [v] -map [a] -c:a flac theirs.mkv"
    ));
    let [ours, theirs] = ["ours.mkv", "theirs.mkv"].map(|name| samples(&folder, name));
    assert!(ours[100..47000].iter().zip(&theirs[100..]).all(|(a, b)| a.abs_diff(*b) <= 1));

    // A label may be read twice, and before it is written.
    folder.run("-i a.mp4 -f [a][a]amix[sum];[0:a]volume=4[a] --audio-codec flac -o twice.mkv");
    let peak = |name| i32::from(*samples(&folder, name).iter().max().unwrap());
    assert!(peak("twice.mkv").abs_diff(4 * peak("a.mp4")) <= 4);

    let message = folder.run("-i c.mp4 -i music.flac -o scored.mkv");
    assert_says(&message, "the sound after the end of the picture is left out");
    assert!(samples(&folder, "scored.mkv").len().abs_diff(28800) < 5000);
    folder.refuses("-i a.mp4 -i c.mp4 -f [0:a][1:a]amix -o x.mp4", 2, "c.mp4 has no audio track 0");
    folder.refuses("-i a.mp4 -f [0:a]volum=2 -o x.mp4", 2, "the audio filter `volum=2` is wrong");
}

#[test]
fn subtitles_and_chapters_stay_unless_the_picture_moves() {
    let folder = folder();
    folder.write("cues.srt", "1\n00:00:00,200 --> 00:00:00,600\nHello\n");
    folder.write(
        "meta",
        ";FFMETADATA1\ntitle=Film\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=5\ntitle=One\n",
    );
    folder.ffmpeg(
        "-i a.mp4 -i cues.srt -i meta -map 0 -map 1 -map_metadata 2 -map_chapters 2 -c copy in.mkv",
    );
    let contents = |name| {
        let probe = folder.ffprobe(name, "-show_chapters -show_format");
        (
            folder.streams(name, "codec_type").join(" "),
            probe["chapters"].as_array().unwrap().len(),
            probe["format"]["tags"]["title"].clone(),
        )
    };
    folder.run("-i in.mkv -i logo.png -f overlay -o marked.mkv");
    assert_eq!(contents("marked.mkv"), ("video audio subtitle".into(), 1, "Film".into()));
    let message = folder.run("-i in.mkv -f setpts=2*PTS -o slow.mkv");
    assert_eq!(contents("slow.mkv"), ("video audio".into(), 0, "Film".into()));
    assert_says(&message, "the subtitles of in.mkv are left out of slow.mkv");
    assert_says(&message, "the chapters of in.mkv are left out of slow.mkv");
}
