//! The encoders that we know, and our settings in each one's terms.

use anyhow::{Result, bail};
use clap::ValueEnum;
use gst::prelude::*;

use super::{Codec, Encoding, Pace, Preset};
use crate::job::parts;
use crate::job::time::as_f64;

/// How often a live stream has a key frame.
const LIVE_KEY_FRAME_SECONDS: f64 = 1.0;

/// Below this many pixels, software has encoded a clip before hardware has been set up.
const LEAST_HARDWARE_PIXELS: u32 = 1280 * 720;

/// A live frame is split among threads. Up to this size, they take longer to wake than they save.
const MOST_ONE_THREAD_PIXELS: u32 = 640 * 480;

type Properties = Vec<(&'static str, String)>;

struct Encoder {
    factory: &'static str,
    codec: Codec,
    is_hardware: bool,
    properties: fn(&Tuning) -> Properties,
}

/// In order of preference.
const ENCODERS: &[Encoder] = &[
    Encoder { factory: "nvh264enc", codec: Codec::H264, is_hardware: true, properties: nvenc },
    Encoder { factory: "nvh265enc", codec: Codec::Hevc, is_hardware: true, properties: nvenc },
    Encoder { factory: "vah264enc", codec: Codec::H264, is_hardware: true, properties: va },
    Encoder { factory: "vah265enc", codec: Codec::Hevc, is_hardware: true, properties: va },
    Encoder { factory: "x264enc", codec: Codec::H264, is_hardware: false, properties: x264 },
    Encoder { factory: "x265enc", codec: Codec::Hevc, is_hardware: false, properties: x265 },
    Encoder { factory: "vp9enc", codec: Codec::Vp9, is_hardware: false, properties: vp9 },
    Encoder { factory: "av1enc", codec: Codec::Av1, is_hardware: false, properties: av1 },
];

struct Tuning {
    quality: u32,
    /// In kilobits a second; it takes the place of `quality`.
    bitrate: Option<u32>,
    preset: Preset,
    /// The most frames between key frames of a live stream; `None` for a file.
    live_key_interval: Option<u32>,
    pixels: u32,
}

/// The best working encoder of `codec` for this stream, set up.
pub fn choose(
    codec: Codec,
    encoding: &Encoding,
    pace: Pace,
    stream: &gst_video::VideoInfo,
) -> Result<gst::Element> {
    let rate = as_f64(stream.fps());
    let rate = if (1.0..=240.0).contains(&rate) { rate } else { 30.0 };
    let is_live = pace == Pace::Live;
    let tuning = Tuning {
        quality: encoding.quality.unwrap_or(codec.default_quality()),
        bitrate: encoding.kilobits_per_second,
        preset: encoding.preset.unwrap_or(if is_live { Preset::Veryfast } else { Preset::Medium }),
        pixels: stream.width() * stream.height(),
        live_key_interval: is_live.then(|| (rate * LIVE_KEY_FRAME_SECONDS).round() as u32),
    };
    for encoder in ENCODERS.iter().filter(|encoder| encoder.codec == codec) {
        if !encoder.is_hardware {
            return encoder.make(&tuning);
        }
        if suits_hardware(encoding, stream)
            && encoder.make(&tuning).is_ok_and(|trial| encodes(&trial, stream).unwrap_or(false))
        {
            return encoder.make(&tuning);
        }
    }
    bail!("no encoder is known for {}", codec.name())
}

/// A preset and lossless coding are requests for the software encoder.
fn suits_hardware(encoding: &Encoding, stream: &gst_video::VideoInfo) -> bool {
    encoding.hardware
        && encoding.preset.is_none()
        && encoding.quality != Some(0)
        && !stream.is_interlaced()
        && stream.width() * stream.height() >= LEAST_HARDWARE_PIXELS
}

/// Whether an encoder really encodes such frames: a driver may list more than it can do.
fn encodes(encoder: &gst::Element, stream: &gst_video::VideoInfo) -> Result<bool> {
    let format = super::picture::format_for(encoder, stream);
    if super::picture::is_deep(stream)
        != (gst_video::VideoFormatInfo::from_format(format).bits() > 8)
    {
        return Ok(false);
    }
    let caps = gst_video::VideoCapsBuilder::new()
        .format(format)
        .width(stream.width() as i32 & !1)
        .height(stream.height() as i32 & !1);
    let trial = gst::Pipeline::new();
    let source = parts::make_with("videotestsrc", &[("num-buffers", "1"), ("pattern", "black")])?;
    let row =
        [source, parts::caps_filter(&caps.build())?, encoder.clone(), parts::make("fakesink")?];
    parts::add_row(&trial, &row)?;
    let _ = trial.set_state(gst::State::Playing);
    let endings = [gst::MessageType::Eos, gst::MessageType::Error];
    let ending = trial.bus().and_then(|bus| bus.timed_pop_filtered(5.seconds(), &endings));
    trial.set_state(gst::State::Null)?;
    Ok(ending.is_some_and(|message| message.type_() == gst::MessageType::Eos))
}

impl Encoder {
    fn make(&self, tuning: &Tuning) -> Result<gst::Element> {
        let element = parts::make(self.factory)?;
        for (name, value) in (self.properties)(tuning) {
            parts::set(&element, name, &value)?;
        }
        Ok(element)
    }
}

macro_rules! properties {
    ($($name:literal = $value:expr),*) => { vec![$(($name, $value.to_string())),*] };
}

impl Tuning {
    /// What x264enc and x265enc have in common.
    fn preset_and_latency(&self) -> Properties {
        let preset = self.preset.to_possible_value();
        let mut all = properties!["speed-preset" = preset.as_ref().map_or("", |it| it.get_name())];
        if let Some(interval) = self.live_key_interval {
            all.extend(properties!["tune" = "zerolatency", "key-int-max" = interval]);
        }
        all
    }
}

fn x264(tuning: &Tuning) -> Properties {
    let mut all = tuning.preset_and_latency();
    if tuning.live_key_interval.is_some() && tuning.pixels <= MOST_ONE_THREAD_PIXELS {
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

fn x265(tuning: &Tuning) -> Properties {
    let mut all = tuning.preset_and_latency();
    all.extend(properties!["log-level" = "none"]);
    all.extend(match (tuning.bitrate, tuning.quality) {
        (Some(bitrate), _) => properties!["bitrate" = bitrate],
        (None, 0) => properties!["option-string" = "lossless=1"],
        (None, quality) => properties!["option-string" = format!("crf={quality}")],
    });
    all
}

fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get().min(16))
}

fn vp9(tuning: &Tuning) -> Properties {
    const SPEEDS: [u32; 9] = [8, 7, 6, 5, 4, 3, 2, 1, 0];
    let speed = SPEEDS[tuning.preset as usize];
    let deadline = if speed > 5 || tuning.live_key_interval.is_some() { 1 } else { 1_000_000 };
    let mut all = properties![
        "cpu-used" = speed,
        "deadline" = deadline,
        "row-mt" = true,
        "threads" = threads()
    ];
    all.extend(match tuning.bitrate {
        Some(bitrate) => properties!["target-bitrate" = u64::from(bitrate) * 1000],
        // vp9enc has no pure constant quality: this is its constrained one, with no real limit.
        // It would spend that on key frames, but for the least quantizer.
        None => properties![
            "end-usage" = "cq",
            "cq-level" = tuning.quality,
            "min-quantizer" = tuning.quality * 2 / 3,
            "target-bitrate" = 1_000_000_000
        ],
    });
    if let Some(interval) = tuning.live_key_interval {
        all.extend(properties!["lag-in-frames" = 0, "keyframe-max-dist" = interval]);
    }
    all
}

fn av1(tuning: &Tuning) -> Properties {
    const SPEEDS: [u32; 9] = [5, 5, 5, 5, 5, 5, 4, 3, 2];
    let mut all = properties!["cpu-used" = SPEEDS[tuning.preset as usize], "threads" = threads()];
    all.extend(match tuning.bitrate {
        Some(bitrate) => properties!["target-bitrate" = bitrate, "max-quantizer" = 63],
        None => properties![
            "end-usage" = "q",
            "min-quantizer" = tuning.quality,
            "max-quantizer" = tuning.quality
        ],
    });
    if let Some(interval) = tuning.live_key_interval {
        all.extend(properties!["lag-in-frames" = 0, "keyframe-max-dist" = interval]);
    }
    all
}

fn nvenc(tuning: &Tuning) -> Properties {
    let mut all = match tuning.bitrate {
        Some(bitrate) => properties!["rc-mode" = "vbr", "bitrate" = bitrate],
        None => properties!["rc-mode" = "constqp", "qp-const" = tuning.quality],
    };
    if let Some(interval) = tuning.live_key_interval {
        all.extend(properties!["zerolatency" = true, "gop-size" = interval]);
    }
    all
}

fn va(tuning: &Tuning) -> Properties {
    let quality = tuning.quality;
    let mut all = match tuning.bitrate {
        Some(bitrate) => properties!["rate-control" = "vbr", "bitrate" = bitrate],
        None => {
            properties!["rate-control" = "cqp", "qpi" = quality, "qpp" = quality, "qpb" = quality]
        }
    };
    if let Some(interval) = tuning.live_key_interval {
        all.extend(properties!["b-frames" = 0, "key-int-max" = interval]);
    }
    all
}
