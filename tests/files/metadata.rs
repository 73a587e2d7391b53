//! Everything that is not the picture or the audio is kept, or named in a notice.

use super::folder::{Folder, PICTURE, TONE, assert_says};

fn chapters(folder: &Folder, name: &str) -> Vec<String> {
    let probe = folder.ffprobe(name, "-show_chapters");
    let describe = |it: &serde_json::Value| {
        let time = |key: &str| it[key].as_str().unwrap()[..3].to_owned();
        format!(
            "{} {}-{}",
            it["tags"]["title"].as_str().unwrap(),
            time("start_time"),
            time("end_time")
        )
    };
    probe["chapters"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn titles_dates_and_chapters_are_kept_and_follow_a_cut() {
    let folder = Folder::new();
    let chapter = |title, start, end| {
        format!("[CHAPTER]\nTIMEBASE=1/10\nSTART={start}\nEND={end}\ntitle={title}\n")
    };
    let tags = ";FFMETADATA1\ntitle=Été \"à\" Paris, 2\ncreation_time=2020-02-03T04:05:06Z\n";
    folder.write(
        "tags.txt",
        [tags.into(), chapter("A", 0, 2), chapter("B", 2, 6), chapter("C", 6, 10)].concat(),
    );
    folder.ffmpeg(&format!("{PICTURE} -i tags.txt -map_metadata 1 in.mkv -map_metadata 1 in.mp4"));
    for input in ["in.mkv", "in.mp4"] {
        let message =
            folder.run(&format!("-y -i {input} --start 0.4 --end 0.8 -o out.mkv -o out.mp4"));
        assert!(!message.contains("left out"), "{message}");
        for output in ["out.mkv", "out.mp4"] {
            assert_eq!(chapters(&folder, output), ["B 0.0-0.2", "C 0.2-0.4"], "{input} {output}");
            let tags = &folder.ffprobe(output, "-show_format")["format"]["tags"];
            assert_eq!(tags["title"], "Été \"à\" Paris, 2");
            assert_eq!(tags["creation_time"], "2020-02-03T04:05:06.000000Z");
        }
    }
    let message = folder.run("-i in.mkv -o out.ts");
    assert_says(&message, "chapters is left out of out.ts");
    assert_says(&message, "(creation_time) is left out of out.ts");
}

#[test]
fn flags_attachments_and_covers_are_kept_or_named() {
    let folder = Folder::new();
    folder.write("cues.srt", "1\n00:00:00,000 --> 00:00:01,000\nHello\n");
    folder.ffmpeg(&format!("{PICTURE} -frames 1 cover.png"));
    let maps = "-map 0 -map 1 -map 1 -map 2 -disposition:a:0 0 -disposition:a:1 default -disposition:s forced";
    let font = "-attach cues.srt -metadata:s:t mimetype=font/ttf -metadata:s:t filename=a.ttf";
    folder.ffmpeg(&format!("{PICTURE} {TONE} -i cues.srt {maps} -c:a aac {font} in.mkv"));
    let message = folder.run("-i in.mkv -o out.mkv -o out.mp4");
    let keys = "codec_name disposition/default disposition/forced tags/filename extradata_hash";
    assert_eq!(folder.streams("out.mkv", keys)[1..], folder.streams("in.mkv", keys)[1..]);
    assert_eq!(folder.streams("out.mp4", "disposition/default")[1..3], ["0", "1"]);
    assert_eq!(message.matches("left out").count(), 1, "{message}");
    assert_says(&message, "the attachment a.ttf is left out of out.mp4");

    let cover = "-i cover.png -map 0 -map 1 -c:v:1 copy -disposition:v:1 attached_pic";
    folder.ffmpeg(&format!("{PICTURE} {cover} covered.mp4"));
    let message = folder.run("-y -i covered.mp4 -o out.mp4 -o out.mkv -o out.mov");
    for output in ["out.mp4", "out.mkv"] {
        assert_eq!(folder.streams(output, "disposition/attached_pic"), ["0", "1"], "{output}");
        assert!(folder.decode(output, "-map 0:1 -c copy -f rawvideo") == folder.read("cover.png"));
    }
    assert_says(&message, "the cover picture (png) is left out of out.mov");
}

#[test]
fn the_timecode_follows_a_cut() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PICTURE} -timecode 10:20:30:20 in.mov"));
    assert!(!folder.run("-i in.mov --start 0.4 -o out.mov -o out.mp4").contains("left out"));
    for output in ["out.mov", "out.mp4"] {
        assert_eq!(folder.video(output, "tags/timecode"), "10:20:31:05");
    }
}

#[test]
fn hdr_metadata_and_the_stereo_layout_reach_the_container() {
    let folder = Folder::new();
    let hdr = "-pix_fmt yuv420p10le -color_primaries bt2020 -color_trc smpte2084 -colorspace bt2020nc \
               -c:v libx265 -x265-params log-level=none:max-cll=900,400:master-display=\
               G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)";
    folder.ffmpeg(&format!("{PICTURE} -frames 2 {hdr} -metadata:s stereo_mode=left_right in.mkv"));
    assert_says(
        &folder.run("-i in.mkv -o out.mkv -o out.mp4 -o out.ts"),
        "layout is left out of out.ts",
    );
    folder.run("-i out.mkv --codec av1 -o out.webm");
    for output in ["out.mkv", "out.mp4", "out.webm"] {
        let probe = folder.ffprobe(output, "-show_streams");
        let all = probe["streams"][0]["side_data_list"].as_array().unwrap();
        let value =
            |key| all.iter().find_map(|it| it.get(key)).unwrap_or_else(|| panic!("{output} {key}"));
        let ratio = |key| {
            let (above, below) = value(key).as_str().unwrap().split_once('/').unwrap();
            (1e3 * above.parse::<f64>().unwrap() / below.parse::<f64>().unwrap()).round()
        };
        assert_eq!(["max_luminance", "min_luminance", "red_x"].map(ratio), [1e6, 5.0, 680.0]);
        assert_eq!((value("max_content"), value("type")), (&900.into(), &"side by side".into()));
    }
}
