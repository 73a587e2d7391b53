//! One attempt to receive the input, as a pipeline of its own that can fail and be thrown away.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use gst::prelude::*;

use super::reception::Reception;
use super::source::LiveSource;
use super::tracks::{SOUND_DECODER, Tracks};
use super::{Receiver, camera, http};
use crate::job::file::Playback;
use crate::job::live::retry::USUAL_TIMEOUT;
use crate::job::live::{address, lock};
use crate::job::stillness::{Stillness, TICK};
use crate::job::time::clock_time;
use crate::job::{faults, parts, session};

/// A stream that is joined late shows nothing until its next key frame.
const LONGEST_WAIT_FOR_A_KEY_FRAME: Duration = Duration::from_secs(30);

/// Marks a failure that trying again will not mend.
#[derive(Debug)]
pub struct Hopeless(&'static str);

impl std::fmt::Display for Hopeless {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

pub struct Connection {
    receiver: Arc<Receiver>,
    pipeline: gst::Pipeline,
    reception: Arc<Reception>,
    /// Counts what the source has received.
    packets: Arc<AtomicU64>,
    silence: Stillness,
    blindness: Stillness,
}

impl Connection {
    /// Receives until the input is over or the intake is closed.
    pub fn run(receiver: &Arc<Receiver>) -> Result<()> {
        let pipeline = match &receiver.source {
            LiveSource::File(playback) => playback.pipeline.clone(),
            _ => gst::Pipeline::new(),
        };
        pipeline.use_clock(Some(&gst::SystemClock::obtain()));
        let reception = Reception::new(receiver, &pipeline);
        let (packets, silence, blindness) = Default::default();
        let receiver = receiver.clone();
        let mut connection = Self { receiver, pipeline, reception, packets, silence, blindness };
        let outcome = connection.start().and_then(|()| connection.watch());
        connection.reception.is_over.store(true, Relaxed);
        session::shut_down(&connection.pipeline);
        outcome
    }

    fn start(&self) -> Result<()> {
        let tracks = Tracks::new(&self.receiver, &self.reception, &self.pipeline)?;
        match &self.receiver.source {
            LiveSource::Camera(make, wanted) => {
                let (mode, camera) = camera::open(&self.pipeline, &make()?, *wanted)?;
                if mode.is_compressed() {
                    tracks.decode(&parts::pad(&camera, "src")?)?;
                } else {
                    camera.link(&tracks.video_sink)?;
                }
                *lock(&self.receiver.mode) = Some(mode.to_string());
            }
            LiveSource::Network(url) => self.call(&address::source(url)?, &tracks)?,
            LiveSource::File(playback) => self.play(playback, &tracks.video_sink)?,
        }
        session::set_state(&self.pipeline, gst::State::Playing)
    }

    fn call(&self, source: &gst::Element, tracks: &Arc<Tracks>) -> Result<()> {
        self.pipeline.add(source)?;
        let Some(pad) = source.static_pad("src") else {
            tracks.decode_session(source);
            return Ok(());
        };
        self.count_packets(&pad);
        if !self.receiver.source.is_pulled() {
            return tracks.decode(&pad);
        }
        let tracks = tracks.clone();
        http::read(&self.pipeline, source, move |pad| tracks.decode(pad))
    }

    fn play(&self, playback: &Playback, video_sink: &gst::Element) -> Result<()> {
        playback.video.link(video_sink)?;
        if let Some((sound, zero)) = &playback.sound {
            let row = self.reception.sound_row(*zero)?;
            parts::add_row(&self.pipeline, &row)?;
            sound.link(&row[0])?;
        }
        session::set_state(&self.pipeline, gst::State::Paused)?;
        playback.release();
        Ok(())
    }

    fn count_packets(&self, pad: &gst::Pad) {
        let packets = self.packets.clone();
        pad.add_probe(gst::PadProbeType::BUFFER | gst::PadProbeType::BUFFER_LIST, move |_, _| {
            packets.fetch_add(1, Relaxed);
            gst::PadProbeReturn::Ok
        });
    }

    fn watch(&mut self) -> Result<()> {
        let bus = self.pipeline.bus().context("the pipeline has no bus")?;
        let mut last_tick = Instant::now();
        while !self.receiver.intake.frames.is_closed() {
            let wait = gst::ClockTime::try_from(TICK.saturating_sub(last_tick.elapsed()))?;
            if let Some(message) = bus.timed_pop(wait)
                && self.is_ended_by(&message)?
            {
                break;
            }
            if last_tick.elapsed() >= TICK {
                last_tick = Instant::now();
                self.check_progress()?;
            }
        }
        Ok(())
    }

    fn is_ended_by(&self, message: &gst::Message) -> Result<bool> {
        let observer = &self.receiver.observer;
        match message.view() {
            gst::MessageView::Eos(_) => return self.check_end().map(|()| true),
            gst::MessageView::Error(error) if self.is_about_sound(message) => {
                observer.warning(&format!("the sound is lost: {:#}", faults::explain(error)));
            }
            gst::MessageView::Error(error) => return Err(explain(error)),
            gst::MessageView::Latency(_) => drop(self.pipeline.recalculate_latency()),
            _ => {}
        }
        Ok(false)
    }

    /// Only a file may end.
    fn check_end(&self) -> Result<()> {
        let Receiver { source, intake, observer, .. } = &*self.receiver;
        let is_stored = source.is_stored(&self.pipeline);
        match intake.nature() {
            Some(nature) if nature.is_stored => {}
            None if is_stored => {
                bail!(Hopeless("it has no frame to show, or none from --start on"))
            }
            _ => bail!("the stream ended"),
        }
        if let LiveSource::File(playback) = source {
            playback.warn_of_losses(observer.as_ref());
        }
        Ok(())
    }

    fn is_about_sound(&self, message: &gst::Message) -> bool {
        let decoder = self.pipeline.by_name(SOUND_DECODER);
        message.src().zip(decoder).is_some_and(|(source, it)| source.has_as_ancestor(&it))
    }

    fn check_progress(&mut self) -> Result<()> {
        let (pulse, packets) = (self.reception.pulse.load(Relaxed), self.packets.load(Relaxed));
        let Receiver { source, timeout, intake, .. } = &*self.receiver;
        let limit = timeout.unwrap_or(USUAL_TIMEOUT);
        let is_unanswered = source.is_listener() && packets == 0;
        let waits_for_ever = match timeout {
            None => is_unanswered || matches!(source, LiveSource::File(_)),
            Some(_) => is_unanswered && intake.nature().is_some(),
        };
        let is_due = !waits_for_ever && pulse.is_multiple_of(2);
        let silence = self.silence.observe(if pulse == 0 { packets } else { pulse }, is_due);
        ensure!(silence <= limit, "no video came for {limit:?}");
        let blindness = self.blindness.observe(0, is_due && pulse == 0 && !source.is_pulled());
        let longest = limit.max(LONGEST_WAIT_FOR_A_KEY_FRAME);
        ensure!(blindness <= longest, "data came for {longest:?}, but no picture");
        // A backlog in the network or the decoder is one that only a new connection can drop.
        let lateness = Duration::from(clock_time(self.reception.lateness.load(Relaxed)));
        let is_live = intake.nature().is_some_and(|nature| !nature.is_stored);
        ensure!(!is_live || lateness <= limit.max(USUAL_TIMEOUT), "it fell {lateness:.0?} behind");
        Ok(())
    }
}

fn explain(message: &gst::message::Error) -> anyhow::Error {
    let (error, explained) = (message.error(), faults::explain(message));
    if error.matches(gst::ResourceError::NotAuthorized) {
        explained.context(Hopeless("the user name or password was refused"))
    } else if error.matches(gst::StreamError::TypeNotFound)
        || error.matches(gst::StreamError::WrongType)
    {
        anyhow!(Hopeless("it is not video in any known format"))
    } else {
        explained
    }
}
