//! The audio flags, and each channel in its place.

use super::folder::{Folder, PICTURE, TONE, assert_says};

/// The amplitude of the tone in each channel, from 0 to 1.
fn peaks(folder: &Folder, name: &str, channels: usize) -> Vec<f32> {
    let bytes = folder.decode(name, "-map 0:a:0 -ss 0.1 -t 0.3 -f f32le");
    let samples: Vec<_> = bytes.as_chunks().0.iter().map(|it| f32::from_le_bytes(*it)).collect();
    let peak = |channel| {
        let own = samples[channel..].iter().step_by(channels);
        (2.0 * own.clone().map(|it| it * it).sum::<f32>() / own.count() as f32).sqrt()
    };
    (0..channels).map(peak).collect()
}

#[test]
fn each_channel_stays_in_its_place() {
    let folder = Folder::new();
    for (layout, channels) in [("5.1(side)", 6), ("7.1", 8)] {
        // The tone is low enough for the LFE channel, and each channel is louder than the last.
        let tones: Vec<_> = (1..=channels).map(|it| format!("0.{it}*sin(400*t)")).collect();
        let source = format!("-f lavfi -i aevalsrc={}:c={layout}:s=48000:d=1", tones.join("|"));
        folder.ffmpeg(&format!("{PICTURE} {source} -c:a pcm_f32le in.mov"));
        let message = folder.run("-y -i in.mov -o out.mp4 -o out.webm --preset ultrafast");
        assert!(!message.contains("remixed"), "{message}");
        for output in ["out.mp4", "out.webm"] {
            let levels: Vec<_> = peaks(&folder, output, channels)
                .iter()
                .map(|it| (it * 10.0).round() as usize)
                .collect();
            assert_eq!(levels, Vec::from_iter(1..=channels), "{layout} {output}");
        }
    }
    assert_says(&folder.run("-i in.mov --audio-codec ac3 -o out.mkv"), "from 8 channels to 6");
}

#[test]
fn tracks_are_chosen_and_ordered() {
    let folder = Folder::new();
    let maps = "-map 0 -map 1 -map 1 -map 1 -c:a:0 aac -c:a:1 ac3 -c:a:2 flac";
    folder.ffmpeg(&format!("{PICTURE} {TONE} {maps} in.mkv"));
    folder.run("-i in.mkv --audio-track 2 0 -o out.mkv");
    assert_eq!(folder.streams("out.mkv", "codec_name"), ["h264", "flac", "aac"]);
    folder.refuses("-i in.mkv --audio-track 3 -o none.mkv", 2, "no audio track 3");
    folder.run("-i in.mkv --audio-track 2 --audio-codec copy -o out.mp4");
    assert_eq!(folder.audio_digests("out.mp4"), folder.audio_digests("out.mkv"));
    folder.refuses("-i in.mkv --audio-codec copy -o none.webm", 2, "WebM cannot hold aac");
}

#[test]
fn each_codec_is_written_at_its_bitrate_or_refused() {
    let folder = Folder::with_clip();
    for codec in ["aac", "opus", "mp3", "ac3", "eac3", "flac", "alac", "pcm_s16le", "pcm_s24le"] {
        folder.run(&format!("-y -i in.mp4 --audio-codec {codec} --preset ultrafast -o out.mkv"));
        assert_eq!(folder.streams("out.mkv", "codec_name")[1], codec);
        assert!((peaks(&folder, "out.mkv", 1)[0] - 0.125).abs() < 0.02, "{codec}");
    }
    folder.run("-i in.mp4 --audio-codec ac3 --audio-bitrate 224k -o out.mp4");
    assert_eq!(folder.streams("out.mp4", "bit_rate")[1], "224000");
    folder.refuses("-i in.mp4 --audio-codec flac -o a.ts", 2, "MPEG-TS cannot hold FLAC");
    folder.refuses("-i in.mp4 --audio-codec flac --audio-bitrate 1M -o a.mkv", 2, "lossless");
    folder.refuses("-i in.mp4 --audio-codec copy -af volume=2 -o a.mkv", 2, "neither -af");
}

#[test]
fn filters_apply_to_the_cut() {
    let folder = Folder::with_clip();
    let flags = "--start 0.2 --duration 0.6 --audio-codec flac -af volume=4,aresample=8000";
    folder.run(&format!("-i in.mp4 {flags} -o out.mkv"));
    assert!((peaks(&folder, "out.mkv", 1)[0] - 0.5).abs() < 0.03);
    assert_eq!(folder.decode("out.mkv", "-f u8").len(), 4800);
    folder.refuses("-i in.mp4 -af volum=2 -o a.mkv", 2, "No such filter: 'volum'");
    folder.refuses("-i in.mp4 -af volume=loud=2 -o a.mkv", 2, "loud");
}

#[test]
fn endless_filters_and_long_gaps_come_to_an_end() {
    let folder = Folder::new();
    folder.ffmpeg("-f lavfi -i testsrc2=96x64:d=2 -f lavfi -i sine=d=1 -c:a pcm_s16le in.mkv");
    assert_says(&folder.run("-i in.mkv -af apad -o out.mkv"), "after the end of the input");
    let padded = folder.decode("out.mkv", "-ar 8000 -f u8").len();
    assert!((16_000..19_000).contains(&padded), "{padded}");
    folder.ffmpeg("-i in.mkv -af asetpts=PTS+round(T)*9000/TB -c:a pcm_s16le gap.mkv");
    folder.run("-y -i gap.mkv --audio-codec aac -o out.mkv");
    assert!(
        folder.times("out.mkv", "a:0").last() > Some(&9000.0)
            && folder.read("out.mkv").len() < 99_000
    );
    folder.refuses("-i in.mkv -af ametadata=print:file=in.mkv -o null -o a.mkv", 2, "overwrite");
}
