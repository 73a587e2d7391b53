//! One period of the element's work, from the ready state until it is back there.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, OnceLock};

use anyhow::{Result, anyhow};
use gst::prelude::*;

use super::outlet::Outlet;
use super::settings::Settings;
use super::timing::Timing;
use super::{audio, video};
use crate::job::parts::{self, lock};
use crate::job::source::{Audience, Source};
use crate::job::stream::Stream;
use crate::job::time::{Nanos, nanos, now};
use crate::job::{Input, address, faults};

pub struct Playout {
    pub source: Arc<Source>,
    pub outlet: Arc<Outlet>,
    pub video_pad: gst::Pad,
    pub audio_pad: gst::Pad,
    pub timing: Mutex<Timing>,
    /// The running time of the first frame, where the audio starts too.
    pub start_time: OnceLock<Nanos>,
    is_playing: AtomicBool,
    failure: Once,
}

impl Playout {
    pub fn new(element: &gst::Element, settings: &Settings) -> Result<Self> {
        let outlet = Arc::new(Outlet::new(element, settings.latency()));
        let stream = Arc::new(Stream::new(settings.job()?, outlet.clone()));
        // This takes over FFmpeg's log, which the application may be using.
        if matches!(&stream.input, Input::Network(url) if address::is_http(url)) {
            crate::av::init()?;
        }
        Ok(Self {
            source: Source::new(&stream, 0, true, true, Audience::Element(outlet.clone()))?.into(),
            outlet,
            video_pad: parts::pad(element, "video")?,
            audio_pad: parts::pad(element, "audio")?,
            timing: Timing::new(nanos(settings.latency())).into(),
            start_time: OnceLock::new(),
            is_playing: false.into(),
            failure: Once::new(),
        })
    }

    pub fn start(self: &Arc<Self>) -> Result<()> {
        self.source.start(Box::new(|_| ()), || ())?;
        let group = gst::GroupId::next();
        self.start_task(&self.video_pad, group, video::play)?;
        self.start_task(&self.audio_pad, group, audio::play)
    }

    /// Each pad has a thread of its own, so that a muxer can hold one up while it waits for the other.
    fn start_task(
        self: &Arc<Self>,
        pad: &gst::Pad,
        group: gst::GroupId,
        play: fn(&Self) -> Result<()>,
    ) -> Result<()> {
        let (this, own) = (self.clone(), pad.clone());
        Ok(pad.start_task(move || {
            let id = format!("{:016x}/{}", fastrand::u64(..), own.name());
            own.push_event(gst::event::StreamStart::builder(&id).group_id(group).build());
            if let Err(error) = play(&this).and_then(|()| this.source.check())
                && error.downcast_ref() != Some(&gst::FlowError::Eos)
            {
                this.fail(&error);
            }
            own.push_event(gst::event::Eos::new());
            let _ = own.pause_task();
        })?)
    }

    /// Both tasks may fail for one reason. Neither ends its stream before that is on the bus.
    fn fail(&self, error: &anyhow::Error) {
        self.failure.call_once(|| {
            self.outlet.element.upgrade().inspect(|it| faults::post(it, &faults::copy(error)));
        });
        self.end();
    }

    /// Has both pads end their streams after what is queued. It does not wait.
    pub fn end(&self) {
        self.source.frames.close();
    }

    /// Waits for the threads, after `end`.
    pub fn join(&self) {
        let _ = (self.video_pad.stop_task(), self.audio_pad.stop_task());
        self.source.wait_for_end();
        // A read that is still blocked has nothing more to tell the application.
        self.outlet.element.set(None);
    }

    pub fn set_playing(&self, is_playing: bool) {
        self.is_playing.store(is_playing, Relaxed);
    }

    /// `None` while the element is paused, when what comes is dropped.
    pub fn running_time(&self) -> Option<Nanos> {
        let element = self.outlet.element.upgrade().filter(|_| self.is_playing.load(Relaxed))?;
        element.current_running_time().map(nanos)
    }

    /// The running time of a place on the source's timeline.
    pub fn running_time_of(&self, pts: Nanos) -> Option<Nanos> {
        // The pipeline may have another clock than the source.
        let shift = self.running_time()? - now();
        let timeline = &lock(&self.source.intake).timeline;
        let (by_stamp, by_arrival) = (timeline.origin() + shift, timeline.arrival_origin() + shift);
        Some(pts + lock(&self.timing).offset(by_stamp, by_arrival))
    }

    /// Fails with [`gst::FlowError::Eos`] once downstream has all that it wants.
    pub fn push(&self, pad: &gst::Pad, buffer: gst::Buffer) -> Result<()> {
        let other = if *pad == self.video_pad { &self.audio_pad } else { &self.video_pad };
        match pad.push(buffer) {
            Ok(_) | Err(gst::FlowError::Flushing) => Ok(()),
            Err(gst::FlowError::NotLinked) if other.is_linked() => Ok(()),
            Err(end @ gst::FlowError::Eos) => Err(end.into()),
            Err(gst::FlowError::NotNegotiated) => Err(anyhow!(
                "what follows clsource does not take {}; a converter may be missing",
                pad.current_caps().unwrap_or_else(gst::Caps::new_empty)
            )),
            Err(flow) => Err(anyhow!("clsource's {} was refused ({flow})", pad.name())),
        }
    }
}

/// Goes before a pad's first buffer. Timestamps are running times.
pub fn announce(pad: &gst::Pad, caps: &gst::Caps) {
    pad.push_event(gst::event::Caps::new(caps));
    pad.push_event(gst::event::Segment::new(&gst::FormattedSegment::<gst::ClockTime>::new()));
}
