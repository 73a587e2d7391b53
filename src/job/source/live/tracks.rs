//! Decoding a source's chosen video track and its chosen audio track into their sinks.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use gst::prelude::*;

use super::hardware;
use super::reception::Reception;
use crate::av::Packet;
use crate::element::propose_pool;
use crate::job::sink::soundtrack;
use crate::job::source::{Audience, check_track_number};
use crate::job::stream::Frame;
use crate::job::time::{Nanos, nanos, running_time};
use crate::job::{faults, feed, parts};

/// Names the decoder of an RTSP session's audio, whose failure the picture outlives.
pub const AUDIO_DECODER: &str = "audio-decoder";

pub struct Tracks {
    reception: Arc<Reception>,
    pub video_sink: gst::Element,
    /// The number of the audio track to decode.
    wanted_audio: Option<usize>,
    /// The first of the elements that bring audio to its sink, once there is any.
    audio: OnceLock<gst::Element>,
    videos_seen: AtomicUsize,
    audios_seen: AtomicUsize,
    has_video: AtomicBool,
}

impl Tracks {
    pub fn new(reception: &Arc<Reception>, pipeline: &gst::Pipeline) -> Result<Arc<Self>> {
        let (source, taker) = (&reception.source, reception.clone());
        let video_sink = feed::tap(&feed::raw_video(), move |sink, sample| {
            let parts = sample.buffer_owned().zip(sample.caps_owned());
            let (buffer, caps) = parts.ok_or(gst::FlowError::NotNegotiated)?;
            taker.take_frame(Frame { buffer, caps }, stamp(sink, sample));
            Ok(gst::FlowSuccess::Ok)
        })?;
        pipeline.add(&video_sink)?;
        Ok(Arc::new(Self {
            reception: reception.clone(),
            video_sink,
            wanted_audio: source
                .stream
                .job
                .tracks
                .first_audio()
                .filter(|_| source.audience.wants_decoded_audio(&source.stream)),
            audio: OnceLock::new(),
            videos_seen: 0.into(),
            audios_seen: 0.into(),
            has_video: false.into(),
        }))
    }

    /// Has the video made in the memory that the device reads fastest. `clsource` has no device.
    pub fn offer_pool(&self) -> Result<()> {
        if matches!(self.reception.source.audience, Audience::Element(_)) {
            return Ok(());
        }
        let device = self.reception.source.stream.job.filtering.open_device()?;
        let pad = parts::pad(&self.video_sink, "sink")?;
        pad.add_probe(gst::PadProbeType::QUERY_DOWNSTREAM, move |_, probed| {
            match probed.query_mut().map(|query| query.view_mut()) {
                Some(gst::QueryViewMut::Allocation(query)) => {
                    propose_pool(query, None, device.clone(), 0)
                        .map_or(gst::PadProbeReturn::Ok, |()| gst::PadProbeReturn::Handled)
                }
                _ => gst::PadProbeReturn::Ok,
            }
        });
        Ok(())
    }

    /// Decodes a container or a bare stream that comes from `pad`.
    pub fn decode(self: &Arc<Self>, pad: &gst::Pad) -> Result<()> {
        let decoder = self.decoder()?;
        let this = self.clone();
        decoder.connect_pad_added(move |decoder, pad| {
            if this.chooses(&media_of(pad.current_caps())) {
                fail_on_error(decoder, this.link(pad));
            }
        });
        let this = self.clone();
        decoder.connect_no_more_pads(move |decoder| fail_on_error(decoder, this.check_tracks()));
        self.attach(pad, &decoder)
    }

    /// Decodes an RTSP session, whose tracks are known from the start but come one by one.
    pub fn decode_session(self: &Arc<Self>, source: &gst::Element) {
        let this = self.clone();
        source.connect("select-stream", false, move |values| {
            Some(this.chooses(&media_of(values[2].get().ok())).to_value())
        });
        let this = self.clone();
        source.connect_pad_added(move |source, pad| fail_on_error(source, this.decode_track(pad)));
        let this = self.clone();
        source.connect_no_more_pads(move |source| fail_on_error(source, this.check_tracks()));
    }

    fn decode_track(self: &Arc<Self>, pad: &gst::Pad) -> Result<()> {
        let decoder = self.decoder()?;
        if media_of(pad.current_caps()) == "audio" {
            decoder.set_property("name", AUDIO_DECODER);
        }
        // A video track may be MPEG-TS with audio inside, as from a television tuner.
        let this = self.clone();
        decoder.connect_pad_added(move |decoder, pad| {
            if media_of(pad.current_caps()) == "video" || this.wanted_audio.is_some() {
                fail_on_error(decoder, this.link(pad));
            }
        });
        self.attach(pad, &decoder)
    }

    fn decoder(&self) -> Result<gst::Element> {
        let decoder = parts::make("decodebin")?;
        let (source, wants_audio) = (&self.reception.source, self.wanted_audio.is_some());
        match source.may_use_hardware.load(Relaxed) {
            true => hardware::prefer_in(&decoder),
            false => decoder.set_property("force-sw-decoders", true),
        }
        decoder.connect("autoplug-continue", false, move |values| {
            let is_unwanted = !wants_audio && media_of(values[2].get().ok()) == "audio";
            Some((!is_unwanted).to_value())
        });
        let observer = source.stream.observer.clone();
        decoder.connect("unknown-type", false, move |values| {
            let caps: gst::Caps = values[2].get().ok()?;
            if matches!(media_of(Some(caps.clone())).as_str(), "video" | "audio") {
                observer.warning(&missing_decoder(&caps));
            }
            None
        });
        Ok(decoder)
    }

    fn attach(&self, pad: &gst::Pad, decoder: &gst::Element) -> Result<()> {
        self.pipeline()?.add(decoder)?;
        pad.link(&parts::pad(decoder, "sink")?)?;
        Ok(decoder.sync_state_with_parent()?)
    }

    fn pipeline(&self) -> Result<gst::Bin> {
        self.video_sink.parent().and_downcast().context("the connection has been closed")
    }

    /// Counts a track of this kind, and returns whether it is the one that is wanted.
    fn chooses(&self, media: &str) -> bool {
        let (seen, wanted, is_found) = match media {
            "video" => (
                &self.videos_seen,
                Some(self.reception.source.stream.job.tracks.video),
                &self.has_video,
            ),
            "audio" => (&self.audios_seen, self.wanted_audio, &self.reception.has_audio),
            _ => return false,
        };
        let is_chosen = Some(seen.fetch_add(1, Relaxed)) == wanted;
        is_found.fetch_or(is_chosen, Relaxed);
        is_chosen
    }

    /// Ends a set of tracks. Another may follow, when a broadcast changes.
    fn check_tracks(&self) -> Result<()> {
        let (videos, audios) =
            (self.videos_seen.swap(0, Relaxed), self.audios_seen.swap(0, Relaxed));
        let wanted = &self.reception.source.stream.job.tracks;
        if !self.has_video.load(Relaxed) {
            ensure!(videos > 0, "it has no video that can be decoded");
            check_track_number("video", wanted.video, videos)?;
        }
        let named = self.wanted_audio.filter(|_| wanted.audio.is_some());
        let missing = named.filter(|_| !self.reception.has_audio.load(Relaxed));
        missing.map_or(Ok(()), |number| check_track_number("audio", number, audios))
    }

    /// Links a decoded track to its sink, unless another has that.
    fn link(&self, pad: &gst::Pad) -> Result<()> {
        let first = match media_of(pad.current_caps()).as_str() {
            "video" => self.video_sink.clone(),
            "audio" => self.audio()?,
            _ => return Ok(()),
        };
        let sink = parts::pad(&first, "sink")?;
        if !sink.is_linked() {
            pad.link(&sink)?;
        }
        Ok(())
    }

    fn audio(&self) -> Result<gst::Element> {
        if let Some(first) = self.audio.get() {
            return Ok(first.clone());
        }
        self.reception.has_audio.store(true, Relaxed);
        let taker = self.reception.clone();
        let sink = feed::tap(&soundtrack::caps(), move |sink, sample| {
            let samples = sample.buffer().and_then(|buffer| buffer.map_readable().ok());
            let pts = stamp(sink, sample);
            taker.take_audio(samples.map(|it| Packet {
                pts,
                data: it.to_vec(),
                ..Packet::default()
            }));
            Ok(gst::FlowSuccess::Ok)
        })?;
        let row = [parts::make("audioconvert")?, parts::make("audioresample")?, sink];
        parts::add_row(&self.pipeline()?, &row)?;
        Ok(self.audio.get_or_init(|| row[0].clone()).clone())
    }
}

/// The clock time that the source gives a sample.
fn stamp(sink: &gst_app::AppSink, sample: &gst::Sample) -> Option<Nanos> {
    let pipeline = sink.parent().and_downcast::<gst::Element>()?;
    Some(nanos(pipeline.base_time()?) + running_time(sample.segment()?, sample.buffer()?.pts())?)
}

fn missing_decoder(caps: &gst::Caps) -> String {
    let kind =
        caps.structure(0).map_or("", |fields| fields.get("encoding-name").unwrap_or(fields.name()));
    let likely = if kind == "video/x-av1" { "av1dec" } else { "avdec_" };
    format!("no decoder for {kind} is installed. {}", parts::install_hint(likely))
}

/// `video`, `audio` or another word, for a stream that is bare or in RTP.
fn media_of(caps: Option<gst::Caps>) -> String {
    let Some(structure) = caps.as_ref().and_then(|caps| caps.structure(0)) else {
        return String::new();
    };
    let by_name = || structure.name().split('/').next().unwrap_or_default().to_owned();
    structure.get("media").unwrap_or_else(|_| by_name())
}

fn fail_on_error(element: &gst::Element, outcome: Result<()>) {
    if let Err(error) = outcome {
        faults::post(element, &error);
    }
}
