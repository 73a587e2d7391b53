//! What FFmpeg finds in a file.

use serde_json::Value;

use super::folder::Folder;

fn seconds(value: &Value) -> Option<f64> {
    value.as_str()?.parse().ok()
}

impl Folder {
    fn list(&self, key: &str, arguments: &str) -> Vec<Value> {
        self.ffprobe(arguments)[key].as_array().cloned().unwrap_or_default()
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
        self.list("streams", &format!("-count_packets -show_streams '{name}'"))
            .iter()
            .map(describe)
            .collect()
    }

    /// Returns the values of `keys` for the first stream, as `streams` does for all.
    pub fn video(&self, name: &str, keys: &str) -> String {
        self.streams(name, keys).swap_remove(0)
    }

    /// The time of each decoded frame of a stream such as `v:0`, or NaN.
    pub fn times(&self, name: &str, stream: &str) -> Vec<f64> {
        let entries = "-show_entries frame=pts_time";
        let frames = self.list("frames", &format!("-select_streams {stream} {entries} '{name}'"));
        frames.iter().map(|it| seconds(&it["pts_time"]).unwrap_or(f64::NAN)).collect()
    }

    pub fn frame_count(&self, name: &str) -> usize {
        self.times(name, "v:0").len()
    }

    /// A digest and a time for each packet.
    pub fn packets(&self, name: &str, stream: &str) -> Vec<(String, f64)> {
        let entries = "-show_data_hash md5 -show_entries packet=data_hash,pts_time";
        let packets = self.list("packets", &format!("-select_streams {stream} {entries} '{name}'"));
        packets
            .iter()
            .map(|it| (it["data_hash"].to_string(), seconds(&it["pts_time"]).unwrap_or(f64::NAN)))
            .collect()
    }

    pub fn audio_digests(&self, name: &str) -> Vec<String> {
        self.packets(name, "a:0").into_iter().map(|(digest, _)| digest).collect()
    }

    /// Decodes every frame once, applies FFmpeg's `filters`, and returns the tightly packed pixels.
    pub fn pixels(&self, name: &str, filters: &str) -> Vec<u8> {
        self.ffmpeg(&format!(
            "-i '{name}' -map 0:v:0 -vsync passthrough -vf '{filters}' -f rawvideo -"
        ))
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
        let samples = self.ffmpeg(&format!("-i '{name}' -map 0:a:0 -ac 1 -ar 48000 -f s8 -"));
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
