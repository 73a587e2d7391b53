//! Turning what one of GStreamer's encoders gives into packets for libavformat.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use gst::prelude::*;

use crate::av::{self, Packet, Track};
use crate::job::time::{Nanos, nanos, running_time};
use crate::job::{feed, parts};

/// Each codec's name in FFmpeg, and the caps in which its muxers want it.
const CODECS: [(&str, &str); 10] = [
    ("h264", "video/x-h264, stream-format=byte-stream, alignment=au"),
    ("hevc", "video/x-h265, stream-format=byte-stream, alignment=au"),
    ("av1", "video/x-av1, stream-format=obu-stream, alignment=tu"),
    ("vp8", "video/x-vp8"),
    ("vp9", "video/x-vp9"),
    ("theora", "video/x-theora"),
    ("mpeg2video", "video/mpeg, mpegversion=2"),
    ("dirac", "video/x-dirac"),
    ("mjpeg", "image/jpeg"),
    ("png", "image/png"),
];

/// FFmpeg's name for what an encoder makes, and the caps to ask of it.
pub fn codec_of(encoder: &gst::Element) -> Result<(String, gst::Caps)> {
    let (name, made) =
        (parts::factory_name(encoder), parts::pad(encoder, "src")?.pad_template_caps());
    if let Some(codec) = name.strip_prefix("avenc_").and_then(av::encoders_codec) {
        return Ok((codec, made));
    }
    let known =
        CODECS.iter().filter_map(|(codec, caps)| Some((codec.to_string(), caps.parse().ok()?)));
    let kind = |caps: &gst::Caps| caps.structure(0).map(|fields| fields.name().to_owned());
    known
        .into_iter()
        .find(|(_, caps)| kind(caps) == kind(&made))
        .with_context(|| format!("what {name} makes is not known"))
}

/// The running times of the frames that an encoder has been given.
#[derive(Default)]
pub struct FrameTimes {
    first: Option<Nanos>,
    latest: Nanos,
    /// How long each frame in the encoder lasts. A parser after it would say that all last as long.
    durations: BTreeMap<Nanos, Nanos>,
}

impl FrameTimes {
    pub fn of(encoder: &gst::Element) -> Result<Arc<Mutex<Self>>> {
        /// No encoder holds this many frames, but some drop frames.
        const MAX_FRAMES: usize = 1000;
        let times = Arc::new(Mutex::new(Self::default()));
        let known = times.clone();
        feed::watch_frames(encoder, move |time, frame| {
            let Self { first, latest, durations } = &mut *parts::lock(&known);
            (*first, *latest) = (first.or(Some(time)), time);
            durations.extend(frame.duration().map(|duration| (time, nanos(duration))));
            if durations.len() > MAX_FRAMES {
                durations.pop_first();
            }
        })?;
        // An encoder starts decoding early by the time of its first few frames. Given fewer, x265
        // takes that time from uninitialized memory, and a parser would move the frames by it.
        let known = times.clone();
        parts::pad(encoder, "src")?.add_probe(gst::PadProbeType::BUFFER, move |_, probed| {
            let Self { first, latest, .. } = *parts::lock(&known);
            if let Some(packet) = probed.buffer_mut()
                && let Some((pts, dts)) = packet.pts().zip(packet.dts())
                && (dts > pts || nanos(pts - dts) > 2 * (latest - first.unwrap_or(0)))
            {
                packet.make_mut().set_dts(pts);
            }
            gst::PadProbeReturn::Ok
        });
        Ok(times)
    }
}

/// Returns `None` for a header that is no frame.
pub fn packet_of(sample: &gst::Sample, times: &mut FrameTimes) -> Result<Option<Packet>> {
    let (buffer, segment) = sample.buffer().zip(sample.segment()).context("a frame has no time")?;
    let has_stream_header =
        sample.caps().and_then(|it| it.structure(0)).is_some_and(|it| it.has_field("streamheader"));
    if buffer.size() == 0
        || (has_stream_header && buffer.flags().contains(gst::BufferFlags::HEADER))
    {
        return Ok(None);
    }
    let pts = running_time(segment, buffer.pts());
    let own = pts.and_then(|pts| times.durations.remove(&pts));
    Ok(Some(Packet {
        pts,
        dts: running_time(segment, buffer.dts()).or(pts),
        duration: own.or(buffer.duration().map(nanos)).unwrap_or(0),
        is_key: !buffer.flags().contains(gst::BufferFlags::DELTA_UNIT),
        data: buffer.map_readable()?.to_vec(),
        ..Packet::default()
    }))
}

/// The track of an encoder that has given its first packet.
pub fn track_of(encoder: &gst::Element, codec: &str, first: &Packet) -> Result<Track> {
    let caps = |pad| parts::pad(encoder, pad)?.current_caps().context("the encoder has no format");
    let made = caps("src")?;
    let bytes = |value: &gst::glib::Value| {
        Some(value.get::<gst::Buffer>().ok()?.map_readable().ok()?.to_vec())
    };
    let field = |name| made.structure(0)?.value(name).ok();
    let header = match codec {
        "h264" | "hevc" => Some(parameter_sets(&first.data, codec == "hevc").to_vec()),
        // The muxers pick the sequence header out of it.
        "av1" => Some(first.data.clone()),
        "theora" => {
            field("streamheader").and_then(|it| it.get::<gst::ArrayRef>().ok()).map(|headers| {
                let framed = |header: Vec<u8>| {
                    [(header.len() as u16).to_be_bytes().to_vec(), header].concat()
                };
                headers.iter().filter_map(|header| bytes(header)).flat_map(framed).collect()
            })
        }
        _ => field("codec_data").and_then(|it| bytes(it)),
    };
    Track::video(codec, &header.unwrap_or_default(), &caps("sink")?)
}

/// What comes before the first slice of a key frame, in a byte stream.
fn parameter_sets(frame: &[u8], is_hevc: bool) -> &[u8] {
    let is_slice = |header: u8| if is_hevc { header >> 1 & 63 < 32 } else { header & 31 <= 5 };
    let slice = frame.windows(4).position(|unit| unit[..3] == [0, 0, 1] && is_slice(unit[3]));
    let sets = &frame[..slice.unwrap_or(0)];
    sets.strip_suffix(&[0]).unwrap_or(sets)
}
