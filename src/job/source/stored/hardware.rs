//! Decoding a stored track with one of GStreamer's hardware decoders.

use std::collections::HashSet;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, bail};
use gst::prelude::*;

use crate::av::{Decoded, Packet, Track};
use crate::element::propose_pool;
use crate::job::endpoint::FileFormat;
use crate::job::feed::{self, Feed};
use crate::job::stream::Stream;
use crate::job::time::{Nanos, SECOND, as_f64, clock_time, nanos};
use crate::job::{Output, bus, parts};

/// GStreamer's timestamps cannot be negative, so they are this much later than the track's.
const OFFSET: Nanos = 1000 * 3600 * SECOND;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);

pub struct HardwareDecoder {
    pub name: String,
    pipeline: gst::Pipeline,
    feed: Feed,
    caps: gst::Caps,
    frames: mpsc::Receiver<gst::Sample>,
    /// The times of the frames that an edit list hides.
    hidden: HashSet<Nanos>,
}

impl HardwareDecoder {
    /// Returns `None` unless a decoder is installed that should finish sooner than software.
    pub fn open(track: &Track, duration: Option<Nanos>, stream: &Stream) -> Result<Option<Self>> {
        // Hardware gives other pixel formats than software does, and `.raw` does not say which.
        let has_raw = stream.job.outputs().any(|it| matches!(it, Output::File(_, FileFormat::Raw)));
        let is_wanted =
            stream.job.hardware && stream.is_repeatable() && !has_raw && is_faster(track, duration);
        let Some(caps) = caps_of(track).filter(|_| is_wanted) else { return Ok(None) };
        let mut kind = caps.clone();
        kind.make_mut().iter_mut().for_each(|it| it.remove_fields(["stream-format", "alignment"]));
        let wanted = gst::ElementFactoryType::DECODER | gst::ElementFactoryType::HARDWARE;
        let all = gst::ElementFactory::factories_with_type(wanted, gst::Rank::NONE);
        let usable = all
            .into_iter()
            .filter(|it| it.klass().contains("Hardware") && it.can_sink_any_caps(&kind));
        let Some(factory) = usable.max_by_key(|it| it.rank()) else { return Ok(None) };
        // From here on, any failure starts the job again in software.
        stream.uses_hardware.store(true, std::sync::atomic::Ordering::Relaxed);
        let (decoded, frames) = mpsc::channel();
        let sink = feed::tap(&feed::raw_video(), move |_, sample| {
            decoded
                .send(sample.clone())
                .map(|()| gst::FlowSuccess::Ok)
                .map_err(|_| gst::FlowError::Flushing)
        })?;
        let device = stream.job.filtering.open_device()?;
        parts::pad(&sink, "sink")?.add_probe(
            gst::PadProbeType::QUERY_DOWNSTREAM,
            move |_, probed| {
                match probed.query_mut().map(|query| query.view_mut()) {
                    // The decoder then downloads into the memory that the device reads fastest.
                    Some(gst::QueryViewMut::Allocation(query)) => {
                        propose_pool(query, None, device.clone(), 0)
                            .map_or(gst::PadProbeReturn::Ok, |()| gst::PadProbeReturn::Handled)
                    }
                    _ => gst::PadProbeReturn::Ok,
                }
            },
        );
        let row: Vec<_> =
            parts::parser_for(&caps).into_iter().chain([factory.create().build()?, sink]).collect();
        let pipeline = gst::Pipeline::new();
        parts::add_row(&pipeline, &row)?;
        let feed = Feed::new(&row[0], gst::ClockTime::ZERO)?;
        let decoder = Self {
            name: factory.name().into(),
            pipeline,
            feed,
            caps,
            frames,
            hidden: HashSet::new(),
        };
        bus::set_state(&decoder.pipeline, gst::State::Playing)?;
        Ok(Some(decoder))
    }

    /// Forgets the packets so far, after a seek.
    pub fn flush(&mut self) {
        self.feed.flush();
        self.frames.try_iter().for_each(drop);
    }

    /// Decodes a packet, or the end, and returns the frames that are ready.
    pub fn decode(&mut self, packet: Option<&Packet>) -> Result<Vec<Decoded>> {
        if let Some(packet) = packet {
            self.hidden.extend(packet.pts.filter(|_| packet.is_hidden));
            let mut buffer = gst::Buffer::from_slice(packet.data.clone());
            buffer.make_mut().set_pts(packet.pts.map(|pts| clock_time(pts + OFFSET)));
            buffer.make_mut().set_dts(packet.dts.map(|dts| clock_time(dts + OFFSET)));
            let pushed = self.feed.push(buffer, &self.caps);
            bus::check_bus(&self.pipeline)?;
            if pushed.is_err() {
                bail!("{} has stopped", self.name);
            }
        } else {
            self.feed.end();
            bus::wait_for_end(&self.pipeline, DRAIN_TIMEOUT)?;
        }
        let decoded = self.frames.try_iter().filter_map(|sample| {
            let (buffer, caps) = sample.buffer_owned().zip(sample.caps_owned())?;
            let time = buffer.pts().map(|pts| nanos(pts) - OFFSET);
            let is_hidden = time.is_some_and(|time| self.hidden.remove(&time));
            (!is_hidden).then_some(Decoded { buffer, caps, time, extra_fields: 0 })
        });
        Ok(decoded.collect())
    }
}

impl Drop for HardwareDecoder {
    fn drop(&mut self) {
        bus::shut_down(&self.pipeline);
    }
}

/// The figures are from 2160p H.264 on NVDEC and on Xeon cores.
fn is_faster(track: &Track, duration: Option<Nanos>) -> bool {
    const SET_UP_SECONDS: f64 = 2.5;
    const HARDWARE_PIXELS_A_SECOND: f64 = 1.5e9;
    const CORE_PIXELS_A_SECOND: f64 = 0.2e9;
    let ((width, height), seconds) = (track.size(), duration.unwrap_or(0) as f64 / SECOND as f64);
    let pixels = f64::from(width) * f64::from(height) * seconds * track.rate.map_or(0.0, as_f64);
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    SET_UP_SECONDS + pixels / HARDWARE_PIXELS_A_SECOND < pixels / (cores * CORE_PIXELS_A_SECOND)
}

fn caps_of(track: &Track) -> Option<gst::Caps> {
    let (header, (width, height)) = (track.extradata(), track.size());
    // MP4's configuration record starts with its version, and a byte stream with zeros.
    let is_framed = header.first() == Some(&1);
    let text = match track.codec().as_str() {
        _ if track.tag("alpha_mode").is_some() => return None,
        "h264" if is_framed => "video/x-h264, alignment=au, stream-format=avc",
        "hevc" if is_framed => "video/x-h265, alignment=au, stream-format=hvc1",
        "h264" => "video/x-h264, alignment=au, stream-format=byte-stream",
        "hevc" => "video/x-h265, alignment=au, stream-format=byte-stream",
        "vp8" => "video/x-vp8",
        "vp9" => "video/x-vp9",
        "av1" => "video/x-av1, alignment=tu, stream-format=obu-stream",
        "mpeg2video" => "video/mpeg, mpegversion=2, systemstream=false",
        "mjpeg" => "image/jpeg",
        _ => return None,
    };
    let mut caps: gst::Caps = text.parse().ok()?;
    let fields = caps.make_mut().structure_mut(0)?;
    fields.set("width", width);
    fields.set("height", height);
    fields.set_if("codec_data", gst::Buffer::from_slice(header.to_vec()), is_framed);
    Some(caps)
}
