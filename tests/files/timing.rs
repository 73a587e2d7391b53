//! Every frame, at its time.

use super::folder::{Folder, PICTURE, assert_says};
use super::probe::assert_same_times;
use crate::support::Run;

/// Returns two FFmpeg inputs of five seconds: video that turns white at `at`, and audio that
/// starts to beep then.
fn clapper(at: f64) -> (String, String) {
    let flash = format!("-f lavfi -i color=black:32x32:d=5,negate=enable=gte(t\\\\,{at})");
    (flash, format!("-f lavfi -i aevalsrc=sin(3000*t)*gte(t\\\\,{at}):d=5:s=48000"))
}

#[track_caller]
fn assert_in_sync(folder: &Folder, output: &str, input: &str) {
    let error = folder.beep_after_flash(output) - folder.beep_after_flash(input);
    assert!(error.abs() < 0.008, "the audio of {output} is {error:.3} s later than in {input}");
}

#[test]
fn uneven_times_are_kept() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -vf settb=1/1000,setpts=N*N*7+N*3 -vsync passthrough -enc_time_base 1/1000 in.mp4"));
    folder.run("-i in.mp4 -o out.mp4 -o out.mkv -o out.ts -o out.y4m");
    for output in ["out.mp4", "out.mkv", "out.ts"] {
        assert_same_times(&folder.times(output, "v:0"), &folder.times("in.mp4", "v:0"));
    }
    assert_eq!(folder.frame_count("out.y4m"), folder.frame_count("in.mp4"));
}

#[test]
fn a_late_track_stays_late() {
    let folder = Folder::new();
    let (flash, beep) = clapper(1.0);
    for (inputs, name) in [
        (format!("{flash} -itsoffset 0.5 {beep}"), "audio.mp4"),
        (format!("-itsoffset 0.48 {flash} {beep}"), "video.mkv"),
        (
            format!("{flash} -itsoffset 0.5 {beep} -output_ts_offset 9000 -c:v h264 -c:a aac"),
            "both.ts",
        ),
    ] {
        folder.ffmpeg(&format!("{inputs} -t 2 -vsync passthrough {name}"));
        folder.run(&format!("-y -i {name} -o out.mp4 -o out.mkv"));
        for output in ["out.mp4", "out.mkv"] {
            assert_in_sync(&folder, output, name);
            assert_same_times(&folder.times(output, "v:0"), &folder.times(name, "v:0"));
        }
    }
}

#[test]
fn converted_audio_stays_in_sync() {
    let folder = Folder::new();
    let (flash, beep) = clapper(0.4);
    folder.ffmpeg(&format!("{flash} {beep} -t 1 -c:a pcm_s16le in.mov"));
    folder.run("-i in.mov -o out.mp4 -o out.webm -o out.ts --preset ultrafast");
    for output in ["out.mp4", "out.webm", "out.ts"] {
        assert_in_sync(&folder, output, "in.mov");
    }
}

#[test]
fn an_edit_list_is_applied() {
    let folder = Folder::new();
    let (flash, beep) = clapper(2.0);
    folder.ffmpeg(&format!("{flash} {beep} -t 3 whole.mp4"));
    folder.ffmpeg("-ss 1.4 -i whole.mp4 -c copy in.mp4");
    folder.run("-i in.mp4 -o out.mp4 -o out.mkv");
    for output in ["out.mp4", "out.mkv"] {
        assert_eq!(folder.frame_count(output), 40);
        assert_in_sync(&folder, output, "in.mp4");
    }
}

#[test]
fn an_edit_between_frames_shows_those_that_start_within_it() {
    let folder = Folder::new();
    folder
        .ffmpeg(&format!("{PICTURE} -x264opts b-adapt=0 -movflags negative_cts_offsets whole.mp4"));
    let mut file = folder.read("whole.mp4");
    let edit = file.windows(4).position(|it| it == b"elst").unwrap() + 12;
    // The edit lasts 0.51 s, in the movie's timescale, and starts at 0.1 s, in the track's.
    file[edit..edit + 8].copy_from_slice(&[510_u32, 1280].map(u32::to_be_bytes).concat());
    folder.write("in.mp4", file);
    folder.run("-i in.mp4 -o out.raw");
    assert!(
        folder.read("out.raw") == folder.pixels("whole.mp4", "trim=start_frame=3:end_frame=16")
    );
}

#[test]
fn a_bare_stream_is_timed_by_its_rate() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -r 30 in.h264"));
    folder.run("-i in.h264 -o own.mp4");
    folder.run("-i in.h264 --fps 10 -o slow.mkv");
    let at = |rate: f64| (0..30).map(|number| f64::from(number) / rate).collect::<Vec<_>>();
    assert_same_times(&folder.times("own.mp4", "v:0"), &at(30.0));
    assert_same_times(&folder.times("slow.mkv", "v:0"), &at(10.0));
    folder.assert_alike("own.mp4", "in.h264", "null");
}

#[test]
fn frames_without_a_time_get_one() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -c:v h264 -bf 0 in.ts"));
    let mut stream = folder.read("in.ts");
    let starts: Vec<_> =
        (0..stream.len()).filter(|&at| stream[at..].starts_with(b"\0\0\x01\xe0")).collect();
    for frame in [7, 8, 20] {
        // This clears the PES header's flag that says that the packet has a timestamp.
        stream[starts[frame] + 7] = 0;
    }
    folder.write("holes.ts", stream);
    folder.run("-i holes.ts -o out.mp4");
    assert_same_times(&folder.times("out.mp4", "v:0"), &folder.times("in.ts", "v:0"));
}

#[test]
fn a_cut_is_exact_with_or_without_an_index() {
    let folder = Folder::new();
    let (flash, beep) = clapper(3.6);
    folder.ffmpeg(&format!("{flash} {beep} -g 30 in.mp4"));
    folder.ffmpeg("-i in.mp4 -c copy in.mkv -c copy in.ts");
    for input in ["in.mp4", "in.mkv", "in.ts"] {
        folder.run(&format!("-y -i {input} --start 3.2 --duration 1 -o out.mp4 -o out.mkv"));
        for output in ["out.mp4", "out.mkv"] {
            let frames = folder.pixels(output, "scale=1:1,format=gray");
            assert_eq!((frames.len(), frames.partition_point(|&it| it < 128)), (25, 10), "{input}");
            assert!((46..=49).contains(&folder.audio_digests(output).len()), "{input} {output}");
            assert_in_sync(&folder, output, input);
        }
    }
    folder.refuses("-i in.mp4 --start 60 -o late.mp4", 1, "lower --start");
}

#[test]
fn older_containers_keep_their_frames() {
    let folder = Folder::with_clip();
    folder.ffmpeg("-i in.mp4 -bf 2 in.avi -ar 44100 in.flv in.mpg in.ogv in.wmv -c:v h264 -c:a pcm_bluray in.m2ts");
    for input in ["in.avi", "in.flv", "in.mpg", "in.ogv", "in.wmv", "in.m2ts"] {
        let message = folder.run(&format!("-y -i {input} -o out.mp4"));
        assert!(!message.contains("warning"), "{message}");
        assert_says(&message, "1 audio");
        assert_eq!(folder.video("out.mp4", "nb_read_packets r_frame_rate"), "25 25/1", "{input}");
    }
}

fn seconds(folder: &Folder, name: &str) -> f64 {
    let probe = folder.ffprobe(name, "-show_entries format=duration");
    probe["format"]["duration"].as_str().unwrap().parse().unwrap()
}

#[test]
fn transport_streams_and_playlists_keep_their_length() {
    let folder = Folder::new();
    let (flash, beep) = clapper(3.6);
    let outputs = "-c:v h264 -c:a aac -pcr_period 2000 sparse.ts \
                   -c:v h264 -c:a aac -mpegts_flags latm latm.ts \
                   -c:v h264 -c:a aac -g 25 -hls_time 1 -hls_list_size 0 in.m3u8 \
                   -c:a pcm_s16be lpcm.vob";
    folder.ffmpeg(&format!("{flash} {beep} {outputs}"));
    for input in ["sparse.ts", "latm.ts", "in.m3u8", "lpcm.vob"] {
        let message = folder.run(&format!("-y -i {input} -o out.mp4"));
        assert!(!message.contains("warning"), "{message}");
        assert_eq!(folder.video("out.mp4", "nb_read_packets duration"), "125 5.000000", "{input}");
        assert_in_sync(&folder, "out.mp4", "sparse.ts");
    }
    folder.write("twice.ts", folder.read("sparse.ts").repeat(2));
    assert_says(&folder.run("-i twice.ts -o twice.mkv"), "joined end to end");
    assert_eq!(folder.frame_count("twice.mkv"), 250);
    assert!((seconds(&folder, "twice.mkv") - 10.0).abs() < 0.1);
}

#[test]
fn a_still_scene_lasts_through_a_cut_and_to_the_end() {
    let folder = Folder::new();
    let scene =
        "-f lavfi -i testsrc2=96x64:r=10:d=3 -vf select=lt(n\\\\,5)+gte(n\\\\,25) -vsync vfr";
    folder.ffmpeg(&format!("{scene} in.mp4"));
    folder.run("-i in.mp4 --start 1 --end 2 -o cut.raw -o cut.mp4");
    assert!(folder.read("cut.raw") == folder.pixels("in.mp4", "trim=start_frame=4:end_frame=5"));
    assert_eq!(folder.video("cut.mp4", "start_time duration"), "0.000000 1.000000");
    folder.refuses("-i in.mp4 --start 2 --end 2 -o null", 2, "later than --start");

    // Theora gives an empty packet for a frame that has not changed.
    let still =
        "videotestsrc pattern=red num-buffers=60 ! theoraenc ! oggmux ! filesink location=in.ogv";
    folder.shell(&format!("gst-launch-1.0 -q {still}")).succeeds();
    assert!(!folder.run("-i in.ogv -o out.mp4").contains("warning"));
    assert!((seconds(&folder, "out.mp4") - 2.0).abs() < 0.01);
}

#[test]
fn a_cut_of_avi_with_b_frames_has_the_right_frames() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=96x64:d=5 -c:v mpeg4 -bf 2 in.avi");
    for (start, first) in [("0.88", 22), ("4.4", 110)] {
        folder.run(&format!("-y -i in.avi --start {start} --duration 0.4 -o out.raw"));
        let frames = format!("trim=start_frame={first}:end_frame={}", first + 10);
        assert!(folder.read("out.raw") == folder.pixels("in.avi", &frames), "{start}");
    }
}

#[test]
fn the_time_scale_suits_a_long_file_and_a_new_rate() {
    let folder = Folder::with_clip();
    folder.ffmpeg("-f lavfi -i testsrc2=32x32:r=1/1800:d=108000 long.mkv");
    folder.run("-i long.mkv -o long.mp4");
    assert_eq!(folder.video("long.mp4", "nb_read_packets duration"), "60 108000.000000");
    folder.run("-i in.mp4 -f fps=24000/1001 -o film.mp4");
    assert_eq!(folder.video("film.mp4", "r_frame_rate avg_frame_rate"), "24000/1001 24000/1001");
}

#[test]
fn one_damaged_timestamp_moves_nothing_else() {
    let folder = Folder::new();
    let (flash, beep) = clapper(3.6);
    folder.ffmpeg(&format!("{flash} {beep} -c:v h264 -bf 0 -c:a aac -pes_payload_size 0 in.ts"));
    let whole = folder.read("in.ts");
    // These are the start codes of video and audio, and bits that are worth 3 s and 93 s.
    for (start, byte, bit) in [(0xe0, 11, 0x10), (0xe0, 10, 2), (0xc0, 10, 2)] {
        let mut starts = (0..whole.len()).filter(|&at| whole[at..].starts_with(&[0, 0, 1, start]));
        let mut stream = whole.clone();
        stream[starts.nth(10).unwrap() + byte] ^= bit;
        folder.write("damaged.ts", stream);
        folder.run("-y -i damaged.ts -o out.mp4");
        assert_in_sync(&folder, "out.mp4", "in.ts");
        assert!((seconds(&folder, "out.mp4") - 5.0).abs() < 0.1, "{start} {bit}");
    }
}
