//! The software encoders, and our settings in each one's terms.
//!
//! H.264 and HEVC are GStreamer's. Its other encoders lose depth or colour tags, up to 1.28 at
//! least, so the rest are libavcodec's.

use anyhow::Result;
use clap::ValueEnum;
use gst_video::{VideoFormat, VideoInfo};

use super::{Codec, Encoding, Pace, Preset, picture};
use crate::av::Options;
use crate::job::parts;
use crate::job::time::as_f64;

/// How often a live stream has a key frame.
const LIVE_KEY_FRAME_SECONDS: f64 = 1.0;

/// A live frame is split among threads. Up to this size, they take longer to wake than they save.
const MAX_ONE_THREAD_PIXELS: u32 = 640 * 480;

/// The most frames between the key frames of a file.
pub fn key_interval(codec: Codec) -> u32 {
    if matches!(codec, Codec::H264 | Codec::Hevc) { 250 } else { 128 }
}

pub enum Encoder {
    Element(gst::Element),
    Library { name: &'static str, format: VideoFormat, options: Options },
}

pub struct Tuning {
    pub quality: u32,
    /// In kilobits a second; it takes the place of `quality`.
    pub bitrate: Option<u32>,
    preset: Preset,
    /// The most frames between key frames of a live stream; `None` for a file.
    pub live_key_interval: Option<u32>,
    key_interval: u32,
    pixels: u32,
}

macro_rules! properties {
    ($($name:literal = $value:expr),*) => { vec![$(($name, $value.to_string())),*] };
}
pub(super) use properties;

pub fn choose(codec: Codec, tuning: &Tuning, video: &VideoInfo) -> Result<Encoder> {
    use VideoFormat::*;
    let (format, is_deep) = (video.format_info(), picture::is_deep(video));
    let is_444 = !video.is_gray() && format.w_sub()[1] == 0;
    let level = tuning.quality as usize;
    let element = |name, properties: Options| {
        let element = parts::make(name)?;
        parts::set_known(&element, &properties).map(|()| Encoder::Element(element))
    };
    let (name, format, mut options) = match codec {
        Codec::H264 => return element("x264enc", x264(tuning)),
        Codec::Hevc => return element("x265enc", x265(tuning)),
        Codec::Vp9 => ("libvpx-vp9", if is_deep { I42010le } else { I420 }, vp9(tuning)),
        Codec::Av1 => ("libaom-av1", if is_deep { I42010le } else { I420 }, av1(tuning)),
        Codec::Prores if video.has_alpha() => ("prores", A44410le, properties!["profile" = 4]),
        Codec::Prores if is_444 && level == 0 => ("prores", Y44410le, properties!["profile" = 4]),
        Codec::Prores => ("prores", I42210le, properties!["profile" = 3 - level]),
        Codec::Dnxhr if is_444 && level == 0 => {
            ("dnxhd", Y44410le, properties!["profile" = "dnxhr_444"])
        }
        Codec::Dnxhr if is_deep && level == 0 => {
            ("dnxhd", I42210le, properties!["profile" = "dnxhr_hqx"])
        }
        Codec::Dnxhr => {
            ("dnxhd", Y42b, properties!["profile" = ["dnxhr_hq", "dnxhr_sq", "dnxhr_lb"][level]])
        }
        Codec::Ffv1 => {
            let planar = match video.format() {
                Yv12 | Nv12 | Nv21 => I420,
                Yuy2 | Uyvy => Y42b,
                P01010le => I42010le,
                _ if video.is_rgb() && !is_deep && video.has_alpha() => Bgra,
                _ if video.is_rgb() && !is_deep => Bgrx,
                own => own,
            };
            // Version 3 has checksums, and each frame is a key frame, as archives want it.
            ("ffv1", planar, properties!["level" = 3, "g" = 1])
        }
    };
    options.extend(properties!["threads" = "auto"]);
    Ok(Encoder::Library { name, format, options })
}

impl Tuning {
    pub fn new(codec: Codec, encoding: &Encoding, pace: Pace, video: &VideoInfo) -> Self {
        let rate = Some(as_f64(video.fps())).filter(|rate| (1.0..=240.0).contains(rate));
        let is_live = pace == Pace::Live;
        let live_key_interval =
            is_live.then(|| (rate.unwrap_or(30.0) * LIVE_KEY_FRAME_SECONDS).round() as u32);
        Self {
            quality: encoding.quality.unwrap_or(codec.default_quality()),
            bitrate: encoding.kilobits_per_second,
            preset: encoding.preset.unwrap_or(if is_live {
                Preset::Veryfast
            } else {
                Preset::Medium
            }),
            pixels: video.width() * video.height(),
            live_key_interval,
            key_interval: live_key_interval.unwrap_or(key_interval(codec)),
        }
    }

    /// What libvpx and libaom have in common.
    fn rate_and_latency(&self) -> Options {
        let mut all = match self.bitrate {
            Some(bitrate) => properties!["b" = u64::from(bitrate) * 1000],
            None => properties!["b" = 0, "crf" = self.quality],
        };
        all.extend(properties!["row-mt" = 1, "g" = self.key_interval]);
        all.extend(self.live_key_interval.map(|_| ("lag-in-frames", "0".into())));
        all
    }

    /// What x264enc and x265enc have in common.
    fn preset_and_latency(&self) -> Options {
        let preset = self.preset.to_possible_value();
        let mut all = properties!["speed-preset" = preset.as_ref().map_or("", |it| it.get_name())];
        all.extend(properties!["key-int-max" = self.key_interval]);
        all.extend(self.live_key_interval.map(|_| ("tune", "zerolatency".into())));
        all
    }
}

fn x264(tuning: &Tuning) -> Options {
    let mut all = tuning.preset_and_latency();
    if tuning.live_key_interval.is_some() && tuning.pixels <= MAX_ONE_THREAD_PIXELS {
        all.extend(properties!["threads" = 1]);
    }
    all.extend(match tuning.bitrate {
        Some(bitrate) => properties!["bitrate" = bitrate, "vbv-buf-capacity" = 2000],
        // With a buffer, x264enc would cap constant quality at its default of 2 Mbit/s.
        None => properties![
            "pass" = "qual",
            "quantizer" = tuning.quality.min(50),
            "vbv-buf-capacity" = 0
        ],
    });
    all
}

fn x265(tuning: &Tuning) -> Options {
    let mut all = tuning.preset_and_latency();
    all.extend(properties!["log-level" = "none"]);
    all.extend(match (tuning.bitrate, tuning.quality) {
        (Some(bitrate), _) => properties!["bitrate" = bitrate],
        (None, 0) => properties!["option-string" = "lossless=1"],
        (None, quality) => properties!["option-string" = format!("crf={quality}")],
    });
    all
}

fn vp9(tuning: &Tuning) -> Options {
    let speed = Preset::Veryslow as u32 - tuning.preset as u32;
    let deadline =
        if speed > 5 || tuning.live_key_interval.is_some() { "realtime" } else { "good" };
    [tuning.rate_and_latency(), properties!["cpu-used" = speed, "deadline" = deadline]].concat()
}

fn av1(tuning: &Tuning) -> Options {
    const SPEEDS: [u32; 9] = [8, 8, 7, 6, 6, 5, 4, 3, 2];
    let usage = if tuning.live_key_interval.is_some() { "realtime" } else { "good" };
    let own = properties!["cpu-used" = SPEEDS[tuning.preset as usize], "usage" = usage];
    [tuning.rate_and_latency(), own].concat()
}
