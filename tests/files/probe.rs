//! What FFmpeg finds in a file.

use serde_json::Value;

use super::folder::Folder;

fn seconds(value: &Value) -> Option<f64> {
    value.as_str()?.parse().ok()
}

fn list<'a>(probe: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    probe[key].as_array().unwrap_or_else(|| panic!("no {key} in {probe}")).iter()
}

impl Folder {
    /// Asks for the streams, frames and packets together, so that one run of ffprobe answers every
    /// question about a file.
    fn probe(&self, name: &str) -> Value {
        let entries = "frame=stream_index,pts_time:packet=stream_index,pts_time,data_hash";
        let options = "-count_packets -show_streams -show_data_hash md5 -show_entries";
        self.ffprobe(name, &format!("{options} {entries}"))
    }

    /// Returns each `frame` or each `packet` of a stream such as `a:1`, the second audio stream.
    fn items(&self, name: &str, stream: &str, kind: &str) -> Vec<Value> {
        let probe = self.probe(name);
        let (codec_type, number) = match stream.split_once(':') {
            Some(("v", number)) => ("video", number),
            Some(("a", number)) => ("audio", number),
            _ => panic!("{stream} names no video or audio stream"),
        };
        let mut streams = list(&probe, "streams").filter(|it| it["codec_type"] == codec_type);
        let Some(stream) = streams.nth(number.parse().unwrap()) else { return Vec::new() };
        list(&probe, "packets_and_frames")
            .filter(|it| it["type"] == kind && it["stream_index"] == stream["index"])
            .cloned()
            .collect()
    }

    /// For each stream, the values of some keys, such as `codec_name` or `tags/language`.
    pub fn streams(&self, name: &str, keys: &str) -> Vec<String> {
        let describe = |stream: &Value| {
            let value = |key| match stream.pointer(&format!("/{key}")) {
                Some(Value::String(text)) => text.clone(),
                other => other.map_or("-".into(), Value::to_string),
            };
            keys.split(' ').map(value).collect::<Vec<_>>().join(" ")
        };
        list(&self.probe(name), "streams").map(describe).collect()
    }

    /// Returns the values of `keys` for the first stream, as `streams` does for all.
    pub fn video(&self, name: &str, keys: &str) -> String {
        self.streams(name, keys).swap_remove(0)
    }

    /// The time of each decoded frame of a stream such as `v:0`, or NaN.
    pub fn times(&self, name: &str, stream: &str) -> Vec<f64> {
        let frames = self.items(name, stream, "frame");
        frames.iter().map(|it| seconds(&it["pts_time"]).unwrap_or(f64::NAN)).collect()
    }

    pub fn frame_count(&self, name: &str) -> usize {
        self.times(name, "v:0").len()
    }

    /// A digest and a time for each packet.
    pub fn packets(&self, name: &str, stream: &str) -> Vec<(String, f64)> {
        self.items(name, stream, "packet")
            .iter()
            .map(|it| (it["data_hash"].to_string(), seconds(&it["pts_time"]).unwrap_or(f64::NAN)))
            .collect()
    }

    pub fn audio_digests(&self, name: &str) -> Vec<String> {
        self.packets(name, "a:0").into_iter().map(|(digest, _)| digest).collect()
    }

    /// Decodes every frame once, applies FFmpeg's `filters`, and returns the tightly packed pixels.
    pub fn pixels(&self, name: &str, filters: &str) -> Vec<u8> {
        self.decode(name, &format!("-map 0:v:0 -vsync passthrough -vf '{filters}' -f rawvideo"))
    }

    /// Checks that two files show the same pictures, to within an encoder's loss.
    #[track_caller]
    pub fn assert_alike(&self, output: &str, input: &str, filters: &str) {
        let difference =
            mean_difference(&self.pixels(output, filters), &self.pixels(input, filters));
        assert!(difference < 4.0, "{output} differs from {input} by {difference:.1} levels");
    }

    /// Returns the seconds from the first white frame to the first loud sample.
    pub fn beep_after_flash(&self, name: &str) -> f64 {
        let flash = self.pixels(name, "scale=1:1,format=gray").iter().position(|&it| it > 128);
        let samples = self.decode(name, "-map 0:a:0 -ac 1 -ar 48000 -f s8");
        let beep = samples.iter().position(|&it| (it as i8).unsigned_abs() > 20).expect("a beep");
        self.times(name, "a:0")[0] + beep as f64 / 48000.0
            - self.times(name, "v:0")[flash.expect("a flash")]
    }
}

#[track_caller]
pub fn mean_difference(one: &[u8], other: &[u8]) -> f64 {
    assert_eq!(one.len(), other.len(), "the sizes or the numbers of frames differ");
    assert!(!one.is_empty());
    one.iter().zip(other).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / one.len() as f64
}

/// Compares each frame's timestamp relative to the first. Input frames without one are skipped.
#[track_caller]
pub fn assert_same_times(output: &[f64], input: &[f64]) {
    assert_eq!(output.len(), input.len(), "the numbers of frames differ");
    assert!(output.is_sorted_by(|a, b| a < b), "the times do not rise: {output:?}");
    for (number, (ours, theirs)) in output.iter().zip(input).enumerate() {
        let error = (ours - output[0]) - (theirs - input[0]);
        assert!(error.is_nan() || error.abs() <= 0.001_01, "frame {number} is off by {error} s");
    }
}
