//! Choosing decoders.

use anyhow::{Context, Result, anyhow};
use gst::prelude::*;

use super::media::Media;
use super::track::{Track, codec_name};
use crate::job::endpoint::FileFormat;
use crate::job::time::as_f64;
use crate::job::{Job, Output, parts};

/// Whether a hardware decoder is likely to finish sooner than a software one. The figures are from
/// 2160p H.264 on NVDEC and on Xeon cores.
pub fn is_faster_in_hardware(media: &Media) -> bool {
    const SET_UP_SECONDS: f64 = 2.5;
    const HARDWARE_PIXELS_A_SECOND: f64 = 1.5e9;
    const CORE_PIXELS_A_SECOND: f64 = 0.2e9;
    let side = |name| f64::from(media.video.field::<i32>(name).unwrap_or(0));
    let rate = as_f64(media.pacing.rate);
    let frames = media.duration.map_or(0.0, |duration| duration.seconds_f64() * rate);
    let pixels = side("width") * side("height") * frames;
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    SET_UP_SECONDS + pixels / HARDWARE_PIXELS_A_SECOND < pixels / (cores * CORE_PIXELS_A_SECOND)
}

/// Hardware gives other pixel formats than software does, and `.raw` does not say which it holds.
pub fn tolerates_hardware(job: &Job) -> bool {
    job.hardware_decoding
        && !job.outputs.iter().any(|it| matches!(it, Output::File(_, FileFormat::Raw)))
}

/// The best decoder of a track; `None` if it needs none.
pub fn decoder_for(track: &Track, wants_hardware: bool) -> Result<Option<gst::Element>> {
    if track.media_type().ends_with("/x-raw") {
        return Ok(None);
    }
    let caps = track.caps.as_ref().context("a track has no format")?;
    let is_hardware = |factory: &gst::ElementFactory| factory.klass().contains("Hardware");
    let all =
        gst::ElementFactory::factories_with_type(gst::ElementFactoryType::DECODER, gst::Rank::NONE);
    let is_usable = |factory: &gst::ElementFactory| match is_hardware(factory) {
        true => wants_hardware && factory.can_sink_any_caps(&any_framing(caps)),
        false => factory.rank() > gst::Rank::NONE && factory.can_sink_all_caps(caps),
    };
    let mut usable: Vec<_> = all.into_iter().filter(is_usable).collect();
    usable.sort_by_key(|factory| std::cmp::Reverse((is_hardware(factory), factory.rank())));
    let decoder = usable.iter().find_map(|factory| factory.create().build().ok());
    decoder.map(Some).ok_or_else(|| missing_decoder(caps))
}

pub fn missing_decoder(caps: &gst::Caps) -> anyhow::Error {
    let likely = if caps.iter().any(|it| it.name() == "video/x-av1") { "av1dec" } else { "avdec_" };
    anyhow!("no decoder for {} is installed. {}", codec_name(caps), parts::install_hint(likely))
}

fn any_framing(caps: &gst::Caps) -> gst::Caps {
    let mut caps = caps.clone();
    caps.make_mut().iter_mut().for_each(|it| it.remove_fields(["stream-format", "alignment"]));
    caps
}

/// The elements that decode the video into system memory.
pub fn video_row(track: &Track, decoder: gst::Element) -> Result<Vec<gst::Element>> {
    let takes_track = parts::pad(&decoder, "sink")?.pad_template_caps();
    let mut row = Vec::new();
    if !track.caps.as_ref().is_some_and(|caps| caps.is_subset(&takes_track)) {
        row.push(parts::make(&format!(
            "{}parse",
            track.media_type().trim_start_matches("video/x-")
        ))?);
    }
    if matches!(parts::factory_name(&decoder).as_str(), "avdec_h264" | "avdec_h265") {
        // Told nothing, these report the bitstream's colour tags, which outrank the container's.
        parts::edit_caps(&parts::pad(&decoder, "sink")?, |caps| {
            caps.make_mut().iter_mut().for_each(|it| it.remove_field("colorimetry"));
        });
    }
    hide_early_frames(&parts::pad(&decoder, "sink")?);
    row.extend([decoder, parts::caps_filter(&gst::Caps::new_empty_simple("video/x-raw"))?]);
    Ok(row)
}

/// A decoder would show the frame that an edit list's start falls within, which FFmpeg and the
/// phones that make such lists count as cut away.
fn hide_early_frames(packets: &gst::Pad) {
    packets.add_probe(gst::PadProbeType::BUFFER, |pad, probed| {
        const ROUNDING: gst::ClockTime = gst::ClockTime::MSECOND;
        let segment = pad.sticky_event::<gst::event::Segment>(0);
        let start = segment.and_then(|it| it.segment().downcast_ref::<gst::ClockTime>()?.start());
        if let Some(packet) = probed.buffer_mut()
            && packet.pts().zip(start).is_some_and(|(time, start)| time + ROUNDING < start)
        {
            packet.make_mut().set_duration(gst::ClockTime::NSECOND);
        }
        gst::PadProbeReturn::Ok
    });
}
