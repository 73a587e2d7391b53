//! Hardware encoders. A driver may list more than it can do, so each is tried before it is used.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use gst::prelude::*;
use gst_video::{VideoColorimetry, VideoFormatInfo, VideoInfo};

use super::encoders::{Tuning, properties};
use super::{Codec, Encoding, Pace, picture};
use crate::av::Options;
use crate::job::{bus, parts};

/// Below this many pixels, software has encoded a clip before hardware has been set up.
const MIN_PIXELS: u32 = 1280 * 720;

const TRIAL_TIMEOUT: Duration = Duration::from_secs(5);

/// The starts of the elements' names, in order of preference. `vaapi` is an older plugin than `va`.
const FAMILIES: [&str; 3] = ["nv", "va", "v4l2"];

/// The first hardware encoder that works for this stream, set up.
pub fn choose(
    codec: Codec,
    encoding: &Encoding,
    tuning: &Tuning,
    video: &VideoInfo,
) -> Option<gst::Element> {
    // A preset and lossless coding are requests for the software encoder.
    let is_wanted = encoding.preset.is_none()
        && encoding.quality != Some(0)
        && !video.is_interlaced()
        && video.width() * video.height() >= MIN_PIXELS;
    let mut working =
        candidates(codec).into_iter().filter(|it| is_wanted && try_out(it, tuning, video).is_ok());
    make(&working.next()?, tuning).ok()
}

/// Each hardware encoder that is installed, and why it cannot encode ordinary 720p video.
pub fn trials() -> Result<Vec<(String, Result<()>)>> {
    let video = VideoInfo::builder(gst_video::VideoFormat::I420, 1280, 720).fps(30).build()?;
    let of_codec = |codec| {
        let (tuning, video) =
            (Tuning::new(codec, &Encoding::default(), Pace::File, &video), &video);
        candidates(codec).into_iter().map(move |name| {
            let outcome = try_out(&name, &tuning, video);
            (name, outcome)
        })
    };
    Ok([Codec::H264, Codec::Hevc, Codec::Av1].into_iter().flat_map(of_codec).collect())
}

fn candidates(codec: Codec) -> Vec<String> {
    let word = match codec {
        Codec::H264 => "h264",
        Codec::Hevc => "h265",
        Codec::Av1 => "av1",
        _ => return Vec::new(),
    };
    let kind = gst::ElementFactoryType::VIDEO_ENCODER;
    let all = gst::ElementFactory::factories_with_type(kind, gst::Rank::NONE).into_iter();
    let family = |name: &String| FAMILIES.iter().position(|family| name.starts_with(family));
    let mut names: Vec<String> =
        all.filter(|it| it.klass().contains("Hardware")).map(|it| it.name().into()).collect();
    names
        .retain(|name| name.contains(word) && family(name).is_some() && !name.starts_with("vaapi"));
    // The first GPU's ordinary encoder has the shortest name.
    names.sort_by_key(|name| (family(name), name.len(), name.clone()));
    names
}

fn try_out(name: &str, tuning: &Tuning, video: &VideoInfo) -> Result<()> {
    let encoder = make(name, tuning)?;
    let format = picture::format_for(&encoder, video);
    ensure!(
        picture::is_deep(video) == (VideoFormatInfo::from_format(format).bits() > 8),
        "it cannot keep the depth"
    );
    // Up to GStreamer 1.28 at least, VA's encoders write no colour tags, and players assume these.
    let is_assumed = "bt709".parse::<VideoColorimetry>().is_ok_and(|it| it == video.colorimetry());
    ensure!(name.starts_with("nv") || is_assumed, "it writes no colour tags");
    let caps = gst_video::VideoCapsBuilder::new().format(format);
    let caps = caps.width(video.width() as i32 & !1).height(video.height() as i32 & !1);
    let source = parts::make_with("videotestsrc", &[("num-buffers", "1"), ("pattern", "black")])?;
    let trial = gst::Pipeline::new();
    parts::add_row(
        &trial,
        &[source, parts::caps_filter(&caps.build())?, encoder, parts::make("fakesink")?],
    )?;
    let outcome = bus::set_state(&trial, gst::State::Playing)
        .and_then(|()| bus::wait_for_end(&trial, TRIAL_TIMEOUT));
    bus::shut_down(&trial);
    outcome
}

/// The properties differ among elements and versions, so every known spelling is given.
fn make(name: &str, tuning: &Tuning) -> Result<gst::Element> {
    let (is_live, quality) = (tuning.live_key_interval.is_some(), tuning.quality);
    // AV1's quantizer goes up to 255, and our quality to 63.
    let quantizer = if name.contains("av1") { quality * 4 } else { quality };
    // VA's variable rate peaks at 1.5 times its target, which a link may not carry.
    let mode = if is_live { "cbr" } else { "vbr" };
    let mut all: Options = match tuning.bitrate {
        None if name.starts_with("v4l2") => {
            bail!("it has no constant quality, so it needs --bitrate")
        }
        Some(bitrate) if name.starts_with("v4l2") => {
            let interval = tuning.live_key_interval.unwrap_or(60);
            let bits = bitrate * 1000;
            properties![
                "extra-controls" =
                    format!("controls,video_bitrate={bits},h264_i_frame_period={interval}")
            ]
        }
        Some(bitrate) => properties!["rc-mode" = mode, "rate-control" = mode, "bitrate" = bitrate],
        None => {
            let names = "qp-const qp-const-i qp-const-p qp-const-b qp-i qp-p qp-b qpi qpp qpb qp";
            let quantizers = names.split(' ').map(|name| (name, quantizer.to_string()));
            quantizers.chain(properties!["rc-mode" = "constqp", "rate-control" = "cqp"]).collect()
        }
    };
    if let Some(interval) = tuning.live_key_interval {
        all.extend(properties!["zerolatency" = true, "zero-reorder-delay" = true, "b-frames" = 0]);
        all.extend(properties!["gop-size" = interval, "key-int-max" = interval]);
    }
    let element = parts::make(name)?;
    parts::set_known(&element, &all)?;
    Ok(element)
}
