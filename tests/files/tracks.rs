//! Every track is copied, converted or reported.

use super::folder::{Folder, PICTURE, TONE, assert_says};

const CUES: &str = "1\n00:00:00,200 --> 00:00:00,400\n<i>Tom</i> & Jerry's \"żółw\"\n\n\
                    2\n00:00:00,700 --> 00:00:00,900\nSecond\n\n";

fn cues_of(folder: &Folder, name: &str, number: usize) -> String {
    let text = folder.decode(name, &format!("-copyts -map 0:s:{number} -f srt"));
    let text = String::from_utf8(text).unwrap().replace(['\r'], "").replace("</font>", "");
    text.replace(r#"<font face="Serif" size="3">"#, "")
}

#[test]
fn audio_packets_are_unchanged() {
    let folder = Folder::with_clip();
    folder.run("-i in.mp4 -o out.mp4 -o out.mov -o out.mkv -o out.ts");
    for output in ["out.mp4", "out.mov"] {
        assert_eq!(folder.packets(output, "a:0"), folder.packets("in.mp4", "a:0"));
        assert_eq!(folder.streams(output, "start_time"), ["0.000000"; 2]);
    }
    assert_eq!(folder.audio_digests("out.mkv"), folder.audio_digests("in.mp4"));
    assert_eq!(folder.audio_digests("out.ts").len(), folder.audio_digests("in.mp4").len());
    folder.ffmpeg("-i in.mp4 -c copy in.ts");
    assert_says(&folder.run("-i in.ts -o back.mp4"), "1 audio copied");
    assert_eq!(folder.audio_digests("back.mp4"), folder.audio_digests("in.mp4"));
}

#[test]
fn each_audio_codec_is_copied_or_converted() {
    let folder = Folder::new();
    let codecs = ["ac3", "eac3", "flac", "libopus", "libvorbis", "mp3", "pcm_s24le"];
    let maps =
        codecs.iter().enumerate().map(|(index, codec)| format!("-map 1 -c:a:{index} {codec}"));
    let maps = maps.collect::<Vec<_>>().join(" ");
    folder.ffmpeg(&format!("{PICTURE} {TONE} -map 0 {maps} -ac:a:1 6 -ac:a:2 6 in.mkv"));
    folder.run("-i in.mkv -o out.mkv -o out.mp4 -o out.webm -o out.ts --preset ultrafast");
    for (output, expected) in [
        ("out.mkv", "ac3 eac3 flac opus vorbis mp3 pcm_s24le"),
        ("out.mp4", "ac3 aac aac opus aac mp3 aac"),
        ("out.webm", "opus opus opus opus vorbis opus opus"),
        ("out.ts", "ac3 aac aac opus aac mp3 aac"),
    ] {
        assert_eq!(folder.streams(output, "codec_name")[1..].join(" "), expected);
        assert_eq!(folder.streams(output, "channels"), folder.streams("in.mkv", "channels"));
        let frames = folder.ffprobe(output, "-show_entries frame=stream_index,nb_samples");
        for track in 1..=codecs.len() {
            let own = frames["frames"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["stream_index"] == track);
            let samples: u64 = own.filter_map(|frame| frame["nb_samples"].as_u64()).sum();
            assert!(
                (47_900..51_300).contains(&samples),
                "{output} track {track} has {samples} samples"
            );
        }
    }
}

#[test]
fn subtitles_and_languages_are_kept() {
    let folder = Folder::new();
    folder.write("cues.srt", CUES);
    let languages =
        "-metadata:s:1 language=fin -metadata:s:3 language=pol -metadata:s:4 language=jpn";
    let maps = "-map 0 -map 1 -map 1 -map 2 -map 2 -c:a pcm_s16le -c:s:0 copy -c:s:1 ass";
    folder.ffmpeg(&format!("{PICTURE} {TONE} -i cues.srt {maps} {languages} in.mkv"));
    folder.run("-i in.mkv -o out.mkv -o out.mp4");
    let keys = "codec_name tags/language";
    assert_eq!(folder.streams("out.mkv", keys), folder.streams("in.mkv", keys));
    assert_eq!(
        folder.streams("out.mp4", keys),
        ["h264 und", "aac fin", "aac und", "mov_text pol", "mov_text jpn"]
    );
    for number in 0..2 {
        assert_eq!(cues_of(&folder, "out.mkv", number), cues_of(&folder, "in.mkv", number));
        assert_eq!(
            cues_of(&folder, "out.mp4", number),
            CUES.replace("<i>", "").replace("</i>", "")
        );
    }
    folder.run("-i out.mp4 -o back.mkv --no-audio --start 0.32");
    assert_says(&cues_of(&folder, "back.mkv", 0), "00,000 --> 00:00:00,080\nTom & Jerry");
    let message = folder.run("-i in.mkv -o out.webm --no-audio --preset ultrafast");
    assert_says(&message, "subtitle track 0 (Timed Text, pl) is left out of out.webm");
    folder.run("-i in.mkv -o bare.mkv --no-audio --no-subtitles");
    assert_eq!(folder.streams("bare.mkv", "codec_name"), ["h264"]);
}

#[test]
fn short_late_and_empty_tracks_do_not_hang() {
    let folder = Folder::new();
    let long = "-f lavfi -i testsrc2=32x32:d=16";
    folder.write("cues.srt", CUES);
    folder.ffmpeg(&format!(
        "{long} {TONE} -itsoffset 14 {TONE} -itsoffset 15 -i cues.srt -map 0 -map 1 -map 2 -map 3 -c:a aac in.mkv"
    ));
    folder.run("-i in.mkv -o out.mp4 -o out.mkv");
    for output in ["out.mp4", "out.mkv"] {
        assert_eq!(folder.frame_count(output), 400);
        assert!((folder.times(output, "a:1")[0] - 14.0).abs() < 0.05);
        assert_eq!(cues_of(&folder, output, 0).matches("00:00:15,").count(), 4, "{output}");
    }
    folder.ffmpeg(&format!("{PICTURE} {TONE} -af aselect=0 -c:v h264 -c:a aac empty.ts"));
    assert_says(&folder.run("-i empty.ts -o silent.mp4"), "it is empty");
    assert_eq!(folder.streams("silent.mp4", "codec_name nb_read_packets"), ["h264 25"]);
}

#[test]
fn one_video_track_is_chosen() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -map 0 -map 0 -s:1 32x32 in.mkv"));
    assert_says(&folder.run("-i in.mkv -o first.mp4"), "video track 0 of 2");
    folder.run("-i in.mkv --video-track 1 -o second.mp4");
    assert_eq!(
        [folder.streams("first.mp4", "width"), folder.streams("second.mp4", "width")],
        [["96"], ["32"]]
    );
    folder.refuses("-i in.mkv --video-track 2 -o third.mp4", 2, "no video track 2");
}

#[test]
fn cover_art_is_not_video() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -frames 1 cover.png"));
    for name in ["song.flac", "song.m4a", "song.mp3"] {
        folder.ffmpeg(&format!(
            "{TONE} -i cover.png -map 0 -map 1 -c:v copy -disposition:v attached_pic {name}"
        ));
        folder.refuses(&format!("-i {name} -o out.mp4"), 1, "no video track, only cover art");
    }
}

#[test]
fn the_title_stays_and_the_location_goes() {
    let folder = Folder::new();
    folder.ffmpeg(&format!(
        "{PICTURE} {TONE} -metadata title=Home -metadata location=+48.8577+002.2950/ in.mp4"
    ));
    folder.run("-i in.mp4 -o out.mp4 -o out.mkv");
    for output in ["out.mp4", "out.mkv"] {
        let all = folder.ffprobe(output, "-show_format -show_streams").to_string();
        assert!(all.contains("Home") && !all.contains("48.8"), "{all}");
    }
}

#[test]
fn cues_that_start_together_outlive_a_seek() {
    let folder = Folder::new();
    let cue = |text| format!("1\n00:00:21,000 --> 00:00:22,000\n{text}\n\n");
    folder.write("cues.srt", cue("one") + &cue("two"));
    folder.ffmpeg("-f lavfi -i testsrc2=32x32:d=23 -i cues.srt -g 25 -c:s copy in.mkv");
    folder.run("-i in.mkv --start 20 -o out.mkv");
    assert_eq!(cues_of(&folder, "out.mkv", 0).matches("00:00:01,000 -->").count(), 2);
}
