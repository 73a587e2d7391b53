//! One attempt to receive a live input, as a pipeline of its own that can fail and be thrown away.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use gst::prelude::*;

use super::reception::Reception;
use super::tracks::{AUDIO_DECODER, Tracks};
use super::{camera, hardware};
use crate::job::bus::{self, StallTimer};
use crate::job::source::{Audience, Permanent, Source};
use crate::job::{Input, address, faults, parts};

/// A stream that is joined late shows nothing until its next key frame.
const KEY_FRAME_TIMEOUT: Duration = Duration::from_secs(30);
/// A clip's last frame may be this far from the end that its server has announced.
const CLIP_END_MARGIN: gst::ClockTime = gst::ClockTime::from_seconds(2);

/// Whether a stream that has ended at `position` was a stored clip, and has come whole.
pub fn is_played_out(position: Option<gst::ClockTime>, duration: Option<gst::ClockTime>) -> bool {
    let known = position.zip(duration.filter(|duration| !duration.is_zero()));
    known.is_some_and(|(position, duration)| position + CLIP_END_MARGIN >= duration)
}

struct Connection<'a> {
    source: &'a Source,
    pipeline: &'a gst::Pipeline,
    reception: Arc<Reception>,
    /// Counts what has been received.
    packets: Arc<AtomicU64>,
    without_data: StallTimer,
    without_picture: StallTimer,
}

/// Receives until the connection fails or the source's backlog is closed.
pub fn connect(source: &Arc<Source>) -> Result<()> {
    let pipeline = &gst::Pipeline::new();
    pipeline.use_clock(Some(&gst::SystemClock::obtain()));
    let mut connection = Connection {
        source,
        pipeline,
        reception: Arc::new(Reception::new(source, None)),
        packets: Arc::default(),
        without_data: StallTimer::default(),
        without_picture: StallTimer::default(),
    };
    let outcome = connection.start().and_then(|()| {
        bus::watch(pipeline, |message| {
            match message {
                Some(message) => connection.check_message(message)?,
                None => connection.check_progress()?,
            }
            Ok(source.frames.is_closed())
        })
    });
    connection.reception.is_over.store(true, Relaxed);
    bus::shut_down(pipeline);
    outcome
}

impl Connection<'_> {
    fn start(&self) -> Result<()> {
        let (tracks, job) = (Tracks::new(&self.reception, self.pipeline)?, &self.source.stream.job);
        if let Input::Network(url) = &self.source.stream.input {
            let element = address::source(url, job.verifies_tls)?;
            self.pipeline.add(&element)?;
            tracks.offer_pool()?;
            match element.static_pad("src") {
                Some(pad) => tracks.decode(&self.counted(pad))?,
                None => tracks.decode_session(&element),
            }
        } else {
            let device = parts::lock(&self.source.cameras).first().cloned();
            let (mode, camera) = camera::open(self.pipeline, device.as_deref(), job)?;
            // v4l2src keeps to its driver's few buffers, and once it is offered a pool it no longer
            // copies frames when those run out.
            if mode.is_compressed() || device.is_none() {
                tracks.offer_pool()?;
            }
            if mode.is_compressed() {
                tracks.decode(&parts::pad(&camera, "src")?)?;
            } else {
                camera.link(&tracks.video_sink)?;
            }
            self.reception.mode.get_or_init(|| mode.to_string());
        }
        bus::set_state(self.pipeline, gst::State::Playing)
    }

    fn counted(&self, pad: gst::Pad) -> gst::Pad {
        let packets = self.packets.clone();
        pad.add_probe(gst::PadProbeType::BUFFER | gst::PadProbeType::BUFFER_LIST, move |_, _| {
            packets.fetch_add(1, Relaxed);
            gst::PadProbeReturn::Ok
        });
        pad
    }

    fn check_message(&self, message: &gst::Message) -> Result<()> {
        let error = match message.view() {
            gst::MessageView::Eos(_) if self.ends_with_clip() => {
                self.source.frames.close();
                return Ok(());
            }
            gst::MessageView::Eos(_) => bail!("the stream ended"),
            gst::MessageView::Error(error) => error,
            _ => return Ok(()),
        };
        let (code, explained) = (error.error(), faults::explain(error));
        let audio_decoder = self.pipeline.by_name(AUDIO_DECODER);
        if message.src().zip(audio_decoder).is_some_and(|(source, it)| source.has_as_ancestor(&it))
        {
            self.source.stream.observer.warning(&format!("the audio is lost: {explained:#}"));
            return Ok(());
        }
        // A decoder that refuses the stream leaves it to the source to post the error.
        let element = message.src().and_then(|it| it.downcast_ref::<gst::Element>());
        if element.is_some_and(hardware::is_decoder) {
            self.source.may_use_hardware.store(false, Relaxed);
        } else if code.is::<gst::StreamError>() {
            self.suspect_hardware();
        }
        Err(if code.matches(gst::ResourceError::NotAuthorized) {
            explained.context(Permanent::LOGIN)
        } else if code.matches(gst::StreamError::TypeNotFound)
            || code.matches(gst::StreamError::WrongType)
        {
            anyhow!(Permanent::NOT_VIDEO)
        } else {
            explained
        })
    }

    /// `clsource` ends with a stored RTSP clip, as `rtspsrc` does. `run` plays it again.
    fn ends_with_clip(&self) -> bool {
        matches!(self.source.audience, Audience::Element(_))
            && is_played_out(self.pipeline.query_position(), self.pipeline.query_duration())
    }

    /// Has the next connection decode in software, if this one has a hardware decoder.
    fn suspect_hardware(&self) {
        if self.pipeline.iterate_recurse().find(|it| hardware::is_decoder(&it)).is_some() {
            self.source.may_use_hardware.store(false, Relaxed);
        }
    }

    fn check_progress(&mut self) -> Result<()> {
        let (pulse, packets) = (self.reception.pulse.load(Relaxed), self.packets.load(Relaxed));
        let (stream, limit) = (&self.source.stream, self.source.timeout());
        let is_unanswered = self.source.is_listener() && packets == 0;
        let waits_for_ever =
            is_unanswered && (stream.job.timeout.is_none() || stream.info.get().is_some());
        let is_due = !waits_for_ever && pulse.is_multiple_of(2);
        let without_data =
            self.without_data.observe(if pulse == 0 { packets } else { pulse }, is_due);
        ensure!(without_data <= limit, "no video came for {limit:?}");
        let (without_picture, limit) =
            (self.without_picture.observe(0, is_due && pulse == 0), limit.max(KEY_FRAME_TIMEOUT));
        let outcome = match without_picture > limit {
            true => Err(anyhow!("data came for {limit:?}, but no picture")),
            false => self.reception.check_lateness(),
        };
        outcome.inspect_err(|_| self.suspect_hardware())
    }
}
