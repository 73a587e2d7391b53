//! Decoding a source's chosen video track and its first audio track into their sinks.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow};
use gst::prelude::*;

use super::reception::Reception;
use super::{Receiver, http};
use crate::error::usage;
use crate::job::{faults, file, parts};

/// Names the decoder of an RTSP session's audio, whose failure the picture outlives.
pub const SOUND_DECODER: &str = "sound-decoder";

pub struct Tracks {
    receiver: Arc<Receiver>,
    reception: Arc<Reception>,
    pub video_sink: gst::Element,
    /// The first of the elements that bring sound to its sink, once there is any.
    sound: OnceLock<gst::Element>,
    turner: OnceLock<gst::Element>,
    videos_seen: AtomicUsize,
    has_video: AtomicBool,
}

impl Tracks {
    pub fn new(
        receiver: &Arc<Receiver>,
        reception: &Arc<Reception>,
        pipeline: &gst::Pipeline,
    ) -> Result<Arc<Self>> {
        let video_sink = reception.video_sink()?;
        pipeline.add(&video_sink)?;
        let (receiver, reception) = (receiver.clone(), reception.clone());
        let (sound, turner, videos_seen, has_video) = Default::default();
        Ok(Arc::new(Self {
            receiver,
            reception,
            video_sink,
            sound,
            turner,
            videos_seen,
            has_video,
        }))
    }

    /// Decodes a container or a bare stream that comes from `pad`.
    pub fn decode(self: &Arc<Self>, pad: &gst::Pad) -> Result<()> {
        let decoder = self.decoder()?;
        let this = self.clone();
        decoder.connect_pad_added(move |decoder, pad| {
            let is_wanted = match media_of(pad.current_caps()).as_str() {
                "video" => this.chooses_video(),
                "audio" => this.receiver.wants_sound,
                _ => false,
            };
            if is_wanted {
                fail_on_error(decoder, this.link(pad));
            }
        });
        let this = self.clone();
        decoder.connect_no_more_pads(move |decoder| fail_on_error(decoder, this.check_video()));
        self.attach(pad, &decoder)
    }

    /// Decodes an RTSP session, whose tracks are known from the start but come one by one.
    pub fn decode_session(self: &Arc<Self>, source: &gst::Element) {
        let this = self.clone();
        source.connect("select-stream", false, move |values| {
            let is_wanted = match media_of(values[2].get().ok()).as_str() {
                "video" => this.chooses_video(),
                "audio" if this.receiver.wants_sound => {
                    !this.reception.has_sound.swap(true, Relaxed)
                }
                _ => false,
            };
            Some(is_wanted.to_value())
        });
        let this = self.clone();
        source.connect_pad_added(move |source, pad| fail_on_error(source, this.decode_track(pad)));
        let this = self.clone();
        source.connect_no_more_pads(move |source| fail_on_error(source, this.check_video()));
    }

    fn decode_track(self: &Arc<Self>, pad: &gst::Pad) -> Result<()> {
        let decoder = self.decoder()?;
        if media_of(pad.current_caps()) == "audio" {
            decoder.set_property("name", SOUND_DECODER);
        }
        // A video track may be MPEG-TS with sound inside, as from a television tuner.
        let this = self.clone();
        decoder.connect_pad_added(move |decoder, pad| {
            if media_of(pad.current_caps()) == "video" || this.receiver.wants_sound {
                fail_on_error(decoder, this.link(pad));
            }
        });
        self.attach(pad, &decoder)
    }

    fn decoder(&self) -> Result<gst::Element> {
        let decoder = parts::make("decodebin")?;
        decoder.set_property("force-sw-decoders", !self.receiver.hardware_decoding);
        let wants_sound = self.receiver.wants_sound;
        decoder.connect("autoplug-continue", false, move |values| {
            let is_unwanted = !wants_sound && media_of(values[2].get().ok()) == "audio";
            Some((!is_unwanted).to_value())
        });
        let observer = self.receiver.observer.clone();
        decoder.connect("unknown-type", false, move |values| {
            let caps: gst::Caps = values[2].get().ok()?;
            if matches!(media_of(Some(caps.clone())).as_str(), "video" | "audio") {
                observer.warning(&file::missing_decoder(&caps).to_string());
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

    fn chooses_video(&self) -> bool {
        let is_chosen = self.videos_seen.fetch_add(1, Relaxed) == self.receiver.video_track;
        self.has_video.fetch_or(is_chosen, Relaxed);
        is_chosen
    }

    /// Ends a set of tracks. Another may follow, when a playlist or a broadcast changes.
    fn check_video(&self) -> Result<()> {
        let (seen, wanted) = (self.videos_seen.swap(0, Relaxed), self.receiver.video_track);
        match (self.has_video.load(Relaxed), seen) {
            (true, _) => Ok(()),
            (false, 0) => Err(anyhow!("it has no video that can be decoded")),
            (false, _) => Err(usage(format!(
                "it has no video track {wanted}; --video-track goes from 0 to {}",
                seen - 1
            ))),
        }
    }

    /// Links a decoded track to its sink, unless another has that.
    fn link(&self, pad: &gst::Pad) -> Result<()> {
        let first = match media_of(pad.current_caps()).as_str() {
            "video" => self.upright()?,
            "audio" => self.sound()?,
            _ => return Ok(()),
        };
        let sink = parts::pad(&first, "sink")?;
        if !sink.is_linked() {
            pad.link(&sink)?;
        }
        Ok(())
    }

    /// The element that takes the picture, and turns it if its container says so.
    fn upright(&self) -> Result<gst::Element> {
        if let Some(turner) = self.turner.get() {
            return Ok(turner.clone());
        }
        let pipeline = self.pipeline()?;
        let turn = http::container_tags(&pipeline).iter().find_map(|tags| file::turn_in(tags));
        if turn.is_none() {
            return Ok(self.video_sink.clone());
        }
        let turner = file::prepare_stream(turn, Default::default())?;
        parts::add_row(&pipeline, std::slice::from_ref(&turner))?;
        turner.link(&self.video_sink)?;
        Ok(self.turner.get_or_init(|| turner).clone())
    }

    fn sound(&self) -> Result<gst::Element> {
        if let Some(first) = self.sound.get() {
            return Ok(first.clone());
        }
        let row = self.reception.sound_row(0)?;
        parts::add_row(&self.pipeline()?, &row)?;
        Ok(self.sound.get_or_init(|| row[0].clone()).clone())
    }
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
